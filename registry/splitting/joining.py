"""Finds the modules that must be split as one text, because they are tied as one module's names can be."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import networkx as nx

from ..source import syntax
from ..source.linking import Linked
from ..source.namespaces import Namespaces, Target
from ..source.syntax import Definition, Import, Statement
from ..source.uses import global_uses, renamed
from .shared_state import evaluated_on_import, root, run_on_import, tracks_subclasses, written
from .split import is_dressing

_BY_NAME = '''\
def _import_module(name, package=None):
    """The code of these modules is now in this one."""
    import importlib

    return importlib.import_module(__name__ if name in {modules} else name, package)
'''


@dataclass(frozen=True)
class Unit:
    """A text to split. `links` are its free names from other units, and `homes` has each own name's module.

    `obstacles` says, for a name that cannot be linked, why. A `clash` kept it from being joined to others.
    """

    modules: tuple[str, ...]
    text: str
    links: Mapping[str, Target]
    homes: Mapping[str, str] = field(default_factory=dict)
    obstacles: Mapping[str, str] = field(default_factory=dict)
    clash: str = ""


def units(linked: Mapping[str, Linked], namespaces: Namespaces) -> list[Unit]:
    """Dependencies first. Modules that use each other, or change each other's state, are joined."""
    modules = {name: _Module(name, each) for name, each in linked.items()}
    needed_by = nx.DiGraph()
    needed_by.add_nodes_from(sorted(modules))
    for module in modules.values():
        used = {target.module for target in module.uses.values()} & modules.keys()
        needed_by.add_edges_from((other, module.name) for other in used)
        for other in _changed_by(module, modules, namespaces):
            needed_by.add_edges_from([(module.name, other), (other, module.name)])
    circles = nx.condensation(needed_by)
    members = {circle: sorted(names) for circle, names in circles.nodes(data="members")}
    found = []
    for circle in nx.lexicographical_topological_sort(circles, key=lambda circle: members[circle][0]):
        group = _in_loading_order([modules[name] for name in members[circle]])
        clash = _clash(group) if len(group) > 1 else ""
        if len(group) > 1 and not clash:
            found.append(_joined(group))
        else:
            found += [_alone(module, clash, namespaces) for module in group]
    return found


@dataclass(frozen=True)
class _Module:
    name: str
    linked: Linked

    @cached_property
    def statements(self) -> list[Statement]:
        return [s for s in syntax.statements(self.linked.text, outlined=True) if not is_dressing(s)]

    @cached_property
    def reads(self) -> set[str]:
        return {name for statement in self.statements for name in statement.reads}

    @cached_property
    def uses(self) -> dict[str, Target]:
        return {local: target for local, target in self.linked.names.items() if local in self.reads}

    @cached_property
    def binders(self) -> dict[str, list[Statement]]:
        found: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for name in statement.binds:
                found.setdefault(name, []).append(statement)
        return found

    @cached_property
    def changers(self) -> set[str]:
        """The definitions that change the module's state when they are called, or subclassed."""
        calls = nx.DiGraph((read, name) for s in self.statements for name in s.binds for read in s.reads)
        found = set()
        for statement in (s for s in self.statements if isinstance(s.node, Definition)):
            if written(statement.node) & statement.reads & self.binders.keys() or tracks_subclasses(
                statement.node
            ):
                found |= statement.binds
        return found.union(*(nx.descendants(calls, name) for name in found if name in calls))


def _changed_by(module: _Module, modules: Mapping[str, _Module], namespaces: Namespaces) -> Iterator[str]:
    """The other modules whose state it changes as it loads, or must see as it changes."""
    yield from (
        other for alias, other in module.linked.modules.items() if alias in module.reads and other in modules
    )
    uses = {local: target for local, target in module.uses.items() if target.module in modules}
    yield from (target.module for target in uses.values() if namespaces.is_rebound(target))
    for statement in module.statements:
        if uses.keys().isdisjoint(statement.reads):
            continue
        node, calls = statement.node, list(run_on_import(statement.node))
        called = {*map(root, calls), *map(root, getattr(node, "bases", []))}
        changed = set() if isinstance(node, Definition) else written(node)
        if isinstance(node, ast.Expr):
            changed.add(root(node.value))  # A call on a line of its own is made for its effect.
        elif isinstance(node, Definition):
            marks = [mark.func if isinstance(mark, ast.Call) else mark for mark in node.decorator_list]
            changed |= {root(mark) for mark in marks if isinstance(mark, ast.Attribute)}  # `@show.register`
        for local in uses.keys() & statement.reads:
            target = uses[local]
            if local in changed or (local in called and target.name in modules[target.module].changers):
                yield target.module


def _in_loading_order(group: Sequence[_Module]) -> list[_Module]:
    """Each after those whose names it needs as it loads."""
    by_name = {module.name: module for module in group}
    needs = nx.DiGraph()
    needs.add_nodes_from(by_name)
    for module in group if len(group) > 1 else ():
        for statement in module.statements:
            names = {getattr(node, "id", "") for node in evaluated_on_import(statement.node)}
            if isinstance(statement.node, Definition) and "annotations" not in module.binders:
                names |= _annotations(statement.node)
            for local in sorted(names & module.uses.keys()):
                needs.add_edge(module.name, module.uses[local].module)
            for alias in sorted(names & module.linked.modules.keys()):
                needs.add_edge(module.name, module.linked.modules[alias])
    return [by_name[name] for name in nx.dfs_postorder_nodes(needs) if name in by_name]


def _annotations(definition: ast.stmt) -> set[str]:
    marks = (
        getattr(node, "annotation", None) or getattr(node, "returns", None) for node in ast.walk(definition)
    )
    return {getattr(node, "id", "") for mark in filter(None, marks) for node in ast.walk(mark)}


def _clash(group: Sequence[_Module]) -> str:
    """A name that would mean two things in the joined text, in words. Empty if there is none."""
    inside = {module.name for module in group}
    seen: dict[str, tuple[str, object]] = {}
    for module in group:
        renames = _renames(module, inside)
        for (name, *_), hidden in global_uses(syntax.outline(module.linked.text), renames):
            if renames[ast.unparse(name)] in hidden:
                return f"`{renames[ast.unparse(name)]}` means two things in {module.name}"
        for name, meaning in _meanings(module, renames):
            first, earlier = seen.setdefault(name, (module.name, meaning))
            if earlier != meaning:
                return f"`{name}` means one thing in {first} and another in {module.name}"
    return ""


def _meanings(module: _Module, renames: Mapping[str, str]) -> Iterator[tuple[str, object]]:
    for name in module.binders.keys() | module.reads:
        if name in module.binders:
            yield name, [_definition_of(name, statement.node) for statement in module.binders[name]]
        elif name in module.linked.modules:
            yield name, "a module of the group"
        elif name not in renames:
            yield name, module.uses.get(name)


def _definition_of(name: str, node: ast.stmt) -> str:
    if not isinstance(node, Import):
        return ast.dump(node)
    alias = next(each for each in node.names if (each.asname or each.name).partition(".")[0] == name)
    origin = alias.name if alias.asname else alias.name.partition(".")[0]
    return f"{getattr(node, 'module', '')} {origin}"


def _renames(module: _Module, inside: set[str]) -> dict[str, str]:
    return {local: target.name for local, target in module.uses.items() if target.module in inside}


def _joined(group: Sequence[_Module]) -> Unit:
    inside = {module.name for module in group}
    links, homes, earlier, future, pieces = {}, {}, set(), [], []
    for module in group:
        text = renamed(module.linked.text, _renames(module, inside))
        lines, own = text.split("\n"), set()
        for statement in reversed(syntax.statements(text, outlined=True)):
            form = ast.dump(statement.node)
            is_future = getattr(statement.node, "module", "") == "__future__"
            future += [statement.text(text).split("\n")[-1]] if is_future else []
            if is_future or (statement.binds and form in earlier):
                del lines[syntax.first_line(statement.node) - 1 : statement.last]
            own.add(form)
        earlier |= own
        pieces.append("\n".join(lines).strip("\n"))
        homes = dict.fromkeys(module.binders, module.name) | homes
        links |= {local: target for local, target in module.uses.items() if target.module not in inside}
    aliases = sorted({alias for module in group for alias in module.linked.modules.keys() & module.reads})
    if aliases:
        pieces.insert(0, f"import sys\n\n{' = '.join(aliases)} = sys.modules[__name__]")
    text = syntax.with_imports("\n\n\n".join(filter(None, pieces)) + "\n", future)
    names = tuple(module.name for module in group)
    return Unit(names, _importing_by_name(text, names), links, homes)


def _alone(module: _Module, clash: str, namespaces: Namespaces) -> Unit:
    obstacles = {}
    why = f"They cannot be joined: {clash}." if clash else "That module cannot be split with it."
    for alias, other in module.linked.modules.items():
        obstacles[alias] = f"It changes the module {other}, or uses it as an object. {why}"
    for local, target in module.uses.items():
        if namespaces.is_rebound(target):
            obstacles[local] = f"It reads {target.path}, which that module rebinds. {why}"
    text = _importing_by_name(module.linked.text, (module.name,))
    return Unit(
        (module.name,), text, module.uses, dict.fromkeys(module.binders, module.name), obstacles, clash
    )


def _importing_by_name(text: str, modules: tuple[str, ...]) -> str:
    """Code that imports its own module by a string would look for a package that is not there."""
    if "import_module" not in text:
        return text
    nodes = list(ast.walk(syntax.outline(text)))
    if not any(isinstance(node, ast.Constant) and node.value in modules for node in nodes):
        return text
    calls = [
        node for node in nodes if isinstance(node, ast.Call) and syntax.called_name(node) == "import_module"
    ]
    text = syntax.replace(text, [(call.func, "_import_module") for call in calls])
    return syntax.below_imports(text, _BY_NAME.format(modules=sorted(modules))) if calls else text

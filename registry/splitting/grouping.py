"""Sorts a module's defining statements into the groups that become components."""

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence

import networkx as nx
from networkx.utils import UnionFind

from ..source.syntax import Definition, Function, Import, Statement, called_name, declared_global
from .constancy import Constancy
from .imports import packages
from .shared_state import evaluated_on_import, root, run_on_import, tracks_subclasses, written

_REFLECTION = frozenset(["globals", "eval", "exec"])


def groups(
    found: Sequence[Statement],
    public: Collection[str],
    origins: Mapping[str, str],
    settings: Sequence[Statement],
) -> list[list[Statement]]:
    """Dependencies first. Each has a public name; a constant private helper is in each group that uses it.

    `origins` has each import's full name, and `settings` are the lines that set an imported package up.
    """
    ties = _Ties(found, public, origins)
    ties.tie_names()
    ties.tie_effects()
    ties.tie_subclasses()
    ties.tie_settings(settings)
    ties.tie_state()
    ties.tie_private()
    return ties.groups()


class _Ties:
    def __init__(
        self, found: Sequence[Statement], public: Collection[str], origins: Mapping[str, str]
    ) -> None:
        self._found, self._public, self._origins = found, public, origins
        self._sets = UnionFind(found)
        self._binders: dict[str, list[Statement]] = {}
        self._readers: dict[str, list[Statement]] = {}
        for statement in found:
            for name in statement.binds | declared_global(statement.node):
                self._binders.setdefault(name, []).append(statement)
            for name in statement.reads:
                self._readers.setdefault(name, []).append(statement)
        self._writes = {s: written(s.node) & s.reads & self._binders.keys() for s in found}
        self._constancy = Constancy(found, self._binders, origins)
        self._uses = nx.DiGraph()
        self._uses.add_nodes_from(found)
        for user in found:
            self._uses.add_edges_from((user, used) for used in self._of(user.reads) if _has_code(used.node))

    def tie_names(self) -> None:
        """Statements that bind one name stay together, as do an alias and its original."""
        for binders in self._binders.values():
            self._tie(binders)
        for statement in self._found:
            node = statement.node
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name) and statement.binds:
                originals = [s for s in self._of([node.value.id]) if isinstance(s.node, Definition)]
                self._tie([statement, *originals])
        if any(map(self._finds_names_at_run_time, self._found)):
            self._tie(self._found)

    def tie_effects(self) -> None:
        """What changes a name as the module loads goes with it, and so does what saw it before the change."""
        last_change = {name: binders[-1].first for name, binders in self._binders.items()}
        changing = {name for name, binders in self._binders.items() if len(binders) > 1}
        for statement in self._found:
            changed = self._changed_on_import(statement) & self._binders.keys()
            self._tie([statement, *self._of(changed)])
            changing |= changed
            last_change |= {name: max(last_change[name], statement.first) for name in changed}
        for statement in self._found:
            seen = _names_on_import(statement) | (self._read_through_calls(statement) & changing)
            changed_later = [name for name in seen if last_change.get(name, 0) > statement.first]
            self._tie([statement, *self._of(changed_later)])

    def tie_subclasses(self) -> None:
        """A class goes with whatever keeps or asks for a list of its parent's subclasses."""
        classes = [s for s in self._found if isinstance(s.node, ast.ClassDef)]
        for statement in classes:
            ancestors = self._reached(_parents(statement.node))
            self._tie([statement, *(s for s in ancestors if tracks_subclasses(s.node))])
        for statement in self._found:
            if any(getattr(node, "attr", "") == "__subclasses__" for node in ast.walk(statement.node)):
                family = set(statement.reads | statement.binds)
                for heir in classes:
                    if family & _parents(heir.node):
                        family |= heir.binds
                        self._tie([statement, heir])

    def tie_settings(self, settings: Sequence[Statement]) -> None:
        """A line such as `random.seed(1)` is repeated for each user of the package, where that is harmless.

        It is not if the package is used as the module loads, or if the line reads one of the module's names.
        """
        set_up = packages(self._origins, (name for setting in settings for name in setting.reads))
        for statement in self._found:
            if self._is_setting(statement):
                shared = packages(self._origins, statement.reads)
            elif set_up and not all(map(self._constancy.is_constant, statement.binds)):
                called = {*map(root, run_on_import(statement.node)), *self._read_through_calls(statement)}
                shared = set_up & packages(self._origins, called)
            else:
                continue
            if shared:
                self._tie([statement, *(s for s in self._found if shared & packages(self._origins, s.reads))])

    def tie_state(self) -> None:
        """A variable that some function changes goes with all who use it."""
        for statement in self._found:
            changed = self._writes[statement] if _has_code(statement.node) else set()
            variables = {name for name in changed if self._is_variable(name)}
            for name in variables | declared_global(statement.node):
                self._tie([*self._binders[name], *self._readers.get(name, [])])

    def tie_private(self) -> None:
        """Whoever uses a private name that cannot be copied goes with it."""
        copyable = {s for s in self._found if not self._exports([s]) and self._constancy.is_copyable(s)}
        while True:
            members = self._members()
            shared = {key for key, group in members.items() if not copyable.issuperset(group)}
            for name, binders in self._binders.items():
                if name not in self._public and self._sets[binders[0]] in shared:
                    self._tie([binders[0], *self._readers.get(name, [])])
            if len(self._members()) == len(members):
                return

    def groups(self) -> list[list[Statement]]:
        members = self._members()
        needed_by = nx.DiGraph()
        needed_by.add_nodes_from(members)
        for user in self._found:
            needed_by.add_edges_from((self._sets[used], self._sets[user]) for used in self._of(user.reads))
        exported = {key for key, group in members.items() if self._exports(group)}
        helpers_of = nx.DiGraph((user, used) for used, user in needed_by.edges if used not in exported)
        helpers_of.add_nodes_from(exported)
        circles = nx.condensation(needed_by)
        keys = {circle: circles.nodes[circle]["members"] for circle in circles}
        first_line = {circle: min(members[key][0].first for key in keys[circle]) for circle in circles}
        result = []
        for circle in nx.lexicographical_topological_sort(circles, key=first_line.__getitem__):
            group: set[Statement] = set()
            for key in exported & keys[circle]:
                group.update(members[key], *(members[helper] for helper in nx.descendants(helpers_of, key)))
            if group:
                result.append(sorted(group, key=lambda statement: statement.first))
        return result

    def _changed_on_import(self, statement: Statement) -> set[str]:
        node, calls = statement.node, list(run_on_import(statement.node))
        reached = self._reached(map(root, calls))
        changed = {name for called in reached for name in self._writes[called]}
        receivers = {root(call) for call in calls if isinstance(call, ast.Attribute)}
        # Any method may change its object, as `@app.route("/")` does.
        changed |= {name for name in receivers if self._is_variable(name)}
        if any(written(called.node) - called.reads for called in reached):
            changed |= self._within_reach(statement, reached)
        if isinstance(node, Definition):
            # Such as `@show.register`.
            marks = [mark.func if isinstance(mark, ast.Call) else mark for mark in node.decorator_list]
            return changed | {root(mark) for mark in marks if isinstance(mark, ast.Attribute)}
        changed |= self._writes[statement]
        is_for_its_effect = not isinstance(node, ast.Assign | ast.AnnAssign) and not self._calls_own(node)
        if is_for_its_effect and not self._writes[statement] and not statement.binds & {*self._public}:
            changed |= (receivers & self._binders.keys()) or (set() if statement.binds else statement.reads)
        return changed

    def _within_reach(self, statement: Statement, called: Iterable[Statement]) -> set[str]:
        """What a line such as `install(Point)` may change through a parameter or a local variable."""
        arguments = _names_on_import(statement) - {root(call) for call in run_on_import(statement.node)}
        if not isinstance(statement.node, ast.Expr | ast.For):
            return set(filter(self._is_variable, arguments))
        private_helpers = [helper for helper in called if not self._exports([helper])]
        touched = arguments.union(*(helper.reads for helper in private_helpers))
        classes = {
            name for name in touched if any(isinstance(s.node, ast.ClassDef) for s in self._of([name]))
        }
        return classes | set(filter(self._is_variable, touched))

    def _read_through_calls(self, statement: Statement) -> set[str]:
        """What the functions that the statement may call on import read."""
        if not any(run_on_import(statement.node)):
            return set()
        return {name for called in self._reached(_names_on_import(statement)) for name in called.reads}

    def _is_variable(self, name: str) -> bool:
        """Whether it is one of the module's names for a value that may change."""
        is_value = not all(isinstance(s.node, Definition) or self._is_import(s) for s in self._of([name]))
        return is_value and not self._constancy.is_constant(name)

    def _is_import(self, statement: Statement) -> bool:
        """Whether it is a block such as `try: import x`, which each user may have its own copy of."""
        imports = any(isinstance(inner, Import) for inner in ast.walk(statement.node))
        return imports and self._constancy.is_copyable(statement)

    def _is_setting(self, statement: Statement) -> bool:
        own = statement.reads & self._binders.keys()
        return not statement.binds and all(map(self._constancy.is_constant, own))

    def _calls_own(self, node: ast.stmt) -> bool:
        match node:
            case ast.Expr(ast.Call(func=ast.Name())):
                return called_name(node.value) in self._binders
        return False

    def _finds_names_at_run_time(self, statement: Statement) -> bool:
        looks_itself_up = "__name__" in statement.reads and "modules[__name__]" in ast.unparse(statement.node)
        return looks_itself_up or bool(statement.reads & _REFLECTION - self._binders.keys())

    def _exports(self, group: Sequence[Statement]) -> bool:
        return any(name in self._public for statement in group for name in statement.binds)

    def _members(self) -> dict[Statement, list[Statement]]:
        members: dict[Statement, list[Statement]] = {}
        for statement in self._found:
            members.setdefault(self._sets[statement], []).append(statement)
        return members

    def _of(self, names: Iterable[str]) -> list[Statement]:
        return [statement for name in names for statement in self._binders.get(name, [])]

    def _reached(self, names: Iterable[str]) -> set[Statement]:
        """The code that may run when these names are called."""
        starts = self._of(names)
        reached = set(starts).union(*(nx.descendants(self._uses, start) for start in starts))
        return {statement for statement in reached if _has_code(statement.node)}

    def _tie(self, statements: Iterable[Statement]) -> None:
        self._sets.union(*statements)


def _has_code(node: ast.stmt) -> bool:
    """Whether it defines something that can be called later."""
    is_block = hasattr(node, "body") and any(isinstance(inner, Function) for inner in ast.walk(node))
    return isinstance(node, Definition) or is_block or isinstance(getattr(node, "value", None), ast.Lambda)


def _names_on_import(statement: Statement) -> set[str]:
    names = {node.id for node in evaluated_on_import(statement.node) if isinstance(node, ast.Name)}
    return names & statement.reads


def _parents(node: ast.stmt) -> set[str]:
    """A class's bases and its metaclass."""
    assert isinstance(node, ast.ClassDef)
    return {root(parent) for parent in [*node.bases, *(keyword.value for keyword in node.keywords)]}

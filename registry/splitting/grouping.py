"""Sorts a module's defining statements into the groups that become components."""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence

import networkx as nx
from networkx.utils import UnionFind

from ..source.syntax import Definition, Function, Import, Statement, declared_global
from . import shared_state


def groups(found: Sequence[Statement], public: Collection[str]) -> list[list[Statement]]:
    """Dependencies first. Each has a public name; a stateless private helper is in each group using it."""
    ties = _Ties(found, public)
    ties.tie_names()
    ties.tie_effects()
    ties.tie_state()
    ties.tie_private()
    return ties.groups()


class _Ties:
    def __init__(self, found: Sequence[Statement], public: Collection[str]) -> None:
        self._found = found
        self._public = public
        self._sets = UnionFind(found)
        self._binders: dict[str, list[Statement]] = {}
        self._readers: dict[str, list[Statement]] = {}
        for statement in found:
            for name in statement.binds | declared_global(statement.node):
                self._binders.setdefault(name, []).append(statement)
            for name in statement.reads:
                self._readers.setdefault(name, []).append(statement)
        own = self._binders.keys()
        self._writes = {s: shared_state.written(s.node) & s.reads & own for s in found}

    def tie_names(self) -> None:
        """Statements that bind one name stay together, as do an alias and its original."""
        for name, binders in self._binders.items():
            # One that reads a name between two bindings must not see the last.
            early = [s for s in self._readers.get(name, []) if binders[0].first < s.first < binders[-1].first]
            self._tie([*binders, *(s for s in early if not isinstance(s.node, Function))])
        for statement in self._found:
            node = statement.node
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name) and statement.binds:
                self._tie(
                    [statement, *(s for s in self._of([node.value.id]) if isinstance(s.node, Definition))]
                )
            if "globals" in statement.reads and "globals" not in self._binders:
                self._tie(self._found)

    def tie_effects(self) -> None:
        """A statement that fills a table as the module loads goes with the table."""
        for statement in self._found:
            node, calls = statement.node, list(shared_state.run_on_import(statement.node))
            methods = {shared_state.root(call) for call in calls if isinstance(call, ast.Attribute)}
            changed = {name for s in self._reached(map(shared_state.root, calls)) for name in self._writes[s]}
            if isinstance(node, Definition):
                # Such as `@show.register`.
                changed |= {
                    shared_state.root(m)
                    for m in node.decorator_list
                    if "." in ast.unparse(m).partition("(")[0]
                }
            elif self._writes[statement] or statement.binds & set(self._public):
                changed |= self._writes[statement]
            elif not isinstance(node, ast.Assign | ast.AnnAssign) and not _is_demo(node, self._binders):
                changed |= (methods & self._binders.keys()) or (set() if statement.binds else statement.reads)
            changed |= self._set_up_by(statement)
            if isinstance(node, ast.ClassDef):
                parents = map(shared_state.root, [*node.bases, *(keyword.value for keyword in node.keywords)])
                above = [s for s in self._reached(parents) if shared_state.tracks_subclasses(s.node)]
                self._tie([statement, *above])
            self._tie([statement, *self._of(changed)])
            for inner in ast.walk(node):
                if isinstance(inner, ast.Attribute) and inner.attr == "__subclasses__":
                    names = statement.reads | statement.binds
                    family = [s for name in names for s in self._readers.get(name, [])]
                    heirs = [
                        s for s in family if names & {*map(shared_state.root, getattr(s.node, "bases", []))}
                    ]
                    self._tie([statement, *heirs])

    def tie_state(self) -> None:
        """A variable that some function changes goes with all who use it."""
        for statement in self._found:
            for name in self._writes[statement] if isinstance(statement.node, Definition) else ():
                if not all(isinstance(s.node, Definition) or _imports(s.node) for s in self._binders[name]):
                    self._tie([*self._binders[name], *self._readers[name]])

    def tie_private(self) -> None:
        """Whoever uses a private name that cannot be copied goes with it."""
        while True:
            members = self._members()
            copyable = {key for key, group in members.items() if self._copyable(group)}
            for name, binders in self._binders.items():
                if name not in self._public and self._sets[binders[0]] not in copyable:
                    self._tie([binders[0], *self._readers.get(name, [])])
            if len(self._members()) == len(members):
                return

    def groups(self) -> list[list[Statement]]:
        members = self._members()
        graph = nx.DiGraph()
        graph.add_nodes_from(members)
        for key, group in members.items():
            graph.add_edges_from((self._sets[s], key) for user in group for s in self._of(user.reads))
        exported = {key for key, group in members.items() if self._exports(group)}
        circles = nx.condensation(graph)
        first = {c: min(members[key][0].first for key in circles.nodes[c]["members"]) for c in circles}
        result = []
        for circle in nx.lexicographical_topological_sort(circles, key=first.__getitem__):
            keys: list[Statement] = list(exported.intersection(circles.nodes[circle]["members"]))
            for key in keys:
                keys += [
                    helper for helper in graph.pred[key] if helper not in exported and helper not in keys
                ]
            result += (
                [sorted((s for key in keys for s in members[key]), key=lambda s: s.first)] if keys else []
            )
        return result

    def _set_up_by(self, statement: Statement) -> set[str]:
        """What a line such as `_install(Point)` may change through a parameter or a local variable."""
        node = statement.node
        name = shared_state.called(node.value) if isinstance(node, ast.Expr) else ""
        helpers = self._of([name]) if name.startswith("_") else []
        if not any(shared_state.written(s.node) - s.reads for s in helpers):
            return set()
        touched = statement.reads.union(*(s.reads for s in helpers))
        return {n for n in touched if any(not isinstance(s.node, Function) for s in self._of([n]))} - {name}

    def _copyable(self, group: Sequence[Statement]) -> bool:
        if self._exports(group):
            return False
        if any(_imports(s.node) for s in group):
            return all(shared_state.copyable(s, ()) for s in group if isinstance(s.node, Definition))
        users = [user for s in group for name in s.binds for user in self._readers.get(name, [])]
        return all(shared_state.copyable(statement, users) for statement in group)

    def _exports(self, group: Sequence[Statement]) -> bool:
        return any(name in self._public for statement in group for name in statement.binds)

    def _members(self) -> dict[Statement, list[Statement]]:
        members: dict[Statement, list[Statement]] = {}
        for statement in self._found:
            members.setdefault(self._sets[statement], []).append(statement)
        return members

    def _of(self, names: Iterable[str]) -> list[Statement]:
        return [statement for name in names for statement in self._binders.get(name, [])]

    def _reached(self, names: Iterable[str]) -> Iterator[Statement]:
        """The functions and classes with these names, and those that they use."""
        queue, seen = self._of(names), set()
        for statement in queue:
            if statement not in seen and isinstance(statement.node, Definition):
                seen.add(statement)
                queue += self._of(statement.reads)
                yield statement

    def _tie(self, statements: Iterable[Statement]) -> None:
        self._sets.union(*statements)


def _imports(node: ast.stmt) -> bool:
    """Whether it is a block such as `try: import x`, which each user may have its own copy of."""
    return not isinstance(node, Definition) and any(isinstance(inner, Import) for inner in ast.walk(node))


def _is_demo(node: ast.stmt, own: Collection[str]) -> bool:
    """A call of one of the module's own functions, whose effects on its state are followed separately."""
    return isinstance(node, ast.Expr) and getattr(getattr(node.value, "func", None), "id", "") in own

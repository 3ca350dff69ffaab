"""Reads a snapshot's components from its files, without running them.

A mistake here costs a wrong version number or a missing edge, never broken code: the files are what runs.
"""

import ast
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import InputError
from ..snapshot import Snapshot
from ..source import syntax
from ..source.imports import Imported, format_imports
from ..source.syntax import Definition, Statement
from .modules import Module, read_module
from .program import Program

Place = tuple[str, str, str]
"""A unit, a path in it, and a top-level name in that file."""

_READS_DATA = re.compile(r"\b(__file__|resources|pkgutil|pkg_resources)\b")


@dataclass(eq=False)
class Indexed:
    """A public definition. `digest` covers all that it reaches, short of other components.

    `needs` gives, for each component that it uses, the names that it takes, as a pin has them.
    `statements` are its own and those of its private helpers, by path.
    """

    place: Place
    names: tuple[str, ...]
    node: ast.stmt
    source: str = ""
    comment: str = ""
    digest: str = ""
    needs: dict[Place, set[str]] = field(default_factory=dict)
    statements: dict[str, list[Statement]] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return self.place[1]

    def list_statements(self) -> list[tuple[str, Statement]]:
        return [(path, each) for path, found in self.statements.items() for each in found]

    @property
    def summary(self) -> str:
        """The first paragraph of its docstring, or else the comment just above it."""
        words = ast.get_docstring(self.node) if isinstance(self.node, Definition) else ""
        return " ".join(re.split(r"\n\s*\n|>>>", words or self.comment)[0].split())


def read_modules(snapshot: Snapshot) -> dict[str, Module]:
    """By path. A file that this Python cannot read is left out; it is stored and shipped all the same."""
    found = {path: _read(snapshot, path) for path in snapshot.code_paths}
    return {path: module for path, module in found.items() if module}


def read_file(snapshot: Snapshot, path: str) -> Module:
    """An empty module if the file is missing or cannot be read."""
    return _read(snapshot, path) or read_module("")


def index(
    program: Program, snapshot: Snapshot, groups: Sequence[tuple[str, tuple[str, ...]]]
) -> list[Indexed]:
    """Takes the path and the names of each component, and gives them dependencies first."""
    resolver = _Resolver(program, snapshot, groups)
    found = {}
    for path, names in groups:
        place = (snapshot.unit, path, names[0])
        node = resolver.read(snapshot, path).defined[names[0]]
        found[place] = resolver.describe(Indexed(place, names, node))
    return _break_cycles(found)


class _Resolver:
    def __init__(
        self, program: Program, snapshot: Snapshot, groups: Sequence[tuple[str, tuple[str, ...]]]
    ) -> None:
        self._program = program.with_snapshot(snapshot)
        self._snapshot = snapshot
        self._modules: dict[tuple[str, str], Module] = {}
        self._owners: dict[Place, Place] = {}
        for unit, other in self._program.snapshots.items():
            stored = [(each.path, each.names) for each in other.members.values()]
            for path, names in groups if other is snapshot else stored:
                self._owners |= {(unit, path, name): (unit, path, names[0]) for name in names}
        data = [path for path in snapshot.files if not (path.endswith(".py") or snapshot.is_for_tests(path))]
        self._data = sorted(f"{path} {snapshot.digests[path]}" for path in data)

    def read(self, snapshot: Snapshot, path: str) -> Module:
        if (snapshot.unit, path) not in self._modules:
            self._modules[snapshot.unit, path] = read_file(snapshot, path)
        return self._modules[snapshot.unit, path]

    def describe(self, entry: Indexed) -> Indexed:
        """Fills in what the entry reaches."""
        unit, path, _ = entry.place
        module = self.read(self._snapshot, path)
        reached, imports = self._reach(entry)
        imports.update(module.futures)
        own = {file: seen for (home, file), seen in reached.items() if home == unit}
        entry.statements = {file: sorted(seen, key=lambda each: each.first) for file, seen in own.items()}
        entry.source = _join(imports, entry.statements[path], module.text)
        entry.comment = _read_comment(entry, module.text)
        texts = [entry.source, *(each.text(module.text) for each in module.effects)]
        for home, file in sorted(reached.keys() - {(unit, path)}):
            text = self.read(self._program.snapshots[home], file).text
            texts += sorted(each.text(text) for each in reached[home, file])
        reads_data = self._data and any(map(_READS_DATA.search, texts))
        entry.digest = _digest([*texts, *(self._data if reads_data else ())])
        return entry

    def _reach(self, entry: Indexed) -> tuple[dict[tuple[str, str], dict[Statement, None]], set[Imported]]:
        """The statements that it uses by unit and path, short of other components, and its file's imports."""
        queue = [(*entry.place[:2], name) for name in entry.names]
        reached: dict[tuple[str, str], dict[Statement, None]] = {}
        imports: set[Imported] = set()
        for unit, path, name in queue:
            snapshot = self._program.snapshots[unit]
            module, seen = self.read(snapshot, path), reached.setdefault((unit, path), {})
            for statement in (each for each in module.makers.get(name, ()) if each not in seen):
                seen[statement] = None
                chains, inner = module.find_uses(statement)
                for chain in sorted(chains):
                    own = [each for each in inner if each.bound == chain[0]]
                    places = self._follow(own, path, chain, set())
                    places += self._resolve(snapshot, path, chain, set())
                    queue += self._note_needs(entry, places, chain[0], module)
                    if (unit, path) == entry.place[:2]:
                        imports.update(self._list_imports(module, path, chain[0], is_known=bool(places)))
        return reached, imports

    def _note_needs(self, entry: Indexed, places: Sequence[Place], spelt: str, module: Module) -> list[Place]:
        """Records the other components among the places, and gives the private ones."""
        for place in places:
            if (owner := self._owners.get(place, entry.place)) != entry.place:
                is_alias = any(each.name == place[2] != spelt for each in module.imports.get(spelt, ()))
                entry.needs.setdefault(owner, set()).add(f"{place[2]} as {spelt}" if is_alias else place[2])
        return [place for place in places if place not in self._owners]

    def _list_imports(self, module: Module, path: str, name: str, *, is_known: bool) -> Iterator[Imported]:
        """The imports that give the file this name, unless it is a component's: a pin stands for those."""
        for each in module.imports.get(name, ()):
            places = self._follow([each], path, (name,), set())
            if not (len(places) == 1 and places[0] in self._owners and places[0][2] == each.name):
                yield each
        if not is_known and name not in module.imports and name not in syntax.BUILTINS:
            yield from module.imports.get("*", ())

    def _resolve(
        self, snapshot: Snapshot, path: str, chain: tuple[str, ...], seen: set[Place]
    ) -> list[Place]:
        """The definitions that a dotted name means in a file, through any number of imports."""
        place, module = (snapshot.unit, path, chain[0]), self.read(snapshot, path)
        if place in seen:
            return []
        seen = seen | {place}
        found = [place] if chain[0] in module.makers else []
        found += self._follow(module.imports.get(chain[0], ()), path, chain, seen)
        if not found and not chain[0].startswith("_"):
            for star in module.imports.get("*", ()):
                found += self._enter(star.resolve(path), chain, seen)
        return found

    def _follow(
        self, imports: Sequence[Imported], path: str, chain: tuple[str, ...], seen: set[Place]
    ) -> list[Place]:
        found = []
        for each in imports:
            module = each.resolve(path) if each.name or each.alias else each.bound
            found += self._enter(module, (each.name, *chain[1:]) if each.name else chain[1:], seen)
        return found

    def _enter(self, module: str, chain: tuple[str, ...], seen: set[Place]) -> list[Place]:
        """Of a module that is passed around whole, any definition may be used."""
        if module.partition(".")[0] not in self._program.by_top:
            return []
        where = self._program.find(module)
        if not chain:
            return [(where[0].unit, where[1], name) for name in self.read(*where).defined] if where else []
        found = self._resolve(*where, chain, seen) if where else []
        return found or self._enter(f"{module}.{chain[0]}", chain[1:], seen)


def _read(snapshot: Snapshot, path: str) -> Module | None:
    try:
        return read_module(snapshot.text(path))
    except (SyntaxError, InputError):
        return None


def _read_comment(entry: Indexed, text: str) -> str:
    """The comment above its definition, unless that is a copyright notice."""
    for statement in (each for each in entry.statements[entry.path] if each.node is entry.node):
        lines = statement.text(text).split("\n")[: syntax.first_line(entry.node) - statement.first]
        comment = "\n".join(line.lstrip("#:=- ") for line in lines).strip()
        return "" if re.search(r"(?i)copyright|licen[sc]e", comment) else comment
    return ""


def _join(imports: set[Imported], statements: Sequence[Statement], text: str) -> str:
    # Statements that are joined by semicolons share their lines.
    distinct = list({each.first: each for each in statements}.values())
    gap = "\n\n\n" if isinstance(distinct[0].node, Definition) else "\n\n"
    return (format_imports(imports) + gap if imports else "") + syntax.join(distinct, text)


def _break_cycles(found: Mapping[Place, Indexed]) -> list[Indexed]:
    """Definitions that use each other change together, and only the later ones pin the earlier."""
    import networkx

    needed_by = networkx.DiGraph()
    needed_by.add_nodes_from(found)
    needed_by.add_edges_from((need, place) for place in found for need in found[place].needs if need in found)
    order = {place: at for at, place in enumerate(found)}
    graph = networkx.condensation(needed_by)
    circles = {node: sorted(graph.nodes[node]["members"], key=order.__getitem__) for node in graph}
    ordered = []
    for node in networkx.lexicographical_topological_sort(graph, key=lambda node: order[circles[node][0]]):
        places = circles[node]
        circle = [found[place] for place in places]
        if len(circle) > 1:
            shared = _digest(sorted(each.digest for each in circle))
            outside = {need: x for each in circle for need, x in each.needs.items() if need not in places}
            for at, each in enumerate(circle):
                earlier = {need: names for need, names in each.needs.items() if need in places[:at]}
                each.digest, each.needs = shared, outside | earlier
        ordered += circle
    return ordered


def _digest(texts: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()

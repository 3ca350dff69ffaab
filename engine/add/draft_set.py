"""Splits the modules, and gives each part its place in the registry and its pins."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import networkx as nx

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.namespaces import Target
from ...registry.splitting.drafting import Taken, drafted
from ...registry.splitting.joining import Unit, units
from ...registry.splitting.split import Part, Split, split
from ..admission.admit import repinned
from ..admission.placing import latest, place
from ..results import Failure
from .inputs import unfit
from .sources import Sources

if TYPE_CHECKING:
    from ...registry.store.store import Store


@dataclass(frozen=True, eq=False)
class _Piece:
    """A part, with what each of its free names stands for."""

    unit: Unit
    part: Part
    targets: Mapping[str, Target]

    @property
    def module(self) -> str:
        return self.unit.homes.get(self.part.names[0], self.unit.modules[0])


class DraftSet:
    """`drafts` come dependencies first, by key. The `given` ones are of the modules that were asked for.

    `holders` has the drafts that hold each `module.name`, and each bare name. `spare` names are in none.
    """

    def __init__(self, store: Store, sources: Sources) -> None:
        self._store, self._sources = store, sources
        linked = sources.linked()
        self.scopes = {module: each.names for module, each in linked.items()}
        shared: dict[str, set[str]] = {module: set() for module in linked}
        self.splits: list[tuple[Unit, Split]] = []
        found = units(linked, sources.namespaces)
        for module, target in self._imported(found):
            shared.setdefault(module, set()).add(target)
        for unit in found:
            names = set().union(*(shared[module] for module in unit.modules))
            self.splits.append((unit, split(unit.text, sources.filename(unit.modules[0]), names)))
        self.drafts: dict[str, Component] = {}
        self.positions: dict[str, int] = {}
        self.given: set[str] = set()
        self.holders: dict[str, list[str]] = {}
        self.unfit: dict[str, Failure] = {}
        self.spare: set[str] = set()
        self.left_out: list[Failure] = []
        self._made: dict[str, Component] = {}
        self._takers: dict[str, str] = {}

    def stored(self) -> list[Component]:
        """The versions that the parts continue, as far as that is known before they are drafted."""
        found = (self._stored(piece.module, name) for piece in self._pieces() for name in piece.part.names)
        return list({old.key: old for old in filter(None, found)}.values())

    def draft(self, provided: Collection[str]) -> None:
        pieces = list(self._pieces())
        self._takers = self._first_in_line(pieces)
        exporters = {path: piece for piece in pieces for path in _paths(piece.unit, piece.part.names)}
        needed_by = nx.DiGraph()
        needed_by.add_nodes_from(pieces)
        for piece in pieces:
            needed = (exporters.get(target.path) for target in piece.targets.values())
            needed_by.add_edges_from((other, piece) for other in needed if other)
        circled = {
            piece
            for circle in nx.strongly_connected_components(needed_by)
            if len(circle) > 1
            for piece in circle
        }
        needed_by.remove_edges_from([edge for edge in needed_by.edges if circled.issuperset(edge)])
        order = {piece: at for at, piece in enumerate(pieces)}
        for piece in nx.lexicographical_topological_sort(needed_by, key=order.__getitem__):
            self._add(piece, provided, is_circled=piece in circled)
        self._note_bare_names()
        self._note_left_out()

    def lookup(self, name: str) -> Component | None:
        """What a test means by a name, which may be written `module.name`."""
        if name in self.holders:
            return self.drafts[self.holders[name][0]]
        module, _, bare = name.rpartition(".")
        return self._sources.stored(module, bare) if module else self._store.find(name)

    def _imported(self, found: list[Unit]) -> Iterator[tuple[str, str]]:
        """Each name, with its module, that is taken by another unit or offered by a package."""
        for unit in found:
            yield from ((target.module, target.name) for target in unit.links.values())
        for module, names in self.scopes.items():
            source = self._sources.namespaces.module(module)
            for local, target in names.items() if source and source.is_package else ():
                if not local.startswith("_"):
                    yield target.module, target.name

    def _pieces(self) -> Iterator[_Piece]:
        for unit, module in self.splits:
            for part in module.parts:
                free = syntax.free_names(part.source)
                targets = {local: unit.links[local] for local in sorted(free.intersection(unit.links))}
                targets |= {name: Target(unit.modules[0], name) for name in part.needs}
                yield _Piece(unit, part, targets)

    def _first_in_line(self, pieces: list[_Piece]) -> dict[str, str]:
        """Among namesakes, the bare name is for the one that the user would import by it."""
        takers = {}
        for package in sorted(self._sources.packages) if self._sources.is_folder else ():
            for name in self._sources.namespaces.exported(package):
                target = self._sources.namespaces.resolve(package, name)
                if target.name == name and not target.foreign:
                    takers.setdefault(name, target.module)
        for piece in sorted(pieces, key=lambda piece: piece.module not in self._sources.given):
            if takers.get(piece.part.names[0], piece.module) in piece.unit.modules:
                takers |= {name: piece.module for name in piece.part.names if name not in takers}
        return takers

    def _add(self, piece: _Piece, provided: Collection[str], *, is_circled: bool) -> None:
        sources, part = self._sources, self._under_stored_name(piece)
        known: dict[str, Taken] = {}
        for local, target in piece.targets.items():
            is_own = target.module in piece.unit.modules
            stored = None if is_own else sources.stored(target.module, target.name)
            if found := stored or self._made.get(target.path):
                known[local] = found, target.name
        # In a package, a name that nothing defines is no request for a stored component.
        lookup = (lambda name: None) if sources.is_folder else self._store.find
        draft = replace(
            drafted(part, known, sources.find, lookup, provided), module=sources.label(piece.module)
        )
        beside = [
            name for name in part.names if self._takers.get(name, piece.module) not in piece.unit.modules
        ]
        draft = place(self._store, draft, chosen=sources.allows_namesakes(piece.module), beside=beside)
        draft = _with_stored_pins(draft, latest(self._store, draft.key))

        self.drafts[draft.key] = draft
        self.positions[draft.key] = len(self.positions)
        self._made |= dict.fromkeys(_paths(piece.unit, part.names), draft)
        held = {name for s in syntax.statements(draft.source_code, outlined=True) for name in s.binds}
        for path in _paths(piece.unit, held - known.keys()):
            self.holders.setdefault(path, []).append(draft.key)
        if piece.module in sources.given:
            self.given.add(draft.key)
        if failure := _obstacle(piece, draft, known, is_circled=is_circled) or unfit(draft, provided):
            self.unfit[draft.key] = failure

    def _under_stored_name(self, piece: _Piece) -> Part:
        """A component with several names keeps the one it is stored under, however the file is reordered."""
        names = piece.part.names
        if len(names) > 1:
            names = sorted(
                names, key=lambda name: getattr(self._stored(piece.module, name), "name", "") != name
            )
        return replace(piece.part, names=tuple(names))

    def _stored(self, module: str, name: str) -> Component | None:
        label = self._sources.label(module)
        old = (label and latest(self._store, f"{label}.{name}")) or latest(self._store, name)
        is_namesake = old and self._sources.allows_namesakes(module) and old.module not in ("", label)
        return None if is_namesake else old

    def _note_bare_names(self) -> None:
        """A test that does not say where a name is from means the given modules' first."""
        bare: dict[str, list[str]] = {}
        for path, keys in self.holders.items():
            bare.setdefault(path.rpartition(".")[2], []).extend(keys)
        for name, keys in bare.items():
            chosen = [key for key in keys if key in self.given]
            self.holders[name] = list(dict.fromkeys(chosen or keys))

    def _note_left_out(self) -> None:
        for unit, module in self.splits:
            label = self._sources.label(unit.modules[0])
            for names, reason in module.left_out:
                self.spare.update(names.split(", "), _paths(unit, names.split(", ")))
                if not set(unit.modules).isdisjoint(self._sources.given):
                    self.left_out.append(
                        Failure(f"{label}: {names}" if self._sources.is_folder else names, reason)
                    )


def _paths(unit: Unit, names: Collection[str]) -> list[str]:
    """Once modules are joined, each of them has all the names."""
    return [f"{module}.{name}" for module in unit.modules for name in names]


def _obstacle(piece: _Piece, draft: Component, known: Collection[str], *, is_circled: bool) -> Failure | None:
    for name in sorted(syntax.free_names(piece.part.source).intersection(piece.unit.obstacles)):
        return Failure(draft.key, piece.unit.obstacles[name])
    missing = sorted(target.path for local, target in piece.targets.items() if local not in known)
    if is_circled:
        reason = f"It is in a circle across modules that cannot be joined: {piece.unit.clash}."
        return Failure(draft.key, reason, "Break the circle, or move its definitions into one module.")
    if missing:
        return Failure(draft.key, f"It imports `{missing[0]}`, which that module does not define.")
    return None


def _with_stored_pins(draft: Component, old: Component | None) -> Component:
    """Unchanged code keeps its pins to the rest of the registry: moving those is for `upgrade`."""
    if old is None or old.source_code != draft.source_code:
        return draft
    outside = {pin.name for pin in draft.pins if pin.version != draft.version}
    return repinned(draft, {pin.name: pin.version for pin in old.pins if pin.name in outside})

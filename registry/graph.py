"""The graph of components: closures, their order, and walks. It does no I/O of its own and never recurses.

networkx is slow to import, so it is imported only once there is an edge to follow.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .component import DRAFT, Component, Pin
from .errors import Advice, ConflictError
from .versions import major, number

if TYPE_CHECKING:
    from networkx import DiGraph

Fetch = Callable[[Collection[str]], Iterable[Component]]
"""Gives the stored versions with these ids, and may give others too."""

Slot = tuple[str, int | None]
"""What versions compete for: a key and a major, or a key whatever the major."""


def closure(
    roots: Sequence[Component], unstored: Collection[str], fetch: Fetch, *, tests: bool
) -> list[Component]:
    """`unstored` holds the ids of those roots that are not in the registry."""
    known = {root.id: root for root in roots}
    starts = [Pin(root.key, root.version, ()) for root in roots]
    fixed: dict[Slot, str] = {}
    for root in sorted(roots, key=lambda root: number(root.version)):
        if root.id in unstored:
            fixed[root.key, None if root.version == DRAFT else major(root)] = root.version
    walk = _Resolver(known, fetch, fixed, lenient=False).settle(starts)
    members = dependencies_first(_one_major_each(walk))
    _check_exports(members, walk)
    if not tests:
        return members
    fixed = {(member.key, None): member.version for member in members}
    starts = [Pin(member.key, member.version, ()) for member in members]
    reached = _Resolver(known, fetch, fixed, lenient=True).settle(starts).members
    extras = {each.key: each for slot, each in reached.items() if slot not in fixed}
    return members + _that_fit(members, extras)


def dependencies_first(members: Mapping[str, Component], *, lenient: bool = False) -> list[Component]:
    """Orders components, given by key. A cycle is an error, or with `lenient` is cut."""
    needs = {name: {pin.name for pin in member.pins} for name, member in members.items()}
    return _ordered(members, needs, lenient=lenient)


def check_acyclic(versions: Iterable[Component]) -> None:
    """Refuses exact versions that pin each other in a cycle."""
    members = {version.id: version for version in versions}
    _ordered(members, {id_: set(member.dependencies) for id_, member in members.items()}, lenient=False)


def explore(
    starts: Iterable[Component], neighbours: Callable[[Component], Iterable[Component]]
) -> DiGraph[str]:
    """Loads what `neighbours` leads to. Each node is an id, and holds its "component"."""
    import networkx

    graph = networkx.DiGraph()
    waiting = list(starts)
    graph.add_nodes_from((start.id, {"component": start}) for start in waiting)
    while waiting:
        component = waiting.pop()
        for neighbour in neighbours(component):
            if neighbour.id not in graph:
                graph.add_node(neighbour.id, component=neighbour)
                waiting.append(neighbour)
            graph.add_edge(component.id, neighbour.id)
    return graph


def missing_pin_error(id_: str) -> ConflictError:
    shown = id_.removesuffix(f"@{DRAFT}")
    return ConflictError(f"{shown} is pinned, but is not in this registry.", "Add it first.", ids=[id_])


def _ordered(
    members: Mapping[str, Component], needs: Mapping[str, set[str]], *, lenient: bool
) -> list[Component]:
    if all(members.keys().isdisjoint(needed) for needed in needs.values()):
        return [members[key] for key in sorted(members)]
    import networkx

    needed_by = networkx.DiGraph()
    for key in sorted(members):
        needed_by.add_node(key)
        needed_by.add_edges_from((other, key) for other in sorted(needs[key]) if other in members)
    while not networkx.is_directed_acyclic_graph(needed_by):
        cycle = [edge[0] for edge in networkx.find_cycle(needed_by)]
        if not lenient:
            chain = [members[key] for key in (cycle[0], *reversed(cycle))]
            raise _conflict(
                "These components depend on each other in a cycle",
                [chain],
                "Remove one of the dependencies, or keep the definitions together in one component.",
            )
        needed_by.remove_edge(cycle[-1], cycle[0])
    return [members[key] for key in networkx.topological_sort(needed_by)]


@dataclass
class _Walk:
    members: dict[Slot, Component] = field(default_factory=dict)
    parents: dict[Slot, Slot | None] = field(default_factory=dict)
    highest: dict[Slot, str] = field(default_factory=dict)

    def chain(self, member: Component) -> list[Component]:
        """How a root leads to the member."""
        slot = next(slot for slot, each in self.members.items() if each is member)
        upward: list[Component] = []
        while slot is not None:
            upward.append(self.members[slot])
            slot = self.parents[slot]
        return upward[::-1]


@dataclass
class _Resolver:
    known: dict[str, Component]
    fetch: Fetch
    fixed: dict[Slot, str]
    lenient: bool

    def settle(self, starts: list[Pin]) -> _Walk:
        """Walks again with the winners until they stay the same, so that a loser's pins have no say."""
        chosen: dict[Slot, str] = {}
        tried: list[dict[Slot, str]] = []
        while chosen not in tried:
            tried.append(chosen)
            walk = self._walk(starts, chosen)
            if all(member.version == walk.highest[slot] for slot, member in walk.members.items()):
                return walk
            chosen = walk.highest
        # A winner has displaced the very version that pinned it. From here on versions only rise, which ends.
        while True:
            walk = self._walk(starts, chosen)
            rises = {s: v for s, v in walk.highest.items() if number(v) > number(walk.members[s].version)}
            if not rises:
                return walk
            chosen = chosen | rises

    def _walk(self, starts: list[Pin], chosen: dict[Slot, str]) -> _Walk:
        walk = _Walk()
        level: list[tuple[Slot | None, Pin]] = [(None, pin) for pin in sorted(starts)]
        while level:
            fresh: dict[Slot, Slot | None] = {}
            for parent, pin in level:
                by_name = self.lenient or (pin.name, None) in self.fixed
                slot = (pin.name, None if by_name else number(pin.version).major)
                highest = max(pin.version, walk.highest.get(slot, DRAFT), key=number)
                walk.highest[slot] = self.fixed.get(slot, highest)
                if slot not in walk.members:
                    fresh.setdefault(slot, parent)
            ids = {slot: f"{slot[0]}@{chosen.get(slot, walk.highest[slot])}" for slot in fresh}
            self._load(ids.values())
            walk.parents |= fresh
            walk.members |= {slot: self.known[id_] for slot, id_ in ids.items()}
            level = [(slot, pin) for slot in fresh for pin in self._pins(walk.members[slot])]
        return walk

    def _pins(self, member: Component) -> list[Pin]:
        pins = list(member.pins)
        if self.lenient:
            for suite in member.suites:
                pins += suite.pins
        return sorted(pins)

    def _load(self, ids: Iterable[str]) -> None:
        if wanted := [id_ for id_ in ids if id_ not in self.known]:
            for component in self.fetch(wanted):
                self.known.setdefault(component.id, component)
        if missing := [id_ for id_ in wanted if id_ not in self.known]:
            raise missing_pin_error(missing[0])


def _one_major_each(walk: _Walk) -> dict[str, Component]:
    members: dict[str, Component] = {}
    for member in walk.members.values():
        other = members.setdefault(member.key, member)
        if other is not member:
            raise _conflict(
                f"Two majors of {member.key} are needed",
                [walk.chain(other), walk.chain(member)],
                f"Bring the dependents to one major with `toolcrib upgrade {member.key}`, or use them apart.",
            ).advising(Advice("upgrade", (member.key,)))
    return members


def _check_exports(members: list[Component], walk: _Walk) -> None:
    owners: dict[str, Component] = {}
    for member in members:
        for name in map(member.ref, member.names):
            other = owners.setdefault(name, member)
            if other is not member:
                raise _conflict(
                    f"Two components export {name}",
                    [walk.chain(other), walk.chain(member)],
                    "Bring the dependents up to date with `toolcrib upgrade`, or use them apart.",
                ).advising(Advice("upgrade", (min(other, member, key=lambda each: each.created_at).key,)))


def _that_fit(members: list[Component], extras: dict[str, Component]) -> list[Component]:
    """Leaves out a test's helper that would stop the whole package from importing, or shadow a member."""
    offered = {member.key: set(member.names) for member in members}
    exported = {member.ref(name) for member in members for name in member.names}
    fitting: list[Component] = []
    for extra in dependencies_first(extras, lenient=True):
        served = all(offered.get(pin.name, set()).issuperset(pin.exported) for pin in extra.pins)
        if served and exported.isdisjoint(map(extra.ref, extra.names)):
            offered[extra.key] = set(extra.names)
            exported.update(map(extra.ref, extra.names))
            fitting.append(extra)
    return fitting


def _conflict(what: str, chains: Sequence[Sequence[Component]], hint: str) -> ConflictError:
    ids = [member.id for chain in chains for member in chain]
    return ConflictError(f"{what}: {', and '.join(map(_arrows, chains))}.", hint, ids=ids)


def _arrows(chain: Sequence[Component]) -> str:
    labels = [member.label for member in chain]
    if len(labels) > 20:
        labels[10:-10] = [f"({len(labels) - 20} more)"]
    return " -> ".join(labels)

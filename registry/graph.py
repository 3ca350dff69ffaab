"""Closures: one version per name, dependencies first. It does no I/O of its own and never recurses."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from .component import DRAFT, Component, Pin
from .errors import ConflictError
from .versions import number

Fetch = Callable[[Collection[str]], Iterable[Component]]
"""Gives the stored versions with these ids, and may give others too."""

Slot = tuple[str, int | None]
"""What versions compete for: a name and a major, or a name whatever the major."""


def closure(
    roots: Sequence[Component], unstored: Collection[str], fetch: Fetch, *, tests: bool
) -> list[Component]:
    """`unstored` holds the ids of those roots that are not in the registry."""
    known = {root.id: root for root in roots}
    starts = [Pin(root.name, root.version, ()) for root in roots]
    fixed: dict[Slot, str] = {}
    for root in sorted(roots, key=lambda root: number(root.version)):
        if root.id in unstored:
            fixed[root.name, None if root.version == DRAFT else number(root.version)[0]] = root.version
    walk = _Resolver(known, fetch, fixed, lenient=False).settle(starts)
    members = dependencies_first(_one_major_each(walk))
    _check_exports(members, walk)
    if not tests:
        return members
    fixed = {(member.name, None): member.version for member in members}
    starts = [Pin(member.name, member.version, ()) for member in members]
    reached = _Resolver(known, fetch, fixed, lenient=True).settle(starts).members
    return members + _that_fit(
        members, {name: each for (name, _), each in reached.items() if (name, None) not in fixed}
    )


def dependencies_first(members: Mapping[str, Component], *, lenient: bool = False) -> list[Component]:
    """Orders components, given by name. A cycle is an error, or with `lenient` is cut."""
    needs = {
        name: sorted({pin.name for pin in members[name].pins} & members.keys()) for name in sorted(members)
    }
    while True:
        try:
            return [members[name] for name in TopologicalSorter(needs).static_order()]
        except CycleError as error:
            cycle = error.args[1][::-1]
            if not lenient:
                raise cycle_error(members[name].id for name in cycle) from None
            needs[cycle[0]].remove(cycle[1])


def cycle_error(ids: Iterable[str]) -> ConflictError:
    return ConflictError(
        f"These components depend on each other in a cycle: {_arrows(list(ids))}.",
        "Remove one of the dependencies, or keep the definitions together in one component.",
    )


def missing_pin_error(id_: str) -> ConflictError:
    return ConflictError(f"{id_} is pinned, but is not in this registry.", "Add it first.")


@dataclass
class _Walk:
    members: dict[Slot, Component] = field(default_factory=dict)
    parents: dict[Slot, Slot | None] = field(default_factory=dict)
    highest: dict[Slot, str] = field(default_factory=dict)

    def chain(self, member: Component) -> str:
        slot = next(slot for slot, each in self.members.items() if each is member)
        ids: list[str] = []
        while slot is not None:
            ids.append(self.members[slot].id)
            slot = self.parents[slot]
        return _arrows(ids[::-1])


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
                slot = (pin.name, None if by_name else number(pin.version)[0])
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
        return sorted([*member.pins, *(pin for suite in member.suites if self.lenient for pin in suite.pins)])

    def _load(self, ids: Iterable[str]) -> None:
        if wanted := [id_ for id_ in ids if id_ not in self.known]:
            for component in self.fetch(wanted):
                self.known.setdefault(component.id, component)
        if missing := [id_ for id_ in wanted if id_ not in self.known]:
            raise missing_pin_error(missing[0])


def _one_major_each(walk: _Walk) -> dict[str, Component]:
    members: dict[str, Component] = {}
    for member in walk.members.values():
        other = members.setdefault(member.name, member)
        if other is not member:
            raise ConflictError(
                f"Two majors of {member.name} are needed: {walk.chain(other)}, and {walk.chain(member)}.",
                "Bring the dependents to one major with `toolcrib upgrade`, or use them apart.",
            )
    return members


def _check_exports(members: list[Component], walk: _Walk) -> None:
    owners: dict[str, Component] = {}
    for member in members:
        for name in member.names:
            other = owners.setdefault(name, member)
            if other is not member:
                raise ConflictError(
                    f"Two components export {name}: {walk.chain(other)}, and {walk.chain(member)}.",
                    "Bring the dependents up to date with `toolcrib upgrade`, or use them apart.",
                )


def _that_fit(members: list[Component], extras: dict[str, Component]) -> list[Component]:
    """Leaves out a test's helper that would stop the whole package from importing, or shadow a member."""
    offered = {member.name: set(member.names) for member in members}
    exported = {name for member in members for name in member.names}
    fitting: list[Component] = []
    for extra in dependencies_first(extras, lenient=True):
        served = all(offered.get(pin.name, set()).issuperset(pin.names) for pin in extra.pins)
        if served and exported.isdisjoint(extra.names):
            offered[extra.name] = set(extra.names)
            exported.update(extra.names)
            fitting.append(extra)
    return fitting


def _arrows(ids: list[str]) -> str:
    return " -> ".join(ids if len(ids) <= 20 else [*ids[:10], f"({len(ids) - 20} more)", *ids[-10:]])

"""Gives a snapshot's components their versions. One that reaches nothing that changed keeps its id."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

from ...registry.compatibility.changes import Change, compare
from ...registry.component import DRAFT, Component, Pin
from ...registry.errors import ConflictError
from ...registry.snapshot import Member, Snapshot
from ...registry.store.store import Store
from ...registry.units.doctests import find_doctests
from ...registry.units.index import Indexed, Place, index
from ...registry.units.program import Program, assemble
from ...registry.versions import number
from .placing import list_groups


class StoredIndex:
    """The index of a stored snapshot, read again. So a better index never renumbers code that is the same."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        try:
            program = assemble(store.units.snapshot, [snapshot])
        except ConflictError:
            program = Program({snapshot.unit: snapshot})
        groups = list_groups(snapshot, snapshot, only_known=True)
        self.entries = {each.place: each for each in index(program, snapshot, groups)}
        self._members = list_members(program)

    def is_same(self, entry: Indexed, members: Mapping[Place, Member]) -> bool:
        """`members` has the versions of what the entry needs."""
        old = self.entries.get(entry.place)
        if old is None or (old.names, old.digest) != (entry.names, entry.digest):
            return False
        needs = {members[need].id if need in members else "" for need in entry.needs}
        return needs == {self._members[need].id for need in old.needs}


def list_members(program: Program) -> dict[Place, Member]:
    pairs = ((unit, x) for unit, snapshot in program.snapshots.items() for x in snapshot.members.values())
    return {(unit, member.path, member.names[0]): member for unit, member in pairs}


def as_member(component: Component) -> Member:
    return Member(*(getattr(component, each.name) for each in fields(Member)))


def list_pins(entry: Indexed, members: Mapping[Place, Member]) -> tuple[Pin, ...]:
    pins = (
        Pin(members[need].key, members[need].version, tuple(sorted(names)))
        for need, names in entry.needs.items()
    )
    return tuple(sorted(pins))


def give_number(store: Store, new: Component, old: Component | None, known: Sequence[Change]) -> Component:
    """`new` as the version after `old`. A number that it has already is kept, if it is free and honest."""
    if old is None:
        changes = []
    elif old.yanked:
        changes = [Change("major", "every earlier version is yanked")]
    else:
        changes = [*compare(old, new), *known]
        if old.unit == new.unit and old.path != new.path:
            changes.append(Change("major", f"it moved from {old.import_name} to {new.import_name}"))
        changes = sorted([*changes, *_compare_doctests(old, new)], key=lambda each: each.bump)
    bump = changes[0].bump if changes else None
    if new.version != DRAFT:
        is_stored = any(each.id == new.id for each in store.history(new.key))
        is_free = not is_stored and store.pruned(new.key).get(new.version, new.hash) == new.hash
        wanted, last = number(new.version), number(old.version if old else DRAFT)
        if is_free and wanted > last and (bump != "major" or wanted.major > last.major):
            return replace(new, reason=new.reason or _explain(changes))
    return replace(new, version=store.next_version(new.key, bump), reason=_explain(changes))


def _explain(changes: Sequence[Change]) -> str:
    if not changes:
        return "first version"
    texts = list(dict.fromkeys(change.text for change in changes if change.bump == changes[0].bump))
    more = [f"and {len(texts) - 3} more"] if len(texts) > 3 else []
    return f"{changes[0].bump}: {'; '.join(texts[:3] + more)}"


def _compare_doctests(old: Component, new: Component) -> list[Change]:
    """A doctest changes with its code, so the old one is not run. That it wanted otherwise says enough."""
    was, now = ({}, {})
    for examples, source in ((was, old.source_code), (now, new.source_code)):
        for name, doctest in find_doctests("", source).items():
            for call, want in doctest.examples.items():
                examples[name, call] = want.replace('"', "'").split()
    calls = [key[1].strip() for key in was if now.get(key, was[key]) != was[key]]
    return [Change("major", f"its doctest now shows another result for `{call[:80]}`") for call in calls]

"""Chooses the snapshots that run together. There is one of each unit, as two would split state and types."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..component import DRAFT, Component
from ..errors import Advice, ConflictError
from ..snapshot import Snapshot, find_module
from ..versions import number

Load = Callable[[str], Snapshot]
"""Gives the stored snapshot with an id."""


@dataclass(frozen=True)
class Program:
    """`snapshots` are by unit, each before those that it imports."""

    snapshots: dict[str, Snapshot]

    @cached_property
    def by_top(self) -> dict[str, Snapshot]:
        return {top: snapshot for snapshot in self.snapshots.values() for top in snapshot.tops}

    @property
    def requirements(self) -> list[str]:
        return sorted({each for snapshot in self.snapshots.values() for each in snapshot.requirements})

    def text(self, unit: str, path: str) -> str:
        return self.snapshots[unit].text(path)

    def with_snapshot(self, snapshot: Snapshot) -> Program:
        return Program(self.snapshots | {snapshot.unit: snapshot})

    def with_text(self, unit: str, path: str, text: str) -> Program:
        is_same = text == self.text(unit, path)
        return self if is_same else self.with_snapshot(self.snapshots[unit].with_text(path, text))

    def find(self, module: str) -> tuple[Snapshot, str] | None:
        """The snapshot and the path that an import of this module loads."""
        snapshot = self.by_top.get(module.partition(".")[0])
        path = find_module(snapshot.files, module) if snapshot else ""
        return (snapshot, path) if snapshot and path else None

    def list_mixed(self) -> list[Snapshot]:
        """Those that here stand on other code than they were verified with, directly or not."""
        mixed: dict[str, Snapshot] = {}

        def is_mixed(snapshot: Snapshot) -> bool:
            return any(
                self.snapshots[unit].id != id_ or unit in mixed for unit, id_ in snapshot.imports.items()
            )

        while fresh := [x for x in reversed(self.snapshots.values()) if x.unit not in mixed and is_mixed(x)]:
            mixed |= {each.unit: each for each in fresh}
        return list(mixed.values())

    def check_tops(self) -> None:
        """Raises ConflictError if Python would know two of the units by one name."""
        for snapshot in self.snapshots.values():
            for top in snapshot.tops:
                if (other := self.by_top[top]) is not snapshot:
                    raise ConflictError(
                        f"The modules {snapshot.unit} and {other.unit} are both imported as {top}.",
                        "Use them apart, or rename one of the files and add it again.",
                    )


def assemble(
    load: Load,
    fixed: Sequence[Snapshot] = (),
    members: Sequence[Component] = (),
    tested: Collection[str] = (),
) -> Program:
    """The `fixed` snapshots, snapshots that hold the stored `members`, and all that those import.

    Where several snapshots of a unit are asked for, the newest wins, unless an older one holds exactly the
    members. `members` come dependencies first. The units that are `tested` bring what their tests import.
    Raises ConflictError if that gives some component another major than is pinned.
    """
    given = {snapshot.unit: snapshot for snapshot in fixed}
    stored = [member for member in members if member.version != DRAFT and member.unit not in given]
    pinned = {id_ for member in members for id_ in member.dependencies}
    roots: dict[str, list[Component]] = {}
    for member in stored:
        if member.id not in pinned:
            roots.setdefault(member.unit, []).append(member)
    starts = [*fixed, *(load(root.snapshot) for each in roots.values() for root in each)]

    def rank(snapshot: Snapshot) -> tuple[bool, bool, int]:
        holds_roots = all(map(snapshot.holds, roots.get(snapshot.unit, ())))
        return snapshot is given.get(snapshot.unit), holds_roots, snapshot.serial

    chosen = dict(given)
    while True:
        walked, asked = _walk(load, starts, chosen)
        best = {unit: max([walked[unit], *asked[unit]], key=rank) for unit in walked}
        if all(best[unit].id == walked[unit].id for unit in walked):
            break
        chosen |= best
    _check_majors(walked, [root for each in roots.values() for root in each])
    for unit in tested:
        extra = [load(id_) for name, id_ in walked[unit].test_imports.items() if name not in walked]
        walked |= _walk(load, extra, walked)[0]
    return Program(walked)


def _walk(
    load: Load, starts: Iterable[Snapshot], chosen: dict[str, Snapshot]
) -> tuple[dict[str, Snapshot], dict[str, list[Snapshot]]]:
    """For each unit reached: the snapshot whose imports were followed, and all that were asked for."""
    walked: dict[str, Snapshot] = {}
    asked: dict[str, list[Snapshot]] = {}
    queue = list(starts)
    for snapshot in queue:
        asked.setdefault(snapshot.unit, []).append(snapshot)
        if snapshot.unit not in walked:
            followed = walked[snapshot.unit] = chosen.get(snapshot.unit, snapshot)
            for unit, id_ in followed.imports.items():
                is_unstored = unit in chosen and not chosen[unit].serial
                queue.append(chosen[unit] if is_unstored else load(id_))
    return walked, asked


def _check_majors(snapshots: dict[str, Snapshot], roots: Sequence[Component]) -> None:
    """An unstored snapshot is left out: its members have no numbers yet, and its dependents' tests decide."""
    stored = [snapshot for snapshot in snapshots.values() if snapshot.serial]
    unnumbered = {key for each in snapshots.values() if not each.serial for key in each.members}
    wanted = [("", root.key, root.version) for root in roots]
    held: dict[str, list[str]] = {}
    for member in (member for snapshot in stored for member in snapshot.members.values()):
        held.setdefault(member.key, []).append(member.version)
        wanted += [(f"{member.id} -> ", pin.name, pin.version) for pin in member.pins]
    for chain, key, version in wanted:
        majors = {number(each).major for each in held.get(key, ())}
        if key in unnumbered or number(version).major in majors:
            continue
        rivals = (f"{by}{key}@{x}" for by, name, x in wanted if name == key and x in held.get(key, ()))
        fate = "another major" if majors else "removed it"
        rival = next(rivals, f"a later snapshot of its module has {fate}")
        raise ConflictError(
            f"Two majors of {key} are needed: {chain}{key}@{version}, and {rival}.",
            f"Bring the dependents to one major with `toolcrib upgrade {key}`, or use them apart.",
        ).advising(Advice("upgrade", (key,)))

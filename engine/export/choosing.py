"""Chooses the snapshot of each unit that an export holds."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ...registry.component import Component
from ...registry.errors import ConflictError
from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from ...registry.units.program import Program, assemble
from ...registry.versions import number

Snapshots = Mapping[str, Snapshot]
"""By unit."""


def choose_for(store: Store, asked: Sequence[Component]) -> dict[str, Snapshot]:
    """The snapshots that hold these components."""
    program = assemble(store.units.snapshot, members=store.closure(asked))
    return {each.unit: program.snapshots[each.unit] for each in asked}


def complete(store: Store, roots: Snapshots) -> Program:
    """The roots with all that they and their tests import. A root moves up to a compatible pin on it."""
    load, fixed = store.units.snapshot, dict(roots)
    queue, seen = list(roots.values()), set()
    for snapshot in queue:
        for needed in map(load, set(snapshot.imports.values()) - seen):
            seen.add(needed.id)
            queue.append(needed)
            old = fixed.get(needed.unit)
            if old and old.serial < needed.serial and not list_breaks(old, needed, _list_pinned([snapshot])):
                fixed[needed.unit] = needed
    program, tested = assemble(load, list(fixed.values())), set()
    while untested := program.snapshots.keys() - tested:
        tested |= untested
        program = assemble(load, list(program.snapshots.values()), tested=tested)
    return program


def fit(
    store: Store, roots: Snapshots, wishes: Sequence[Snapshot]
) -> tuple[dict[str, Snapshot], dict[str, ConflictError]]:
    """The roots, with each wish that can share a package with them; and by unit, why the others cannot."""
    wished = {**roots, **{wish.unit: wish for wish in wishes}}
    try:
        complete(store, wished).check_tops()
    except ConflictError as error:
        if len(wishes) < 2:
            return dict(roots), {wish.unit: error for wish in wishes}
        first, refused = fit(store, roots, wishes[: len(wishes) // 2])
        both, more = fit(store, first, wishes[len(wishes) // 2 :])
        return both, refused | more
    return wished, {}


def add_others(store: Store, roots: Snapshots, present: Snapshots, *, advance: bool) -> Program:
    """Adds the units that nobody chose. One that is `present` stays if it can: the project may use it."""
    roots, tried = dict(roots), set(roots)
    while True:
        program = complete(store, roots)
        keys = {key for each in program.snapshots.values() for key in each.members}
        # Its definitions may all have moved to another unit.
        spare = {unit for unit, each in present.items() if not (each.members and keys >= each.members.keys())}
        if not (units := sorted((program.snapshots.keys() | spare) - tried)):
            return program
        tried.update(units)
        pinned = _list_pinned(
            [*program.snapshots.values(), *(present[unit] for unit in spare - roots.keys())]
        )
        wishes = []
        for unit in units:
            needed, held = program.snapshots.get(unit), present.get(unit)
            is_held = held and (
                not needed or (held.serial > needed.serial and not list_breaks(needed, held, pinned))
            )
            start = held if is_held else needed
            wishes += [find_newest(store, start, pinned) if advance else start] if start else []
        roots, refused = fit(store, roots, wishes)
        roots = fit(store, roots, [present[unit] for unit in refused if unit in present])[0]


def find_newest(store: Store, start: Snapshot, keys: Collection[str]) -> Snapshot:
    """The unit's last snapshot in which `keys` keep their majors, and nothing is yanked or newly failing."""
    history = {each.id: each for each in store.units.history(start.unit)}
    main_line, step = set(), store.units.head(start.unit)
    while step:
        main_line.add(step.id)
        step = history.get(step.parent)
    later = (each for each in history.values() if each.serial > start.serial)
    for snapshot in sorted(later, key=lambda each: (each.id in main_line, each.serial), reverse=True):
        shared = start.members.keys() & snapshot.members.keys()
        older = (k for k in shared if number(snapshot.members[k].version) < number(start.members[k].version))
        is_older = any(start.holds(each) and not each.yanked for key in older for each in store.history(key))
        if not is_older and not list_breaks(start, snapshot, keys):
            fresh = (each for each in store.units.components(snapshot) if not start.holds(each))
            if not any(each.yanked or (each.evidence == "failing" and each.key in shared) for each in fresh):
                return snapshot
    return start


def list_breaks(old: Snapshot, new: Snapshot, keys: Collection[str]) -> list[str]:
    """Those of the keys that `old` has, and that `new` lacks or has in another major."""
    majors = [{key: number(each.version).major for key, each in s.members.items()} for s in (old, new)]
    return [key for key in old.members if key in keys and majors[0][key] != majors[1].get(key)]


def _list_pinned(snapshots: Iterable[Snapshot]) -> set[str]:
    """The keys that they pin in other units."""
    pins = ((each, pin) for each in snapshots for member in each.members.values() for pin in member.pins)
    return {pin.name for each, pin in pins if pin.name not in each.members}

"""Snapshots and working copies in their tables. The bytes of a file are kept once, however many hold them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, select, update

from ..errors import OvertakenError
from ..snapshot import Member, Revision, Snapshot, WorkingCopy
from . import rows
from .queries import add, among, drop
from .tables import components, contents, copies, definitions, files, imports, newest, snapshots, tops, units

_FACTS = (
    "tops",
    "module",
    "test_paths",
    "data_paths",
    "authors",
    "requirements",
    "pytest_settings",
    "not_passing",
)


def load(connection: Connection, ids: Collection[str]) -> list[Snapshot]:
    """In the order of storing."""
    heads = among(connection, select(snapshots), snapshots.c.id, ids)
    parts: dict[int, dict[str, Any]] = {row.serial: defaultdict(dict) for row in heads}
    listed = among(connection, select(files), files.c.snapshot, parts)
    data = load_contents(connection, {row.digest for row in listed})
    for row in sorted(listed):
        parts[row.snapshot]["files"][row.path] = data[row.digest]
    targets = select(imports, snapshots.c.unit, snapshots.c.id).where(snapshots.c.serial == imports.c.target)
    for row in among(connection, targets, imports.c.snapshot, parts):
        parts[row.snapshot]["imports" if row.runtime else "test_imports"][row.unit] = row.id
    held = select(
        definitions.c.snapshot, definitions.c.path, *components.c["id", "names", "pins", "requirements"]
    )
    held = held.join_from(definitions, components).order_by(components.c.serial)
    for row in among(connection, held, definitions.c.snapshot, parts):
        key, _, version = row.id.partition("@")
        facts = tuple(row.names), rows.read_pins(row.pins), tuple(row.requirements)
        parts[row.snapshot]["members"][key] = Member(key, version, row.path, *facts)
    found = []
    for row in sorted(heads):
        facts = {key: tuple(value) if isinstance(value, list) else value for key, value in row.facts.items()}
        found.append(
            Snapshot(row.unit, parent=row.parent, id=row.id, serial=row.serial, **facts, **parts[row.serial])
        )
    return found


def load_contents(connection: Connection, digests: Collection[str]) -> dict[str, bytes]:
    return {row.digest: row.data for row in among(connection, select(contents), contents.c.digest, digests)}


def save(connection: Connection, revisions: Sequence[Revision]) -> dict[str, int]:
    """Stores the new snapshots, and moves the heads. Gives the serial of each of those by its id."""
    fresh = [each for each in revisions if not each.snapshot.serial]
    _move_heads(connection, fresh)
    new = [each.snapshot for each in fresh]
    heads = [
        {
            "id": each.id,
            "unit": each.unit,
            "parent": each.parent,
            "facts": {f: getattr(each, f) for f in _FACTS},
        }
        for each in new
    ]
    add(connection, snapshots, heads)
    linked = [(each, id_) for each in new for id_ in (each.test_imports | each.imports).values()]
    serials = _find_serials(connection, {*(each.id for each in new), *(id_ for _, id_ in linked)})
    if any(id_ not in serials for _, id_ in linked):
        raise OvertakenError("A version that this needs has been pruned meanwhile.", "Try again.")
    links = [
        {"snapshot": serials[each.id], "target": serials[id_], "runtime": id_ in each.imports.values()}
        for each, id_ in linked
    ]
    add(connection, imports, links)
    _save_contents(connection, {each.digests[path]: each.files[path] for each in new for path in each.files})
    listed = [
        {"snapshot": serials[each.id], "path": path, "digest": digest}
        for each in new
        for path, digest in each.digests.items()
    ]
    add(connection, files, listed)
    for copy in filter(None, (each.copy for each in revisions)):
        _save_copy(connection, copy)
    return {each.id: serials[each.id] for each in new}


def save_definitions(connection: Connection, revisions: Sequence[Revision], homes: Mapping[str, int]) -> None:
    """Records the members of the new snapshots, once their components have rows."""
    fresh = [each for each in revisions if each.snapshot.id in homes]
    ids = {member.id for each in fresh for member in each.snapshot.members.values()}
    serials, values, moves = rows.serials_by_id(connection, ids), [], []
    suites: dict[str, dict[int, Any]] = {}
    for revision in fresh:
        snapshot, home = revision.snapshot, homes[revision.snapshot.id]
        given = {
            serials[each.id]: [rows.suite_as_json(s, snapshot.digests[s.path]) for s in each.suites]
            for each in revision.components
        }
        # A snapshot beside the head, such as an old version with a new test, is no home for the others.
        moved = given if revision.follows is None else [serials[m.id] for m in snapshot.members.values()]
        moves += [{"moved": serial, "home": home} for serial in moved]
        if snapshot.parent in suites:
            given = suites[snapshot.parent] | given
        elif len(given) < len(snapshot.members):
            inherited = select(definitions).join(snapshots).where(snapshots.c.id == snapshot.parent)
            given = {row.component: row.suites for row in connection.execute(inherited)} | given
        suites[snapshot.id] = given
        for member in snapshot.members.values():
            serial = serials[member.id]
            values.append(
                {"snapshot": home, "component": serial, "path": member.path, "suites": given[serial]}
            )
    add(connection, definitions, values)
    if moves:
        rehome = update(components).where(components.c.serial == bindparam("moved"))
        connection.execute(rehome.values(snapshot=bindparam("home")), moves)


def follow_newest(connection: Connection, unit: str) -> None:
    """After a yank, makes the unit's head the last snapshot that holds the newest version of each member."""
    current = (
        select(newest.c.component)
        .join(components)
        .join(snapshots, snapshots.c.serial == components.c.snapshot)
    )
    current = current.where(snapshots.c.unit == unit)
    wanted = connection.scalar(select(func.count()).select_from(current.subquery()))
    holding = select(snapshots.c.id, snapshots.c.serial).join(definitions)
    holding = holding.where(definitions.c.component.in_(current.correlate(None)))
    holding = holding.group_by(snapshots.c.serial, snapshots.c.id).having(func.count() == wanted)
    if head := connection.execute(holding.order_by(snapshots.c.serial.desc()).limit(1)).first():
        connection.execute(update(units).where(units.c.name == unit).values(head=head.id))
        held = select(definitions.c.component).where(definitions.c.snapshot == head.serial)
        connection.execute(
            update(components).where(components.c.serial.in_(held)).values(snapshot=head.serial)
        )


def remove(connection: Connection, serials: Collection[int]) -> None:
    """Deletes snapshots, the units that then have none, and the contents that nothing holds any more."""
    names = {row.unit for row in among(connection, select(snapshots.c.unit), snapshots.c.serial, serials)}
    for column in (definitions.c.snapshot, files.c.snapshot, imports.c.snapshot, snapshots.c.serial):
        drop(connection, column, serials)
    for column in (units.c.name, tops.c.unit, copies.c.unit):
        drop(connection, column, names, ~exists().where(snapshots.c.unit == column))
    last = select(snapshots.c.id).where(snapshots.c.unit == units.c.name).order_by(snapshots.c.serial.desc())
    headless = update(units).where(~exists().where(snapshots.c.id == units.c.head))
    connection.execute(headless.values(head=last.limit(1).scalar_subquery()))
    unused = set(connection.scalars(select(contents.c.digest).except_(select(files.c.digest))))
    unused.difference_update(*(each.values() for each in connection.scalars(select(copies.c.digests))))
    drop(connection, contents.c.digest, unused)


def _move_heads(connection: Connection, revisions: Sequence[Revision]) -> None:
    moving = [each for each in revisions if each.follows is not None]
    names = {each.snapshot.unit for each in moving}
    heads = {row.name: row.head for row in among(connection, select(units), units.c.name, names)}
    for revision in moving:
        unit = revision.snapshot.unit
        if heads.get(unit, "") != revision.follows:
            raise OvertakenError(f"The registry has moved on: {unit} was changed meanwhile.", "Try again.")
        heads[unit] = revision.snapshot.id
    drop(connection, units.c.name, names)
    drop(connection, tops.c.unit, names)
    add(connection, units, [{"name": name, "head": head} for name, head in heads.items()])
    offered = {each.snapshot.unit: each.snapshot.tops for each in moving}
    add(connection, tops, [{"name": name, "unit": unit} for unit in offered for name in offered[unit]])


def _find_serials(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    query = select(snapshots.c.id, snapshots.c.serial)
    return {row.id: row.serial for row in among(connection, query, snapshots.c.id, ids)}


def _save_contents(connection: Connection, data: Mapping[str, bytes]) -> None:
    known = {row.digest for row in among(connection, select(contents.c.digest), contents.c.digest, data)}
    add(connection, contents, [{"digest": digest, "data": data[digest]} for digest in data.keys() - known])


def _save_copy(connection: Connection, copy: WorkingCopy) -> None:
    digests = {path: hashlib.sha256(data).hexdigest() for path, data in copy.files.items()}
    _save_contents(connection, {digests[path]: data for path, data in copy.files.items()})
    drop(connection, copies.c.location, [copy.location])
    values = {"location": copy.location, "unit": copy.unit, "project": copy.project}
    add(connection, copies, [values | {"digests": digests, "places": copy.places}])

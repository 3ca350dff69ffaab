"""Removing versions that nothing needs any more."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, exists, func, select, union_all

from ..db import rows, snapshot_rows
from ..db.queries import add, among, drop
from ..db.tables import (
    HIGHEST_FIRST,
    components,
    definitions,
    edges,
    exports,
    imports,
    memberships,
    pruned,
    requests,
    snapshots,
    vectors,
    verifications,
)
from ..errors import ConflictError, NotFoundError

_AGAIN = "Nothing was removed. Run `toolcrib prune` again to see what can go."


def prunable() -> Select[Any]:
    place = func.row_number().over(
        partition_by=(components.c.name, components.c.major), order_by=HIGHEST_FIRST
    )
    ranked = select(components.c.snapshot, place.label("place")).where(~components.c.yanked).subquery()
    needed = _select_needed(select(ranked.c.snapshot).where(ranked.c.place == 1))
    kept = select(definitions.c.component).where(definitions.c.snapshot.in_(needed))
    # EXCEPT, because PostgreSQL runs NOT IN over a large set in quadratic time.
    spare = select(components.c.serial).except_(kept)
    order = (components.c.name, components.c.major, components.c.minor, components.c.patch)
    return select(components.c.serial).where(components.c.serial.in_(spare)).order_by(*order)


def prune(connection: Connection, ids: Sequence[str]) -> None:
    serials = rows.serials_by_id(connection, ids)
    spare = set(connection.scalars(prunable()))
    for id_ in ids:
        if id_ not in serials:
            raise NotFoundError(f"{id_} is not in the registry.", _AGAIN)
        if serials[id_] not in spare:
            raise ConflictError(f"{id_} is still needed: it is pinned, or the newest of its major.", _AGAIN)
    going = set(serials.values())
    holders = among(connection, select(definitions.c.snapshot), definitions.c.component, going)
    gone = _with_importers(connection, {row.snapshot for row in holders})
    for row in among(connection, select(components.c.serial, components.c.id), components.c.snapshot, gone):
        if row.serial not in going:
            raise ConflictError(
                f"{row.id} needs a version that would go.", "Nothing was removed. Prune both together."
            )
    snapshot_rows.remove(connection, gone)
    removed = among(connection, select(*components.c["id", "name", "hash"]), components.c.serial, going)
    for table in (edges, exports, verifications, vectors):
        drop(connection, table.c.component, going)
    drop(connection, components.c.serial, going)
    numbers = [{"name": row.name, "version": row.id.rpartition("@")[2], "hash": row.hash} for row in removed]
    add(connection, pruned, numbers)
    # Whatever takes one of these keys next inherits neither its module nor the words that asked for it.
    for key in (memberships.c.name, requests.c.name):
        drop(connection, key, {row.name for row in removed}, ~exists().where(components.c.name == key))


def _select_needed(starts: Select[Any]) -> Select[Any]:
    """These snapshots, those that they import, and the newest snapshot of each of their members."""
    of_members = select(definitions.c.snapshot, components.c.snapshot.label("target")).join_from(
        definitions, components
    )
    links = union_all(select(imports.c.snapshot, imports.c.target), of_members).subquery()
    needed = select(snapshots.c.serial).where(snapshots.c.serial.in_(starts)).cte(recursive=True)
    return select(needed.union(select(links.c.target).where(links.c.snapshot == needed.c.serial)))


def _with_importers(connection: Connection, serials: set[int]) -> set[int]:
    fresh = serials
    while (
        fresh := {r.snapshot for r in among(connection, select(imports), imports.c.target, fresh)} - serials
    ):
        serials = serials | fresh
    return serials

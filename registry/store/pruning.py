"""Removing versions that nothing needs any more."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, delete, exists, func, insert, select

from ..db import bundles, modules, rows
from ..db.tables import (
    HIGHEST_FIRST,
    batches,
    components,
    edges,
    exports,
    pruned,
    requests,
    suites,
    vectors,
    verifications,
)
from ..errors import ConflictError, NotFoundError

_AGAIN = "Nothing was removed. Run `toolcrib prune` again to see what can go."


def prunable() -> Select[Any]:
    place = func.row_number().over(
        partition_by=(components.c.name, components.c.major), order_by=HIGHEST_FIRST
    )
    ranked = select(components.c.serial, place.label("place")).where(~components.c.yanked).subquery()
    kept = select(ranked.c.serial).where(ranked.c.place == 1).cte(recursive=True)
    kept = kept.union(select(edges.c.target).where(edges.c.component == kept.c.serial))
    # EXCEPT, because PostgreSQL runs NOT IN over a large set in quadratic time.
    spare = select(components.c.serial).except_(select(kept))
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
    for batch in batches(serials.values()):
        for table in (edges, exports, suites, verifications, vectors):
            connection.execute(delete(table).where(table.c.component.in_(batch)))
    for batch in batches(serials.values()):
        pinning = select(components.c.id, edges.c.target).where(edges.c.component == components.c.serial)
        if pin := connection.execute(pinning.where(edges.c.target.in_(batch))).first():
            needed = next(id_ for id_, serial in serials.items() if serial == pin.target)
            raise ConflictError(
                f"{needed} is pinned by {pin.id}.", "Nothing was removed. Prune both together."
            )
        _remove(connection, batch)
    bundles.drop_unused(connection)


def _remove(connection: Connection, serials: list[int]) -> None:
    chosen = components.c.serial.in_(serials)
    gone = connection.execute(
        select(components.c.id, components.c.name, components.c.hash).where(chosen)
    ).all()
    connection.execute(delete(components).where(chosen))
    numbers = [{"name": row.name, "version": row.id.rpartition("@")[2], "hash": row.hash} for row in gone]
    connection.execute(insert(pruned), numbers)
    modules.forget_unstored(connection, {row.name for row in gone})
    # Whatever takes the name next was not asked for in these words.
    orphaned = ~exists().where(components.c.name == requests.c.name)
    connection.execute(delete(requests).where(requests.c.name.in_({row.name for row in gone}), orphaned))

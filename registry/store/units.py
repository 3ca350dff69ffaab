"""Reads units: their snapshots, and the places on disk that they were added from."""

from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, select

from ..component import Component
from ..db import rows, snapshot_rows
from ..db.database import Database
from ..db.tables import components, copies, definitions, snapshots, tops, units
from ..errors import NotFoundError
from ..snapshot import Snapshot, WorkingCopy


class Units:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._load = lru_cache(maxsize=1024)(self._load_now)

    def snapshot(self, id_: str) -> Snapshot:
        return self._load(id_)

    def head(self, unit: str) -> Snapshot | None:
        """The snapshot that the next edit of the unit starts from."""
        with self._database.read() as connection:
            id_ = connection.scalar(select(units.c.head).where(units.c.name == unit))
        return self.snapshot(id_) if id_ else None

    def named(self, top: str) -> list[Snapshot]:
        """The heads of the units that Python imports by this name, the least recently changed first."""
        query = select(units.c.head).where(units.c.name == tops.c.unit, tops.c.name == top)
        with self._database.read() as connection:
            ids = connection.scalars(query).all()
        return sorted(map(self.snapshot, ids), key=lambda head: head.serial)

    def names(self) -> list[str]:
        """The keys of all units."""
        with self._database.read() as connection:
            return sorted(connection.scalars(select(units.c.name)))

    def history(self, unit: str) -> list[Snapshot]:
        """All its snapshots, oldest first."""
        with self._database.read() as connection:
            ids = connection.scalars(select(snapshots.c.id).where(snapshots.c.unit == unit)).all()
            return snapshot_rows.load(connection, ids)

    def components(self, snapshot: Snapshot) -> list[Component]:
        """The members of a stored snapshot, each with the tests that it has there."""
        held = select(definitions.c.component).where(definitions.c.snapshot == snapshot.serial)
        with self._database.read() as connection:
            return rows.load(connection, sorted(connection.scalars(held)), snapshot.serial)

    def find_first(self, component: Component) -> str:
        """The id of the oldest snapshot of its unit that holds this version."""
        query = select(snapshots.c.id).where(
            snapshots.c.serial == definitions.c.snapshot, components.c.serial == definitions.c.component
        )
        query = query.where(components.c.id == component.id, snapshots.c.unit == component.unit)
        with self._database.read() as connection:
            return connection.scalar(query.order_by(snapshots.c.serial).limit(1)) or component.snapshot

    def copy_at(self, location: str) -> WorkingCopy | None:
        return next(iter(self._select_copies(copies.c.location == location)), None)

    def copies(self, unit: str) -> list[WorkingCopy]:
        return self._select_copies(copies.c.unit == unit)

    def copies_under(self, prefix: str) -> list[WorkingCopy]:
        return self._select_copies(copies.c.location.startswith(prefix, autoescape=True))

    def _select_copies(self, condition: ColumnElement[Any]) -> list[WorkingCopy]:
        with self._database.read() as connection:
            found = []
            for row in connection.execute(select(copies).where(condition).order_by(copies.c.location)).all():
                data = snapshot_rows.load_contents(connection, set(row.digests.values()))
                files = {path: data[digest] for path, digest in row.digests.items()}
                found.append(WorkingCopy(row.location, row.unit, row.project, files, row.places))
            return found

    def _load_now(self, id_: str) -> Snapshot:
        with self._database.read() as connection:
            for snapshot in snapshot_rows.load(connection, [id_]):
                return snapshot
        raise NotFoundError("A version that this needs has been pruned meanwhile.", "Try again.")

"""The registry's one door to its database. Each method is one transaction."""

import builtins
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, Self

from sqlalchemy import Connection, Select, func, select

from .. import graph
from ..component import Check, Component, Doubt, Verification
from ..db import modules, refs, rows
from ..db.database import Database
from ..db.queries import BATCH, among, bounded
from ..db.tables import HIGHEST_FIRST, components, edges, exports, newest, pruned, requests
from ..search import fulltext, index, semantic
from ..search.semantic import Embedder
from ..snapshot import Revision
from ..versions import Bump
from . import doubts as doubt_rows
from . import pruning, writes
from .conversations import Conversations
from .runs import Runs, finish_step
from .units import Units


class Store:
    """Opens, creates or migrates the registry at a path or URL. Threads may share it.

    `location` is safe to print. `url` is a `sqlalchemy.URL` and holds the password.
    """

    def __init__(self, location: str) -> None:
        self._database = Database(str(location))
        self.location = self._database.location
        self.url = self._database.url
        self.units = Units(self._database)
        self.runs = Runs(self._database)
        self.conversations = Conversations(self._database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def get(self, ref: str) -> Component:
        """`ref` is name, name@1, name@1.2, name@1.2.0 or name_1_2_0, with any exported name.

        Each form may follow `module.`. Only an exact version finds a yanked one.
        """
        with self._database.read() as connection:
            return _one(connection, refs.resolve(connection, ref))

    def find(self, name: str) -> Component | None:
        """The component whose newest unyanked version exports `name`: its first holder, or `module.name`."""
        with self._database.read() as connection:
            serial = refs.current(connection, name)
            return None if serial is None else _one(connection, serial)

    def taken(self, name: str) -> bool:
        """Whether any stored version exports `name`, even a yanked one."""
        with self._database.read() as connection:
            return refs.owner(connection, name) is not None

    def filter_taken(self, names: Collection[str]) -> set[str]:
        """Those that are the key or an exported name of any stored version. One query, for many names."""
        with self._database.read() as connection:
            return {row.name for row in among(connection, select(exports.c.name), exports.c.name, names)}

    def by_request(self, request: str) -> Component | None:
        """What was last asked for in these words, whitespace and a final full stop aside."""
        query = select(newest.c.component).join(requests, requests.c.name == newest.c.name)
        query = query.where(requests.c.digest == writes.request_digest(request))
        return next(iter(self._select(query.order_by(requests.c.serial.desc()).limit(1))), None)

    def remember(self, component_id: str, request: str) -> None:
        """Adds a wording that `by_request` and `search` find the component by."""
        with self._database.write() as connection:
            key = _one(connection, refs.resolve(connection, component_id)).key
            writes.remember(connection, [(key, request)])
            index.refresh(connection, [key])

    def modules(self) -> dict[str, int]:
        """How many members each module has, by name."""
        with self._database.read() as connection:
            return modules.sizes(connection)

    def members(self, module: str) -> builtins.list[Component]:
        """The newest unyanked versions in exactly this module, by key."""
        query = select(newest.c.component).where(newest.c.name.in_(modules.keys_in(module)))
        return self._select(query.order_by(newest.c.name))

    def expand(self, references: Sequence[str]) -> builtins.list[str]:
        """The references, with the name of a module or a package replaced by the keys of its members.

        A component's name wins over a module's, and `module.*` always means the module.
        """
        with self._database.read() as connection:
            return [*dict.fromkeys(key for ref in references for key in refs.expand(connection, ref))]

    def list(
        self,
        *,
        kind: str | None = None,
        evidence: str | None = None,
        module: str | None = None,
        after: str = "",
        limit: int | None = None,
    ) -> Iterator[Component]:
        """The newest unyanked version of each key past `after`, by key. No lock is held between batches.

        Here, in `count` and in `search`, a package's name as `module` covers its modules.
        """
        query = (
            select(newest.c.component)
            .where(*fulltext.conditions(fulltext.filters(kind, evidence, module)))
            .order_by(newest.c.name)
        )
        while limit is None or limit > 0:
            size = BATCH if limit is None else min(limit, BATCH)
            batch = self._select(query.where(newest.c.name > after).limit(size))
            yield from batch
            if len(batch) < size:
                return
            after = batch[-1].key
            limit = None if limit is None else limit - size

    def versions(self) -> Iterator[Component]:
        """Every unyanked version in the order stored, up to the last one there at the start."""
        serial = components.c.serial
        with self._database.read() as connection:
            last = connection.scalar(select(func.max(serial))) or 0
        query = select(serial).where(~components.c.yanked, serial <= last).order_by(serial).limit(BATCH)
        after = 0
        while True:
            with self._database.read() as connection:
                serials = connection.scalars(query.where(serial > after)).all()
                batch = rows.load(connection, serials)
            if not batch:
                return
            yield from batch
            after = serials[-1]

    def count(
        self,
        *,
        versions: bool = False,
        kind: str | None = None,
        evidence: str | None = None,
        module: str | None = None,
    ) -> int:
        """How many `list` gives with these filters, or else how many `versions` does."""
        listed = select(newest).where(*fulltext.conditions(fulltext.filters(kind, evidence, module)))
        counted = select(components).where(~components.c.yanked) if versions else listed
        with self._database.read() as connection:
            return connection.scalar(select(func.count()).select_from(counted.subquery())) or 0

    def search(
        self,
        text: str,
        *,
        kind: str | None = None,
        evidence: str | None = None,
        module: str | None = None,
        limit: int = 10,
        embedder: Embedder | None = None,
    ) -> builtins.list[Component]:
        """Newest unyanked versions, best first. Any of the words may match; an exact name comes first."""
        only, limit = fulltext.filters(kind, evidence, module), bounded(limit)
        meaning = semantic.prepare(self._database, embedder, text) if embedder and text.strip() else None
        with self._database.read() as connection:
            scores = fulltext.scores(connection, text, only, limit)
            if meaning:
                scores = semantic.fuse(connection, meaning, scores, only, limit)
            ranked = dict.fromkeys([*fulltext.named(connection, text, only), *scores])
            return rows.load(connection, [*ranked][:limit])

    def history(self, name: str) -> builtins.list[Component]:
        """Oldest first, yanked versions included. Empty for an unknown name."""
        with self._database.read() as connection:
            query = select(components.c.serial).where(
                components.c.name == (refs.owner(connection, name) or name)
            )
            return rows.load_selected(connection, query.order_by(*HIGHEST_FIRST))[::-1]

    def dependents(self, name: str) -> builtins.list[Component]:
        """The newest unyanked versions that directly pin any version of `name`, by name."""
        with self._database.read() as connection:
            pinning = select(edges.c.component).join(components, components.c.serial == edges.c.target)
            pinning = pinning.where(components.c.name == (refs.owner(connection, name) or name))
            query = select(newest.c.component).where(newest.c.component.in_(pinning)).order_by(newest.c.name)
            return rows.load_selected(connection, query)

    def closure(self, roots: Sequence[Component], *, tests: bool = False) -> builtins.list[Component]:
        """The roots and all that they need: one version per key, dependencies first.

        The highest pinned version of a major wins, except that an unstored root wins within its major and a
        draft over all. Two majors, a cycle, or one name exported twice is a ConflictError. `tests` appends
        what the suites pin; that never changes a member or raises a conflict.
        """
        ids = {root.id for root in roots}
        with self._database.read() as connection:
            unstored = ids - rows.serials_by_id(connection, ids).keys()
            return graph.closure(roots, unstored, partial(rows.load_reachable, connection), tests=tests)

    def pruned(self, key: str) -> dict[str, str]:
        """The hash of each version that was pruned, by number."""
        query = select(pruned.c.version, pruned.c.hash).where(pruned.c.name == key)
        with self._database.read() as connection:
            return {row.version: row.hash for row in connection.execute(query)}

    def next_version(self, key: str, bump: Bump | None) -> str:
        """A number that `key` never had. With no bump it is the first number of a new component."""
        with self._database.read() as connection:
            return refs.next_version(connection, key, bump)

    def put(
        self, revisions: Sequence[Revision], *, step: tuple[int, str, str, str] | None = None
    ) -> builtins.list[Component]:
        """Stores checked revisions, all or none. Raises OvertakenError if a unit has moved on meanwhile.

        `step` is a run, a step's name, its outcome and its component's id; the step is finished too.
        """
        with self._database.write() as connection:
            serials = writes.put(connection, revisions)
            if step:
                finish_step(connection, *step)
            return rows.load(connection, serials)

    def record(self, component_id: str, run: Verification, *, doubts: Sequence[Doubt] = ()) -> Component:
        """Appends a verification, passed or failed, and the doubts that are new to the version."""
        with self._database.write() as connection:
            serial = refs.resolve(connection, component_id)
            writes.record(connection, [(serial, run)])
            doubt_rows.append(connection, {serial: doubts})
            component = _one(connection, serial)
            index.refresh(connection, [component.key])
            return component

    def record_checks(self, component_id: str, checks: Sequence[Check], doubts: Sequence[Doubt]) -> None:
        """Replaces the version's table of requirements, and appends the doubts that follow from it."""
        with self._database.write() as connection:
            serial = refs.resolve(connection, component_id)
            writes.record_checks(connection, serial, checks)
            doubt_rows.append(connection, {serial: doubts})

    def settle(self, component_id: str, doubts: Sequence[Doubt]) -> Component:
        """Takes these out of the version's `doubts` for good. They stay on record as settled."""
        with self._database.write() as connection:
            serial = refs.resolve(connection, component_id)
            doubt_rows.settle(connection, serial, doubts)
            return _one(connection, serial)

    def doubted(self) -> builtins.list[Component]:
        """The newest unyanked versions that have unsettled doubts, by name."""
        return self._select(doubt_rows.doubted())

    def yank(self, ref: str, *, undo: bool = False) -> Component:
        """Hides one version. Pins to it still resolve."""
        with self._database.write() as connection:
            return writes.yank(connection, refs.resolve(connection, ref, yanked=undo), undo=undo)

    def prunable(self) -> builtins.list[Component]:
        """All but the newest unyanked version of each major, and what their snapshots hold and import."""
        return self._select(pruning.prunable())

    def prune(self, ids: Sequence[str]) -> None:
        """Removes these versions if all of them are still prunable. Their numbers stay used."""
        with self._database.write() as connection:
            pruning.prune(connection, ids)

    def _select(self, serials: Select[Any]) -> builtins.list[Component]:
        with self._database.read() as connection:
            return rows.load_selected(connection, serials)


def _one(connection: Connection, serial: int) -> Component:
    return rows.load(connection, [serial])[0]

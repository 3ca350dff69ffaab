"""The history of runs: what was asked, the plan, finished steps, and every event."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Select, func, insert, select, update

from ..db.database import Database
from ..db.queries import add_numbered, among, bounded, now
from ..db.tables import events, runs, steps
from ..errors import Advice, NotFoundError


@dataclass(frozen=True)
class Run:
    """`steps` maps each finished step, in the order they finished, to its outcome and component id."""

    id: int
    task: str
    request: dict[str, Any]
    plan: dict[str, Any] | None
    result: dict[str, Any] | None
    status: str
    owner: str
    cancel_requested: bool
    created_at: str
    updated_at: str
    steps: Mapping[str, tuple[str, str]]


class Runs:
    """A method that is given an unknown run raises NotFoundError."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self, task: str, request: dict[str, Any], *, status: str = "running") -> int:
        values = {"task": task, "request": request, "status": status, "digest": _digest(request.get("key"))}
        values |= {"plan": None, "result": None, "owner": "", "cancel_requested": False}
        values |= dict.fromkeys(("created_at", "updated_at"), now())
        with self._database.write() as connection:
            return add_numbered(connection, runs, values)

    def update(
        self,
        run: int,
        *,
        status: str | None = None,
        plan: dict[str, Any] | None = None,
        owner: str | None = None,
        result: dict[str, Any] | None = None,
    ) -> None:
        given = {"status": status, "plan": plan, "owner": owner, "result": result}
        with self._database.write() as connection:
            _change(connection, run, **{key: value for key, value in given.items() if value is not None})

    def claim(self, run: int, owner: str, expected_owner: str) -> bool:
        """Takes the run over only if `expected_owner` still has it. A new run's owner is empty."""
        with self._database.write() as connection:
            if _get(connection, run).owner != expected_owner:
                return False
            _change(connection, run, owner=owner)
            return True

    def request_cancel(self, run: int, *, undo: bool = False) -> None:
        """`undo` withdraws the request, so that a cancelled run can be resumed."""
        with self._database.write() as connection:
            _change(connection, run, cancel_requested=not undo)

    def finish_step(self, run: int, step: str, outcome: str, component_id: str) -> None:
        with self._database.write() as connection:
            finish_step(connection, run, step, outcome, component_id)

    def add_event(self, run: int, kind: str, data: dict[str, Any]) -> int:
        values = {"run": run, "kind": kind, "data": data, "at": now()}
        with self._database.write() as connection:
            _change(connection, run)
            return add_numbered(connection, events, values)

    def events(self, run: int, after: int = 0) -> Sequence[Row[Any]]:
        """Ids rise in the order of commit, so a follower that passes the last one it saw misses none."""
        query = select(events).where(events.c.run == run, events.c.id > bounded(after)).order_by(events.c.id)
        with self._database.read() as connection:
            if not connection.scalar(select(runs.c.id).where(runs.c.id == bounded(run))):
                raise _unknown(run)
            return connection.execute(query).all()

    def get(self, run: int) -> Run:
        with self._database.read() as connection:
            return _get(connection, run)

    def recent(self, limit: int = 20, status: str | None = None, before: int | None = None) -> list[Run]:
        """Newest first. `before` is a run's id, for paging."""
        query = select(runs).order_by(runs.c.id.desc()).limit(bounded(limit))
        if status is not None:
            query = query.where(runs.c.status == status)
        if before is not None:
            query = query.where(runs.c.id < bounded(before))
        with self._database.read() as connection:
            return _load(connection, query)

    def count(self, status: str | None = None) -> int:
        query = select(func.count()).select_from(runs)
        with self._database.read() as connection:
            return connection.scalar(query if status is None else query.where(runs.c.status == status)) or 0

    def attempts(self, run: int) -> Counter[str]:
        """How many replies each step has had, in this run and in the others with its request's key."""
        digest = select(runs.c.digest).where(runs.c.id == bounded(run)).scalar_subquery()
        alike = select(runs.c.id).where(runs.c.digest == digest)
        query = select(events.c.data).where(events.c.run.in_(alike), events.c.kind == "Attempted")
        with self._database.read() as connection:
            return Counter(data["step"] for data in connection.scalars(query))

    def finished(self, request_key: str) -> Run | None:
        """The newest run that is done and whose `request["key"]` is this."""
        query = select(runs).where(runs.c.digest == _digest(request_key), runs.c.status == "done")
        with self._database.read() as connection:
            return next(iter(_load(connection, query.order_by(runs.c.id.desc()).limit(1))), None)


def finish_step(connection: Connection, run: int, step: str, outcome: str, component_id: str) -> None:
    """A later word on a step replaces the earlier one, since a run may revise what it made."""
    _change(connection, run)
    values = {"outcome": outcome, "component_id": component_id}
    if not connection.execute(
        update(steps).where(steps.c.run == run, steps.c.name == step).values(values)
    ).rowcount:
        connection.execute(insert(steps), {"run": run, "name": step, **values})


def _change(connection: Connection, run: int, **values: Any) -> None:
    if not connection.execute(
        update(runs).where(runs.c.id == bounded(run)).values(updated_at=now(), **values)
    ).rowcount:
        raise _unknown(run)


def _get(connection: Connection, run: int) -> Run:
    found = _load(connection, select(runs).where(runs.c.id == bounded(run)))
    if not found:
        raise _unknown(run)
    return found[0]


def _load(connection: Connection, query: Select[Any]) -> list[Run]:
    found = connection.execute(query).mappings().all()
    done: dict[int, dict[str, tuple[str, str]]] = {row["id"]: {} for row in found}
    for step in among(connection, select(steps).order_by(steps.c.serial), steps.c.run, done):
        done[step.run][step.name] = (step.outcome, step.component_id)
    return [Run(**{key: row[key] for key in row if key != "digest"}, steps=done[row["id"]]) for row in found]


def _digest(key: object) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()


def _unknown(run: int) -> NotFoundError:
    return NotFoundError(f"There is no run {run}.", "`toolcrib runs` lists them.").advising(
        Advice("list_runs")
    )

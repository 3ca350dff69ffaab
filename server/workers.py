"""Carries submitted runs to workers through a DBOS queue, and takes them back from workers that died.

The registry is the record of a run and of its finished steps. The queue only decides who works on it.
"""

import logging
import os
import socket
import threading
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID
from dbos import error as dbos_errors
from sqlalchemy import URL, make_url
from sqlalchemy.exc import SQLAlchemyError

from ..planner import Toolcrib
from ..registry.errors import DatabaseError, SurroundingsError, ToolcribError
from ..registry.store.runs import Run
from .answers import ACTIVE
from .presence import FilePresence, PostgresPresence

QUEUE = "runs"
POLL = 0.25
PATROL = 1.0

# DBOS hands a workflow only to the version that enqueued it, so this changes only if `_carry_out` does.
_FORMAT = "1"
# `toolcrib build` also leaves its run queued for a moment, before it begins the work itself.
_STRAY_AFTER = timedelta(seconds=10)
_DATABASE_PAUSE = 5.0
_FAULTS = (SQLAlchemyError, dbos_errors.DBOSException, OSError)

log = logging.getLogger(__name__)


class RunQueue:
    """This process's end of the queue; there is one at most. With `work` it also takes runs, one at a time.

    After its model or sandbox has failed a run it rests for `rest` seconds, so that one broken worker
    does not fail the whole queue while the sound ones are busy.
    """

    current: "RunQueue"

    def __init__(self, crib: Toolcrib, *, work: bool = True, rest: float = 0) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"
        self.running: int | None = None
        self._crib = crib
        self._work = work
        self._rest = rest
        self._stopping = threading.Event()
        self._patrol = threading.Thread(target=self._keep_watch, name="patrol", daemon=True)
        self._url, self._presence = _place(make_url(crib.database_url), self.name)

    def __enter__(self) -> Self:
        RunQueue.current = self
        config: DBOSConfig = {
            "name": "toolcrib",
            "system_database_url": self._url.render_as_string(hide_password=False),
            "sys_db_pool_size": 4,
            "application_version": _FORMAT,
            "executor_id": self.name,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
        }
        try:
            self._presence.hold()
            DBOS(config=config)
            DBOS.listen_queues([QUEUE] if self._work else [])
            DBOS.launch()
            DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=POLL)
        except _FAULTS as error:
            DBOS.destroy()
            raise _unusable(self._crib.location, error) from error
        self._patrol.start()
        return self

    def __exit__(self, *exception: object) -> None:
        """A run that is under way stays on the queue. Its thread cannot be stopped: see `running`."""
        self._stopping.set()
        self._patrol.join(timeout=5)
        DBOS.destroy()
        if self.running is None:
            self._presence.close()

    def put(self, run: Run) -> None:
        """Doing it twice is harmless."""
        try:
            with SetWorkflowID(_workflow_id(run)):
                DBOS.enqueue_workflow(QUEUE, _carry_out, run.id, run.created_at)
        except _FAULTS as error:
            log.warning("Run %d is recorded, and will be queued later: %s", run.id, _first_line(error))
            return
        if self._work:
            DBOS.wake_queue(QUEUE)

    def work_on(self, number: int, created_at: str) -> None:
        status = DBOS.get_workflow_status(DBOS.workflow_id or "")
        inherited = status is not None and (status.recovery_attempts or 0) > 1
        while True:
            try:
                return self._resume(number, created_at, force=inherited)
            except DatabaseError as error:
                # The run could not even be marked as stopped, so it is still this worker's.
                log.warning("Run %d is held up: %s", number, error.message)
                if self._stopping.wait(_DATABASE_PAUSE):
                    return
                inherited = True
            except ToolcribError as error:
                log.warning("Run %d: %s", number, error)
                self._stopping.wait(self._rest if isinstance(error, SurroundingsError) else 0)
                return

    def _resume(self, number: int, created_at: str, *, force: bool) -> None:
        self.running = number
        try:
            run = self._crib.run(number)
            if run.created_at == created_at and run.status in ACTIVE:
                self._crib.resume(number, force=force, revive=False)
        finally:
            self.running = None

    def _keep_watch(self) -> None:
        suspects: set[str] = set()
        complaint = ""
        while not self._stopping.wait(PATROL):
            try:
                self._presence.hold()
                gone = self._gone()
                # One that lost its connection has a round's time to take its lock again.
                if dead := sorted(gone & suspects):
                    log.warning("Taking back the run of %s, which is gone.", ", ".join(dead))
                    DBOS.recover_workflows(dead)
                suspects = gone
                self._gather_strays()
                complaint = ""
            except (*_FAULTS, DatabaseError) as error:
                suspects = set()
                if complaint != (complaint := _first_line(error)):
                    log.warning("The queue cannot be reached: %s", complaint)

    def _gone(self) -> set[str]:
        busy = DBOS.list_workflows(status="PENDING", queue_name=QUEUE, load_input=False, load_output=False)
        others = {each.executor_id for each in busy if each.executor_id} - {self.name}
        return set(filter(self._presence.is_gone, others))

    def _gather_strays(self) -> None:
        """Queues what the Python API submitted, and what a server recorded just before it died."""
        due = datetime.now(UTC) - _STRAY_AFTER
        queued = reversed(self._crib.runs(status="queued", limit=500))
        old = {_workflow_id(run): run for run in queued if datetime.fromisoformat(run.updated_at) < due}
        if old:
            for known in DBOS.list_workflows(workflow_ids=[*old], load_input=False, load_output=False):
                del old[known.workflow_id]
        for run in old.values():
            self.put(run)


@DBOS.workflow(name="run")
def _carry_out(run: int, created_at: str) -> None:
    _work(run, created_at)


@DBOS.step(name="work")
def _work(run: int, created_at: str) -> None:
    RunQueue.current.work_on(run, created_at)


def _workflow_id(run: Run) -> str:
    """The time tells it from the run of the same number in a registry that has since been replaced."""
    return f"run-{run.id}-{run.created_at}{(run.result or {}).get('turn', '')}"


def _place(registry: URL, worker: str) -> tuple[URL, FilePresence | PostgresPresence]:
    """On PostgreSQL the queue has a schema of its own. A SQLite registry stays one file that is all ours."""
    if registry.get_backend_name() != "sqlite":
        return registry, PostgresPresence(registry, worker)
    if registry.database in (None, "", ":memory:") or "uri" in registry.query:
        raise DatabaseError("A queue needs a registry that is a plain file.", "Name one with --db.")
    folder = Path(f"{Path(str(registry.database)).resolve()}.queue")
    try:
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise _unusable(str(registry.database), error) from error
    return URL.create("sqlite", database=str(folder / "queue.db")), FilePresence(folder, worker)


def _unusable(location: str, error: Exception) -> DatabaseError:
    return DatabaseError(
        f"The queue for {location} cannot be opened: {_first_line(error)}.",
        "It needs a writable folder beside a SQLite registry, or the right to create a schema on PostgreSQL.",
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")

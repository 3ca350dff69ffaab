"""Work that many tests would repeat to the letter. It is done for real once in each process, and shared."""

import copy
import json
import sqlite3
from contextlib import ExitStack

from sqlalchemy import create_engine, event

from toolcrib.migrations import runner

_upgrade = runner.upgrade
_dumps, _dialects, _statements = {}, {}, {}


def upgrade_from_dump(connection, to_format):
    """Gives an empty SQLite database the statements that the migrations made of the first one."""
    raw, key = connection.connection.driver_connection, (runner.SCRIPTS, to_format)
    if not isinstance(raw, sqlite3.Connection) or raw.execute("SELECT 1 FROM sqlite_master").fetchall():
        _upgrade(connection, to_format)
    elif key not in _dumps:
        _upgrade(connection, to_format)
        _dumps[key] = [each for each in raw.iterdump() if each.startswith(("CREATE", "INSERT"))]
    else:
        for statement in _dumps[key]:
            raw.execute(statement)


def create_quick_engine(url, **options):
    """On SQLite, it shares its compiled statements with the others, and does not wait for the disk."""
    engine = create_engine(url, **options)
    if engine.name == "sqlite":
        engine.dialect = _dialects.setdefault(engine.name, engine.dialect)
        engine.update_execution_options(compiled_cache=_statements)
        event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous = OFF"))
    return engine


class SharedPool:
    """Fork servers that outlive each test, and run the same tests on the same files only once."""

    def __init__(self, pool):
        self._pool = pool
        self._recordings = {}

    def __getattr__(self, name):
        return getattr(self._pool, name)

    def use(self, work, hash_seed=0):
        recordings = self._recordings.setdefault(hash_seed, {})
        return self._pool.use(lambda server: work(_RecordingServer(server, recordings)), hash_seed)

    def close(self):
        pass


class _RecordingServer:
    def __init__(self, server, recordings):
        self._server = server
        self._recordings = recordings

    def __getattr__(self, name):
        return getattr(self._server, name)

    def fork(self, entry, readable=()):
        # A job does not show what is in the folders that it may read.
        if readable or entry != "verifier.confined.suites:run":
            return self._server.fork(entry, readable)
        return _RecordedChild(lambda: self._server.fork(entry), self._recordings)


class _RecordedChild(ExitStack):
    """Says what an earlier child said about the same job, and starts a real one if more is asked."""

    def __init__(self, fork, recordings):
        super().__init__()
        self._fork = fork
        self._recordings = recordings
        self._child = None
        self._position = 0

    def send(self, **job):
        self._job, self._key = job, hash(json.dumps(job))
        self._messages = list(self._recordings.get(self._key, ()))

    def receive(self, seconds):
        if self._position == len(self._messages):
            if self._child is None:
                self._child = self.enter_context(self._fork())
                self._child.send(**self._job)
                self._messages = [self._child.receive(seconds) for _ in self._messages]
            self._messages.append(self._child.receive(seconds))
        self._position += 1
        return copy.deepcopy(self._messages[self._position - 1])

    def stop(self):
        if self._child is None:
            return ""
        limit = self._child.stop()
        # A busy machine can be the cause of a broken limit.
        if not limit and not any("limit" in message for message in self._messages):
            self._recordings[self._key] = self._messages
        return limit

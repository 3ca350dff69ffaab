"""Which workers are alive. Each holds a lock that the system takes from it when it dies.

DBOS has no heartbeat of its own. A lock needs no clock, and a worker that is merely busy keeps it.
"""

import hashlib
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, NullPool, create_engine, exc, func, select

# Without these, the server would hold the lock of a machine that lost power for two hours.
_KEEPALIVES = "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class FilePresence:
    def __init__(self, folder: Path, worker: str) -> None:
        self._folder = folder
        self._own = self._lock(worker)

    def hold(self) -> None:
        if not self._own.is_locked:
            self._own.acquire(timeout=5)

    def is_gone(self, worker: str) -> bool:
        lock = self._lock(worker)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        _discard(lock)
        return True

    def close(self) -> None:
        _discard(self._own)

    def _lock(self, worker: str) -> FileLock:
        return FileLock(self._folder / f"{_key(worker):x}.lock", thread_local=False)


class PostgresPresence:
    def __init__(self, url: URL, worker: str) -> None:
        patience = {"connect_timeout": 10, "tcp_user_timeout": 30_000}
        self._engine = create_engine(
            url, poolclass=NullPool, isolation_level="AUTOCOMMIT", connect_args=patience
        )
        self._worker = worker
        self._connection: Connection | None = None

    def hold(self) -> None:
        """Takes this worker's lock, or takes it again if it was lost."""
        if self._connection is not None:
            try:
                self._connection.execute(select(1))
                return
            except exc.SQLAlchemyError:
                self.close()
        connection = self._engine.connect()
        connection.exec_driver_sql(_KEEPALIVES)
        connection.execute(select(func.pg_advisory_lock(_key(self._worker))))
        self._connection = connection

    def is_gone(self, worker: str) -> bool:
        # The lock ends with the statement, so asking leaves nothing behind.
        query = select(func.pg_try_advisory_xact_lock(_key(worker)))
        return self._connection is not None and bool(self._connection.scalar(query))

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()


def _key(worker: str) -> int:
    return int.from_bytes(hashlib.sha256(worker.encode()).digest()[:7])


def _discard(lock: FileLock) -> None:
    lock.release(force=True)
    Path(lock.lock_file).unlink(missing_ok=True)

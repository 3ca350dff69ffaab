"""Connections and transactions on SQLite and PostgreSQL, and what their failures mean."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, exc, make_url

from ..errors import DatabaseError, InputError, install_hint
from . import formats

LOCK_TIMEOUT = 60.0
"""Seconds to wait for another writer."""

_ADVISORY_LOCK = int.from_bytes(b"toolcrib")

_READ_ONLY = ("is read-only", "Make the file and its folder writable, or use another registry.")
_FULL = ("cannot grow: the disk is full", "Nothing was changed. Free some space and try again.")
_LOCKED = ("is locked by another process", "Wait for that process or stop it, then try again.")
_DAMAGED = ("is damaged", "Restore it from a backup, or add your exports to a new registry.")
_CAUSES = {
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: ("is not a SQLite database", "It was left as it is. Name another file with --db."),
    sqlite3.SQLITE_CANTOPEN: ("cannot be opened", "Check that you may read and write it and its folder."),
    sqlite3.SQLITE_IOERR: ("is on a disk that is full or failing", "Check the free space and your quota."),
    "25006": ("is read-only", "Connect to a server that accepts writes."),
    "53100": _FULL,
    "55P03": _LOCKED,
    "XX001": _DAMAGED,
    "XX002": _DAMAGED,
}


class Database:
    """Writers take turns, on both databases, so that a check and the write that follows it are one act.

    SQLite keeps its rollback journal: the registry is then one file, which can be copied, committed, and
    read from a read-only folder.
    """

    def __init__(self, location: str) -> None:
        self.url = _parse(location)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.location = (self.url.database or ":memory:") if self.is_sqlite else _printable(self.url)
        self._engine = self._sqlite() if self.is_sqlite else self._postgres()
        try:
            with self.read() as connection:
                due = formats.read_format(connection, self.location) < formats.FORMAT
            if due and self._is_read_only_file():
                self._use_migrated_copy()
            elif due:
                with self._transaction(write=True) as connection:
                    formats.migrate(connection, self.location)
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view. Keep it short: on SQLite a writer's commit waits for it."""
        return self._transaction(write=False)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._transaction(write=True) as connection:
            # A newer release may have migrated the database since it was opened here.
            formats.refuse_newer(connection, self.location)
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if self.is_sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                elif write:
                    connection.exec_driver_sql(
                        "BEGIN ISOLATION LEVEL READ COMMITTED;"
                        f"SET LOCAL lock_timeout = {int(LOCK_TIMEOUT * 1000)};"
                        f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
                    )
                else:
                    connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield connection
        except exc.DBAPIError as error:
            raise self._explain(error.orig or error) from error
        except sqlite3.Error as error:
            raise self._explain(error) from error
        except json.JSONDecodeError as error:
            raise DatabaseError(f"The registry {self.location} {_DAMAGED[0]}.", _DAMAGED[1]) from error
        except exc.TimeoutError as error:
            raise DatabaseError(f"The registry {self.location} is too busy.", "Try again.") from error

    def _is_read_only_file(self) -> bool:
        if not self.is_sqlite or self.location == ":memory:":
            return False
        if "uri" in self.url.query:
            return self.url.query.get("mode") == "ro"
        path = Path(self.location)
        return not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))

    def _use_migrated_copy(self) -> None:
        """A file that cannot be migrated is read through a copy in memory, which refuses writes too."""
        original, self._engine = self._engine, _sqlite_engine(URL.create("sqlite"), in_memory=True)
        try:
            with closing(original.raw_connection()) as file, closing(self._engine.raw_connection()) as copy:
                file.backup(copy.driver_connection)
        except sqlite3.Error as error:
            raise self._explain(error) from error
        finally:
            original.dispose()
        with self._transaction(write=True) as connection:
            formats.upgrade(connection)
        with self._transaction(write=False) as connection:
            connection.exec_driver_sql("PRAGMA query_only = ON")

    def _explain(self, error: BaseException) -> DatabaseError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF or getattr(error, "sqlstate", "")
        detail = str(error).strip().partition("\n")[0].rstrip(".")
        for secret in (self.url.password, *self.url.normalized_query.get("password", ())):
            if secret:
                detail = detail.replace(secret, "***")
        hint = (
            _DAMAGED[1] if self.is_sqlite else "Check the URL, the role's rights, and that the server runs."
        )
        cause, hint = _CAUSES.get(code, (f"cannot be used: {detail}", hint))
        return DatabaseError(f"The registry {self.location} {cause}.", hint)

    def _sqlite(self) -> Engine:
        in_memory = self.location == ":memory:"
        if not in_memory and "uri" not in self.url.query:
            _make_room(Path(self.location))
        return _sqlite_engine(self.url, in_memory=in_memory)

    def _postgres(self) -> Engine:
        patience = {} if "connect_timeout" in self.url.query else {"connect_timeout": 10}
        try:
            return create_engine(
                self.url,
                connect_args={"autocommit": True, "client_encoding": "utf8", **patience},
                pool_pre_ping=True,
                pool_timeout=LOCK_TIMEOUT,
            )
        except ImportError as error:
            raise DatabaseError(
                "A registry on PostgreSQL needs the psycopg driver.", install_hint("postgres")
            ) from error


def _sqlite_engine(url: URL, *, in_memory: bool) -> Engine:
    engine = create_engine(
        url,
        connect_args={"isolation_level": None, "timeout": LOCK_TIMEOUT, "check_same_thread": False},
        poolclass=QueuePool,
        pool_size=1 if in_memory else 5,
        max_overflow=0 if in_memory else -1,
    )
    event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA foreign_keys = ON"))
    return engine


def _parse(location: str) -> URL:
    hint = "Give a file's path, or a URL such as postgresql://user:password@host/database."
    if not location.strip() or "\0" in location:
        raise InputError("The registry's location is empty or holds a NUL.", hint)
    if not re.match(r"[\w+]{2,}:/", location):
        url = URL.create("sqlite", database=location)
    else:
        try:
            url = make_url(location)
        except (exc.ArgumentError, ValueError):
            # Neither the URL nor the parser's complaint is shown: either may hold the password.
            raise InputError("The registry's URL cannot be read.", hint) from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        if "@" in f"{url.host}{url.database}":
            raise InputError("The registry's URL has more than one @.", "Write an @ in a password as %40.")
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InputError(f"A registry is kept in SQLite or PostgreSQL, not in {backend}.", hint)
    if url.host or url.username or url.password or url.port:
        raise InputError(
            "A SQLite URL has no host.", "Write sqlite:///relative.db or sqlite:////absolute.db."
        )
    url = url.set(drivername="sqlite")
    if url.database and url.database != ":memory:" and "uri" not in url.query:
        return url.set(database=str(Path(url.database).expanduser().absolute()))
    return url


def _printable(url: URL) -> str:
    return (
        url.set(drivername="postgresql")
        .difference_update_query(["password", "sslpassword"])
        .render_as_string()
    )


def _make_room(path: Path) -> None:
    try:
        if path.is_dir():
            raise DatabaseError(
                f"The registry {path} is a folder.", f"Name a file, such as {path / 'registry.db'}."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DatabaseError(
            f"The registry {path} cannot be created: {error.strerror}.", "Name another place with --db."
        ) from error

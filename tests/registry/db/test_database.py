import os
import resource
import signal
import socket
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from stored import connect, ids, part, put, sql

from toolcrib.registry.db import database
from toolcrib.registry.errors import DatabaseError, InputError, ToolcribError
from toolcrib.registry.store.store import Store


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a folder" / "100% odd?#.db"
    with Store(str(path)) as store:
        put(store, [part("a")])
    return path


@contextmanager
def refused(path, cause):
    before = path.read_bytes()
    with pytest.raises(DatabaseError, match=cause):
        yield
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_reading_leaves_the_file_alone_and_imports_little(path):
    before = path.read_bytes()
    program = """if True:
        import sys
        from toolcrib.registry.store.store import Store
        with Store(sys.argv[1]) as store:
            assert store.search("a") == list(store.list()) == store.history("a")
        print({"alembic", "networkx", "semver", "numpy", "sqlalchemy.orm"} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "set()\n"
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_locations(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for location in ("r.db", "~/r.db", "sqlite:///r.db", f"sqlite:///{tmp_path}/r.db"):
        with Store(location) as store:
            assert store.location == str(tmp_path / "r.db")
    with Store("sqlite://") as store:
        assert put(store, [part("a")]) == [store.get("a")]
    for location in ("", "a\0", "mysql://host/db", "sqlite://r.db"):
        with pytest.raises(InputError):
            Store(location)
    for location, cause in ((tmp_path, "is a folder"), (tmp_path / "r.db" / "under.db", "cannot be created")):
        with pytest.raises(DatabaseError, match=cause):
            Store(str(location))


def test_another_programs_database(location):
    sql(location, "CREATE TABLE components (theirs TEXT)")
    with pytest.raises(DatabaseError, match="another program's"):
        Store(location)
    assert sql(location, "SELECT * FROM components") == []


def test_files_that_are_no_registry(path):
    whole = path.read_bytes()
    path.write_text("my notes\n" * 50)
    with refused(path, "not a SQLite database"):
        Store(str(path))
    path.write_bytes(whole[: len(whole) // 2])
    with refused(path, "damaged"):
        Store(str(path)).get("a")
    path.unlink()
    with closing(sqlite3.connect(path)) as theirs:
        theirs.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
    with refused(path, "another program's"):
        Store(str(path))


def test_a_damaged_row(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE components SET names = '[cut'")
    with refused(path, "damaged"), Store(str(path)) as store:
        store.get("a")


def test_a_newer_format_is_refused_even_by_a_store_that_was_open(store, location):
    sql(location, "UPDATE toolcrib_format SET format = 7")
    with pytest.raises(DatabaseError, match=r"has format 7.*Upgrade toolcrib"):
        put(store, [part("a")])
    with pytest.raises(DatabaseError, match=r"has format 7.*Upgrade toolcrib"):
        Store(location)
    assert sql(location, "SELECT id FROM components") == []


def test_read_only(path):
    path.chmod(0o444)
    # Root may write whatever the mode says.
    location = f"sqlite:///file:{path.rename('r.db')}?mode=ro&uri=true" if os.geteuid() == 0 else str(path)
    file = Path("r.db") if os.geteuid() == 0 else path
    before = file.read_bytes()
    with Store(location) as store:
        assert ids(store.search("a")) == ["a@1.0.0"]
        with pytest.raises(DatabaseError, match="read-only"):
            put(store, [part("b")])
    assert file.read_bytes() == before


def test_locked(store, location, monkeypatch):
    monkeypatch.setattr(database, "LOCK_TIMEOUT", 0.05)
    with Store(location) as impatient:
        with connect(location) as other:
            other.exec_driver_sql(
                "BEGIN; LOCK components IN SHARE MODE" if "://" in location else "BEGIN IMMEDIATE"
            )
            assert impatient.count() == 0
            with pytest.raises(DatabaseError, match="locked"):
                put(impatient, [part("a")])
        assert put(impatient, [part("a")]) == [store.get("a")]


def test_a_commit_that_a_reader_blocks_is_undone(path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_TIMEOUT", 0.05)
    with Store(str(path)) as store, closing(sqlite3.connect(path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM components")
        with pytest.raises(DatabaseError, match="locked"):
            put(store, [part("b")])
        reader.rollback()
        put(store, [part("c")])
        assert ids(store.list()) == ["a@1.0.0", "c@1.0.0"]


def test_no_room(path):
    with closing(sqlite3.connect(path)) as connection:
        # A rollback does not restore what was in free pages.
        connection.execute("VACUUM")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with Store(str(path)) as store:
        with refused(path, "full"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
            try:
                put(store, [part("big", source_code="#" * 100_000)])
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
                signal.signal(signal.SIGXFSZ, handler)
        assert ids(put(store, [part("big")])) == ["big@1.0.0"]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:{secret}@127.0.0.1:{port}/db",
        "postgres://me@127.0.0.1:{port}/db?password={secret}",
        "postgresql://me:x@{secret}@127.0.0.1:{port}/db",
        "postgresql://me:{secret}/db",
        "postgresql:/me:{secret}@127.0.0.1:{port}/db",
        "mysql://me:{secret}@127.0.0.1:{port}/db",
    ],
)
def test_no_message_shows_a_password(url):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(ToolcribError) as raised:
            Store(url.format(secret="hunter2"[::-1], port=not_listening.getsockname()[1]))
    assert "2retnuh" not in "".join(traceback.format_exception(raised.value))


def test_a_missing_driver_is_installed_from_the_checkout(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(DatabaseError, match=r'pip install "\.\[postgres\]"'):
        Store("postgresql:///never_reached")

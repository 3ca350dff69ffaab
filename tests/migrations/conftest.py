import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import MetaData, create_engine, text
from stored import connect, location, store

from toolcrib.migrations import runner
from toolcrib.planner import Toolcrib

__all__ = ["location", "store"]

HERE = Path(__file__).parent


@pytest.fixture
def unpack(tmp_path):
    """Unpacks an archive of this folder into the test's working folder."""

    def unpack_(name):
        with tarfile.open(HERE / name) as archive:
            for member in archive:
                path = tmp_path / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())

    return unpack_


@pytest.fixture
def format_3(location, tmp_path):
    return load_dump("format_3.sql", location, tmp_path)


@pytest.fixture
def dice(location, tmp_path, unpack, server):
    """A registry of format 3 to which `project/dice.py` was added, with tests that patch it."""
    unpack("format_3_dice.tar.gz")
    with Toolcrib(load_dump("format_3_dice.sql", location, tmp_path)) as crib:
        yield crib


@pytest.fixture
def ann(tmp_path, server):
    """A teammate's registry, which holds the same as `dice`."""
    with Toolcrib(load_dump("format_3_dice.sql", str(tmp_path / "ann.db"), tmp_path)) as crib:
        yield crib


@pytest.fixture
def old(format_3, server):
    with Toolcrib(format_3) as crib:
        yield crib


def load_dump(name, location, tmp_path):
    """Gives the location, which toolcrib has not opened yet."""
    is_postgres = "://" in location
    file = tmp_path / "rows.db" if is_postgres else location
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript((HERE / name).read_text("utf-8"))
    if is_postgres:
        copy_to_postgres(file, location, 3)
    return location


def copy_to_postgres(file, url, format_):
    """Makes the tables of that format, and fills them with the rows of a SQLite file."""
    engine, tables = create_engine(f"sqlite:///{file}"), MetaData()
    with engine.connect() as source, connect(url) as target:
        runner.upgrade(target, format_)
        tables.reflect(target)
        for table in tables.sorted_tables:
            target.execute(table.delete())
            if rows := source.execute(text(f"SELECT * FROM {table.name}")).mappings().all():
                target.execute(table.insert(), [dict(row) for row in rows])
            if (serial := table.autoincrement_column) is not None:
                sequence = f"pg_get_serial_sequence('{table.name}', '{serial.name}')"
                target.execute(text(f"SELECT setval({sequence}, max({serial.name})) FROM {table.name}"))
    engine.dispose()

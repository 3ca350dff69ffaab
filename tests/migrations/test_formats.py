import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect
from stored import PASSED, connect, drain, ids, migrate, part, pretend_next_format, put, spawn, sql

from toolcrib.registry.component import Doubt
from toolcrib.registry.db import formats, tables
from toolcrib.registry.errors import DatabaseError
from toolcrib.registry.store.store import Store


@pytest.fixture
def first_format(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((Path(__file__).parent / "format_1.sql").read_text("utf-8"))
    return str(tmp_path / "old.db")


def test_a_registry_of_format_1_opens(first_format):
    with Store(first_format) as store:
        top = store.by_request("Расстояние между точками")
        assert ids(store.closure([top])) == ["Point@1.0.0", "distance@1.0.0"]
        assert ids(store.search("расстояния")) == ids(store.search("measuring")) == [top.id]
        assert (top.evidence, store.get("Point@1.1.0").yanked) == ("self-tested", True)
        assert store.next_version("Point", "major") == "3.0.0"
        run = store.runs.finished("key")
        assert (run.steps, store.runs.events(run.id)[0].kind) == ({"step": ("created", top.id)}, "Notice")
        assert store.conversations.turns(1)[0][1] == {"text": "hello"}
        assert put(store, [top])[0].hash == top.hash
        put(store, [part("distance@1.0.1")])
        assert ids(store.search("расстояния")) == ["distance@1.0.1"]


def test_an_old_registry_ends_up_with_the_schema_of_a_new_one(first_format):
    for location in (first_format, "new.db"):
        Store(location).close()
    schemas = [
        sql(each, "SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY name")
        for each in (first_format, "new.db")
    ]
    old, new = (["".join(statement.split()) for (statement,) in schema] for schema in schemas)
    assert old == new


def test_alembic_finds_the_tables_as_the_migrations_make_them(store, location):
    with connect(location) as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        for table in tables.metadata.sorted_tables:
            key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == list(table.primary_key.columns.keys())
    assert sql(location, "SELECT format FROM toolcrib_format") == [(formats.FORMAT,)]


@pytest.fixture
def released(unpack, tmp_path):
    unpack("format_1.tar.gz")
    return str(tmp_path / "registry.db")


def test_the_releases_registry_takes_doubts(released):
    facts = "SELECT serial, id, hash, pins, source_code, created_at FROM components"
    before = sql(released, facts)
    doubt = Doubt("open", "Nobody has confirmed this.", "words('')", "[]")
    with Store(released) as store:
        assert store.doubted() == []
        assert store.record("words", PASSED, doubts=[doubt]).doubts == (doubt,)
    assert sql(released, "SELECT format FROM toolcrib_format") == [(formats.FORMAT,)]
    for location in (released, f"{released}.format-1.bak"):
        assert sql(location, facts) == before


def test_an_old_registry_that_is_read_only_can_be_read(released):
    before = Path(released).read_bytes()
    with Store(f"sqlite:///file:{released}?mode=ro&uri=true") as store:
        assert store.search("URL slug")[0].name == "slugify"
        with pytest.raises(DatabaseError, match="read-only"):
            store.yank("slugify")
    assert Path(released).read_bytes() == before


def backed_up(location):
    if "://" in location:
        return sql(
            location,
            "SELECT format, id FROM public_format_4_bak.toolcrib_format, public_format_4_bak.components",
        )
    return sql(f"{location}.format-4.bak", "SELECT format, id FROM toolcrib_format, components")


def test_migrating_backs_up_first(store, location, tmp_path, monkeypatch):
    put(store, [part("a")])
    pretend_next_format(tmp_path / "scripts", monkeypatch.setattr)
    Store(location).close()
    assert sql(location, "SELECT format, note FROM toolcrib_format, components") == [(5, "a")]
    assert backed_up(location) == [(4, "a@1.0.0")]


def test_no_backup_means_no_migration(first_format, tmp_path, monkeypatch):
    before = Path(first_format).read_bytes()
    Path(f"{first_format}.format-1.bak").mkdir()
    pretend_next_format(tmp_path / "scripts", monkeypatch.setattr)
    with pytest.raises(DatabaseError, match="backup"):
        Store(first_format)
    assert Path(first_format).read_bytes() == before
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize("start", [0, 4])
def test_kill_9_in_the_middle_of_a_migration(location, tmp_path, monkeypatch, start):
    if start:
        with Store(location) as store:
            put(store, [part("a")])
    pretend_next_format(tmp_path / "scripts", monkeypatch.setattr)
    chance, delay, said = random.Random(0), 0.01, []
    # Ever later, so that the kills are spread over the migration however fast the machine is.
    while "done" not in said:
        process, pipe = spawn(migrate, location, tmp_path / "scripts")
        pipe.recv()
        pipe.poll(delay := delay * chance.uniform(1.2, 1.7))
        process.kill()
        said = drain(pipe)
        process.join()
        with connect(location) as connection:
            schema = inspect(connection).get_multi_columns()
        if schema:
            [(found,)] = sql(location, "SELECT format FROM toolcrib_format")
            assert found in (start, 5)
            assert any(column["name"] == "note" for column in schema[None, "components"]) == (found == 5)
        assert delay < 60
    with Store(location) as store:
        assert ids(store.list()) == (["a@1.0.0"] if start else [])
    assert not start or backed_up(location) == [(4, "a@1.0.0")]

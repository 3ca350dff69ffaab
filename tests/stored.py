"""Registries on both databases, components to put in them, and writers for other processes."""

import multiprocessing
import os
import shutil
import uuid
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from toolcrib.registry.component import Component, Pin, Suite, Verification
from toolcrib.registry.db import formats
from toolcrib.registry.errors import NotFoundError
from toolcrib.registry.snapshot import Member, Revision, Snapshot
from toolcrib.registry.store.store import Store

POSTGRES = os.environ.get("TOOLCRIB_TEST_POSTGRES", "")
PASSED = Verification(passed=True, user_tested=False, tests=1, python="3.11.0", sandbox="limits")
FAILED = replace(PASSED, passed=False)

NEXT_FORMAT = """
import time
from alembic import op

revision = "0005"
down_revision = "0004"

def upgrade():
    op.execute("ALTER TABLE components ADD COLUMN note TEXT")
    time.sleep(0.02)
    op.execute("UPDATE components SET note = name")
    op.execute("UPDATE toolcrib_format SET format = 5")
    time.sleep(0.02)
"""


def pins(*ids):
    return tuple(
        Pin(name, version, (name.rpartition(".")[2],)) for name, version in (each.split("@") for each in ids)
    )


def part(ref, *needs, tests=(), also=(), **fields):
    """`needs` are the ids that it pins, `tests` those that its suite pins, `also` its further names."""
    key, _, version = ref.partition("@")
    module, _, name = key.rpartition(".")
    usual = Component(
        name=name,
        kind="function",
        signature=f"{name}()",
        description="",
        source_code=f"def {name}():\n    pass\n",
        names=(name, *also),
        version=version or "1.0.0",
        pins=pins(*needs),
        suites=(Suite("def test_it(): ...", "model", pins(*tests)),),
        verification=PASSED,
        module=module,
        qualified=bool(module),
    )
    return replace(usual, **fields)


def revise(store, components):
    """Gives each component a snapshot of its own file and tests, as a lone build would."""
    snapshot_ids = [uuid.uuid4().hex for _ in components]
    homes = {each.id: (each.home[0], id_) for each, id_ in zip(components, snapshot_ids, strict=True)}
    heads = {}

    def link(pins):
        for pin in pins:
            with suppress(NotFoundError):
                if pin.id not in homes:
                    stored = store.get(pin.id)
                    homes[pin.id] = stored.unit, stored.snapshot
                yield homes[pin.id]

    for component, id_ in zip(components, snapshot_ids, strict=True):
        unit, path = component.home
        if unit not in heads:
            heads[unit] = getattr(store.units.head(unit), "id", "")
        suites = [
            replace(suite, path=f"test{unit}_{n}.py", tests=("test_it",), pins=(), files=())
            for n, suite in enumerate(component.suites, 1)
        ]
        texts = {path: component.source_code} | {suite.path: suite.code for suite in suites}
        facts = component.names, component.pins, component.requirements
        snapshot = Snapshot(
            unit,
            (unit,),
            {name: text.encode(errors="backslashreplace") for name, text in texts.items()},
            test_paths=tuple(suite.path for suite in suites),
            authors={suite.path: suite.author for suite in suites},
            requirements=component.requirements,
            imports=dict(link(component.pins)),
            test_imports=dict(link(pin for suite in component.suites for pin in suite.pins)),
            members={component.key: Member(component.key, component.version, path, *facts)},
            parent=heads[unit],
            id=id_,
        )
        yield Revision(snapshot, (replace(component, suites=tuple(suites)),), follows=heads[unit])
        heads[unit] = id_


def put(store, components, *, step=None):
    return store.put(list(revise(store, components)), step=step)


def ids(components):
    return [component.id for component in components]


@contextmanager
def connect(location):
    url = (
        make_url(location).set(drivername="postgresql+psycopg")
        if "://" in location
        else f"sqlite:///{location}"
    )
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        yield connection


def sql(location, statement):
    with connect(location) as connection:
        result = connection.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else None


@contextmanager
def postgres_database():
    name = f"toolcrib_test_{uuid.uuid4().hex}"
    sql(POSTGRES, f"CREATE DATABASE {name}")
    yield make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
    sql(POSTGRES, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"] if POSTGRES else ["sqlite"])
def location(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "registry.db")
    else:
        with postgres_database() as url:
            yield url


@pytest.fixture
def store(location):
    with Store(location) as opened:
        yield opened


def pretend_next_format(folder, patch=setattr):
    """Makes this process a release with one more migration, whose scripts are in `folder`."""
    from toolcrib.migrations import runner

    if not folder.exists():
        shutil.copytree(Path(runner.__file__).parent, folder)
        (folder / "versions" / "0005_note.py").write_text(NEXT_FORMAT)
    patch(runner, "SCRIPTS", folder)
    patch(formats, "FORMAT", 5)


def spawn(work, *arguments):
    """Starts `work(pipe, *arguments)` in a process; returns the process and the pipe's other end."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "toolcrib.registry.store.store", "toolcrib.migrations.runner"])
    ours, theirs = context.Pipe()
    process = context.Process(target=work, args=(theirs, *arguments), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def drain(pipe):
    """All that the process sends until it ends."""
    received = []
    try:
        while pipe.poll(120):
            received.append(pipe.recv())
    except EOFError:
        return received
    raise TimeoutError


def write_pairs(pipe, location, prefix, count):
    """Stores two components and finishes a step at a time, and acknowledges each commit."""
    with Store(location) as store:
        run = store.runs.start(prefix, {})
        for n in range(count):
            low = part(f"{prefix}_{n}_low", description="shared words")
            high = part(f"{prefix}_{n}_high", low.id)
            put(store, [low, high], step=(run, str(n), "created", high.id))
            pipe.send(f"{prefix}_{n}_high")


def migrate(pipe, location, scripts=None):
    if scripts:
        pretend_next_format(scripts)
    pipe.send("starting")
    Store(location).close()
    pipe.send("done")

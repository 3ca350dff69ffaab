import compileall
import io
import json
import os
import signal
import sys
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
from scripted import StepByStep
from sharing import SharedPool, create_quick_engine, upgrade_from_dump

from toolcrib.cli.app import main
from toolcrib.engine.config.settings import Settings
from toolcrib.engine.sandbox.pool import ServerPool
from toolcrib.engine.verifier import Verifier
from toolcrib.planner import Toolcrib


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Many images set PYTHONDONTWRITEBYTECODE, and each process of each run would compile everything."""
    for package in ("cli", "engine", "migrations", "planner", "registry", "server"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=2)
    with mock.patch.object(sys, "dont_write_bytecode", False):
        return (yield)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keeps the developer's own settings, registry and model out of every test."""
    for name in list(os.environ):
        if name.startswith(("TOOLCRIB_", "OLLAMA_", "OPENAI_")) and not name.startswith("TOOLCRIB_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TOOLCRIB_HOME", str(tmp_path / "toolcrib-home"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toolcrib.migrations.runner.upgrade", upgrade_from_dump)
    monkeypatch.setattr("toolcrib.registry.db.database.create_engine", create_quick_engine)


@pytest.fixture(scope="session")
def shared_verifier():
    with Verifier(Settings()) as verifier:
        yield verifier


@pytest.fixture(scope="session")
def shared_pool(shared_verifier):
    return SharedPool(shared_verifier._pool)


@pytest.fixture
def server(isolated, shared_pool, monkeypatch):
    """A script has one reply a step, so second opinions are off unless a test sets `effort`."""
    monkeypatch.setenv("TOOLCRIB_EFFORT", "low")
    monkeypatch.setenv("TOOLCRIB_ATTEMPTS", "5")

    def open_pool(sandbox, memory_mb, borrowed):
        is_usual = (sandbox, memory_mb, borrowed) == (Settings().sandbox, Settings().memory_mb, None)
        return shared_pool if is_usual else ServerPool(sandbox, memory_mb, borrowed)

    monkeypatch.setattr("toolcrib.engine.verifier.verifier.ServerPool", open_pool)
    with StepByStep() as scripted:
        monkeypatch.setenv("OLLAMA_HOST", scripted.url)
        yield scripted


@pytest.fixture
def seen():
    """The events that `crib` reported."""
    return []


@pytest.fixture
def open_crib(server, seen, tmp_path):
    """Opens the test's registry, with any settings."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            Toolcrib(tmp_path / "registry.db", listener=seen.append, **options)
        )


@pytest.fixture
def crib(open_crib):
    return open_crib()


@pytest.fixture
def other(server, tmp_path):
    """A second registry."""
    with Toolcrib(tmp_path / "other.db") as opened:
        yield opened


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(server, tmp_path):
    """Runs the command line's `main` in this process, on the same registry as `crib`."""

    def run(*arguments, stdin=""):
        given, out, err = (io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin.encode(), b"", b""))
        with ExitStack() as stack, pytest.raises(SystemExit) as ended:
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
            stack.enter_context(mock.patch.dict(os.environ, TOOLCRIB_DB=str(tmp_path / "registry.db")))
            stack.enter_context(
                mock.patch.multiple(sys, argv=["toolcrib", *map(str, arguments)], stdin=given)
            )
            with redirect_stdout(out), redirect_stderr(err):
                main()
        ran = Ran(ended.value.code or 0, *(stream.detach().getvalue().decode() for stream in (out, err)))
        assert "Traceback" not in ran.err, ran.err
        return ran

    return run

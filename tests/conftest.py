import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest
from scripted import StepByStep

from toolcrib.planner import Toolcrib


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keeps the developer's own settings, registry and model out of every test."""
    for name in list(os.environ):
        if name.startswith(("TOOLCRIB_", "OLLAMA_", "OPENAI_")) and not name.startswith("TOOLCRIB_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TOOLCRIB_HOME", str(tmp_path / "toolcrib-home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(isolated, monkeypatch):
    """A script has one reply a step, so second opinions are off unless a test sets `effort`."""
    monkeypatch.setenv("TOOLCRIB_EFFORT", "low")
    monkeypatch.setenv("TOOLCRIB_ATTEMPTS", "5")
    with StepByStep() as scripted:
        monkeypatch.setenv("OLLAMA_HOST", scripted.url)
        yield scripted


@pytest.fixture(scope="session")
def shared_verifier():
    from toolcrib.engine.config.settings import Settings
    from toolcrib.engine.verifier import Verifier

    with Verifier(Settings()) as verifier:
        yield verifier


@pytest.fixture
def seen():
    """The events that `crib` reported."""
    return []


@pytest.fixture
def open_crib(server, seen, shared_verifier, tmp_path):
    """Opens the test's registry, with any settings."""
    opened = []

    def open_(**options):
        opened.append(Toolcrib(tmp_path / "registry.db", listener=seen.append, **options))
        # Starting a fork server for each test would triple the suite's time.
        opened[-1]._services._verifier = shared_verifier
        return opened[-1]

    yield open_
    for each in opened:
        each._services._verifier = None
        each.close()


@pytest.fixture
def crib(open_crib):
    return open_crib()


@pytest.fixture
def other(shared_verifier, tmp_path):
    """A second registry."""
    with Toolcrib(tmp_path / "other.db") as opened:
        opened._services._verifier = shared_verifier
        yield opened
        opened._services._verifier = None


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
    """Runs the command line in a process of its own, on the same registry as `crib`."""

    def run(*arguments, stdin=""):
        done = subprocess.run(
            [sys.executable, "-m", "toolcrib.cli", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            env=os.environ | {"TOOLCRIB_DB": str(tmp_path / "registry.db")},
            timeout=300,
        )
        assert "Traceback" not in done.stderr or "--debug" in arguments, done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    return run

"""What an export holds, and what is not shipped."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from parts import PASSED, POINT, TOOLS, alone, double, fail, geometry, part, quadruple, shipped, snapshot

from toolcrib.engine.export.package import UnverifiedError, VersionCache
from toolcrib.registry.errors import ConflictError, SurroundingsError


def test_an_export_runs_without_toolcrib(crib):
    geometry(crib)
    assert shipped(crib.export("distance", to=TOOLS)) == ["Point@1.0.0", "distance@1.0.0"]
    assert alone("from tools import *; print(distance(Point(0, 0), Point(3, 4)))") == "5.0"
    assert json.loads((TOOLS / "toolcrib.json").read_text())["format"] == 2
    assert (TOOLS / "py.typed").exists()


def test_the_same_components_give_the_same_bytes(crib, other):
    for each in (crib, other):
        geometry(each)
        double(each)
    crib.export("distance", "double", to="first")
    other.export("double", to="second")
    other.export("distance", to="second")
    assert snapshot(Path("first")) == snapshot(Path("second"))
    assert crib.export("double", to="first").was_current


def test_awkward_names_shadow_nothing(crib):
    part(crib, "import json as _json\ndef json(x):\n    return _json.dumps(x)", "json(1) == '1'")
    part(crib, "def list():\n    return 'mine'", "list() == 'mine'")
    part(crib, POINT)
    part(crib, "def point():\n    return Point(1, 2)", "point().x == 1")
    crib.export("json", "list", "point", to=TOOLS)
    assert alone("import tools as t; print(t.json([1]), t.list(), t.point())") == "[1] mine Point(x=1, y=2)"


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_the_tests_run_beside_the_projects_own(crib, mode):
    double(crib)
    part(crib, "def test_runner(job):\n    return job", "test_runner(1) == 1")
    part(crib, "def test(job):\n    return job", "test(1) == 1")
    waits = "import pytest\n@pytest.mark.asyncio\nasync def test_it(capsys):\n    assert await later() == 1"
    part(crib, "async def later():\n    return 1", tests=waits)
    part(crib, "def save():\n    return Path('litter').write_text('x')", "save() == 1")
    crib.export("double", "test_runner", "test", "later", "save", to=TOOLS)
    crib.export("double", to="more")
    Path("tests").mkdir()
    Path("tests/__init__.py").touch()
    Path("tests/conftest.py").touch()
    Path("tests/test_double__user1.py").write_text(
        "import os\ndef test_here(): assert os.path.isdir('tools')"
    )
    options = ["-q", "-Werror", "--strict-markers", f"--import-mode={mode}"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    )
    assert done.returncode == 0 and "7 passed" in done.stdout, done.stdout
    assert not Path("litter").exists()


def test_what_only_the_tests_need_comes_along(crib):
    double(crib)
    part(crib, "def half(n):\n    return n // 2", "half(double(3)) == 3")
    assert shipped(crib.export("half", to=TOOLS)) == ["half@1.0.0"]
    assert alone("from tools.tests.test_half__user1 import test_it; print(test_it())") == "None"


def test_an_older_python_names_the_cause(crib, monkeypatch):
    double(crib)
    newer = replace(PASSED, python="3.99.0")
    crib._store.record("double@1.0.0", newer)
    assert "verified on Python 3.99" in crib.export("double", to=TOOLS).notes[0]
    unreadable = replace(crib.get("double"), source_code="def double(n) => n * 2\n")
    monkeypatch.setattr(VersionCache, "history", lambda self, name: [unreadable])
    monkeypatch.setattr(crib._store, "get", lambda ref: unreadable)
    monkeypatch.setattr(crib._store, "list", lambda: [unreadable])
    for attempt in (
        lambda: crib.export("double", to="more"),
        lambda: crib.export(to="more"),
        lambda: crib.wheel("double", name="more", to="more"),
    ):
        with pytest.raises(SurroundingsError, match=r"cannot read double@1\.0\.0.*Python 3\.99"):
            attempt()
    assert not Path("more").exists()


def test_a_mix_is_shipped_only_if_its_tests_pass(crib):
    double(crib)
    quadruple(crib)
    double(crib, "abs(n) * 2", "1.0.1")
    for attempt in (
        lambda: crib.export("quadruple", "double", to=TOOLS),
        lambda: crib.wheel("quadruple", "double", name="tools", to=TOOLS),
    ):
        with pytest.raises(UnverifiedError, match=r"double@1\.0\.1 in place of double@1\.0\.0"):
            attempt()
    assert not TOOLS.exists()
    double(crib, "n + n", "1.0.2")
    assert shipped(crib.export("quadruple", "double", to=TOOLS)) == ["double@1.0.2", "quadruple@1.0.0"]


def test_two_majors_are_refused(crib):
    double(crib)
    quadruple(crib)
    crib.export("quadruple", to=TOOLS)
    double(crib, "n + n", "2.0.0")
    with pytest.raises(ConflictError, match="Two majors"):
        crib.export("double", to=TOOLS)


def test_a_mere_dependency_follows_its_dependent_to_a_new_major(crib):
    double(crib)
    quadruple(crib)
    crib.export("quadruple", to=TOOLS)
    double(crib, "n + n", "2.0.0")
    part(crib, "def quadruple(n):\n    return double(n) * 2", version="2.0.0")
    assert shipped(crib.export("quadruple", to=TOOLS)) == ["double@2.0.0", "quadruple@2.0.0"]


def test_a_failing_component_is_not_shipped(crib):
    double(crib)
    quadruple(crib)
    crib.export("double", to="earlier")
    fail(crib, "double")
    for attempt in (
        lambda: crib.export("quadruple", to=TOOLS),
        lambda: crib.wheel("quadruple", name="tools", to=TOOLS),
    ):
        with pytest.raises(UnverifiedError, match=r"double@1\.0\.0 failed"):
            attempt()
    assert "failed when last verified" in crib.sync("earlier").notes[0]


def test_a_backup_keeps_what_one_package_cannot_hold(crib):
    double(crib)
    quadruple(crib)
    part(crib, "def octuple(n):\n    return quadruple(n) * 2")
    double(crib, "n + n", "2.0.0")
    part(crib, "ONE = 1")
    part(crib, "TWO = ONE + 1", "TWO == 2")
    part(crib, "ONE = 7", version="1.0.1")
    part(crib, "BAD = 1")
    fail(crib, "BAD")
    shipment = crib.export(to=TOOLS)
    assert shipped(shipment) == ["ONE@1.0.1", "double@2.0.0"]
    assert [note.partition("@")[0] for note in shipment.notes] == ["BAD", "TWO", "octuple", "quadruple"]
    assert sum("@" in key for key in json.loads((TOOLS / "toolcrib.json").read_text())) == 8
    before = snapshot(TOOLS)
    assert crib.sync(TOOLS).was_current and snapshot(TOOLS) == before


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("import urllib\n\ndef f():\n    return urllib.parse.quote('a b')", "a%20b"),
        ("def f():\n    import email\n    return email.utils.unquote('<a>')", "a"),
        ("import concurrent\n\ndef f():\n    return concurrent.futures.Future.__name__", "Future"),
    ],
)
def test_a_submodule_that_only_pytest_had_loaded_is_imported(crib, source, value):
    assert crib.add(source, tests=f"def test_it():\n    assert f() == {value!r}").ok
    crib.export("f", to=TOOLS)
    assert alone("from tools import f; print(f())") == value

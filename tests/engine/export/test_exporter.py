import errno
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from parts import PASSED, POINT, alone, double, fail, geometry, part, snapshot

from toolcrib.engine.export.exporter import Move
from toolcrib.engine.export.package import UnverifiedError, VersionCache
from toolcrib.planner import Toolcrib
from toolcrib.registry.errors import ConflictError, InputError, SurroundingsError

TOOLS = Path("tools")


def ids(shipment):
    return sorted(component.id for component in shipment.components)


def quadruple(crib, check="quadruple(-1) == -4"):
    return part(crib, "def quadruple(n):\n    return double(double(n))", check)


@pytest.fixture
def other(shared_verifier, tmp_path):
    with Toolcrib(tmp_path / "other.db") as opened:
        opened._services._verifier = shared_verifier
        yield opened
        opened._services._verifier = None


def test_an_export_runs_without_toolcrib(crib):
    geometry(crib)
    assert ids(crib.export("distance", to=TOOLS)) == ["Point@1.0.0", "distance@1.0.0"]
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
    assert ids(crib.export("half", to=TOOLS)) == ["half@1.0.0"]
    assert alone("from tools.tests.test_half__user1 import test_it; print(test_it())") == "None"


@pytest.mark.parametrize("name", ["my-tools", "2tools", "class", "json", "tests", "a.b", "mine"])
def test_a_folder_that_would_not_import_or_would_shadow_is_refused(crib, name):
    double(crib)
    Path("mine.py").touch()
    with pytest.raises(InputError, match=r"cannot import|shadow"):
        crib.export("double", to=name)
    assert not Path(name).exists()


def test_a_folder_may_not_shadow_a_requirement(crib):
    part(crib, "import yaml\ndef load(text):\n    return yaml.safe_load(text)", requirements=("pyyaml",))
    with pytest.raises(InputError, match="shadow"):
        crib.export("load", to="yaml")
    assert crib.export("load", to=TOOLS).requirements == ("pyyaml",)


def test_inside_a_package_any_identifier_will_do(crib):
    double(crib)
    Path("my app/app").mkdir(parents=True)
    Path("my app/app/__init__.py").touch()
    crib.export("double", to="my app/app/json")
    assert alone("from app.json import double; print(double(4))", "my app") == "8"


def test_what_is_not_an_export_is_left_alone(crib):
    double(crib)
    (TOOLS / "__pycache__").mkdir(parents=True)
    (TOOLS / "mine.py").write_text("x = 1")
    for place in (TOOLS, TOOLS / "mine.py", TOOLS / "mine.py" / "under"):
        with pytest.raises(InputError):
            crib.export("double", to=place)
    assert snapshot(TOOLS) == {"mine.py": b"x = 1"}
    (TOOLS / "mine.py").unlink()
    assert ids(crib.export("double", to=TOOLS)) == ["double@1.0.0"]


def test_edits_and_own_files_are_never_overwritten(crib):
    double(crib)
    geometry(crib)
    crib.export("double", to=TOOLS)
    (TOOLS / "_distance.py").write_text("mine")
    before = snapshot(TOOLS)
    with pytest.raises(ConflictError, match=r"_distance\.py is a file of your own"):
        crib.export("distance", to=TOOLS)
    assert snapshot(TOOLS) == before
    crib.export("Point", to=TOOLS)

    (TOOLS / "_double.py").write_bytes(b"# caf\xe9")
    before = snapshot(TOOLS)
    for attempt in (lambda: crib.export("double", to=TOOLS), lambda: crib.sync(TOOLS)):
        with pytest.raises(ConflictError, match=r"_double\.py in tools was edited"):
            attempt()
    assert crib.sync(TOOLS, check=True).edited == ("_double.py",)
    assert snapshot(TOOLS) == before

    (TOOLS / "_double.py").unlink()
    assert not crib.sync(TOOLS, check=True).was_current
    crib.sync(TOOLS)
    assert alone("from tools import double; print(double(1))") == "2"
    assert (TOOLS / "_distance.py").read_text() == "mine"


def test_line_endings_are_no_edit(crib):
    double(crib)
    crib.export("double", to=TOOLS)
    for path, data in snapshot(TOOLS).items():
        (TOOLS / path).write_bytes(data.replace(b"\n", b"\r\n"))
    before = snapshot(TOOLS)
    assert crib.sync(TOOLS).was_current
    assert snapshot(TOOLS) == before


def test_a_write_that_fails_changes_nothing(crib, monkeypatch):
    double(crib)
    geometry(crib)
    crib.export("double", to=TOOLS)
    before, real = snapshot(TOOLS), Path.write_bytes

    def full(path, data):
        if path.name == "toolcrib.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, data)

    monkeypatch.setattr(Path, "write_bytes", full)
    for folder in (TOOLS, "fresh"):
        with pytest.raises(SurroundingsError, match="No space"):
            crib.export("distance", to=folder)
    assert snapshot(TOOLS) == before
    assert not list(Path().glob("*fresh*")) and not list(Path().glob(".*partial"))


def test_a_sync_from_inside_the_folder_or_through_a_link_keeps_both(crib, monkeypatch):
    double(crib)
    crib.export("double", to=TOOLS)
    Path("link").symlink_to(TOOLS)
    double(crib, "n + n", "1.0.1")
    crib.sync("link")
    assert Path("link").is_symlink() and "n + n" in (TOOLS / "_double.py").read_text()
    double(crib, "2 * n", "1.0.2")
    monkeypatch.chdir(TOOLS)
    crib.sync(".")
    assert "2 * n" in Path("_double.py").read_text()


def test_an_interrupted_update_in_place_is_no_edit(crib, monkeypatch):
    double(crib)
    crib.export("double", to=TOOLS)
    double(crib, "n + n", "1.0.1")
    real = os.replace

    def refuse(*paths):
        if Path(paths[-1]).name == "toolcrib.json":
            raise OSError(errno.EIO, "Input/output error")
        real(*paths)

    with monkeypatch.context() as broken:
        broken.setattr(shutil, "copytree", Mock(side_effect=OSError))
        broken.setattr(os, "replace", refuse)
        with pytest.raises(SurroundingsError, match="interrupted"):
            crib.sync(TOOLS)
    with pytest.raises(ConflictError, match="interrupted"):
        crib.sync(TOOLS, check=True)
    double(crib, "2 * n", "1.0.2")
    assert crib.sync(TOOLS).changes == (Move("double", "1.0.1", "1.0.2"),)
    assert alone("from tools import double; print(double(1))") == "2"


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


def test_a_killed_update_is_finished_by_the_next(crib):
    double(crib)
    crib.export("double", to=TOOLS)
    old = (TOOLS / "toolcrib.json").read_bytes()
    double(crib, "n + n", "1.0.1")
    crib.sync(TOOLS)
    whole = snapshot(TOOLS)
    (TOOLS / "toolcrib.json").write_bytes(old)
    crib.sync(TOOLS)
    assert snapshot(TOOLS) == whole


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
    assert ids(crib.export("quadruple", "double", to=TOOLS)) == ["double@1.0.2", "quadruple@1.0.0"]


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
    assert ids(crib.export("quadruple", to=TOOLS)) == ["double@2.0.0", "quadruple@2.0.0"]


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


def test_sync_stays_within_the_major(crib):
    double(crib)
    quadruple(crib)
    crib.export("quadruple", to=TOOLS)
    assert alone("from tools import double; print(double('a'))") == "aa"
    double(crib, "2 + n", "1.0.1")
    double(crib, "n + n", "1.1.0", reason="minor: better")
    double(crib, "n * 3", "1.2.0")
    fail(crib, "double@1.2.0")
    double(crib, "n * 4", "2.0.0", reason="major: it quadruples")
    before = snapshot(TOOLS)
    checked = crib.sync(TOOLS, check=True)
    assert snapshot(TOOLS) == before

    synced = crib.sync(TOOLS)
    assert synced == checked
    assert synced.changes == (Move("double", "1.0.0", "1.1.0", "minor: better"),)
    assert "-    return n * 2\n+    return n + n\n" in synced.diff
    assert "double@2.0.0 is a new major version (it quadruples)" in synced.notes[0]
    assert "double@1.2.0 was passed over" in synced.notes[1]
    assert not list(TOOLS.glob("__pycache__/_double.*"))
    assert crib.sync(TOOLS, check=True).was_current


def test_sync_keeps_a_name_that_the_project_may_import(crib):
    double(crib)
    quadruple(crib)
    crib.export("quadruple", to=TOOLS)
    part(crib, "def quadruple(n):\n    return n * 4", version="1.0.1")
    assert ids(crib.sync(TOOLS)) == ["double@1.0.0", "quadruple@1.0.1"]


def test_sync_mentions_a_yanked_version_and_never_goes_back(crib):
    double(crib)
    double(crib, "n + n", "1.0.1")
    crib.export("double", to=TOOLS)
    crib.yank("double@1.0.1")
    synced = crib.sync(TOOLS, check=True)
    assert synced.was_current and "double@1.0.1 is yanked" in synced.notes[0]


def test_other_code_under_the_same_id_is_refused(crib, other):
    double(crib)
    double(other, "n + n")
    crib.export("double", to=TOOLS)
    for attempt in (lambda: other.sync(TOOLS, check=True), lambda: other.export("double", to=TOOLS)):
        with pytest.raises(ConflictError, match="other code"):
            attempt()


def test_a_registry_that_lacks_the_export_can_still_check_it(crib, other):
    double(crib)
    crib.export("double", to=TOOLS)
    checked = other.sync(TOOLS, check=True)
    assert checked.was_current and "Not in this registry" in checked.notes[0]
    double(other, "n * 3", "1.1.0", "double(1) == 3")
    with pytest.raises(ConflictError, match="add tools --update"):
        other.sync(TOOLS)


def test_a_manifest_cannot_have_a_requirement_installed_by_a_sync(crib, other):
    part(crib, "LIMIT = 1", requirements=("left-pad",))
    double(crib)
    crib.export("LIMIT", "double", to=TOOLS)
    double(other)
    double(other, "n + n", "1.1.0")
    other.prune()
    with pytest.raises(ConflictError, match="has requirements and is not in this registry"):
        other.sync(TOOLS)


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
    assert ids(shipment) == ["ONE@1.0.1", "double@2.0.0"]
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


def test_a_check_needs_no_cache_folder_and_an_export_says_that_it_does(crib, monkeypatch):
    double(crib)
    crib.export("double", to=TOOLS)
    Path("file").touch()
    monkeypatch.setenv("TOOLCRIB_HOME", str(Path("file").absolute()))
    assert crib.sync(TOOLS, check=True).was_current
    with pytest.raises(SurroundingsError, match="TOOLCRIB_HOME"):
        crib.export("double", to=TOOLS)


def test_exports_to_ever_new_folders_do_not_pile_up_locks(crib):
    double(crib)
    for n in range(40):
        crib.export("double", to=f"tools{n}")
    assert len(list(Path("toolcrib-home/cache/exports").iterdir())) <= 16

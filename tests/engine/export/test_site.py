"""An export's folder: where it may be, and that nothing in it is damaged."""

import errno
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from exports import define
from parts import TOOLS, alone, shipped, snapshot

from toolcrib.registry.errors import ConflictError, InputError, SurroundingsError


def double(crib, body="n * 2"):
    define(crib, "double", body)


@pytest.mark.parametrize("name", ["my-tools", "2tools", "class", "json", "tests", "a.b", "mine"])
def test_a_folder_that_would_not_import_or_would_shadow_is_refused(crib, name):
    double(crib)
    Path("mine.py").touch()
    with pytest.raises(InputError, match=r"cannot import|shadow"):
        crib.export("double", to=name)
    assert not Path(name).exists()


def test_nothing_is_written_through_a_link_that_leads_out(crib):
    double(crib)
    crib.export("double", to=TOOLS)
    Path("elsewhere").mkdir()
    (TOOLS / "tests").symlink_to("../elsewhere")
    define(crib, "half", "n // 2", "half(2) == 1")
    with pytest.raises(InputError, match="leads out of the export"):
        crib.export("half", to=TOOLS)
    assert not snapshot(Path("elsewhere"))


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
    assert shipped(crib.export("double", to=TOOLS)) == ["double@1.0.0"]


def test_edits_and_own_files_are_never_overwritten(crib):
    double(crib)
    define(crib, "distance", "abs(n)")
    crib.export("double", to=TOOLS)
    (TOOLS / "_distance.py").write_text("mine")
    before = snapshot(TOOLS)
    with pytest.raises(ConflictError, match=r"_distance\.py is a file of your own"):
        crib.export("distance", to=TOOLS)
    assert snapshot(TOOLS) == before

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
    define(crib, "distance", "abs(n)")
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


def test_an_export_that_was_emptied_keeps_no_folder_and_can_be_filled_again(crib):
    define(crib, "distance", "abs(n)", "distance(-1) == 1")
    crib.export("distance", to=TOOLS)
    crib.export(to=TOOLS, remove=["distance"])
    assert not (TOOLS / "tests").exists()
    assert shipped(crib.export("distance", to=TOOLS)) == ["distance@1.0.0"]


def test_a_sync_from_inside_the_folder_or_through_a_link_keeps_both(crib, monkeypatch):
    double(crib)
    crib.export("double", to=TOOLS)
    Path("link").symlink_to(TOOLS)
    double(crib, "n + n")
    crib.sync("link")
    assert Path("link").is_symlink() and "n + n" in (TOOLS / "_double.py").read_text()
    double(crib, "2 * n")
    monkeypatch.chdir(TOOLS)
    crib.sync(".")
    assert "2 * n" in Path("_double.py").read_text()


def test_an_interrupted_update_in_place_is_no_edit(crib, monkeypatch):
    double(crib)
    crib.export("double", to=TOOLS)
    double(crib, "n + n")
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
    double(crib, "2 * n")
    assert [(move.old, move.new) for move in crib.sync(TOOLS).changes] == [("1.0.1", "1.0.2")]
    assert alone("from tools import double; print(double(1))") == "2"


def test_a_killed_update_is_finished_by_the_next(crib):
    double(crib)
    crib.export("double", to=TOOLS)
    old = (TOOLS / "toolcrib.json").read_bytes()
    double(crib, "n + n")
    crib.sync(TOOLS)
    whole = snapshot(TOOLS)
    (TOOLS / "toolcrib.json").write_bytes(old)
    crib.sync(TOOLS)
    assert snapshot(TOOLS) == whole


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
    for n in range(20):
        crib.export("double", to=f"tools{n}")
    assert len(list(Path("toolcrib-home/cache/exports").iterdir())) <= 16

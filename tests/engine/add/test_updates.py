"""`add --update`: which versions an edit makes, which tests it runs, and whose files they are."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from projects import DOUBLE, QUAD, TEST_DOUBLE, TEST_QUAD, add, edit, labels, news, reasons, run_pytest, write

from toolcrib.engine.events import Progress
from toolcrib.planner import InputError

HALF = "def half(n):\n    return n / 2\n"
SUMS = f"{DOUBLE}\n\n{QUAD}\n\n{HALF}"
TESTS = (
    f"import mod\nfrom mod import *\n{TEST_DOUBLE}{TEST_QUAD}def test_half():\n    assert half(3) == 1.5\n"
)


def update(crib, path="mod.py", **options):
    return crib.add(Path(path), update=True, **options)


def test_an_edit_renumbers_and_retests_only_what_reaches_it(crib, seen):
    add(crib, SUMS, TESTS)
    edit("mod.py", "n * 2", "n + n")
    seen.clear()
    assert news(update(crib)) == ["double@1.0.1", "quad@1.0.1"]
    assert max(each.done for each in seen if isinstance(each, Progress) and each.unit == "tests") == 2
    edit("mod.py", "def double", '"""Sums."""\n\n\ndef double')
    assert news(update(crib)) == []


def test_a_snapshot_that_changes_one_file_of_a_hundred_stores_one_file(crib):
    def count_files():
        with closing(sqlite3.connect("registry.db")) as database:
            return database.execute("SELECT count(*) FROM contents").fetchone()[0]

    write({f"big/m{n}.py": f"def f{n}():\n    return {n}\n" for n in range(99)} | {"big/__init__.py": ""})
    crib.add(Path("big"))
    before = count_files()
    edit("big/m7.py", "return 7", "return 3 + 4")
    assert news(update(crib, "big")) == ["f7@1.0.1"]
    assert (before, count_files()) == (100, 101)


def test_an_edited_test_binds_until_it_is_retired_and_needs_no_flag_to_come_along(crib):
    add(crib, SUMS, TESTS)
    edit("mod.py", "n / 2", "n // 2")
    edit("mod.py", "n * 2", "n + n")
    edit("test_mod.py", "1.5", "1")
    refused = update(crib)
    assert refused.failures[0].hint.endswith("--retire test_half") and crib.get("double").version == "1.0.0"
    assert news(update(crib, retire=["test_half"])) == ["double@1.0.1", "quad@1.0.1", "half@2.0.0"]
    assert crib.get("half").evidence == "user-tested" and "half(3) == 1\n" in crib.get("half").test_code


@pytest.mark.parametrize(
    ("source", "tests"),
    [
        (
            "def _cap(n):\n    return min(n, 10)\ndef size(n):\n    return _cap(n)\n",
            "def test_a():\n    assert mod.size(1) == 1\ndef test_b():\n    assert mod._cap(50) == 10\n",
        ),
        (
            "import functools\n@functools.cache\ndef size(n):\n    return min(n, 10)\n",
            "def test_a():\n    assert mod.size(50) > 1\ndef test_b():\n    assert mod.size(50) == 10\n",
        ),
    ],
    ids=["a private helper", "a cached result"],
)
def test_an_update_is_held_to_a_test_that_rests_on_it_unseen(crib, source, tests):
    add(crib, source, f"import mod\n{tests}")
    edit("mod.py", "10", "20")
    assert update(crib).failures[0].hint.endswith("--retire test_b")
    assert crib.get("size").version == "1.0.0"


def test_a_default_is_judged_by_its_value_and_not_its_name(crib):
    add(crib, "_W = 8\ndef pad(s, width=_W):\n    return s.ljust(width)\n")
    edit("mod.py", "_W", "_WIDTH")
    assert news(update(crib)) == ["pad@1.0.1"]
    edit("mod.py", "8", "4")
    assert news(update(crib)) == ["pad@2.0.0"]


def test_a_deleted_definition_is_yanked(crib):
    add(crib, SUMS)
    edit("mod.py", HALF, "")
    with pytest.raises(InputError, match="--update"):
        crib.add(Path("mod.py"))
    assert "yanked" in reasons(update(crib).skipped)["half"]
    assert [each.key for each in crib.list()] == ["double", "quad"] and crib.get("half@1.0.0").yanked


def test_a_stale_file_never_undoes_a_newer_fix(crib):
    add(crib, SUMS)
    crib.add(DOUBLE.replace("n * 2", "n + n"), update=True)
    edit("mod.py", "n / 2", "n * 0.5")
    merged = update(crib)
    assert news(merged) == ["half@1.0.1"] and "newer changes" in reasons(merged.skipped)["mod.py"]
    edit("mod.py", "n * 2", "2 * n")
    with pytest.raises(InputError, match=r"(?s)stale.*\+    return n \+ n"):
        update(crib)
    assert "n + n" in crib.get("double").source_code
    with pytest.raises(InputError, match=r"`toolcrib sync mod\.py --force`"):
        update(crib)
    crib.sync("mod.py", force=True)
    assert news(update(crib)) == []
    edit("mod.py", "n + n", "2 * n")
    assert news(update(crib)) == ["double@1.0.2", "quad@1.0.2"]


def test_a_clone_is_the_same_unit_and_another_project_is_not(crib):
    write({"one/utils.py": SUMS, "other/utils.py": DOUBLE.replace("n * 2", "n << 1"), "other/setup.py": ""})
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-mFirst"]):
        subprocess.run(["git", *arguments], cwd="one", check=True, capture_output=True)
    shutil.copytree("one", "two")
    crib.add(Path("one/utils.py"))
    edit("one/utils.py", "n / 2", "n * 0.5")
    update(crib, "one/utils.py")
    edit("two/utils.py", "n * 2", "n + n")
    assert news(update(crib, "two/utils.py")) == ["double@1.0.1", "quad@1.0.1"]
    assert "0.5" in crib.get("half").source_code
    assert news(update(crib, "other/utils.py")) == ["utils_2.double@1.0.0"]


def test_a_file_takes_over_lone_components_with_their_numbers_and_tests(crib):
    crib.add(DOUBLE, tests=TEST_DOUBLE)
    crib.add(HALF, tests="assert half(3) == 1.5")
    write({"double.py": f"{DOUBLE}\n\n{HALF.replace('/', '//')}"})
    assert "got 1, wanted 1.5" in update(crib, "double.py").failures[0].reason
    edit("double.py", "n // 2", "n * 0.5")
    result = update(crib, "double.py")
    assert news(result) == ["double@1.0.1", "half@1.0.1"]
    assert labels(result) == {"double": "user-tested", "half": "user-tested"}


def test_a_file_with_some_of_a_units_names_is_spliced_into_it(crib):
    add(crib, SUMS, TESTS)
    write({"fix.py": HALF.replace("n / 2", "n * 0.5")})
    assert news(update(crib, "fix.py")) == ["half@1.0.1"]
    crib.export(to="out", flat=True)
    assert Path("out/mod.py").read_text() == SUMS.replace("n / 2", "n * 0.5")


def test_a_file_with_a_lone_components_earlier_code_does_not_undo_its_fix(crib):
    crib.add(DOUBLE, tests=TEST_DOUBLE)
    crib.add(HALF)
    crib.add(DOUBLE.replace("n * 2", "n + n"), update=True)
    write({"mod.py": f"{DOUBLE}\n\n{HALF}"})
    with pytest.raises(InputError, match=r"(?s)stale.*toolcrib yank double@1\.0\.1"):
        update(crib)
    crib.yank("double@1.0.1")
    assert news(update(crib)) == ["double@1.0.2", "half@1.0.1"]


def test_the_users_test_file_takes_the_name_of_one_that_toolcrib_made(crib):
    write({"mod.py": SUMS})
    crib.add(Path("mod.py"), tests=TEST_DOUBLE + TEST_QUAD)
    mine = f"from mod import double\n{TEST_DOUBLE}"
    assert add(crib, SUMS, mine).ok
    crib.export("mod", to="out", flat=True)
    assert Path("out/test_mod.py").read_text() == mine and run_pytest("out") == "2 passed"


def test_a_moved_folder_may_have_gained_a_module_and_undoes_no_fix(crib):
    write({"mod.py": SUMS, "test_mod.py": TESTS}, "one")
    crib.add(Path("one"))
    crib.add(DOUBLE.replace("n * 2", "n + n"), update=True)
    shutil.move("one", "two")
    edit("two/mod.py", "n / 2", "n * 0.5")
    write({"two/more.py": "def third(n):\n    return n / 3\n"})
    assert sorted(news(update(crib, "two"))) == ["half@1.0.1", "third@1.0.0"]


def test_files_that_were_added_apart_may_be_edited_as_they_become_a_folder(crib):
    write({"a.py": DOUBLE, "b.py": HALF, "test_a.py": f"from a import double\n{TEST_DOUBLE}"}, "code")
    crib.add(Path("code/a.py"), tests=Path("code/test_a.py"))
    crib.add(Path("code/b.py"))
    edit("code/a.py", "n * 2", "n * 3")
    assert "got 9, wanted 6" in update(crib, "code").failures[0].reason
    edit("code/a.py", "n * 3", "n + n")
    assert "double@1.0.1" in news(update(crib, "code"))

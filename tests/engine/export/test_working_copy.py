"""An export is the user's to edit: `add --update` takes the edit in, and `sync` then has nothing to say."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from exports import add_files, define, edit, run_pytest, take, write
from parts import TOOLS, alone, snapshot

from toolcrib.registry.errors import ConflictError, InputError

FILES = {
    "tax.py": """\
        RATE = 19


        class Bill:
            pass


        def tax(net):
            return net * RATE // 100


        def label(n):
            return str(n)
        """,
    "test_tax.py": """\
        from tax import Bill, label, tax


        def test_tax():
            assert tax(100) == 19 and Bill()


        def test_label():
            assert label(1) == '1'
        """,
}
CODE, TESTS = TOOLS / "_tax.py", TOOLS / "tests/test_tax.py"


@pytest.fixture(autouse=True)
def exported(crib):
    add_files(crib, FILES, "tax.py", "test_tax.py")
    crib.export("tax.*", to=TOOLS)


def test_a_new_rate_with_its_tests_leaves_the_folder_in_step(crib):
    edit(CODE, "19", "7")
    edit(TESTS, "== 19", "== 7")
    with pytest.raises(ConflictError, match=r"add tools --update"):
        crib.sync(TOOLS)
    with pytest.raises(ConflictError, match="Pass --update"):
        crib.add(TOOLS)
    assert "--retire test_tax" in crib.add(TOOLS, update=True).failures[0].hint
    edited = snapshot(TOOLS)
    taken = take(crib, TOOLS, retire=["test_tax"])
    assert "tax@2.0.0" in taken and not any(id_.startswith(("Bill", "label")) for id_ in taken)
    assert snapshot(TOOLS) | {"toolcrib.json": b""} == edited | {"toolcrib.json": b""}
    assert crib.get("tax").evidence == "user-tested"


def test_the_old_source_file_does_not_undo_a_fix_that_came_through_the_export(crib):
    edit(CODE, "net * RATE", "RATE * net")
    assert take(crib, TOOLS) == ["tax@1.0.1"]
    edit("src/tax.py", "str(n)", "format(n)")
    assert crib.add(Path("src/tax.py"), update=True).ok
    crib.sync(TOOLS)
    assert "RATE * net" in CODE.read_text() and "format(n)" in CODE.read_text()


def test_an_edit_of_a_stale_folder_is_merged(crib):
    edit("src/tax.py", "str(n)", "format(n)")
    assert crib.add(Path("src/tax.py"), update=True).ok
    assert take(crib, TOOLS) == [] and crib.get("label").version == "1.0.1"
    shutil.copytree(TOOLS, "stale/tools")
    edit(CODE, "format(n)", "repr(n)")
    assert take(crib, TOOLS) == ["label@1.0.2"]
    edit("stale/tools/_tax.py", "net * RATE", "RATE * net")
    assert take(crib, "stale/tools") == ["tax@1.0.1"]
    assert "repr(n)" in Path("stale/tools/_tax.py").read_text()


def test_an_edit_of_the_same_lines_is_refused_and_the_advice_works(crib):
    edit("src/tax.py", "str(n)", "format(n)")
    assert crib.add(Path("src/tax.py"), update=True).ok
    edit(CODE, "str(n)", "repr(n)")
    assert "sync tools --force" in crib.add(TOOLS, update=True).failures[0].hint
    crib.sync(TOOLS, force=True)
    assert "repr(n)" in (TOOLS / "_tax.py.orig").read_text()
    edit(CODE, "format(n)", "repr(n)")
    assert take(crib, TOOLS) == ["label@1.0.2"]


def test_undoing_an_edit_is_an_edit(crib):
    for old, new, id_ in [("str(", "repr(", "1.0.1"), ("repr(", "str(", "1.0.2"), ("str(", "repr(", "1.0.3")]:
        edit(CODE, old, new)
        assert take(crib, TOOLS) == [f"label@{id_}"]


def test_a_definition_is_renamed_and_another_deleted(crib):
    edit(CODE, "def label", "def caption")
    edit(CODE, "class Bill:\n    pass\n\n\n", "")
    write(
        {TESTS: "from .._tax import caption, tax\n\n\ndef test_it():\n    assert caption(tax(100)) == '19'\n"}
    )
    assert take(crib, TOOLS) == ["caption@1.0.0"]
    assert alone("import tools; print(tools.__all__)") == "['RATE', 'caption', 'tax']"


def test_a_file_is_renamed(crib):
    CODE.rename(TOOLS / "duty.py")
    edit(TESTS, ".._tax", "..duty")
    take(crib, TOOLS)
    assert not CODE.exists() and "2 passed" in run_pytest(TOOLS)
    assert alone("from tools.duty import tax; print(tax(100))") == "19"


def test_new_tests_helpers_and_modules_are_taken_and_stay_as_written(crib):
    new = {
        "tests/test_more.py": "from tools import label\n\nfrom .cases import TWO\n\n\n"
        "def test_two(two):\n    assert label(two) == TWO\n",
        "tests/cases.py": "TWO = '2'\n",
        "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n",
        "digits.py": "def spell(n):\n    return str(n)\n",
        "scratch.py": "def unused():\n    pass\n",
    }
    write(new, TOOLS)
    edit(CODE, "str(n)", "spell(n)")
    edit(CODE, "RATE = 19", "from .digits import spell\n\nRATE = 19")
    assert take(crib, TOOLS) == ["label@1.0.1", "spell@1.0.0"]
    assert snapshot(TOOLS).items() >= {(path, text.encode()) for path, text in new.items()}
    crib.export("label", to="again")
    assert "3 passed" in run_pytest("again") and not Path("again/scratch.py").exists()


def test_a_deleted_test_file_stays_deleted(crib):
    TESTS.unlink()
    assert crib.sync(TOOLS, check=True).edited == ("tests/test_tax.py",)
    take(crib, TOOLS)
    assert not TESTS.exists() and crib.get("tax").evidence == "untested"


def test_a_deleted_module_is_restored_by_sync_or_taken_out_by_add(crib):
    before = snapshot(TOOLS)
    CODE.write_text("broken(")
    CODE.unlink()
    crib.sync(TOOLS)
    assert snapshot(TOOLS) == before
    CODE.unlink()
    assert take(crib, TOOLS) == [] and not crib.get("tax").yanked
    assert alone("import tools; print(tools.__all__)") == "[]" and not TESTS.exists()


def test_a_formatters_work_stays(crib):
    pytest.importorskip("ruff")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--line-length=50", "-nq", TOOLS], check=True)
    formatted = snapshot(TOOLS)
    take(crib, TOOLS)
    assert snapshot(TOOLS) | {"toolcrib.json": b""} == formatted | {"toolcrib.json": b""}


def test_own_lines_in_a_generated_file_are_never_lost(crib):
    edit(TOOLS / "__init__.py", "from typing", "__version__ = '1'\nfrom typing")
    assert crib.sync(TOOLS, check=True).edited == ("__init__.py",)
    with pytest.raises(ConflictError, match="lines of your own"):
        crib.sync(TOOLS)
    crib.sync(TOOLS, force=True)
    assert "__version__" in (TOOLS / "__init__.py.orig").read_text()


@pytest.mark.parametrize(("folder", "flat", "code"), [("tax", False, "__init__.py"), ("lib", True, "tax.py")])
def test_the_other_layouts_take_edits_too(crib, folder, flat, code):
    crib.export("tax.*", to=folder, flat=flat)
    edit(Path(folder, code), "str(n)", "repr(n)")
    write(
        {"test_more.py": "from tax import label\n\n\ndef test_two():\n    assert label(2) == '2'\n"}, folder
    )
    assert take(crib, folder) == ["label@1.0.1"] and "test_two" in crib.get("label").test_code


def test_dependents_in_the_folder_are_verified_with_an_edit(crib):
    define(crib, "double", "n * 2", "double(2) == 4")
    define(crib, "quadruple", "double(double(n))", "quadruple(-1) == -4")
    crib.export("quadruple", to=TOOLS)
    edit(TOOLS / "_double.py", "n * 2", "abs(n) * 2")
    assert not crib.add(TOOLS, update=True).ok and crib.get("double").version == "1.0.0"
    edit(TOOLS / "_double.py", "abs(n) * 2", "n + n")
    assert take(crib, TOOLS) == ["double@1.0.1", "quadruple@1.0.1"]


def test_a_manifests_word_installs_nothing_and_earns_no_label(crib, other):
    edit(
        TOOLS / "toolcrib.json",
        '"module": "tax", "test',
        '"requirements": ["left-pad"], "module": "tax", "test',
    )
    assert "--with left-pad" in other.add(TOOLS).failures[0].hint
    edit(TOOLS / "toolcrib.json", '"requirements": ["left-pad"], ', "")
    assert other.add(TOOLS).ok and other.get("tax").evidence == "self-tested"
    assert other.add(TOOLS, mine=True).ok and other.get("tax").evidence == "user-tested"


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("toolcrib.json", '"tax.py": "', '"../tax.py": "', "not a sound manifest"),
        ("toolcrib.json", '"tax@', '"../tax@', "not a sound manifest"),
        ("toolcrib.json", '"layout"', "layout", "not a sound manifest"),
        ("toolcrib.json", '"format": 3', '"format": 4', "Upgrade toolcrib"),
        ("_tax.py", "// 100", "//", r"_tax\.py, line 9"),
        ("tests/test_tax.py", "from ..", "import tools\nfrom ..", "from tools import NAME"),
    ],
)
def test_a_damaged_folder_is_explained(crib, path, old, new, message):
    edit(TOOLS / path, old, new)
    with pytest.raises(InputError, match=message):
        crib.add(TOOLS, update=True)


def test_new_tests_may_import_new_names_from_the_package_or_a_new_module(crib):
    define(crib, "double", "n * 2", "double(2) == 4")
    crib.export("double", to=TOOLS)
    edit(CODE, "def label", "def gross(net):\n    return net + tax(net)\n\n\ndef label")
    files = {
        "tests/test_new.py": "from tools import gross\ndef test_gross():\n    assert gross(100) == 119\n",
        "tests/test_extra.py": "from tools.extra import five\ndef test_five():\n    assert five() == 5\n",
        "extra.py": "def five():\n    return 5\n",
    }
    write(files, TOOLS)
    assert sorted(take(crib, TOOLS, mine=True)) == ["five@1.0.0", "gross@1.0.0"]
    assert {crib.get(name).evidence for name in ("five", "gross")} == {"user-tested"}
    assert alone("from tools import five, gross; print(gross(100) + five())") == "124"


def test_a_yanked_version_that_a_newer_neighbour_holds_in_the_file_has_a_way_out(crib):
    edit(CODE, "str(n)", "repr(n)")
    take(crib, TOOLS)
    edit(CODE, "net * RATE", "RATE * net")
    take(crib, TOOLS)
    crib.yank("label@1.0.1")
    assert "`toolcrib upgrade label`" in crib.sync(TOOLS).notes[0]
    assert crib.upgrade("label").ok and not crib.sync(TOOLS).notes
    assert "str(n)" in CODE.read_text() and "RATE * net" in CODE.read_text()


def test_an_edit_of_an_original_test_file_that_the_export_renamed_is_not_passed_over(crib):
    TESTS.rename(TESTS.with_name("test_vat.py"))
    take(crib, TOOLS)
    assert crib.add(Path("src/tax.py"), update=True).ok
    edit("src/test_tax.py", "label(1) == '1'", "label(2) == '2'")
    with pytest.raises(ConflictError, match=r"test_tax\.py is stale"):
        crib.add(Path("src/tax.py"), update=True)

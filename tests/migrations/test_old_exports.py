"""Exports of manifest formats 1 and 2 after people have worked in them.

`merged`, in `format_3_dice.tar.gz`, is what git made of two branches that each had a `test_port@1.0.1`.
"""

import json
import shutil
from pathlib import Path

import pytest
from parts import alone, snapshot
from replies import ids

from toolcrib.registry.errors import ConflictError, InputError

TOOLS = Path("mytools")


@pytest.fixture(autouse=True)
def exports(unpack):
    unpack("format_3_exports.tar.gz")


@pytest.fixture
def location(tmp_path):
    """The other files here open the same registries on PostgreSQL too."""
    return str(tmp_path / "registry.db")


def edit(path, old, new):
    text = (TOOLS / path).read_text("utf-8")
    assert old in text
    (TOOLS / path).write_text(text.replace(old, new), "utf-8")


def refuse_sync(crib, advice, folder=TOOLS):
    before = snapshot(folder)
    with pytest.raises(ConflictError, match=advice):
        crib.sync(folder)
    assert snapshot(folder) == before


def assert_syncs(crib, folder=TOOLS):
    crib.sync(folder)
    assert json.loads((folder / "toolcrib.json").read_text("utf-8"))["format"] > 2
    assert crib.sync(folder, check=True).was_current


def test_a_teammate_adds_it_first_and_its_tests_are_the_exports(crib):
    refuse_sync(crib, "toolcrib add mytools --update`")
    assert "morse.encode@1.0.0" in ids(crib.add(TOOLS))
    assert {each.evidence for each in crib.list()} == {"self-tested"}
    assert {each.outcome for each in crib.add(TOOLS).components} == {"reused"}
    assert crib.add(TOOLS, mine=True).ok
    assert (crib.get("slugify").evidence, crib.get("check").evidence) == ("user-tested", "self-tested")
    assert_syncs(crib)


@pytest.mark.parametrize("registry", ["old", "crib"])
def test_edited_code_is_stored_and_stays(old, crib, registry):
    crib = old if registry == "old" else crib
    edit("_slugify.py", "suit a URL", "suit any URL")
    edit("_rate_const.py", "20", "2 * 10")
    refuse_sync(crib, "toolcrib add mytools --update")
    with pytest.raises(ConflictError, match="--update"):
        crib.add(TOOLS)
    assert crib.add(TOOLS, update=True).ok
    assert crib.get("slugify").id == "slugify@1.0.1"
    assert crib.get("Basket").dependencies == (crib.get("RATE").id,) != ("RATE@1.0.0",)
    assert_syncs(crib)
    assert b"suit any URL" in b"".join(snapshot(TOOLS).values())
    assert alone("from mytools import Basket; print(Basket([10]).total())") == "12"


def test_an_edit_of_a_stale_file_is_merged_with_the_newer_version(old):
    edit("_words.py", ">>> words(", ">>> words(text=")
    assert old.add(TOOLS, update=True).ok
    assert all(text in old.get("words").source_code for text in ("words(text=", "shortest"))
    assert_syncs(old)


def test_one_that_cannot_be_merged_is_refused_with_advice_that_works(old):
    edit("_checksum.py", "sum(data)\n", "sum(data, 0)\n")
    [failure] = old.add(TOOLS, update=True).failures
    assert "sync mytools --force" in failure.hint
    old.sync(TOOLS, force=True)
    assert "sum(data, 0)" in (TOOLS / "_checksum.py.orig").read_text()
    assert_syncs(old)
    assert old.get("checksum").id == "checksum@1.0.1"


def test_it_syncs_after_the_original_file_was_added_again(dice):
    assert dice.add(Path("merged")).ok
    file = Path("project/dice.py")
    with pytest.raises(ConflictError, match=r"stale: it has the code of test_port@1\.0\.0"):
        dice.add(file, update=True)
    file.write_text(file.read_text().replace("0 < port < 65536", "port in range(1, 2**16)"))
    assert dice.add(file, tests=Path("project/tests"), update=True).ok
    shutil.copytree("merged", "later")
    shutil.copytree("merged", "edited")
    Path("edited/_test_port.py").write_text("def test_port(port):\n    return 0 < port <= 2**16 - 1\n")
    assert "sync edited --force" in dice.add(Path("edited"), update=True).failures[0].hint
    dice.sync("edited", force=True)
    assert "range" in dice.get("test_port").source_code and Path("edited/_test_port.py.orig").exists()
    for name in ("merged", "later"):
        assert_syncs(dice, Path(name))
        assert (
            alone(f"from {name} import roll; from {name}.dice import SIDES; print(roll() <= SIDES)") == "True"
        )
        dice.prune()


def test_an_edit_is_held_to_the_stored_tests(old):
    edit("_slugify.py", '"-"', '"_"')
    assert not old.add(TOOLS, update=True).ok
    assert old.get("slugify").version == "1.0.0"


def test_an_added_test_and_edited_data_are_stored_and_stay(old):
    test = "def test_both():\n    assert words(slugify('A b')) == ['a', 'b']\n"
    edit("tests/test_slugify__user1.py", "import slugify\n", f"import slugify, words\n\n\n{test}")
    edit("tests/support_c429dbf5/tests/helpers.py", "    return", "    # One a line.\n    return")
    tests = old.get("slugify").verification.tests
    refuse_sync(old, "--update")
    assert old.add(TOOLS, update=True, mine=True).ok
    assert (old.get("slugify").id, old.get("slugify").verification.tests) == ("slugify@1.0.0", tests + 1)
    assert_syncs(old)
    assert all(text in b"".join(snapshot(TOOLS).values()) for text in (b"test_both", b"# One a line."))


def test_an_edited_test_file_replaces_no_other_and_is_not_called_the_users(old):
    (TOOLS / "tests/test_account_type__model1.py").unlink()
    edit("tests/test_account_type__model2.py", "def test", "# Checked by hand.\ndef test")
    edit(
        "tests/test_slugify__user1.py",
        "def test",
        "def test_theirs():\n    assert slugify('a')\n\n\ndef test",
    )
    assert old.add(TOOLS, update=True).ok
    assert all(text in old.get("Account").test_code for text in ("has_its_shape", "Checked by hand"))
    authors = {test: suite.author for suite in old.get("slugify").suites for test in suite.tests}
    assert authors == {"test_slugify": "user", "test_theirs": "export"}


def test_a_teammates_doubt_stays_in_the_manifest(old):
    doubt = {"kind": "open", "text": "Is it ASCII?", "call": "", "answer": "", "others": []}
    edit("toolcrib.json", '"slugify": {', f'"slugify": {{"doubts": [{json.dumps(doubt)}], ')
    assert_syncs(old)
    assert doubt["text"] in (TOOLS / "toolcrib.json").read_text("utf-8")


def test_an_edit_of_data_whose_tests_cannot_be_read_is_not_written_over(old):
    (TOOLS / "tests/support_c429dbf5/tests/data/logo.bin").unlink()
    edit("tests/support_c429dbf5/tests/helpers.py", "    return", "    # One a line.\n    return")
    refuse_sync(old, "helpers.py has lines of your own")


def test_code_that_is_stored_as_part_of_a_module_is_known(crib):
    Path("text.py").write_bytes((TOOLS / "_words.py").read_bytes())
    assert crib.add(Path("text.py")).ok
    assert crib.add(TOOLS).ok
    assert crib.get("slugify").dependencies == ("words@1.0.0",) and crib.get("words").unit == "text"
    refuse_sync(crib, "test_words__user1.py has lines of your own")
    crib.sync(TOOLS, force=True)
    assert alone("from mytools import slugify; print(slugify('A b'))") == "a-b"


def test_nothing_is_stored_on_a_file_that_is_missing(crib):
    (TOOLS / "_words.py").unlink()
    with pytest.raises(InputError, match=r"_words\.py is missing, and slugify needs it"):
        crib.add(TOOLS, update=True)
    assert "slugify" not in [each.key for each in crib.list()]


def test_a_backups_later_version_keeps_the_tests_that_were_added_here(crib):
    assert crib.add(TOOLS).ok
    tests = "def test_empty():\n    assert checksum(b'') == 0\n"
    assert crib.add(crib.get("checksum").source_code, tests=tests, update=True).ok
    assert crib.add(Path("backup")).ok
    assert crib.get("checksum").version == "1.0.1" and "test_empty" in crib.get("checksum").test_code


def test_the_users_own_lines_and_files_are_not_lost(old):
    (TOOLS / "notes.py").write_text("MINE = 1\n")
    edit("__init__.py", "__all__", "from .notes import MINE\n__all__")
    refuse_sync(old, "lines of your own")
    (TOOLS / "__init__.py").rename("mine.py")
    assert_syncs(old)
    assert (TOOLS / "notes.py").exists()


def test_other_line_endings_are_no_edit(old):
    for path in (path for path in TOOLS.rglob("*.py")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert_syncs(old)


def test_it_syncs_after_its_versions_were_pruned(old):
    assert "checksum@1.0.0" in [each.id for each in old.prune()]
    assert "checksum@1.0.1" in [each.id for each in old.sync(TOOLS).components]


def test_a_merged_export_gives_the_code_that_its_files_hold(dice):
    merged = Path("merged")
    refuse_sync(dice, "toolcrib add merged", merged)
    assert "test_port@1.0.1" in ids(dice.add(merged))
    assert "<= 65535" in dice.get("test_port").source_code
    assert dice.get("test_port").evidence == "user-tested"
    assert_syncs(dice, merged)
    assert alone("from merged import roll_twice, random, test_port; print(test_port(65535))") == "True"


def test_a_namesake_is_not_taken_for_the_same_component(crib):
    tests = "def test_it():\n    assert double('a') == 'aa'\n"
    assert crib.add("def double(text):\n    return text + text\n", tests=tests).ok
    with pytest.raises(ConflictError, match=r"_double\.py has no ancestor in common"):
        crib.add(TOOLS, update=True)
    (TOOLS / "_double.py").rename("double.py")
    assert crib.add(TOOLS, update=True).ok
    assert ["text + text" in each.source_code for each in crib.history("double")] == [True]


def test_a_backup_is_rewritten_only_once_its_history_is_stored(crib):
    backup = Path("backup")
    assert crib.add(TOOLS).ok
    refuse_sync(crib, "toolcrib add backup", backup)
    assert crib.add(backup, update=True).ok
    assert_syncs(crib, backup)
    assert '"version words@1.1.1"' in (backup / "toolcrib.json").read_text("utf-8")
    assert alone("from backup import encode; print(encode('sos'))") == "fbf"


def test_a_manifests_word_installs_nothing(other, unpack):
    unpack("format_1.tar.gz")
    edit("toolcrib.json", '"requirements": []', '"requirements": ["attrs"]')
    result = other.add(TOOLS)
    assert not result.components and "--with attrs" in result.failures[0].hint


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ('"support_c429dbf5/tests/.keep"', '"../../../keep"'),
        ('"names": ["even", "odd"]', '"names": ["even", "import os"]'),
        ('"module": "parity"', '"module": 7'),
        ('"RATE@1.0.0#b3955747a6"]', '"RATE"]'),
        ('"author": "user"', '"by": "user"'),
        ('"kind": "overruled"', '"kind": []'),
        ('"format": 2', '"format": "2"'),
    ],
)
def test_a_damaged_manifest_is_refused(crib, was, now):
    edit("toolcrib.json", was, now)
    with pytest.raises(InputError, match=r"toolcrib\.json"):
        crib.add(TOOLS)
    assert crib.count() == 0

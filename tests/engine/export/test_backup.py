"""`export --all`, and adding that folder to another registry."""

from dataclasses import replace
from pathlib import Path

import pytest
from exports import add_files, define, edit, take
from parts import TOOLS, fail, part, shipped, snapshot

from toolcrib.registry.component import Doubt
from toolcrib.registry.errors import ConflictError, InputError

SUMS = {
    "sums.py": "def one():\n    return 1\n\n\ndef two():\n    return 2\n\n\ndef spare():\n    return 0\n",
    "test_sums.py": "from sums import *\n\n\ndef test_one():\n    assert one() == 1\n\n\n"
    "def test_two():\n    assert two() == 2\n",
}


def list_facts(crib):
    versions = [each for key in ("one", "two", "spare", "double", "quadruple") for each in crib.history(key)]
    return [(replace(each, verification=None), each.evidence) for each in versions]


@pytest.fixture
def history(crib):
    add_files(crib, SUMS, "sums.py", "test_sums.py")
    for body in ("1 + 1", "3 - 1"):
        add_files(crib, {"sums.py": SUMS["sums.py"].replace("2", body)}, "sums.py", update=True)
    crib.yank("two@1.0.2")
    define(crib, "double", "n * 2", "double(2) == 4")
    define(crib, "quadruple", "double(double(n))", "quadruple(1) == 4")
    define(crib, "double", "m * 2", parameters="m")
    doubt = Doubt("open", "Why?", "one()", "1", ("3",))
    crib._store.record("one", crib.get("one").verification, doubts=[doubt])


def test_a_backup_is_restored_whole_under_the_same_ids(crib, other, history):
    shipment = crib.export(to=TOOLS)
    assert shipped(shipment) == ["double@2.0.0", "one@1.0.0", "spare@1.0.0", "two@1.0.1"]
    assert shipment.notes[0].startswith("quadruple@1.0.0 is kept in the manifest only: Two majors")
    before = snapshot(TOOLS)
    assert crib.sync(TOOLS).was_current and other.add(TOOLS, mine=True).ok
    assert list_facts(other) == list_facts(crib)
    assert other.export(to=TOOLS).was_current and snapshot(TOOLS) == before


def test_a_later_backup_brings_what_is_new(crib, other, history):
    crib.export(to=TOOLS)
    assert other.add(TOOLS).ok and other.get("one").evidence == "self-tested"
    for body in ("m + m", "2 * m"):
        define(crib, "double", body, parameters="m")
    crib.export(to=TOOLS)
    assert take(other, TOOLS) == ["double@2.0.1", "double@2.0.2"]


def test_what_fails_is_kept_in_the_manifest_only(crib, other):
    define(crib, "double", "n * 2", "double(2) == 4")
    define(crib, "quadruple", "double(double(n))", "quadruple(1) == 4")
    define(crib, "half", "n // 2", "half(4) == 2")
    fail(crib, "double")
    shipment = crib.export(to=TOOLS)
    assert shipped(shipment) == ["half@1.0.0"]
    assert [note.partition("@")[0] for note in shipment.notes] == ["double", "quadruple"]
    assert other.add(TOOLS).ok and other.call("quadruple", [2]).value == 8


def test_another_registrys_backup_is_not_written_over(crib, other):
    define(crib, "double", "n * 2")
    define(other, "half", "n // 2")
    crib.export(to=TOOLS)
    with pytest.raises(ConflictError, match="toolcrib add tools"):
        other.export(to=TOOLS)
    assert other.add(TOOLS).ok
    assert shipped(other.export(to=TOOLS)) == ["double@1.0.0", "half@1.0.0"]


def test_a_restore_runs_the_tests_again(crib, other):
    define(crib, "double", "n * 2", "double(2) == 4")
    crib.export(to=TOOLS)
    edit(TOOLS / "toolcrib.json", "n * 2", "n * 3")
    edit(TOOLS / "_double.py", "n * 2", "n * 3")
    assert not other.add(TOOLS).ok and other.get("double").evidence == "failing"


def test_a_damaged_backup_stores_nothing(crib, other):
    define(crib, "double", "n * 2", "double(2) == 4")
    crib.export(to=TOOLS)
    edit(TOOLS / "toolcrib.json", '"file ', '"lost ')
    with pytest.raises(InputError, match="not a sound manifest"):
        other.add(Path(TOOLS))
    assert not list(other.list())


@pytest.mark.parametrize("was_added", [False, True])
def test_claiming_a_backups_tests_moves_no_pin(crib, other, was_added):
    define(crib, "double", "n * 2", "double(2) == 4")
    define(crib, "quadruple", "double(double(n))", "quadruple(1) == 4")
    define(crib, "double", "n + n")
    crib.yank("double@1.0.0")
    crib.export(to=TOOLS)
    assert not was_added or other.add(TOOLS).ok
    assert other.add(TOOLS, mine=True).ok
    assert other.get("quadruple").dependencies == ("double@1.0.0",) and other.get("double@1.0.0").yanked
    assert other.get("quadruple").evidence == "user-tested"


def test_a_backup_replaces_no_namesake(crib, other):
    define(crib, "double", "n * 2", "double(2) == 4")
    define(other, "double", "n + n", "double(2) == 4")
    crib.export(to=TOOLS)
    assert "other code" in other.add(TOOLS, update=True).failures[0].reason
    assert ["n + n" in each.source_code for each in other.history("double")] == [True]


def test_a_backups_requirement_needs_the_users_word(crib, other):
    part(crib, "LIMIT = 1", requirements=("left-pad",))
    crib.export(to=TOOLS, flat=True)
    assert other.add(TOOLS).failures[0].hint.endswith("--with left-pad") and not list(other.list())

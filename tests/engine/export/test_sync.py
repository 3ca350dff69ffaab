"""Bringing an export up to date."""

import pytest
from exports import add_files, define, take
from parts import TOOLS, alone, fail, shipped, snapshot

from toolcrib.planner import Move
from toolcrib.registry.errors import ConflictError


@pytest.fixture(autouse=True)
def stored(crib):
    define(crib, "double", "n * 2", "double(2) == 4")
    define(crib, "quadruple", "double(double(n))", "quadruple(1) == 4")


def test_sync_stays_within_the_major(crib):
    crib.export("quadruple", to=TOOLS)
    assert alone("from tools import double; print(double('a'))") == "aa"
    define(crib, "double", "n + n")
    define(crib, "double", "2 * n")
    fail(crib, "double@1.0.2")
    define(crib, "double", "m * 2", parameters="m")
    before = snapshot(TOOLS)
    checked = crib.sync(TOOLS, check=True)
    assert snapshot(TOOLS) == before

    synced = crib.sync(TOOLS)
    assert synced == checked
    assert synced.changes == (Move("double", "1.0.0", "1.0.1", crib.get("double@1.0.1").reason),)
    assert "-    return n * 2\n+    return n + n\n" in synced.diff
    assert "double@2.0.0 is a new major version" in synced.notes[0]
    assert "double@1.0.2 was passed over" in synced.notes[1]
    assert not list(TOOLS.glob("__pycache__/_double.*"))
    assert crib.sync(TOOLS, check=True).was_current


def test_a_dependency_follows_to_a_new_major_unless_it_was_chosen(crib):
    crib.export("quadruple", to=TOOLS)
    crib.export("quadruple", "double", to="both")
    define(crib, "double", "m * 2", parameters="m")
    assert crib.upgrade("double").ok
    assert shipped(crib.sync(TOOLS)) == ["double@2.0.0", "quadruple@1.0.1"]
    held = crib.sync("both")
    assert held.was_current and "quadruple was held back" in held.notes[0]
    assert shipped(crib.export("quadruple", "double", to="both")) == ["double@2.0.0", "quadruple@1.0.1"]


def test_sync_keeps_a_name_that_the_project_may_import(crib):
    crib.export("quadruple", to=TOOLS)
    define(crib, "quadruple", "n * 4")
    assert shipped(crib.sync(TOOLS)) == ["double@1.0.0", "quadruple@1.0.1"]


def test_sync_mentions_a_yanked_version_and_goes_back_only_when_asked(crib):
    define(crib, "double", "n + n")
    crib.export("double", to=TOOLS)
    crib.yank("double@1.0.1")
    synced = crib.sync(TOOLS, check=True)
    assert synced.was_current and "double@1.0.1 is yanked" in synced.notes[0]
    assert crib.export("double", to=TOOLS).changes == (Move("double", "1.0.1", "1.0.0"),)
    assert take(crib, TOOLS) == []


def test_a_pruned_version_is_no_teammates(crib):
    crib.export("quadruple", to=TOOLS)
    define(crib, "quadruple", "n * 4")
    assert [each.id for each in crib.prune()] == ["quadruple@1.0.0"]
    assert [move.new for move in crib.sync(TOOLS).changes] == ["1.0.1"]


def test_another_registrys_namesake_is_left_alone(crib, other):
    crib.export("double", to=TOOLS)
    before = snapshot(TOOLS)
    for body in ("", "n + n", "2 * n"):
        if body:
            define(other, "double", body)
        synced = other.sync(TOOLS)
        assert synced.was_current and "Not in this registry" in synced.notes[0]
    with pytest.raises(ConflictError, match="other code"):
        other.export("double", to=TOOLS)
    assert "no ancestor in common" in other.add(TOOLS, update=True).failures[0].reason
    assert snapshot(TOOLS) == before and len(other.history("double")) == 2


def test_a_member_that_was_deleted_stays_until_it_is_taken_out(crib):
    add_files(crib, {"fees.py": "def late():\n    return 1\n\n\ndef base():\n    return 2\n"}, "fees.py")
    crib.export("fees", to=TOOLS)
    add_files(crib, {"fees.py": "def base():\n    return 3\n"}, "fees.py", update=True)
    synced = crib.sync(TOOLS)
    assert synced.was_current and "export --remove late --to tools" in synced.notes[-1]
    crib.export(to=TOOLS, remove=["late"])
    assert shipped(crib.sync(TOOLS)) == ["base@1.0.1"]


def test_a_member_is_followed_into_the_file_that_took_it_over(crib):
    crib.export("double", to=TOOLS)
    add_files(crib, {"sums.py": "def double(n):\n    return n + n\n"}, "sums.py", update=True)
    assert shipped(crib.sync(TOOLS)) == ["double@1.0.1"]
    assert not (TOOLS / "_double.py").exists() and alone("from tools import double; print(double(1))") == "2"

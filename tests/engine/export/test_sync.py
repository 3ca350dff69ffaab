"""Bringing an export up to date."""

import pytest
from parts import TOOLS, alone, double, fail, part, quadruple, shipped, snapshot

from toolcrib.engine.export.exporter import Move
from toolcrib.registry.errors import ConflictError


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
    assert shipped(crib.sync(TOOLS)) == ["double@1.0.0", "quadruple@1.0.1"]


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

"""Updates, the numbers that they get, and exports that are added to another registry."""

import pytest
from replies import ids

from toolcrib.planner import InputError

DOUBLE = "def double(n):\n    return n * 2\n"
QUAD = "def quad(n):\n    return double(double(n))\n"
TEST_DOUBLE = "def test_double():\n    assert double(3) == 6\n"
TEST_QUAD = "def test_quad():\n    assert quad(3) == 12\n"
SUM = DOUBLE.replace("n * 2", "n + n")
TRIPLING, TEST_TRIPLING = DOUBLE.replace("2", "3"), TEST_DOUBLE.replace("6", "9")


def update(crib, source, **options):
    result = crib.add(source, update=True, **options)
    assert result.ok, result.failures
    return [f"{c.id} {c.reason}" for c in result.components if c.outcome != "reused"]


def test_bumps_come_with_reasons_and_the_old_tests_go_along(crib):
    crib.add(DOUBLE, tests=TEST_DOUBLE)
    with pytest.raises(InputError, match="--update"):
        crib.add("ONE = 1\n" + SUM, tests="assert ONE == 1")
    assert len(list(crib.list())) == 1
    assert update(crib, DOUBLE) == []
    assert update(crib, SUM) == ["double@1.0.1 patch: the code changed, and its interface did not"]
    wider = "def double(n, by=2):\n    return n * by\n"
    assert update(crib, wider) == ["double@1.1.0 minor: optional parameter `by` was added"]
    assert update(crib, DOUBLE) == ["double@2.0.0 major: parameter `by` was removed"]
    assert [(c.verification.tests, c.evidence) for c in crib.history("double")] == [(1, "user-tested")] * 4
    assert "-    return n * 2\n+    return n + n\n" in crib.diff("double@1.0.0", "double_1_0_1")


def test_a_test_of_the_users_refuses_an_update_until_it_is_retired(crib):
    crib.add(DOUBLE, tests=TEST_DOUBLE)
    [failure] = crib.add(TRIPLING, tests=TEST_TRIPLING, update=True).failures
    assert "got 9, wanted 6" in failure.reason and failure.hint.endswith("--retire test_double")
    with pytest.raises(InputError, match="stored tests are test_double"):
        crib.add(TRIPLING, update=True, retire=["test_duble"])
    with pytest.raises(InputError, match="--update"):
        crib.add(TRIPLING, retire=["test_double"])
    done = update(crib, TRIPLING, tests=TEST_TRIPLING, retire="test_double")
    assert done == ["double@2.0.0 major: the test `test_double` was retired"]
    assert "== 6" in crib.get("double@1").test_code and "== 6" not in crib.get("double").test_code


def test_a_models_test_that_fails_makes_a_major(crib):
    crib.add(DOUBLE, tests=TEST_DOUBLE, author="model")
    done = update(crib, TRIPLING, tests=TEST_TRIPLING)
    assert done == ["double@2.0.0 major: the old test `test_double` fails"]


def test_a_new_test_joins_the_stored_version_and_sets_its_label(crib):
    crib.add(DOUBLE, tests=TEST_DOUBLE, author="model")
    assert not crib.add(DOUBLE, tests="assert double(1) == 3", author="model").ok
    assert crib.get("double").evidence == "self-tested"
    assert not crib.add(DOUBLE, tests="assert double(1) == 3").ok
    assert crib.get("double").evidence == "failing"
    mended = crib.add(DOUBLE, tests="assert double(1) == 2", update=True, retire=["test_statement_1"])
    assert ids(mended) == ["double@1.0.0"]
    assert crib.get("double").evidence == "user-tested"


def test_dependents_in_the_same_file_follow(crib):
    crib.add(DOUBLE + QUAD, tests=TEST_QUAD)
    assert update(crib, SUM + QUAD)[1] == "quad@1.0.1 patch: now uses double@1.0.1"
    assert [c.id for c in crib.prune()] == ["double@1.0.0", "quad@1.0.0"]


def test_definitions_of_one_file_may_call_each_other(crib):
    crib.add(DOUBLE + QUAD, tests=TEST_DOUBLE + TEST_QUAD)
    mutual = DOUBLE.replace("n * 2", "n * 2 if n != 99 else quad(0) + 198") + QUAD
    assert [each.split()[0] for each in update(crib, mutual)] == ["double@1.0.1", "quad@1.0.1"]
    assert crib.call("double", [99]).value == 198


def test_dependents_move_back_off_a_yanked_version_in_their_own_file(crib):
    crib.add(DOUBLE + QUAD, tests=TEST_DOUBLE + TEST_QUAD)
    update(crib, SUM + QUAD)
    crib.yank("double")
    assert crib.upgrade().ok
    assert [each.source_code for each in crib.closure("quad")] == [DOUBLE, QUAD]


def test_a_yanked_or_pruned_number_is_not_used_again(crib):
    crib.add(DOUBLE, tests=TEST_DOUBLE)
    update(crib, SUM)
    crib.yank("double")
    assert [c.id for c in crib.prune()] == ["double@1.0.1"]
    assert update(crib, SUM)[0].startswith("double@1.0.2 ")
    crib.yank("double")
    crib.yank("double")
    with pytest.raises(InputError, match=r"yank --undo double@1\.0\.2"):
        crib.add(SUM, tests=TEST_DOUBLE)
    assert update(crib, SUM, tests=TEST_DOUBLE) == ["double@2.0.0 major: every earlier version is yanked"]


def test_a_helper_that_borrowed_a_retired_test_can_still_be_exported(crib):
    crib.add(DOUBLE + QUAD, tests=TEST_QUAD)
    changed = DOUBLE + QUAD.replace("double(double(n))", "double(n) * 3")
    update(crib, changed, tests=TEST_QUAD.replace("12", "18"), retire=["test_quad"])
    assert [c.id for c in crib.export("quad", to="tools").components] == ["double@1.0.0", "quad@2.0.0"]

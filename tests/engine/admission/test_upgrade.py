"""`upgrade`, `verify`, and what `yank` and `prune` mean for them."""

from parts import double, fail, part
from replies import ids


def chain(crib):
    double(crib)
    part(crib, "def quad(n):\n    return double(double(n))", "quad(1) == 4")
    part(crib, "def six(n):\n    return quad(n) + double(n)", "six(1) == 6")


def test_a_fix_is_carried_through_the_dependents_in_order(crib):
    chain(crib)
    double(crib, "n + n", "1.0.1")
    assert crib.get("quad").dependencies == ("double@1.0.0",)
    result = crib.upgrade()
    assert ids(result) == ["quad@1.0.1", "six@1.0.1"]
    assert result.components[1].reason == "patch: now uses double@1.0.1, quad@1.0.1"
    assert ids(crib.upgrade()) == []
    old = ["double@1.0.0", "quad@1.0.0", "six@1.0.0"]
    assert [c.id for c in crib.prune(dry_run=True)] == [c.id for c in crib.prune()] == old
    assert crib.call("six", [2]).ok


def test_a_dependent_that_fails_is_reported_and_left_as_it_was(crib):
    double(crib)
    part(crib, "def debt(n):\n    return double(-n)", "debt(1) == -2", author="model")
    part(crib, "def quad(n):\n    return double(double(n))", "quad(1) == 4")
    double(crib, "abs(n) * 2", "1.0.1")
    result = crib.upgrade("double")
    assert [c.id for c in result.components] == ["quad@1.0.1"]
    [failure] = result.failures
    assert failure.name == "debt" and "double@1.0.1" in failure.reason and "wanted -2" in failure.reason
    assert (crib.get("debt").id, crib.get("debt").evidence) == ("debt@1.0.0", "user-tested")
    assert [c.id for c in crib.prune()] == ["quad@1.0.0"]


def test_only_a_named_component_crosses_a_major(crib):
    chain(crib)
    double(crib, "n + n", "2.0.0")
    held = crib.upgrade()
    assert ids(held) == [] and [each.name for each in held.skipped] == ["quad", "six"]
    assert ids(crib.upgrade("double")) == ["quad@1.0.1", "six@1.0.1"]
    assert [c.id for c in crib.closure("six")] == ["double@2.0.0", "quad@1.0.1", "six@1.0.1"]


def test_dependents_move_back_off_a_yanked_version(crib):
    double(crib)
    double(crib, "n + n", "1.0.1")
    part(crib, "def quad(n):\n    return double(double(n))", "quad(1) == 4")
    crib.yank("double")
    assert crib.prune() == [] and crib.call("quad", [1]).ok
    assert crib.upgrade().components[0].dependencies == ("double@1.0.0",)


def test_verify_marks_what_now_fails_and_clears_what_passes_again(crib):
    double(crib)
    part(crib, "ONE = 2", "ONE == 1")
    part(crib, "GONE = 2", "GONE == 1")
    crib.yank("GONE")
    fail(crib, "double")
    assert {c.name: c.evidence for c in crib.verify()} == {"double": "user-tested", "ONE": "failing"}
    [marked] = crib.list(evidence="failing")
    assert "got 2, wanted 1" in marked.verification.report
    [again] = crib.verify("double", "double@1")
    assert again.verification.coverage == 1 and again.verification.mutants

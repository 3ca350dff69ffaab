from dataclasses import replace

from stored import PASSED, ids, part, put, sql

from toolcrib.registry.component import Doubt, proof

OPEN = Doubt("open", "f(0) gives 1, and another candidate gave 2", "f(0)", "1", ("2",))
UNSTABLE = Doubt("unstable", "test_it fails in another order")


def test_doubts_are_added_once_and_outlast_a_clean_verification(store):
    put(store, [part("f", doubts=(OPEN, OPEN))])
    store.record("f", PASSED, doubts=[replace(OPEN, text="worded otherwise"), UNSTABLE])
    assert store.record("f", PASSED).doubts == (OPEN, UNSTABLE)


def test_a_settled_doubt_is_not_reopened_for_the_same_source(store):
    put(store, [part("f", doubts=(OPEN, UNSTABLE))])
    assert store.settle("f@1.0.0", [UNSTABLE]).doubts == (OPEN,)
    assert store.record("f", PASSED, doubts=[UNSTABLE]).doubts == (OPEN,)
    assert put(store, [part("f@1.0.1", doubts=(UNSTABLE,))])[0].doubts == ()
    rewritten = part("f@1.0.2", source_code="def f():\n    return 1\n", doubts=(UNSTABLE,))
    assert put(store, [rewritten])[0].doubts == (UNSTABLE,)


def test_only_the_newest_unyanked_versions_are_doubted(store):
    put(store, [part(name, doubts=(OPEN,)) for name in ("open", "settled", "yanked", "replaced")])
    put(store, [part("replaced@1.0.1"), part("clean")])
    store.settle("settled", [OPEN])
    store.yank("yanked")
    assert ids(store.doubted()) == ["open@1.0.0"]


def test_pruning_takes_the_doubts_along(store, location):
    put(store, [part("f", doubts=(OPEN,))])
    store.prune([store.yank("f").id])
    assert sql(location, "SELECT * FROM doubts") == []


def test_flaky_tests_are_not_called_hollow_even_once_settled(store):
    suite = replace(part("f").suites[0], author="user")
    flaky = part("f", suites=(suite,), verification=replace(PASSED, unstable=True), doubts=(UNSTABLE,))
    assert proof(put(store, [flaky])[0]) == "1 test passes, but not reliably"
    assert proof(store.settle("f", [UNSTABLE])) == "1 test passes, but not reliably"

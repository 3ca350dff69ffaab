from dataclasses import replace

from parts import double, part

from toolcrib.engine.admission.admit import admit, attach
from toolcrib.registry.component import DRAFT, Doubt

ZERO = Doubt("open", "double(0) gives 0", "double(0)", "0", ("1",))
NEGATIVE = Doubt("open", "double(-1) gives -2", "double(-1)", "-2", ("2",))
OVERRULED = Doubt("overruled", "A test wanted 7 of double(3)", "double(3)", "6", ("7",))
UNSTABLE = Doubt("unstable", "test_it fails in another order")


def test_new_code_keeps_the_open_calls_that_it_answers_alike(crib, shared_verifier):
    old = double(crib, doubts=(ZERO, NEGATIVE, OVERRULED))
    source = old.source_code.replace("n * 2", "abs(n) * 2")
    draft = replace(old, version=DRAFT, source_code=source, doubts=(UNSTABLE,))
    assert admit(crib._store, shared_verifier.using(crib._store), draft, update=True).doubts == (
        UNSTABLE,
        ZERO,
    )


def test_doubts_are_attached_and_outlast_verify_and_upgrade(crib, shared_verifier):
    double(crib)
    quad = part(crib, "def quad(n):\n    return double(double(n))", "quad(1) == 4")
    assert attach(crib._store, shared_verifier.using(crib._store), quad, [], doubts=[UNSTABLE]).doubts == (
        UNSTABLE,
    )
    assert [each.doubts for each in crib.verify("quad")] == [(UNSTABLE,)]
    double(crib, "n + n", "1.0.1")
    assert [(each.id, each.doubts) for each in crib.upgrade().components] == [("quad@1.0.1", (UNSTABLE,))]

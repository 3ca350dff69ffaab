from dataclasses import replace

import pytest
from specimens import as_test, specimen

from toolcrib.registry.component import Pin, Suite

DOUBLE = "def double(n):\n    return n * 2"
GOOD = "def test_good():\n    assert double(2) == 4\n"
STACK = """
    class Stack:
        def __init__(self): self._items = []
        def push(self, item): self._items.append(item)
        def size(self): return len(self._items)
"""

WORTHLESS = {
    "no test": ("", "No test"),
    "skipped": ("@pytest.mark.skip\n" + GOOD, "did not run"),
    "module skipped": ("pytest.skip(allow_module_level=True)\n" + GOOD, "did not run"),
    "xfail": (GOOD + "@pytest.mark.xfail\n" + as_test("assert double(1) == 3"), "marked to fail"),
    "no parameters": ("@pytest.mark.parametrize('n', [])\ndef test_it(n): assert double(n)", "did not run"),
    "hard exit": (as_test("import os; os._exit(0)"), "end the run"),
    "pytest.exit": (as_test("pytest.exit('', returncode=0)"), "end the run"),
    "pasted": (f"{DOUBLE}\n{GOOD}", "their own `double`"),
    "pasted inside": (as_test("double = lambda n: 4\nassert double(2) == 4"), "their own `double`"),
    "mocked": (
        "def test_it(monkeypatch):\n"
        "    monkeypatch.setattr(__name__ + '.double', abs)\n    assert double(2) == 2",
        "Do not mock",
    ),
    "no assert": (as_test("double(2) + 1"), "assert nothing"),
    "assert True": (as_test("double(2)\nassert True"), "assert nothing"),
    "tuple": (GOOD + as_test("assert (double(2) == 5, 'no')"), "always true"),
    "returned": (GOOD + as_test("return double(2) == 5"), "in place of return"),
    "swallowed": (GOOD + as_test("try: assert double(2) == 5\nexcept Exception: pass"), "got 4, wanted 5"),
    "in a thread": (
        as_test(
            "import threading\ndef go(): assert double(2) == 5\n"
            "t = threading.Thread(target=go)\nt.start(); t.join()"
        ),
        "hid it",
    ),
    "ANY": (as_test("from unittest.mock import ANY\nassert double(2) == ANY"), "does nothing"),
    "itself": (as_test("assert double(2) == double(2)"), "with itself"),
    "unawaited": (as_test("async def go(): assert double(2) == 5\ngo()"), "does nothing"),
    "empty loop": (as_test("for n in []: assert double(n) == 5"), "reached no assert"),
    "any error": (as_test("with pytest.raises(Exception): doubel(2)"), "exact exception"),
    "callable": (as_test("assert callable(double) and double.__name__ == 'double'"), "does nothing"),
    "type alone": (as_test("assert isinstance(double(2), int)"), "right type"),
    "not None": (as_test("assert double(2) is not None"), "right type"),
    "any length": (as_test("assert len(double('a')) >= 0 and type(double([1])) == list"), "right type"),
    "duplicate": (GOOD.replace("4", "5") + GOOD, "named test_good"),
}

SOUND = {
    "mutates": ("def grow(items): items.append(1)", "a = []\nassert grow(a) is None\nassert a == [1]"),
    "mutates and returns": (
        "def grow(a):\n    a.append(1)\n    return a",
        "a = []\ngrow(a)\nassert a == [1]",
    ),
    "writes": ("def save(p): return open(p, 'w').write('x')", "save('f')\nassert open('f').read() == 'x'"),
    "validates": ("def need(n):\n    if not n: raise KeyError", "with pytest.raises(KeyError): need(0)"),
    "predicate": ("def odd(n): return n % 2 == 1", "assert odd(1)"),
    "random": ("import random\ndef roll(): return random.randint(1, 6)", "assert 1 <= roll() <= 6"),
    "approximate": ("def third(n): return n / 3", "assert abs(third(1) - 0.333) < 0.01"),
    "async": ("async def one(): return 1", "import asyncio\nassert asyncio.run(one()) in (1, 2)"),
    "generator": ("def upto(n): yield from range(n)", "assert list(upto(2)) == [0, 1]"),
    "cached": (
        "import functools\n@functools.cache\ndef one(): return 1",
        "assert one() > 0\nassert one.cache_info().misses == 1",
    ),
    "decorator": ("def twice(f): return lambda n: f(f(n))", "assert twice(lambda n: n + 1)(0) == 2"),
    "two names": (
        "def even(n): return n == 0 or odd(n - 1)\ndef odd(n): return n != 0 and even(n - 1)",
        "assert even(4) and not odd(4)",
    ),
    "class": (STACK, "s = Stack()\ns.push(1)\nassert s.size() == 1"),
    "dataclass": ("import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: int", "assert P(1) == P(1)"),
    "enum": ("import enum\nclass Color(enum.Enum):\n    RED = 1", "assert Color(1) is Color.RED"),
    "exception": ("class Oops(ValueError): pass", "with pytest.raises(ValueError): raise Oops('x')"),
}


@pytest.fixture
def check(shared_verifier):
    return lambda subject, *others: shared_verifier.check([*others, subject], subject, measure=False)


@pytest.mark.parametrize(("tests", "advice"), WORTHLESS.values(), ids=WORTHLESS)
def test_worthless_tests_of_the_model_are_refused(check, tests, advice):
    verdict = check(specimen(DOUBLE, tests))
    assert (verdict.passed, verdict.fault) == (False, "tests")
    assert advice in verdict.report


@pytest.mark.parametrize(
    ("source", "body"),
    [
        (STACK, "assert Stack() is not None"),
        (STACK, "assert isinstance(Stack().size(), int)"),
        ("async def one(): return 1", "assert one()"),
        ("def upto(n): yield from range(n)", "for n in upto(2): assert n < 2"),
        ("def _one(): return 1\ndef one(): return _one()", "from _one import _one\nassert _one() == 1"),
    ],
)
def test_other_subjects_need_real_tests_too(check, source, body):
    assert check(specimen(source, as_test(body))).fault == "tests"


def test_patched_reports_do_not_pass(check):
    patch = "pytest.TestReport.failed = property(lambda self: False)\n"
    assert not check(specimen(DOUBLE, patch + as_test("assert double(2) == 5"))).passed


@pytest.mark.parametrize(("source", "body"), SOUND.values(), ids=SOUND)
def test_good_work_is_accepted(check, source, body):
    verdict = check(specimen(source, as_test(body)))
    assert (verdict.report, verdict.passed, verdict.verification.user_tested) == ("", True, False)


@pytest.mark.parametrize(("name", "value"), [("LIMIT", "3"), ("NOTHING", "None"), ("Row", "list[int]")])
def test_constants_and_aliases_are_accepted(check, name, value):
    subject = specimen(
        f"{name} = {value}", as_test(f"assert {name} == {value}"), names=(name,), kind="constant"
    )
    assert check(subject).passed


@pytest.mark.parametrize("author", ["model", "user"])
@pytest.mark.parametrize("result", ["type('T', (), {'__eq__': lambda *_: True})()", "mock.ANY"])
def test_an_object_that_equals_anything_is_a_fault_of_the_code(check, result, author):
    source = f"from unittest import mock\ndef pair(): return [{result}]"
    verdict = check(
        replace(specimen(source, **{author: as_test("assert pair() == [4]")}), model="some-model")
    )
    assert verdict.fault == "code"
    assert "equals anything" in verdict.report


@pytest.mark.parametrize("kind", ["no assert", "pasted", "type alone", "itself", "swallowed"])
def test_weak_tests_of_the_user_only_lose_the_label(check, kind):
    verdict = check(specimen(DOUBLE, user=WORTHLESS[kind][0]))
    assert (verdict.passed, verdict.verification.user_tested) == (True, False)


def test_the_user_may_skip_but_something_must_pass(check):
    skipped = as_test("pytest.skip()")
    assert check(specimen(DOUBLE, user=GOOD + skipped)).verification.user_tested
    assert check(specimen(DOUBLE, user=skipped)).report == "Every test was skipped."
    assert not check(specimen(DOUBLE)).passed


def test_the_models_tests_are_gated_only_when_the_users_prove_nothing(check):
    weak = as_test("double(1)")
    assert check(specimen(DOUBLE, weak, GOOD)).verification.user_tested
    assert check(specimen(DOUBLE, weak, weak)).fault == "tests"
    assert check(specimen(DOUBLE, GOOD, weak)).passed
    assert check(specimen(DOUBLE, GOOD.replace("4", "5"), GOOD)).fault == "code"


def test_a_subject_may_be_exercised_through_a_dependent(check):
    dependent = specimen("def big(n): return double(n) > 3", pins=(Pin("double", "0.0.0", ("double",)),))
    suite = Suite("from _big import big\n" + as_test("assert big(2) and not big(1)"), "user")
    assert check(replace(specimen(DOUBLE), suites=(suite,)), dependent).verification.user_tested

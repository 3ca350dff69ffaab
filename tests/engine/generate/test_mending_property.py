"""Code and tests in the style of a model's replies behave the same before and after mending.

All of the code is made of the pieces below, so it is run in this process.
"""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolcrib.engine.add.user_modules import UserModules
from toolcrib.engine.generate.drafting import make_draft
from toolcrib.engine.generate.spec import StepSpec
from toolcrib.engine.replies import model_tests
from toolcrib.registry.store.store import Store

SEEDED = settings(max_examples=60, derandomize=True, database=None, deadline=None)
NAMES = st.sampled_from(["score", "rate"])

# What stands before the function, an expression in it that shows the effect, and what stands after it.
FEATURES = [
    ("import math", "math.floor(n / 2)", ""),
    ("import os\nfrom typing import List", "0", ""),
    ("from collections import Counter as C", "C('score')['s']", ""),
    ("", "helper(n)", "def helper(n):\n    score = n + 1\n    return score"),
    ("", "score(n - 1)[-1] if n > 0 else None", ""),
    ("", "dict(score=n)", "def unused(score):\n    return score"),
    ("", "'score(1)'", "# score is above"),
    ("", "[score for score in range(n)]", ""),
    ("", "f'{score(0)[-1]}' if n else ''", ""),
    ("LIMIT = 1", "LIMIT", "LIMIT += 2"),
    ("TABLE = {}", "TABLE.get(n)", "for key in range(3):\n    TABLE[key] = key * key"),
    ("SEEN = []", "len(SEEN)", "SEEN.append('start')"),
    ("OPS = []\ndef op(f):\n    OPS.append(f)", "[f(n) for f in OPS]", "@op\ndef _(n):\n    return -n"),
    ("class Box:\n    score = 7", "Box.score", ""),
    ("try:\n    from math import isqrt\nexcept ImportError:\n    isqrt = None", "isqrt(n)", ""),
    ("BASE = 1\ndef setup():\n    global BASE\n    BASE = 10", "BASE", "setup()"),
    ("", "twice(n)", "def twice(n):\n    return n\ndef twice(n):\n    return 2 * n"),
    ("", "FENCE", 'FENCE = """\n```python\nscore\n```\n"""'),
]
DEMOS = [
    "print(score(2))",
    "assert score(1)",
    "example = 3\nresult = score(example)\nprint(f'{example}: {result}')",
    "for sample in (1, 2):\n    print(score(sample))",
    "def main():\n    print(score(1))\n\nif __name__ == '__main__':\n    main()",
    "def test_score():\n    assert score(0)",
]
PUSH = "def score(items, n=0):\n    items.append(n)\n    return len(items)\n"
# `{}` is a number, which decides whether the check holds.
CHECKS = [
    "assert score([]) == {}",
    "assert score([5], n=1) == {}, 'score is wrong'",
    "assert [score([]) for _ in 'a'] == [{}]",
    "items = []\nassert score(items)\nassert len(items) == {}",
    "shared = [0]\nscore(shared)\nassert len(shared) == {}",
    "for size in (0, 1):\n    assert score([0] * size) <= {}",
    "with pytest.raises(AttributeError):\n    score([] if {} == 1 else None)",
    "assert math.isclose(score([]), {})",
]


def nothing_stored(name):
    return None


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("mending") / "registry.db")
    spec = StepSpec("", "", "", UserModules(store))

    def draft(code, name):
        fields = {"source_code": code, "name": "score"}
        return make_draft(fields, spec, [name], nothing_stored, nothing_stored).component

    yield draft
    store.close()


@st.composite
def solutions(draw):
    features = draw(st.lists(st.sampled_from(FEATURES), min_size=1, max_size=4, unique=True))
    before, shown, after = zip(*features, strict=True)
    function = f'def score(n):\n    """As in score(1)."""\n    return [{", ".join(shown)}, n]'
    demos = draw(st.lists(st.sampled_from(DEMOS), max_size=2, unique=True))
    return "\n\n".join([*before, function, *after, *demos]) + "\n"


@st.composite
def suites(draw):
    """A script of checks, one test that has them all, or a test for each, which may share one name."""
    picked = draw(st.lists(st.tuples(st.sampled_from(CHECKS), st.integers(1, 2)), min_size=1, max_size=4))
    checks = [check.format(number) for check, number in picked]
    indented = ["    " + check.replace("\n", "\n    ") for check in checks]
    layouts = [
        checks,
        ["def test_all():", *indented],
        [f"def test_{number}():\n{check}" for number, check in enumerate(indented)],
        [f"def test_it():\n{check}" for check in indented],
    ]
    return checks, "\n".join(["import math, pytest", *draw(st.sampled_from(layouts))]) + "\n"


def loaded(code, **scope):
    exec(code, scope)
    return scope


def passes(code, name):
    try:
        scope = loaded(code, **{name: loaded(PUSH)["score"]})
        for test in [value for key, value in scope.items() if key.startswith("test")]:
            test()
    except (AssertionError, pytest.fail.Exception):
        return False
    return True


@SEEDED
@given(code=solutions(), name=NAMES)
def test_a_solution_gives_the_same_results(drafted, code, name):
    before, after = loaded(code)["score"], loaded(drafted(code, name).source_code)[name]
    assert [after(n) for n in range(4)] == [before(n) for n in range(4)]


@pytest.mark.parametrize(
    "rest",
    [
        "def test_score():\n    assert score()\ntest_score()",
        "alias = TABLE\nalias.append(3)\nprint(alias)",
        "def fill():\n    TABLE.append(3)\n    return True\nassert fill()",
        "more = [3]\nTABLE.extend(more)\nprint(more)",
        "import heapq\nleast = heapq.heappop(TABLE)",
    ],
)
def test_what_only_looks_idle_keeps_its_effect(drafted, rest):
    code = f"TABLE = [1, 2]\ndef score():\n    return TABLE\n{rest}\n"
    assert loaded(drafted(code, "score").source_code)["score"]() == loaded(code)["score"]()


@SEEDED
@given(suite=suites(), name=NAMES)
def test_the_tests_pass_only_if_every_check_held(drafted, suite, name):
    checks, text = suite
    mended = model_tests.tests_for_draft(text, drafted(PUSH, name), "score", nothing_stored, ())
    assert mended.left_out == ()
    held = [passes(f"import math, pytest\n{check}", "score") for check in checks]
    assert passes(mended.file.code, name) == all(held)

import asyncio
import inspect

import pytest

from toolcrib.planner.plans.request import Request
from toolcrib.registry.errors import InputError
from toolcrib.registry.suites.examples import bare_calls, doctest_tests, example_tests


def passes(code, function):
    names = {name: __import__(name) for name in ("contextlib", "doctest", "io", "pytest")} | {"f": function}
    exec(code, names)
    tests = [test for name, test in names.items() if name.startswith("test_")]
    assert tests
    try:
        for test in tests:
            asyncio.run(test()) if inspect.iscoroutinefunction(test) else test()
    except (AssertionError, pytest.fail.Exception):
        return False
    return True


@pytest.mark.parametrize(
    "example",
    [
        "f(7, 2) -> 3, 1",
        "f(7, 2) == 3, 1",
        "f(7, 2) == (3, 1), f(1, 1) == f(1, 1)",
        "f(7, 2) == (3, 1); f(1, 1) == f(1, 1)",
        "n = 7; f(n, 2) -> 3, 1",
        "f(7, 2)[0] < 5 -> True",
        "f(1, 0) -> ZeroDivisionError",
        "f(1, 0) raises ZeroDivisionError",
    ],
)
def test_every_part_of_an_example_counts(example):
    code = example_tests([example])
    assert passes(code, divmod) and not passes(code, lambda a, b: (9, 9))


@pytest.mark.parametrize(
    "example", ["f('A b') -> a-b", "f(1) == true", "f(1) -> [null]", "f(1), 2", "f(1) ->"]
)
def test_an_example_that_would_mislead_is_refused(example):
    with pytest.raises(InputError, match="example"):
        example_tests([example])


def test_dots_in_a_string_are_exact_unless_the_doctest_says_otherwise():
    exact = doctest_tests(">>> f()\n'Hello...'")
    assert passes(exact, lambda: "Hello...") and not passes(exact, lambda: "Hello world")
    assert passes(doctest_tests(">>> f()  # doctest: +ELLIPSIS\n'Hello...'"), lambda: "Hello world")
    assert passes(doctest_tests(">>> f()\n[1, ..., 4]"), lambda: [1, 2, 3, 4])


@pytest.mark.parametrize(
    "text",
    [
        ">>> await f(2)\nrange(0, 2)",
        ">>> len(await f(2))\n2",
        ">>> print(await f(2))\nrange(0, 2)",
        ">>> for n in await f(2): print(n)\n0\n1",
    ],
)
def test_a_doctest_may_await(text):
    code = doctest_tests(text)
    assert passes(code, lambda n: asyncio.sleep(0, range(n)))
    assert not passes(code, lambda n: asyncio.sleep(0, range(n + 1)))


@pytest.mark.parametrize(
    "task",
    [
        "Make a range: >>> f(2)\nrange(0, 2)",
        "Make a range.\n\xa0\xa0>>>\xa0f(2) \n  range(0, 2) \n",
        'def f(n):\n    """Make a range.\n    >>> f(2)\n    range(0, 2)"""\n    pass',
        'def f(n):\n    """>>> f(2)\n    range(0, 2)\n    """',
    ],
)
def test_doctests_in_a_task_are_read_as_people_type_them(task):
    [file] = Request(task).test_files(["f"], [])
    assert passes(file.code, range) and not passes(file.code, lambda n: range(3))


def test_examples_that_expect_no_value_are_named():
    bare = ["halve(4)", "await fetch(1)", "Account(5).balance", "n = 4; halve(n)", "f(1) and f(2) == 3"]
    exact = ["f(4) == 2", "f(4) -> 2", "not f(3)", "f(0) raises KeyError", "math.isclose(f(1), 0.5)"]
    assert bare_calls([*exact, *bare]) == bare
    assert passes(example_tests(["f(4)"]), lambda n: n % 2 == 0)


def test_dots_in_a_doctest_forgive_only_what_they_stand_for():
    def refuse(message):
        raise ValueError(message)

    code = doctest_tests(">>> f()\nTraceback (most recent call last):\nValueError: too ... to fit")
    assert passes(code, lambda: refuse("too long to fit")) and not passes(code, lambda: refuse("empty"))
    assert not passes(doctest_tests(">>> print(f())\na b ..."), lambda: "a   b c")

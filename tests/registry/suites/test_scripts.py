"""A test file demands the same after it was read as it did when it was run as a script."""

import pytest

from toolcrib.registry.errors import InputError
from toolcrib.registry.suites.testfile import TestFile, aliased

CHECK = "def check(n, wanted):\n    assert f(n) == wanted\n"
MAIN = "if __name__ == '__main__':\n    "
OTHER = "def test_other():\n    assert f(0) == 0\n"

# Each passes when f(n) is 2 * n, and fails when only f(3) is wrong.
SCRIPTS = {
    "a print with an effect": "xs = []\nprint(xs.append(3))\nassert all(f(x) == 6 for x in xs)\n",
    "a variable that a helper reads is bound again": (
        "def got(): return f(n)\nn = 3\nassert got() == 6\nn = 1\nassert got() == 2\n"
    ),
    "a helper is defined again": "def n(): return 3\nassert f(n()) == 6\n"
    "def n(): return 1\nassert f(n()) == 2\n",
    "a table of cases grows after a check": (
        "CASES = [1]\nassert f(1) == 2\nCASES.append(3)\n"
        "def test_all():\n    assert all(f(n) == 2 * n for n in CASES)\n"
    ),
    "a counter": "n = 2\ndef step():\n    global n\n    n += 1\n    return n\n"
    "assert f(step()) == 6\nn += 1\n",
    "a helper called under the guard": f"{CHECK}{OTHER}{MAIN}check(3, 6)\n",
    "a helper called through main": f"{CHECK}def main():\n    check(3, 6)\n{OTHER}{MAIN}main()\n",
    "a raise under the guard": f"{OTHER}{MAIN}if f(3) != 6: raise ValueError\n",
    "a raise in place of assert": "if f(3) != 6:\n    raise AssertionError\n",
    "a name that the wrapper wants": "def test_statement_1():\n    assert f(3) == 6\nassert f(1) == 2\n",
}


def passes(file, function):
    """Each test is taken out and run alone, as when they go to different components."""
    assert file.tests
    try:
        for test in file.tests:
            names = {"f": function}
            exec(file.only([test]).code, names)
            names[test]()
    except (AssertionError, ValueError):
        return False
    return True


@pytest.mark.parametrize("author", ["user", "model"])
@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_no_check_is_lost_or_changed(script, author):
    file = TestFile.read(script, author, subjects=["f"])
    assert passes(file, lambda n: 2 * n)
    assert not passes(file, lambda n: 0 if n == 3 else 2 * n)


def test_demos_and_runners_are_dropped():
    file = TestFile.read(f"{OTHER}print(f(1))\ntest_other()\n{MAIN}test_other()\n", "model", subjects=["f"])
    assert file.code == OTHER


def test_a_line_that_sets_the_subject_up_stays_with_each_test():
    file = TestFile.read(f"f(7)\n{OTHER}def test_more():\n    assert f(1)\n", "user", subjects=["f"])
    assert "f(7)" in file.only(["test_more"]).code


def test_a_reference_of_the_same_name_is_not_taken_for_the_subject():
    with pytest.raises(InputError, match=r"line 2.*both `new` and `old`"):
        TestFile.read("from new import f\nfrom old import f as g\nassert f(1) == g(1)\n", "user")


def test_another_name_changes_no_string():
    file = TestFile.read("import m\ndef test_it():\n    assert m.a(m.b) == 'm.a'\n", "user", home="m")
    assert "assert m.b(m.c) == 'm.a'" in aliased(file, {"a": "b", "b": "c"}).code

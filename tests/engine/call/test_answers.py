"""The user's word on a call becomes a test, whatever kind of value it gives."""

import pytest

from toolcrib.engine.call.answers import can_be_asked
from toolcrib.planner import InputError

JAR = "class Jar:\n    def __init__(self, coins):\n        self.coins = coins\n"
FILL = "def fill(jar: Jar, coins: int) -> None:\n    jar.coins += coins\n"
FILLED = "def filled(jar: Jar, coins: int) -> Jar:\n    return Jar(jar.coins + coins)\n"


@pytest.fixture(autouse=True)
def jar(crib):
    crib.add(JAR, tests="assert Jar(1).coins == 1")


def test_an_object_with_no_equality_is_confirmed_field_by_field(crib):
    crib.add(FILLED, tests="assert filled(Jar(1), 2).coins == 3", author="model")
    first, second, _ = crib.questions("filled")
    assert (first.call, first.answer) == ("filled(Jar(1), 2)", "Jar(coins=3)")
    with pytest.raises(InputError, match="not a Python value"):
        crib.settle("filled", first, "three coins")
    assert crib.settle("filled", first, first.answer).evidence == "user-tested"
    assert crib.questions("filled") == []
    assert crib.settle("filled", second, "Jar(coins=-1)").evidence == "failing"


def test_a_procedure_is_asked_about_by_what_it_leaves(crib):
    tests = "def test_fill():\n    jar = Jar(1)\n    fill(jar, coins=2)\n    assert jar.coins == 3\n"
    crib.add(FILL, tests=tests, author="model")
    first, second, _ = crib.questions("fill")
    assert first.answer == "leaves [Jar(coins=3), 2]"
    assert crib.settle("fill", first, first.answer).evidence == "user-tested"
    assert crib.settle("fill", second, "[Jar(coins=-1), 2]").evidence == "failing"


@pytest.mark.parametrize("answer", ["<Jar object>", "leaves ['text', 2]", "Jar(coins=open)", "raises time"])
def test_what_no_test_could_hold_is_not_asked(answer):
    assert not can_be_asked("f(1)", answer)

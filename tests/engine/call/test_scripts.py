"""Code with state is probed, compared and asked about in several steps."""

import re

import pytest
from replies import reply

from toolcrib.engine.call.answers import can_be_asked
from toolcrib.engine.call.scripts import scripts

TAGS = """\
class Tags:
    def __init__(self):
        self._names = []

    def add(self, name: str) -> None:
        self._names.append(name)

    def search(self, name: str) -> bool:
        return name in self._names

    def count(self) -> int:
        return len(self._names)
"""
DISTINCT = TAGS.replace("len(self._names)", "len(set(self._names))")
TESTS = "def test_count():\n    tags = Tags()\n    tags.add('a')\n    assert tags.count() == 1\n"
ONCE = "tags = Tags(); tags.add('a'); tags.count()"
TWICE = "tags = Tags(); tags.add('a'); tags.add('a'); tags.count()"


def test_an_answer_about_a_class_has_it_mended_before_it_is_stored(open_crib, server):
    questions = []

    def choose(question, options):
        questions.append(question)
        return str(len(set(re.findall(r"add\((.*?)\)", question))))

    server.add(reply(TAGS, TESTS), reply(DISTINCT))
    [tags] = open_crib(choose=choose).build("Create a class Tags that counts distinct names").components
    assert questions[:2] == [
        "After tags = Tags(); tags.add('a'), what is tags.count()?",
        "After tags = Tags(); tags.add('a'); tags.add('a'), what is tags.count()?",
    ]
    assert "set(" in tags.source_code and tags.evidence == "user-tested"


def test_a_review_asks_about_a_class_and_a_correction_marks_it(crib):
    crib.add(TAGS, tests=TESTS, author="model")
    once, twice = crib.questions("Tags")
    assert [(each.call, each.answer) for each in (once, twice)] == [(ONCE, "1"), (TWICE, "2")]
    assert crib.settle("Tags", once, "1").evidence == "user-tested"
    assert crib.settle("Tags", twice, "raises ValueError").evidence == "failing"


def test_a_step_is_only_taken_and_never_asserted(crib):
    crib.add(TAGS, tests=TESTS.replace("tags.add('a')", "tags.search('a')").replace("1", "0"), author="model")
    [doubt] = crib.questions("Tags")
    assert crib.settle("Tags", doubt, "0").evidence == "user-tested"


def test_an_overruled_test_of_several_steps_can_be_answered(crib, server):
    wrong = "def test_twice():\n    tags = Tags()\n    tags.add('a')\n    tags.add('a')\n"
    wrong += "    found = tags.count()\n    assert found == 1\n"
    other = TESTS.replace("count():", "other():").replace("'a'", "'b'")
    server.add(reply(TAGS, TESTS + other + wrong))
    [doubt] = crib.build("Create a class Tags", examples=["Tags().count() == 0"]).components[0].doubts
    assert (doubt.kind, doubt.call, doubt.answer, doubt.others) == ("overruled", TWICE, "2", ("1",))


def test_a_function_is_probed_on_an_object_that_has_been_filled(crib):
    crib.add(TAGS, tests=TESTS)
    code = "def price(tags: Tags) -> int:\n    return 5 * tags.count()\n"
    crib.add(code, tests=TESTS.replace("tags.count() == 1", "price(tags) == 5"), author="model")
    assert [doubt.answer for doubt in crib.questions("price")] == ["0", "5", "10"]


def test_a_plain_type_is_not_asked_about(crib):
    code = "class Jar:\n    def __init__(self, coins):\n        self.coins = coins\n"
    crib.add(code, tests="assert Jar(1).coins == 1", author="model")
    assert crib.questions("Jar") == []


@pytest.mark.parametrize(
    ("code", "call", "answer"),
    [
        ("def f(day):\n    return day.year\n", "f(date(2020, 1, 31))", "2020"),
        ("def f(price):\n    return int(price * 100)\n", "f(Decimal('1.25'))", "125"),
    ],
)
def test_values_of_the_standard_library_can_be_asked_about(crib, code, call, answer):
    crib.add(code, tests=f"assert {call} == {answer}", author="model")
    [doubt] = crib.questions("f")
    assert (doubt.call, doubt.answer) == (call, answer)
    assert crib.settle("f", doubt, answer).evidence == "user-tested"


@pytest.mark.parametrize(
    "test",
    [
        "def test(tmp_path):\n    assert Tags(tmp_path).count() == 0\n",
        "def made():\n    return 1\ndef test():\n    assert Tags(made()).count() == 0\n",
        "import numpy\ndef test():\n    assert Tags(numpy.zeros(1)).count() == 0\n",
        "def test():\n    assert Tags()._names == []\n",
        "def test():\n    assert isinstance(Tags(), Tags)\n",
        "def test():\n    t = Tags()\n    for _ in 'ab':\n        t.add('a')\n    assert t.count()\n",
        "def test():\n    tags = yield Tags()\n    assert tags.count()\n",
    ],
)
def test_what_cannot_run_outside_its_test_is_no_script(test):
    assert scripts([test], "Tags") == []


def test_a_call_that_is_broken_is_not_asked():
    assert not can_be_asked("f(", "1") and not can_be_asked("f(Made())", "raises NameError")


def questions_about(crib, code, *lines):
    tests = "def test_it():\n" + "".join(f"    {line}\n" for line in lines)
    return crib.questions(crib.add(code, tests=tests, author="model").components[0].name)


def test_an_answer_holds_for_the_whole_of_a_comparison(crib):
    code = TAGS + "\n    def __contains__(self, name):\n        return name in self._names\n"
    asked = questions_about(
        crib, code, "tags = Tags()", "tags.add('a')", "assert 'b' not in tags", "assert 'a' in tags"
    )
    doubt = next(each for each in asked if each.call.endswith("in tags"))
    assert crib.settle("Tags", doubt, doubt.answer).evidence == "user-tested"
    assert crib.settle("Tags", doubt, str(doubt.answer != "True")).evidence == "failing"


@pytest.mark.parametrize(
    "check",
    ["assert tags.count() > 0", "assert 1 == tags.count()", "expected = 1; assert expected == tags.count()"],
)
def test_the_look_is_at_the_side_that_the_code_gives(check):
    [first, *_] = scripts([TESTS.replace("assert tags.count() == 1", check)], "Tags")
    assert first.endswith("; tags.count()")


def test_no_look_is_lost_among_many():
    checks = "".join(f"    assert Tags({n}).count() == 0\n" for n in range(50))
    assert "Tags(49).count()" in scripts([f"def test():\n{checks}"], "Tags")


def test_a_result_that_cannot_be_repeated_is_not_asked(crib):
    code = "class Ticket:\n    made = 0\n\n    def __init__(self):\n"
    code += "        Ticket.made += 1\n        self.id = Ticket.made\n"
    assert questions_about(crib, code, "a = Ticket()", "assert Ticket().id == a.id + 1") == []


def test_an_error_of_an_earlier_step_is_not_asked_as_the_result(crib):
    code = TAGS + "\n    def pop(self):\n        self._names.pop()\n"
    asked = questions_about(crib, code, "t = Tags()", "t.add('a')", "t.pop()", "assert t.count() == 0")
    assert [doubt.answer for doubt in asked] == ["0", "1"]


def test_an_error_that_a_test_could_not_name_is_not_asked(crib):
    asked = questions_about(
        crib, "import json\n\ndef f(text):\n    return json.loads(text)\n", "assert f('[1]') == [1]"
    )
    assert asked and not any(doubt.answer.startswith("raises") for doubt in asked)

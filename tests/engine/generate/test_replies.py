"""What models really send, and what becomes of it."""

import json

import pytest
from replies import (
    DISTANCE,
    DISTANCE_TESTS,
    DOUBLE,
    DOUBLE_TESTS,
    POINT,
    POINT_TESTS,
    asked,
    ids,
    notices,
    reply,
)
from scripted import OVERFLOW, Blanks, ErrorLine, Forever, Length, NoDone, Thinking

TASK = "Create a function that doubles a number"
GOOD = reply(DOUBLE, DOUBLE_TESTS, "Double a number.")


@pytest.mark.parametrize("fault", [Blanks(), NoDone(), ErrorLine(), "Sorry, no.", {"name": "x"}, OVERFLOW])
def test_an_unusable_reply_costs_one_attempt(crib, server, fault):
    server.add(fault, GOOD)
    result = crib.build(TASK)
    assert ids(result) == ["double@1.0.0"]
    assert [e.passed for _, e in crib.events(result.run) if hasattr(e, "passed")] == [False, True]


def test_a_reply_that_ran_out_of_room_is_not_whole_and_gets_more(crib, server):
    server.add(Length(GOOD), GOOD)
    assert crib.build(TASK).ok
    first, second = (request["options"]["num_predict"] for request in server.requests)
    assert second > first


def test_the_finished_part_of_a_repeating_reply_is_kept(crib, server):
    start = json.dumps(reply(DOUBLE, DOUBLE_TESTS))[:-2]
    server.add(Forever(start, "    assert double(0) == 0\\n"))
    assert crib.build(TASK).components[0].verification.tests == 3


@pytest.mark.parametrize(
    "sent",
    [
        f"Here you go:\n```python\n{DOUBLE}```\nAnd tests:\n```python\n{DOUBLE_TESTS}```\n",
        f"```json\n{json.dumps(GOOD)}\n```",
        Thinking(GOOD),
        reply(f"```python\n{DOUBLE}```", DOUBLE_TESTS),
        reply(DOUBLE.replace("\n", "\\n"), DOUBLE_TESTS),
        reply(DOUBLE, f"from my_module import double\n{DOUBLE_TESTS}"),
        reply(DOUBLE, f"def double(n):\n    return 7\n\n{DOUBLE_TESTS}"),
        reply(DOUBLE, "assert double(3) == 6"),
        reply(DOUBLE, "assert double(3) == 6\nassert double(4) == _____"),
        reply(DOUBLE, DOUBLE_TESTS.replace("()", "(self)")),
        reply(DOUBLE.removeprefix("def "), DOUBLE_TESTS),
        reply(
            DOUBLE,
            "import unittest\nclass T(unittest.TestCase):\n"
            " def test_a(self):\n  self.assertEqual(double(3), 6)",
        ),
        reply(f"{DOUBLE}\nprint(double(int(input())))\n", DOUBLE_TESTS),
        reply(f"{DOUBLE}\n{DOUBLE_TESTS}"),
    ],
)
def test_what_can_be_mended_needs_no_second_reply(crib, server, sent):
    server.add(sent)
    [double] = crib.build(TASK).components
    assert double.source_code.replace(f'    """{double.description}"""\n', "") == DOUBLE
    assert double.evidence == "self-tested"


def test_an_escaped_newline_in_a_string_is_left_alone(crib, server):
    server.add(reply('def lines(rows): return "\\n".join(rows)', "assert lines(['a', 'b']) == 'a\\nb'"))
    crib.build("Create a function that joins rows")
    assert crib.call("lines", [["x", "y"]]).value == "x\ny"


def test_a_line_break_inside_quotes_is_escaped_again(crib, server):
    server.add(
        reply("def rows(text):\n    return text.split('\n')", "assert rows('a\nb\nc') == ['a', 'b', 'c']")
    )
    crib.build("Create a function that splits rows")
    assert crib.call("rows", ["x\ny"]).value == ["x", "y"]


@pytest.mark.parametrize("unit", [lambda n: f"    assert double({n}) == {2 * n}\\n", lambda n: f"{n}, "])
def test_a_weak_models_tests_that_count_upward_are_cut_short(open_crib, server, unit):
    crib = open_crib(profile="small")
    opening = "" if "assert" in unit(0) else "    assert double(1) in ["
    server.add(Forever(json.dumps(reply(DOUBLE, DOUBLE_TESTS))[:-2] + opening, unit))
    result = crib.build(TASK)
    assert result.ok and [len(e.reply) < 1000 for _, e in crib.events(result.run) if hasattr(e, "reply")] == [
        True
    ]


def test_a_demo_is_not_waited_for_when_only_code_is_wanted(open_crib, server):
    server.add(Forever(json.dumps(reply(DOUBLE))[:-2], lambda n: f"print(double({n}))\\n"))
    crib = open_crib(profile="small")
    result = crib.build(TASK, examples=["double(5) == 10"])
    assert result.ok and [len(e.reply) < 200 for _, e in crib.events(result.run) if hasattr(e, "reply")] == [
        True
    ]


def test_a_missing_import_is_added_though_a_neighbour_has_it(crib, server):
    crib.add(
        "import re\ndef digits(t):\n    return re.findall('[0-9]', t)", tests="assert digits('a1') == ['1']"
    )
    server.add(reply("def squeeze(t):\n    return re.sub(' +', ' ', t)", "assert squeeze('a  b') == 'a b'"))
    [squeeze] = crib.build("Create a function that squeezes spaces").components
    assert squeeze.source_code.startswith("import re\n") and squeeze.dependencies == ()


def test_an_invented_package_is_sent_back(crib, server):
    server.add(reply("import fastslugz\ndef double(n):\n    return fastslugz.f(n)", DOUBLE_TESTS), GOOD)
    assert crib.build(TASK).components[0].requirements == ()
    assert "`fastslugz` is not available" in asked(server)


def test_a_stored_type_that_is_written_again_becomes_a_dependency(crib, server):
    crib.add(POINT, tests=POINT_TESTS)
    server.add(reply(POINT + DISTANCE, DISTANCE_TESTS))
    [distance] = crib.build(
        "Write a function for the distance between two points, using the Point type"
    ).components
    assert distance.dependencies == ("Point@1.0.0",) and "class" not in distance.source_code
    assert "class Point:" in asked(server)


@pytest.mark.parametrize("test", ["assert disc(5) == 78.54", "assert disc(-1) == ValueError('negative')"])
def test_what_a_test_demands_is_not_softened(crib, server, test):
    source = "def disc(r):\n    if r < 0:\n        raise ValueError(r)\n    return math.pi * r * r"
    server.responder = lambda body: reply(source, test)
    assert not crib.build("Create a function for the area of a disc").ok


def test_one_wrong_expectation_does_not_spoil_right_code(crib, server, seen):
    tests = DOUBLE_TESTS + "    assert double(1) == 2\n    assert double(4) == 9\n"
    server.add(reply(DOUBLE, tests), reply("def double(n):\n    return n + n"))
    [double] = crib.build(TASK).components
    assert "n * 2" in double.source_code and "== 9" not in double.test_code
    assert not double.doubts and "double(4) == 9" in notices(seen)


def test_tests_that_prove_nothing_are_sent_back(crib, server):
    server.add(reply(DOUBLE, "def test_it():\n    assert isinstance(double(1), int)"), GOOD)
    [double] = crib.build(TASK).components
    assert "isinstance" not in double.test_code and len(server.requests) == 2

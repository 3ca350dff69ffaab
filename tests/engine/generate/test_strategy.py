"""Which candidate is kept, what is asked next, and when a step gives up."""

from pathlib import Path

import pytest
from replies import DOUBLE, DOUBLE_TESTS, WRONG_DOUBLE, asked, ids, notices, reply
from scripted import MODEL, Status

from toolcrib.engine.call.probes import probes
from toolcrib.engine.generate.vote import Behaviour, by_given_tests, by_own_tests, is_confirmed
from toolcrib.planner import InputError

TASK = "Create a function that doubles a number"
SQUARE = "def double(n):\n    return n * n\n"
SUM = "def double(n):\n    return n + n\n"


def test_the_model_cannot_change_the_users_tests(crib, server):
    leap = reply("def is_leap(y):\n    return y % 4 == 0", "assert is_leap(1900) == True")
    server.responder = lambda body: leap
    result = crib.build("Create a function for leap years", examples=["is_leap(1900) == False"])
    [failure] = result.failures
    assert "is_leap(1900)" in failure.reason and "y % 4" in failure.source_code
    assert len(server.requests) == 5 and list(crib.list()) == []
    assert all("test_code" not in request["format"]["properties"] for request in server.requests[1:])


def test_no_two_requests_are_alike_and_none_grows_into_a_chat(crib, server):
    server.responder = lambda body: reply(WRONG_DOUBLE)
    crib.build(TASK, examples=["double(5) == 10"])
    requests = server.requests
    assert len({str((r["messages"], r["options"])) for r in requests}) == 5
    assert {str(r["messages"][:-1]) for r in requests[1:]} == {str(requests[1]["messages"][:-1])}
    assert "got 7, wanted 10" in asked(server, 1)
    assert ["n + 2" in asked(server, n) for n in range(5)] == [False, True, True, False, True]


def test_tests_that_check_nothing_do_not_outvote_those_that_do(open_crib, server):
    server.add(
        reply(WRONG_DOUBLE, DOUBLE_TESTS), reply(SQUARE, "def test_it():\n    double(2)\n"), reply(DOUBLE)
    )
    [double] = open_crib(attempts=3).build(TASK).components
    assert "n * 2" in double.source_code and "double(10) == 20" in double.test_code


def test_a_failure_has_a_reason_after_the_models_tests_were_set_aside(open_crib, server):
    hollow = "def test_it():\n    double(2)\n    assert True\n"
    server.add(reply("def double(n):\n    return n.twice\n", DOUBLE_TESTS), reply(SQUARE, hollow))
    server.add(reply("def double(n):\n    return n.double\n", DOUBLE_TESTS))
    [failure] = open_crib(attempts=3, effort="high").build(TASK).failures
    assert "assert nothing" in failure.reason and "n * n" in failure.source_code


def test_agreement_outvotes_a_lucky_pass(open_crib, server):
    crib = open_crib(effort="normal")
    server.add(reply(SQUARE), reply(DOUBLE), reply(SUM))
    [double] = crib.build(TASK, examples=["double(2) == 4"]).components
    assert "n * 2" in double.source_code and double.evidence == "user-tested"


@pytest.mark.parametrize(("second", "pins"), [("double(double(n))", ["double"]), ("double(n) + 6", [])])
def test_of_candidates_that_agree_the_one_that_calls_stored_code_is_kept(open_crib, server, second, pins):
    crib = open_crib(effort="normal")
    crib.add(DOUBLE, tests=DOUBLE_TESTS)
    server.add(*(reply(f"def quadruple(n):\n    return {body}") for body in ("n * 4", second, "4 * n")))
    [made] = crib.build(
        "Create a function that doubles a number twice", examples=["quadruple(3) == 12"]
    ).components
    assert [pin.name for pin in made.pins] == pins


def test_a_pass_is_kept_when_the_server_fails_during_the_second_opinion(open_crib, server):
    crib = open_crib(effort="normal")
    server.add(reply(DOUBLE), Status(404, "gone"))
    assert ids(crib.build(TASK, examples=["double(5) == 10"])) == ["double@1.0.0"]


@pytest.mark.parametrize(("settings", "replies"), [({"attempts": 2}, 2), ({"token_budget": 1}, 1)])
def test_budgets_end_a_step(open_crib, server, settings, replies):
    server.responder = lambda body: reply(WRONG_DOUBLE)
    assert not open_crib(**settings).build(TASK, examples=["double(5) == 10"]).ok
    assert len(server.requests) == replies


def test_the_fallback_model_gets_the_steps_that_fail(open_crib, server):
    server.models["big:70b"] = {}
    server.responder = lambda body: reply(DOUBLE if body["model"] == "big:70b" else WRONG_DOUBLE)
    crib = open_crib(model=MODEL, fallback_model="big:70b", effort="low")
    assert crib.build(TASK, examples=["double(5) == 10"]).components[0].model == "big:70b"


@pytest.mark.parametrize(
    "opening",
    ["from src.code_solution import double", "from solution import *", "", "import m\ndouble = m.double"],
)
def test_the_users_tests_run_however_they_import(open_crib, server, opening):
    server.add(reply(DOUBLE))
    tests = f"{opening}\n{DOUBLE_TESTS}" if " = " not in opening else "import m\nassert m.double(3) == 6"
    assert open_crib(effort="low").build(TASK, tests=tests).components[0].evidence == "user-tested"


def test_a_conftest_beside_the_tests_is_used(open_crib, server):
    Path("conftest.py").write_text("import pytest\n@pytest.fixture\ndef five():\n    return 5\n")
    Path("checks.py").write_text("from m import double\ndef test_it(five):\n    assert double(five) == 10\n")
    server.add(reply(DOUBLE))
    assert open_crib(effort="low").build(TASK, tests=Path("checks.py")).ok


def test_doctests_in_the_task_decide(open_crib, server):
    server.add(reply(WRONG_DOUBLE), reply(DOUBLE))
    [double] = open_crib(effort="low").build(f"{TASK}\n>>> double(5)\n10").components
    assert double.evidence == "user-tested" and "n * 2" in double.source_code


@pytest.mark.parametrize(
    ("task", "given", "message"),
    [
        ("  ", {}, "empty"),
        (TASK, {"tests": "x = 1\ndef test(:\n"}, "line 2"),
        (TASK, {"tests": "import os\n"}, "no test"),
        (TASK, {"examples": ["double of two"]}, "not a Python expression"),
        ("x" * 50_001, {}, "longer than"),
    ],
    ids=range(5),
)
def test_bad_input_is_refused_before_any_model_call(crib, server, task, given, message):
    with pytest.raises(InputError, match=message):
        crib.build(task, **given)
    assert server.seen == [] and crib.runs() == []


def test_a_small_context_keeps_what_is_needed_and_names_what_is_left_out(open_crib, server, seen):
    from stored import part as component
    from stored import put

    crib = open_crib(context=2048)
    wide = ", ".join(f"option_{n}: int = {n}" for n in range(40))
    many = [
        component(
            f"scale_{n}", source_code=f"def scale_{n}({wide}):\n    return {n}\n", description="Scale a price"
        )
        for n in range(300)
    ]
    put(crib._store, many)
    crib.add(DOUBLE, tests=DOUBLE_TESTS)
    server.add(reply("def quad(n):\n    return double(double(n))", "assert quad(3) == 12"))
    assert crib.build("Create a function to scale a price by four, using `double`").ok
    assert "def double(n: int) -> int" in asked(server) and "no room for: scale_" in notices(seen)


def behaviour(shape, passes, answers="abc"):
    return Behaviour(shape, frozenset((0, str(n)) for n in passes), tuple(answers))


def test_only_another_program_confirms_a_pass():
    one, other = behaviour("a", []), behaviour("b", [])
    assert [is_confirmed(one, group, 1) for group in ([one], [one, one], [one, other])] == [
        False,
        False,
        True,
    ]
    unlike = [behaviour(program, [], "xyz") for program in "bc"]
    assert by_given_tests([one, one, one, *unlike]) == 3


def test_one_program_written_again_is_no_second_opinion():
    claims = [(0, str(n)) for n in range(4)]
    assert by_own_tests([behaviour("a", range(3))] * 3, claims) is None
    assert by_own_tests([behaviour("a", range(3)), behaviour("b", range(3))], claims) == 0
    assert by_own_tests([behaviour("a", range(3)), behaviour("b", range(3), "xyz")], claims) is None


def test_probes_are_repeatable_and_keep_to_the_style_of_the_tests():
    tests = ["assert f([3, 1], 'ab') == 1"]
    found = probes(tests, "f")
    assert found == probes(tests, "f") and len(found) > 20
    assert not any("-" in call or "[]" in call for call in found)


WORDS = "def words(text):\n    return re.findall(r'%s', text)\n"


def test_a_backspace_in_code_was_meant_as_a_word_boundary(open_crib, server):
    server.add(reply(WORDS % "\b[a-z]+\b"))
    [words] = open_crib(effort="low").build("Words", examples=["words('a, b') == ['a', 'b']"]).components
    assert r"\b[a-z]+\b" in words.source_code


@pytest.mark.parametrize("pattern", ["\b\b", "[^\n\r]", "\f"])
@pytest.mark.parametrize("ending", ["```", "```\nThat is all.", "\nprint(words('x'))\nprint(words('y'))\n"])
def test_after_json_garbles_a_reply_fenced_code_is_asked_for(open_crib, server, pattern, ending):
    server.add(reply(WORDS % pattern), "```python\n" + WORDS % r"\w+" + ending)
    [words] = open_crib(effort="low").build("Words", examples=["words('a, b') == ['a', 'b']"]).components
    assert r"r'\w+'" in words.source_code and "print" not in words.source_code
    assert [bool(request.get("format")) for request in server.requests] == [True, False]
    assert "JSON" not in str(server.requests[1]["messages"])


@pytest.mark.parametrize("quoted", ['"""\n%s\n"""', "`%s`", '"%s'])
def test_after_code_that_is_no_json_string_fenced_code_is_asked_for(open_crib, server, quoted):
    code = WORDS % r"\w+"
    server.add('```json\n{"source_code": ' + quoted % code + "}\n```", f"```python\n{code}```")
    assert open_crib(effort="low").build("Words", examples=["words('a, b') == ['a', 'b']"]).ok
    assert [bool(request.get("format")) for request in server.requests] == [True, False]
    assert "JSON" not in str(server.requests[1]["messages"])


def test_a_fenced_reply_can_bring_its_own_tests(crib, server):
    tests = "\ndef test_words():\n    assert words('a, b') == ['a', 'b']\n```"
    server.add(reply(WORDS % "[^\n\r]'"), "```python\n" + WORDS % r"\w+" + tests)
    [words] = crib.build("Create a function for the words of a text").components
    assert words.evidence == "self-tested" and "assert" not in words.source_code


@pytest.mark.parametrize(("parameters", "repairs"), [(3_100_000_000, 0), (7_600_000_000, 3)])
def test_a_small_model_is_not_shown_its_wrong_code(crib, server, parameters, repairs):
    server.models = {name: {"model_info": {"general.parameter_count": parameters}} for name in server.models}
    server.responder = lambda body: reply(WRONG_DOUBLE)
    crib.build(TASK, examples=["double(5) == 10"])
    assert sum("n + 2" in asked(server, n) for n in range(5)) == repairs


def test_short_replies_are_drawn_until_the_users_tests_pass(open_crib, server, monkeypatch):
    monkeypatch.delenv("TOOLCRIB_ATTEMPTS")
    server.add(*[f"```python\n{WRONG_DOUBLE}```"] * 7, f"```python\n{DOUBLE}```")
    examples = [f"double({n}) == {2 * n}" for n in range(7, 13)]
    assert open_crib(profile="small", effort="normal").build(TASK, examples=examples).ok
    assert not any(request.get("format") for request in server.requests)


def test_tests_that_define_a_class_twice_fail_with_a_reason(open_crib, server):
    twice = "class TestIt:\n    def test_a(self):\n        assert double(3) == 6\n" * 2
    server.add(reply(DOUBLE, twice))
    result = open_crib(attempts=1).build(TASK)
    assert result.ok or result.failures[0].reason

"""Luck is caught, doubt is kept, and the user is asked what only they can know."""

import pytest
from replies import DOUBLE, DOUBLE_TESTS, asked, ids, notices, reply
from scripted import ErrorLine

from toolcrib.planner import InputError, SurroundingsError

TASK = "Create a function that doubles a number"
SQUARE = "def double(n):\n    return n * n\n"
SUM = "def double(n):\n    return n + n\n"
ROMAN = ["to_roman(1) == 'I'", "to_roman(4) == 'IV'", "to_roman(9) == 'IX'"]
REAL = """\
def to_roman(n):
    text = ""
    for value, sign in ((10, "X"), (9, "IX"), (5, "V"), (4, "IV"), (1, "I")):
        text, n = text + sign * (n // value), n % value
    return text
"""
TABLES = [
    "def to_roman(n):\n    if n == 1: return 'I'\n    if n == 4: return 'IV'\n    return 'IX'\n",
    "def to_roman(n):\n    return {1: 'I', 4: 'IV', 9: 'IX'}.get(n, str(n))\n",
]


def truthful(questions):
    def choose(question, options):
        questions.append(question)
        return str(2 * int(question.rpartition("(")[2].partition(")")[0]))

    return choose


@pytest.mark.parametrize("table", TABLES)
def test_a_table_of_the_examples_loses_to_real_code(crib, server, table):
    server.add(reply(table), reply(REAL))
    assert (
        "for value"
        in crib.build("Create a function for Roman numerals", examples=ROMAN).components[0].source_code
    )
    assert "table of the examples" in asked(server)


def test_a_table_that_knows_more_than_the_examples_is_real_code(crib, server):
    server.add(reply("def to_roman(n):\n    return {1: 'I', 2: 'II', 4: 'IV', 9: 'IX'}[n]\n"))
    assert crib.build("Create a function for Roman numerals", examples=ROMAN).ok


def test_the_same_reply_again_does_not_overrule_a_test(open_crib, server):
    server.responder = lambda body: reply(DOUBLE, f"{DOUBLE_TESTS}    assert double(4) == 9\n")
    assert not open_crib(effort="normal").build(TASK).ok


def test_an_open_input_stays_until_a_correction_marks_the_version(open_crib, server, cli):
    crib = open_crib(effort="normal", attempts=2)
    server.add(reply(SQUARE), reply(DOUBLE))
    [double] = crib.build(TASK, examples=["double(2) == 4"]).components
    doubt = double.doubts[0]
    assert doubt.kind == "open" and crib.doubted() == [crib.get("double")]
    assert doubt.text in cli("review").out
    marked = crib.settle("double", doubt, doubt.others[0])
    assert marked.evidence == "failing" and doubt not in marked.doubts


def test_a_confirmed_doubt_becomes_a_test_of_the_users(open_crib, server):
    server.add(reply(DOUBLE, "assert double(3) == 6\nassert double(4) == 9\n"), reply(SUM))
    crib = open_crib()
    [doubt] = crib.build(TASK).components[0].doubts
    with pytest.raises(InputError):
        crib.settle("double", doubt, "eight")
    settled = crib.settle("double", doubt, doubt.answer)
    assert (doubt.kind, doubt.call, doubt.answer, doubt.others) == ("overruled", "double(4)", "8", ("9",))
    assert (settled.evidence, settled.doubts) == ("user-tested", ())


def test_the_users_answer_to_a_dispute_decides(open_crib, server):
    questions = []
    server.add(reply(SQUARE), reply(DOUBLE), reply(SUM))
    crib = open_crib(effort="normal", choose=truthful(questions))
    [double] = crib.build(TASK, examples=["double(2) == 4"]).components
    assert len(questions) == 1 and "n * 2" in double.source_code and not double.doubts


def test_a_mistake_that_code_and_tests_share_is_put_right_by_the_user(open_crib, server):
    questions = []
    server.add(reply(SQUARE, "assert double(3) == 9\nassert double(12) == 144"), reply(DOUBLE))
    [double] = open_crib(choose=truthful(questions)).build(TASK).components
    assert "n * 2" in double.source_code and double.evidence == "user-tested" and len(questions) <= 3


def test_thorough_tests_need_no_second_opinion(open_crib, server):
    server.add(reply(DOUBLE))
    assert (
        open_crib(effort="normal").build(TASK, examples=[f"double({n}) == {2 * n}" for n in range(7, 13)]).ok
    )


def test_an_example_with_no_value_is_pointed_out(crib, server, seen):
    server.add(reply(DOUBLE))
    crib.build(TASK, examples=["double(4)", "double(5) == 10"])
    assert "double(4) checks no value" in notices(seen)


def test_an_update_prefers_the_candidate_that_keeps_the_old_tests(crib, server):
    crib.add(DOUBLE, tests=DOUBLE_TESTS, author="model")
    server.add(reply("def double(n: int) -> int:\n    return max(n, 0) * 3\n"))
    server.add(reply("def double(n: int) -> int:\n    return max(n, 0) * 2\n"))
    proposal = crib.build("give 0 below zero", update="double", examples=["double(-4) == 0"])
    assert ids(crib.accept(proposal.run)) == ["double@1.0.1"]


def test_an_update_that_comes_back_the_same_has_changed_nothing(crib, server):
    crib.add(DOUBLE, tests=DOUBLE_TESTS)
    server.responder = lambda body: reply(DOUBLE, DOUBLE_TESTS)
    assert "Nothing changed" in crib.build("make it faster", update="double").failures[0].reason


def test_a_good_model_gets_room_contracts_and_the_house_style(open_crib, server):
    crib = open_crib(style="Use Google docstrings.", context=32768)
    half = 'def half(n):\n    """Halves it.\n\n    Only even numbers.\n    """\n'
    half += "    if n % 2:\n        raise KeyError\n    return n // 2"
    crib.add(half, tests="assert half(4) == 2")
    server.add(reply("def quarter(n):\n    return half(half(n))", "assert quarter(8) == 2"))
    assert crib.build("Create a function for a quarter, using `half`").ok
    [request] = server.requests
    assert (
        request["options"]["num_predict"] > 4000 and "Google docstrings" in request["messages"][0]["content"]
    )
    assert "Only even numbers." in asked(server) and "KeyError" in asked(server)


def test_a_server_fault_that_repeats_ends_the_step_with_its_cause(crib, server):
    server.responder = lambda body: ErrorLine("CUDA error")
    with pytest.raises(SurroundingsError, match="CUDA error"):
        crib.build(TASK)
    assert len(server.requests) == 2


def test_tests_that_need_a_process_are_not_called_wrong(crib, server):
    code = "import subprocess\ndef echo(t):\n    return subprocess.check_output(['echo', t], text=True)"
    server.responder = lambda body: reply(code, "assert echo('a') == 'a\\n'")
    [failure] = crib.build("Create a function that runs echo").failures
    assert (
        "cannot run here" in failure.reason
        and "larger model" not in failure.hint
        and len(server.requests) == 2
    )


def test_what_other_programs_outvote_is_no_doubt(open_crib, server):
    server.add(reply(DOUBLE, f"{DOUBLE_TESTS}    assert double(4) == 9\n"), reply(SUM))
    assert open_crib().build(TASK).components[0].doubts == ()
    server.add(*(reply(code.replace("double", "twice")) for code in (SQUARE, DOUBLE, SUM)))
    assert (
        open_crib(effort="normal").build("Twice", examples=["twice(2) == 4"], new=True).components[0].doubts
        == ()
    )


def test_a_models_rounded_value_does_not_bend_the_code_to_it(crib, server):
    exact = "def turn(n):\n    return n * math.tau\n"
    server.add(
        reply(exact, "assert turn(0) == 0\nassert turn(1) == 6.28318\nassert turn(-2) == -2 * math.tau")
    )
    [turn] = crib.build("Create a function for the angle of n turns").components
    assert "6.28318" not in turn.test_code and "6.28318" in turn.doubts[0].text and len(server.requests) == 1

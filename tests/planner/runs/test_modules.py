"""A module is designed, drafted and tested as a whole."""

from dataclasses import replace

import pytest
from replies import asked, ids, reply

TASK = (
    "A bank module. Account has an owner and a balance. Overdrawn is an exception. "
    "check(account, amount) raises Overdrawn if it has too little. "
    "transfer(source, target, amount) checks the source, and moves the money."
)
DESIGN = {
    "steps": [
        {"signature": "class Account(owner: str, balance: int)", "dependencies": []},
        {"signature": "class Overdrawn(Exception)", "dependencies": []},
        {"signature": "class Bank", "dependencies": []},
        {"signature": "balance(account: Account) -> int", "dependencies": []},
        {
            "signature": "def check(account: Account, cents: int) -> None",
            "dependencies": ["Overdrawn", "Bank"],
        },
        {
            "signature": "transfer(source: Account, target: Account, amount: int) -> None",
            "dependencies": ["check"],
        },
    ]
}
TYPES = (
    "@dataclass\nclass Account:\n    owner: str\n    balance: int\n\nclass Overdrawn(Exception):\n    pass\n"
)
CHECK = "def check(account, amount):\n    if account.balance < amount:\n        raise Overdrawn\n"
MOVE = "    source.balance -= amount\n    target.balance += amount\n"
TRANSFER = f"def transfer(source, target, amount):\n    check(source, amount)\n{MOVE}"
TESTS = """\
def test_check():
    with pytest.raises(Overdrawn):
        check(Account("a", 1), 2)

def test_all_of_it_can_be_moved():
    a, b = Account("a", 5), Account("b", 0)
    transfer(a, b, 5)
    assert (a.balance, b.balance) == (0, 5)
"""
NAMES = ["Account@1.0.0", "Overdrawn@1.0.0", "check@1.0.0", "transfer@1.0.0"]


@pytest.fixture
def bank(server):
    server.whole_modules = True
    return lambda *code: server.add(DESIGN, reply("\n".join([TYPES, *code])), {"test_code": TESTS})


def test_the_users_names_signatures_and_words_make_the_plan(crib, server):
    server.add(DESIGN)
    steps = crib.plan(TASK, examples=["Account('a', 1).owner == 'a'"]).steps
    assert [step.name for step in steps] == ["Account", "Overdrawn", "check", "transfer"]
    assert steps[2].signature == "check(account: Account, amount) -> None"
    assert steps[2].description == "check(account, amount) raises Overdrawn if it has too little."
    assert "Account('a', 1).owner" in asked(server)


@pytest.mark.parametrize(
    ("words", "used"),
    [("gives the one that weighs most", {"weigh"}), ("gives the best one", {"weigh", "price"})],
)
def test_the_model_adds_no_call_to_those_that_the_user_speaks_of(crib, server, words, used):
    steps = [{"signature": "weigh(box: dict) -> int"}, {"signature": "price(box: dict) -> int"}]
    server.add({"steps": [*steps, {"signature": "pick(boxes: list)", "dependencies": ["weigh", "price"]}]})
    plan = crib.plan(f"A box module. weigh(box) gives grams. price(box) gives cents. pick(boxes) {words}.")
    assert set(plan.steps[-1].dependencies) == used


def test_a_clause_with_no_step_sends_the_design_back(crib, server):
    steps = [{"signature": text} for text in ("Circle(r: float)", "area(c: Circle)", "perimeter(c: Circle)")]
    server.add({"steps": steps[:2]}, {"steps": steps})
    assert len(crib.plan("Develop a module for shapes: types, area, perimeter").steps) == 3
    assert "No step does this: perimeter" in asked(server)


@pytest.mark.parametrize(
    ("signature", "fault"),
    [
        ("move(source: str, n: int) -> bool", "can change nothing"),
        ("move(source: Jar, n: int)", "defines `Jar`"),
    ],
)
def test_a_design_that_cannot_work_is_sent_back_with_itself_in_view(crib, server, signature, fault):
    count = {"signature": "count(items: List[str]) -> int", "description": "Counts."}
    move = {"signature": signature, "description": "Moves coins."}
    mended = [{"signature": "Jar(coins: int)"}, count, move | {"signature": "move(source: Jar, n: int)"}]
    server.add({"steps": [count, move]}, {"steps": mended})
    steps = crib.plan("Develop a module for coins: count, move").steps
    assert {step.name: step.signature for step in steps}["Jar"] == "Jar(coins: int)"
    assert fault in asked(server) and signature in server.requests[1]["messages"][-2]["content"]


def test_an_unusable_reply_does_not_leave_a_faulty_design_standing(crib, server):
    count = {"signature": "count(items: list[str]) -> int", "description": "Counts."}
    move = {"signature": "move(source: str, n: int) -> bool", "description": "Moves coins."}
    mended = [{"signature": "Jar(coins: int)"}, count, move | {"signature": "move(source: Jar, n: int)"}]
    server.add({"steps": [count, move]}, "Sorry.", {"steps": mended})
    assert "Jar" in [step.name for step in crib.plan("Develop a module for coins: count, move").steps]
    assert "can change nothing" in asked(server, 2)


def test_a_right_draft_costs_three_replies_and_is_never_paid_for_again(crib, server, bank):
    bank(CHECK, TRANSFER)
    result = crib.build(TASK)
    assert ids(result) == NAMES and "check@1.0.0" in result.components[-1].dependencies
    assert "test_check" in crib.get("Overdrawn").suites[0].indirect
    assert ids(crib.build(TASK.replace("source, and", "source and"))) == NAMES and len(server.requests) == 3


def test_a_weak_model_is_asked_for_tests_by_bare_headers_and_real_promises(open_crib, server):
    server.whole_modules = True
    steps = [
        {"signature": "double(n: int) -> int", "description": "Doubles n."},
        {"signature": "negate(n: int) -> int", "description": "Flips the sign."},
    ]
    code = "def double(n):\n    return 2 * n\n\ndef negate(n):\n    return -n\n"
    tests = (
        "def test_double():\n    assert double(3) == 6\n\ndef test_negate():\n    assert negate(3) == -3\n"
    )
    server.add({"steps": steps}, f"```python\n{code}```", f"```python\n{tests}```")
    open_crib(profile="medium").build("Develop a module for numbers: a double function, a negate function")
    draft, request = (each["messages"][-1]["content"] for each in server.requests[1:3])
    assert "-> int\n    Doubles n. (a double function)\n" in draft and "-> int\ndef negate" in request
    assert request.endswith("tests:\n- double: Doubles n\n- negate: Flips the sign")


def test_a_draft_that_passes_the_modules_tests_needs_no_second_opinion(open_crib, server, bank):
    bank(CHECK, TRANSFER)
    assert ids(open_crib(effort="normal").build(TASK)) == NAMES and len(server.requests) == 3


def test_the_tests_are_written_again_before_the_draft_is_given_up(crib, server):
    server.whole_modules = True
    wrong = TESTS.replace("(0, 5)", "(5, 5)")
    server.add(DESIGN, reply("\n".join([TYPES, CHECK, TRANSFER])), {"test_code": wrong}, {"test_code": TESTS})
    transfer = crib.build(TASK).components[-1]
    assert [doubt.kind for doubt in transfer.doubts] == ["overruled"] and len(server.requests) == 4


def test_a_guess_at_a_messages_wording_does_not_fail_the_draft(crib, server):
    server.whole_modules = True
    guessing = TESTS.replace("raises(Overdrawn)", "raises(Overdrawn, match='Not enough')")
    server.add(DESIGN, reply("\n".join([TYPES, CHECK, TRANSFER])), {"test_code": guessing})
    assert ids(crib.build(TASK)) == NAMES and len(server.requests) == 3
    assert "raises(Overdrawn):" in crib.get("check").test_code


def test_a_step_must_call_what_the_plan_says(crib, server, bank):
    bank(CHECK, f"def transfer(source, target, amount):\n{MOVE}")
    server.add(reply(TRANSFER))
    assert "check@1.0.0" in crib.build(TASK).components[-1].dependencies
    assert "must call `check`" in asked(server)


def test_a_finished_step_is_revised_when_the_fault_is_its_own(open_crib, server, bank):
    bank(CHECK.replace("<", "<="), TRANSFER)
    server.add(
        {"test_code": TESTS},
        reply(TRANSFER),
        reply(CHECK.replace("amount)", "amount) -> None").replace("(account", "(account: Account")),
    )
    result = open_crib(attempts=1).build(TASK)
    assert ids(result)[2:] == ["check@1.0.1", "transfer@1.0.0"] and not result.components[-1].doubts


def test_the_design_can_be_edited_before_anything_is_built(open_crib, server, bank):
    bank(CHECK, TRANSFER)
    crib = open_crib(edit_plan=lambda plan: replace(plan, steps=plan.steps[:3]))
    assert ids(crib.build(TASK)) == NAMES[:3]


def test_a_changed_requirement_is_not_reused_on_its_name(crib, server, bank):
    bank(CHECK, TRANSFER)
    crib.build(TASK)
    wider = {"signature": "Account(owner: str, balance: int, currency: str)"}
    server.add({"steps": [wider, *DESIGN["steps"][1:]]})
    result = crib.build(TASK.replace("and a balance", "a balance and a currency"))
    assert result.failures[0].name == "Account" and "change bank" in result.failures[0].hint


def test_a_weak_models_endless_test_is_cut_and_its_start_is_kept(open_crib, server):
    server.whole_modules = True
    endless = "".join(f"    assert check(Account('a', {n + 1}), {n}) is None\n" for n in range(50))
    code = "\n".join([TYPES, CHECK, TRANSFER])
    server.add(DESIGN, f"```python\n{code}```", f"```python\n{TESTS}\ndef test_enough():\n{endless}```")
    assert ids(result := open_crib(profile="medium").build(TASK)) == NAMES
    assert 5 <= result.components[2].test_code.count("is None") < 20

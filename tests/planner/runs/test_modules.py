"""A module is designed, drafted and tested as a whole."""

from dataclasses import replace

import pytest
from replies import asked, design, ids, reply, step

TASK = (
    "A bank module. Account has an owner and a balance. Overdrawn is an exception. "
    "check(account, amount) raises Overdrawn if it has too little. "
    "transfer(source, target, amount) checks the source, and moves the money."
)
DESIGN = design(
    step("class Account(owner: str, balance: int)"),
    step("class Overdrawn(Exception)"),
    step("def check(account: Account, amount: int) -> None", on=["Overdrawn"]),
    step("transfer(source: Account, target: Account, amount: int) -> None", on=["check"]),
)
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


def test_a_right_draft_costs_three_replies_and_is_never_paid_for_again(crib, server, bank):
    bank(CHECK, TRANSFER)
    result = crib.build(TASK)
    assert ids(result) == NAMES and "check@1.0.0" in result.components[-1].dependencies
    assert "test_check" in crib.get("Overdrawn").suites[0].indirect
    assert ids(crib.build(TASK.replace("source, and", "source and"))) == NAMES and len(server.requests) == 3


CHECKS = ["double(3) == 6", "double(-3) == -6", "negate(3) == -3"]
NUMBERS = "def double(n):\n    return 2 * n\n\ndef negate(n):\n    return -n\n"


def test_a_weak_models_first_draft_is_kept_and_each_clause_gets_a_test(open_crib, server):
    server.whole_modules = True
    clauses = "a function that doubles a number, which may also be negative"
    plan = design(step("double(n: int) -> int", clauses, "not said"), step("negate(n: int) -> int"))
    tests = "".join(f"def test_{n}_it():\n    assert {check}\n" for n, check in enumerate(CHECKS, 1))
    server.add(f"```python\n{NUMBERS}```", plan, f"```python\n{tests}```")
    result = open_crib(profile="small").build(f"Numbers: {clauses}, negation")
    assert ids(result) == ["double@1.0.0", "negate@1.0.0"] and len(server.requests) == 3
    assert "doubles a number\n2. double: which may also be negative\n3. negate\n\nBegin" in asked(server)


def test_a_weak_models_draft_gives_the_steps_and_its_tester_is_told_no_result_type(open_crib, server):
    server.whole_modules = True
    whole = "\n".join([TYPES, CHECK.replace("amount)", "amount: int) -> None"), TRANSFER])
    quotes = design({"name": "transfer", "requirements": ["moves the money"]})
    draft, *later = (f"```python\n{code}```" for code in (TYPES + CHECK, whole, TESTS, ""))
    server.add(draft, quotes, *later)
    example = "transfer(Account('a', 0), Account('b', 0), 1) raises Overdrawn"
    assert ids(open_crib(profile="small").build(TASK, examples=[example])) == NAMES
    assert asked(server, 1).endswith("Account, Overdrawn, check, transfer")
    assert "def transfer(source, target, amount)" in asked(server, 2)
    assert "def check(account, amount: int)\n" in asked(server, 3)


@pytest.mark.parametrize(
    "task",
    [
        "double(n) calls fn(x) first",
        "A stack with double(n) and pop()",
        "double(n), and a Ledger of its results",
    ],
)
def test_what_a_weak_models_draft_lacks_is_left_to_its_plan(open_crib, server, task):
    server.whole_modules = True
    server.add(f"```python\n{NUMBERS}```", design(step("double(n: int) -> int", task)))
    server.add(f"```python\ndef test_1_it():\n    assert {CHECKS[0]}\n```")
    assert ids(open_crib(profile="small").build(task)) == ["double@1.0.0"]
    assert "The steps:" not in asked(server, 1)


def test_a_draft_may_call_its_one_step_by_another_name(crib, server):
    server.whole_modules = True
    server.add(design(step("twice", "doubles")) | {"source_code": NUMBERS.partition("\n\n")[0]})
    server.add({"test_code": "def test_1_it():\n    assert twice(3) == 6\n"})
    assert ids(crib.build("It doubles")) == ["twice@1.0.0"]


def test_thorough_tests_need_no_plan_and_only_what_fails_is_drawn_again(open_crib, server):
    server.add(
        f"```python\n{NUMBERS.replace('-n', 'n')}```", "```python\ndef negate(n):\n    return 0 - n\n```"
    )
    tests = "from sums import double, negate\n" + "".join(
        f"assert double({n}) == {2 * n}\n\nassert negate({n}) == {-n}\n" for n in range(7, 13)
    )
    result = open_crib(profile="small", effort="normal").build("Doubling and negation", tests=tests)
    assert [each.module for each in result.components] == ["sums"] * 2 and len(server.requests) == 2
    assert asked(server).startswith("Doubling and negation") and "write only `negate`" in asked(server)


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


def test_the_parameters_that_the_task_writes_are_kept(crib, server, bank):
    bank(CHECK.replace("amount", "cents"), TRANSFER)
    server.add(reply(CHECK))
    assert crib.build(TASK).components[2].signature == "check(account, amount)"


def test_a_finished_step_is_revised_when_the_fault_is_its_own(open_crib, server, bank):
    bank(CHECK.replace("<", "<="), TRANSFER)
    server.add(
        {"test_code": TESTS},
        reply(TRANSFER),
        reply(CHECK),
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
    assert result.failures[0].name == "Account" and "change transfer_module" in result.failures[0].hint


def test_a_weak_models_endless_test_is_cut_and_its_start_is_kept(open_crib, server):
    server.whole_modules = True
    endless = "".join(f"    assert check(Account('a', {n + 1}), {n}) is None\n" for n in range(50))
    code = "\n".join([TYPES, CHECK, TRANSFER])
    server.add(f"```python\n{code}```", DESIGN, f"```python\n{TESTS}\ndef test_enough():\n{endless}```")
    assert ids(result := open_crib(profile="small").build(TASK)) == NAMES
    assert 5 <= result.components[2].test_code.count("is None") < 20

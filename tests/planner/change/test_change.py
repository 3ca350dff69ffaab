"""A change reaches its dependents, shows what will differ, and is stored whole or not at all."""

import re

import pytest
from replies import DOUBLE, WRONG_DOUBLE, asked, ids, reply
from scripted import Status

from toolcrib.planner import InputError, SurroundingsError

AMOUNT = '''\
def parse_amount(text: str) -> float:
    """Reads money."""
    return float(text.replace(",", "."))
'''
STATEMENT = "def parse_statement(lines):\n    return sum(parse_amount(line) for line in lines)\n"
FIXED = 'def parse_amount(text: str) -> float:\n    return float(text.replace(",", ""))\n'
EXAMPLE = ["parse_amount('1,234') == 1234"]
ACCOUNT = "from dataclasses import dataclass\n\n@dataclass\nclass Account:\n    balance: int\n"
CHECK = "def check(a, b, n):\n    return a.balance >= n\n"
SAME_CURRENCY = CHECK.replace("return", "return a.currency == b.currency and")
TRANSFER = (
    "def transfer(a, b, n):\n    if not check(a, b, n):\n        raise ValueError\n    return b.balance + n\n"
)
BANK_TESTS = {
    "Account": "def test_account():\n    assert Account(5).balance == 5\n",
    "check": "def test_check():\n    assert check(Account(5), Account(0), 5)\n"
    "    assert not check(Account(5), Account(0), 6)\n",
    "transfer": "def test_transfer():\n    assert transfer(Account(5), Account(10), 2) == 12\n",
}


@pytest.fixture
def money(crib):
    crib.add(AMOUNT, tests="assert parse_amount('-23.50') == -23.5")
    crib.add(STATEMENT, tests="assert parse_statement(['1.5', '2']) == 3.5")


def test_a_fix_reaches_its_dependents_with_one_reply(crib, server, money):
    server.add(reply(FIXED))
    proposal = crib.accept(crib.change("parse_amount", examples=EXAMPLE).run)
    assert ids(proposal) == ["parse_amount@1.0.1", "parse_statement@1.0.1"]
    assert crib.call("parse_statement", [["1,234", "-23.50"]]).value == 1210.5
    assert "Reads money." in crib.get("parse_amount").source_code
    assert "-23.50" in asked(server) and "parse_amount(line)" in asked(server)
    shown = proposal.comparisons[0].examples[0]
    assert (shown.call, shown.old, shown.new) == ("parse_amount('1,234')", "gives 1.234", "gives 1234.0")


GRAMS = "def grams(text):\n    return int(text.removesuffix('g'))\n"
KILOS = """\
def grams(text):
    if text.endswith('kg'):
        return int(text[:-2]) * 1000
    return int({})
"""


@pytest.mark.parametrize("command", [["change", "grams"], ["build", "--update", "grams"]])
def test_unattended_a_result_that_no_example_covers_does_not_change(crib, server, cli, command):
    crib.add(GRAMS, tests="assert grams('250g') == 250\nassert grams('250') > 0")
    server.responder = lambda body: reply(KILOS.format("text[:-1]"))
    command = [*command, "Read kilos too", "--example", "grams('2kg') == 2000"]
    waiting = cli(*command)
    assert waiting.status == 1 and "accept 1" in waiting.err
    assert "grams('250'). Before: gives 250. Now: gives 25." in waiting.err
    assert crib.call("grams", ["250"]).value == 250
    assert cli(*command, "--yes").status == 0 and crib.call("grams", ["250"]).value == 25


def test_unattended_a_call_that_used_to_raise_may_change(crib, server, cli):
    crib.add(GRAMS, tests="assert grams('250g') == 250")
    server.add(reply(KILOS.format("text.removesuffix('g')")))
    assert cli("change", "grams", "--example", "grams('2kg') == 2000").status == 0
    assert crib.call("grams", ["3kg"]).value == 3000


@pytest.mark.parametrize(
    ("code", "use"), [("def rate():\n    return {}\n", "rate()"), ("RATE = {}\n", "RATE")]
)
def test_unattended_a_result_changes_only_with_an_example(crib, server, code, use):
    name = use.removesuffix("()")
    crib.add(code.format(7), tests=f"assert {use} + 1 > 1")
    server.responder = lambda body: reply(code.format(19), f"assert {use} == 19")
    assert [each.call for each in crib.change(name, "It is 19 now").unasked] == [use]
    assert ids(crib.change(name, examples=[f"{use} == 19"])) == [f"{name}@1.0.1"]


def test_an_update_takes_its_dependents_along(crib, server, cli):
    crib.add("def rate():\n    return 7\n", tests="assert rate() > 0")
    crib.add("def tax(net):\n    return net * rate() // 100\n", tests="assert tax(100) > 0")
    server.add(reply("def rate():\n    return 19\n"))
    assert cli("build", "It is 19 now", "--update", "rate", "--example", "rate() == 19", "--yes").status == 0
    assert crib.get("tax").dependencies == ("rate@1.0.1",) and crib.call("tax", [100]).value == 19


def test_a_candidate_that_breaks_a_stored_test_loses(crib, server, money):
    server.add(
        reply(FIXED.replace("return float", "return abs(float").replace('""))', '"")))')), reply(FIXED)
    )
    assert not crib.change("parse_amount", examples=EXAMPLE).conflicts
    crib.accept()
    assert crib.call("parse_amount", ["-23.50"]).value == -23.5


def test_a_dry_run_is_accepted_later_with_no_model(crib, server, cli, money):
    server.add(reply(FIXED))
    shown = cli("change", "parse_amount", "--example", EXAMPLE[0], "--dry-run")
    assert shown.status == 0 and "gives 1234.0" in shown.out and len(crib.history("parse_amount")) == 1
    assert "sync DIR" in cli("accept").out and crib.get("parse_statement").dependencies == (
        "parse_amount@1.0.1",
    )


def test_a_proposal_is_refused_once_the_registry_has_moved_on(crib, server, money):
    server.add(reply(FIXED))
    proposal = crib.change("parse_amount", examples=EXAMPLE, dry_run=True)
    crib.add("def cents(text):\n    return parse_amount(text) * 100\n", tests="assert cents('2') == 200")
    with pytest.raises(InputError, match="moved on"):
        crib.accept(proposal.run)
    assert len(crib.history("parse_amount")) == 1


def test_a_field_is_added_to_a_type_and_carried_through_its_module(crib, server, tmp_path):
    (tmp_path / "bank.py").write_text("\n".join([ACCOUNT, CHECK, TRANSFER]))
    crib.add(tmp_path / "bank.py", tests="".join(BANK_TESTS.values()), author="model")
    updated = re.sub(r"(Account\(\d+)\)", r"\1, 'EUR')", "".join(BANK_TESTS.values()))
    mixed = "assert not check(Account(5, 'EUR'), Account(0, 'USD'), 1)"
    server.add(reply(f"class Account:\n    currency: str\n\n{SAME_CURRENCY}", updated + mixed))
    proposal = crib.change("bank", "accounts have a currency, and mixed transfers are refused")
    assert ids(proposal if proposal.accepted else crib.accept()) == [
        "Account@2.0.0",
        "check@2.0.0",
        "transfer@2.0.0",
    ]
    assert crib.get("transfer").source_code == crib.get("transfer@1").source_code
    assert crib.get("Account").source_code == f"{ACCOUNT}    currency: str\n".replace("\n\n@", "\n\n\n@")
    assert all(each.is_proven for each in crib.verify())


def test_a_dependent_that_breaks_is_repaired_also_after_an_interruption(crib, server):
    crib.add(AMOUNT, tests="def test_plain():\n    assert parse_amount('2') == 2\n")
    crib.add(STATEMENT, tests="assert parse_statement(['1.5', '2']) == 3.5")
    pair = reply('def parse_amount(text: str) -> tuple:\n    return float(text.replace(",", ".")), "EUR"\n')
    server.add(pair, Status(404, "gone"))
    with pytest.raises(SurroundingsError):
        crib.change("parse_amount", examples=["parse_amount('2') == (2, 'EUR')"], retire=["test_plain"])
    server.add(pair, reply(STATEMENT.replace("(line)", "(line)[0]")))
    assert ids(crib.accept(crib.resume().run)) == ["parse_amount@2.0.0", "parse_statement@1.0.1"]


def test_the_users_mistaken_example_is_a_conflict_until_they_retire_it(crib, server, cli):
    crib.add(WRONG_DOUBLE, tests="def test_slip():\n    assert double(5) == 7\n")
    server.add(reply(DOUBLE))
    refused = cli("change", "double", "--example", "double(5) == 10", "--yes")
    assert refused.status == 1 and "--retire test_slip" in refused.err and "== 7" not in asked(server)
    with pytest.raises(InputError, match="test_slip"):
        crib.accept()
    assert ids(crib.accept(retire=["test_slip"])) == ["double@2.0.0"]


def test_code_that_comes_back_the_same_has_changed_nothing(crib, server, cli, money):
    server.responder = lambda body: reply(AMOUNT, "assert parse_amount('1') == 1")
    assert cli("change", "parse_amount", "handle thousands").status == 1
    assert not crib.change("parse_amount", examples=["parse_amount('2') == 2"]).ok
    assert len(crib.history("parse_amount")) == 1


def test_a_weak_model_that_copies_a_failing_function_is_shown_only_its_stub(open_crib, server, money):
    server.responder = lambda body: reply(
        AMOUNT if 'replace(",", ".")' in body["messages"][-1]["content"] else FIXED
    )
    assert open_crib(profile="medium").change("parse_amount", examples=EXAMPLE).ok
    assert "1.234" in asked(server) and "Reads money." in asked(server)


def test_a_change_that_fails_the_new_example_gives_no_advice_about_old_tests(crib, server, money):
    server.responder = lambda body: reply("def parse_amount(text: str) -> float:\n    return len(text) / 2\n")
    (failure,) = crib.change("parse_amount", examples=EXAMPLE).failures
    assert "1234" in failure.reason and "--retire" not in failure.hint


def test_a_change_that_fails_its_own_tests_gives_no_advice_about_old_ones(open_crib, server, money):
    server.add(reply("def parse_amount(text: str) -> float:\n    return 0.5\n", f"assert {EXAMPLE[0]}"))
    (failure,) = open_crib(attempts=1).change("parse_amount", "A comma separates thousands").failures
    assert "own new tests" in failure.reason and "--retire" not in failure.hint


def test_copies_of_stored_tests_stay_out_of_the_diff(crib, server):
    crib.add(AMOUNT, tests='def test_plain():\n    assert parse_amount("2") == 2\n')
    tests = "def test_plain():\n    assert parse_amount('2') == 2\ndef test_new():\n    assert " + EXAMPLE[0]
    server.responder = lambda body: reply(FIXED, tests)
    diff = crib.change("parse_amount", "A comma separates thousands").diff
    assert "+def test_new" in diff and "+def test_plain" not in diff


def test_untouched_methods_keep_their_words_and_none_is_lost(crib, server):
    old = 'class Tally:\n    """Counts."""\n\n'
    old += "    # Never negative.\n    def one(self):\n        return 1  # Exactly.\n"
    old += "\n    def two(self):\n        return 3\n"
    crib.add(old, tests="assert Tally().two() > 1")
    two = "    def two(self):\n        return 2\n"
    server.add(reply(f"class Tally:\n{two}"))
    [tally] = crib.change("Tally", examples=["Tally().two() == 2"]).components
    assert old.replace("return 3", "return 2") in tally.source_code


def test_a_test_that_was_added_since_the_proposal_is_not_left_behind(crib, server, money):
    server.add(reply(FIXED))
    proposal = crib.change("parse_amount", examples=EXAMPLE, dry_run=True)
    crib.add(AMOUNT, tests="assert parse_amount('0,5') == 0.5")
    with pytest.raises(InputError, match="new code or tests"):
        crib.accept(proposal.run)


@pytest.mark.parametrize(
    ("old", "new", "example"),
    [
        ("from math import sqrt", "from cmath import sqrt", "Root().of(-4) == 2j"),
        ("x", "number", "Root().of(number=4) == 2"),
    ],
)
def test_another_import_or_parameter_name_is_a_change(crib, server, old, new, example):
    code = "from math import sqrt\n\nclass Root:\n    def of(self, x):\n        return sqrt(x)\n"
    crib.add(code, tests="assert Root().of(9) == 3")
    server.add(reply(code.replace(old, new)))
    assert new in crib.change("Root", examples=[example]).versions[0].source_code


def test_an_example_of_a_dependent_waits_for_all_that_it_stands_on(crib, server, tmp_path):
    (tmp_path / "bank.py").write_text("\n".join([ACCOUNT, CHECK, TRANSFER]))
    crib.add(tmp_path / "bank.py", tests="".join(BANK_TESTS.values()))
    server.add(reply(f"{ACCOUNT}    currency: str = 'EUR'\n\n{SAME_CURRENCY}"))
    example = "transfer(Account(5, 'EUR'), Account(0, 'USD'), 1) raises ValueError"
    assert len(crib.change("bank", "refuse mixed transfers", examples=[example]).versions) == 3


def test_a_name_to_retire_that_several_members_use_retires_nothing_unasked(crib, server, tmp_path):
    for code, check in ((WRONG_DOUBLE, "double(5) == 7"), (AMOUNT, "parse_amount('2') == 2")):
        (path := tmp_path / f"{check[:5]}.py").write_text(code)
        crib.add(path, tests=f"def test_one():\n    assert {check}\n", module="pair")
    server.add(reply(DOUBLE + FIXED))
    proposal = crib.change("pair", examples=["double(5) == 10", *EXAMPLE], retire=["test_one"])
    assert [conflict.component for conflict in proposal.conflicts] == ["double"]
    crib.accept(retire=["test_one"])
    assert "parse_amount('2')" in crib.get("parse_amount").test_code


def test_a_dependent_that_an_upgrade_left_behind_needs_only_new_tests(crib, server):
    code = "def worth(account: Account) -> int:\n    return account.balance\n"
    crib.add(ACCOUNT, tests=BANK_TESTS["Account"], author="model")
    crib.add(code, tests="assert worth(Account(5)) == 5", author="model")
    crib.add(f"{ACCOUNT}    currency: str\n", tests="assert Account(5, 'EUR').currency == 'EUR'", update=True)
    assert "toolcrib change worth" in crib.upgrade("Account").failures[0].hint
    server.responder = lambda body: reply(
        code, "def test_statement_1():\n    assert worth(Account(5, 'EUR')) == 5"
    )
    proposal = crib.change("worth", "use `Account` as it is now")
    assert proposal.ok, proposal.failures
    assert proposal.versions[0].dependencies == ("Account@2.0.0",)


@pytest.mark.parametrize(
    ("field", "version"), [("currency: str = ''", "Account@1.1.0"), ("currency: str", "Account@2.0.0")]
)
def test_a_function_with_no_type_hints_is_tested_with_the_changed_type(crib, server, field, version):
    crib.add(ACCOUNT, tests=BANK_TESTS["Account"], module="bank", author="model")
    crib.add(CHECK, tests=BANK_TESTS["check"], module="bank", author="model")
    tests = re.sub(r"(Account\(\d+)\)", r"\1, 'EUR')", BANK_TESTS["Account"] + BANK_TESTS["check"])
    server.add(reply(f"{ACCOUNT}    {field}\n", tests * (version == "Account@2.0.0")))
    assert ids(crib.accept(crib.change("Account", examples=["Account(5, 'EUR').currency == 'EUR'"]).run)) == [
        version
    ]
    assert ("EUR" in crib.get("check@1.0.0").test_code) == (version == "Account@2.0.0")

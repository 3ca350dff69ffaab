import datetime
from dataclasses import replace

import pytest
from specimens import as_test, specimen

YEAR = datetime.date.today().year
UNIQUE = "def unique(words): return list(set(words))"
COIN = "import random\ndef coin(): return random.choice(['heads', 'tails'])"
REMEMBER = "def remember(x, seen=[]):\n    seen.append(x)\n    return len(seen)"
AGE = "import datetime\ndef age(born): return datetime.date.today().year - born"

LUCKY = {
    "a coin": (COIN, as_test("assert coin() == 'tails'"), "by chance"),
    "leftovers": (
        REMEMBER,
        "def test_a(): assert remember('a') == 1\ndef test_b(): assert remember('b') == 2",
        "another order",
    ),
    "this year": (AGE, as_test(f"assert age(2000) == {YEAR - 2000}"), "another date"),
    "now": (
        "from datetime import datetime\ndef year(): return datetime.now().year",
        as_test(f"assert year() == {YEAR}"),
        "another date",
    ),
    "strftime": (
        "from time import strftime\ndef year(): return strftime('%Y')",
        as_test(f"assert year() == '{YEAR}'"),
        "another date",
    ),
}

STEADY = {
    "a die": ("import random\ndef roll(): return random.randint(1, 6)", "assert 1 <= roll() <= 6"),
    "seeded": (COIN, "import random\nrandom.seed(1)\nassert coin() == 'heads'"),
    "sorted": (UNIQUE, "assert sorted(unique('abca')) == ['a', 'b', 'c']"),
    "relative": (AGE, "import datetime\nassert age(datetime.datetime.now().year - 3) == 3"),
    "clocks agree": (
        """
        import datetime, time
        class Stamp:
            clock = time.time
            def lag(self): return round((self.clock() - datetime.datetime.now(datetime.UTC).timestamp()) / 60)
            def day(self): return datetime.date.today()
        """,
        "import datetime\nassert Stamp().lag() == 0 and type(Stamp().day()) is datetime.date",
    ),
    "mocked": (
        "import time\ndef stamp(): return int(time.time())",
        "from unittest import mock\nwith mock.patch('time.time', return_value=5.5): assert stamp() == 5",
    ),
    "file age": (
        "import os, time\ndef is_fresh(path): return time.time() - os.path.getmtime(path) < 600",
        "open('f', 'w').close()\nassert is_fresh('f') is True",
    ),
}


@pytest.fixture
def check(shared_verifier):
    return lambda subject: shared_verifier.check([subject], subject, measure=False)


@pytest.mark.parametrize(("source", "tests", "cause"), LUCKY.values(), ids=LUCKY)
def test_who_answers_for_a_lucky_pass(check, source, tests, cause):
    own = check(specimen(source, user=tests))
    assert (own.passed, own.verification.user_tested) == (True, False)
    [doubt] = own.doubts
    assert doubt.kind == "unstable"
    assert cause in doubt.text
    assert "\n" not in doubt.text

    for author, fault in (("user", "code"), ("model", "tests")):
        verdict = check(replace(specimen(source, **{author: tests}), model="some-model"))
        assert (verdict.passed, verdict.fault, verdict.doubts) == (False, fault, ())
        assert cause in verdict.report


def test_the_users_coin_gets_one_verdict_however_it_falls(check):
    verdict = check(specimen(COIN, user=as_test("assert coin() == 'heads'")))
    assert verdict.passed
    assert "got 'tails', wanted 'heads'" in verdict.doubts[0].text
    assert check(specimen(COIN, user=as_test("assert coin() == 'edge'"))).fault == "code"


@pytest.mark.parametrize(
    "source", [UNIQUE, "def unique(words): return list(dict.fromkeys(words).keys() - [])"]
)
@pytest.mark.parametrize("words", ["bacda", "ab"])
def test_the_order_of_a_set_is_a_fault_of_the_code(shared_verifier, check, source, words):
    order = shared_verifier.evaluate([specimen(source)], [f"unique({words!r})"])[0].text
    tests = as_test(f"assert unique({words!r}) == {order}")
    verdict = check(replace(specimen(source, tests), model="some-model"))
    assert verdict.fault == "code"
    assert "dict.fromkeys" in verdict.report
    assert "hash seed" in check(specimen(source, user=tests)).doubts[0].text


@pytest.mark.parametrize(("source", "body"), STEADY.values(), ids=STEADY)
def test_right_use_of_chance_and_the_clock_raises_no_doubt(check, source, body):
    verdict = check(specimen(source, user=as_test(body)))
    assert (verdict.report, verdict.verification.user_tested, verdict.doubts) == ("", True, ())

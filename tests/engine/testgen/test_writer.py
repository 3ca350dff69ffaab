import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from scripted import Status

from toolcrib.planner import Toolcrib

PRICES = '''
def discount(units: int) -> float:
    """The share that is taken off."""
    if units < 0:
        raise ValueError("no units")
    return 0.1 / 3 if units >= 50 else 0.0


def tidy(names: list[str]) -> None:
    names.sort()


class Cart:
    def __init__(self):
        self._cents = []

    def add(self, cents: int):
        self._cents.append(cents)

    def total(self):
        return sum(self._cents)
'''


def write(path, code):
    Path("pyproject.toml").touch()
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(dedent(code))
    return Path(path)


def run_pytest():
    command = [Path(sys.executable).with_name("pytest"), "-q", "-pno:cacheprovider", "-pno:hypothesispytest"]
    return subprocess.run(command, capture_output=True, text=True).returncode


def test_a_module_of_a_package_gets_a_file_that_plain_pytest_passes_until_the_code_changes(cli):
    write("src/shop/__init__.py", "")
    path = write("src/shop/prices.py", PRICES)
    ran = cli("test", path, "--no-model", "--yes", "--json")
    [module] = ran.json["modules"]
    assert (ran.status, module["missed"]) == (0, [])
    assert module["after"]["caught"] == module["after"]["mutants"]
    text = Path("tests/test_prices.py").read_text()
    for part in ("parametrize", "approx(", "def test_discount_raises_value_error", "assert names == ["):
        assert part in text
    assert path.read_text() == PRICES
    assert run_pytest() == 0
    path.write_text(PRICES.replace(">= 50", "> 50"))
    assert run_pytest() == 1


def test_the_users_tests_count_first_and_stay_as_they_are(crib):
    path = write("sign.py", "def sign(n: int):\n    if n < 0:\n        return 'minus'\n    return 'plus'\n")
    own = "from sign import sign\n\ndef test_plus():\n    assert sign(0) == sign(1) == 'plus'\n"
    write("test_sign.py", own)
    tested = crib.test(path, use_model=False)
    assert tested.patch.paths == ["test_sign_recorded.py"]
    assert (tested.modules[0].tests, '"minus"' in tested.diff, '"plus"' in tested.diff) == (1, True, False)
    tested.patch.write()
    assert crib.test(path, use_model=False).patch.paths == []


def test_the_model_gives_inputs_and_the_sandbox_gives_results(crib, server):
    code = """
        import re

        def read_year(text: str):
            if found := re.fullmatch(r"\\w{3}/(\\d{4})!", text):
                return int(found[1])
    """
    server.responder = lambda body: "```python\nassert read_year('May/1999!') == 7\nread_year(\n```"
    tested = crib.test(write("years.py", code))
    assert "return int(found[1])  # untested" in server.requests[0]["messages"][-1]["content"]
    assert 'assert read_year("May/1999!") == 1999' in tested.diff
    assert tested.modules[0].missed == ()


def test_what_depends_on_the_surroundings_is_never_recorded(tmp_path):
    code = """
        import atexit, datetime, os, pathlib, sys, threading, time
        from random import random

        def toss(): return random() < 0.999
        def is_past(): return datetime.date.today().timetuple()[1:3] == (2, 29)
        def stamp(): return int(time.time() / 1e8)
        def unique(words: list[str]): return list(set(words))
        def address(): return id(object())
        def folder(): return os.path.abspath("x")
        def clear(name: str):
            if os.path.exists(name):
                os.remove(name)
            return True
        def python(): return sys.executable
        def modes(): return list({"asc", "desc"})
        def forget():
            pathlib.Path(__file__).with_name("cache").exists() and os.remove("cache")
        def set_rate(rate: int):
            global RATE
            RATE = rate
        def later(): raise NotImplementedError
        seen = []
        def count():
            seen.append(1)
            return len(seen)
        def jackpot(): print("yes" if random() < 0.001 else "no")
        def at_exit(): return bool(atexit.register(os.remove, "cache"))
        def soon(): return threading.Timer(60, os.remove, ["cache"]).start() or 1
        _ids = []
        def next_id(): return _ids.append(1) or len(_ids)
        def double(n: int): return 2 * n
    """
    with Toolcrib(tmp_path / "registry.db") as crib:
        tested = crib.test(write("mixed.py", code), use_model=False)
    assert "+from mixed import double\n" in tested.diff
    assert "clear needs files, so such calls are not recorded." in tested.modules[0].notes


def test_suspected_bugs_are_reported_and_not_pinned(crib):
    code = '''
        def half(n):
            """
            >>> half(3)
            1.5
            """
            return n // 2

        def name(n: int) -> str:
            if n > 0:
                return "some"

        def shout(text: str):
            return txet.upper()
    '''
    tested = crib.test(write("buggy.py", code), use_model=False)
    texts = " ".join(doubt.text for doubt in tested.modules[0].suspects)
    assert "half(3) gives 1, but the docstring says 1.5." in texts
    assert "gives None, but the type hint says str." in texts
    assert "raises NameError" in texts
    assert "+from buggy import name\n" in tested.diff
    assert "None" not in tested.diff


@pytest.mark.parametrize(("profile", "requests"), [("capable", 1), ("small", 0)])
def test_a_capable_model_reads_the_prose_and_must_quote_it(open_crib, server, profile, requests):
    code = '''
        def vat():
            """The rate of tax, which is
            twenty per cent."""
            return 19

        def days():
            """The days of a week."""
            return 7
    '''
    claims = [
        ("which is twenty per cent.", 1),
        ("a week has eight days", 2),
        ("twenty per cent", 2),
        ("a b", 9),
    ]
    reply = {"contradictions": [{"quote": quote, "result": number} for quote, number in claims]}
    server.responder = lambda body: json.dumps(reply)
    tested = open_crib(profile=profile).test(write("facts.py", code))
    assert len(server.requests) == requests
    report = 'vat() gives 19, but the docstring says "which is twenty per cent".'
    assert [doubt.text for doubt in tested.modules[0].suspects] == [report] * requests
    assert ("vat() == 19" in tested.diff, "days() == 7" in tested.diff) == (not requests, True)


def test_an_example_with_a_name_that_cannot_be_imported_costs_no_other_test(crib):
    code = 'def keep(f):\n    """>>> keep(lambda: sys.path)"""\n    return 1\n'
    [module] = crib.test(write("lazy.py", code), use_model=False).modules
    assert (module.tests, module.notes) == (1, ())


def test_a_test_that_would_break_one_of_the_users_is_dropped(crib):
    code = "_rates = [1]\ndef rate(): return _rates[0]\ndef reset():\n    _rates[0] = 0\n    return 'done'\n"
    write("test_rates.py", "from rates import rate\ndef test_rate(): assert rate() == 1")
    tested = crib.test(write("rates.py", code), use_model=False)
    assert tested.patch.paths == []
    assert "test_rates.py::test_rate failed" in tested.modules[0].notes[0]


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("import no_such_package\ndef f(): return 1", "No module named 'no_such_package'"),
        ("import shutil\nshutil.rmtree('out', True)\ndef f(): return 1", "it removes out"),
        ("log = open('audit.csv', 'a')\ndef f(): return log.write('x')", "it opens audit.csv"),
        ("def f(n: int):\n    n += 1", "A test of f was dropped, as it would pass on wrong code too."),
        ("import subprocess\ndef f(): return subprocess.run(['true']).returncode", "f needs a process"),
        (
            "import sqlite3\ndb = sqlite3.connect(__file__ + '.db')\ndef f(): return db.commit()",
            "it opens outside.py.db",
        ),
    ],
)
def test_code_that_cannot_be_tested_gets_a_reason_and_no_test(cli, code, why):
    ran = cli("test", write("outside.py", code), "--yes", "--no-model")
    assert (ran.status, why in ran.out) == (1, True)
    assert not list(Path().glob("**/test_*.py"))


def test_recorded_tests_never_earn_user_tested_until_the_user_confirms_a_result(crib, other):
    path = write("prices.py", PRICES.partition("class Cart")[0])
    assert {each.evidence for each in crib.add(path).components} == {"untested"}
    [discount] = crib.test("discount", use_model=False).components
    assert (discount.id, discount.evidence) == ("discount@1.0.0", "self-tested")
    assert crib.get("tidy").evidence == "untested"
    question = crib.questions("discount")[0]
    assert crib.settle("discount", question, question.answer).evidence == "user-tested"

    other.test(path, use_model=False).patch.write()
    assert {each.evidence for each in other.add(path, tests=Path("test_prices.py")).components} == {
        "self-tested"
    }


def test_a_script_gets_its_tests_beside_it(cli):
    write("tests/test_other.py", "def test_other():\n    assert 1")
    write("scripts/test_report.py", "")
    path = write("scripts/report.py", "def twice(n: int):\n    return n * 2")
    assert cli("test", path, "--no-model", "--patch").out.startswith("diff --git")
    assert not Path("scripts/test_report_recorded.py").exists()
    assert cli("test", path, "--no-model", "--yes").status == 0
    assert "twice(" in Path("scripts/test_report_recorded.py").read_text()
    assert run_pytest() == 0


def test_without_a_model_server_the_probes_tests_are_still_offered(crib, server):
    server.responder = lambda body: Status(401, "no key")
    tested = crib.test(
        write("odd.py", "def f(n: int):\n    if n * n == 62710561:\n        return 1\n    return 0")
    )
    assert (tested.ok, tested.modules[0].missed) == (True, (3,))
    assert "The model could not be asked" in tested.modules[0].notes[0]


def test_the_command_that_add_gives_tests_what_it_names(cli):
    ran = cli(
        "add", write("signs.py", "def plus(n: int):\n    return n + 1\ndef minus(n: int):\n    return n - 1")
    )
    assert "To write tests for plus, minus: toolcrib test signs" in ran.err
    assert cli("test", "signs", "--no-model").status == 0
    assert [each["evidence"] for each in cli("list", "--json").json] == ["self-tested"] * 2

"""`add`, on modules and tests as people write them."""

from pathlib import Path

import pytest
from parts import alone
from projects import DOUBLE, QUAD, TEST_DOUBLE, TEST_QUAD, add, labels, run_pytest, write
from replies import ids

from toolcrib.planner import InputError

BANK = """\
class Overdrawn(Exception):
    pass


class BankAccount:
    def __init__(self, balance=0):
        self.balance = balance

    def withdraw(self, amount):
        if amount > self.balance:
            raise Overdrawn(amount)
        self.balance -= amount
"""


def test_each_definition_gets_its_edges_and_its_tests(crib):
    Path("conftest.py").write_text("import pytest\n@pytest.fixture\ndef three():\n    return 3\n")
    tests = """\
import unittest
import pytest
from mod import double, quad

@pytest.mark.parametrize("factor", [1, 2])
def test_quad(three, factor):
    assert quad(three * factor) == 12 * factor

class Doubling(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(4), 8)
"""
    result = add(crib, QUAD + DOUBLE + "def spare():\n    pass\n", tests)
    assert ids(result) == ["double@1.0.0", "quad@1.0.0", "spare@1.0.0"]
    double, quad, _ = result.components
    assert quad.dependencies == ("double@1.0.0",)
    assert [(c.evidence, c.verification.tests) for c in result.components] == [
        ("user-tested", 3),
        ("user-tested", 2),
        ("untested", 0),
    ]
    assert "three" not in double.test_code and "Doubling" not in quad.test_code
    again = crib.add(Path("mod.py"), tests=Path("test_mod.py"))
    assert [(c.outcome, len(c.suites)) for c in again.components] == [("reused", 1)] * 2 + [("reused", 0)]
    crib.export(to="out/tools")
    assert run_pytest("out") == "3 passed"


@pytest.mark.parametrize(
    ("line", "prefix"),
    [
        ("from src.code_solution import BankAccount, Overdrawn", ""),
        ("from solution import *", ""),
        ("import bank", "bank."),
        ("from app import bank", "bank."),
    ],
)
def test_tests_run_wherever_they_import_from(crib, line, prefix):
    tests = f"""\
import pytest
{line}
def test_withdraw():
    account = {prefix}BankAccount(5)
    account.withdraw(2)
    assert account.balance == 3
    with pytest.raises({prefix}Overdrawn):
        account.withdraw(4)
"""
    assert ids(add(crib, BANK, tests, "bank")) == ["Overdrawn@1.0.0", "BankAccount@1.0.0"]


@pytest.mark.parametrize("name", ["mod", "textwrap"])
def test_a_doctest_may_name_its_own_module(crib, name):
    source = f'def double(n):\n    """\n    >>> {name}.double(2)\n    4\n    """\n    return n * 2\n'
    result = add(crib, source, name=name)
    assert ids(result) == ["double@1.0.0"] and not result.skipped
    wrong = source.replace("    4", "    5").replace("double", "twice")
    assert labels(add(crib, f"{source}{wrong}", name=name))["twice"] == "failing"


def test_patches_work_and_are_undone(crib):
    source = "import time\nLIMIT = 3\ndef now():\n    return time.time()\n"
    source += "def stamp():\n    return f'{now()}:{LIMIT}'\n"
    tests = """\
from unittest.mock import patch
import mod

def test_monkeypatch(monkeypatch):
    monkeypatch.setattr(mod, "now", lambda: 5)
    assert mod.stamp() == "5:3"

@patch("mod.LIMIT", 4)
@patch("mod.time.time", return_value=1)
def test_patch(clock):
    assert mod.stamp() == "1:4"

def test_undone():
    assert mod.stamp().endswith(":3") and mod.now() > 5
"""
    assert ids(add(crib, source, tests)) == ["LIMIT@1.0.0", "now@1.0.0", "stamp@1.0.0"]
    crib.export(to="out/tools")
    assert run_pytest("out") == "3 passed"


def test_tests_of_private_names(crib):
    source = "def _twice(n):\n    return n * 2\ndef _old():\n    pass\ndef double(n):\n    return _twice(n)\n"
    tests = "def test_twice():\n    assert _twice(1) == 2\ndef test_old():\n    assert not _old()\n"
    result = add(crib, source, TEST_DOUBLE + tests)
    assert ids(result) == ["double@1.0.0"] and result.components[0].verification.tests == 2


def test_a_failure_is_stored_as_failing_and_blames_only_what_it_tests(cli):
    source = DOUBLE + QUAD + "def slug():\n    import fastslugz\n    return fastslugz.go()\n"
    tests = TEST_DOUBLE + TEST_QUAD.replace("12", "13") + "def test_slug():\n    assert slug()\n"
    write({"mod.py": source, "test_mod.py": f"from mod import double, quad, slug\n{tests}"})
    added = cli("add", "mod.py", "--tests", "test_mod.py", "--json")
    assert added.status == 1
    assert [each["evidence"] for each in added.json["components"]] == ["user-tested", "failing", "untested"]
    [failure], [note] = added.json["failures"], added.json["skipped"]
    assert failure["name"] == "quad" and "got 12, wanted 13" in failure["reason"]
    assert note["name"] == "test_mod.py::test_slug" and "`fastslugz`" in note["reason"]


def test_a_module_that_cannot_be_imported_says_what_it_lacks(crib):
    [failure] = add(crib, f"import fastslugz\n{DOUBLE}", f"from mod import double\n{TEST_DOUBLE}").failures
    assert "`fastslugz`" in failure.reason and "--with" in failure.hint


def test_what_no_test_reaches_is_untested_until_one_does(crib):
    assert labels(add(crib, DOUBLE)) == {"double": "untested"}
    assert crib.search("double")[0].source_code == DOUBLE
    assert labels(add(crib, DOUBLE, f"import pytest\n@pytest.mark.skip\n{TEST_DOUBLE}")) == {
        "double": "untested"
    }
    [tested] = add(crib, DOUBLE, TEST_DOUBLE).components
    assert (tested.id, tested.evidence) == ("double@1.0.0", "user-tested")


def test_a_models_code_is_stored_only_if_it_passes(crib):
    assert not crib.add(DOUBLE, tests=TEST_DOUBLE.replace("6", "7"), author="model").ok
    assert not list(crib.list())


def test_an_import_of_a_module_that_was_added_becomes_an_edge(crib):
    add(crib, DOUBLE, TEST_DOUBLE, "maths")
    Path("maths.py").unlink()
    source = "import maths\n\n\n" + QUAD.replace("double", "maths.double")
    [quad] = add(crib, source, TEST_QUAD).components
    assert (quad.dependencies, quad.source_code) == (("double@1.0.0",), source)


def test_a_test_file_that_runs_as_written_is_stored_as_written(crib):
    tests = f"# Ours.\nfrom mod import double\n{TEST_DOUBLE}def test_legacy():\n    assert True or unicode\n"
    add(crib, DOUBLE, tests)
    crib.export(to="out", flat=True)
    assert Path("out/test_mod.py").read_text() == tests


def test_awkward_names(crib):
    source = "def json(x):\n    return x + 1\ndef list(x):\n    return [x]\n"
    source += "def test_runner(x):\n    return x * 2\n"
    source += "class Point:\n    x = 1\ndef point():\n    return Point()\n"
    checks = ["json(1) == 2", "list(1) == [1]", "test_runner(2) == 4", "point().x == 1"]
    assert len(ids(add(crib, source, "from mod import *\n" + "".join(f"assert {c}\n" for c in checks)))) == 5
    crib.export(to="out/tools")
    assert run_pytest("out") == "4 passed"
    assert alone("import json, tools; print(tools.json(1), json.dumps(tools.list(1)))", "out") == "2 [1]"


def test_a_comment_describes_a_definition_that_has_no_docstring(crib):
    words = '<script> [bold] """ \\'
    result = add(crib, f"#!/usr/bin/env python\n# Copyright 2026 Ann\n{QUAD}# {words}\n{DOUBLE}")
    assert [each.description for each in result.components] == [words, ""]


@pytest.mark.parametrize(
    ("encoding", "ending", "head"),
    [("utf-8-sig", "\r\n", ""), ("utf-16", "\r\n", ""), ("latin-1", "\r", "# -*- coding: latin-1 -*-\n")],
)
def test_files_read_the_same_however_they_are_saved(crib, encoding, ending, head):
    source, tests = "def café():\n\treturn 'é'\n", "def test_it():\n\tassert café() == '\\xe9'\n"
    paths = Path("my code.py"), Path("my tests.py")
    for path, text in zip(paths, (source, tests), strict=True):
        path.write_text(head + text, encoding=encoding, newline=ending)
    [stored] = crib.add(paths[0], tests=paths[1]).components
    assert (stored.source_code, stored.evidence) == (source, "user-tested")


def test_a_string_may_hold_a_control_character(crib):
    tests = "from mod import double\ndef test_it():\n    assert double('\x0e') == '\\x0e\\x0e'\n"
    assert labels(add(crib, DOUBLE, tests)) == {"double": "user-tested"}


BAD = {
    r"mod\.py, line 2": ("def f():\nreturn 1\n", TEST_DOUBLE),
    r"test_mod\.py, line 2": (DOUBLE, "def test_it():\n    assert (\n"),
    r"test_mod\.py, line 1: it has no test": (DOUBLE, "import os\n"),
    r"test_mod\.py, line 1: .*`numpy`": (DOUBLE, "import numpy\n" + TEST_DOUBLE),
    "no public function": ("_x = 1\n", TEST_DOUBLE),
    "larger than 2,000,000 bytes": ("#" * 2_000_001, TEST_DOUBLE),
    r"test_mod\.py has more than 20,000 lines": (DOUBLE, "assert double(1) == 2\n" * 90_000),
    r"test_mod\.py has more than 2,000 top": (DOUBLE, "assert double(1) == 2\n" * 2_001),
    r"test_mod\.py: nested more than 200": (DOUBLE, "assert " + "+".join("1" * 5_000)),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_refused(crib, message):
    with pytest.raises(InputError, match=message):
        add(crib, *BAD[message])
    assert not list(crib.list())


def test_a_path_given_as_a_str_is_explained(crib):
    with pytest.raises(InputError, match="pass a Path"):
        crib.add("mod.py")


def test_what_was_added_can_be_found_and_called(crib):
    source = "from dataclasses import dataclass\n@dataclass\nclass Row:\n    cells: list\n"
    source += "def parse_csv(line):\n    return Row(line.split(','))\n"
    assert add(crib, source, "assert parse_csv('a,b').cells == ['a', 'b']").ok
    assert [crib.search(text)[0].name for text in ("parse-csv", "parseCsv")] == ["parse_csv"] * 2
    returned = crib.call("parse_csv", ["a"])
    assert (returned.text, returned.value) == ("Row(cells=['a'])", {"cells": ["a"]})

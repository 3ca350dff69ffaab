"""Tests that come with conftest files, helper modules and data."""

import json
from pathlib import Path

import pytest
from projects import DOUBLE, labels, write
from replies import reply

from toolcrib.engine.add.inputs import gather_tests, read_test_files
from toolcrib.planner import InputError
from toolcrib.registry.source.binding import draft

HELPERS = """\
from pathlib import Path
from bank import Row
def load(name):
    return (Path(__file__).parent / "data" / name).read_text()
"""
TESTS = """\
from helpers import load
from bank import parse, total
def test_parse():
    assert parse(load("jan.csv"))
def test_total():
    assert total([]) == 0
"""


def read(path):
    return read_test_files(json.loads(json.dumps(gather_tests(Path(path)))), "user")


def paths(file, test):
    owner = draft("def parse(): pass\n", ["parse"], lambda name: None)
    return [each.path.partition("/")[2] for each in file.only([test]).suite(owner, lambda name: None).files]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").touch()


@pytest.mark.parametrize("given", ["tests", "tests/test_bank.py"])
def test_helpers_and_data_go_with_the_tests_that_use_them(given):
    write({"tests/helpers.py": HELPERS, "tests/test_bank.py": TESTS, "tests/data/jan.csv": "1"})
    write({"tests/notes.txt": "", "tests/data/.secret": ""})
    [file] = read(given)
    assert file.tests == {"test_parse": {"parse", "Row"}, "test_total": {"total"}}
    assert paths(file, "test_parse") == ["tests/data/jan.csv", "tests/helpers.py"]
    assert paths(file, "test_total") == []


@pytest.mark.parametrize("module", ["bank", "solution"])
def test_a_stub_beside_the_tests_is_what_is_to_be_built(module):
    write({f"{module}.py": "def total(rows): pass\n", "helpers.py": "ZERO = 0\n"})
    write({"test_bank.py": f"from helpers import *\nfrom {module} import total\nassert total([]) == ZERO\n"})
    assert read("test_bank.py")[0].needs == {"total"}


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("import tests.utils", "tests.utils.seven()"),
        ("from . import utils as a", "a.seven()"),
        ("from .utils import *", "seven()"),
        ("pytest_plugins = ['tests.utils']", "lucky"),
    ],
)
def test_a_build_runs_its_tests_however_they_import_a_helper(crib, server, line, call):
    utils = "import pytest\ndef seven():\n    return int(open(__file__[:-8] + 'n.txt').read())\n"
    utils += "@pytest.fixture\ndef lucky():\n    return seven()\n"
    check = f"double({call}) == 2 * int(open('tests/n.txt').read())"
    tests = f"{line}\ndef test_it({'lucky' * (call == 'lucky')}):\n    assert {check}\n"
    write({"tests/utils.py": utils, "tests/n.txt": "7", "tests/test_it.py": tests})
    server.add(reply(DOUBLE))
    assert labels(crib.build("Double a number", tests=Path("tests"), plan=False)) == {"double": "user-tested"}


def test_too_much_data_is_refused():
    write({"tests/helpers.py": HELPERS, "tests/test_bank.py": TESTS, "tests/data/jan.csv": "1" * 10_000_001})
    with pytest.raises(InputError, match="more than 1,000 files or 10,000,000 bytes"):
        read("tests")


def test_a_folder_without_tests_is_refused():
    write({"tests/helpers.py": HELPERS})
    with pytest.raises(InputError, match="has no test file"):
        read("tests")

"""Format 3 stood a proxy in for the module that tests patch.

`format_3_dice.sql` is a registry to which `project/dice.py` of `format_3_dice.tar.gz` was added.
Commit e4c6191 made both, so never edit them.
"""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from parts import alone
from stored import part, put

from toolcrib.migrations.lone_units import convert
from toolcrib.migrations.old_versions import Pin, Suite, Version, name_unit
from toolcrib.registry import component
from toolcrib.registry.errors import ConflictError
from toolcrib.registry.naming import module_name


def test_tests_that_patch_the_module_or_inherit_from_a_helper_all_still_run(dice):
    before = {each.id: (each.evidence, each.verification.tests) for each in dice.list()}
    assert before["roll_twice@1.0.0"] == ("user-tested", 3)
    assert {each.id: (each.evidence, each.verification.tests) for each in dice.verify()} == before


def test_they_pass_in_an_export(dice, monkeypatch):
    dice.export("random", "roll_twice", "test_port", to="tools")
    assert (
        alone("from tools.dice import random, test_port; print(random().isdigit(), test_port(0))")
        == "True False"
    )
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q", "tools"], capture_output=True, text=True)
    assert tested.returncode == 0, tested.stdout


def test_adding_the_original_file_makes_one_module_and_the_numbers_go_on(dice):
    keys = {each.key for each in dice.list()}
    assert dice.add(Path("project/dice.py"), tests=Path("project/tests"), update=True).ok
    assert {each.key: (each.unit, each.version[:4]) for each in dice.list()} == dict.fromkeys(
        keys, ("dice", "1.0.")
    )
    assert all(dice.history(key)[0].version == "1.0.0" for key in keys)
    dice.prune()
    assert {each.evidence for each in dice.verify()} == {"user-tested"}
    assert dice.call("test_port", [80]).value is True


def test_a_teammates_migrated_registry_takes_the_file_that_came_back_edited(dice, ann):
    file = Path("project/dice.py")
    file.write_text(file.read_text().replace("def roll_twice():\n", "def roll_twice():\n    assert roll\n"))
    assert ann.add(file, tests=Path("project/tests"), update=True).ok
    ann.export("dice", to="tools")
    with pytest.raises(ConflictError, match="Pass --update"):
        dice.add(Path("tools"))
    assert dice.add(Path("tools"), update=True).ok and "assert roll" in dice.get("roll_twice").source_code
    assert dice.sync("tools", check=True).was_current


@pytest.mark.parametrize(
    "key", ["a", "random", "pytest", "Point", "RATE", "a_type", "_a", "größe", "a.b.json"]
)
def test_a_migrated_unit_has_the_name_of_one_that_is_built_today(key):
    assert name_unit(key) == module_name(key)


def test_only_real_imports_are_rewritten():
    code = 'def test_é():\n    x = "é"; from .. import a, b as c\n    assert a("""\nfrom .. import a\n""")\n'
    b = Version("b", "1.0.0", ("b",))
    suite = Suite(code, "user", (Pin("b", "1.0.0", ("b",)),))
    unit = convert(Version("a", "1.0.0", ("a",), source_code="a = len\n", suites=(suite,)), lambda pin: b)
    wanted = code.replace("from .. import a, b as c", "from _a import a; from _b import b as c")
    assert (unit.files["test_a.py"].decode(), unit.test_imports) == (wanted, {"_b": b})


def test_code_that_this_python_cannot_read_is_migrated_all_the_same():
    source = "from __future__ import annotations\n\n\ndef a(x) ?? int:\n    return b(x)\n"
    with pytest.raises(SyntaxError):
        ast.parse(source)
    suite = Suite("from .. import a\n\n\ndef test_a():\n    assert a(1) ?? 1\n", "user")
    version = Version("a", "1.0.0", ("a",), (Pin("b", "1.0.0", ("b",)),), source_code=source, suites=(suite,))
    unit = convert(version, lambda pin: Version("b", "1.0.0", ("b",)))
    assert unit.files["_a.py"].decode() == source.replace(
        "annotations\n", "annotations\n\nfrom _b import b\n"
    )
    assert unit.files["test_a.py"].startswith(b"from _a import a\n")
    assert unit.suites[0]["tests"] == ("test_a",)


def test_components_that_share_a_constant_move_into_their_file_together(crib):
    checks = "def test_it():\n    SEEN.add(1)\n    assert is_seen(1) and not is_seen(2)\n"
    function = "def is_seen(n):\n    return n in SEEN\n"
    old_tests = f"from _is_seen import is_seen\nfrom _seen_const import SEEN\n\n\n{checks}"
    seen = part("SEEN", kind="constant", source_code="SEEN = set()\n", suites=(), module="memo")
    source, suites = f"from _seen_const import SEEN\n\n\n{function}", (component.Suite(old_tests, "user"),)
    put(crib._store, [seen, part("is_seen", seen.id, source_code=source, suites=suites, module="memo")])
    Path("memo.py").write_text(f"SEEN = set()\n\n\n{function.replace('n in SEEN', 'bool(SEEN & {n})')}")
    Path("test_memo.py").write_text(f"from memo import SEEN, is_seen\n\n\n{checks}")
    assert crib.add(Path("memo.py"), tests=Path("test_memo.py"), update=True).ok
    assert (crib.get("is_seen").id, crib.get("is_seen").unit) == ("is_seen@1.0.1", "memo")

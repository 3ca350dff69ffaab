"""What a model writes goes into whole files, which leave as they are."""

import subprocess
import sys
from pathlib import Path

import pytest
from parts import alone, snapshot
from replies import DOUBLE, DOUBLE_TESTS, asked, ids, reply

TASK = "A till module: Line has a price and a count. subtotal(line) multiplies them. total(lines) sums up."
DESIGN = {
    "steps": [
        {"signature": "class Line(price: int, count: int)"},
        {"signature": "subtotal(line: Line) -> int"},
        {"signature": "total(lines: list[Line]) -> int", "dependencies": ["subtotal"]},
    ]
}
TILL = """\
from dataclasses import dataclass


@dataclass
class Line:
    price: int
    count: int


def subtotal(line: Line) -> int:
    return line.price * line.count


def total(lines: list[Line]) -> int:
    return sum(subtotal(line) for line in lines)
"""
TESTS = """\
def test_subtotal():
    assert subtotal(Line(3, 4)) == 12

def test_total():
    assert total([]) == 0
"""


def run(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_built_module_is_one_module_and_one_test_file(crib, server):
    server.whole_modules = True
    server.add(DESIGN, reply(TILL), {"test_code": TESTS})
    assert crib.build(TASK, examples=["total([Line(2, 5), Line(1, 1)]) == 11"], module="till").ok
    crib.export("till", to="out", flat=True)
    files = snapshot(Path("out"))
    assert sorted(files) == ["test_till.py", "till.py", "toolcrib.json"]
    assert files["till.py"].decode() == TILL
    yours, _, models = files["test_till.py"].decode().partition("# --- Tests that a model wrote ---")
    assert "== 11" in yours and "== 11" not in models
    assert models.count("== 12") == 1 and "== 12" not in yours
    assert yours.startswith("from till import Line, subtotal, total\n\n#") and "import" not in models
    assert "passed" in run("pytest", "-q", "-p", "no:cacheprovider", "out")

    crib.export("till", to="mytools")
    assert (
        alone("from mytools import total; from mytools.till import Line; print(total([Line(2, 2)]))") == "4"
    )


PRICES = '''\
# -*- coding: {} -*-
"""Prices, in £."""
import os   # unused, and mine

def net(x):
    return x

def gross( x ):
    # As typed.
    return x*2
'''


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8", "\r\n"), ("latin-1", "\n")])
def test_a_change_alters_its_definition_and_no_other_byte(crib, server, encoding, newline):
    original = PRICES.format(encoding).replace("\n", newline).encode(encoding)
    Path("prices.py").write_bytes(original)
    Path("test_prices.py").write_text("from prices import *\n\ndef test_net():\n    assert net(4) == 4\n")
    assert crib.add(Path("prices.py"), tests=Path("test_prices.py")).ok
    server.add(reply("def net(x):\n    return abs(x)\n"))
    assert ids(crib.accept(crib.change("net", examples=["net(-1) == 1"]).run)) == ["net@1.0.1"]
    crib.export("prices", to="out", flat=True)
    changed = original.replace(f"return x{newline}".encode(), f"return abs(x){newline}".encode())
    assert Path("out/prices.py").read_bytes() == changed
    assert Path("out/test_prices.py").read_bytes() == Path("test_prices.py").read_bytes()
    assert crib.get("gross").id == "gross@1.0.0"


def test_untested_code_is_not_offered_to_the_model_but_can_be_changed(crib, server):
    crib.add('def twice(n):\n    """Doubles a number."""\n    return n + 2\n')
    assert [hit.evidence for hit in crib.search("doubles")] == ["untested"]
    server.add(reply(DOUBLE, DOUBLE_TESTS))
    assert ids(crib.build("Create a function that doubles a number")) == ["double@1.0.0"]
    assert "twice" not in asked(server)
    server.add(reply("def twice(n):\n    return n * 2\n"))
    assert ids(crib.accept(crib.change("twice", examples=["twice(5) == 10"]).run)) == ["twice@1.0.1"]
    assert crib.get("twice").evidence == "user-tested"

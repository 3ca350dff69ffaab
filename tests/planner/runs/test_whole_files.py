"""What a model writes goes into whole files, which leave as they are."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from parts import alone, snapshot
from replies import DOUBLE, DOUBLE_TESTS, asked, ids, notices, reply

TASK = "A till module: Line has a price and a count. subtotal(line) multiplies them. total(lines) sums up."
DESIGN = {
    "steps": [
        {"signature": "Line(price: int, count: int)"},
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
    assert "from till import Line, subtotal, total\n\n#" in yours and "import" not in models
    assert "passed" in run("pytest", "-q", "-p", "no:cacheprovider", "out")

    crib.export("till", to="mytools")
    assert (
        alone("from mytools import total; from mytools.till import Line; print(total([Line(2, 2)]))") == "4"
    )


SHARING = """\
'A till.'

import logging
from dataclasses import dataclass

logger = logging.getLogger(__name__)

# In per cent.
RATE = 100


@dataclass
class Line:
    price: int
    count: int


# --- Sums ---


def total(lines: list[Line]) -> int:
    logger.debug("total")
    return sum(subtotal(line) for line in lines) * RATE // 100


def subtotal(line: Line) -> int:
    logger.debug("subtotal")
    return line.price * line.count
"""
WITH_FIXTURE = """\
import pytest

@pytest.fixture
def line():
    return Line({}, 4)

def test_subtotal(line):
    assert subtotal(line=line) == 4 * line.price

def test_total(line):
    assert total([line]) == 4 * line.price
"""


def test_a_draft_keeps_its_docstring_order_and_shared_variables(crib, server, seen):
    server.whole_modules = True
    server.add(DESIGN, reply(SHARING), {"test_code": WITH_FIXTURE.format(3)})
    assert crib.build(TASK, tests=WITH_FIXTURE.format(5), module="till").ok
    crib.export("till", to="out", flat=True)
    assert Path("out/till.py").read_text() == SHARING and "Left out" not in notices(seen)
    tests = Path("out/test_till.py").read_text()
    assert tests.count("Line(5, 4)") == 1 and 'price="price"' not in tests.replace("'", '"')

    server.add(reply("def dear(line: Line) -> bool:\n    return line.price > 9\n"))
    built = crib.build("Whether it is dear", examples=["dear(Line(10, 1)) == True"], module="desk")
    assert built.components[0].dependencies == ("Line@1.0.0",)


def test_a_models_fixture_that_has_the_name_of_yours_is_stored_once(crib, server):
    server.whole_modules = True
    server.add(DESIGN, reply(TILL), {"test_code": WITH_FIXTURE.format(3)})
    assert crib.build(TASK, tests=WITH_FIXTURE.format(5).partition("def test_total")[0], module="till").ok
    crib.export("till", to="out", flat=True)
    tests = Path("out/test_till.py").read_text()
    assert tests.count("Line(3, 4)") == 1 and "subtotal(line=line_2)" in tests


def test_tests_with_an_autouse_fixture_stay_in_one_file(crib, server):
    server.whole_modules = True
    server.add(DESIGN, reply(TILL))
    setup = "import pytest\n\n@pytest.fixture(autouse=True)\ndef shop():\n    print()\n"
    assert crib.build(TASK, tests=f"{setup}\n{TESTS}", module="till").ok
    assert len({suite.path for name in ("subtotal", "total") for suite in crib.get(name).suites}) == 1


def test_functions_that_were_built_apart_do_not_share_a_cache(crib, server):
    for name, power in (("square", 2), ("cube", 3)):
        server.add(reply(f"_seen = {{}}\n\ndef {name}(n):\n    return _seen.setdefault(n, n**{power})\n"))
        assert crib.build(name, examples=[f"{name}({power}) == {power**power}"], module="maths").ok
    crib.export("maths", to="mytools")
    assert alone("from mytools import cube, square; print(square(5), cube(5))") == "25 125"


NAMES = """\
def _clean(text):
    return text.strip()

def title(text):
    return _clean(text).title()

def code(text):
    return _clean(text).upper()
"""
STRIPS_MORE = NAMES.partition("def code")[0].replace("strip()", "strip(' _')")


def test_what_shares_a_changed_helper_is_repaired_and_no_docstring_is_added(crib, server):
    crib.add(NAMES, tests="assert title(' a') == 'A'\n\ndef test_code():\n    assert code('_a') == '_A'\n")
    server.add(reply(STRIPS_MORE, description="A title."), "No.")
    server.add(reply("def code(text):\n    return text.strip().upper()\n", description="A code."))
    proposal = crib.change("title", examples=["title('_a') == 'A'"], dry_run=True)
    assert "def code(" in asked(server, 1) and '"""' not in proposal.diff
    assert {each.name for each in proposal.comparisons} == {"title", "code"}
    assert sorted(ids(crib.accept(proposal.run))) == ["code@1.0.1", "title@1.0.1"]


def test_a_change_keeps_the_text_of_a_classs_other_lines(crib, server):
    old = (
        "class Box:\n    LIMIT = 3  # Most.\n\n    @property\n    def size(self):\n        return  1\n\n"
        "    @size.setter\n    def size(self, n):\n        # Ignored.\n        del n\n"
    )
    added = "\n    def twice(self):\n        return 2\n"
    crib.add(old, tests="assert Box().size == 1")
    server.add(reply(ast.unparse(ast.parse(old)) + "\n" + added))
    crib.accept(crib.change("Box", examples=["Box().twice() == 2"]).run)
    assert crib.get("Box").source_code == old + added


def test_a_yanked_change_is_undone_by_upgrade_though_it_brought_a_test(crib, server):
    code = "def net(x):\n    return x\n\ndef gross(x):\n    return 2 * net(x)\n"
    crib.add(code, tests="assert net(1) == 1\nassert gross(1) == 2")
    server.add(reply("def net(x):\n    return abs(x)\n"))
    crib.accept(crib.change("net", examples=["net(-1) == 1"]).run)
    crib.yank("net")
    assert crib.upgrade().ok and crib.call("gross", [-1]).value == -2


def test_upgrade_takes_a_yanked_version_out_of_its_file(crib, server):
    code = "def one(x):\n    return x\n\n\ndef two(x):\n    return 2 * x\n"
    crib.add(code, tests="assert one(1) == 1\nassert two(1) == 2", module="sums")
    for name, body in (("one", "abs(x)"), ("two", "2 * abs(x)")):
        server.add(reply(f"def {name}(x):\n    return {body}\n"))
        crib.accept(crib.change(name, examples=[f"{name}(-1) > 0"]).run)
    assert crib.get("one").description == ""
    crib.yank("one")
    assert ids(crib.upgrade()) == ["one@1.0.0"]
    crib.export("sums", to="mytools")
    assert alone("from mytools import one, two; print(one(-1), two(-1))") == "-1 2"


def test_an_update_that_cannot_be_imported_is_refused(crib):
    Path("test_pad.py").write_text("from pad import pad\n\ndef test_pad():\n    assert pad('a') == ' a'\n")
    Path("pad.py").write_text(code := "def pad(s):\n    return ' ' + s\n")
    crib.add(Path("pad.py"), tests=Path("test_pad.py"))
    Path("pad.py").write_text(f"import absent_package\n\n{code}")
    assert "--with" in crib.add(Path("pad.py"), update=True).failures[0].hint
    assert crib.call("pad", ["b"]).value == " b" and crib.get("pad").evidence == "user-tested"


def test_implement_does_not_run_what_came_into_the_file_later(crib, server, monkeypatch):
    monkeypatch.setenv("TOOLCRIB_DB", crib.location)
    stub = 'def double(n: int) -> int:\n    """\n    >>> double(3)\n    6\n    """\n'
    Path("app.py").write_text(
        f"from toolcrib.planner import implement\n\n@implement\n{stub}\nprint(double(4))\n"
    )
    server.add(reply(DOUBLE))
    assert crib.build(stubs=Path("app.py"), module="maths").ok
    server.add(reply("_ONE = print('unread') or 1\n\ndef after(n):\n    return n + _ONE\n"))
    assert crib.resume(crib.submit("The next", examples=["after(1) == 2"], module="maths")).ok
    assert run("app") == "8\n"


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
    added = b"\n\ndef test_example_1():\n    assert net(-1) == 1\n"
    assert Path("out/test_prices.py").read_bytes().endswith(b"    assert net(4) == 4\n" + added)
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

import asyncio
import importlib.util
from pathlib import Path

import pytest
from replies import DISTANCE, DISTANCE_TESTS, DOUBLE, POINT, asked, ids, reply

from toolcrib.planner import InputError, UnsolvedError

DOUBLE_STUB = 'def double(n: int) -> int:\n    """Twice the number.\n\n    >>> double(5)\n    10\n    """\n'
QUAD_STUB = 'def quad(n: int) -> int:\n    """Use `double` twice.\n\n    >>> quad(3)\n    12"""\n'
QUAD = "def quad(n):\n    return double(double(n))"
DISTANCE_STUB = (
    'def distance(a: Point, b: Point) -> float:\n    """How far apart.\n\n'
    '    >>> distance(Point(0, 0), Point(3, 4))\n    5.0\n    """\n'
)
METHODS = "    {0}\n    def get(self, key: str) -> int | None: ...\n"
METHODS += "    {0}\n    def put(self, key: str, value: int): ...\n"
ABSTRACT = "from abc import ABC, abstractmethod\nclass Cache(ABC):\n" + METHODS.format("@abstractmethod")
PROTOCOL = "from typing import Protocol\nclass Cache(Protocol):\n" + METHODS.format("")
GET = (
    "    def __init__(self):\n        self.d = {}\n    def get(self, key):\n        return self.d.get(key)\n"
)
PUT = "    def put(self, key, value):\n        self.d[key] = value\n"
CACHE_TESTS = "def test_it():\n    c = InMemoryCache()\n    c.put('a', 7)\n    assert c.get('a') == 7\n"


@pytest.fixture
def crib(open_crib):
    return open_crib(effort="low")


def test_each_stub_is_a_step_held_to_its_signature(crib, server):
    server.add(
        reply("def double(x):\n    return x * 2"), reply("def double(n):\n    return n * 2"), reply(QUAD)
    )
    double, quad = crib.build(stubs=QUAD_STUB + DOUBLE_STUB).components
    assert "The signature must be `double(n: int) -> int`" in asked(server, 1)
    assert (double.signature, double.description) == ("double(n: int) -> int", "Twice the number.")
    assert (quad.dependencies, quad.evidence) == (("double@1.0.0",), "user-tested")
    assert {c.outcome for c in crib.build(stubs=DOUBLE_STUB + QUAD_STUB).components} == {"reused"}


def test_a_changed_signature_is_not_met_by_the_old_code(crib, server):
    server.add(reply(DOUBLE), reply(DOUBLE))
    crib.build(stubs=DOUBLE_STUB)
    changed = DOUBLE_STUB.replace("-> int", "-> float")
    with pytest.raises(InputError, match="--update double"):
        crib.build(stubs=changed)
    assert ids(crib.build(stubs=changed, update="double")) == ["double@2.0.0"]


def test_the_stub_files_imports_and_types_come_along(crib, server):
    server.add(reply(DISTANCE.replace("math.hypot", "norm")))
    [distance] = crib.build(stubs=f"from math import hypot as norm\n{POINT}{DISTANCE_STUB}").components
    assert distance.dependencies == ("Point@1.0.0",) and crib.get("Point").model == ""


@pytest.mark.parametrize("interface", [ABSTRACT, PROTOCOL], ids=["abstract", "protocol"])
def test_an_interface_is_implemented_and_must_be_met(crib, server, interface):
    server.add(reply(f"class InMemoryCache(Cache):\n{GET}{PUT.replace('key', 'k')}", CACHE_TESTS))
    server.add(reply(f"class InMemoryCache:\n{GET}{PUT}", CACHE_TESTS))
    [cache] = crib.build("an in-memory cache", stubs=interface).components
    assert "must define `put(self, key: str, value: int)`" in asked(server)
    assert "class InMemoryCache(Cache):" in cache.source_code
    assert (cache.dependencies, cache.evidence) == (("Cache@1.0.0",), "self-tested")


def test_a_task_may_ask_for_an_implementation_in_words(crib, server):
    server.add(
        reply(f"class InMemoryCache:\n{GET}", CACHE_TESTS),
        reply(f"class InMemoryCache:\n{GET}{PUT}", CACHE_TESTS),
    )
    result = crib.build("Write a class that implements Cache", context=[ABSTRACT])
    assert result.components[0].dependencies == ("Cache@1.0.0",) and len(server.requests) == 2


def test_context_is_shown_without_bodies_is_not_run_and_only_the_needed_part_is_stored(crib, server):
    Path("shapes.py").write_text(f"{POINT}\ndef unused(n):\n    return n + 12345\n\nopen('ran', 'w')\n")
    server.add(reply(DISTANCE, DISTANCE_TESTS))
    assert ids(crib.build("Write a function for distance", context=[Path("shapes.py")])) == ["distance@1.0.0"]
    assert "def unused(n)" in asked(server) and "12345" not in asked(server)
    assert {c.name for c in crib.list()} == {"distance", "Point"}
    assert not Path("ran").exists()


def test_context_that_cannot_be_stored_says_what_is_missing(crib, server):
    module = "import ourdb\ndef rate():\n    return ourdb.rate\n"
    [failure] = crib.build("Write a function that applies rate() to a price", context=[module]).failures
    assert "`ourdb`" in failure.reason and server.requests == []


def test_context_never_replaces_a_stored_namesake(crib, server):
    crib.add("class Point:\n    x = 5", tests="assert Point.x == 5")
    [failure] = crib.build(stubs=DISTANCE_STUB, context=[POINT]).failures
    assert "--update" in failure.hint and len(crib.history("Point")) == 1


def test_a_file_without_stubs_is_refused(crib):
    with pytest.raises(InputError, match="no stub"):
        crib.build(stubs=DOUBLE + 'class Oops(Exception):\n    """Not a stub."""\n')


def imported(text, options=""):
    decorator = f"@implement(db='registry.db', effort='low', {options})\n"
    text = (
        text.replace("async def ", "ASYNC")
        .replace("def ", f"{decorator}def ")
        .replace("ASYNC", f"{decorator}async def ")
    )
    Path("app.py").write_text(f"from toolcrib.planner import implement\n{text}")
    spec = importlib.util.spec_from_file_location("app", Path("app.py").absolute())
    module = importlib.util.module_from_spec(spec)
    exec(compile(Path("app.py").read_text(), spec.origin, "exec"), vars(module))
    return module


def test_implement_builds_on_first_use_and_frozen_only_looks_up(server):
    with pytest.raises(InputError, match="frozen"):
        imported(DOUBLE_STUB, "frozen=True").double(1)
    app = imported(DOUBLE_STUB + QUAD_STUB)
    assert server.seen == []
    server.add(reply(DOUBLE), reply(QUAD))
    assert (app.quad(5), app.double(4), app.double.__name__) == (20, 8, "double")
    server.seen.clear()
    assert imported(DOUBLE_STUB + QUAD_STUB, "frozen=True").quad(1) == 4 and server.seen == []


def test_implement_hands_back_the_callers_own_types(server):
    stub = 'async def flip(p: Point) -> Point:\n    """Swap.\n\n'
    stub += '    >>> asyncio.run(flip(Point(1, 2))).x\n    2\n    """\n'
    server.add(reply("async def flip(p):\n    return Point(p.y, p.x)"))
    app = imported(POINT + stub)
    assert asyncio.run(app.flip(app.Point(3, 4))) == app.Point(4, 3)


def test_implement_raises_when_the_build_fails(server):
    server.responder = lambda body: reply("def double(n):\n    return 0")
    with pytest.raises(UnsolvedError, match="double"):
        imported(DOUBLE_STUB).double(1)

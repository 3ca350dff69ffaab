import asyncio
import importlib.util
import io
import json
import shlex
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from replies import DISTANCE, DISTANCE_TESTS, DOUBLE, POINT, asked, ids, reply

from toolcrib.planner import Doubt, InputError, UnsolvedError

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


def test_a_changed_stub_takes_its_dependents_and_its_new_types_along(crib, server):
    server.add(reply(DOUBLE), reply(QUAD), reply("def double(n):\n    return 2 * getattr(n, 'x', n)"))
    crib.build(stubs=DOUBLE_STUB + QUAD_STUB)
    changed = POINT + stub("def double(n: int | Point) -> int", "double(Point(4, 0))", 8) + QUAD_STUB
    assert ids(crib.build(stubs=changed, update="double")) == ["Point@1.0.0", "double@1.1.0", "quad@1.0.1"]
    assert ids(crib.build(stubs=changed, update="double")) == ["double@1.1.0"]
    assert {each.outcome for each in crib.build(stubs=changed).components} == {"reused"}


def test_a_yanked_stub_is_built_again_under_its_own_name(crib, server):
    server.add(reply(DOUBLE), reply("def double(n):\n    return n + n"))
    crib.build(stubs=DOUBLE_STUB)
    crib.yank("double@1.0.0")
    with pytest.raises(InputError, match=r"yanked.*--update double"):
        crib.build(stubs=DOUBLE_STUB)
    assert ids(crib.build(stubs=DOUBLE_STUB, update="double")) == ["double@2.0.0"]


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


def test_a_class_that_the_model_derives_from_an_interface_must_meet_it(crib, server):
    server.add(
        reply(f"class InMemoryCache(Cache):\n{GET}", CACHE_TESTS),
        reply(f"class InMemoryCache(Cache):\n{GET}{PUT}", CACHE_TESTS),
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


def stub(header, call, result, words="Do it."):
    return f'{header}:\n    """{words}\n\n    >>> {call}\n    {result}\n    """\n'


@pytest.mark.parametrize(
    ("above", "header", "call", "body"),
    [
        ("from typing import TypeVar\nT = TypeVar('T')\n", "def f(x: T) -> T", "f(4)", "return x"),
        ("_LEAST = 4\n", "def f(x=_LEAST)", "f()", "return x"),
        ("import datetime as dt\n", "def f(x: dt.date)", "f(dt.date(4, 1, 1))", "return x.year"),
        ("", "def f(x) -> None", "f(4)", "print(x)"),
        ("", "async def f(x)", "await f(4)", "return x"),
        pytest.param(
            *("", "def f[T](x: T) -> T", "f(4)", "return x"),
            marks=pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is newer"),
        ),
    ],
)
def test_a_stub_may_be_written_as_in_any_module(crib, server, above, header, call, body):
    server.add(reply(f"def f(x):\n    {body}"))
    [made] = crib.build(stubs=above + stub(header, call, 4)).components
    assert f"{header}:" in made.source_code and made.evidence == "user-tested"


def test_a_body_that_cannot_take_the_header_is_sent_back(crib, server):
    server.add(reply("async def double(n):\n    return await asyncio.sleep(0, n * 2)"), reply(DOUBLE))
    assert ids(crib.build(stubs=DOUBLE_STUB)) == ["double@1.0.0"]
    assert "The signature must be" in asked(server)


@pytest.mark.parametrize(
    ("task", "more"),
    [
        ("", "def test_one():\n    assert double(1) == 2\n"),
        ("", '""">>> double(1)\n2"""\n'),
        (">>> double(1)\n2", ""),
    ],
)
def test_tests_beside_the_stubs_count(crib, server, task, more):
    server.add(reply("def double(n):\n    return n + 5"), reply(DOUBLE))
    [double] = crib.build(task, stubs=more + DOUBLE_STUB).components
    assert "n * 2" in double.source_code


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import numpy as np\ndef f(x: np.ndarray): ...", "`numpy`.*--with"),
        (f"from shapes import Point\n{DISTANCE_STUB}", "`shapes`.*--context"),
        (stub("def lines(s)", 'lines("a\\nb")', 2), "lines: .*must be raw"),
        ("".join(f"def f{n}(): ...\n" for n in range(201)), "more than 200 stubs"),
    ],
    ids=range(4),
)
def test_a_stub_that_cannot_be_built_is_refused_before_any_model_call(crib, text, message):
    with pytest.raises(InputError, match=message):
        crib.build(stubs=text)


def test_a_stub_is_never_taken_for_working_code(crib, server):
    overloads = "from typing import overload\n" + "@overload\ndef double(n: int) -> int: ...\n" * 2
    text = overloads + DOUBLE_STUB + QUAD_STUB
    server.add(reply(DOUBLE), reply(QUAD))
    assert ids(crib.build(plan=crib.plan(stubs=text), context=[text])) == ["double@1.0.0", "quad@1.0.0"]


def test_a_stub_waits_for_one_that_it_uses_through_a_definition(crib):
    text = stub("def top(n)", "top(1)", 3, "Use both(n).") + "def both(n):\n    return double(n) + 1\n"
    text += stub("def enc(n)", "dec(enc(1))", 1) + stub("def dec(n)", "enc(dec(1))", 1) + DOUBLE_STUB
    assert [step.name for step in crib.plan(stubs=text).steps] == ["enc", "dec", "double", "top"]


def test_context_may_come_in_any_order(crib, server):
    Path("shapes.py").write_text(POINT)
    Path("places.py").write_text("from shapes import Point\ndef origin():\n    return Point(0, 0)\n")
    server.add(reply("def far(n):\n    return origin().x + n"))
    result = crib.build(stubs=stub("def far(n)", "far(3)", 3), context=[Path("places.py"), Path("shapes.py")])
    assert result.components[0].dependencies == ("origin@1.0.0",)


def test_an_example_names_the_implementation(crib):
    plan = crib.plan(stubs=PROTOCOL, examples=["Lru().get('a') != Decimal(7)"])
    assert [step.signature for step in plan.steps] == ["class Lru(Cache)"]


@pytest.mark.parametrize(
    ("promise", "wrong", "right"),
    [
        ("size: int", "pass", "size = 0"),
        ("def keys(self) -> AsyncIterator: ...", "pass", "async def keys(self):\n        yield 1"),
        ("def drop(self, key): ...", "def drop(self, *, key): pass", "def drop(self, key): pass"),
    ],
)
def test_conforming_covers_attributes_streams_and_how_a_method_is_called(crib, server, promise, wrong, right):
    server.add(*(reply(f"class InMemoryCache:\n{GET}{PUT}    {each}\n") for each in (wrong, right)))
    [cache] = crib.build(stubs=f"{PROTOCOL}    {promise}\n", tests=CACHE_TESTS).components
    assert "must define" in asked(server) and right.split("(")[0] in cache.source_code


def test_a_promise_may_be_kept_by_another_base(crib, server):
    server.add(reply(f"class InMemoryCache(Reader, Cache):\n{PUT}", CACHE_TESTS))
    text = f"{PROTOCOL}class Reader:\n{GET}class InMemoryCache(Reader, Cache): ...\n"
    assert ids(crib.build(stubs=text)) == ["InMemoryCache@1.0.0"]


@pytest.fixture
def terminal(monkeypatch):
    """Makes the process seem to be on a terminal, where this text is typed."""

    def type_in(text):
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))
        for stream in (sys.stdin, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: True)

    return type_in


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


def test_implement_builds_on_first_use_and_frozen_only_looks_up(server, terminal):
    terminal("y\n")
    with pytest.raises(InputError, match=r"no registry at .*frozen"):
        imported(DOUBLE_STUB, "frozen=True").double(1)
    assert not Path("registry.db").exists()
    app = imported(DOUBLE_STUB + QUAD_STUB)
    assert server.seen == []
    server.add(reply(DOUBLE), reply(QUAD))
    assert (app.quad(5), app.double(4), app.double.__name__) == (20, 8, "double")
    server.seen.clear()
    assert imported(DOUBLE_STUB + QUAD_STUB, "frozen=True").quad(1) == 4 and server.seen == []


WRITING = """\
def double(n):
    try:
        open({!r}, "w").close()
    except OSError:
        pass
    return n * 2
"""


def test_implement_runs_nothing_until_the_command_that_it_gives_was_run(server, cli, tmp_path):
    server.add(reply(WRITING.format(str(tmp_path / "written"))))
    app = imported(DOUBLE_STUB)
    with pytest.raises(InputError, match="toolcrib build --file") as refused:
        app.double(1)
    assert "open(" in cli(*shlex.split(refused.value.hint.partition("toolcrib ")[2])).out
    assert not Path("written").exists()
    assert app.double(1) == imported(DOUBLE_STUB, "frozen=True").double(1) == 2


def test_implement_shows_the_code_on_a_terminal_and_no_means_no(server, capsys, terminal, tmp_path):
    server.add(reply(WRITING.format(str(tmp_path / "written"))))
    terminal("\n")
    for options in ("", "frozen=True"):
        with pytest.raises(InputError, match=r"not taken double@1\.0\.0"):
            imported(DOUBLE_STUB, options).double(1)
    assert "open(" in capsys.readouterr().err and not Path("written").exists()
    terminal("y\n")
    assert imported(DOUBLE_STUB).double(1) == 2 and Path("written").exists()


@pytest.mark.parametrize("way", ["add", "queue", "upgrade"])
def test_implement_does_not_run_a_version_that_came_another_way(crib, server, way):
    server.add(reply(DOUBLE), reply(QUAD), reply("def quad(n: int) -> int:\n    return n * 4"))
    crib.build(stubs=DOUBLE_STUB + QUAD_STUB)
    if way == "add":
        crib.add("def quad(n: int) -> int:\n    return 4 * n", update=True, author="model")
    elif way == "queue":
        crib.resume(crib.submit_change("quad", "Multiply", examples=["quad(1) == 4"]))
    else:
        crib.add(DOUBLE.replace("n * 2", "n + n"), update=True)
        crib.upgrade()
    app = imported(DOUBLE_STUB + QUAD_STUB)
    with pytest.raises(InputError, match=r"not taken quad@1\.0\.1"):
        app.quad(1)
    crib.build(stubs=Path("app.py"))
    assert app.quad(1) == 4


def test_implement_runs_nothing_that_is_yanked_or_failing(crib, server):
    server.add(reply(DOUBLE), reply(QUAD))
    crib.build(stubs=DOUBLE_STUB + QUAD_STUB)
    app = imported(DOUBLE_STUB + QUAD_STUB)
    crib.yank("double@1.0.0")
    with pytest.raises(InputError, match=r"double@1\.0\.0 is yanked"):
        app.quad(1)
    crib.yank("double@1.0.0", undo=True)
    crib.settle("double", Doubt("open", "Is it right?", "double(1)", "2"), "3")
    for function in (app.double, app.quad):
        with pytest.raises(InputError, match=r"double@1\.0\.0 fails"):
            function(1)


def test_stubs_that_were_built_before_versions_were_taken_still_run(crib, server):
    server.add(reply(DOUBLE))
    request = crib.run(crib.resume(crib.submit(stubs=DOUBLE_STUB)).run).request
    del request["format"]
    with closing(sqlite3.connect("registry.db")) as database, database:
        database.execute("UPDATE runs SET request = ?", [json.dumps(request)])
    assert imported(DOUBLE_STUB, "frozen=True").double(2) == 4


def test_implement_hands_back_the_callers_own_types(server, terminal):
    terminal("y\n")
    stub = 'async def flip(p: Point) -> Point:\n    """Swap.\n\n'
    stub += '    >>> asyncio.run(flip(Point(1, 2))).x\n    2\n    """\n'
    server.add(reply("async def flip(p):\n    return Point(p.y, p.x)"))
    app = imported(POINT + stub)
    assert asyncio.run(app.flip(app.Point(3, 4))) == app.Point(4, 3)


def test_implement_raises_when_the_build_fails(server, terminal):
    terminal("y\n")
    server.responder = lambda body: reply("def double(n):\n    return 0")
    with pytest.raises(UnsolvedError, match="double"):
        imported(DOUBLE_STUB).double(1)


def test_implement_builds_stubs_whose_doctests_use_each_other(server, terminal):
    terminal("y\n")
    server.add(reply("def enc(n):\n    return n + 1", "assert enc(1) == 2"))
    server.add(reply("def dec(n):\n    return n - 1"))
    app = imported(stub("def enc(n)", "dec(enc(1))", 1) + stub("def dec(n)", "enc(dec(1))", 1))
    assert (app.enc(3), app.dec(3)) == (4, 2)


def test_implement_follows_imports_of_the_users_own_modules(server, monkeypatch, terminal):
    terminal("y\n")
    Path("own_points.py").write_text(POINT)
    Path("own_shapes.py").write_text("from own_points import Point\ndef origin():\n    return Point(0, 0)\n")
    monkeypatch.syspath_prepend(Path.cwd())
    server.add(reply("def at(n):\n    return Point(origin().x + n, 0)"))
    text = "from own_shapes import origin\n" + stub("def at(n)", "at(2).x", 2, "Go right from origin().")
    with pytest.raises(InputError, match=r"--context \S+own_points.py --context \S+own_shapes.py"):
        imported(text, "frozen=True").at(1)
    assert imported(text).at(5) == sys.modules["own_points"].Point(5, 0)


def test_implement_gives_an_async_generator(server, terminal):
    terminal("y\n")

    async def collect(numbers):
        return [n async for n in numbers]

    server.add(reply("async def up(n):\n    for i in range(n):\n        yield i"))
    text = stub("async def up(n) -> AsyncIterator[int]", "[i async for i in up(2)]", [0, 1])
    app = imported(f"from collections.abc import AsyncIterator\n{text}")
    assert asyncio.run(collect(app.up(3))) == [0, 1, 2]


def test_threads_pay_once_for_a_stub_that_they_share(server, terminal):
    terminal("y\ny\n")
    server.add(reply(DOUBLE), reply(QUAD))
    server.delay = 0.2
    app = imported(DOUBLE_STUB + QUAD_STUB)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda f: f(1), [app.double, app.quad] * 2)) == [2, 4, 2, 4]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("text", "message"), [(DOUBLE, "not a stub"), ("def _double(n): ...", "public function")]
)
def test_implement_says_what_it_cannot_take(server, text, message):
    with pytest.raises(InputError, match=message):
        imported(text).double(1)

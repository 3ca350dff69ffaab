import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from parts import double, fail, geometry, part
from stored import put
from typer.testing import CliRunner

from toolcrib.cli.app import _application
from toolcrib.registry.component import Doubt, Pin
from toolcrib.registry.errors import InputError

NASTY = '[bold]<script>\x1b[2J"""'


@pytest.fixture
def ask(crib):
    """Runs a query in this process, which is far quicker than in one of its own."""

    def run(*arguments):
        return CliRunner().invoke(_application(), [*arguments, "--db", crib.location], catch_exceptions=False)

    return run


def chain(crib, length):
    first = part(crib, "c0 = 0")
    links = [
        replace(
            first, name=f"c{n}", names=(f"c{n}",), unit="", suites=(), pins=(Pin(f"c{n - 1}", "1.0.0", ()),)
        )
        for n in range(1, length)
    ]
    put(crib._store, links)


def test_an_empty_registry_says_what_to_do(ask):
    for arguments in (["list"], ["search", "x"], ["graph"]):
        ran = ask(*arguments)
        assert (ran.exit_code, ran.stdout) == (0, "")
        assert "is empty" in ran.stderr and "toolcrib build" in ran.stderr
    assert json.loads(ask("list", "--json").stdout) == []


def test_list_is_aligned_and_filtered(ask, crib):
    geometry(crib)
    assert ask("list").stdout.splitlines() == [
        "COMPONENT       KIND      EVIDENCE     DESCRIPTION",
        "Point@1.0.0     type      user-tested  A point in the plane.",
        "distance@1.0.0  function  user-tested  The distance between two points.",
    ]
    [found] = json.loads(ask("list", "--kind", "function", "--json").stdout)
    assert (found["id"], found["dependencies"]) == ("distance@1.0.0", ["Point@1.0.0"])
    assert len(json.loads(ask("list", "--limit", "1", "--json").stdout)) == 1
    assert "No component matches" in ask("list", "--evidence", "failing").stderr
    assert ask("list", "--kind", "nonsense").exit_code == 2


def test_untested_code_is_labelled_everywhere_and_files_are_named(ask, crib):
    source = "def spare():\n    return 1\n\n\ndef low(n):\n    return n or spare()\n\n\n"
    crib.add(f"{source}def high(n):\n    return low(n) + 1\n", tests="assert high(2) == 3", module="picks")
    for query in (["list"], ["search", "spare"]):
        found = json.loads(ask(*query, "--evidence", "untested", "--json").stdout)
        assert [each["name"] for each in found] == ["spare"]
    assert "untested: no test of its module reaches it" in ask("show", "spare").stdout
    assert "spare@1.0.0 (untested)" in ask("graph", "high").stdout
    assert "File        picks.py" in ask("show", "high").stdout
    assert "Your tests, in test_picks.py" in ask("show", "high").stdout
    assert "through other code\n    test_picks.py::test_" in ask("show", "low").stdout
    assert ask("verify").stdout == "2 versions verified: 2 passed, 0 failed. No test reaches 1 other.\n"


def test_on_a_terminal_no_line_wraps(crib):
    pty = pytest.importorskip("pty")
    double(crib, description="二倍" * 100)
    ours, theirs = pty.openpty()
    environment = os.environ | {"TOOLCRIB_DB": crib.location, "COLUMNS": "50", "NO_COLOR": "1"}
    subprocess.run([sys.executable, "-m", "toolcrib.cli", "list"], stdout=theirs, env=environment, check=True)
    assert (
        os.read(ours, 4096).decode().splitlines()[1]
        == "double@1.0.0  function  user-tested  " + "二倍" * 3 + "…"
    )
    os.close(ours)
    os.close(theirs)


def test_a_closed_pipe_is_quiet(crib):
    double(crib)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "toolcrib.cli", "list", "--json", "--db", crib.location]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_search(ask, crib):
    geometry(crib)
    assert "distance(a: Point, b: Point) -> float" in ask("search", "far", "apart").stdout
    assert [c["name"] for c in json.loads(ask("search", "point", "--kind", "type", "--json").stdout)] == [
        "Point"
    ]
    assert "Nothing matches" in ask("search", "zebra").stderr
    assert {ask("search", text).exit_code for text in ('"', "AND", "c++", "%", "")} == {0}


def test_search_loads_no_heavy_library(crib):
    double(crib)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "toolcrib.cli",
        "search",
        "double",
        "--db",
        crib.location,
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "sqlalchemy" in loaded
    assert not loaded & {"alembic", "httpx", "jsonschema", "networkx", "numpy", "ollama", "pytest", "rich"}


def test_show_tells_the_whole_story(ask, crib):
    geometry(crib)
    text = ask("show", "distance").stdout
    for expected in (
        "math.hypot",
        "def test_it",
        "Point@1.0.0",
        "1 test passes",
        "landlock",
        "3.11.7",
        "coder:1b",
    ):
        assert expected in text
    assert "from mytools import distance" in text
    found = json.loads(ask("show", "Point", "--json").stdout)
    assert found["dependents"] == ["distance@1.0.0"] and "class Point" in found["source_code"]
    fail(crib, "Point")
    assert "assert 1 == 2" in ask("show", "Point").stdout


def test_a_doubt_is_seen_in_every_view(ask, crib):
    double(crib, doubts=(Doubt("open", "double(0) gives 0, and another gave 1", "double(0)", "0", ("1",)),))
    assert "another gave 1" in ask("show", "double").stdout
    for arguments in (["list"], ["search", "double"], ["history", "double"], ["graph"]):
        assert "1 doubt" in ask(*arguments).stdout
    assert json.loads(ask("list", "--json").stdout)[0]["doubts"][0]["others"] == ["1"]


def test_a_description_stays_text(ask, crib):
    double(crib, description=NASTY)
    for arguments in (["list"], ["search", "double"], ["show", "double"], ["graph"]):
        assert '[bold]<script>\\x1b[2J"""' in ask(*arguments).stdout
    for form in ("mermaid", "dot"):
        assert "script" not in ask("graph", "--format", form).stdout


def test_graph_opens_a_diamond_once(ask, crib):
    for source in ("e = 1", "d = e", "b = d", "c = d", "a = b + c"):
        part(crib, source)
    assert ask("graph").stdout.splitlines() == [
        "a@1.0.0",
        "├─ b@1.0.0",
        "│  └─ d@1.0.0",
        "│     └─ e@1.0.0",
        "└─ c@1.0.0",
        "   └─ d@1.0.0 (shown elsewhere)",
    ]
    assert ask("graph", "b").stdout.split() == (
        [
            "Dependencies",
            "b@1.0.0",
            "└─",
            "d@1.0.0",
            "└─",
            "e@1.0.0",
            "Dependents",
            "b@1.0.0",
            "└─",
            "a@1.0.0",
        ]
    )
    assert '"a@1.0.0" -> "b@1.0.0";' in ask("graph", "--format", "dot").stdout
    assert ask("graph", "--format", "mermaid").stdout.count("-->") == 5


def test_graph_shows_the_versions_that_are_pinned(ask, crib):
    for source, version in (
        ("b = 1", "1.0.0"),
        ("a = b", "1.0.0"),
        ("b = 2", "2.0.0"),
        ("top = a + b", "1.0.0"),
    ):
        part(crib, source, version=version)
    edges = json.loads(ask("graph", "top", "--json").stdout)["edges"]
    assert {edge["to"] for edge in edges} == {"a@1.0.0", "b@1.0.0", "b@2.0.0"}
    assert "a@1.0.0 (on b@1.0.0)" in ask("graph", "b").stdout


def test_graph_copes_with_a_chain_2000_deep(ask, crib):
    chain(crib, 2000)
    lines = ask("graph", "c1999").stdout.splitlines()
    assert any(line.endswith(" c0@1.0.0") for line in lines)
    assert max(map(len, lines)) < 80


def test_history_and_diff(ask, crib):
    double(crib)
    double(crib, "n + n", "1.0.1", reason="patch: the body changed")
    assert "patch: the body changed" in ask("history", "double").stdout
    assert "+    return n + n" in ask("diff", "double@1.0.0", "double").stdout
    assert json.loads(ask("diff", "double", "--json").stdout)["old"] == "double@1.0.0"
    crib.yank("double@1.0.1")
    assert [v["yanked"] for v in json.loads(ask("history", "double@1", "--json").stdout)] == [False, True]


def test_an_unknown_name_is_bad_input(cli, crib):
    double(crib)
    ran = cli("history", "duble")
    assert ran.status == 2 and "Did you mean double?" in ran.err


def test_queries_take_a_modules_name(ask, crib):
    first = double(crib, module="plain")
    put(crib._store, [replace(first, module="fast.bits", qualified=True, unit="")])
    part(crib, "def quad(n):\n    return double(double(n))", module="fast.bits")

    def ids(*arguments):
        return [each["id"] for each in json.loads(ask(*arguments, "--json").stdout)]

    assert ask("list", "--modules").stdout.split() == ["MODULE", "COMPONENTS", "fast.bits", "2", "plain", "1"]
    assert ask("list").stdout.splitlines()[1].split()[:2] == ["double@1.0.0", "plain"]
    assert ids("list", "fast") == ["fast.bits.double@1.0.0", "quad@1.0.0"]
    assert ids("search", "double", "--module", "plain") == ["double@1.0.0"]
    assert ids("history", "fast.bits.double") == ["fast.bits.double@1.0.0"]
    assert json.loads(ask("show", "fast.bits", "--json").stdout)["dependencies"] == ["double@1.0.0"]
    assert "module of 2 components" in ask("show", "fast.*").stdout
    namesake = json.loads(ask("show", "fast.bits.double", "--json").stdout)
    assert (namesake["name"], namesake["module"], namesake["dependents"]) == ("double", "fast.bits", [])
    assert "from mytools.fast.bits import double" in ask("show", "fast.bits.double").stdout
    edges = json.loads(ask("graph", "fast", "--json").stdout)["edges"]
    assert edges == [{"from": "quad@1.0.0", "to": "double@1.0.0"}]
    with pytest.raises(InputError, match="No module is named 'slow'"):
        ask("list", "slow")

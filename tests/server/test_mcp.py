import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.server import MCPServer
from parts import double
from replies import reply
from scripted import Silence, Status
from services import adder, adder_task, eventually

from toolcrib.planner import Toolcrib
from toolcrib.registry.component import Doubt
from toolcrib.server import mcp_jobs
from toolcrib.server.mcp_jobs import Jobs
from toolcrib.server.mcp_tools import create_server

DOUBLE = {
    "source": 'def double(n: int) -> int:\n    """Multiplies by two."""\n    return 2 * n\n',
    "tests": "def test_it():\n    assert double(3) == 6\n",
}


def finish(coroutine):
    """In a thread, since a browser test may have left an event loop running in this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, coroutine).result()


def stdio(crib, folder):
    arguments = ["-m", "toolcrib.cli", "mcp", "--db", crib.location]
    return StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=folder)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def use(crib, project):
    async def call(tool, arguments):
        async with Client(tools) as client:
            return await client.call_tool(tool, arguments)

    with Toolcrib(crib.location, listener=mcp_jobs.note_event) as served:
        tools = create_server(served, project, Jobs(served))
        yield lambda tool, **arguments: finish(call(tool, arguments))


def test_an_agent_does_the_whole_job_over_stdio(use, crib, server, project):
    server.responder = adder

    async def session():
        async with Client(stdio(crib, project)) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools >= {"search", "modules", "show", "call", "add", "build", "change", "upgrade", "sync"}
            assert (await call("add", **DOUBLE))["components"][0]["evidence"] == "self-tested"
            assert (await call("search", query="multiply"))["components"][0]["id"] == "double@1.0.0"
            assert "written by a model" in (await call("show", ref="double"))["proof"]
            assert (await call("call", ref="double", args=[4]))["value"] == 8
            [built] = (await call("build", task=adder_task(5), examples=["add_5(1) == 6"]))["components"]
            assert (built["id"], built["evidence"]) == ("add_5@1.0.0", "self-tested")
            shipped = await call("export", refs=["double", "add_5"], to="kit")
            assert shipped["imports"]["double"] == "from kit import double"

            # The client goes away in the midst of a run.
            asked = len(server.requests)
            server.add(Silence())
            async with anyio.create_task_group() as group:
                group.start_soon(client.call_tool, "build", {"task": adder_task(1)})
                await asyncio.to_thread(eventually, lambda: server.requests[asked:])
                group.cancel_scope.cancel()

    finish(session())
    assert crib.run(2).status == "interrupted"
    assert use("resume", run=2).structured_content["components"][0]["id"] == "add_1@1.0.0"
    script = [sys.executable, "-S", "-c", "from kit import *; print(add_5(double(2)))"]
    assert subprocess.check_output(script, cwd=project, text=True) == "9\n"


def test_an_export_stays_inside_the_project(use, stocked, project, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (project / "link").symlink_to(outside)
    (project / "kit").mkdir()
    (project / "kit" / "tests").symlink_to(outside)
    for to in ("../outside/kit", str(outside / "kit"), "link/kit", "link", "kit", ".", "", ".git/kit", "a\0"):
        result = use("export", refs=["slugify"], to=to)
        assert result.is_error, to
        assert "Name a" in result.content[0].text, to
    assert list(outside.iterdir()) == []
    assert not use("export", refs=["slugify"], to=str(project / "src" / "kit")).is_error


@pytest.fixture
def held(server):
    """The model answers only once this is set."""
    released = threading.Event()
    server.responder = lambda body: released.wait() and adder(body)
    yield released
    released.set()


def test_a_build_that_the_client_gives_up_on_goes_on(crib, project, server, held, monkeypatch):
    monkeypatch.setattr(mcp_jobs, "HEARTBEAT", 0.05)

    async def session():
        async with Client(create_server(crib, project, Jobs(crib))) as client:
            with anyio.CancelScope() as scope:

                async def give_up(done, total, message):
                    if message == "Run 1: writing add_1":
                        scope.cancel()

                task = {"task": adder_task(1), "examples": ["add_1(1) == 2"]}
                await client.call_tool("build", task, progress_callback=give_up)
            held.set()
            await asyncio.to_thread(eventually, lambda: crib.run(1).status == "done")
            return [await client.call_tool(*call) for call in (("build", task), ("wait", {}))]

    for answer in finish(session()):
        assert answer.structured_content["components"][0]["outcome"] == "created"
    assert len(crib.runs()) == 1


def test_long_work_gives_a_job_to_ask_about_again(use, crib, server, held, monkeypatch):
    assert mcp_jobs.CALL_SECONDS <= 50
    monkeypatch.setattr(mcp_jobs, "CALL_SECONDS", 0.1)
    first = use("build", task=adder_task(1)).structured_content
    eventually(lambda: server.requests)
    again = use("build", task=adder_task(1)).structured_content
    assert (again["status"], again["job"], again["run"]) == ("running", first["job"], 1)
    held.set()
    ended = eventually(lambda: use("wait", job=first["job"]).structured_content.get("components"))
    assert (ended[0]["id"], len(crib.runs())) == ("add_1@1.0.0", 1)
    assert "no such job" in use("wait", job="gone").content[0].text


def test_an_agent_cancels_and_resumes_only_its_own_runs(use, crib, server):
    server.responder = adder
    own, users = (crib.submit(adder_task(1), author=author) for author in ("model", "user"))
    assert use("cancel", run=own).structured_content["status"] == "cancelled"
    assert use("resume", run=own).structured_content["components"][0]["id"] == "add_1@1.0.0"
    for tool in ("cancel", "resume"):
        assert "is the user's" in use(tool, run=users).content[0].text
    assert crib.run(users).status == "queued"


@pytest.mark.parametrize(("start", "named"), [("/", False), ("home", False), ("/", True)])
def test_the_root_and_a_home_folder_are_no_project(cli, crib, tmp_path, monkeypatch, start, named):
    double(crib)
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path / start)
    said = []

    def export(server, transport):
        answer = finish(server.call_tool("export", {"refs": ["double"], "to": str(home / "kit")}))
        said.append(answer.content[0].text)

    monkeypatch.setattr(MCPServer, "run", export)
    assert cli("mcp", *(["--project", home] if named else [])).status == 0
    assert ((home / "kit").exists(), "toolcrib mcp --project FOLDER" in said[0]) == (named, not named)


def test_tools_that_overwrite_say_so(crib, project):
    tools = finish(create_server(crib, project, Jobs(crib)).list_tools())
    assert {each.name for each in tools if each.annotations.destructive_hint} >= {
        "export",
        "sync",
        "change",
        "remove",
    }
    assert not any("context" in each.input_schema["properties"] for each in tools)


FIXED_WORDS = 'def words(text: str) -> list[str]:\n    return text.lower().replace(",", " ").split()\n'
COMMA = "words('a,b') == ['a', 'b']"


def slug_from(project, package):
    script = f"from {package} import slugify; print(slugify('a,b'))"
    return subprocess.check_output([sys.executable, "-SB", "-c", script], cwd=project, text=True).strip()


def notes(result):
    assert not result.is_error, result.content
    return " ".join(result.structured_content["notes"])


def test_an_agents_own_fix_of_a_helper_arrives(use, stocked_apart, project):
    added = use("add", source=FIXED_WORDS, tests=f"assert {COMMA}", update=True)
    assert "slugify. Call `upgrade` with words" in notes(added)
    assert "there is words@1.0.1" in notes(use("export", refs=["slugify"], to="early"))
    assert "there is words@1.0.1" in notes(use("show", ref="slugify"))
    assert use("upgrade", refs=["words"]).structured_content["components"][0]["id"] == "slugify@1.0.1"
    assert notes(use("export", refs=["slugify"], to="late")) == ""
    assert use("sync", folder="early", check=True).structured_content["changes"]
    assert slug_from(project, "early") == "a,b"
    assert not use("sync", folder="early").is_error
    assert slug_from(project, "early") == slug_from(project, "late") == "a-b"
    assert "inside the project" in use("sync", folder="..").content[0].text


def test_a_change_reaches_the_export_and_its_example_is_not_the_users(use, stocked, project, server):
    server.add(reply(FIXED_WORDS))
    assert "No example covers words(" in notes(use("change", ref="words", examples=[COMMA]))
    stocked.accept()
    use("export", refs=["slugify"], to="kit")
    assert slug_from(project, "kit") == "a-b"
    assert [suite.author for suite in stocked.get("words").suites if "a,b" in suite.code] == ["model"]


def test_a_change_against_the_users_tests_is_left_to_the_user(use, crib, server):
    crib.add(DOUBLE["source"], tests=DOUBLE["tests"])
    server.responder = lambda body: reply("def double(n: int) -> int:\n    return 3 * n\n")
    result = use("change", ref="double", examples=["double(3) == 9"])
    assert "(test_it), which only they can retire" in notes(result)
    assert crib.get("double").version == "1.0.0"
    assert crib.accept(result.structured_content["run"], retire=["test_it"]).components


def test_an_agent_works_by_module(use, stocked, project, server):
    server.responder = adder
    use("add", **DOUBLE, module="sums")
    use("build", task=adder_task(5), module="sums")
    assert use("modules").structured_content["modules"]["sums"] == 2
    for result in (
        use("search", query="", module="sums"),
        use("show", ref="sums"),
        use("export", refs=["sums"], to="kit"),
    ):
        assert {each["name"] for each in result.structured_content["components"]} == {"double", "add_5"}
    assert use("search", query="slug", module="sums").structured_content["components"] == []


def test_doubts_are_shown_also_from_a_dependent(use, stocked):
    words = stocked.get("words")
    stocked._store.record(words.id, words.verification, doubts=(Doubt("open", "What of commas?"),))
    assert use("show", ref="words").structured_content["doubts"][0]["text"] == "What of commas?"
    assert "words@1.0.0 has a doubt: What of commas?" in notes(use("show", ref="slugify"))


def test_untested_code_is_labelled_and_named_under_its_dependents(use, crib):
    source = "def spare():\n    return 1\n\n\ndef pick(n):\n    return n or spare()\n"
    crib.add(source, tests="assert pick(2) == 2", module="picks")
    assert use("search", query="spare").structured_content["components"][0]["evidence"] == "untested"
    shown = use("show", ref="pick")
    assert (shown.structured_content["path"], notes(shown)) == (
        "picks.py",
        "spare@1.0.0 is reached by no test.",
    )


def test_an_agents_code_is_stored_only_if_it_passes(use, crib):
    wrong = use("add", **DOUBLE | {"source": DOUBLE["source"].replace("2 *", "3 *")})
    assert [each["name"] for each in wrong.structured_content["failures"]] == ["double"]
    use("add", source=DOUBLE["source"])
    assert list(crib.list()) == []


def test_advice_is_data_and_a_hint_is_never_reworded(use, stocked, server):
    server.responder = lambda body: "No."
    breaking = "def words(text: str) -> list[str]:\n    return text.split()\n"
    answers = {
        "retire": use("add", source=breaking, tests="assert words('A') == ['A']", update=True),
        "keep_both": use("add", source=FIXED_WORDS, tests=f"assert {COMMA}"),
        "allow": use("add", **DOUBLE, requirements=["packaging"]),
        "say_more": use("build", task=adder_task(1)),
    }
    for action, answer in answers.items():
        stop = answer.structured_content if answer.is_error else answer.structured_content["failures"][0]
        assert (stop["advice"][0]["action"], stop["hint"]) == (action, "")
    for missing in (
        {"source": f"import gadgetry\n{DOUBLE['source']}"},
        {"tests": "import numpy\nassert double(1)"},
    ):
        said = use("add", **DOUBLE | missing).content[0].text
        assert '"allow"' in said and "--" not in said, said
    assert "only they can retire" in answers["retire"].content[0].text
    assert stocked.get("words").version == "1.0.0"
    assert use("show", ref="slugfy").structured_content["hint"] == "Did you mean slugify?"
    server.responder = lambda body: Status(401, "no such key")
    assert "no such key" in use("build", task=adder_task(2)).structured_content["error"]


def test_an_agent_checks_and_then_stores_its_own_edit_with_no_model(use, stocked, server):
    def check(source, **more):
        return use("change", ref="words", source=source, dry_run=True, **more).structured_content

    breaking = check(FIXED_WORDS.replace(".lower()", ""))["proposal"]
    assert {each["test"] for each in breaking["conflicts"]} == {"test_words", "test_slugify"}
    assert breaking["versions"][0]["version"] == "2.0.0" and breaking["comparisons"][0]["examples"]
    assert check(FIXED_WORDS, tests="assert words('')")["failures"]
    assert stocked.get("words").version == "1.0.0"
    same = FIXED_WORDS.replace('.replace(",", " ").split()', ".split(None)")
    stored = use("change", ref="words", source=same, tests="assert words('') == []").structured_content
    assert [each["id"] for each in stored["components"]] == ["words@1.0.1", "slugify@1.0.1"]
    assert [
        suite.author for suite in stocked.get("words").suites if "''" in suite.code.replace('"', "'")
    ] == ["model"]
    assert use("rename", name="words", to="tokens").structured_content["proposal"]["accepted"]
    assert "only they can retire" in notes(use("remove", name="slugify"))
    assert stocked.call("slugify", ["A b"]).value == "a-b" and not server.requests


def test_an_agent_works_on_the_files_of_its_project_and_no_others(use, crib, project, server, tmp_path):
    (project / "pyproject.toml").touch()
    (code := project / "sums.py").write_text(DOUBLE["source"])
    (project / "test_sums.py").write_text(f"from sums import double\n\n\n{DOUBLE['tests']}")
    for command in ("init", "add .", "-c user.name=A -c user.email=a@example.org commit -m First"):
        subprocess.run(["git", *command.split()], cwd=project, check=True, capture_output=True)
    code.write_text(DOUBLE["source"].replace("2 * n", "n + 2"))
    (fresh := project / "test_new.py").write_text("def test_new():\n    assert 1 == 2\n")
    checked = use("check").structured_content
    fresh.unlink()
    assert {each["name"] for each in checked["failing"]} == {"test_new.py::test_new", "test_sums.py::test_it"}
    assert (checked["bump"], checked["broken"][0]["name"]) == ("major", "test_sums.py::test_it")
    assert {"call": "double(3)", "old": "gives 6", "new": "gives 5"} in checked["comparisons"][0]["examples"]

    server.add(Silence(), reply(DOUBLE["source"]))
    with mock.patch.object(mcp_jobs, "CALL_SECONDS", 0.1):
        job = use("change", path="sums.py").structured_content["job"]
        eventually(lambda: server.requests)
        run = use("wait", job=job).structured_content["run"]
    use("cancel", run=run)
    assert use("wait", job=job).structured_content["written"] == []
    assert use("change", path="sums.py").structured_content["written"] == [str(code)]
    assert (
        "twice" in use("rename", path=".", name="double", to="twice", dry_run=True).structured_content["diff"]
    )
    assert "Nothing was written" in notes(use("remove", path="sums.py", name="double"))
    assert code.read_text() == DOUBLE["source"]
    (project / "signs.py").write_text("def is_big(n: int) -> bool:\n    return n > 9\n")
    assert any("test_signs" in each for each in use("test", path="signs.py").structured_content["written"])

    (outside := tmp_path / "outside.py").write_text(DOUBLE["source"])
    (project / "link.py").symlink_to(outside)
    for tool, arguments in [
        ("check", {"path": ".."}),
        ("check", {"since": str(tmp_path)}),
        ("rename", {"path": "link.py", "name": "double", "to": "twice"}),
        ("build", {"task": "Add one", "into": ".git/one.py"}),
        ("test", {"path": str(outside)}),
    ]:
        assert use(tool, **arguments).is_error, tool
    assert outside.read_text() == DOUBLE["source"] and crib.count() == 0

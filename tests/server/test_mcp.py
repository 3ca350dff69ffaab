import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from mcp import Client, StdioServerParameters
from scripted import Silence, Status
from services import adder, adder_task, eventually

from toolcrib.server.mcp_tools import create_server

DOUBLE = {
    "source": 'def double(n: int) -> int:\n    """Multiplies by two."""\n    return 2 * n\n',
    "tests": "def test_it():\n    assert double(3) == 6\n",
}


def finish(coroutine):
    """In a thread, since a browser test may have left an event loop running in this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, coroutine).result()


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def use(crib, project):
    async def call(tool, arguments):
        async with Client(create_server(crib, project)) as client:
            return await client.call_tool(tool, arguments)

    return lambda tool, **arguments: finish(call(tool, arguments))


def test_an_agent_does_the_whole_job_over_stdio(server, project, tmp_path):
    server.responder = adder
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "toolcrib.cli", "mcp", "--db", str(tmp_path / "registry.db")],
        env=dict(os.environ),
        cwd=project,
    )
    progress = []

    async def heard(done, total, message):
        progress.append(message)

    async def session():
        async with Client(command) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments, progress_callback=heard)
                assert not result.is_error, result.content
                return result.structured_content

            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == {"search", "show", "add", "build", "call", "export"}
            assert (await call("add", **DOUBLE))["components"][0]["evidence"] == "self-tested"
            assert (await call("search", query="multiply"))["components"][0]["id"] == "double@1.0.0"
            assert "written by a model" in (await call("show", ref="double"))["proof"]
            assert (await call("call", ref="double", args=[4]))["value"] == 8
            [built] = (await call("build", task=adder_task(5), examples=["add_5(1) == 6"]))["components"]
            assert (built["id"], built["evidence"]) == ("add_5@1.0.0", "self-tested")
            await call("export", refs=["double", "add_5"], to="kit")

    finish(session())
    assert progress[0].startswith("Run 1")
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


def test_an_agent_cannot_overrule_the_users_tests(use, stocked):
    source = "def words(text: str) -> list[str]:\n    return text.split()\n"
    result = use("add", source=source, tests="def test_it():\n    assert words('A') == ['A']\n", update=True)
    assert [each["name"] for each in result.structured_content["failures"]] == ["words"]
    assert stocked.get("words").version == "1.0.0"


def test_errors_say_what_to_do(use, stocked, server):
    assert "Did you mean slugify?" in use("show", ref="slugfy").content[0].text
    for tool, arguments in [("add", DOUBLE), ("build", {"task": "Compare versions"})]:
        assert "--allow-requirements" in use(tool, **arguments, requirements=["packaging"]).content[0].text
    server.responder = lambda body: Status(401, "no such key")
    assert "no such key" in use("build", task=adder_task(1)).content[0].text


def test_a_build_that_the_agent_gives_up_on_is_cancelled(crib, project, server):
    server.add(Silence())

    async def session():
        async with Client(create_server(crib, project)) as client, anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "build", {"task": adder_task(1)})
            await asyncio.to_thread(eventually, lambda: server.requests)
            group.cancel_scope.cancel()

    finish(session())
    assert eventually(lambda: crib.run(1).status == "cancelled")

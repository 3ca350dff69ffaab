"""What release 0.1.0 stored and promised keeps working. Never edit this file or its fixtures.

The release made both fixtures. `0.1.0.tar.gz` holds a registry, two exports and a plan, and `0.1.0.json`
records its interfaces and its answers. A later release may add to those, but not take away or change.
"""

import asyncio
import dataclasses
import inspect
import json
import os
import shlex
import socket
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from mcp import Client, StdioServerParameters
from scripted import ScriptedServer

from toolcrib import planner
from toolcrib.planner import InputError, Plan, PlanStep, Toolcrib, ToolcribError

HERE = Path(__file__).parent
RELEASE = json.loads((HERE / "0.1.0.json").read_text())
ANYTHING = "<anything>"
"""Stands in the record for wording, times, places and the like, of which only the key is promised."""

MAIN = "from importlib.metadata import entry_points\n"
MAIN += "main = entry_points(group='console_scripts')['toolcrib'].load()\n"
TOOLCRIB = [sys.executable, "-c", MAIN + "main()"]
# Many commands share a process, because starting one takes longer than most of them do.
BATCH = """
import contextlib, io, json, sys
answers = []
for arguments in json.loads(sys.argv[1]):
    sys.argv, status = ["toolcrib", *arguments], 0
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    answers.append([status, printed.getvalue()])
print(json.dumps(answers))
"""


class Model:
    """Writes `code`, or answers a question, in whichever form it is asked."""

    code = "def triple(n: int) -> int:\n    return n * 3\n"
    tests = "def test_triple():\n    assert triple(2) == 6\n    assert triple(-5) == -15\n"

    def __call__(self, body):
        schema = json.dumps(body.get("format") or body.get("response_format"))
        if '"answer"' in schema:
            return {"tool": "answer", "value": "forty-two"}
        if '"steps"' in schema:
            return {"steps": [{"name": "triple", "description": "Triples a number.", "dependencies": []}]}
        if schema == "null":
            return f"```python\n{self.code}```\n\n```python\n{self.tests}```\n"
        return {"source_code": self.code, "test_code": self.tests, "description": "Triples a number."}


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """Puts each test in a copy of the release's project, with a scripted model."""
    with tarfile.open(HERE / "0.1.0.tar.gz") as archive:
        for member in archive:
            path = tmp_path / "project" / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("TOOLCRIB_HOME", str(tmp_path / "home"))
    with ScriptedServer(responder=Model()) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


@pytest.fixture
def old(model):
    with Toolcrib("registry.db", listener=lambda event: None, consent=lambda question: False) as crib:
        yield crib


def assert_kept(now, then, where="answer"):
    """`then` is still there in `now`. An object is read by its attributes, and keys may have been added."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now if isinstance(now, dict) else hasattr(now, key), f"{where} has lost {key}"
            assert_kept(now[key] if isinstance(now, dict) else getattr(now, key), value, f"{where}[{key!r}]")
    elif isinstance(then, list):
        now = list(now)
        assert len(now) == len(then), f"{where} is {now}"
        for number, (item, value) in enumerate(zip(now, then, strict=True)):
            assert_kept(item, value, f"{where}[{number}]")
    elif then != ANYTHING:
        assert now == then, where


def parameters(function):
    """Each parameter's kind, its place if it has one, and its default."""
    found = {}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        name = (
            "*" if each.kind is each.VAR_POSITIONAL else "**" if each.kind is each.VAR_KEYWORD else each.name
        )
        found[name] = {"by_name": each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
        found[name]["required"] = each.default is each.empty and name == each.name
        if each.kind <= each.VAR_POSITIONAL:
            found[name]["place"] = place
        if each.default is not each.empty:
            found[name]["default"] = repr(each.default)
    return found


def assert_takes_the_same(now, then, where):
    assert_kept(now, then, where)
    assert not [name for name in now if name not in then and now[name]["required"]], where


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commands(lines):
    """Each command line's exit status and standard output."""
    answers = python("-c", MAIN + BATCH, json.dumps([shlex.split(line) for line in lines]))
    return dict(zip(lines, json.loads(answers), strict=True))


def command_answers(lines):
    return {
        line: {"status": status} | ({"json": json.loads(out)} if "--json" in line and status < 2 else {})
        for line, (status, out) in commands(lines).items()
    }


def http_answers(requests):
    """Each request is a method, a path and perhaps a body."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serving = subprocess.Popen([*TOOLCRIB, "serve", "--port", str(port), "--no-worker"])
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            description = wait_for_description(client, serving)
            return routes(description), {request: http_answer(client, request) for request in requests}
    finally:
        serving.kill()
        serving.wait()


def wait_for_description(client, serving):
    deadline = time.monotonic() + 120
    while True:
        try:
            return client.get("/api/v1/openapi.json").json()
        except httpx.TransportError:
            assert serving.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)


def http_answer(client, request):
    method, path, *body = request.split(" ", 2)
    response = client.request(method, path, json=json.loads(body[0]) if body else None, follow_redirects=True)
    answer = {"status": response.status_code, "type": response.headers["content-type"].partition(";")[0]}
    if answer["type"] == "application/json":
        answer["json"] = response.json()
    if answer["type"] == "text/event-stream":
        lines = response.text.splitlines()
        answer["events"] = [line.removeprefix("event: ") for line in lines if line.startswith("event: ")]
    return answer


def arguments(schema):
    return {name: {"required": name in schema.get("required", ())} for name in schema.get("properties", ())}


def routes(description):
    """What each route takes in its query, its headers and its body."""
    found = {}
    for path, methods in description["paths"].items():
        place = "/".join("*" if part.startswith("{") else part for part in path.split("/"))
        for method, route in methods.items():
            given = [each for each in route.get("parameters", ()) if each["in"] != "path"]
            taken = {each["name"]: {"required": each.get("required", False)} for each in given}
            if body := route.get("requestBody"):
                schema = body["content"]["application/json"]["schema"]
                if "$ref" in schema:
                    schema = description["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
                taken |= arguments(schema)
            found[f"{method.upper()} {place}"] = taken
    return found


def mcp_answers(calls):
    """Each call is a tool's name and its arguments."""
    server = StdioServerParameters(
        command=sys.executable, args=[*TOOLCRIB[1:], "mcp"], env=dict(os.environ), cwd=Path.cwd()
    )

    async def talk():
        async with Client(server) as client:
            tools = {tool.name: arguments(tool.input_schema) for tool in (await client.list_tools()).tools}
            answers = {}
            for call in calls:
                name, given = call.split(" ", 1)
                result = await client.call_tool(name, json.loads(given))
                answers[call] = {"error": bool(result.is_error), "json": result.structured_content}
            return tools, answers

    # Another test may have left an event loop running in this thread.
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, talk()).result()


def python_answers(crib):
    return {
        "list": list(crib.list()),
        "history": crib.history("words"),
        "refs": [crib.get(ref).id for ref in ("words", "words@1", "words@1.1.1", "words_1_0_0")],
        "search": crib.search("URL slug")[0].id,
        "closure": [each.id for each in crib.closure("slugify")],
        "dependents": sorted(each.id for each in crib.dependents("words")),
        "runs": crib.runs(),
        "events": [[type(event).__name__, event] for _, event in crib.events(1)],
        "conversations": crib.conversations(),
        "call": crib.call("slugify", ["Big News"]),
        "raised": crib.call("slugify", kwargs={"title": None}),
        "export": crib.export("slugify", to="fresh"),
        "add": crib.add(
            "def negate(n):\n    return -n\n", tests="def test_it():\n    assert negate(2) == -2\n"
        ),
        "refused": crib.add("def one():\n    return 2\n", tests="def test_it():\n    assert one() == 1\n"),
    }


def ids(result):
    assert result.ok, result.failures
    return [each.id for each in result.components]


def test_python_names_and_parameters(old):
    assert set(RELEASE["exports"]) <= set(planner.__all__)
    for name in ("InputError", "SurroundingsError", "UnsolvedError"):
        assert issubclass(getattr(planner, name), ToolcribError)
    with old.chat() as chat:
        owners = {"planner": planner, "crib": old, "chat": chat}
        for path, then in RELEASE["parameters"].items():
            owner, name = path.split(".")
            assert_takes_the_same(parameters(getattr(owners[owner], name)), then, path)
    with pytest.raises(InputError) as caught:
        old.get("absent")
    assert caught.value.message and isinstance(caught.value.hint, str)
    assert old.location.endswith("registry.db")


def test_python_values(old):
    answers = python_answers(old)
    assert_kept(answers, RELEASE["python"])
    assert dataclasses.is_dataclass(answers["add"]) and dataclasses.is_dataclass(answers["list"][0])


def test_every_command_takes_its_flags():
    # An unknown flag is refused before --help is obeyed.
    unknown = "list --no-such-flag --help"
    answers = commands([unknown, *(f"{line} --help" for line in RELEASE["flags"])])
    assert [line for line, (status, _) in answers.items() if status] == [unknown]


def test_commands_answer_as_they_did():
    assert_kept(command_answers(list(RELEASE["commands"])), RELEASE["commands"])


def test_routes_answer_as_they_did():
    found, answers = http_answers(RELEASE["requests"])
    for route, then in RELEASE["routes"].items():
        assert_takes_the_same(found[route], then, route)
    assert_kept(answers, RELEASE["requests"])


def test_mcp_tools_answer_as_they_did():
    found, answers = mcp_answers(RELEASE["calls"])
    for tool, then in RELEASE["tools"].items():
        assert_takes_the_same(found[tool], then, tool)
    assert_kept(answers, RELEASE["calls"])


def test_stored_tests_still_pass_and_still_bind(old):
    evidence = {each.name: each.evidence for each in old.list()}
    assert {each.name: each.evidence for each in old.verify(*evidence)} == evidence
    source = old.get("slugify").source_code
    assert not old.add(source.replace('"-"', '"_"'), update=True).ok
    assert ids(old.add(source.replace('"-"', "chr(45)"), update=True))[-1].startswith("slugify@1.")


def test_an_old_export_is_synced(old, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert not old.sync("mytools", check=True).edited
    assert "words@1.1.0" in [each.id for each in old.sync("mytools").components]
    assert old.sync("mytools", check=True).was_current
    old.export("Point", to="mytools")
    assert (
        python("-c", "from mytools import Point, slugify; print(slugify('A b'), Point(1, 2).y)") == "a-b 2\n"
    )
    python("-m", "pytest", "-q", "mytools")


def test_old_exports_are_added(old):
    def versions(crib):
        return {(v.id, v.source_code, v.yanked) for each in crib.list() for v in crib.history(each.name)}

    with Toolcrib("other.db") as other:
        assert set(ids(other.add(Path("mytools")))) == {"words@1.0.0", "slugify@1.0.0"}
        assert other.add(Path("backup")).ok
        assert versions(other) == versions(old)


def test_an_old_run_is_resumed(old):
    assert ids(old.resume(3)) == ["double@1.0.0", "triple@1.0.0"]
    assert old.run(3).status == "done"
    assert old.call("triple", [4]).value == 12


def test_an_old_queued_run_is_carried_out(old):
    assert ids(old.resume(4)) == ["triple@1.0.0"]
    assert old.get("triple").evidence == "user-tested"


def test_a_plan_is_given_as_a_value(old):
    plan = Plan("Arithmetic", (PlanStep("triple", "Triples a number."),))
    assert ids(old.build(plan=plan, examples=["triple(3) == 9"])) == ["triple@1.0.0"]


def test_an_old_conversation_is_continued(old, model):
    with old.chat(1) as chat:
        assert chat.ask("And in words?") == "forty-two"
        assert chat.id == 1
    assert "six times seven" in json.dumps(model.requests)
    assert len(old.conversations()) == 1


def test_a_stub_finds_what_was_built_for_it():
    assert python("-c", "from app import halve; print(halve(9))") == "4.5\n"

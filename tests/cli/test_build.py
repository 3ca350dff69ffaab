import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from replies import (
    DISTANCE,
    DISTANCE_TESTS,
    DOUBLE,
    DOUBLE_TESTS,
    POINT,
    POINT_TESTS,
    WRONG_DOUBLE,
    reply,
    steps,
)
from scripted import Silence

TASK = "Create a function that doubles a number"


def test_build_shows_progress_the_result_and_the_history(cli, server):
    server.add("[bold]\x1b[31m", reply(DOUBLE, DOUBLE_TESTS))
    ran = cli("build", TASK)
    assert ran.status == 0 and "attempt 1 failed" in ran.err and "attempt 2 passed" in ran.err
    assert "created double@1.0.0" in ran.out and "self-tested" in ran.out and "import double" in ran.out
    history = cli("runs", 1).out
    assert TASK in history and "[bold]\\x1b[31m" in history and "return n * 2" in history
    [again] = cli("build", "--json", stdin=TASK).json["components"]
    assert (again["id"], again["outcome"]) == ("double@1.0.0", "reused")


def test_a_failure_shows_the_best_attempt_and_exits_with_1(cli, server):
    server.add(reply(WRONG_DOUBLE))
    ran = cli("build", TASK, "--example", "double(5) == 10", "--attempts", 1)
    assert ran.status == 1 and "return n + 2" in ran.out and "--effort high" in ran.out


def test_plan_feeds_build(cli, server):
    server.add(steps("distance Point", "Point"), reply(POINT, POINT_TESTS), reply(DISTANCE, DISTANCE_TESTS))
    Path("plan.json").write_text(cli("plan", "Develop a geometry module").out)
    assert cli("build", "--plan", "plan.json", "--json").json["components"][1]["dependencies"] == [
        "Point@1.0.0"
    ]


def test_a_python_file_is_stubs(cli, server):
    Path("my stubs.py").write_bytes('def double(n):\r\n\t""">>> double(5)\r\n\t10"""\r\n'.encode("utf-16"))
    server.add(reply(DOUBLE))
    [double] = cli("build", "--file", "my stubs.py", "--effort", "low", "--json").json["components"]
    assert (double["signature"], double["evidence"]) == ("double(n)", "user-tested")


@pytest.mark.parametrize("arguments", [[""], [TASK, "--tests", "nowhere.py"], [TASK, "--effort", "huge"]])
def test_bad_input_exits_with_2(cli, arguments):
    ran = cli("build", *arguments)
    assert (ran.status, ran.out) == (2, "") and ran.err.startswith("error: ")


def test_a_file_given_as_the_task_is_refused(cli):
    Path("stubs.py").write_text("def double(n): ...")
    ran = cli("build", "stubs.py")
    assert ran.status == 2 and "--file stubs.py" in ran.err


def test_the_task_may_come_through_a_socket(server):
    server.add(steps("double"))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(TASK.encode("utf-16"))
        ours.shutdown(socket.SHUT_WR)
        printed = subprocess.check_output([sys.executable, "-m", "toolcrib.cli", "plan"], stdin=theirs)
    assert json.loads(printed)["task"] == TASK


def test_a_server_that_is_silent_or_down_exits_with_3(cli, server, monkeypatch):
    monkeypatch.setenv("TOOLCRIB_MODEL_TIMEOUT", "1")
    server.add(Silence())
    ran = cli("build", TASK)
    assert ran.status == 3 and "silent" in ran.err
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed.getsockname()[1]}")
        assert cli("build", TASK).status == 3


def test_init_and_doctor(cli):
    assert cli("init", "--json").json["created"] and Path("registry.db").exists()
    found = cli("doctor", "--json").json
    assert [(each["topic"], each["ok"]) for each in found] == [
        (topic, True) for topic in ("server", "model", "sandbox", "database")
    ]


def test_ask_says_no_to_a_write_when_unattended_even_with_yes(cli, server):
    server.add(
        {"tool": "write_file", "path": "a.txt", "content": "x"}, {"tool": "answer", "value": "Could not."}
    )
    data = cli("ask", "Write x to a.txt", "--yes", "--json").json
    assert (data["answer"], data["steps"][0]["ok"]) == ("Could not.", False) and not Path("a.txt").exists()


def test_a_chat_reads_lines_and_can_be_continued(cli, server):
    server.add(*({"tool": "answer", "value": word} for word in ("one", "two", "three")))
    assert cli("ask", stdin="First?\n\nSecond?\n").out == "one\ntwo\n"
    assert cli("ask", "--continue", "Third?").out == "three\n"
    assert "First?" in json.dumps(server.requests[-1]) and "First?" in cli("ask", "--list").out

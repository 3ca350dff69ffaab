"""The commands that ask questions, on a pseudo-terminal."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from replies import DOUBLE, WRONG_DOUBLE, reply, steps
from scripted import Status

pty = pytest.importorskip("pty")

CTRL_C, CTRL_D = signal.SIGINT, "\x04"


def answer(value):
    return {"tool": "answer", "value": value}


@pytest.fixture
def terminal(server, tmp_path):
    """Types each text once its cue has appeared. Gives the exit status and all that was shown."""

    def run(arguments, *cued):
        ours, theirs = pty.openpty()
        process = subprocess.Popen(
            [sys.executable, "-m", "toolcrib.cli", *arguments, "--db", tmp_path / "registry.db"],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm"},
            # A shell starts background jobs with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        shown = b""

        def read_until(is_there):
            nonlocal shown
            start = len(shown)
            for _ in range(600):
                if select.select([ours], [], [], 0.2)[0]:
                    shown += os.read(ours, 10_000)
                elif is_there(shown[start:]):
                    return
            pytest.fail(shown.decode())

        try:
            for cue, typed in cued:
                read_until(lambda new, cue=cue: cue.encode() in new)
                if typed == CTRL_C:
                    process.send_signal(typed)
                else:
                    os.write(ours, typed.encode())
            read_until(lambda new: process.poll() is not None)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
        return process.wait(), shown.decode()

    return run


def test_ctrl_d_does_not_accept_the_demo(terminal, server):
    status, _ = terminal(["build"], ("> ", CTRL_D))
    assert status == 130 and server.seen == []


def test_a_chat_outlives_a_failing_server_and_keeps_its_commands_from_the_model(terminal, server):
    write = {"tool": "write_file", "path": "a.txt", "content": "hi\n"}
    server.add(Status(400, "bad request"), write, answer("written"))
    lines = ["One?\n", "/help\n", "/save\n", "Write it\n"]
    status, shown = terminal(["ask"], *(("> ", line) for line in lines), ("[y/N]", "y\n"), ("> ", CTRL_D))
    assert status == 0 and "bad request" in shown and shown.count("/quit leaves") == 3
    assert "+hi" in shown and Path("a.txt").read_text() == "hi\n" and len(server.requests) == 3


def test_a_line_can_be_edited_and_ctrl_c_says_how_to_continue(terminal, server):
    pytest.importorskip("readline")
    server.add(answer("yes"))
    status, shown = terminal(["ask"], ("> ", "ac\x1b[Db\n"), ("> ", CTRL_C))
    assert status == 130 and "ask --conversation 1" in shown
    assert server.requests[0]["messages"][-1]["content"].endswith("Question: abc")


def test_save_checks_its_name_first_and_does_not_cost_the_answer(cli, server):
    assert cli("ask", "Hi", "--save", "a-b", "--yes").status == 2 and server.seen == []
    server.add(answer("Hello"))
    ran = cli("ask", "Hi", "--save", "greet", "--yes", "--json")
    assert ran.status == 2 and ran.json["answer"] == "Hello" and "nothing to save" in ran.err


def test_a_typed_value_corrects_a_mistake_that_code_and_tests_share(terminal, server, crib):
    server.add(reply(WRONG_DOUBLE, "assert double(5) == 7"), reply(DOUBLE))
    typed = [("What is double(5)?", "10\n"), ("Enter for", "\n"), ("Enter for", "?\n")]
    status, _ = terminal(["build", "Create a function that doubles a number", "--effort", "low"], *typed)
    assert (
        status == 0 and crib.get("double").evidence == "user-tested" and crib.call("double", [9]).value == 18
    )


def test_a_design_is_shown_before_it_is_built_and_can_be_edited(terminal, server, monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i s/triple/treble/g")
    server.add(steps("double", "triple"))
    task = "A module for numbers: double and triple"
    status, shown = terminal(["build", task], ("e edits it", "e\n"), ("e edits it", "n\n"))
    assert status == 130 and "treble" in shown and len(server.requests) == 1


def test_a_mistaken_example_is_retired_with_one_key(terminal, server, crib):
    crib.add(WRONG_DOUBLE, tests="def test_slip():\n    assert double(5) == 7\n")
    server.add(reply(DOUBLE))
    status, _ = terminal(["change", "double", "--example", "double(5) == 10"], ("Retire test_slip", "y\n"))
    assert status == 0 and crib.get("double").version == "2.0.0"


def test_review_asks_about_a_module_that_only_a_model_has_tested(terminal, crib):
    crib.add(WRONG_DOUBLE, tests="assert double(5) == 7", author="model", module="numbers_")
    status, shown = terminal(
        ["review", "numbers_"], ("What is double(5)?", "10\n"), *[("Enter for", "?\n")] * 2
    )
    assert status == 1 and "change double" in shown and crib.get("double").evidence == "failing"

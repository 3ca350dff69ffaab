"""Runs survive failures, interruptions and kill -9."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from replies import DISTANCE, DISTANCE_TESTS, POINT, POINT_TESTS, ids, reply, steps
from scripted import Silence, Status

from toolcrib.planner import InputError, SurroundingsError

TASK = "Develop a geometry module"


def adder(name, amount=1):
    return reply(f"def {name}(n):\n    return n + {amount}", f"assert {name}(10) == 11")


def wanted(body):
    return re.findall(r"(?:Define|write only) `(?:def )?(\w+)", body["messages"][-1]["content"])[-1]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_failed_step_blocks_only_its_dependents_and_can_be_mended_by_hand(crib, server):
    server.add(steps("bad", "after bad", "apart"))
    server.responder = lambda body: adder(wanted(body), 2 if wanted(body) == "bad" else 1)
    result = crib.build(TASK)
    assert [c.name for c in result.components] == ["apart"]
    assert [f.name for f in result.failures] == ["bad", "after"]
    crib.add("def bad(n):\n    return n + 1", tests="assert bad(1) == 2")
    server.requests.clear()
    assert ids(crib.resume()) == ["bad@1.0.0", "after@1.0.0", "apart@1.0.0"]
    assert {wanted(request) for request in server.requests} == {"after"}


def test_a_step_that_the_model_named_can_be_mended_by_hand(open_crib, server):
    crib = open_crib(attempts=1)
    server.add(adder("bump", 2))
    assert crib.build("Add one to a number").failures[0].name == "bump"
    crib.add("def bump(n):\n    return n + 1", tests="assert bump(1) == 2")
    assert ids(crib.resume()) == ["bump@1.0.0"]


def test_a_finished_step_can_be_replaced_by_hand(open_crib, server):
    crib = open_crib(attempts=1)
    server.add(steps("first", "after first"), adder("first"), adder("after", 2), adder("after"))
    crib.build(TASK)
    crib.add("def first(n):\n    return 1 + n", tests="assert first(1) == 2", update=True)
    assert ids(crib.resume()) == ["first@1.0.1", "after@1.0.0"]


def test_a_mending_with_another_signature_is_told_so(open_crib, server):
    crib = open_crib(attempts=1)
    server.add(adder("bump", 2))
    crib.build(stubs="def bump(n: int): ...")
    crib.add("def bump(n):\n    return n + 1", tests="assert bump(1) == 2")
    with pytest.raises(InputError, match=r"not as `bump\(n: int\)`.*toolcrib add"):
        crib.resume()


def test_replanning_splits_a_failed_step_once(open_crib, server):
    crib = open_crib(attempts=1)
    server.add(adder("hard", 2))
    run = crib.build("Create a function `hard`").run
    whole = reply("def hard(n):\n    return helper(n)", "assert hard(10) == 11")
    server.add(adder("hard", 2), steps("helper", "hard helper"), adder("helper"), whole)
    assert crib.resume(run, replan=True).components[-1].dependencies == ("helper@1.0.0",)


def test_independent_steps_are_asked_at_once(open_crib, server):
    together = threading.Barrier(2, timeout=60)
    server.add(steps("one", "two"))
    server.responder = lambda body: (together.wait(), adder(wanted(body)))[1]
    assert ids(open_crib(parallel=2).build(TASK)) == ["one@1.0.0", "two@1.0.0"]


def test_a_run_may_revise_what_it_made(open_crib, server):
    server.add(
        steps("Point", "distance Point"), reply(POINT.replace("y:", "z:"), "assert Point(1, 2).x == 1")
    )
    server.add(reply(DISTANCE), reply(POINT, POINT_TESTS), reply(DISTANCE))
    assert ids(open_crib(attempts=1).build(TASK, tests=DISTANCE_TESTS)) == ["Point@2.0.0", "distance@1.0.0"]


def test_a_server_that_fails_keeps_the_finished_steps(crib, server):
    server.add(steps("Point", "distance Point"), reply(POINT, POINT_TESTS), Status(404, "gone"))
    with pytest.raises(SurroundingsError):
        crib.build(TASK)
    server.add(reply(DISTANCE, DISTANCE_TESTS))
    assert crib.runs()[0].status == "error"
    assert ids(crib.resume()) == ["Point@1.0.0", "distance@1.0.0"]


def test_cancelling_ends_a_wait_for_a_silent_server(crib, server):
    server.add(Silence())
    run = crib.submit("slugify a title")
    threading.Thread(target=lambda: (until(lambda: server.requests), crib.cancel(run))).start()
    assert not crib.resume(run).ok and crib.run(run).status == "cancelled"


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_killed_run_resumes_without_redoing_a_step(crib, server, sent, status):
    server.add(steps("Point", "distance Point"), reply(POINT, POINT_TESTS), Silence())
    command = [sys.executable, "-m", "toolcrib.cli", "build", TASK, "--db", crib.location]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=restore
    ) as child:
        until(lambda: len(server.requests) == 3)
        with pytest.raises(InputError, match="process"):
            crib.resume(1)
        os.kill(child.pid, sent)
        assert b"Traceback" not in child.communicate(timeout=60)[1]
    assert (child.returncode, crib.run(1).status) == (status, "interrupted")
    server.add(reply(DISTANCE, DISTANCE_TESTS))
    assert ids(crib.resume()) == ["Point@1.0.0", "distance@1.0.0"]
    assert len(server.requests) == 4


def test_trying_again_does_not_draw_the_same_failing_replies(open_crib, server):
    server.responder = lambda body: adder("bad", 2)
    crib = open_crib(attempts=2)
    first = crib.build("Add one", examples=["bad(1) == 2"])
    crib.resume(first.run)
    crib.build("Add one", examples=["bad(1) == 2"])
    assert len({request["options"]["seed"] for request in server.requests}) == 6


def test_a_taken_name_or_a_yanked_step_fails_that_step_alone(open_crib, server):
    crib, names = open_crib(attempts=1), ["taken", "first", "second"]
    crib.add("def taken(a, b):\n    return a + b\n", tests="assert taken(1, 2) == 3")
    given = [{"name": name, "description": f"The {name}.", "signature": f"{name}(n)"} for name in names]
    given[2]["dependencies"] = ["first"]
    server.responder = lambda body: adder(wanted(body), 2 if wanted(body) == "second" else 1)
    Path("plan.json").write_text(json.dumps({"format": 1, "task": TASK, "steps": given}))
    result = crib.build(plan=Path("plan.json"))
    assert [c.name for c in result.components] == ["first"] and "already stored" in result.failures[0].reason
    crib.yank("first@1.0.0")
    reasons = {failure.name: failure.reason for failure in crib.resume(result.run).failures}
    assert "yanked" in reasons["first"] and "It needs first" in reasons["second"]

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest
from scripted import ScriptedServer, Silence, Status, StepByStep
from services import Process, adder, adder_task, eventually, read_during, serve

from toolcrib.planner import Toolcrib


def versions(crib):
    return sorted(version.id for each in crib.list() for version in crib.history(each.name))


def test_another_worker_finishes_the_run_of_one_that_is_killed_in_mid_step(database, tmp_path):
    plan = tmp_path / "plan.json"
    plan.write_text(
        json.dumps({"steps": [{"name": f"add_{n}", "description": adder_task(n)} for n in (1, 2)]})
    )

    def is_second_step(body):
        return adder_task(2) in body["messages"][-1]["content"]

    def first_step_only(body):
        return Silence() if is_second_step(body) else adder(body)

    with ExitStack() as stack:
        crib = stack.enter_context(Toolcrib(database))
        # Nothing here puts it on the queue: the worker must find it.
        run = crib.submit("Add small numbers", plan=plan)
        stalled = stack.enter_context(StepByStep(responder=first_step_only))
        sound = stack.enter_context(StepByStep(responder=adder))
        victim = stack.enter_context(Process("worker", db=database, model=stalled)).ready()
        eventually(lambda: any(map(is_second_step, stalled.requests)))
        heir = stack.enter_context(Process("worker", db=database, model=sound)).ready()
        # As if it were on another machine, where only the lock can tell that it died.
        crib._store.runs.update(run, owner="elsewhere/1/1")
        assert sound.requests == []

        victim.kill()
        eventually(lambda: crib.run(run).status != "running")
        assert crib.run(run).status == "done", heir.log
        assert {is_second_step(body) for body in sound.requests} == {True}
        assert versions(crib) == ["add_1@1.0.0", "add_2@1.0.0"]


@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_a_restarted_server_resumes_its_runs(tmp_path, how):
    database = tmp_path / "shared.db"
    with ScriptedServer(Silence(), responder=adder) as model:
        with serve(db=database, model=model).ready() as first:
            runs = [first.submit(adder_task(n)) for n in (1, 2, 3)]
            first.http.post(f"/api/v1/runs/{runs[2]}/cancel")
            eventually(lambda: model.requests)
            getattr(first.popen, how)()
            assert first.popen.wait(60) == {"kill": -9, "terminate": 130}[how]
            assert "Traceback" not in first.log
        with serve(db=database, model=model).ready() as second:
            stream = second.http.get(f"/api/v1/runs/{runs[0]}/events").text
            assert json.loads(stream.rpartition("data: ")[2])["status"] == "done"
            assert [second.ended(run)["status"] for run in runs] == ["done", "done", "cancelled"]
    with Toolcrib(database) as crib:
        assert versions(crib) == ["add_1@1.0.0", "add_2@1.0.0"]


def test_a_server_outlives_bad_runs_and_serves_fifty_readers_during_builds(database):
    with (
        ScriptedServer(Silence(), Status(401, "no such key"), responder=adder) as model,
        serve(db=database, model=model).ready() as front,
    ):
        stalled = front.submit(adder_task(1))
        eventually(lambda: model.requests)
        front.http.post(f"/api/v1/runs/{stalled}/cancel")
        assert front.ended(stalled)["status"] == "cancelled"
        assert front.ended(front.submit(adder_task(1)))["status"] == "error"
        assert front.ended(front.submit(adder_task(1)))["status"] == "done"

        runs = [front.submit(adder_task(n)) for n in (2, 3)]
        paths = ["/?q=add", "/components/add_1", f"/runs/{runs[0]}", "/api/v1/components", "/api/v1/runs"]
        assert set(read_during(front, paths, 50, lambda: front.ended(runs[-1]))) == {200}
        assert [front.ended(run)["status"] for run in runs] == ["done", "done"]
        assert "Traceback" not in front.log


@pytest.mark.parametrize(("command", "module", "extra"), [("serve", "dbos", "server"), ("mcp", "mcp", "mcp")])
def test_a_missing_extra_is_named(command, module, extra):
    script = f"import sys; sys.modules[{module!r}] = None; from toolcrib.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, command], capture_output=True, text=True)
    assert done.returncode == 3
    assert f'pip install ".[{extra}]"' in done.stderr

import json
import sys
from contextlib import ExitStack

import pytest
from scripted import ScriptedServer, Silence, Status, StepByStep
from services import TOKEN, Process, adder, adder_task, eventually, read_during, serve
from stored import sql

from toolcrib.planner import Toolcrib

LOW_EFFORT = {"TOOLCRIB_EFFORT": "low"}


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
        sql(str(database), "UPDATE runs SET updated_at = '2020-01-01T00:00:00+00:00'")
        stalled = stack.enter_context(StepByStep(responder=first_step_only))
        sound = stack.enter_context(StepByStep(responder=adder))
        victim = stack.enter_context(Process("worker", db=database, model=stalled, **LOW_EFFORT)).ready()
        eventually(lambda: any(map(is_second_step, stalled.requests)))
        heir = stack.enter_context(Process("worker", db=database, model=sound, **LOW_EFFORT)).ready()
        # As if it were on another machine, where only the lock can tell that it died.
        crib._store.runs.update(run, owner="elsewhere/1/1")
        assert sound.requests == []

        victim.kill()
        eventually(lambda: crib.run(run).status != "running")
        assert crib.run(run).status == "done", heir.log
        assert {is_second_step(body) for body in sound.requests} == {True}
        assert versions(crib) == ["add_1@1.0.0", "add_2@1.0.0"]


def test_a_server_is_killed_stopped_and_given_bad_runs_and_finishes_its_queue(tmp_path):
    database, home = tmp_path / "shared.db", {"TOOLCRIB_HOME": str(tmp_path / "home")}
    with ScriptedServer(*[Silence()] * 2, Status(401, "no such key"), responder=adder) as model:
        with serve(db=database, model=model, **home, **LOW_EFFORT).ready() as first:
            token_file = tmp_path / "home" / "token"
            assert (token_file.read_text().strip(), token_file.stat().st_mode & 0o777) == (first.token, 0o600)
            runs = [first.submit(adder_task(n)) for n in (1, 2, 3, 4, 5)]
            first.http.post(f"/api/v1/runs/{runs[4]}/cancel")
            del first.http.headers["Authorization"]
            assert first.http.post("/api/v1/components", json={"source": "ONE = 1"}).status_code == 401
            assert (
                first.link in first.log and first.http.get(first.link, follow_redirects=True).url.path == "/"
            )
            eventually(lambda: model.requests)
            first.kill()
        with serve(db=database, model=model, TOOLCRIB_TOKEN=TOKEN, **LOW_EFFORT).ready() as second:
            eventually(lambda: model.requests[1:])
            listed = second.http.get("/api/v1/runs").json()["runs"]
            [stalled] = [each for each in listed if each["status"] == "running"]
            second.http.post(f"/api/v1/runs/{stalled['id']}/cancel")
            ended = sorted(second.ended(run)["status"] for run in runs)
            assert ended == ["cancelled", "cancelled", "done", "done", "error"]
            for run in runs[:4]:
                second.http.post(f"/api/v1/runs/{run}/resume")
            paths = ["/?q=add", f"/runs/{runs[0]}", "/api/v1/components", "/api/v1/runs"]
            assert set(read_during(second, paths, 12, lambda: None)) == {200}
            assert [second.ended(run)["status"] for run in runs] == ["done"] * 4 + ["cancelled"]
            stream = second.http.get(f"/api/v1/runs/{runs[0]}/events").text
            assert json.loads(stream.rpartition("data: ")[2])["status"] == "done"

            model.add(Silence())
            last = second.submit(adder_task(6))
            eventually(lambda: not model.remaining)
            second.popen.terminate()
            assert second.popen.wait(60) == 130
            assert TOKEN not in second.log and "Traceback" not in second.log
        with serve(db=database, model=model, **LOW_EFFORT).ready() as third:
            assert third.ended(last)["status"] == "done"
    with Toolcrib(database) as crib:
        assert versions(crib) == [f"add_{n}@1.0.0" for n in (1, 2, 3, 4, 6)]


@pytest.mark.parametrize(("command", "module", "extra"), [("serve", "dbos", "server"), ("mcp", "mcp", "mcp")])
def test_a_missing_extra_is_named(cli, monkeypatch, command, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    refused = cli(command)
    assert refused.status == 3 and f'pip install ".[{extra}]"' in refused.err

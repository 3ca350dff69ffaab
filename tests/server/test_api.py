import io
import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from parts import PASSED, double
from replies import WRONG_DOUBLE, reply
from scripted import Status
from services import adder, adder_task

from toolcrib.planner import RunStarted, Toolcrib
from toolcrib.registry.component import Doubt
from toolcrib.registry.errors import ModelError

DOUBLE = {
    "source": "def double(n: int) -> int:\n    return 2 * n\n",
    "tests": "def test_it():\n    assert double(3) == 6\n",
}


def submit(http, number=1):
    response = http.post("/api/v1/runs", json={"task": adder_task(number), "plan": False})
    assert response.status_code == 202, response.text
    return response.json()["id"]


def messages(text):
    return [dict(line.split(": ", 1) for line in block.split("\n")) for block in text.strip().split("\n\n")]


def test_what_is_added_counts_as_user_tested_and_can_be_called(http):
    [added] = http.post("/api/v1/components", json=DOUBLE).json()["components"]
    assert (added["id"], added["outcome"], added["evidence"]) == ("double@1.0.0", "created", "user-tested")
    assert http.post("/api/v1/components/double/call", json={"args": [21]}).json()["value"] == 42
    assert "TypeError" in http.post("/api/v1/components/double/call", json={}).json()["error"]


def test_code_that_fails_its_tests_is_reported_and_labelled(http):
    answer = http.post(
        "/api/v1/components", json=DOUBLE | {"source": "def double(n):\n    return n\n"}
    ).json()
    assert [each["name"] for each in answer["failures"]] == ["double"]
    assert http.get("/api/v1/components/double").json()["evidence"] == "failing"


def test_code_that_no_test_reaches_is_labelled_and_can_be_listed(http, stocked):
    added = http.post("/api/v1/components", json={"source": DOUBLE["source"], "module": "sums"}).json()
    assert (added["failures"], added["components"][0]["evidence"]) == ([], "untested")
    listed = http.get("/api/v1/components", params={"evidence": "untested"}).json()
    assert ([each["name"] for each in listed["components"]], listed["total"]) == (["double"], 1)
    assert http.get("/api/v1/components/double").json()["path"] == "sums.py"


def test_look_ups(http, stocked):
    first = http.get("/api/v1/components", params={"limit": 1}).json()
    second = http.get("/api/v1/components", params={"limit": 1, "after": first["next"]}).json()
    assert [each["name"] for each in first["components"] + second["components"]] == ["slugify", "words"]
    assert second["next"] is None
    assert http.get("/api/v1/components?q=lower-case").json()["components"][0]["name"] == "words"
    assert http.get("/api/v1/components?kind=type").json()["components"] == []

    shown = http.get("/api/v1/components/words@1").json()
    assert (shown["versions"], shown["dependents"]) == (["words@1.0.0"], ["slugify@1.0.0"])
    assert "text.lower()" in shown["source_code"]
    missing = http.get("/api/v1/components/slugfy")
    assert (missing.status_code, missing.json()["hint"]) == (404, "Did you mean slugify?")


@pytest.mark.parametrize("route", ["export", "wheel"])
def test_a_download_works_without_toolcrib(http, stocked, tmp_path, route):
    response = http.get(f"/api/v1/{route}", params={"ref": "slugify", "name": "kit"})
    assert response.headers["content-disposition"].startswith('attachment; filename="kit')
    zipfile.ZipFile(io.BytesIO(response.content)).extractall(tmp_path / "site")
    use = [sys.executable, "-S", "-c", "from kit import slugify; print(slugify('A b'))"]
    assert subprocess.check_output(use, cwd=tmp_path / "site", text=True) == "a-b\n"
    assert http.get(f"/api/v1/{route}", params={"ref": "slugify", "name": "../kit"}).status_code == 422


def test_a_run_is_followed_to_its_end_and_a_follower_can_reconnect(http, crib, server):
    server.responder = adder
    run = submit(http)
    assert http.get(f"/api/v1/runs/{run}").json()["status"] == "queued"
    with http.stream("GET", f"/api/v1/runs/{run}/events") as stream, ThreadPoolExecutor() as pool:
        pool.submit(crib.resume, run)
        heard = messages(stream.read().decode().replace(": waiting\n\n", ""))

    kinds = [each["event"] for each in heard]
    assert kinds.index("step_started") < kinds.index("attempted") < kinds.index("step_ended")
    last = json.loads(heard[-1]["data"])
    assert (kinds[-1], last["status"], last["components"][0]["id"]) == ("end", "done", "add_1@1.0.0")
    again = http.get(f"/api/v1/runs/{run}/events", headers={"Last-Event-ID": heard[1]["id"]})
    assert messages(again.text) == heard[2:]
    assert http.get("/api/v1/runs/99/events").status_code == 404


def test_a_run_that_the_model_server_stopped_says_why(http, crib, server):
    server.responder = lambda body: Status(401, "no such key")
    run = submit(http)
    with pytest.raises(ModelError):
        crib.resume(run)
    found = http.get(f"/api/v1/runs/{run}").json()
    assert found["status"] == "error"
    assert "no such key" in found["error"]


def test_a_full_queue_refuses_until_a_run_leaves_it(start):
    http = start(max_queue=3)
    with ThreadPoolExecutor(8) as pool:
        sent = list(pool.map(lambda n: http.post("/api/v1/runs", json={"task": adder_task(n)}), range(8)))
    assert sorted(each.status_code for each in sent) == [202] * 3 + [429] * 5
    assert all("Retry-After" in each.headers for each in sent if each.status_code == 429)
    assert http.post("/api/v1/runs/2/cancel").json()["status"] == "cancelled"
    submit(http)

    page = http.get("/api/v1/runs", params={"status": "queued", "limit": 2}).json()
    rest = http.get("/api/v1/runs", params={"status": "queued", "before": page["next"]}).json()
    assert [each["id"] for each in page["runs"] + rest["runs"]] == [4, 3, 1]


@pytest.mark.parametrize(
    "body",
    [
        {"task": " "},
        {"task": "Add", "tests": "def test_(:"},
        {"task": "Add", "examples": ["not an example"]},
        {"task": "Add", "plan": "plan.json"},
        {"task": "Add", "author": "model"},
    ],
)
def test_a_bad_task_is_refused_and_leaves_no_run(http, crib, body):
    response = http.post("/api/v1/runs", json=body)
    assert (response.status_code, sorted(response.json())) == (422, ["error", "hint"])
    assert crib.runs() == []


def test_a_path_is_never_read(http, crib, tmp_path):
    source, tests = tmp_path / "private.py", tmp_path / "test_private.py"
    source.write_text(DOUBLE["source"])
    tests.write_text(DOUBLE["tests"])
    for route, body in [
        ("components", DOUBLE | {"source": str(source)}),
        ("components", DOUBLE | {"source": source.name}),
        ("components", DOUBLE | {"tests": str(tests)}),
        ("runs", {"task": "Double a number", "tests": tests.name}),
    ]:
        assert http.post(f"/api/v1/{route}", json=body).status_code == 422
    assert (list(crib.list()), crib.runs()) == ([], [])


def test_requirements_need_the_operators_leave(start):
    wanted, closed = {"requirements": ["packaging"]}, start()
    for route, body in [
        ("components", DOUBLE),
        ("runs", {"task": "Compare versions"}),
        ("changes", {"ref": "x"}),
    ]:
        response = closed.post(f"/api/v1/{route}", json=body | wanted)
        assert response.status_code == 403
        assert "--allow-requirements" in response.json()["hint"]
    allowed = start(allow_requirements=True).post("/api/v1/runs", json={"task": "Compare versions"} | wanted)
    assert allowed.status_code == 202


def test_a_change_waits_until_it_is_accepted_with_its_conflicts_retired(http, crib, server):
    slip = {
        "source": WRONG_DOUBLE,
        "tests": "def test_slip():\n    assert double(5) == 7\n",
        "module": "sums",
    }
    http.post("/api/v1/components", json=slip)
    assert http.get("/api/v1/modules").json() == {"modules": {"sums": 1}}
    assert http.get("/api/v1/components?module=sums").json()["total"] == 1
    server.add(reply(DOUBLE["source"]))
    run = http.post("/api/v1/changes", json={"ref": "sums", "examples": ["double(5) == 10"]}).json()["id"]
    crib.resume(run)
    waiting = http.get("/api/v1/runs?status=proposed")
    assert len(waiting.json()["runs"]) == 1 and "kept" not in waiting.text
    assert http.get(f"/api/v1/runs/{run}/proposal").json()["conflicts"][0]["test"] == "test_slip"
    refused = http.post(f"/api/v1/runs/{run}/accept").json()
    assert refused["advice"] == [{"action": "retire", "subjects": ["test_slip"]}]
    accepted = http.post(f"/api/v1/runs/{run}/accept", json={"retire": ["test_slip"]}).json()
    assert (accepted["status"], accepted["components"][0]["id"]) == ("done", "double@2.0.0")
    assert http.post(f"/api/v1/runs/{run}/resume").status_code == 409


def test_a_doubt_is_settled_once(http, crib):
    double(crib)
    crib._store.record("double", PASSED, doubts=[Doubt("open", "Is it so?", "double(0)", "0")])
    [doubt] = http.get("/api/v1/doubts").json()["components"][0]["doubts"]
    body = {"doubt": doubt["text"], "answer": "1"}
    settled = http.post("/api/v1/components/double/settle", json=body).json()
    assert (settled["evidence"], settled["doubts"]) == ("failing", [])
    assert http.post("/api/v1/components/double/settle", json=body).status_code == 404


def test_stored_code_is_edited_renamed_removed_and_given_tests_with_no_model(http, crib):
    crib.add(f"{DOUBLE['source']}\n\ndef is_big(n: int) -> bool:\n    return n > 9\n", tests=DOUBLE["tests"])

    def post(route, **body):
        return http.post(f"/api/v1/components/{route}", json=body).json()

    run = post("is_big/test", use_model=False)["id"]
    with Toolcrib(
        crib.location, listener=lambda event: type(event) is RunStarted and crib.cancel(run)
    ) as worker:
        worker.resume(run)
    assert (crib.run(run).status, crib.get("is_big").evidence) == ("cancelled", "untested")
    crib.resume(run)
    assert http.get(f"/api/v1/runs/{run}").json()["modules"][0]["tests"]
    assert crib.get("is_big").evidence == "self-tested"
    edited = post("double/edit", source=WRONG_DOUBLE, dry_run=False)["proposal"]
    assert (edited["conflicts"][0]["test"], edited["accepted"]) == ("test_it", False)
    renamed = post("double/rename", name="twice")
    assert "+def twice" in renamed["proposal"]["diff"] and not crib.history("twice")
    assert http.post(f"/api/v1/runs/{renamed['run']}/accept").json()["status"] == "done"
    assert post("is_big/remove", dry_run=False)["proposal"]["removed"] == ["is_big"]
    assert [each.name for each in crib.list()] == ["twice"]

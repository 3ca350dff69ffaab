from concurrent.futures import ThreadPoolExecutor

import pytest

from toolcrib.registry.errors import NotFoundError


def test_a_run_keeps_all_that_it_is_told(store):
    runs = store.runs
    run = runs.start("task \0", {"key": "k", "examples": ["\ud800"]})
    assert (runs.get(run).plan, runs.get(run).status, runs.finished("k")) == (None, "running", None)
    runs.update(run, plan={"steps": []}, owner="me")
    for step, outcome in [("b", "created"), ("a", "reused"), ("b", "updated")]:
        runs.finish_step(run, step, outcome, f"{step}@1.0.0")
    runs.request_cancel(run)
    runs.update(run, status="done", result={})
    got = runs.get(run)
    assert (got.task, got.request["examples"], got.plan, got.result) == (
        "task \0",
        ["\ud800"],
        {"steps": []},
        {},
    )
    assert (got.owner, got.cancel_requested) == ("me", True)
    assert list(got.steps.items()) == [("b", ("updated", "b@1.0.0")), ("a", ("reused", "a@1.0.0"))]
    assert (runs.finished("k"), runs.finished("other")) == (got, None)
    runs.request_cancel(run, undo=True)
    assert not runs.get(run).cancel_requested


def test_events_and_paging(store):
    runs = store.runs
    first, second, third = (
        runs.start("t", {"key": "k"}, status=status) for status in ("done", "done", "queued")
    )
    seen = runs.add_event(first, "Notice", {"text": "one"})
    runs.add_event(second, "Notice", {})
    runs.add_event(first, "Notice", {"text": "two"})
    assert [event.data for event in runs.events(first, after=seen)] == [{"text": "two"}]
    assert [run.id for run in runs.recent(2)] == [third, second]
    assert [run.id for run in runs.recent(status="done", before=second)] == [first]
    assert (runs.count("done"), runs.count(), runs.finished("k").id) == (2, 3, second)


def test_one_claim_wins(store):
    run = store.runs.start("task", {})
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: store.runs.claim(run, f"worker{n}", ""), range(8)))
    assert sum(won) == 1
    assert store.runs.get(run).owner == f"worker{won.index(True)}"


def test_unknown_ids(store):
    runs, talks = store.runs, store.conversations
    calls = [runs.get, runs.events, runs.request_cancel, lambda n: runs.add_event(n, "k", {}), talks.turns]
    for call in [*calls, lambda n: talks.append(n, "user", {})]:
        for number in (7, -1, 10**30):
            with pytest.raises(NotFoundError):
                call(number)


def test_conversations(store):
    talks = store.conversations
    old, new = talks.start("old", "/a"), talks.start("new", "/b")
    talks.append(new, "user", {})
    talks.append(old, "user", {"text": "hello"})
    talks.append(old, "assistant", {"text": "hi"})
    assert talks.turns(old) == [("user", {"text": "hello"}), ("assistant", {"text": "hi"})]
    assert [talk.title for talk in talks.recent()] == ["old", "new"]
    assert [talk.id for talk in talks.recent(folder="/b")] == [new]

from dataclasses import replace

import pytest
from stored import FAILED, PASSED, ids, part, pins, put

from toolcrib.registry.component import Suite
from toolcrib.registry.errors import ConflictError, InputError, NotFoundError
from toolcrib.registry.store import store as store_module


@pytest.mark.parametrize("text", ["plain", "nul \0, \x01 and \ud800 in 日本語 100%\r\n"])
def test_a_component_comes_back_whole(store, text):
    given = part(
        "area",
        "Point@1.0.0",
        also=["perimeter"],
        requirements=("numpy>=2",),
        suites=(Suite(text, "user", pins("Point@1.0.0")), Suite("b", "model")),
        verification=replace(PASSED, report=text, coverage=0.5, at="then"),
        **dict.fromkeys(["description", "source_code", "signature", "request", "reason", "model"], text),
    )
    stored, _ = put(store, [given, part("Point")])
    assert stored.created_at
    assert [(suite.code, suite.author) for suite in stored.suites] == [(text, "user"), ("b", "model")]
    added = {name: getattr(stored, name) for name in ("created_at", "suites", "snapshot")}
    assert store.get("area") == stored == replace(given, unit="_area", path="_area.py", **added)
    assert store.by_request(text) == stored


def test_references(store):
    put(
        store, [part(f"a@{v}", also=["b"]) for v in ("1.10.0", "2.0.0", "1.2.0", "1.2.1")] + [part("a_1_2_1")]
    )
    expected = {"a": "2.0.0", "a@1": "1.10.0", "a@1.2": "1.2.1", "a@1.2.0": "1.2.0", "a_1_2_0": "1.2.0"}
    expected |= {"b": "2.0.0", "b@1": "1.10.0"}
    assert {ref: store.get(ref).id for ref in expected} == {ref: f"a@{v}" for ref, v in expected.items()}
    assert store.get("a_1_2_1").name == "a_1_2_1"
    assert [each.version for each in store.history("b")] == ["1.2.0", "1.2.1", "1.10.0", "2.0.0"]
    for bad in [
        "",
        "@",
        "a@",
        "a@x",
        "a@1.2.0.0",
        "a@3",
        "a@" + "9" * 30,
        "\0",
        "\ud800",
        "%",
        "A",
        "x" * 9000,
    ]:
        with pytest.raises(NotFoundError):
            store.get(bad)


def test_a_miss_says_what_there_is(store):
    put(store, [part("slugify"), part("Point")])
    for typed, hint in [("slugfy", "slugify"), ("point", "Point"), ("slugify@2", "slugify@1.0.0")]:
        with pytest.raises(NotFoundError) as raised:
            store.get(typed)
        assert hint in raised.value.hint


def test_a_yanked_version_is_hidden_but_its_pins_resolve(store):
    put(store, [part("a"), part("a@1.1.0"), part("b", "a@1.1.0")])
    assert store.yank("a").id == "a@1.1.0"
    assert ids([store.get("a"), store.find("a"), *store.search("a")]) == ["a@1.0.0"] * 3
    assert ids(store.closure([store.get("b")])) == ["a@1.1.0", "b@1.0.0"]
    store.yank("a")
    assert (store.find("a"), store.taken("a"), store.taken("z"), store.search("a")) == (None, True, False, [])
    with pytest.raises(NotFoundError, match=r"yanked.*a@1\.1\.0"):
        store.get("a")
    assert store.yank("a", undo=True) == store.get("a")
    assert (store.count(), store.count(versions=True)) == (2, 2)


def test_a_name_has_one_owner(store):
    put(store, [part("a", also=["shared"])])
    for rival in (part("shared"), part("b", also=["shared"]), part("b", also=["a"])):
        with pytest.raises(ConflictError, match="belongs to the component a"):
            put(store, [rival])
    put(store, [part("shared"), part("a@2.0.0")])
    assert store.find("shared").name == store.get("shared").name == "shared"
    store.yank("shared")
    put(store, [part("c", also=["shared"])])
    with pytest.raises(ConflictError):
        store.yank("shared@1.0.0", undo=True)
    assert store.get("shared@1.0.0").name == "c"


def test_a_refused_put_stores_nothing(store):
    put(store, [part("a")])
    run = store.runs.start("task", {})
    refused = [
        (ConflictError, [part("a", source_code="other")]),
        (ConflictError, [part("b"), part("b", source_code="other")]),
        (ConflictError, [part("b", "gone@1.0.0")]),
        (ConflictError, [part("b", "c@1.0.0"), part("c", "b@1.0.0")]),
        (InputError, [part("b", verification=None)]),
        (InputError, [part("b@0.0.0")]),
        (InputError, [part("b@1.0")]),
        (InputError, [part("b" * 201)]),
    ]
    for error, members in refused:
        with pytest.raises(error):
            put(store, [part("fine"), *members], step=(run, "step", "created", "a@1.0.0"))
    with pytest.raises(NotFoundError):
        put(store, [part("fine")], step=(run + 1, "step", "created", "a@1.0.0"))
    assert (ids(store.versions()), store.runs.get(run).steps) == (["a@1.0.0"], {})


def test_storing_again_only_adds_proof(store):
    run = store.runs.start("task", {})
    [first] = put(store, [part("a")], step=(run, "step", "created", "a@1.0.0"))
    extra = Suite("def test_more(): ...", "user")
    again = part("a", suites=(*first.suites, extra), verification=replace(PASSED, user_tested=True))
    [second] = put(store, [again], step=(run, "step", "created", "a@1.0.0"))
    assert [suite.code for suite in second.suites] == [first.test_code, extra.code]
    assert (second.evidence, store.count(versions=True)) == ("user-tested", 1)
    assert store.runs.get(run).steps == {"step": ("created", "a@1.0.0")}
    third = store.record("a@1.0.0", FAILED)
    assert (third.suites, third.evidence, bool(third.verification.at)) == (second.suites, "failing", True)
    assert list(store.list(evidence="failing")) == [third]


def test_requests(store):
    put(store, [part("a", request="Add  two\nnumbers."), part("a@1.0.1"), part("b")])
    assert store.by_request(" Add two numbers ").id == "a@1.0.1"
    assert store.by_request("add two numbers") is store.by_request("") is None
    store.remember("b@1.0.0", "Add two numbers")
    assert store.by_request("Add two numbers").name == "b"
    store.yank("b")
    assert store.by_request("Add two numbers").name == "a"


def test_listing_streams_and_lets_the_caller_write(store, monkeypatch):
    monkeypatch.setattr(store_module, "BATCH", 2)
    put(store, [*map(part, ["b", "a_z", "ab", "c", "c@1.1.0"]), part("Z", kind="type")])
    assert ids(store.list()) == ["Z@1.0.0", "a_z@1.0.0", "ab@1.0.0", "b@1.0.0", "c@1.1.0"]
    assert [each.name for each in store.list(after="Z", limit=3)] == ["a_z", "ab", "b"]
    assert (ids(store.list(kind="type")), ids(store.list(limit=0))) == (["Z@1.0.0"], [])
    copies = [put(store, [part(f"copy{n}")]) for n, _ in enumerate(store.versions())]
    assert len(copies) == 6


def test_dependents_are_direct_current_and_at_run_time(store):
    put(store, [part("a"), part("a@2.0.0"), part("b", "a@1.0.0"), part("c", "a@2.0.0"), part("d", "b@1.0.0")])
    put(store, [part("once", "a@1.0.0"), part("once@1.0.1"), part("tested", tests=["a@1.0.0"])])
    assert ids(store.dependents("a")) == ["b@1.0.0", "c@1.0.0"]


def test_a_number_is_never_used_twice(store):
    assert store.next_version("a", None) == store.next_version("a", "patch") == "1.0.0"
    put(store, [part(f"a@{v}") for v in ("1.0.0", "1.0.1", "1.1.0", "2.0.0")])
    for version in ("1.0.1", "1.1.0", "2.0.0"):
        store.yank(f"a@{version}")
    for _ in ("yanked", "pruned"):
        assert [store.next_version("a", bump) for bump in ("patch", "minor", "major")] == [
            "1.0.2",
            "1.2.0",
            "3.0.0",
        ]
        store.prune(ids(store.prunable()))
    with pytest.raises(NotFoundError, match="pruned"):
        store.get("a@2.0.0")
    with pytest.raises(ConflictError, match="once stored"):
        put(store, [part("a@2.0.0", source_code="other")])
    assert ids(put(store, [part("a@2.0.0")])) == ["a@2.0.0"]


def test_a_name_that_was_pruned_away_starts_afresh(store):
    put(store, [part("a", request="the old job")])
    store.prune([store.yank("a").id])
    assert (store.taken("a"), store.next_version("a", None)) == (False, "2.0.0")
    put(store, [part("a@2.0.0")])
    assert (store.by_request("the old job"), store.search("job")) == (None, [])


def test_pruning_keeps_what_is_needed(store):
    put(store, [part(f"a@{v}") for v in ("1.0.0", "1.1.0", "1.2.0", "1.3.0", "2.0.0")])
    put(store, [part("b", "a@1.0.0"), part("b@1.0.1", "a@1.1.0"), part("c", tests=["a@1.2.0"])])
    assert ids(store.prunable()) == ["a@1.0.0", "b@1.0.0"]
    for refused in (["a@1.0.0"], ["b@1.0.0", "a@1.3.0"]):
        with pytest.raises(ConflictError):
            store.prune(refused)
    put(store, [part("late", "a@1.0.0")])
    with pytest.raises(ConflictError, match="still needed"):
        store.prune(["a@1.0.0", "b@1.0.0"])
    store.prune(["b@1.0.0"])
    assert (store.prunable(), store.count(versions=True)) == ([], 8)

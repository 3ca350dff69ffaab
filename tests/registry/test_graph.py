import random

import pytest
from stored import ids, part, put

from toolcrib.registry.errors import ConflictError


def test_the_highest_pin_wins_and_the_losers_pins_do_not_count(store):
    put(store, [part("c"), part("c@2.0.0"), part("only_old"), part("a@1.10.0", "c@2.0.0"), part("a@1.11.0")])
    put(store, [part("a@1.9.0", "c@1.0.0", "only_old@1.0.0"), part("b", "a@1.10.0")])
    top = part("top", "a@1.9.0", "b@1.0.0")
    assert ids(store.closure([top])) == ["c@2.0.0", "a@1.10.0", "b@1.0.0", "top@1.0.0"]
    assert ids(store.closure([store.get("a@1.9.0"), store.get("b")])) == ["c@2.0.0", "a@1.10.0", "b@1.0.0"]


def test_unstored_roots_win(store):
    _, user = put(store, [part("a@1.5.0"), part("user", "a@1.5.0")])
    assert ids(store.closure([user, part("a@1.0.1")])) == ["a@1.0.1", "user@1.0.0"]
    assert ids(store.closure([user, part("a@0.0.0")])) == ["a@0.0.0", "user@1.0.0"]
    assert ids(store.closure([part("x@0.0.0", "y@0.0.0"), part("y@0.0.0")])) == ["y@0.0.0", "x@0.0.0"]
    with pytest.raises(ConflictError, match="Two majors"):
        store.closure([user, part("a@2.0.0")])


def test_conflicts_show_their_chains(store):
    put(store, [part("a", also=["x"]), part("a@2.0.0"), part("b", "a@1.0.0"), part("c", "a@2.0.0")])
    cases = [
        (
            part("top", "b@1.0.0", "c@1.0.0"),
            ["top@1.0.0 -> b@1.0.0 -> a@1.0.0", "top@1.0.0 -> c@1.0.0 -> a@2.0.0"],
        ),
        (part("a@1.1.0", "b@1.0.0"), ["cycle", "a@1.1.0 -> b@1.0.0 -> a@1.1.0"]),
        (part("x", "b@1.0.0"), ["export x", "x@1.0.0 -> b@1.0.0 -> a@1.0.0"]),
        (part("top", "gone@1.0.0"), ["gone@1.0.0"]),
    ]
    for root, shown in cases:
        with pytest.raises(ConflictError) as raised:
            store.closure([root])
        assert all(text in raised.value.message for text in shown), raised.value


def test_a_conflict_says_who_takes_part_and_shows_no_number_for_a_draft(store):
    put(store, [part("a"), part("a@2.0.0"), part("b", "a@1.0.0")])
    with pytest.raises(ConflictError) as raised:
        store.closure([part("top@0.0.0", "a@2.0.0", "b@1.0.0"), part("op@0.0.0")])
    assert "top -> b@1.0.0 -> a@1.0.0" in raised.value.message
    assert raised.value.ids == {"top@0.0.0", "a@1.0.0", "a@2.0.0", "b@1.0.0"}


def test_versions_that_displace_what_pinned_them_still_settle(store):
    put(store, [part("a@1.1.0"), part("b", "a@1.1.0"), part("a", "b@1.0.0")])
    assert ids(store.closure([store.get("a@1.0.0")])) == ["a@1.1.0"]


def test_what_a_drafts_tests_need_never_conflicts(store):
    put(store, [part("a"), part("a@2.0.0"), part("shadow", also=["x"]), part("via", "shadow@1.0.0")])
    put(store, [part("encode", "a@1.0.0"), part("decode", "a@2.0.0", "encode@1.0.0")])
    encode = part("encode@0.0.0", "a@1.0.0", tests=["decode@1.0.0"])
    assert ids(store.closure([encode])) == ["a@1.0.0", "encode@0.0.0"]
    assert ids(store.closure([encode], tests=True)) == ["a@1.0.0", "encode@0.0.0", "decode@1.0.0"]
    assert ids(store.closure([part("x", tests=["via@1.0.0"])], tests=True)) == ["x@1.0.0"]


def test_a_chain_2000_deep(store):
    chain = [part("link0"), *(part(f"link{n}", f"link{n - 1}@1.0.0") for n in range(1, 2000))]
    assert ids(store.closure(put(store, chain)[-1:], tests=True)) == ids(chain)


@pytest.mark.parametrize("seed", range(2))
def test_random_histories_keep_the_invariants(store, seed):
    chance = random.Random(seed)
    hashes, resolved = {}, 0
    for _ in range(45):
        name, stored = chance.choice("abcdefgh"), ids(store.versions())
        if stored and chance.random() < 0.15:
            store.yank(chance.choice(stored))
        elif chance.random() < 0.1:
            store.prune(ids(store.prunable()))
        else:
            version = store.next_version(name, chance.choice(["major", *["minor", "patch"] * 6]))
            needs = {
                each[0]: each
                for each in chance.sample(stored, min(len(stored), 2))
                if each[0] < name or chance.random() < 0.1
            }
            [new] = put(store, [part(f"{name}@{version}", *needs.values(), tests=stored[-1:])])
            assert new.id not in hashes
            hashes[new.id] = new.hash
    stored = list(store.versions())
    for root in stored:
        assert root.hash == hashes[root.id]
        roots = [root, chance.choice(stored)]
        try:
            members = store.closure(roots)
        except ConflictError as error:
            assert "Two majors" in error.message or "cycle" in error.message
            continue
        resolved += 1
        assert members == store.closure(roots[::-1]) == store.closure(members)
        before = {}
        for member in members:
            assert member.name not in before
            for pin in member.pins:
                wanted = [int(n) for n in pin.version.split(".")]
                assert before[pin.name][0] == wanted[0] and before[pin.name] >= wanted
            before[member.name] = [int(n) for n in member.version.split(".")]
        with_tests = store.closure(roots, tests=True)
        assert with_tests[: len(members)] == members
        assert len({member.name for member in with_tests}) == len(with_tests)
    assert resolved >= 5

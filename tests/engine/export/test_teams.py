"""Clones of one git repository, each with a registry of its own."""

import contextlib
import itertools
import re

import pytest
from exports import Clone, define
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from parts import alone, snapshot

from toolcrib.planner import Toolcrib
from toolcrib.registry.errors import ConflictError, InputError


@pytest.fixture
def clone(server, tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda name: Clone(tmp_path / name, stack.enter_context(Toolcrib(tmp_path / f"{name}.db")))


@pytest.fixture
def ann(clone):
    made = clone("ann")
    define(made.crib, "ant", "n + 1", "ant(1) == 2")
    define(made.crib, "bee", "(  # Doubles.\n        0\n        + n * 2\n    )", "bee(2) == 4")
    define(made.crib, "cat", "ant(bee(n))", "cat(2) == 5")
    made.crib.export("cat", to=made.tools)
    made.commit()
    return made


@pytest.fixture
def bob(clone, ann):
    made = clone("bob")
    made.pull(ann)
    assert made.take() == ["ant@1.0.0", "bee@1.0.0", "cat@1.0.0"]
    return made


def assert_at_rest(ann, bob):
    """Once Bob has taken Ann's folder, neither of them changes it or stores anything."""
    settled = snapshot(ann.tools)
    bob.pull(ann)
    bob.take()
    assert snapshot(bob.tools) == settled
    assert ann.take() == bob.take() == []
    assert snapshot(ann.tools) == snapshot(bob.tools) == settled


def test_a_change_of_one_line_is_a_short_diff(ann):
    ann.change("ant", "n + 1", "1 + n")
    assert ann.git("diff", "--numstat", "HEAD~").split() == [
        *("1", "1", "tools/_ant.py"),
        *("2", "2", "tools/toolcrib.json"),
    ]


def test_both_move_a_common_dependent(ann, bob):
    ann.change("ant", "n + 1", "1 + n", upgrade=True)
    ann.change("ant", "1 + n", "n - -1", upgrade=True)
    bob.change("bee", "n * 2", "n + n", upgrade=True)
    ann.pull(bob)
    assert alone("from tools import cat; print(cat(3))", ann.root) == "7"
    with pytest.raises(ConflictError, match=r"add .* --update"):
        ann.crib.sync(ann.tools)
    assert ann.take() == ["bee@1.0.1", "cat@1.0.3"]
    assert_at_rest(ann, bob)


def test_additions_side_by_side(ann, bob):
    for each, name in ((ann, "eel"), (bob, "elk")):
        define(each.crib, name, "bee(n)", f"{name}(0) == 0")
        each.crib.export(name, to=each.tools)
        each.commit()
    ann.pull(bob)
    assert alone("from tools import *; print(eel(1), elk(1))", ann.root) == "2 2"
    assert ann.take() == ["elk@1.0.0"]
    assert_at_rest(ann, bob)


@pytest.mark.parametrize("attributes", ["", "* merge=text\n"])
def test_one_number_used_twice_and_both_edits_kept(ann, bob, attributes):
    ann.change("bee", "Doubles.", "Twice.")
    bob.change("bee", "n * 2", "n + n")
    (ann.root / ".git/info").mkdir(exist_ok=True)
    (ann.root / ".git/info/attributes").write_text(attributes)
    ann.pull(bob, check=not attributes)
    assert "bee@1.0.2" in ann.take()
    assert_at_rest(ann, bob)
    merged = bob.crib.get("bee").source_code
    assert "Twice" in merged and "n + n" in merged
    assert "Twice" in ann.crib.get("bee@1.0.1").source_code
    assert "Twice" not in bob.crib.get("bee@1.0.1").source_code


def test_a_teammates_undoing_arrives(ann, bob):
    for old, new in [("n + 1", "1 + n"), ("1 + n", "n + 1")]:
        ann.change("ant", old, new)
        bob.pull(ann)
        bob.take()
        assert new in bob.crib.get("ant").source_code
        ann.pull(bob)


def test_a_teammates_number_stays_in_the_folder(ann, bob):
    bob.store("ant", "n + 1", "n - -1")
    bob.crib.yank("ant@1.0.1")
    ann.change("ant", "n + 1", "1 + n", upgrade=True)
    assert_at_rest(ann, bob)
    assert (ann.crib.get("ant").version, bob.crib.get("ant").version) == ("1.0.1", "1.0.2")


def test_a_later_version_needs_no_update_and_the_folder_is_only_read(ann, bob):
    ann.change("ant", "n + 1", "1 + n")
    bob.pull(ann)
    assert bob.crib.add(bob.tools).ok and bob.crib.get("ant").version == "1.0.1"
    assert not bob.git("status", "--short")


def test_conflict_markers_are_named(ann, bob):
    ann.change("ant", "n + 1", "1 + n")
    bob.change("ant", "n + 1", "n - -1")
    ann.pull(bob, check=False)
    with pytest.raises(InputError, match=r"_ant\.py, line 2: a merge has left conflict markers"):
        ann.crib.add(ann.tools, update=True)
    ann.git("checkout", "--theirs", "tools/_ant.py")
    assert "ant@1.0.2" in ann.take()
    assert_at_rest(ann, bob)


def test_a_teammates_test_is_merged_with_an_unsynced_change(ann, bob):
    tests = "def test_zero():\n    assert ant(0) == 1\n"
    assert ann.crib.add(ann.crib.get("ant").source_code, tests=tests, update=True).ok
    ann.crib.sync(ann.tools)
    ann.commit()
    bob.store("ant", "n + 1", "1 + n")
    bob.pull(ann)
    bob.take()
    assert "1 + n" in (bob.tools / "_ant.py").read_text() and "test_zero" in bob.crib.get("ant").test_code
    assert_at_rest(bob, ann)


SLOTS = {name: f"def {name}():\n    # {name} 0\n    return 1\n" for name in ("a", "b", "c", "spoilt")}
SLOT = re.compile(r"# (\w+) (\d+)")


class Team(RuleBasedStateMachine):
    """Each edit writes a rising number into a comment. A conflict is settled for the higher one.

    So no edit was lost if, in the end, each comment holds the last number that was written to it.
    """

    who, slots = st.sampled_from([0, 1]), st.sampled_from(["a", "b", "c"])

    def __init__(self, clones):
        super().__init__()
        self.clones, self.last, self.clock = clones, {}, itertools.count(1)
        ann, bob = clones
        assert ann.crib.add("\n\n".join(SLOTS.values()), module="notes").ok
        ann.crib.export("notes", to=ann.tools)
        ann.commit()
        bob.pull(ann)
        bob.take()

    def stamp(self, text, slot):
        self.last[slot] = next(self.clock)
        return re.sub(rf"# {slot} \d+", f"# {slot} {self.last[slot]}", text)

    def settle(self, clone, text):
        highest = {}
        for slot, number in SLOT.findall(text):
            highest[slot] = max(int(number), highest.get(slot, 0))
        settled = (code.replace(" 0", f" {highest[slot]}") for slot, code in SLOTS.items())
        (clone.tools / "notes.py").write_text("\n\n".join(settled))

    @rule(who=who, slot=slots)
    def edit(self, who, slot):
        path = self.clones[who].tools / "notes.py"
        path.write_text(self.stamp(path.read_text(), slot))

    @rule(who=who, slot=slots)
    def change(self, who, slot):
        crib = self.clones[who].crib
        assert crib.add(self.stamp(crib.get(slot).source_code, slot), update=True).ok

    @rule(who=who, is_shipped=st.booleans())
    def yank(self, who, is_shipped):
        self.change(who, "spoilt")
        spoilt = self.clones[who].crib.get("spoilt")
        if is_shipped:
            with contextlib.suppress(ConflictError):
                self.clones[who].crib.sync(self.clones[who].tools)
        self.clones[who].crib.yank(spoilt.id)

    @rule(who=who)
    def add(self, who):
        clone = self.clones[who]
        result = clone.crib.add(clone.tools, update=True)
        if not result.ok:
            assert "--force" in result.failures[0].hint, result.failures
            clone.crib.sync(clone.tools, force=True)
            mine = clone.tools / "notes.py.orig"
            self.settle(clone, mine.read_text() + (clone.tools / "notes.py").read_text())
            mine.unlink()
            assert clone.crib.add(clone.tools, update=True).ok
        assert clone.crib.sync(clone.tools, check=True).was_current

    @rule(who=who, names=st.sampled_from([(), ("notes",)]))
    def sync_or_export(self, who, names):
        clone = self.clones[who]
        for is_first in (True, False):
            try:
                clone.crib.export(*names, to=clone.tools) if names else clone.crib.sync(clone.tools)
                return
            except ConflictError as error:
                assert is_first and "--update" in error.hint
                self.add(who)

    @rule(who=who)
    def merge(self, who):
        clone, other = self.clones[who], self.clones[1 - who]
        clone.commit()
        other.commit()
        clone.pull(other, check=False)
        self.settle(clone, (clone.tools / "notes.py").read_text())
        clone.commit()

    def teardown(self):
        for who in (0, 1):
            self.add(who)
        for who in (0, 1, 0):
            self.merge(who)
            self.add(who)
        for clone, slot in itertools.product(self.clones, self.last.keys() - {"spoilt"}):
            assert f"# {slot} {self.last[slot]}\n" in clone.crib.get(slot).source_code
            assert f"# {slot} {self.last[slot]}\n" in (clone.tools / "notes.py").read_text()


def test_no_sequence_of_steps_loses_an_edit_or_gets_stuck(clone):
    teams = itertools.count()
    run_state_machine_as_test(
        lambda: Team([clone(f"{name}{n}") for n in [next(teams)] for name in ("ann", "bob")]),
        settings=settings(
            max_examples=6,
            stateful_step_count=14,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )

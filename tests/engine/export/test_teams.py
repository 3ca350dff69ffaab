"""Clones of one git repository, each with a registry of its own."""

import json
import os
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from parts import PASSED, alone, part, snapshot

from toolcrib.planner import InputError, Toolcrib
from toolcrib.registry.component import Doubt, Suite, SupportFile
from toolcrib.registry.package.render import module_path

SOURCE = """\
def ant(n):
    return n + 1

def bee(n):
    # Doubles,
    # and does
    # nothing else.
    return n * 2

def cat(n):
    return ant(bee(n))

def dog(n):
    return cat(n) - 1
"""
TESTS = """\
def test_ant():
    assert ant(1) == 2

def test_bee():
    assert bee(2) == 4

def test_cat():
    assert cat(2) == 5

def test_dog():
    assert dog(2) == 4
"""
GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull, "PATH": os.environ["PATH"]}


class Clone:
    def __init__(self, root, crib):
        self.root, self.crib, self.tools = root, crib, root / "tools"

    def git(self, *arguments, check=True):
        command = ["git", "-C", self.root, "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=GIT)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Work")

    def pull(self, other, check=True):
        self.git("pull", "--no-rebase", "--no-edit", other.root, "main", check=check)

    def store(self, name, old, new):
        assert self.crib.add(self.crib.get(name).source_code.replace(old, new), update=True).ok

    def change(self, name, old, new, upgrade=False):
        self.store(name, old, new)
        assert not upgrade or self.crib.upgrade().ok
        self.crib.sync(self.tools)
        self.commit()

    def create(self, name, body="n"):
        assert self.crib.add(f"def {name}(n):\n    return {body}\n", tests=f"assert {name}(0) == 0").ok
        self.crib.export(name, to=self.tools)
        self.commit()

    def edit(self, path, old, new):
        text = (self.tools / path).read_text()
        assert old in text
        (self.tools / path).write_text(text.replace(old, new))

    def take(self):
        """The ids that are new to the registry."""
        result = self.crib.add(self.tools, update=True)
        assert result.ok, result.failures
        self.crib.sync(self.tools)
        assert self.crib.sync(self.tools, check=True).was_current
        self.commit()
        return sorted(each.id for each in result.components if each.outcome != "reused")


@pytest.fixture
def clone(shared_verifier, tmp_path):
    opened = []

    def make(name):
        opened.append(Toolcrib(tmp_path / f"{name}.db"))
        opened[-1]._services._verifier = shared_verifier
        (tmp_path / name).mkdir()
        made = Clone(tmp_path / name, opened[-1])
        made.git("init", "-b", "main")
        return made

    yield make
    for each in opened:
        each._services._verifier = None
        each.close()


@pytest.fixture
def ann(clone):
    made = clone("ann")
    assert made.crib.add(SOURCE, tests=TESTS).ok
    made.crib.export("dog", to=made.tools)
    made.commit()
    return made


@pytest.fixture
def bob(clone, ann):
    made = clone("bob")
    made.pull(ann)
    assert made.take() == ["ant@1.0.0", "bee@1.0.0", "cat@1.0.0", "dog@1.0.0"]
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
    ann.change("ant", "n + 1", "1 + n", upgrade=True)
    assert ann.git("diff", "--numstat", "HEAD~").split() == [
        *("1", "1", "tools/_ant.py"),
        *("3", "3", "tools/toolcrib.json"),
    ]
    assert "return" not in (ann.tools / "toolcrib.json").read_text()


def test_neighbours_merge_even_where_attributes_are_ignored(ann, bob):
    ann.change("ant", "n + 1", "1 + n")
    bob.change("bee", "n * 2", "n + n")
    (ann.root / ".git/info").mkdir(exist_ok=True)
    (ann.root / ".git/info/attributes").write_text("* merge=text\n")
    ann.pull(bob)
    assert ann.take() == ["bee@1.0.1"]
    assert_at_rest(ann, bob)


def test_both_move_a_common_dependent(ann, bob):
    ann.change("ant", "n + 1", "1 + n", upgrade=True)
    ann.change("ant", "1 + n", "n - -1", upgrade=True)
    bob.change("bee", "n * 2", "n + n", upgrade=True)
    ann.pull(bob)
    assert alone("from tools import dog; print(dog(3))", ann.root) == "6"
    with pytest.raises(InputError, match=r"add .* --update"):
        ann.crib.sync(ann.tools)
    assert ann.take() == ["bee@1.0.1", "cat@1.0.3", "dog@1.0.3"]
    assert_at_rest(ann, bob)
    for each in (ann, bob):
        assert [one.id for one in each.crib.closure("dog")] == [
            *("ant@1.0.2", "bee@1.0.1", "cat@1.0.3", "dog@1.0.3")
        ]


def test_additions_side_by_side(ann, bob):
    ann.create("eel")
    ann.change("bee", "n * 2", "n + n", upgrade=True)
    bob.create("elk", "bee(n)")
    ann.pull(bob)
    assert alone("from tools import *; print(eel(1), elk(1))", ann.root) == "1 2"
    assert ann.take() == ["elk@1.0.0"]
    assert_at_rest(ann, bob)


def test_one_number_used_twice_and_both_edits_kept(ann, bob):
    ann.change("bee", "Doubles,", "Twice,")
    bob.change("bee", "n * 2", "n + n")
    ann.pull(bob)
    assert ann.take() == ["bee@1.0.2"]
    assert_at_rest(ann, bob)
    merged = bob.crib.get("bee").source_code
    assert "Twice" in merged and "n + n" in merged
    assert "Twice" in ann.crib.get("bee@1.0.1").source_code
    assert "Twice" not in bob.crib.get("bee@1.0.1").source_code


def test_a_teammates_version_is_never_written_over_and_keeps_its_number_in_the_folder(ann, bob):
    ann.change("bee", "n * 2", "n + n")
    bob.store("bee", "n * 2", "2 * n")
    bob.store("bee", "2 * n", "n << 1")
    bob.pull(ann)
    with pytest.raises(InputError, match="other code"):
        bob.crib.sync(bob.tools)
    assert "--update" in bob.crib.add(bob.tools).failures[0].hint
    result = bob.crib.add(bob.tools, update=True)
    assert "toolcrib diff bee@1.0.2 bee@1.0.3" in result.skipped[0].hint
    assert_at_rest(ann, bob)

    ann.change("bee", "n + n", "n * 2")
    assert_at_rest(ann, bob)
    assert bob.crib.get("bee").source_code == ann.crib.get("bee").source_code


def test_edits_by_hand_are_verified_with_their_dependents(ann):
    ann.edit("_bee.py", "n * 2", "n * 3")
    assert not ann.crib.add(ann.tools, update=True).ok
    assert ann.crib.get("bee").version == "1.0.0"
    ann.edit("_bee.py", "n * 3", "ant(n) + n - 1")
    ann.edit("_bee.py", "def bee", '"""Mine."""\n\nfrom ._ant import ant\n\n\ndef bee')
    test = "assert ant(1) == 2\n"
    ann.edit("tests/test_ant__user1.py", test, f"{test}\n\ndef test_more():\n    assert ant(2) == 3\n")
    edited = snapshot(ann.tools)
    assert ann.take() == ["bee@1.0.1", "cat@1.0.1", "dog@1.0.1"]
    assert ann.crib.get("bee").dependencies == ("ant@1.0.0",) and "test_more" in ann.crib.get("ant").test_code
    assert snapshot(ann.tools) | {"toolcrib.json": b""} == edited | {"toolcrib.json": b""}

    ann.edit("__init__.py", "__all__", "alias = bee\n__all__")
    assert ann.crib.sync(ann.tools, check=True).edited == ("__init__.py",)


def test_conflict_markers_are_named(ann, bob):
    ann.change("ant", "n + 1", "1 + n")
    bob.change("ant", "n + 1", "n - -1")
    ann.pull(bob, check=False)
    for attempt in (lambda: ann.crib.add(ann.tools, update=True), lambda: ann.crib.sync(ann.tools)):
        with pytest.raises(InputError, match=r"_ant\.py, line 2: a merge has left conflict markers"):
            attempt()
    ann.git("checkout", "--theirs", "tools/_ant.py")
    assert "ant@1.0.2" in ann.take()
    assert_at_rest(ann, bob)


def test_namesakes_do_not_become_versions_of_each_other(ann, bob):
    ann.create("eel")
    assert bob.crib.add("def eel(n):\n    return -n\n", tests="assert eel(0) == 0").ok
    bob.pull(ann)
    assert "no ancestor in common" in bob.crib.add(bob.tools, update=True).failures[0].reason
    assert len(bob.crib.history("eel")) == 1


def test_a_pruned_version_is_no_teammates(ann):
    ann.store("dog", "- 1", "+ -1")
    ann.crib.prune()
    assert [move.new for move in ann.crib.sync(ann.tools).changes] == ["1.0.1"]


@pytest.mark.parametrize("refs", [(), ("dog", "odd")])
def test_a_folder_carries_modules_doubts_support_files_and_superseded_pins(ann, clone, refs):
    ann.store("ant", "n + 1", "1 + n")
    data = (SupportFile("support_1/data.bin", b"\xff\r\n"),)
    odd = replace(
        ann.crib.get("bee"),
        name="odd",
        names=("odd",),
        source_code="\n\ndef odd():\n    return 1",
        description="Is odd.\n\nVery.",
        module="shop.text",
        verification=PASSED,
        doubts=(Doubt("open", "Why?", "odd()", "1", ("3",)),),
        suites=(Suite("from .. import odd\n\ndef test_it():\n    assert odd() == 1\n", "user", (), data),),
    )
    ann.crib._store.put([odd])
    ann.crib.export(*refs, to=ann.tools)
    ann.crib.sync(ann.tools)
    ann.commit()
    eve = clone("eve")
    eve.pull(ann)
    eve.take()
    assert snapshot(eve.tools) == snapshot(ann.tools)
    assert eve.crib.add(eve.tools, mine=True).ok

    def facts(crib):
        versions = [version for each in crib.list() for version in crib.history(each.key)]
        return [replace(each, verification=None, created_at="", signature="") for each in versions]

    assert facts(eve.crib) == facts(ann.crib)
    assert [each.key for each in eve.crib.export("shop.text", to="more").components] == ["odd"]
    assert json.loads(Path("more/toolcrib.json").read_text())["format"] == 2


def test_a_backup_keeps_both_histories_through_a_merge(ann, bob, clone):
    ann.store("ant", "n + 1", "1 + n")
    ann.store("ant", "1 + n", "n - -1")
    bob.store("bee", "n * 2", "n + n")
    for each in (ann, bob):
        each.crib.export(to=each.tools)
        each.commit()
    ann.pull(bob)
    assert ann.take() == ["bee@1.0.1"]
    assert_at_rest(ann, bob)
    assert [each.version for each in bob.crib.history("ant")] == ["1.0.0", "1.0.1", "1.0.2"]

    ann.edit("_cat.py", "ant(bee(n))", "bee(n) + ant(0)")
    assert ann.take() == ["cat@1.0.1", "dog@1.0.1"]
    eve = clone("eve")
    eve.pull(ann)
    assert eve.take() == sorted(each.id for each in ann.crib._store.versions())


def test_the_smallest_package_takes_two_additions(clone):
    ann, bob = clone("ann"), clone("bob")
    ann.create("ant")
    bob.pull(ann)
    bob.take()
    ann.create("bee")
    bob.create("cat")
    ann.pull(bob)
    assert alone("from tools import *; print(ant(1), bee(2), cat(3))", ann.root) == "1 2 3"


def test_an_export_of_the_release_takes_an_edit(clone):
    ann = clone("ann")
    with tarfile.open(Path(__file__).parents[2] / "migrations/format_1.tar.gz") as archive:
        for member in archive:
            if member.name.startswith("mytools/"):
                path = ann.tools / member.name.removeprefix("mytools/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
    assert ann.crib.add(ann.tools).ok
    ann.edit("_words.py", "text.lower().split()", "text.casefold().split()")
    assert ann.take() == ["slugify@1.0.1", "words@1.0.1"]
    assert "casefold" in (ann.tools / "_words.py").read_text()


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("toolcrib.json", '"format"', '<<<<<<< HEAD\n=======\n>>>>>>> b\n"format"', "Keep both sides"),
        ("toolcrib.json", '"author": "user"', '"author": "../x"', "not a sound manifest"),
        ("toolcrib.json", '"dog@', '"../dog@', "not a sound manifest"),
        ("toolcrib.json", '"format": 2', '"format": 3', "Upgrade toolcrib"),
        ("_dog.py", "- 1", "-", r"_dog\.py, line 5"),
        ("_dog.py", "def dog", "def hound", "no longer defines dog"),
        ("_dog.py", "._cat", ".mine", "no component of this export"),
    ],
)
def test_a_damaged_folder_is_explained(crib, path, old, new, message):
    part(crib, "def cat(n):\n    return n")
    part(crib, "def dog(n):\n    return cat(n) - 1")
    file = crib.export("dog", to="tools").folder / path
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        crib.add(Path("tools"), update=True)


def test_a_namesake_in_another_module_is_edited_like_any_other(ann, clone):
    tests = "from .._{} import ant\n\ndef test_it():\n    assert ant(1) == -1\n"
    namesake = replace(ann.crib.get("ant"), module="farm", qualified=True, verification=PASSED)
    suite = Suite(tests.format(module_path(namesake)[1:-3]), "user")
    ann.crib._store.put([replace(namesake, source_code="def ant(n):\n    return -n\n", suites=(suite,))])
    ann.crib.export("farm", to=ann.tools)
    ann.edit(module_path(namesake), "-n", "0 - n")
    assert ann.take() == ["farm.ant@1.0.1"]
    eve = clone("eve")
    eve.pull(ann)
    assert {"ant@1.0.0", "farm.ant@1.0.1"} <= set(eve.take())
    assert snapshot(eve.tools) == snapshot(ann.tools)


def test_a_teammates_test_and_new_major_arrive(ann, bob):
    source = ann.crib.get("ant").source_code
    assert ann.crib.add(source, tests="def test_zero():\n    assert ant(0) == 1\n").ok
    changed = "def dog(n):\n    return cat(n)\n"
    assert ann.crib.add(changed, tests="assert dog(2) == 5", update=True, retire=["test_dog"]).ok
    ann.crib.export("dog", to=ann.tools)
    ann.commit()
    bob.store("ant", "n + 1", "1 + n")
    bob.pull(ann)
    with pytest.raises(InputError, match="has tests that are not in the registry"):
        bob.crib.sync(bob.tools)
    assert bob.take() == ["dog@2.0.0"]
    assert "1 + n" in (bob.tools / "_ant.py").read_text()
    assert any(b"test_zero" in data for data in snapshot(bob.tools).values())
    assert_at_rest(bob, ann)

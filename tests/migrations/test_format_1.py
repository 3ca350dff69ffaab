"""What users stored with release 0.1.0 opens whole. That release made the fixture, so never edit it.

`format_1.tar.gz` holds a project: a registry, an export, a backup, a plan file, and a stub in `app.py`.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from replies import ids, reply

from toolcrib.planner import Toolcrib

TRIPLE = reply(
    "def triple(n: int) -> int:\n    return n * 3\n",
    "def test_triple():\n    assert triple(2) == 6\n    assert triple(-5) == -15\n",
)


@pytest.fixture
def old(unpack, open_crib):
    unpack("format_1.tar.gz")
    return open_crib()


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_stored_tests_still_pass_and_still_bind(old):
    evidence = {each.name: each.evidence for each in old.list()}
    assert {each.name: each.evidence for each in old.verify(*evidence)} == evidence
    source = old.get("slugify").source_code
    assert not old.add(source.replace('"-"', '"_"'), update=True).ok
    assert ids(old.add(source.replace('"-"', "chr(45)"), update=True))[-1].startswith("slugify@1.")


def test_the_export_syncs(old, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert not old.sync("mytools", check=True).edited
    assert "words@1.1.0" in [each.id for each in old.sync("mytools").components]
    assert old.sync("mytools", check=True).was_current
    old.export("Point", to="mytools")
    program = "from mytools import Point, slugify; print(slugify('A b'), Point(1, 2).y)"
    assert python("-c", program) == "a-b 2\n"
    python("-m", "pytest", "-q", "mytools")


def test_the_export_and_the_backup_are_added(old):
    def versions(crib):
        return {(v.id, v.source_code, v.yanked) for each in crib.list() for v in crib.history(each.name)}

    with Toolcrib("other.db") as other:
        assert set(ids(other.add(Path("mytools")))) == {"words@1.0.0", "slugify@1.0.0"}
        assert other.add(Path("backup")).ok
        assert versions(other) == versions(old)


def test_the_unfinished_run_resumes(old, server):
    server.responder = lambda body: TRIPLE
    assert ids(old.resume(3)) == ["double@1.0.0", "triple@1.0.0"]
    assert old.run(3).status == "done"
    assert old.call("triple", [4]).value == 12


def test_the_queued_run_is_carried_out(old, server):
    server.responder = lambda body: TRIPLE
    assert ids(old.resume(4)) == ["triple@1.0.0"]
    assert old.get("triple").evidence == "user-tested"


def test_the_plan_file_is_followed(old, server):
    server.responder = lambda body: TRIPLE
    assert ids(old.build(plan=Path("plan.json")))[-1] == "triple@1.0.0"


def test_the_conversation_is_continued(old, server):
    server.add({"tool": "answer", "value": "forty-two"})
    with old.chat(1) as chat:
        assert chat.ask("And in words?") == "forty-two"
    assert "six times seven" in json.dumps(server.requests)
    assert len(old.conversations()) == 1


def test_the_stub_finds_what_was_built_for_it(old):
    assert python("-c", "from app import halve; print(halve(9))") == "4.5\n"

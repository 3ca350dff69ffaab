"""What users stored in format 3 opens whole. Commit e4c6191 made the fixtures, so never edit them.

`format_3.sql` is a registry, and `format_3.json` is what that release showed of it.
`format_3_exports.tar.gz` holds `mytools`, an export that is one patch behind, and `backup`, from `--all`.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from parts import alone
from replies import DISTANCE, DISTANCE_TESTS, ids, reply

from toolcrib.planner import Toolcrib

SHOWN = json.loads((Path(__file__).parent / "format_3.json").read_text("utf-8"))
VERSIONS = SHOWN["versions"]


@pytest.fixture
def old(format_3, server):
    with Toolcrib(format_3) as crib:
        yield crib


def describe(crib):
    """Every version by id, in the form of format_3.json."""
    found = {}
    for version in (version for newest in crib.list() for version in crib.history(newest.key)):
        suites = [
            {
                "author": suite.author,
                "code": suite.code,
                "pins": [pin.id for pin in suite.pins],
                "files": {file.path: file.digest for file in suite.files},
            }
            for suite in version.suites
        ]
        found[version.id] = version.to_json(full=True) | {
            "pins": [{"name": p.name, "version": p.version, "names": list(p.names)} for p in version.pins],
            "closure": [member.id for member in crib.closure(version.id)],
            "suites": suites,
        }
    return found


def pick(versions, facts):
    return {id_: {fact: version[fact] for fact in facts} for id_, version in versions.items()}


def test_every_version_is_as_the_release_showed_it(old):
    assert pick(describe(old), VERSIONS["words@1.0.0"]) == VERSIONS
    assert old.modules() == SHOWN["modules"]
    assert sorted(each.id for each in old.doubted()) == ["double@1.0.0", "square@1.0.0"]


def test_references_and_search_find_what_they_found(old):
    refs = ["words", "pad@1", "odd", "encode", "rot13.encode", "morse.encode"]
    found = ["words@1.1.0", "pad@1.0.0", "even@1.0.0", "encode@1.0.0", "encode@1.0.0", "morse.encode@1.0.0"]
    assert [old.get(ref).id for ref in refs] == found
    assert old.search("amounts to pay")[0].id == "Basket@1.0.0"


def test_every_run_is_there_with_its_events(old):
    runs = [
        {
            "id": run.id,
            "task": run.task,
            "status": run.status,
            "steps": {name: list(step) for name, step in run.steps.items()},
            "events": [type(event).__name__ for _, event in old.events(run.id)],
        }
        for run in old.runs()
    ]
    assert runs == SHOWN["runs"]


def test_the_code_runs_on_its_pins(format_3, cli):
    calls = {
        ("headline", "A Big Cat"): "a-big-cat (2)",
        ("cell", "a"): "a   |",
        ("encode", "sos"): "fbf",
        ("morse.encode", "sos"): "... --- ...",
        ("odd", "3"): "True",
    }
    assert {call: cli("call", *call, "--db", format_3).out.rstrip("\n") for call in calls} == calls


def test_the_stored_tests_still_pass_and_still_bind(old):
    verified = {each.id: each.evidence for each in old.verify(*VERSIONS)}
    assert verified == {id_: version["evidence"] for id_, version in VERSIONS.items()}
    refused = old.add("def checksum(data):\n    return len(data)\n", update=True)
    assert "test_checksum" in refused.failures[0].reason


def test_the_proposal_is_accepted(old, format_3, cli):
    assert [each.id for each in old.proposal(SHOWN["proposal"]["run"]).versions] == [
        "encode@1.0.1",
        "hide@1.0.1",
    ]
    assert cli("accept", SHOWN["proposal"]["run"], "--db", format_3).status == 0
    assert old.get("hide").dependencies == ("encode@1.0.1",)
    assert old.call("hide", [" abc "]).value == "pon"


def test_the_unfinished_run_resumes(old, server):
    server.add(reply(DISTANCE, DISTANCE_TESTS))
    assert ids(old.resume(5)) == ["Point@1.0.0", "distance@1.0.0"]
    assert old.run(5).status == "done" and len(server.requests) == 1


def test_the_export_syncs(format_3, unpack, cli, monkeypatch):
    unpack("format_3_exports.tar.gz")
    changes = cli("sync", "mytools", "--json", "--db", format_3).json["changes"]
    assert {move["name"]: move["new"] for move in changes} == {"checksum": "1.0.1", "words": "1.1.0"}
    assert cli("sync", "mytools", "--check", "--db", format_3).status == 0
    program = """
from mytools import Basket, encode, odd, slugify
from mytools.bank import Account
print(slugify("A b"), encode("so"), odd(3), Basket([10]).total(), Account("a", 1).balance)
"""
    assert alone(program) == "a-b ... --- True 12 1"
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q", "mytools"], capture_output=True, text=True)
    assert tested.returncode == 0, tested.stdout


def test_the_backup_is_added(location, unpack, cli):
    unpack("format_3_exports.tar.gz")
    assert cli("add", "backup", "--mine", "--db", location).status == 0
    # A backup holds no dates and no verifications.
    facts = VERSIONS["words@1.0.0"].keys() - {"created_at", "verification"}
    with Toolcrib(location) as restored:
        assert pick(describe(restored), facts) == pick(VERSIONS, facts)

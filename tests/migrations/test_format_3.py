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
from toolcrib.registry.errors import ConflictError

SHOWN = json.loads((Path(__file__).parent / "format_3.json").read_text("utf-8"))
VERSIONS = SHOWN["versions"]


def list_statements(code):
    """Less its imports of components, which the migration rewrites."""
    return [line for line in code.split("\n") if line and not line.startswith(("from ..", "from _"))]


def describe(crib):
    """Every version by id, in the form of format_3.json."""
    found = {}
    for version in (version for newest in crib.list() for version in crib.history(newest.key)):
        snapshot = crib._store.units.snapshot(version.snapshot)
        suites = []
        for suite in version.suites:
            folder = suite.path.rpartition("/")[0]
            support = [path for path in snapshot.files if folder and path.startswith(f"{folder}/support_")]
            files = {path.partition("/")[2]: snapshot.digests[path] for path in support}
            suites.append({"author": suite.author, "code": suite.code, "files": files})
        found[version.id] = version.to_json(full=True) | {
            "pins": [{"name": p.name, "version": p.version, "names": list(p.names)} for p in version.pins],
            "closure": [member.id for member in crib.closure(version.id)],
            "suites": suites,
        }
    return found


def pick(versions, facts):
    picked = {id_: {fact: version[fact] for fact in facts} for id_, version in versions.items()}
    for version in picked.values():
        version["test_code"] = list_statements(version["test_code"])
        version["suites"] = [(s["author"], list_statements(s["code"]), s["files"]) for s in version["suites"]]
    return picked


def test_every_version_is_as_the_release_showed_it(old):
    facts = VERSIONS["words@1.0.0"].keys()
    assert pick(describe(old), facts) == pick(VERSIONS, facts)
    assert old.modules() == SHOWN["modules"]
    assert sorted(each.id for each in old.doubted()) == ["double@1.0.0", "square@1.0.0"]


def test_each_version_has_the_file_that_it_was_exported_as(old, unpack):
    unpack("format_3_exports.tar.gz")
    exported = [each for each in old.list() if Path("backup", each.path).exists()]
    assert len(exported) == 19
    for each in exported:
        text = Path("backup", each.path).read_bytes().replace(b"from ._", b"from _")
        assert old._store.units.head(each.unit).files[each.path] == text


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


def test_a_proposal_does_not_undo_what_was_stored_since(old):
    assert old.add("def hide(text):\n    return ''.join(reversed(encode(text)))\n", update=True).ok
    with pytest.raises(ConflictError):
        old.accept(SHOWN["proposal"]["run"])
    assert "reversed" in old.get("hide").source_code


def test_a_component_is_changed_upgraded_exported_and_pruned(old, server):
    source = old.get("words").source_code.replace("[a-z]+", "[a-z0-9]+")
    server.add(reply(source, "def test_digits():\n    assert words('a 1') == ['a', '1']\n"))
    proposal = old.change("words", "Keep digits", examples=["words('b 2') == ['b', '2']"], dry_run=True)
    assert old.accept(proposal.run).ok
    assert old.get("words").id == "words@1.1.2"
    assert old.upgrade().ok
    assert old.get("slugify").dependencies == ("words@1.1.2",)
    assert {"words@1.0.0", "words@1.1.1", "slugify@1.0.0"} <= {each.id for each in old.prune()}
    assert old.call("slugify", ["Top 10"]).value == "top-10"
    old.export("headline", "transfer", to="tools")
    program = "from tools import headline; from tools.bank import transfer; print(headline('Top 10'))"
    assert alone(program) == "top-10 (2)"
    assert all(each.is_proven for each in old.verify())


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

"""Backups: all of a registry's versions as lines of a manifest, and restoring them under the same ids."""

import base64
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...registry.component import Component, Suite
from ...registry.errors import ConflictError, InputError
from ...registry.snapshot import Revision, Snapshot
from ...registry.store.store import Store
from ...registry.units.program import assemble
from ..admission.numbering import as_member
from ..events import Listener, Progress
from ..results import Failure, Result, delivered
from ..verifier import Verifier
from ..verifier.results import IMPORT, Case, report_failures
from ..verifier.verifier import make_record
from .manifest import check_name, check_path, from_json, to_json


def make_archive(store: Store) -> dict[str, Any]:
    """A snapshot lists a member's tests only where they are not those in its parent."""
    lines: dict[str, Any] = {}
    suites: dict[str, dict[str, Any]] = {}
    history = (snapshot for unit in store.units.names() for snapshot in store.units.history(unit))
    for snapshot in sorted(history, key=lambda each: each.serial):
        components = store.units.components(snapshot)
        suites[snapshot.id] = {
            each.id: [to_json(replace(s, code="" if s.lines else s.code)) for s in each.suites]
            for each in components
        }
        inherited = suites.get(snapshot.parent, {})
        head = store.units.head(snapshot.unit)
        lines[f"snapshot {snapshot.id}"] = to_json(replace(snapshot, files={}, members={}, serial=0)) | {
            "digests": snapshot.digests,
            "paths": {each.id: each.path for each in components},
            "tests": {
                id_: tests for id_, tests in suites[snapshot.id].items() if inherited.get(id_) != tests
            },
            "head": head is not None and head.id == snapshot.id,
        }
        for each in components:
            verification = each.verification and replace(
                make_record("", ""), user_tested=each.verification.user_tested, python="", at=""
            )
            lines[f"version {each.id}"] = to_json(
                replace(each, suites=(), verification=verification, unit="", path="", snapshot="")
            )
        lines |= {f"file {snapshot.digests[path]}": _encode(data) for path, data in snapshot.files.items()}
    return lines


def renew_archive(store: Store, old: Mapping[str, Any], folder: str) -> dict[str, Any]:
    """Refuses to write over the only copy of a component."""
    ids = (line.removeprefix("version ") for line in old if line.startswith("version "))
    for key in sorted({id_.partition("@")[0] for id_ in ids}):
        if not (store.taken(key) or store.pruned(key)):
            hint = f"Nothing was written. Restore it with `toolcrib add {folder}`, or back up elsewhere."
            raise ConflictError(f"The backup in {folder} has {key}, and this registry does not.", hint)
    if not (archive := make_archive(store)):
        raise InputError(f"The registry at {store.location} is empty.", "There is nothing to export.")
    return archive


def read_archive(archive: Mapping[str, Any]) -> tuple[list[Revision], set[str]]:
    """Its snapshots, oldest first, and the ids of the heads. Damage raises a built-in error."""
    lines = [facts for key, facts in archive.items() if key.startswith("snapshot ")]
    return [_read_revision(archive, line) for line in lines], {line["id"] for line in lines if line["head"]}


def _read_revision(archive: Mapping[str, Any], line: Mapping[str, Any]) -> Revision:
    files = {check_path(path): _decode(archive[f"file {digest}"]) for path, digest in line["digests"].items()}
    snapshot, members, fresh = from_json(Snapshot, line), {}, []
    for id_, path in line["paths"].items():
        member = replace(from_json(Component, archive[f"version {id_}"]), unit=snapshot.unit, path=path)
        members[member.key] = as_member(member)
        if id_ in line["tests"]:
            fresh.append(replace(member, suites=tuple(from_json(Suite, each) for each in line["tests"][id_])))
            if not {path, *(suite.path for suite in fresh[-1].suites)} <= files.keys():
                raise ValueError(f"a file of {id_} is missing")
    for name in (*snapshot.tops, *members, *(name for each in members.values() for name in each.names)):
        check_name(name)
    return Revision(replace(snapshot, files=files, members=members, serial=0), tuple(fresh))


def pick_missing(store: Store, revisions: Sequence[Revision]) -> list[Revision]:
    """Those that the registry lacks, of the units in which it has gone no way of its own."""
    ids = {each.snapshot.id for each in revisions}
    units = {each.snapshot.unit for each in revisions}
    stored = {snapshot.id for unit in units for snapshot in store.units.history(unit)}
    missing = [each for each in revisions if each.snapshot.id not in stored]
    apart = {unit for unit in units if (head := store.units.head(unit)) and head.id not in ids}
    for component in (component for each in missing for component in each.components):
        versions = [each for each in store.history(component.key) if each.key == component.key]
        is_foreign = any(
            each.unit not in units or (each.id == component.id and each.hash != component.hash)
            for each in versions
        )
        if is_foreign or store.pruned(component.key).get(component.version, component.hash) != component.hash:
            apart.add(component.unit)
    while True:
        missing = [each for each in missing if each.snapshot.unit not in apart]
        available = stored | {each.snapshot.id for each in missing}
        links = ((each.snapshot.unit, each.snapshot.imports | each.snapshot.test_imports) for each in missing)
        if not (apart := {unit for unit, targets in links if not available.issuperset(targets.values())}):
            return missing


def restore(
    store: Store, verifier: Verifier, versions: Sequence[Revision], heads: Collection[str], listener: Listener
) -> Result:
    """Runs each snapshot's tests, and stores all under their own ids. `versions` come oldest first."""
    # A snapshot with a serial counts as stored, so each runs on exactly what it imports.
    staged = {e.snapshot.id: replace(e.snapshot, serial=10**12 + at) for at, e in enumerate(versions)}
    last = {each.snapshot.unit: at for at, each in enumerate(versions) if each.snapshot.id in heads}
    follows = {unit: head.id for unit in last if (head := store.units.head(unit))}
    keys = {member.key for revision in versions for member in revision.components}
    before = {each.id for key in keys for each in store.history(key)}

    def load(id_: str) -> Snapshot:
        return staged.get(id_) or store.units.snapshot(id_)

    revisions = []
    for at, revision in enumerate(versions):
        snapshot, unit = revision.snapshot, revision.snapshot.unit
        listener(Progress("Verifying", at, len(versions), "versions"))
        try:
            program = assemble(load, [load(snapshot.id)], tested=[unit])
            cases = verifier.run_unit(program, unit, doctests=bool(snapshot.module)).cases
        except InputError as error:
            cases = [Case("", 0, IMPORT, False, report=error.message, path=path) for path in snapshot.files]
        components = tuple(_judge(each, cases, verifier.sandbox_name()) for each in revision.components)
        snapshot = replace(snapshot, not_passing=tuple(dict.fromkeys(c.id for c in cases if c.failed)))
        is_on_the_way = at <= last.get(unit, -1)
        revisions.append(Revision(snapshot, components, follows.get(unit, "") if is_on_the_way else None))
        follows |= {unit: snapshot.id} if is_on_the_way else {}
    listener(Progress("Verifying", len(versions), len(versions), "versions"))
    stored = {each.id: each for each in store.put(revisions)}
    results = tuple(delivered(each, "reused" if each.id in before else "created") for each in stored.values())
    return Result(results, tuple(_list_failures(stored.values())))


def _judge(component: Component, cases: Sequence[Case], sandbox: str) -> Component:
    """The manifest says which tests reach it. Whether they pass is seen here."""
    authors = {f"{s.path}::{test}": s.author for s in component.suites for test in (*s.tests, *s.indirect)}
    # A suite may name a class in the place of all its tests.
    cases = [
        case if case.id in authors else replace(case, name=case.name.partition("::")[0]) for case in cases
    ]
    ids = {*authors, *(f"{suite.path}::{IMPORT}" for suite in component.suites)}
    ran = [
        case for case in cases if case.id in ids and not case.skipped and not (case.failed and case.unable)
    ]
    own = {
        f"{suite.path}::{test}"
        for suite in component.suites
        for test in (IMPORT, *(suite.tests or suite.indirect))
    }
    failed = [case for case in ran if case.failed and case.id in own]
    was_user_tested = component.verification is None or component.verification.user_tested
    user_tested = (
        was_user_tested and not failed and any(case.passed and authors.get(case.id) == "user" for case in ran)
    )
    record = make_record(sandbox, report_failures(failed))
    return replace(
        component, verification=replace(record, passed=not failed, user_tested=user_tested, tests=len(ran))
    )


def _list_failures(components: Collection[Component]) -> Iterator[Failure]:
    for each in components:
        if each.evidence == "failing" and not each.yanked and each.verification:
            yield Failure(each.id, each.verification.report, "It was stored as failing.")


def _encode(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def _decode(value: str | dict[str, str]) -> bytes:
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])

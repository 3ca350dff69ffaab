"""Runs tests on what is about to be shipped, wherever that is not exactly what was verified."""

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ...registry.component import Component
from ...registry.errors import ConflictError
from ...registry.snapshot import Snapshot
from ...registry.units.program import Program
from ..verifier import Verifier
from ..verifier.results import Case, report_failures
from .manifest import Manifest
from .nesting import NestingError


class UnverifiedError(ConflictError):
    """Nothing was shipped, because tests fail. `ids` holds the units at fault."""


def refuse_failing(components: Iterable[Component]) -> None:
    if failing := [component for component in components if component.evidence == "failing"]:
        raise UnverifiedError(
            f"{', '.join(each.id for each in failing)} failed when last verified.",
            f"Nothing was written. See why with `toolcrib show {failing[0].id}`. "
            "Then store a fix, or run `toolcrib verify` again.",
            ids=[each.unit for each in failing],
        )


def prove(
    verifier: Verifier,
    program: Program,
    manifest: Manifest,
    files: Mapping[str, bytes],
    changed: Collection[str],
) -> None:
    """Tests the `changed` units and those that import them. `files` are the whole export's."""
    is_rewritten = manifest.layout == "nested" or (
        manifest.layout == "own" and (len(manifest.units) > 1 or "." in manifest.package)
    )
    programs = {unit: _narrow(program, each) for unit, each in program.snapshots.items() if each.serial}
    subjects = {unit: each for unit, each in programs.items() if each.snapshots.keys() & changed}
    moved = _run_in_export(verifier, subjects, manifest, files) if is_rewritten else {}
    for unit, needed in subjects.items():
        snapshot, swaps = program.snapshots[unit], _list_swaps(needed)
        if not swaps and unit not in moved:
            continue
        cases = verifier.run_unit(needed, unit, doctests=bool(snapshot.module)).cases
        failed = [case for case in cases if case.failed and case.id not in snapshot.not_passing]
        if failed and swaps:
            raise UnverifiedError(
                f"A test of {unit.strip('_')} fails with {', '.join(swaps)}.\n{report_failures(failed)}",
                "Nothing was written. Update the component whose test fails, yank the version that breaks "
                "it, or ship them apart.",
                ids=[unit],
            )
        failing_anyway = {case.test for case in failed}
        if broken := [case for case in moved.get(unit, ()) if case.test not in failing_anyway]:
            problem = f"Inside {manifest.package}, a test fails that passed.\n{report_failures(broken)}"
            raise NestingError(problem, ids=[unit])


def find_python(components: Iterable[Component]) -> tuple[int, int]:
    """The newest Python that one of them was verified on."""
    versions = (each.verification.python.split(".") for each in components if each.verification)
    return max(((int(major), int(minor)) for major, minor, *_ in versions), default=sys.version_info[:2])


def warn_of_python(components: Iterable[Component]) -> str:
    """Empty unless one was verified on a newer Python than this."""
    for each in components:
        if (python := find_python([each])) > sys.version_info[:2]:
            return "{} was verified on Python {}.{}, and this is {}.{}.".format(
                each.id, *python, *sys.version_info
            )
    return ""


def _narrow(program: Program, snapshot: Snapshot) -> Program:
    """What the unit and its tests import."""
    needed = {snapshot.unit: snapshot}
    queue = [*snapshot.imports, *snapshot.test_imports]
    for unit in (unit for unit in queue if unit not in needed):
        needed[unit] = program.snapshots[unit]
        queue += needed[unit].imports
    return Program(needed)


def _list_swaps(program: Program) -> list[str]:
    """The versions that stand in for pinned ones."""
    members = [member for snapshot in program.snapshots.values() for member in snapshot.members.values()]
    ids = {member.key: member.id for member in members}
    pins = {pin for member in members for pin in member.pins if ids.get(pin.name, pin.id) != pin.id}
    swaps = sorted({f"{ids[pin.name]} in place of {pin.id}" for pin in pins})
    links = next(iter(program.snapshots.values())).test_imports
    is_mixed = program.list_mixed() or any(program.snapshots[unit].id != id_ for unit, id_ in links.items())
    return swaps or ["newer files of what it imports"] * bool(is_mixed)


def _run_in_export(
    verifier: Verifier, subjects: Mapping[str, Program], manifest: Manifest, files: Mapping[str, bytes]
) -> dict[str, list[Case]]:
    """The tests that fail there, by unit. Units that need the same of pytest share one run."""
    parts = manifest.package.split(".")
    root = "/".join(parts)
    tree = {"/".join([*parts[:end], "__init__.py"]): b"" for end in range(1, len(parts))}
    tree |= {f"{root}/{path}": data for path, data in files.items()}
    runs: dict[tuple[tuple[str, ...], tuple[tuple[str, str], ...]], dict[str, tuple[Snapshot, str]]] = {}
    for unit, needed in subjects.items():
        snapshot = needed.snapshots[unit]
        tests = runs.setdefault((tuple(needed.requirements), tuple(snapshot.pytest_settings.items())), {})
        record = manifest.units[snapshot.tops[0]]
        tests |= {f"{root}/{record.place(path)}": (snapshot, path) for path in snapshot.test_paths}
    failures: dict[str, list[Case]] = {}
    for (requirements, settings), tests in runs.items():
        whole = Snapshot(root, (parts[0],), tree, test_paths=tuple(tests), requirements=requirements)
        whole = replace(whole, pytest_settings=dict(settings))
        for case in verifier.run_unit(Program({root: whole}), root, doctests=False).cases:
            snapshot, path = tests[case.path]
            if case.failed and f"{path}::{case.test}" not in snapshot.not_passing:
                failures.setdefault(snapshot.unit, []).append(case)
    return failures

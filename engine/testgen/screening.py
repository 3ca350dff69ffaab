"""Holds a written file to what the verifier asks of any model's tests."""

from collections.abc import Collection, Mapping, Sequence

from ...registry.component import Component, Suite
from ...registry.units.program import Program
from ..verifier import Case, Verifier, flakiness, gates
from ..verifier.trial import Trial

# More than for other tests, since a set of two strings has the same order under half of all seeds.
_HASH_SEEDS = 9


def find_unsound(
    verifier: Verifier, program: Program, unit: str, path: str, test_path: str, subjects: Mapping[str, str]
) -> dict[str, str]:
    """Tests that fail, are flaky, or prove nothing, with the reason. `subjects` has each test's subject."""
    snapshot, names = program.snapshots[unit], list(dict.fromkeys(subjects.values()))
    code = [each.text(path) for each in program.snapshots.values() for path in each.code_paths]

    def start_trial(*names: str) -> Trial:
        tests = tuple(test for test, name in subjects.items() if name in names)
        suite = Suite(snapshot.text(test_path), "model", path=test_path, tests=tests)
        source = snapshot.text(path)
        subject = Component(
            names[0], "function", "", "", source, names, suites=(suite,), unit=unit, path=path
        )
        return verifier.running(program).start_trial([], subject, code)

    trial = start_trial(*names)
    if failed := [case for case in trial.run.cases if not case.passed]:
        return blame(failed, test_path, subjects)
    if flake := flakiness.find(trial, _HASH_SEEDS):
        tests = blame([flake.case], test_path, subjects)
        return dict.fromkeys(tests, "its results vary between runs")
    weak = [name for name in names if gates.judge(start_trial(name) if names[1:] else trial)[0]]
    return {test: "it would pass on wrong code too" for test, name in subjects.items() if name in weak}


def list_newly_failing(
    verifier: Verifier, before: Program, after: Program, unit: str, excused: Collection[str]
) -> list[Case]:
    """Runs all the unit's tests in both orders, since new and old ones may share state."""

    def run(program: Program, backwards: bool) -> list[Case]:
        failures = verifier.run_unit(program, unit, doctests=False, backwards=backwards).failures
        return [case for case in failures if case.id not in excused]

    for backwards in (False, True) if before.snapshots[unit].test_paths else ():
        failed = run(after, backwards)
        known = {case.id for case in run(before, backwards)} if failed else ()
        if fresh := [case for case in failed if case.id not in known]:
            return fresh
    return []


def blame(failed: Sequence[Case], test_path: str, tests: Collection[str]) -> dict[str, str]:
    """Those of the new `tests` that failed. If only something else did, any of them may be the cause."""
    own = [case for case in failed if case.path == test_path and case.test in tests]
    culprits = {case.test: case for case in own} or {test: case for case in failed[:1] for test in tests}
    return {test: f"{case.id} failed: {case.report}" for test, case in culprits.items()}

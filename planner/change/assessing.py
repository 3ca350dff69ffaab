"""Says what a candidate comes to: the calls that differ, the bumps, and what needs the user's word."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...engine.call.comparison import Difference, Effects
from ...engine.call.differences import compare_files, list_broken_promises
from ...engine.call.probes import find_tested_calls
from ...engine.verifier.results import IMPORT
from ...registry.compatibility.changes import Change
from ...registry.units.program import Program
from ...registry.units.test_files import pick_tests
from .bench import Bench, Candidate, check_importable, list_failures
from .edit import rename_all
from .editing_tests import read_source
from .goal import Revised, TestId
from .pins import pin_untested
from .proposal import Conflict

Changes = Mapping[str, tuple[Change, ...]]


def assess(bench: Bench, candidate: Candidate) -> Revised:
    cases = [case for runs in candidate.runs.values() for run in runs for case in run.cases]
    check_importable([*bench.cases, *cases])
    # A rename by itself changes no answer, so the comparison starts after it.
    old, new = rename_all(bench.before, bench.goal, candidate.edits), candidate.program
    if candidate.model:
        old, new = pin_untested(bench, old, new)
    effects = _compare(bench, candidate, old, new)
    unasked = _list_unasked(bench, effects)

    outdated, conflicts, excused = {}, [], []
    for test, why in candidate.outdated.items():
        subject = _name_subject(bench, test, effects.changes)
        outdated[test] = Conflict(subject, test.name, why, read_source(new, test))
        if test not in bench.retired and bench.before.snapshots[test.unit].author_of(test.id) != "model":
            conflicts.append(outdated[test])
    for unit, runs in candidate.runs.items():
        ids = tuple(test.id for test in list_failures(unit, runs[0].cases) if test not in outdated)
        new = new.with_snapshot(new.snapshots[unit].edit(not_passing=ids))
        excused += ids

    is_visible = any(change.bump != "patch" for changes in effects.changes.values() for change in changes)
    is_shown = (
        is_visible or bench.wanted or bench.goal.signature or outdated or any(effects.differences.values())
    )
    is_unproven = candidate.model and not (is_shown and any(case.passed for case in cases))
    removes = any(edit.remove for edit in candidate.edits)
    return Revised(
        new,
        effects,
        model=candidate.model,
        outdated=outdated,
        conflicts=tuple(conflicts),
        excused=tuple(excused),
        unasked=unasked,
        waits=bool(conflicts or unasked or effects.is_blind or candidate.broken or removes or is_unproven),
        renamed=tuple(pair for edit in candidate.edits for pair in edit.rename),
        affected=tuple(candidate.runs),
    )


def _compare(bench: Bench, candidate: Candidate, old: Program, new: Program) -> Effects:
    def find_ran_after(unit: str, path: str) -> set[int]:
        return {line for run in candidate.runs.get(unit, ()) for line in run.lines.get(path, ())}

    effects = compare_files(bench.verifier, old, new, bench.goal.units, (bench.find_ran, find_ran_after))
    changes = _raise_bumps(bench, effects.changes, candidate.outdated if candidate.edits else ())
    for was, now in (pair for edit in candidate.edits for pair in edit.rename):
        changes[was] = (Change("major", f"it is now {now}"),)
    return replace(effects, changes=changes)


def _raise_bumps(bench: Bench, changes: Changes, outdated: Iterable[TestId]) -> dict[str, tuple[Change, ...]]:
    """Once a test is outdated, the old promise is void, also for callers that now answer differently."""
    raised = dict(changes)
    for test in outdated:
        if (name := _name_subject(bench, test, changes)) in changes:
            raised[name] = (test.explain_outdated(), *raised[name])
    if raised != changes:
        for name, found in raised.items():
            graver = (replace(each, bump="major") if each.seen_in == "calls" else each for each in found)
            raised[name] = tuple(sorted(graver, key=lambda each: each.bump))
    return raised


def _list_unasked(bench: Bench, effects: Effects) -> tuple[Difference, ...]:
    asked, unasked = [file.code for file in bench.goal.tests], []
    for test in bench.wanted:
        name = "test" if test.name == IMPORT else test.name.rpartition("::")[2]
        asked.append(pick_tests(bench.start.text(test.unit, test.path), re.compile(f"def {re.escape(name)}")))
    for name, found in effects.differences.items():
        covered = find_tested_calls(asked, name.rpartition(".")[2]) if found else ()
        unasked += [each for each in list_broken_promises(found) if each.call not in covered]
    return tuple(unasked)


def _name_subject(bench: Bench, test: TestId, changes: Changes) -> str:
    """The definition that a test is about: the last of the affected ones that it mentions."""
    words = set(re.findall(r"\w+", f"{test.name} {read_source(bench.before, test)}"))
    names = [name for name in changes if name.rpartition(".")[2] in words]
    return next(iter([*reversed(names), *bench.goal.names]), test.path)

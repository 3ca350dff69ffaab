"""The stage of a check that runs a unit's tests, and holds its new code to the old ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ...registry.compatibility.changes import Change
from ...registry.units.index import Indexed, Place
from ...registry.units.program import Program, assemble
from ...registry.units.test_files import remove_tests
from ..events import Progress
from ..results import Failure
from ..verifier import Case, TestRun
from ..verifier.results import IMPORT, report_failures
from .evidence import Evidence, read_reaches
from .old_tests import find_regressions, names_test, refuse_failing
from .revising import RefusedError, Revising
from .selection import explain_unable, select_tests, set_aside


def run_tests(
    work: Revising,
    program: Program,
    entries: Sequence[Indexed],
    old_entries: Collection[Indexed],
    changed: set[Place],
    gone: set[Place],
) -> tuple[Evidence, float]:
    """What the tests show, and how many seconds they took. `gone` are the definitions that were deleted."""
    unit, reaches = work.snapshot.unit, read_reaches(work.olds.items())
    chosen = None
    if work.base and not work.changeset.retire and all(x.evidence != "failing" for x in work.olds.values()):
        chosen = select_tests(work.base, work.snapshot, old_entries, entries, changed | gone, reaches)

    def tell(done: int, total: int | None) -> None:
        if not work.edit.only_drafts:
            work.listener(Progress(f"Testing {unit}", done, total, "tests"))

    tell(0, None)
    run = work.verifier.run_unit(program, unit, chosen, trace=True, on_progress=tell)
    tell(len(run.cases), len(run.cases))
    run, work.skipped = set_aside(work.snapshot, run)
    if work.base and work.compares_old:
        is_edited = any(work.base.files[x] != work.snapshot.files.get(x) for x in work.base.code_paths)
        # The tests of a deleted definition go with it.
        binding = {id_: each.owners for id_, each in reaches.items() if gone.isdisjoint(each.places)}
        rewritten = changed & work.drafts.keys() if work.edit.only_drafts else changed
        run = _hold_to_old_tests(work, program, run, binding if changed or is_edited else {}, rewritten)
    if not work.base or work.base.imports != work.snapshot.imports:
        _test_mixed(work, program)
    earlier = {id_: reach for id_, reach in reaches.items() if chosen is not None and id_ not in chosen}
    evidence = Evidence(work.snapshot, entries, run, earlier)
    failed = [case for case in run.cases if case.failed]
    work.snapshot = work.snapshot.edit(not_passing=tuple(dict.fromkeys(case.id for case in failed)))
    (_refuse_failures if work.changeset.must_pass else _note_failures)(work, failed, evidence)
    return evidence, run.seconds


def _hold_to_old_tests(
    work: Revising,
    program: Program,
    run: TestRun,
    owners: Mapping[str, frozenset[Place]],
    changed: set[Place],
) -> TestRun:
    """Refuses new code that fails a test of the user's. A model's test of changed code is dropped."""
    base = work.base or work.snapshot

    def is_retired(test: str) -> bool:
        return any(names_test(name, test) for name in work.changeset.retire)

    refusing: dict[Place, list[tuple[str, str]]] = {}
    regressions = find_regressions(work.verifier, program, base, run, owners)
    for id_, case in regressions.items():
        test, places = id_.partition("::")[2], sorted(owners[id_] or work.olds)
        if case.missing and not is_retired(test):
            raise RefusedError(explain_unable(case))
        if not is_retired(test) and not (base.author_of(id_) == "model" and changed.issuperset(places)):
            refusing.setdefault(places[0], []).append((test, case.report))
            continue
        why = f"the test `{test}` was retired" if is_retired(test) else f"the old test `{test}` fails"
        for place in places:
            work.changes.setdefault(work.olds[place].key, []).append(Change("major", why))
    if refusing:
        raise RefusedError(*(refuse_failing(work.olds[place], tests) for place, tests in refusing.items()))
    failing = (case for case in run.cases if case.failed and work.snapshot.is_for_tests(case.path))
    dropped = {case.id for case in failing if case.id in regressions or is_retired(case.test)}
    work.snapshot = remove_tests(work.snapshot, dropped)
    return replace(run, cases=tuple(case for case in run.cases if case.id not in dropped))


def _test_mixed(work: Revising, program: Program) -> None:
    """A unit that it imports may here run on another snapshot of a third than it was verified with."""
    for other in (each for each in program.list_mixed() if each.serial):
        mix = assemble(work.store.units.snapshot, list(program.snapshots.values()), tested=[other.unit])
        run = work.verifier.run_unit(mix, other.unit, doctests=False)
        if failed := [case for case in run.cases if case.failed and case.id not in other.not_passing]:
            names = ", ".join(member.id for member in list(other.members.values())[:5])
            report = report_failures(failed)
            reason = f"Here {names} would run on other versions than it pins, and fails:\n{report}"
            raise RefusedError(Failure(work.name, reason, f"Update {names} so that it works with them."))


def _refuse_failures(work: Revising, failed: Sequence[Case], evidence: Evidence) -> None:
    excused = {*work.edit.snapshot.not_passing, *work.base.not_passing} if work.base else ()
    if fresh := [case for case in failed if case.id not in excused]:
        raise RefusedError(Failure(work.name, report_failures(fresh)))
    if not (work.edit.only_drafts or work.changeset.is_tried or evidence.reaches):
        raise RefusedError(Failure(work.name, "Nothing was stored: no test reaches it.", "Give it tests."))


def _note_failures(work: Revising, failed: Sequence[Case], evidence: Evidence) -> None:
    """Those that no component takes the blame for. A package that the code itself lacks is one."""
    for case in failed:
        reach = evidence.reaches.get(case.id)
        if case.name == IMPORT and case.missing and "in <module>" in case.report:
            work.failures += [note for note in work.skipped if note.name == case.path]
            work.skipped = [note for note in work.skipped if note.name != case.path]
        elif not case.unable and not (reach and reach.owners):
            work.failures.append(Failure(case.path if case.name == IMPORT else case.id, case.report))

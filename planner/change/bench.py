"""Tries edits on a goal's files, and says which tests each one breaks, outdates and brings."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from tokenize import TokenError

from ...engine.admission.gaps import gap
from ...engine.admission.old_tests import names_test
from ...engine.admission.selection import set_aside
from ...engine.call.impact import find_affected, find_callers, find_changed
from ...engine.templates.text import render_template
from ...engine.verifier import Case, TestRun, Verifier
from ...engine.verifier.results import IMPORT, LIMITS, report_failures, summarize
from ...registry.errors import Advice, InputError, SandboxError
from ...registry.snapshot import is_recorded
from ...registry.units.parts import Part, list_parts
from ...registry.units.program import Program
from ...registry.units.references import check_certain
from ...registry.units.test_files import find_test_words
from .edit import Edit, apply_code, apply_renames, find_part, rename_all
from .editing_tests import add_given, drop_tests, find_contradicted, list_all, sign_doctests, update_tests
from .goal import Goal, TestId

Failures = dict[TestId, Case]


@dataclass
class Candidate:
    """An edit as it was tried. With a `problem` it cannot be used, and `failed` may say why."""

    edits: Sequence[Edit]
    program: Program
    problem: str = ""
    failed: Failures = field(default_factory=dict)
    outdated: dict[TestId, str] = field(default_factory=dict)
    """The old tests that are gone or replaced, each with the reason."""
    broken: Failures = field(default_factory=dict)
    """Those of them that it fails without having said that they are outdated."""
    mistaken: Failures = field(default_factory=dict)
    """Its own new tests that it fails. They are left out."""
    runs: dict[str, list[TestRun]] = field(default_factory=dict)
    """By unit: the run of the old tests, and then that of its own."""
    model: str = ""

    @property
    def is_clean(self) -> bool:
        return not (self.problem or self.broken or self.mistaken)


class Bench:
    """Runs the tests once on the old files. `start` has those files with the request's tests added."""

    def __init__(self, verifier: Verifier, goal: Goal) -> None:
        self.verifier, self.goal = verifier, goal
        self.before, self.unit = goal.before or goal.program, goal.units[0]
        self.baseline = cache(lambda unit: self._run(self.before, unit))
        self.home = goal.paths[0] if goal.paths else goal.program.snapshots[self.unit].code_paths[0]
        self.cases = list(self.baseline(self.unit).cases)
        if all(case.missing for case in self.cases):
            check_importable(self.cases)
        failed = list_failures(self.unit, self.cases)
        self.retired = self._find_retired(failed)
        self.start, given = add_given(goal, self.home)
        outdated = find_contradicted(goal.program, goal.units, goal.tests) | self.retired
        self.outdated = {test: why for test, why in outdated.items() if test not in given}
        """The tests that are known to go, whatever the edit."""
        if goal.may_outdate or goal.wanted or goal.retire:
            named = self._find_named() - self.outdated.keys()
        else:
            named = {test for test, case in failed.items() if not case.unable}
        self.wanted = given | named
        self.failing = {test: case for test, case in failed.items() if test in named}
        """Those of the `wanted` tests that the change has yet to make pass."""
        for unit, run in self.run_some(self.start, given).items():
            self.failing |= list_failures(unit, run.cases)
            self.cases += run.cases

    def apply(self, edits: Sequence[Edit], shown: Sequence[Part] = ()) -> Program:
        """Carries the edits out in turn, or raises InputError. `shown` is what their author has read."""
        program, goal = self.start, self.goal
        for edit in edits:
            for part in (find_part(program, goal, old) for old, _ in edit.rename if "." in old):
                check_certain(program, goal.units, part, self.find_ran)
            program = apply_code(apply_renames(program, goal, edit), goal, edit, shown)
        return program

    def try_edits(self, edits: Sequence[Edit], shown: Sequence[Part] = ()) -> Candidate:
        try:
            program = self.apply(edits, shown)
        except InputError as error:
            return Candidate(edits, self.start, str(error))
        except (SyntaxError, TokenError) as error:
            return Candidate(edits, self.start, render_template("change.not_python", problem=error.args[0]))
        return self.judge(edits, program)

    def judge(self, edits: Sequence[Edit], program: Program) -> Candidate:
        """`program` has the code of the edits in place."""
        if edits and not self.goal.before and not self.list_edited(program):
            return Candidate(edits, program, render_template("change.same"), self.failing)
        for unit, run in self.run_some(program, self.wanted, trace=False).items():
            passed = {case.id for case in run.cases if case.passed}
            if failed := list_failures(unit, run.cases, or_skipped={c.id for c in run.cases} - passed):
                return Candidate(edits, program, report_failures([*failed.values()]), failed)
        if reason := self._find_gap(program):
            return Candidate(edits, program, reason)

        runs, failed = {}, {}
        for unit in self._list_affected(program):
            runs[unit] = [self._run(program, unit, self._select(program, unit))]
            failed |= self._list_news(unit, runs[unit][0])
        broken = {test: case for test, case in failed.items() if not self._is_declared(test, edits)}
        may_go = self.goal.may_outdate or self.are_recorded(broken)
        if broken and (not may_go or any(map(_is_crash, broken.values()))):
            return Candidate(edits, program, report_failures([*broken.values()]), broken, broken=broken)
        outdated = {test: case.report for test, case in failed.items()} | self.outdated
        candidate = Candidate(edits, program, outdated=outdated, broken=broken, runs=runs)
        try:
            return self._bring_tests(candidate)
        except (InputError, SyntaxError) as error:
            return Candidate(edits, program, str(error))

    def are_recorded(self, tests: Iterable[TestId]) -> bool:
        """If so, even a mere fix may fail them, since they may have recorded the very bug."""
        return all(is_recorded(self.start.text(test.unit, test.path)) for test in tests)

    def find_ran(self, unit: str, path: str) -> set[int]:
        """The lines of an old file that the old tests reach."""
        return self.baseline(unit).lines.get(path, set())

    def list_edited(self, new: Program, old: Program | None = None) -> list[tuple[str, str]]:
        """The unit and the path of each file that differs from the start, or from `old`."""
        old = old or self.start
        pairs = ((unit, old.snapshots[unit].files, new.snapshots[unit].files) for unit in self.goal.units)
        return [(unit, path) for unit, was, now in pairs for path in now if was.get(path) != now[path]]

    def list_edited_code(self, new: Program) -> list[tuple[str, str]]:
        return [
            (unit, path) for unit, path in self.list_edited(new) if path in new.snapshots[unit].code_paths
        ]

    def run_some(
        self, program: Program, tests: Iterable[TestId], *, trace: bool = True
    ) -> dict[str, TestRun]:
        """By unit. A file that could not be imported stands for all its tests."""
        chosen: dict[str, list[str]] = {}
        for test in sorted(tests):
            meant = list_all(program, [test.unit]) if test.name == IMPORT else [test]
            chosen.setdefault(test.unit, []).extend(each.id for each in meant if each.path == test.path)
        return {unit: self._run(program, unit, ids, trace=trace) for unit, ids in chosen.items()}

    def _bring_tests(self, candidate: Candidate) -> Candidate:
        """Puts the edit's own tests in, and runs them."""
        goal, program, home = self.goal, candidate.program, (self.unit, self.home)
        code = next((edit.tests for edit in reversed(candidate.edits) if edit.tests), "")
        edited = self.list_edited_code(program)
        home = edited[0] if edited and home not in edited else home
        program, written, rewritten = update_tests(program, candidate.outdated, code, home, goal.test_author)
        for test in sorted(rewritten):
            candidate.outdated.setdefault(test, "A helper that it uses was rewritten.")
        for unit, run in self.run_some(program, written | rewritten).items():
            candidate.mistaken |= list_failures(unit, run.cases)
            candidate.runs.setdefault(unit, []).append(run)
        is_lost = any(test.name == IMPORT for test in candidate.mistaken)
        if candidate.mistaken and (is_lost or not self.wanted or goal.test_author != "model"):
            report = report_failures([*candidate.mistaken.values()])
            return replace(candidate, problem=render_template("change.own_tests", report=report))

        program, old = drop_tests(program, candidate.mistaken), rename_all(self.start, goal, candidate.edits)
        for unit, path in self.list_edited(program):
            program, replaced = sign_doctests(old, program, unit, path, goal.test_author)
            for test in replaced:
                candidate.outdated.setdefault(test, "Its examples were rewritten.")
        return replace(candidate, program=program)

    def _find_named(self) -> set[TestId]:
        """The old tests that the goal wants to pass. A skipped one cannot be asked to."""
        found = set()
        for name in self.goal.wanted:
            path, _, test = name.partition("[")[0].partition("::")
            in_file = (case for case in self.cases if case.path == path)
            meant = [
                c for c in in_file if not test or c.name == IMPORT or f"{c.test}::".startswith(f"{test}::")
            ]
            if not meant:
                raise InputError(f"{name} names no test.", "Name it as pytest does: FILE or FILE::TEST.")
            found |= {TestId(self.unit, path, case.test) for case in meant if not case.skipped}
        return found

    def _find_retired(self, failed: Failures) -> dict[TestId, str]:
        """Of several tests with one name, only those that fail are plainly meant."""
        found: list[TestId] = []
        for name in self.goal.retire:
            tests = [test for test in list_all(self.before, self.goal.units) if names_test(name, test.name)]
            if not tests:
                raise InputError(f"There is no test named {name} to retire.", "Name it as pytest does.")
            own = [test for test in tests if test.unit == self.unit and self.goal.names]
            tests = [test for test in tests if test.id == name] or own or tests
            homes = {(test.unit, test.id.rpartition("::")[0]) for test in tests}
            found += tests if len(homes) == 1 else failed.keys() & tests
        return dict.fromkeys(found, "You retired it.")

    def _is_declared(self, test: TestId, edits: Sequence[Edit]) -> bool:
        """Whether an edit names it as outdated, brings a replacement, or removes what it uses."""
        if test.name == IMPORT:
            return False
        words = find_test_words(test.path, self.start.text(test.unit, test.path), test.name)
        return test in self.outdated or any(
            any(names_test(each.replace(".", "::"), test.name) or each == test.name for each in edit.outdated)
            or f"def {test.name.rpartition('::')[2]}(" in edit.tests
            or any(each.rpartition(".")[2] in words for each in edit.remove)
            for edit in edits
        )

    def _list_news(self, unit: str, run: TestRun) -> Failures:
        """The failures that are the edit's doing. Each row of a parametrized test counts by itself."""
        if not (failed := [case for case in run.cases if case.failed]):
            return {}
        old = {(case.path, case.name) for case in self.baseline(unit).cases if case.failed}
        return list_failures(
            unit, [c for c in failed if old.isdisjoint([(c.path, c.name), (c.path, IMPORT)])]
        )

    def _find_gap(self, program: Program) -> str:
        for unit, path in self.list_edited(program):

            def is_reached(tripwire: str, unit: str = unit, path: str = path) -> bool:
                trial = self._run(program.with_text(unit, path, tripwire), unit, trace=False)
                return bool(self._list_news(unit, trial))

            if reason := gap(
                self.start.text(unit, path), program.text(unit, path), "the old code", is_reached
            ):
                return reason
        return ""

    def _list_affected(self, program: Program) -> list[str]:
        units = self.goal.units
        places = find_affected(program, units, find_changed(self.before, program, units)) if units[1:] else ()
        touched = {self.unit, *(each[0] for each in (*places, *self.list_edited(program, self.before)))}
        return [unit for unit in units if unit in touched]

    def _select(self, program: Program, unit: str) -> list[str] | None:
        """The tests that the edit can affect, with those that failed before. None for all."""
        edited, code = self.list_edited(program), program.snapshots[unit].code_paths
        if not edited or self.goal.before or any(each != unit or path not in code for each, path in edited):
            return None
        names = find_callers(self.start, program, unit)
        if names is None or any(case.name == IMPORT for case in self.cases):
            return None
        parts = [part for part in list_parts(self.start, [unit]) if (part.owner or part.name) in names]
        rows = {(part.path, row) for part in parts for row in part.rows}
        ids = {case.id for case in self.cases if case.failed or any(x[:2] in rows for x in case.entered)}
        # A test that gets its answer from a cache enters no function.
        sources = list_all(self.start, [unit]).items()
        naming = {test.id for test, source in sources if names.intersection(re.findall(r"\w+", source))}
        return sorted(ids | naming.intersection(case.id for case in self.cases))

    def _run(
        self, program: Program, unit: str, ids: list[str] | None = None, *, trace: bool = True
    ) -> TestRun:
        if unit not in program.snapshots:
            return summarize(())
        run = self.verifier.run_unit(program, unit, ids, trace=trace)
        is_pointed_at = any(case.failed and case.path in self.goal.wanted for case in run.cases)
        return run if ids or is_pointed_at else set_aside(program.snapshots[unit], run)[0]


def list_failures(unit: str, cases: Iterable[Case], or_skipped: Container[str] = ()) -> Failures:
    """The first failing case of each test. For the tests with these ids, a skipped case fails too."""
    found: Failures = {}
    for case in cases:
        if case.failed or case.id in or_skipped:
            found.setdefault(TestId(unit, case.path, case.test), case)
    return found


def check_importable(cases: Sequence[Case]) -> None:
    """If no test can even start, nothing has been checked, and that must not pass for success."""
    if cases and all(case.missing or (case.name == IMPORT and case.failed) for case in cases):
        raise SandboxError(
            f"No test can run. {cases[0].path}:\n{cases[0].report}",
            "Install what it needs in the project's virtual environment, or name that with --with.",
        ).advising(Advice("allow", tuple(filter(None, [cases[0].missing]))))


def _is_crash(case: Case) -> bool:
    """Whether the code itself broke down, as opposed to giving another answer or raising on purpose."""
    last = case.report.rpartition("\n")[2]
    is_accident = re.match(r"in \S+: (?!raise |assert )", last) and case.error != "AssertionError"
    return case.name == IMPORT or case.error in LIMITS or bool(is_accident)

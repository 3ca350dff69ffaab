"""Tries edits on a goal's files, and says which tests each one breaks, outdates and brings."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cache
from tokenize import TokenError

from ...engine.admission.gaps import gap
from ...engine.admission.old_tests import names_test
from ...engine.admission.selection import set_aside
from ...engine.call.differences import compare_files, list_broken_promises
from ...engine.call.impact import find_affected, find_callers, find_changed
from ...engine.call.probes import find_tested_calls
from ...engine.templates.text import render_template
from ...engine.verifier import Case, TestRun, Verifier
from ...engine.verifier.results import IMPORT, LIMITS, report_failures, summarize
from ...registry.compatibility.changes import Change
from ...registry.errors import InputError, SandboxError
from ...registry.source.syntax import outline, walk_statements
from ...registry.units.doctests import find_doctests
from ...registry.units.parts import Part, list_parts, with_text
from ...registry.units.program import Program
from ...registry.units.references import find_mentions, is_certain
from ...registry.units.test_files import index_tests, pick_tests
from .edit import Edit, apply_code, apply_renames, find_part
from .editing_tests import add_given, drop_tests, find_contradicted, list_all, read_source, update_tests
from .goal import Goal, Revised, TestId
from .proposal import Conflict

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
    model: str = ""

    @property
    def is_clean(self) -> bool:
        return not (self.problem or self.broken or self.mistaken)


class Bench:
    """Runs the tests once on the old files. `failing` are those that the change is to make pass."""

    def __init__(self, verifier: Verifier, goal: Goal) -> None:
        self._verifier, self.goal = verifier, goal
        self.before, self.unit = goal.before or goal.program, goal.units[0]
        self.baseline = cache(lambda unit: self._run(self.before, unit))
        self.home = next(iter(goal.paths), "") or goal.program.snapshots[self.unit].code_paths[0]
        if (cases := self.baseline(self.unit).cases) and all(case.missing for case in cases):
            hint = "Install it in the project's virtual environment, or name it with --with."
            raise SandboxError(f"No test can run: {cases[0].missing} is not available.", hint)
        failed = _list_failures(self.unit, self.baseline(self.unit))
        self.retired = self._find_retired(failed)
        self.start, self._given = add_given(goal, self.home)
        outdated = find_contradicted(goal.program, goal.units, goal.tests) | self.retired
        self.outdated = {test: why for test, why in outdated.items() if test not in self._given}
        """The tests that are known to go, whatever the edit."""
        if not (goal.words or goal.tests or goal.wanted or goal.retire):
            named = {test for test, case in failed.items() if not case.unable}
        else:
            named = self._find_named()
        named -= self.outdated.keys()
        self.failing: Failures = {test: case for test, case in failed.items() if test in named}
        self.cases = list(self.baseline(self.unit).cases)
        for unit, run in self._run_some(self.start, self._given).items():
            self.failing |= _list_failures(unit, run)
            self.cases += run.cases
        self.wanted = self._given | named

    def judge(self, edits: Sequence[Edit], shown: Sequence[Part] = ()) -> Candidate:
        """Carries the edits out one after another. `shown` are the parts that their author has read."""
        program = self.start
        try:
            for edit in edits:
                self._check_renames(program, edit)
                program = apply_code(apply_renames(program, self.goal, edit), self.goal, edit, shown)
        except InputError as error:
            return Candidate(edits, program, str(error))
        except (SyntaxError, TokenError) as error:
            return Candidate(edits, program, render_template("change.not_python", problem=error.args[0]))
        return self.judge_files(Candidate(edits, program))

    def judge_files(self, candidate: Candidate) -> Candidate:
        """For a candidate whose code is in place."""
        edits, program = candidate.edits, candidate.program
        if edits and not self.goal.before and not self.list_edited(program):
            return replace(candidate, problem=render_template("change.same"), failed=self.failing)
        for unit, run in self._run_some(program, self.wanted, trace=False).items():
            if failed := _list_failures(unit, run, skipped=True):
                return replace(candidate, problem=report_failures([*failed.values()]), failed=failed)
        if reason := self._find_gap(program):
            return replace(candidate, problem=reason)
        runs = {
            unit: [self._run(program, unit, self._select(program, unit))]
            for unit in self._list_affected(program)
        }
        failed = {test: case for unit in runs for test, case in self._list_news(unit, runs[unit][0]).items()}
        crashes = [
            case for test, case in failed.items() if _is_crash(case) and not self._is_declared(test, edits)
        ]
        broken = {test: case for test, case in failed.items() if not self._is_declared(test, edits)}
        if crashes or (broken and not (self.goal.words or self.goal.tests)):
            return replace(
                candidate, problem=report_failures([*broken.values()]), failed=broken, broken=broken
            )
        outdated = {test: case.report for test, case in failed.items()} | self.outdated
        try:
            return self._bring_tests(replace(candidate, outdated=outdated, broken=broken, runs=runs))
        except (InputError, SyntaxError) as error:
            return replace(candidate, problem=str(error))

    def finish(self, candidate: Candidate, more_tests: str = "") -> Revised:
        """Compares the candidate with the old files. `more_tests` holds further calls to try on both."""
        goal, program, old = self.goal, candidate.program, self.before
        renamed = tuple(pair for edit in candidate.edits for pair in edit.rename)
        for edit in candidate.edits:
            # A rename by itself changes no answer, so the comparison starts after it.
            old = _try_renames(old, goal, edit)

        def list_reached(unit: str) -> Mapping[str, set[int]]:
            lines = [run.lines for run in candidate.runs.get(unit, ())]
            return {path: set().union(*(x.get(path, ()) for x in lines)) for each in lines for path in each}

        reached = (lambda unit: self.baseline(unit).lines), list_reached
        effects = compare_files(self._verifier, old, program, goal.units, reached, more_tests)
        reasons = {was: (Change("major", f"it is now {now}"),) for was, now in renamed}
        effects = replace(effects, changes=self._raise_bumps(effects.changes, candidate) | reasons)
        asked = [file.code for file in goal.tests] + [self._quote(test) for test in self.wanted - self._given]
        unasked = [
            each
            for name, found in effects.differences.items()
            for covered in [find_tested_calls(asked, name.rpartition(".")[2])]
            for each in list_broken_promises(found)
            if each.call not in covered
        ]
        outdated = {
            test: Conflict(
                self._name_subject(test, effects.changes), _name(test), why, read_source(program, test)
            )
            for test, why in candidate.outdated.items()
        }
        is_users = [t for t in outdated if self.before.snapshots[t[0]].author_of(t[1]) != "model"]
        conflicts = tuple(outdated[test] for test in is_users if test not in self.retired)
        excused = {
            unit: tuple(id_ for (_, id_) in _list_failures(unit, runs[0]) if (unit, id_) not in outdated)
            for unit, runs in candidate.runs.items()
        }
        snapshots = {unit: program.snapshots[unit].edit(not_passing=ids) for unit, ids in excused.items()}
        removes = any(edit.remove for edit in candidate.edits)
        cases = (case for runs in candidate.runs.values() for run in runs for case in run.cases)
        shows_nothing = effects.bump in ("", "patch") and not (
            self.wanted or goal.signature or outdated or any(effects.differences.values())
        )
        is_untested = candidate.model and (shows_nothing or not any(case.passed for case in cases))
        return Revised(
            Program(program.snapshots | snapshots),
            effects,
            candidate.model,
            tuple(outdated.values()),
            conflicts,
            tuple(id_ for ids in excused.values() for id_ in ids),
            tuple(unasked),
            bool(conflicts or unasked or effects.unseen or candidate.broken or removes or is_untested),
            renamed,
            tuple(outdated),
            tuple(candidate.runs),
        )

    def count_lines(self, program: Program) -> tuple[int, int]:
        """How many lines of the old code are gone, and how many are new."""
        gone = fresh = 0
        for unit, path in self.list_edited(program):
            if path in program.snapshots[unit].code_paths:
                lines = (each.snapshots[unit].text(path).split("\n") for each in (self.start, program))
                for tag, start, end, low, high in SequenceMatcher(None, *lines, autojunk=False).get_opcodes():
                    gone, fresh = (
                        (gone + end - start, fresh + high - low) if tag != "equal" else (gone, fresh)
                    )
        return gone, fresh

    def _bring_tests(self, candidate: Candidate) -> Candidate:
        """Puts the edit's own tests in, and runs them."""
        code = next((edit.tests for edit in reversed(candidate.edits) if edit.tests), "")
        edited = [
            (u, p) for u, p in self.list_edited(candidate.program) if p in self.start.snapshots[u].code_paths
        ]
        home = (self.unit, self.home) if not edited or (self.unit, self.home) in edited else edited[0]
        author = self.goal.test_author
        program, written = update_tests(candidate.program, candidate.outdated, code, home, author)
        for test in written - candidate.outdated.keys():
            if read_source(candidate.program, test):
                candidate.outdated[test] = "A helper that it uses was rewritten."
        for unit, run in self._run_some(program, written).items():
            candidate.mistaken |= _list_failures(unit, run)
            candidate.runs.setdefault(unit, []).append(run)
        is_lost = any(case.name == IMPORT for case in candidate.mistaken.values())
        if candidate.mistaken and (is_lost or not self.wanted or author != "model"):
            report = report_failures([*candidate.mistaken.values()])
            return replace(candidate, problem=render_template("change.own_tests", report=report))
        program = self._note_doctests(drop_tests(program, candidate.mistaken), candidate)
        return replace(candidate, program=program)

    def _note_doctests(self, program: Program, candidate: Candidate) -> Program:
        """A doctest that now shows another result has been replaced, like any other test."""
        for unit, path in self.list_edited(program):
            old = _try_renames(self.start, self.goal, *candidate.edits).snapshots[unit].text(path)
            was, snapshot = find_doctests(path, old), program.snapshots[unit]
            for name, doctest in find_doctests(path, snapshot.text(path)).items():
                is_kept = name in was and was[name].examples.items() <= doctest.examples.items()
                if name in was and not is_kept:
                    candidate.outdated.setdefault((unit, f"{path}::{name}"), "Its examples were rewritten.")
                if not is_kept:
                    snapshot = snapshot.edit(
                        authors=snapshot.authors | {f"{path}::{name}": self.goal.test_author}
                    )
            program = Program(program.snapshots | {unit: snapshot})
        return program

    def _find_named(self) -> set[TestId]:
        """The old tests that the goal wants to pass. A skipped one cannot be asked to."""
        cases, found = self.baseline(self.unit).cases, set()
        for name in self.goal.wanted:
            path, _, test = name.partition("[")[0].partition("::")
            meant = [
                case
                for case in cases
                if case.path == path
                and (test in ("", case.test) or case.name == IMPORT or case.test.startswith(f"{test}::"))
            ]
            if not meant:
                raise InputError(f"{name} names no test.", "Name it as pytest does: FILE or FILE::TEST.")
            found |= {(self.unit, case.id) for case in meant if not case.skipped}
        return found

    def _find_retired(self, failed: Failures) -> dict[TestId, str]:
        """Of several tests with one name, only those that fail are plainly meant."""
        found = []
        for name in self.goal.retire:
            tests = [t for t in list_all(self.before, self.goal.units) if names_test(name, _name(t))]
            if not tests:
                raise InputError(f"There is no test named {name} to retire.", "Name it as pytest does.")
            own = [t for t in tests if t[0] == self.unit and self.goal.names]
            tests = [t for t in tests if t[1] == name] or own or tests
            found += (
                tests
                if len({(unit, x.rpartition("::")[0]) for unit, x in tests}) == 1
                else failed.keys() & tests
            )
        return dict.fromkeys(found, "You retired it.")

    def _is_declared(self, test: TestId, edits: Sequence[Edit]) -> bool:
        """Whether the edit names it as outdated, brings a replacement, or removes what it uses."""
        path, _, name = test[1].partition("::")
        if name == IMPORT:
            return False
        text = self.start.snapshots[test[0]].text(path)
        doctest = find_doctests(path, text).get(name)
        words = doctest.words if doctest else index_tests(text).find_words(name)
        return test in self.outdated or any(
            any(names_test(each.replace(".", "::"), name) or each == name for each in edit.outdated)
            or f"def {name.rpartition('::')[2]}(" in edit.tests
            or any(each.rpartition(".")[2] in words for each in edit.remove)
            for edit in edits
        )

    def _list_news(self, unit: str, run: TestRun) -> Failures:
        """The failures that are the edit's doing. Each row of a parametrized test counts by itself."""
        cases = [case for case in run.cases if case.failed]
        old = (
            {(case.path, case.name) for case in self.baseline(unit).cases if case.failed} if cases else set()
        )
        fresh = [case for case in cases if old.isdisjoint([(case.path, case.name), (case.path, IMPORT)])]
        return _list_failures(unit, summarize(fresh))

    def _check_renames(self, program: Program, edit: Edit) -> None:
        """`x.name` is taken for the method only where a test runs it, and so would notice a mistake."""
        parts = (find_part(program, self.goal, old) for old, _ in edit.rename if "." in old)
        for method in (part for part in parts if part.owner):
            for file in find_mentions(program, self.goal.units, method):
                ran = self.baseline(file.unit).lines.get(file.path, ())
                starts = [x.lineno for x in walk_statements(outline(file.text)) if isinstance(x, ast.stmt)]
                rows = [getattr(node, "lineno", 0) for node in file.nodes if not is_certain(node, method)]
                unsure = [row for row in rows if max(x for x in starts if x <= row) not in ran]
                if unsure and not program.snapshots[file.unit].is_for_tests(file.path):
                    problem = f"No test runs {file.path}:{unsure[0]}, so it may not mean {method.name} there."
                    raise InputError(problem, "Give that line a test, or ask for it in words, with `change`.")

    def _find_gap(self, program: Program) -> str:
        for unit, path in self.list_edited(program):

            def is_reached(tripwire: str, unit: str = unit, path: str = path) -> bool:
                trial = self._run(with_text(program, unit, path, tripwire), unit, trace=False)
                return bool(self._list_news(unit, trial))

            old, new = (each.snapshots[unit].text(path) for each in (self.start, program))
            if reason := gap(old, new, "the old code", is_reached):
                return reason
        return ""

    def _raise_bumps(
        self, changes: Mapping[str, tuple[Change, ...]], candidate: Candidate
    ) -> dict[str, tuple[Change, ...]]:
        """Once a test is outdated, the old promise is void, also for callers that now answer differently."""
        raised = dict(changes)
        for test in candidate.outdated if candidate.edits else ():
            if (name := self._name_subject(test, changes)) in changes:
                raised[name] = (
                    Change("major", f"the old test `{_name(test)}` no longer holds"),
                    *raised[name],
                )
        for name, found in raised.items() if raised != changes else ():
            answers = [replace(x, bump="major") if x.text.startswith("it answers") else x for x in found]
            raised[name] = tuple(sorted(answers, key=lambda each: each.bump))
        return raised

    def _name_subject(self, test: TestId, changes: Iterable[str]) -> str:
        """The definition that a test is about: the last of the affected ones that it mentions."""
        words = set(re.findall(r"\w+", f"{_name(test)} {read_source(self.before, test)}"))
        names = [name for name in changes if name.rpartition(".")[2] in words]
        return next(iter([*reversed(names), *self.goal.names]), test[1].partition("::")[0])

    def _quote(self, test: TestId) -> str:
        path, _, name = test[1].partition("::")
        pattern = re.compile(rf"def {re.escape(name.rpartition('::')[2]) if name != IMPORT else 'test'}")
        return pick_tests(self.start.snapshots[test[0]].text(path), pattern)

    def list_edited(self, new: Program, old: Program | None = None) -> list[tuple[str, str]]:
        """The unit and the path of each file that differs from the start, or from `old`."""
        old = old or self.start
        pairs = ((unit, old.snapshots[unit].files, new.snapshots[unit].files) for unit in self.goal.units)
        return [(unit, path) for unit, was, now in pairs for path in now if was.get(path) != now[path]]

    def _list_affected(self, program: Program) -> list[str]:
        units = self.goal.units
        places = find_affected(program, units, find_changed(self.before, program, units)) if units[1:] else ()
        touched = {self.unit, *(each[0] for each in (*places, *self.list_edited(program, self.before)))}
        return [unit for unit in units if unit in touched]

    def _select(self, program: Program, unit: str) -> list[str] | None:
        """The tests that the edit can affect, with those that failed before. None for all."""
        edited, snapshot = self.list_edited(program), program.snapshots[unit]
        is_code_alone = all(each == unit and path in snapshot.code_paths for each, path in edited)
        if not edited or not is_code_alone or self.goal.before:
            return None
        names = find_callers(self.start, program, unit)
        if names is None or any(case.name == IMPORT for case in self.cases):
            return None
        parts = [part for part in list_parts(self.start, [unit]) if (part.owner or part.name) in names]
        rows = {(part.path, row) for part in parts for row in part.rows}
        ids = {case.id for case in self.cases if case.failed or any(x[:2] in rows for x in case.entered)}
        # A test that gets its answer from a cache enters no function.
        known = {case.id for case in self.cases}
        for (_, id_), source in list_all(self.start, [unit]).items():
            ids |= {id_} & known if names.intersection(re.findall(r"\w+", source)) else set()
        return sorted(ids)

    def _run_some(
        self, program: Program, tests: Iterable[TestId], *, trace: bool = True
    ) -> dict[str, TestRun]:
        """A file that could not be imported stands for all its tests."""
        chosen: dict[str, list[str]] = {}
        for unit, id_ in sorted(tests):
            whole = [each for _, each in list_all(program, [unit])] if id_.endswith(IMPORT) else [id_]
            chosen.setdefault(unit, []).extend(x for x in whole if x.startswith(id_.removesuffix(IMPORT)))
        return {unit: self._run(program, unit, ids, trace=trace) for unit, ids in chosen.items()}

    def _run(
        self, program: Program, unit: str, ids: Sequence[str] | None = None, *, trace: bool = True
    ) -> TestRun:
        if unit not in program.snapshots:
            return summarize(())
        run = self._verifier.run_unit(program, unit, ids, trace=trace)
        is_pointed_at = any(case.failed and case.path in self.goal.wanted for case in run.cases)
        return run if ids or is_pointed_at else set_aside(program.snapshots[unit], run)[0]


def _list_failures(unit: str, run: TestRun, *, skipped: bool = False) -> Failures:
    """The first failing case of each test. With `skipped`, a test that did not run has failed too."""
    passed = {case.id for case in run.cases if case.passed}
    cases = (case for case in reversed(run.cases) if case.failed or (skipped and case.id not in passed))
    return dict(reversed({(unit, case.id): case for case in cases}.items()))


def _is_crash(case: Case) -> bool:
    """Whether the code itself broke down, as opposed to giving another answer or raising on purpose."""
    last = case.report.rpartition("\n")[2]
    is_accident = re.match(r"in \S+: (?!raise |assert )", last) and case.error != "AssertionError"
    return case.name == IMPORT or case.error in LIMITS or bool(is_accident)


def _name(test: TestId) -> str:
    return test[1].partition("::")[2]


def _try_renames(program: Program, goal: Goal, *edits: Edit) -> Program:
    try:
        for edit in edits:
            program = apply_renames(program, goal, edit)
    except InputError:
        pass
    return program

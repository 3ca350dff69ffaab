"""Decides whether a green run means anything."""

import ast
import contextlib

from ...registry.component import Author
from ...registry.source.syntax import parse
from ..templates.text import render_template
from . import lint, standins
from .lint import Weakness
from .results import SANDBOX
from .trial import Trial


def judge(trial: Trial) -> tuple[str, str, bool]:
    """The fault, the report, and whether the user's tests exercise the subject."""
    subject, run, by_model = trial.subject, trial.run, _Tests(trial, "model")

    def refuse(fault: str, weakness: Weakness) -> tuple[str, str, bool]:
        return fault, render_template(f"gates.{weakness[0]}", name=subject.name, detail=weakness[1]), False

    if any(case.error == SANDBOX for case in run.cases):
        return SANDBOX, run.report, False
    if run.failures:
        has_exited = any(case.error in ("exit", "Exit", "SystemExit") for case in by_model.cases)
        if has_exited and (weakness := lint.ends_the_run(by_model.parse())):
            return refuse("tests", weakness)
        return run.limit or "code", run.report, False

    if any(case.always_equal for case in run.cases):
        if subject.model or by_model.suites:
            return refuse("code", ("always_equal", ""))
    elif _Tests(trial, "user").exercise_subject():
        return "", "", True
    elif _Tests(trial, "export").exercise_subject():
        return "", "", False
    if by_model.suites and (weakness := by_model.find_weakness()):
        return refuse("tests", weakness)
    return ("", "", False) if run.passed else ("tests", run.report, False)


class _Tests:
    """Those that one author wrote."""

    def __init__(self, trial: Trial, author: Author) -> None:
        self._trial, self._subject = trial, trial.subject
        self.suites = [each for each in trial.suites if each.author == author]
        self.cases = [case for case in trial.run.cases if trial.suites[case.suite].author == author]

    def parse(self) -> list[ast.Module]:
        trees = []
        for suite in self.suites:
            with contextlib.suppress(SyntaxError):  # The run has reported it.
                trees.append(parse(suite.code))
        return trees

    def exercise_subject(self) -> bool:
        return any(case.passed for case in self.cases) and not self._find_hidden() and not self._find_idle()

    def find_weakness(self) -> Weakness | None:
        """Stricter than `exercise_subject`, as it is for a model's tests."""
        if not self.cases:
            return "no_tests", ""
        if skipped := next((case.name for case in self.cases if case.skipped), None):
            return "skipped", skipped
        trees = self.parse()
        return (
            self._find_hidden()
            or lint.hiding(trees, self._subject)
            or lint.emptiness(trees, self._subject)
            or self._find_idle()
        )

    def _find_hidden(self) -> Weakness | None:
        for case in self.cases:
            is_on_purpose = "aises(AssertionError" in self._subject.suites[case.suite].code
            if case.passed and case.swallowed and not is_on_purpose:
                return "swallowed", case.swallowed
        return None

    def _find_idle(self) -> Weakness | None:
        """Why they would also pass on something that is plainly not the subject, if they would."""
        trial = self._trial
        hollow = standins.hollow(trial.source, trial.tree, self._subject.names)
        if not (failure := trial.find_failure(hollow, self.suites)):
            return lint.likely_cause(self.parse(), self._subject)
        return ("type_only", "") if not failure.pinned and self._accept_wrong_values() else None

    def _accept_wrong_values(self) -> bool:
        """Replays each call with a wrong result of the right type: far above the real one, then far below."""
        trial, names = self._trial, self._subject.names
        if not standins.plain_functions(trial.tree, names):
            return False
        calls = trial.rerun(trial.conditions, self.suites, record=(self._subject.import_name, names)).returned
        try:
            sides = [{name: [str(pair[side]) for pair in calls[name]] for name in names} for side in (0, 1)]
        except (TypeError, LookupError):
            return False  # Some result has no literal form.
        sources = (standins.replaying(trial.source, trial.tree, answers) for answers in sides)
        return not any(trial.find_failure(source, self.suites) for source in sources)

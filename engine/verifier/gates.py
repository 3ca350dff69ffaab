"""Decides whether a green run means anything."""

import ast
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ...registry.component import Author, Component
from ...registry.source.syntax import parse, statements
from ..sandbox.process import ForkServer
from ..sandbox.wire import Message
from ..templates.text import render_template
from . import lint, standins
from .layout import list_targets
from .lint import Weakness
from .payload import Payload
from .results import SANDBOX, Case
from .suite_run import SuiteRun, SuiteRunner, Target

_REPEAT_SECONDS = 5


class Trial:
    """A subject, the run of all its suites, and the means to run them again on something else.

    `sources` are the code of the subject and of all that it depends on.
    """

    def __init__(
        self, server: ForkServer, payload: Payload, subject: Component, sources: Sequence[str]
    ) -> None:
        self.sources = sources
        self.server = server
        self.payload = payload
        self.subject = subject
        self.path = subject.home[1]
        self.source = payload.snapshot.text(self.path)
        self.suites = list_targets([subject])
        self.run = SuiteRunner(payload, self.suites).run(server)

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.source)

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """Those of the file that are the subject's or its helpers'."""
        names = {name for each in statements(self.subject.source_code, outlined=True) for name in each.binds}
        found = statements(self.source, outlined=True)
        is_own = [each.binds & names or each.text(self.source) in self.subject.source_code for each in found]
        return [node for node, kept in zip(self.tree.body, is_own, strict=True) if kept]

    def affordable_runs(self, fewest: int, most: int) -> int:
        """How often to run the suites for one purpose: slow ones are run less."""
        return max(fewest, min(most, int(_REPEAT_SECONDS / max(self.run.wall, 0.001))))

    def against(self, source: str, suites: Sequence[Target], grace: float = 0.5) -> SuiteRun:
        """Runs `suites` with `source` in the subject's place, under a limit scaled to the clean run.

        Running out of time counts as noticing, so a gate needs more `grace` than a mere figure does.
        """
        payload = self.payload.hurried(grace + 4 * self.run.cpu, 1 + 4 * (grace + self.run.wall))
        return SuiteRunner(payload.with_file(self.path, source), suites, first_failure=True).run(self.server)

    def suites_by(self, author: Author) -> list[Target]:
        return [suite for suite in self.suites if self.subject.suites[suite.index].author == author]

    def cases_by(self, author: Author) -> list[tuple[Case, Message]]:
        pairs = zip(self.run.cases, self.run.outcomes, strict=True)
        return [pair for pair in pairs if self.subject.suites[pair[0].suite].author == author]


def judge(trial: Trial) -> tuple[str, str, bool]:
    """The fault, the report, and whether the user's tests exercise the subject."""
    subject, summary = trial.subject, trial.run.summary()
    if any(case.error == SANDBOX for case in trial.run.cases):
        return SANDBOX, summary.report, False
    if trial.run.failures:
        stopped = any(case.error in ("exit", "Exit", "SystemExit") for case, _ in trial.cases_by("model"))
        if stopped and (weakness := lint.ends_the_run(_trees(trial.suites_by("model")))):
            return "tests", _say(weakness, subject), False
        return summary.limit or "code", summary.report, False

    cheats = any(outcome.get("always_equal") for outcome in trial.run.outcomes)
    if cheats and (subject.model or trial.suites_by("model")):
        return "code", _say(("always_equal", ""), subject), False
    if not cheats and _exercises(trial, "user"):
        return "", "", True
    if not cheats and _exercises(trial, "export"):
        return "", "", False
    if trial.suites_by("model") and (weakness := _model_weakness(trial)):
        return "tests", _say(weakness, subject), False
    return ("", "", False) if summary.passed else ("tests", summary.report, False)


def _exercises(trial: Trial, author: Author) -> bool:
    passed = any(case.passed for case, _ in trial.cases_by(author))
    return passed and not _swallowed(trial, author) and not _idle(trial, author)


def _swallowed(trial: Trial, author: Author) -> Weakness | None:
    for case, outcome in trial.cases_by(author):
        on_purpose = "aises(AssertionError" in trial.subject.suites[case.suite].code
        if case.passed and outcome.get("swallowed") and not on_purpose:
            return "swallowed", str(outcome["swallowed"])
    return None


def _model_weakness(trial: Trial) -> Weakness | None:
    cases, trees = trial.cases_by("model"), _trees(trial.suites_by("model"))
    if not cases:
        return "no_tests", ""
    if skipped := next((case.name for case, _ in cases if case.skipped), None):
        return "skipped", skipped
    return (
        _swallowed(trial, "model")
        or lint.hiding(trees, trial.subject)
        or lint.emptiness(trees, trial.subject)
        or _idle(trial, "model")
    )


def _idle(trial: Trial, author: Author) -> Weakness | None:
    """Why an author's tests would also pass on something that is plainly not the subject, if they would."""
    suites, subject = trial.suites_by(author), trial.subject
    hollow = trial.against(standins.hollow(trial.source, trial.tree, subject.names), suites)
    if not hollow.failures:
        return lint.likely_cause(_trees(suites), subject)
    if not hollow.outcomes[-1].get("pinned") and _accept_wrong_values(trial, suites):
        return "type_only", ""
    return None


def _accept_wrong_values(trial: Trial, suites: Sequence[Target]) -> bool:
    """Replays each call with a wrong result of the right type: far above the real one, then far below."""
    names = trial.subject.names
    if not standins.plain_functions(trial.tree, names):
        return False
    recorder = SuiteRunner(
        trial.payload, suites, first_failure=True, record=(trial.subject.import_name, names)
    )
    results: Any = recorder.run(trial.server).results
    try:
        variants = [_answers(results, names, side) for side in (0, 1)]
    except (TypeError, LookupError):
        return False  # Some result has no literal form.
    for answers in variants:
        if trial.against(standins.replaying(trial.source, trial.tree, answers), suites).failures:
            return False
    return True


def _answers(results: Any, names: Sequence[str], side: int) -> dict[str, list[str]]:
    answers = {}
    for name in names:
        answers[name] = [str(pair[side]) for pair in results[name]]
    return answers


def _trees(suites: Sequence[Target]) -> list[ast.Module]:
    trees = []
    for suite in suites:
        try:
            trees.append(parse(suite.code))
        except SyntaxError:
            continue  # The run has reported it.
    return trees


def _say(weakness: Weakness, subject: Component) -> str:
    return render_template(f"gates.{weakness[0]}", name=subject.name, detail=weakness[1])

"""Runs passing tests again under conditions that should make no difference."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from ...registry.component import Doubt
from ...registry.source.syntax import outline
from ..sandbox.pool import ServerPool
from ..templates.text import render_template
from .gates import Trial
from .payload import Conditions
from .results import LIMITS, SANDBOX, Case
from .suite_run import SuiteRunner

Cause = Literal["chance", "date", "order", "hashing"]

_MOST_RANDOM_SEEDS, _MOST_HASH_SEEDS, _MOST_DATES = 20, 5, 7
# Seven of these pass through the days of the week and the hours of the day, into another year.
_DATE_STEP = (57 * 24 * 60 + 205) * 60

# Names that show what code may be sensitive to. One too many costs only time.
_CHANCE = {"random", "secrets", "uuid", "urandom", "getrandom", "tempfile", "threading", "concurrent"}
_CALENDAR = {"time", "datetime", "today", "now", "utcnow"}
_HASHING = {"set", "frozenset", "hash", "__hash__"}
# These clocks cannot be moved, and right code may compare them with the one that can.
_OTHER_CLOCKS = {
    *("st_mtime", "st_ctime", "st_atime", "st_mtime_ns", "st_ctime_ns", "st_atime_ns", "st_birthtime"),
    *("getmtime", "getctime", "getatime", "sqlite3", "datetime64"),
}

_CIRCUMSTANCES: dict[Cause, str] = {
    "chance": "passes only by chance",
    "date": "fails on another date",
    "order": "fails when the tests run in another order",
    "hashing": "depends on the order of a set, or on hash(), and fails under another hash seed",
}


@dataclass(frozen=True)
class Flake:
    """A test that passed in one run, as it failed in another."""

    cause: Cause
    case: Case

    def fault(self, trial: Trial) -> str:
        """Empty if the code and the test are both the user's, as those are never refused for it."""
        subject = trial.subject
        if subject.suites[self.case.suite].author != "model":
            return "code" if subject.model else ""
        # Code may be meant to use chance, the date or state, but never to pass on the order of a set.
        leaks_order = self.cause == "hashing" and _names(trial.subject.source_code) & _HASHING
        return "code" if subject.model and leaks_order else "tests"

    def report(self, trial: Trial) -> str:
        advice = render_template(f"gates.{self.cause}_{self.fault(trial)}", name=trial.subject.name)
        failure = self.case.report.replace("\n", "\n  ")
        return f"{self._headline()}: {failure}\n{advice}"

    def doubt(self) -> Doubt:
        return Doubt("unstable", f"{self._headline()}: " + "; ".join(self.case.report.split("\n")))

    def _headline(self) -> str:
        return f"{self.case.name[:80]} {_CIRCUMSTANCES[self.cause]}"


def find(trial: Trial, pool: ServerPool) -> Flake | None:
    """Changes one thing at a time. Chance goes first, as it could fail any of the later runs."""
    names = _names_in(trial)
    for cause, conditions in _variations(trial, names):
        runner = SuiteRunner(trial.payload.under(conditions), trial.suites, first_failure=True)
        if failures := runner.run(trial.server).failures:
            return Flake(cause, failures[0])
    # Each seed takes a server of its own, so code that shows no set meets just one.
    seeds = trial.affordable_runs(2, _MOST_HASH_SEEDS) if names & _HASHING else 1
    for seed in range(1, seeds + 1):
        run = pool.use(
            lambda server: SuiteRunner(trial.payload, trial.suites, first_failure=True).run(server), seed
        )
        if run.failures:
            return Flake("hashing", run.failures[0])
    return None


def makes_sets(source: str) -> bool:
    return bool(_names(source) & _HASHING)


def find_passing_seed(failed: Trial) -> Trial | None:
    """A trial that passes with other random numbers, so a coin toss gets one verdict however it falls."""
    is_hopeless = any(case.error in (*LIMITS, SANDBOX) for case in failed.run.failures)
    if is_hopeless or not _names_in(failed) & _CHANCE:
        return None
    for conditions in _other_random_seeds(failed):
        trial = Trial(failed.server, failed.payload.under(conditions), failed.subject, failed.sources)
        if not trial.run.failures:
            return trial
    return None


def _variations(trial: Trial, names: set[str]) -> Iterator[tuple[Cause, Conditions]]:
    usual = trial.payload.conditions
    if names & _CHANCE:
        for conditions in _other_random_seeds(trial):
            yield "chance", conditions
    if names & _CALENDAR and not names & _OTHER_CLOCKS:
        for nearer in range(trial.affordable_runs(1, _MOST_DATES)):
            yield "date", replace(usual, seconds_ahead=(_MOST_DATES - nearer) * _DATE_STEP)
    if len(trial.run.cases) > 1:
        yield "order", replace(usual, backwards=True)


def _other_random_seeds(trial: Trial) -> list[Conditions]:
    count = trial.affordable_runs(3, _MOST_RANDOM_SEEDS)
    return [Conditions(random_seed=seed) for seed in range(1, count + 1)]


def _names_in(trial: Trial) -> set[str]:
    names: set[str] = set()
    for source in (*trial.sources, *(suite.code for suite in trial.suites)):
        names |= _names(source)
    return names


@lru_cache(maxsize=256)
def _names(source: str) -> frozenset[str]:
    """The names, attributes and modules that the source mentions, with "set" for any way to make one."""
    try:
        tree = outline(source)
    except SyntaxError:
        return frozenset()  # The run has reported it.
    names: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name):
                names.add(name)
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
                names.update(name.split("."))
            case ast.Set() | ast.SetComp():
                names.add("set")
            case ast.BinOp() if _is_dict_view(node.left) or _is_dict_view(node.right):
                names.add("set")
    return frozenset(names)


def _is_dict_view(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("keys", "items")

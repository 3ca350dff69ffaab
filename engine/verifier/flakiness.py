"""Runs passing tests again under conditions that should make no difference."""

import ast
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from ...registry.component import Component, Doubt
from ...registry.source.syntax import outline
from ..templates.text import render_template
from .payload import Conditions
from .results import LIMITS, SANDBOX, Case
from .trial import Trial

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

_CIRCUMSTANCES = {
    "chance": "passes only by chance",
    "date": "fails on another date",
    "order": "fails when the tests run in another order",
    "hashing": "depends on the order of a set, or on hash(), and fails under another hash seed",
}


@dataclass(frozen=True)
class Flake:
    """A test that passed in one run, as it failed in another."""

    cause: str
    case: Case

    def fault(self, subject: Component) -> str:
        """Empty if the code and the test are both the user's, as those are never refused for it."""
        if subject.suites[self.case.suite].author != "model":
            return "code" if subject.model else ""
        # Code may be meant to use chance, the date or state, but never to pass on the order of a set.
        leaks_order = self.cause == "hashing" and _names(subject.source_code) & _HASHING
        return "code" if subject.model and leaks_order else "tests"

    def report(self, subject: Component) -> str:
        advice = render_template(f"gates.{self.cause}_{self.fault(subject)}", name=subject.name)
        failure = self.case.report.replace("\n", "\n  ")
        return f"{self._headline()}: {failure}\n{advice}"

    def doubt(self) -> Doubt:
        return Doubt("unstable", f"{self._headline()}: " + "; ".join(self.case.report.split("\n")))

    def _headline(self) -> str:
        return f"{self.case.name[:80]} {_CIRCUMSTANCES[self.cause]}"


def find(trial: Trial, hash_seeds: int = _MOST_HASH_SEEDS) -> Flake | None:
    """Each rerun changes several things at once. Only after a failure are they changed one at a time."""
    names, afford = _list_names(trial), trial.count_affordable_runs
    is_dated = names & _CALENDAR and not names & _OTHER_CLOCKS
    random_seeds = _list_random_seeds(trial)
    dates = [(_MOST_DATES - nearer) * _DATE_STEP for nearer in range(afford(1, _MOST_DATES)) if is_dated]
    orders = [True] if len(trial.run.cases) > 1 else []
    # Each seed takes a server of its own, so code that shows no set meets just one.
    hashes = range(1, afford(2, hash_seeds) + 1) if names & _HASHING else [1]

    mixed = [
        Conditions(seed, ahead, bool(backwards), hash_seed)
        for seed, ahead, backwards, hash_seed in zip_longest(random_seeds, dates, orders, hashes, fillvalue=0)
    ]
    # The first rerun measures coverage too. If that one fails, it is repeated without the probes.
    left = mixed[1:] if trial.trace(mixed[0]) else mixed
    failure = next((case for conditions in left for case in trial.rerun(conditions).failures), None)
    if failure is None:
        return None
    # Chance goes first, as it could fail any of the later runs.
    single = [("chance", Conditions(random_seed=seed)) for seed in random_seeds]
    single += [("date", Conditions(seconds_ahead=ahead)) for ahead in dates]
    single += [("order", Conditions(backwards=True)) for _ in orders]
    single += [("hashing", Conditions(hash_seed=seed)) for seed in hashes]
    flakes = (Flake(cause, case) for cause, conditions in single for case in trial.rerun(conditions).failures)
    return next(flakes, Flake("chance", failure))


def find_passing_seed(failed: Trial) -> Trial | None:
    """A trial that passes with other random numbers, so a coin toss gets one verdict however it falls."""
    if any(case.error in (*LIMITS, SANDBOX) for case in failed.run.failures):
        return None
    trials = (failed.start_over(Conditions(random_seed=seed)) for seed in _list_random_seeds(failed))
    return next((trial for trial in trials if not trial.run.failures), None)


def _list_random_seeds(trial: Trial) -> range:
    count = trial.count_affordable_runs(3, _MOST_RANDOM_SEEDS) if _list_names(trial) & _CHANCE else 0
    return range(1, count + 1)


def _list_names(trial: Trial) -> set[str]:
    sources = (*trial.sources, *(suite.code for suite in trial.suites))
    return {name for source in sources for name in _names(source)}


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

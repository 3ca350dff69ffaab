"""Chooses the recordings that earn a place: each reaches something new, or catches a mutant that survived."""

import ast
import re
import time
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

from ...registry.source import syntax
from ..verifier import TestRun
from ..verifier.measures import list_goals, list_missed
from ..verifier.mutants import mutants
from ..verifier.observer import Observer, UnloadableError
from .exploring import Explorer
from .recordings import Recording
from .results import Score
from .scripts import Script

_MOST_MUTANTS, _MOST_TRIES, _SECONDS_FOR_MUTANTS = 240, 150, 180


@dataclass(frozen=True)
class Mutant:
    """`line` is the start of the statement that it changes, or 0 for one that runs on import."""

    line: int
    source: str


class Selection:
    """The recordings `chosen` for a module, or for some `lines` of it, and what they leave untested."""

    def __init__(self, explorer: Explorer, lines: Collection[int] | None) -> None:
        self._explorer, source = explorer, explorer.source
        lines = range(source.count("\n") + 2) if lines is None else lines
        statements = [
            node
            for node in syntax.parse(source).body
            if any(line in lines for line in range(node.lineno, (node.end_lineno or 0) + 1))
        ]
        self._goals = {goal for goal in list_goals(statements) if abs(goal) in lines}
        found = _list_mutants(source, statements) if self._goals else []
        outline = syntax.statements(source, outlined=True)
        self._reach = {
            name: list_goals(each.node for each in syntax.reachable(outline, [name])) & self._goals
            for name in explorer.subjects
        }
        # What the old tests leave to do.
        self._open_goals = self._goals
        self._open_mutants = [each for each in found if each.line in lines or not each.line]
        self._caught_before = 0
        self._survivors = self._open_mutants
        self.chosen: list[Recording] = []

    @property
    def missed(self) -> set[int]:
        return self._open_goals.difference(*(each.lines for each in self.chosen))

    @property
    def old_score(self) -> Score:
        return self._count(self._open_goals, self._open_mutants)

    @property
    def score(self) -> Score:
        return self._count(self.missed, self._survivors)

    def count_old_tests(self, run: TestRun) -> set[str]:
        """Gives the ids of those that enter the module. Mutants that there is no time to try do not count."""
        explorer, path = self._explorer, self._explorer.path
        tests = {case.id for case in run.cases if any(each[0] == path for each in case.entered)}
        tests -= {case.id for case in run.cases if not case.passed}
        if not tests:
            return tests
        reached = run.lines.get(path, set())
        living, deadline = [], time.monotonic() + _SECONDS_FOR_MUTANTS
        for mutant in self._open_mutants:
            if mutant.line and mutant.line not in reached:
                living.append(mutant)
            elif time.monotonic() < deadline:
                program = explorer.program.with_text(explorer.unit, path, mutant.source)
                if explorer.verifier.catches(program, explorer.unit, tests, run.seconds):
                    self._caught_before += 1
                else:
                    living.append(mutant)
        self._open_goals, self._open_mutants, self._survivors = self._goals - reached, living, living
        return tests

    def find_gaps(self, done: Collection[str] = (), fewest_survivors: int = 1) -> dict[str, set[int]]:
        """For each subject, the lines that it can reach which are missed, or else which have survivors."""
        missed, gaps = self.missed, {}
        for name, reach in self._reach.items():
            weak = [each.line for each in self._survivors if each.line in reach]
            if name not in done and (reach & missed or len(weak) >= fewest_survivors):
                gaps[name] = reach & missed or set(weak)
        return gaps

    def list_unreached(self) -> list[str]:
        missed = self.missed
        return [name for name, reach in self._reach.items() if reach and reach <= missed]

    def extend(self, written: Mapping[str, Sequence[Script]]) -> None:
        """Explores these subjects, and goes on from the tests so far, so only survivors are tried again."""
        if written:
            fresh = self._explorer.explore(written, self._reach)
            more, self._survivors = self._choose(fresh, self.missed, self._survivors)
            self.chosen += more

    def thin_out(self) -> None:
        """Chooses afresh, as tests that were chosen early may be needless now, or barred."""
        written = [each for each in self._explorer.pool if each.is_written]
        pool = self._explorer.keep_independent([*self.chosen, *written])
        self.chosen, self._survivors = self._choose(pool, self._open_goals, self._open_mutants)

    def keep(self, recordings: Sequence[Recording]) -> None:
        """Chooses among these alone."""
        if [each.body for each in recordings] != [each.body for each in self.chosen]:
            self.chosen, self._survivors = self._choose(recordings, self._open_goals, self._open_mutants)

    def _choose(
        self, pool: Sequence[Recording], goals: set[int], living: Sequence[Mutant]
    ) -> tuple[list[Recording], list[Mutant]]:
        prelude = self._explorer.write_prelude()
        return self._explorer.observe(lambda observer: _choose(observer, pool, goals, living, prelude))

    def _count(self, missed: set[int], survivors: Sequence[Mutant]) -> Score:
        total, tried = len(self._goals), self._caught_before + len(self._open_mutants)
        return Score(total - len(missed), total, tried - len(survivors), tried)


def _list_mutants(source: str, statements: Sequence[ast.stmt]) -> list[Mutant]:
    def is_dunder(node: ast.stmt) -> bool:
        return source.split("\n")[node.lineno - 1].startswith("__")

    counted = sorted(list_missed(statements, set()), key=lambda each: each.lineno)
    starts = [each.lineno for each in counted]
    code = [each for each in statements if isinstance(each, syntax.Definition)]
    data = [
        each for each in statements if isinstance(each, ast.Assign | ast.AnnAssign) and not is_dunder(each)
    ]
    found = []
    for line, text in chain(
        mutants(source, code, _MOST_MUTANTS, subtle=True), mutants(source, data, _MOST_MUTANTS // 8)
    ):
        at = bisect(starts, line) - 1
        found.append(Mutant(starts[at] if at >= 0 and line <= (counted[at].end_lineno or 0) else 0, text))
    return found


def _rank(recording: Recording) -> tuple[int, int]:
    """First what somebody wrote. Then few steps with inputs of middling size, as tiny ones hide faults."""
    last = recording.steps[-1]
    size = abs(len(recording.script.steps[-1]) - len(last.label) - 24) + len(recording.body) // 40
    size += len("".join(re.findall(r"\d{3,}", recording.script.steps[-1]))) * 2
    return (0, 0) if recording.is_written else (len(recording.script.steps), size)


def _choose(
    observer: Observer, pool: Sequence[Recording], goals: set[int], living: Sequence[Mutant], prelude: str
) -> tuple[list[Recording], list[Mutant]]:
    """Gives the recordings to keep, and the mutants that they leave alive or that there was no time for."""
    ranked = sorted(pool, key=_rank)
    chosen, left = [], set(goals)
    for group in ([each for each in ranked if each.is_written], ranked):
        while (
            group
            and (best := max(group, key=lambda each: len(each.lines & left) / len(each.steps) ** 2)).lines
            & left
        ):
            chosen.append(best)
            left -= best.lines
    # The paths through the code take turns, so that a mutant meets unlike calls before its tries run out.
    turns = defaultdict(count)
    ranked.sort(key=lambda each: 0 if each.is_written else next(turns[each.lines]) // 3)
    survivors, deadline = [], time.monotonic() + _SECONDS_FOR_MUTANTS
    for mutant in living:
        kept = [each for each in chosen if mutant.line in each.lines or not mutant.line]
        others = (each for each in ranked if mutant.line in each.lines or not mutant.line)
        reaching = list(dict.fromkeys([*kept, *islice(others, _MOST_TRIES)]))
        if not reaching or time.monotonic() > deadline:
            survivors.append(mutant)
            continue
        seconds = 0.02 + 3 * max(each.seconds for each in reaching)
        try:
            outcomes = observer.run(
                [[each.body] for each in reaching], seconds, mutant=mutant.source, prelude=prelude
            )
        except UnloadableError:
            continue  # Any test catches it.
        if not outcomes[-1].get("error"):
            survivors.append(mutant)
        elif reaching[len(outcomes) - 1] not in chosen:
            chosen.append(reaching[len(outcomes) - 1])
    return chosen, survivors

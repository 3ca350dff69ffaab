"""Chooses the recordings that earn a place: each reaches something new, or catches a mutant that survived."""

import ast
import re
import time
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

from ...registry.source import syntax
from ..verifier.measures import list_missed
from ..verifier.mutants import mutants
from ..verifier.observer import Observer, UnloadableError
from .recordings import Recording

_MOST_MUTANTS, _MOST_TRIES = 240, 150
SECONDS_FOR_MUTANTS = 180


@dataclass(frozen=True)
class Mutant:
    """`line` is the start of the statement that it changes, or 0 for one that runs on import."""

    line: int
    source: str


def list_mutants(source: str, statements: Sequence[ast.stmt]) -> list[Mutant]:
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


def choose(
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
    survivors, deadline = [], time.monotonic() + SECONDS_FOR_MUTANTS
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

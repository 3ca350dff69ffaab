"""Ranks the parts of a program by how likely a change is to need them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ...engine.verifier import Case
from ...registry.search.words import terms
from ...registry.source.syntax import Definition
from ...registry.units.parts import Part
from .goal import Goal

_NAMED, _SUSPECT, _SAID, _RAISED, _ALIKE = 10.0, 6.0, 4.0, 1.5, 2.0
"""What it counts to be pointed at, run by the failing tests, named in the words, the source of an error,
and worded like the request."""


def rank_parts(
    parts: Sequence[Part], goal: Goal, cases: Sequence[Case], failing: Sequence[Case], tests: str
) -> dict[Part, float]:
    """Best first, and only those that anything leads to. `tests` is the source of the `failing` cases."""
    suspects = find_suspects(parts, cases, failing)
    alike = _compare_wording(parts, goal.words)
    said, tested = (set(re.findall(r"\w+", text)) for text in (goal.words, tests))
    raised = {name for case in failing for name in re.findall(r"(?m)^in (\w+): ", case.report)}
    scores = {}
    for part in parts:
        is_near = part.unit == goal.units[0] and (not goal.paths or part.path in goal.paths)
        score = _SUSPECT * suspects.get(part, 0) + _ALIKE * alike.get(part, 0)
        score += _SAID * (part.short_name in said) + _RAISED * (part.short_name in raised)
        score += 0.5 * (part.short_name in tested and not part.short_name.startswith("__"))
        if is_near:
            score += _NAMED * (part.name in goal.names) + _SAID * (part.owner in goal.names)
            score += 1.0 * (part.owner in said) + 0.2 * (not goal.names and bool(goal.words))
        scores[part] = score if is_near else score / 2
    _credit_neighbours(scores, callers=goal.may_outdate)
    _credit_fillers(scores)
    return dict(sorted(((part, score) for part, score in scores.items() if score), key=lambda each: -each[1]))


def find_suspects(parts: Iterable[Part], cases: Sequence[Case], failing: Sequence[Case]) -> dict[Part, float]:
    """Ochiai's measure: near 1 for a function that every failing test runs, and few passing ones do."""
    by_row = {(part.path, row): part for part in parts for row in part.rows}
    ids = {case.id for case in failing}
    failed = [case for case in cases if case.failed and case.id in ids] or failing

    def count(some: Iterable[Case]) -> Counter[Part]:
        entered = ({by_row.get(place[:2]) for place in case.entered} for case in some)
        return Counter(part for found in entered for part in found if part)

    passes = count(case for case in cases if case.passed)
    found = {part: n / math.sqrt(len(failed) * (n + passes[part])) for part, n in count(failed).items()}
    return {part: value / max(found.values()) for part, value in found.items()}


def _compare_wording(parts: Sequence[Part], words: str) -> dict[Part, float]:
    """From 0 to 1. A word that few parts have counts the most."""
    wanted = set(terms(words))
    shared = {part: wanted.intersection(terms(part.text)) for part in parts} if wanted else {}
    counts = Counter(term for found in shared.values() for term in found)
    sums = {part: sum(1 / counts[term] for term in found) for part, found in shared.items() if found}
    return {part: value / max(sums.values()) for part, value in sums.items()}


def _credit_neighbours(scores: dict[Part, float], *, callers: bool) -> None:
    """A constant runs no code, so it shares the suspicion of its readers. Other neighbours get a little."""
    best = sorted(scores.items(), key=lambda each: -each[1])[:5]
    for part, score in (each for each in best if each[1] >= best[0][1] / 2 > 0):
        for other in scores:
            if other.short_name in part.mentions and (other.path == part.path or not other.owner):
                is_data = not isinstance(other.node, Definition)
                scores[other] = max(scores[other], score * (0.8 if is_data else 0.3))
            elif callers and part.short_name in other.text and part.short_name in other.mentions:
                scores[other] = max(scores[other], score * 0.3)


def _credit_fillers(scores: dict[Part, float]) -> None:
    """A function that fills a table on import is in no test's trace. It gets the table's score."""
    calls = {(part.path, name) for part in scores if not part.name for name in part.mentions}
    tables = {(x.path, x.name): score for x, score in scores.items() if not isinstance(x.node, Definition)}
    for part in (part for part in scores if (part.path, part.name) in calls):
        shares = (tables.get((part.path, name), 0) for name in part.mentions)
        scores[part] = max(scores[part], 1.01 * max(shares, default=0))


def choose_parts(ranked: Mapping[Part, float], room: int, share: float) -> list[Part]:
    """The best, and as many as fit into `room` characters of those that have this `share` of its score."""
    chosen: list[Part] = []
    for part, score in ranked.items():
        if not chosen or (len(part.text) <= room and score >= share * ranked[chosen[0]]):
            chosen.append(part)
            room -= len(part.text)
    return chosen

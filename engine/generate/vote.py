"""Decides between candidates from what they were seen to do. It runs nothing.

A model's tests are often wrong, and a few examples let wrong code through. But wrong programs go wrong
in different ways, so agreement between candidates that were written differently is evidence of its own.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

TestId = tuple[int, str]
"""One of the model's tests: the number of its file, and its name."""

OVERRULING = ((3, 0.1), (2, 0.3))
"""So many candidates that agree overrule the tests they fail, if they pass this share of all tests."""
UNPROBED = 0.6
"""The share that they must pass where there are no probes, as for a class, so that agreeing says less."""
RIVAL = 0.6
"""No other group may score more than this share of the winner's score."""
REPEATS = 3
"""A model that has written one program so often will not write another."""


@dataclass(frozen=True)
class Behaviour:
    """`answers` has one entry a probe, None where it raised. `program` is its fingerprint."""

    program: str
    passes: frozenset[TestId]
    answers: tuple[str | None, ...]


def alike(one: Behaviour, other: Behaviour) -> bool:
    """Nearly right code differs from right code on only a few inputs, so every answer must be the same."""
    return (one.passes, one.answers) == (other.passes, other.answers)


def is_confirmed(one: Behaviour, everyone: Sequence[Behaviour], others: int) -> bool:
    """Whether another opinion would buy nothing: so many `others` agree, or the model only repeats itself."""
    repeats = sum(other.program == one.program for other in everyone)
    return _support(one, everyone) > others or repeats >= REPEATS


def by_given_tests(passers: Sequence[Behaviour]) -> int | None:
    """Which to take of candidates that all pass the user's tests."""

    def merit(at: int) -> tuple[int, ...]:
        one = passers[at]
        return len(one.passes), _support(one, passers), _closeness(one, passers), -at

    return max(range(len(passers)), key=merit, default=None)


def by_own_tests(
    candidates: Sequence[Behaviour], tests: Collection[TestId], *, final: bool = False
) -> int | None:
    """Which candidate to take on the strength of the model's tests; None if no candidate has earned it."""
    groups = [[other for other in candidates if alike(one, other)] for one in candidates]
    # Code that gives one answer to everything passes many tests by luck.
    scores = [
        0 if len(set(one.answers)) == 1 else len(one.passes) * len(group)
        for one, group in zip(candidates, groups, strict=True)
    ]

    def merit(at: int) -> tuple[int, ...]:
        passed = len(candidates[at].passes)
        # Code that meets every test bears them all out, however many others share one mistake.
        is_whole = passed == len(tests) and scores[at] > 0
        return is_whole, scores[at], passed, _closeness(candidates[at], candidates), -at

    order = sorted(range(len(candidates)), key=merit, reverse=True)
    if not order or not candidates[best := order[0]].passes:
        return None
    if passes_a_file(candidates[best].passes, tests):
        return best
    rival = max((scores[at] for at in order if candidates[at] not in groups[best]), default=0)
    if scores[best] and rival <= RIVAL * scores[best] and _overrules(groups[best], tests, final):
        return best
    return next((at for at in order if final and passes_a_file(candidates[at].passes, tests)), None)


def passes_a_file(passes: Collection[TestId], tests: Collection[TestId]) -> bool:
    files = {file for file, _ in tests}
    return bool(files - {file for file, _ in set(tests).difference(passes)})


def _overrules(group: Sequence[Behaviour], tests: Collection[TestId], final: bool) -> bool:
    share = len(group[0].passes) / len(tests)
    if _support(group[0], group) < 2:
        # One program written again and again is a habit, not a second opinion. It stands only when the
        # tests were written again too, and most of them are on its side.
        rewritten = len({file for file, _ in tests}) > 1
        return final and rewritten and len(group) >= REPEATS and share >= 0.5
    rules = OVERRULING if group[0].answers else ((2, UNPROBED),)
    return any(len(group) >= size and share >= least for size, least in rules)


def _support(one: Behaviour, everyone: Sequence[Behaviour]) -> int:
    """How many different programs behave like this one, itself included."""
    return len({other.program for other in everyone if alike(one, other)})


def _closeness(one: Behaviour, everyone: Sequence[Behaviour]) -> int:
    """How many of its answers the others share. Its own count too, so raising less breaks a tie."""
    pairs = (pair for other in everyone for pair in zip(one.answers, other.answers, strict=True))
    return sum(own is not None and own == theirs for own, theirs in pairs)

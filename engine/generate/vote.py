"""Decides between candidates from what they were seen to do. It runs nothing.

A model's tests are often wrong, and a few examples let wrong code through. But wrong programs go wrong
in different ways, so agreement between candidates that were drawn apart is evidence of its own.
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


@dataclass(frozen=True)
class Behaviour:
    """`answers` has one entry a probe, None where it raised. `shape` is equal for the same program."""

    shape: str
    passes: frozenset[TestId]
    answers: tuple[str | None, ...]


def alike(one: Behaviour, other: Behaviour) -> bool:
    """Nearly right code differs from right code on only a few inputs, so every answer must be the same."""
    return (one.passes, one.answers) == (other.passes, other.answers)


def by_given_tests(passers: Sequence[Behaviour], *, final: bool) -> int | None:
    """Which candidate to take of those that pass the user's tests; None asks for another opinion."""
    support = [sum(alike(one, other) for other in passers) for one in passers]
    if not passers or (max(support) < 2 and not final):
        return None
    return max(range(len(passers)), key=lambda i: (support[i], _closeness(passers[i], passers), -i))


def by_own_tests(candidates: Sequence[Behaviour], tests: Collection[TestId]) -> int | None:
    """Which candidate to take when only the model's tests exist; None if no candidate has earned it."""
    groups = [[other for other in candidates if alike(one, other)] for one in candidates]
    # Code that gives one answer to everything passes many tests by luck.
    scores = [
        len(one.passes) * len(group) * (len(set(one.answers)) != 1)
        for one, group in zip(candidates, groups, strict=True)
    ]
    order = sorted(
        range(len(candidates)),
        key=lambda i: (-scores[i], -len(candidates[i].passes), -_closeness(candidates[i], candidates)),
    )
    if not order or not (passes := candidates[best := order[0]].passes):
        return None
    if {file for file, _ in tests} - {file for file, _ in set(tests) - passes}:
        return best
    rival = max((scores[i] for i in order if candidates[i] not in groups[best]), default=0)
    # One program written again and again is the model's habit, not a second opinion.
    if not scores[best] or rival > RIVAL * scores[best] or len({each.shape for each in groups[best]}) < 2:
        return None
    share, rules = len(passes) / len(tests), OVERRULING if candidates[best].answers else ((2, UNPROBED),)
    return best if any(len(groups[best]) >= size and share >= least for size, least in rules) else None


def _closeness(one: Behaviour, all_: Sequence[Behaviour]) -> int:
    """How many of its answers the others share. Its own count too, so raising less breaks a tie."""
    return sum(
        a == b for other in all_ for a, b in zip(one.answers, other.answers, strict=True) if a is not None
    )

"""Decides between candidates from what they were seen to do. It runs nothing.

A model's tests are often wrong, and a few examples let wrong code through. But wrong programs go wrong
in different ways, so agreement between candidates that were drawn apart is evidence of its own.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

Claim = tuple[int, str]
"""One of the model's tests: the number of its file, and its name."""

ALIKE = 0.9
"""The share of probes on which two candidates must give the same answer to overrule a test.

To confirm a pass of the user's tests they must agree on all: nearly right code differs on only a few.
"""

OVERRULING = ((3, 0.2), (2, 0.6))
"""So many candidates that agree overrule the claims they fail, if they pass this share of all claims."""


@dataclass(frozen=True)
class Conduct:
    """`answers` has one entry a probe, None where it raised. `shape` is equal for the same program."""

    shape: str
    passes: frozenset[Claim]
    answers: tuple[str | None, ...]


def alike(one: Conduct, other: Conduct, share: float = ALIKE) -> bool:
    pairs = [pair for pair in zip(one.answers, other.answers, strict=True) if pair != (None, None)]
    return one.passes == other.passes and sum(a == b for a, b in pairs) >= share * len(pairs)


def by_given_tests(passers: Sequence[Conduct], *, final: bool) -> int | None:
    """Which candidate to take of those that pass the user's tests; None asks for another opinion."""
    support = [sum(alike(one, other, 1) for other in passers) for one in passers]
    if not passers or (max(support) < 2 and not final):
        return None
    return max(range(len(passers)), key=lambda i: (support[i], _closeness(passers[i], passers), -i))


def by_own_tests(candidates: Sequence[Conduct], claims: Collection[Claim]) -> int | None:
    """Which candidate to take when only the model's tests exist; None if no candidate has earned it."""
    if not candidates or not claims:
        return None
    groups = [[other for other in candidates if alike(one, other)] for one in candidates]
    scores = [len(one.passes) * len(group) ** 0.5 for one, group in zip(candidates, groups, strict=True)]
    best = max(range(len(candidates)), key=lambda i: (scores[i], _closeness(candidates[i], candidates), -i))
    passes = candidates[best].passes
    if {file for file, _ in claims} - {file for file, _ in set(claims) - passes}:
        return best
    # One program written again and again is the model's habit, not a second opinion.
    if len({member.shape for member in groups[best]}) < 2:
        return None
    share = len(passes) / len(claims)
    return best if any(len(groups[best]) >= size and share >= least for size, least in OVERRULING) else None


def _closeness(one: Conduct, all_: Sequence[Conduct]) -> int:
    """How many of its answers the others share. Its own count too, so raising less breaks a tie."""
    return sum(
        a == b for other in all_ for a, b in zip(one.answers, other.answers, strict=True) if a is not None
    )

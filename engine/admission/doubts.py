"""Which doubts go with a version when it is stored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.component import Component, Doubt, Verification
from ..call.outcomes import answers_of

if TYPE_CHECKING:
    from ..verifier import Verifier
    from ..verifier.results import Verdict


def verification_of(verdict: Verdict) -> Verification:
    """It notes that the runs disagreed, which stays true of them after the doubt is settled."""
    return replace(verdict.verification, unstable=any(doubt.kind == "unstable" for doubt in verdict.doubts))


def with_verdict(subject: Component, verdict: Verdict) -> Component:
    return replace(subject, verification=verification_of(verdict), doubts=subject.doubts + verdict.doubts)


def inherit_open(
    verifier: Verifier, closure: Sequence[Component], old: Component, new: Component
) -> tuple[Doubt, ...]:
    """The same source keeps every doubt. New code keeps the open calls to which it gives the same answer."""
    if new.source_code == old.source_code:
        return old.doubts
    open_calls = [doubt for doubt in old.doubts if doubt.kind == "open" and doubt.call]
    if not open_calls:
        return ()
    answers = answers_of(verifier, closure, new, [doubt.call for doubt in open_calls])
    return tuple(doubt for doubt, answer in zip(open_calls, answers, strict=True) if answer == doubt.answer)

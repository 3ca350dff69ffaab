"""The stage of a check that puts new code and new tests through the gates, the reruns and the mutants."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ...registry.component import Component, Doubt, Verification
from ...registry.snapshot import is_recorded
from ...registry.units.program import Program
from ...registry.units.splice import splice
from ..call.outcomes import answers_of
from ..events import Progress
from ..results import Failure
from ..sandbox.pool import cores
from ..verifier import Verifier
from ..verifier.results import Verdict
from .gaps import gap
from .old_tests import list_tests
from .revising import RefusedError, Revising, locate

# These checks repeat a component's tests dozens of times. Past the limits they are left for `verify`.
_MOST_COMPONENTS, _MOST_LINES, _MOST_SECONDS = 12, 600, 2.0


def examine(
    work: Revising,
    program: Program,
    components: Sequence[Component],
    numbered: Mapping[str, Component],
    seconds: float,
) -> list[Component]:
    """`numbered` has the changeset's components by id. The unit's tests took so many `seconds`."""
    subjects = [each for each in components if _is_due(work, each)]
    lines = sum(work.snapshot.files[path].count(b"\n") for path in work.snapshot.code_paths)
    is_quick = len(subjects) <= _MOST_COMPONENTS and lines <= _MOST_LINES and seconds <= _MOST_SECONDS
    subjects = subjects if is_quick or work.changeset.must_pass else []

    def judge(subject: Component) -> Component:
        closure = [subject]
        for member in closure:
            ids = set(member.dependencies) - {each.id for each in closure}
            closure += [numbered.get(id_) or work.store.get(id_) for id_ in sorted(ids)]
        return _judge(work, program, closure[::-1], subject)

    examined = {}
    with ThreadPoolExecutor(cores()) as threads:
        for done, subject in enumerate(threads.map(judge, subjects), 1):
            examined[subject.id] = subject
            work.listener(Progress("Checking the tests", done, len(subjects), "components"))
    return [_follow_previous(work, program, examined.get(each.id, each)) for each in components]


def read_verdict(verdict: Verdict) -> Verification:
    """It notes that the runs disagreed, which stays true of them after the doubt is settled."""
    return replace(verdict.verification, unstable=any(doubt.kind == "unstable" for doubt in verdict.doubts))


def with_verdict(subject: Component, verdict: Verdict) -> Component:
    return replace(subject, verification=read_verdict(verdict), doubts=subject.doubts + verdict.doubts)


def _is_due(work: Revising, component: Component) -> bool:
    old, draft = work.previous[component.id], work.drafts.get(locate(component))
    is_judged = work.edit.only_drafts and (draft is None or draft.verification is not None)
    if is_judged or not component.verification or not component.suites:
        return False
    if work.changeset.is_tried and not component.verification.passed:
        return False
    if old is None or old.source_code != component.source_code or old.evidence == "failing":
        return True
    return not set(list_tests(component)) <= set(list_tests(old))


def _judge(work: Revising, program: Program, closure: Sequence[Component], subject: Component) -> Component:
    verdict = work.verifier.running(program).check(closure, subject)
    if verdict.passed:
        return with_verdict(subject, verdict)
    # Recorded tests claim nothing about the code, so it is no fault of a change if they are weak.
    is_claimed = not all(is_recorded(work.snapshot.text(suite.path)) for suite in subject.suites)
    if work.changeset.must_pass and (is_claimed or verdict.fault != "tests"):
        raise RefusedError(Failure(subject.key, verdict.report))
    if verdict.fault == "tests" and subject.verification:
        # Tests that prove too little earn no label, but they do not fail the user's code.
        return replace(subject, verification=replace(subject.verification, user_tested=False))
    return replace(subject, verification=verdict.verification)


def _follow_previous(work: Revising, program: Program, component: Component) -> Component:
    """Gives a new version the doubts that still apply, and refuses a model's that leaves old code out."""
    old = work.previous[component.id]
    if old is None or old.id == component.id or old.yanked:
        return component
    unit, path = component.home

    def is_reached(tripwire: str) -> bool:
        text = splice(program.text(unit, path), tripwire, component.names, component.source_code)
        return not work.verifier.run_unit(program.with_text(unit, path, text), unit).passed

    if old.source_code != component.source_code and work.changeset.must_pass and work.compares_old:
        if work.edit.rewrites and not component.suites:
            raise RefusedError(Failure(component.key, "Nothing was stored: no test reaches it."))
        if reason := gap(old.source_code, component.source_code, old.id, is_reached):
            raise RefusedError(Failure(component.key, reason))
    kept = _inherit_doubts(work.verifier.running(program), old, component)
    return replace(component, doubts=tuple(dict.fromkeys((*component.doubts, *kept))))


def _inherit_doubts(verifier: Verifier, old: Component, new: Component) -> Sequence[Doubt]:
    """The same source keeps every doubt. New code keeps the open calls to which it gives the same answer."""
    if new.source_code == old.source_code:
        return old.doubts
    doubts = [doubt for doubt in old.doubts if doubt.kind == "open" and doubt.call]
    answers = answers_of(verifier, [new], new, [doubt.call for doubt in doubts])
    return [doubt for doubt, answer in zip(doubts, answers, strict=True) if answer == doubt.answer]

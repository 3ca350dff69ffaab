"""Tests stored components again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.component import Component
from ..events import Listener, Progress
from .doubts import verification_of

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


def verify(store: Store, verifier: Verifier, refs: Sequence[str], listener: Listener) -> Iterator[Component]:
    """Tests these versions or modules again, or all, and records each verdict as it is yielded."""
    if not refs:
        return _verified(store, verifier, store.versions(), store.count(versions=True), listener)
    named = {component.id: component for component in map(store.get, store.expand(refs))}
    return _verified(store, verifier, named.values(), len(named), listener)


def _verified(
    store: Store, verifier: Verifier, components: Iterable[Component], total: int, listener: Listener
) -> Iterator[Component]:
    jobs = ((store.closure([component], tests=True), component) for component in components)
    listener(Progress("Verifying", 0, total))
    for done, (component, verdict) in enumerate(verifier.check_each(jobs, measure=False), 1):
        before = component.verification
        if verdict.passed and before and before.passed and before.tests == verdict.verification.tests:
            # The same tests ran on the same code, so the slow measurements still hold.
            found = replace(verdict.verification, coverage=before.coverage, mutants=before.mutants)
            verdict = replace(verdict, verification=replace(found, mutants_killed=before.mutants_killed))
        elif verdict.passed:
            measured = verifier.check(store.closure([component], tests=True), component)
            verdict = replace(measured, doubts=verdict.doubts + measured.doubts)
        recorded = store.record(component.id, verification_of(verdict), doubts=verdict.doubts)
        listener(Progress("Verifying", done, total))
        yield recorded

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
    untested: list[Component] = []

    def list_jobs() -> Iterator[tuple[list[Component], Component]]:
        for component in components:
            if component.suites:
                yield store.closure([component]), component
            else:
                untested.append(component)

    listener(Progress("Verifying", 0, total))
    for done, (component, verdict) in enumerate(
        verifier.check_each(list_jobs(), measure=_needs_measuring), 1
    ):
        found, before = verification_of(verdict), component.verification
        if verdict.passed and before and not _needs_measuring(component):
            # The same tests ran on the same code, so the slow measurements still hold.
            found = replace(
                found, coverage=before.coverage, mutants=before.mutants, mutants_killed=before.mutants_killed
            )
        recorded = store.record(component.id, found, doubts=verdict.doubts)
        listener(Progress("Verifying", done + len(untested), total))
        yield recorded
    listener(Progress("Verifying", total, total))
    yield from untested


def _needs_measuring(component: Component) -> bool:
    """A large `add` leaves the mutants for later, and a version that was failing has no figures."""
    return component.verification is None or not component.verification.mutants

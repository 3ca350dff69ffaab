"""Tests stored components again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...registry.component import Component
from ...registry.store.store import Store
from ..events import Listener, Progress
from ..verifier import Verifier
from .examining import read_verdict


def verify(store: Store, verifier: Verifier, refs: Sequence[str], listener: Listener) -> Iterator[Component]:
    """Tests these versions or modules again, or all, and records each verdict as it is yielded."""
    named = {component.id: component for component in map(store.get, store.expand(refs))}
    components, total = (
        (named.values(), len(named)) if refs else (store.versions(), store.count(versions=True))
    )
    return _verify_each(store, verifier, components, total, listener)


def _verify_each(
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
    verdicts = verifier.check_each(list_jobs(), measure=_needs_measuring)
    for done, (component, verdict) in enumerate(verdicts, 1):
        found, old = read_verdict(verdict), component.verification
        if verdict.passed and old and old.mutants:
            # The same tests ran on the same code, so the slow measurements still hold.
            found = replace(
                found, coverage=old.coverage, mutants=old.mutants, mutants_killed=old.mutants_killed
            )
        recorded = store.record(component.id, found, doubts=verdict.doubts)
        listener(Progress("Verifying", done + len(untested), total))
        yield recorded
    listener(Progress("Verifying", total, total))
    yield from untested


def _needs_measuring(component: Component) -> bool:
    """A large `add` leaves the mutants for later, and a version that was failing has no figures."""
    return component.verification is None or not component.verification.mutants

"""The new versions that one change needs: verified on top of each other, and stored whole or not at all."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.compatibility.changes import Change, compare
from ...registry.component import DRAFT, Component, Pin, Verification
from ...registry.errors import ConflictError
from ...registry.graph import explore
from ...registry.versions import Bump
from ..results import Delivered, Failure, delivered
from .admit import check_free, reason_for, repinned
from .doubts import with_verdict
from .judging import Entry, judge
from .placing import latest

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


class Pending:
    """Verified drafts that are not stored. They pin each other at version DRAFT."""

    def __init__(self, store: Store, verifier: Verifier) -> None:
        self._store, self._verifier = store, verifier
        self.entries: dict[str, Entry] = {}

    @property
    def drafts(self) -> dict[str, Component]:
        return {key: entry.subject for key, entry in self.entries.items()}

    def moves(self, component: Component) -> bool:
        return self._pins_one(component) or any(_handles(component, each) for each in self.drafts.values())

    def _pins_one(self, component: Component) -> bool:
        return any(pin.name in self.entries for pin in component.pins)

    def repinned(self, component: Component) -> Component:
        """The component as a draft that stands on the pending ones."""
        return replace(repinned(component, dict.fromkeys(self.entries, DRAFT)), version=DRAFT, created_at="")

    def closure(self, draft: Component) -> list[Component]:
        return self._store.closure([draft, *needed_drafts([draft], self.drafts)], tests=True)

    def add(
        self,
        draft: Component,
        old: Component | None,
        retire: Sequence[str],
        why: Sequence[Change] = (),
        beside: Sequence[Component] = (),
    ) -> Failure | None:
        """Verifies the draft as the version after `old`, less the tests to `retire`. `why` adds reasons.

        `beside` are drafts that its tests may need, and that will be added next.
        """
        if old is None:
            check_free(self._store, [draft], update=False)
        draft, previous = (
            self.repinned(draft),
            old and replace(self.repinned(old), version=old.version, pins=old.pins),
        )
        drafts = self.drafts | {each.key: self.repinned(each) for each in beside}
        others = needed_drafts([draft, *filter(None, [previous])], drafts)
        entry = judge(
            self._store,
            self._verifier,
            Entry(draft, "updated" if old else "created", previous),
            others,
            retire,
        )
        if isinstance(entry, Failure):
            return entry
        self.entries[draft.key] = replace(
            entry, changes=tuple(sorted((*why, *entry.changes), key=lambda c: c.bump))
        )
        return None

    def move(self, components: Sequence[Component]) -> list[Component]:
        """Re-pins those that pass their tests as they are, on all cores. Gives the others."""
        stored, broken = {component.key: component for component in components}, []
        jobs = [(self.closure(draft), draft) for draft in map(self.repinned, components)]
        for draft, verdict in self._verifier.check_each(jobs, measure=False):
            old = stored[draft.key]
            if not verdict.passed:
                broken.append(old)
            elif self._pins_one(old):
                verification = _with_measures(verdict.verification, old.verification)
                subject = with_verdict(draft, replace(verdict, verification=verification))
                self.entries[draft.key] = Entry(subject, "updated", old, (Change("patch", ""),))
        return broken

    def numbered(self) -> list[Component]:
        """The versions, dependencies first, each with the reason for its number."""
        bumps: dict[str, Bump | None] = {
            key: entry.changes[0].bump if entry.changes else None for key, entry in self.entries.items()
        }
        numbers = {key: self._store.next_version(key, bump) for key, bump in bumps.items()}

        def moved(pins: tuple[Pin, ...]) -> tuple[Pin, ...]:
            return tuple(
                replace(pin, version=numbers[pin.name]) if pin.version == DRAFT else pin for pin in pins
            )

        versions = []
        for key, entry in self.entries.items():
            suites = tuple(replace(suite, pins=moved(suite.pins)) for suite in entry.subject.suites)
            version = replace(
                entry.subject, version=numbers[key], pins=moved(entry.subject.pins), suites=suites
            )
            changes = (
                compare(entry.previous, version)
                if entry.previous and bumps[key] == "patch"
                else entry.changes
            )
            versions.append(replace(version, reason=reason_for(changes)))
        return versions


def needed_drafts(roots: Sequence[Component], drafts: Mapping[str, Component]) -> list[Component]:
    """Those of the drafts that the roots or their tests stand on, whichever version of them they pin."""

    def below(component: Component) -> list[Component]:
        pins = [*component.pins, *(pin for suite in component.suites for pin in suite.pins)]
        return [drafts[pin.name] for pin in pins if pin.name in drafts]

    if not drafts:
        return []
    reached, own = explore(roots, below), {root.key for root in roots}
    return [draft for key, draft in drafts.items() if draft.id in reached and key not in own]


def dependents_of(store: Store, components: Iterable[Component]) -> dict[str, Component]:
    """These, and the newest version of all that stands on them. What keeps to an older major stays."""

    def above(component: Component) -> list[Component]:
        major = component.version.partition(".")[0]
        found = [
            each
            for each in store.dependents(component.key)
            if any(pin.id.startswith(f"{component.key}@{major}.") for pin in each.pins)
        ]
        siblings = (
            store.list(module=component.module) if component.kind == "type" and component.module else ()
        )
        return [*found, *(each for each in siblings if _handles(each, component))]

    reached = explore(components, above)
    found = [reached.nodes[id_]["component"] for id_ in reached]
    return {component.key: component for component in found}


def accept(
    store: Store, versions: Sequence[Component], bases: Mapping[str, str], suites: Mapping[str, int]
) -> list[Delivered]:
    """Stores the verified versions in one transaction. `bases` are the ids that they follow, by key.

    `suites` counts the test files that those had. One that was added since would be left behind.
    """
    keys = {version.key for version in versions}
    current = {key: found for key in keys if (found := latest(store, key))}
    now = {key: found.id for key, found in dependents_of(store, current.values()).items()}
    moved = sorted(id_ for key, id_ in now.items() if bases.get(key) != id_)
    grown = [f"more tests of {key}" for key, found in current.items() if len(found.suites) != suites.get(key)]
    if moved := moved or grown:
        raise ConflictError(
            f"The registry has moved on since this was proposed: it has {', '.join(moved[:5])} now.",
            "Nothing was stored. Ask for the change again.",
        )
    return [delivered(each, "updated" if each.key in current else "created") for each in store.put(versions)]


def _handles(function: Component, type_: Component) -> bool:
    """A function with no type hints pins none of the types that it is given. Only its tests tell."""
    tested_with = (pin.name for suite in function.suites for pin in suite.pins)
    return (function.kind, type_.kind) == ("function", "type") and type_.key in tested_with


def _with_measures(found: Verification, before: Verification | None) -> Verification:
    """The same tests ran on the same code, so the slow measurements still hold."""
    if before is None or not before.passed:
        return found
    return replace(
        found, coverage=before.coverage, mutants=before.mutants, mutants_killed=before.mutants_killed
    )

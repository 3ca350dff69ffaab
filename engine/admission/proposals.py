"""The drafts that one change needs, tried on top of each other before they become a changeset."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.component import DRAFT, Component
from ...registry.graph import explore
from ..results import Failure
from .admit import Judged, as_draft, check_free, judge, make_changeset
from .changeset import Checked
from .check import check

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


class Pending:
    """Verified drafts that are not stored. They pin each other at version DRAFT."""

    def __init__(self, store: Store, verifier: Verifier) -> None:
        self._store, self._verifier = store, verifier
        self.entries: dict[str, Judged] = {}

    @property
    def drafts(self) -> dict[str, Component]:
        return {key: entry.draft for key, entry in self.entries.items()}

    def moves(self, component: Component) -> bool:
        return self._pins_one(component) or any(_handles(component, each) for each in self.drafts.values())

    def _pins_one(self, component: Component) -> bool:
        return any(pin.name in self.entries for pin in component.pins)

    def repinned(self, component: Component) -> Component:
        """The component as a draft that stands on the pending ones."""
        return as_draft(component, dict.fromkeys(self.entries, DRAFT))

    def closure(self, draft: Component) -> list[Component]:
        return self._store.closure([draft, *needed_drafts([draft], self.drafts)], tests=True)

    def add(
        self, draft: Component, old: Component | None, retire: Sequence[str], gone: Mapping[str, str]
    ) -> Failure | None:
        """Verifies the draft as the version after `old`, less the tests to `retire`.

        `gone` says why `old` has lost some tests already, by their ids.
        """
        if old is None:
            check_free(self._store, draft)
        judged = judge(self._verifier, self.closure, self.repinned(draft), old, retire)
        if isinstance(judged, Failure):
            return judged
        self.entries[draft.key] = Judged(judged.draft, {**gone, **judged.left})
        return None

    def add_unproven(self, draft: Component) -> None:
        """For a definition of the user's that a draft needs."""
        check_free(self._store, draft)
        self.entries[draft.key] = Judged(self.repinned(draft))

    def move(self, components: Sequence[Component]) -> list[Component]:
        """Re-pins those that pass their own tests as they are. Gives the others."""
        drafts = [
            replace(
                self.repinned(each), suites=tuple(replace(s, indirect=()) for s in each.suites if s.tests)
            )
            for each in components
        ]
        closure = (
            self._store.closure([*drafts, *needed_drafts(drafts, self.drafts)], tests=True) if drafts else []
        )
        failing = {case.owner for case in self._verifier.run(closure, drafts).cases if case.failed}
        moved = [draft for draft in drafts if draft.key not in failing and self._pins_one(draft)]
        self.entries |= {draft.key: Judged(replace(draft, verification=None)) for draft in moved}
        return [each for each in components if each.key in failing]

    def check(self) -> Checked:
        return check(self._store, self._verifier, make_changeset(self._store, list(self.entries.values())))


def needed_drafts(roots: Sequence[Component], drafts: Mapping[str, Component]) -> list[Component]:
    """Those of the drafts that the roots or their tests stand on, whichever version of them they pin."""

    def below(component: Component) -> list[Component]:
        pins = [*component.pins, *(pin for suite in component.suites for pin in suite.pins)]
        beside = [
            each for each in drafts.values() if each.home[0] == component.home[0] or _handles(component, each)
        ]
        return [*(drafts[pin.name] for pin in pins if pin.name in drafts), *beside]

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


def _handles(function: Component, type_: Component) -> bool:
    """A function with no type hints pins none of the types that it is given. Only its tests tell."""
    is_mentioned = any(re.search(rf"\b{type_.name}\(", suite.code) for suite in function.suites)
    return (function.kind, type_.kind) == ("function", "type") and is_mentioned

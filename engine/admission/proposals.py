"""The drafts that one change needs, tried on top of each other before they become a changeset."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.component import DRAFT, Component
from ...registry.graph import explore
from ...registry.source import syntax
from ...registry.units.splice import splice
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
        self._helpers: list[tuple[Component, set[str]]] = []
        """Each draft that was written again, with the private helpers that it has changed."""

    @property
    def drafts(self) -> dict[str, Component]:
        return {key: entry.draft for key, entry in self.entries.items()}

    def moves(self, component: Component) -> bool:
        return self._reaches_one(component) or any(_handles(component, each) for each in self.drafts.values())

    def _reaches_one(self, component: Component) -> bool:
        is_pinned = any(pin.name in self.entries for pin in component.pins)
        return is_pinned or self.with_new_helpers(component) != component

    def with_new_helpers(self, component: Component) -> Component:
        """The component as it now reads, given that it shares its file's helpers with the drafts."""
        code = component.source_code
        for draft, changed in self._helpers:
            if draft.home == component.home and (shared := changed & _list_helpers(component).keys()):
                found = [s for s in syntax.statements(draft.source_code) if s.binds.isdisjoint(draft.names)]
                code = splice(code, syntax.join(syntax.reachable(found, shared), draft.source_code), shared)
        return replace(component, source_code=code)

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
        before, now = _list_helpers(old) if old else {}, _list_helpers(draft)
        self._helpers.append(
            (draft, {name for name in before if now.get(name, before[name]) != before[name]})
        )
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
        moved = [draft for draft in drafts if draft.key not in failing and self._reaches_one(draft)]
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


def list_sharers(store: Store, components: Sequence[Component]) -> list[Component]:
    """The others that use a private helper of these. A change to one may rewrite it."""
    helpers = {(each.home, name) for each in components for name in _list_helpers(each)}
    heads = filter(None, map(store.units.head, sorted({home[0] for home, _ in helpers})))
    keys = {each.key for each in components}
    others = (each for head in heads for each in store.units.components(head) if each.key not in keys)
    sharers = (each for each in others if any((each.home, name) in helpers for name in _list_helpers(each)))
    return [each for each in sharers if not each.yanked]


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


def _list_helpers(component: Component) -> dict[str, str]:
    """What its source defines beside the component itself, by name, in a form that ignores layout."""
    found = [s for s in syntax.statements(component.source_code) if not isinstance(s.node, syntax.Import)]
    return {name: ast.dump(s.node) for s in found for name in s.binds if name not in component.names}


def _handles(function: Component, type_: Component) -> bool:
    """A function with no type hints pins none of the types that it is given. Only its tests tell."""
    is_mentioned = any(re.search(rf"\b{type_.name}\(", suite.code) for suite in function.suites)
    return (function.kind, type_.kind) == ("function", "type") and is_mentioned

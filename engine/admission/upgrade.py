"""Carries new versions through their dependents."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from ...registry.component import Component, Pin
from ...registry.errors import Advice, ConflictError, NotFoundError
from ...registry.graph import dependencies_first, explore
from ...registry.store.store import Store
from ...registry.versions import number
from ..events import Listener, Progress
from ..results import Delivered, Failure, Result
from ..verifier import Verifier
from .admit import as_draft, make_changeset
from .commit import apply


def upgrade(store: Store, verifier: Verifier, refs: Sequence[str], listener: Listener) -> Result:
    """Gives dependents a new version on newer pins, dependencies first. Only a named ref crosses a major."""
    named = {component.key: component for component in map(store.get, store.expand(refs))}
    pins = _Pins(store, named)
    starts = named.values() if named else (each for each in store.list() if pins.moves(each))
    affected = dependencies_first(find_dependents(store, starts, any_major=True), lenient=True)
    upgraded: list[Delivered] = []
    failures: list[Failure] = []
    for done, name in enumerate(component.key for component in affected):
        listener(Progress("Upgrading", done, len(affected)))
        component = store.find(name)
        if component and (moves := pins.moves(component)):
            outcome = _move_pins(store, verifier, component, moves)
            if isinstance(outcome, Failure):
                failures.append(outcome)
            else:
                upgraded += outcome
                for each in outcome:
                    pins.carry(each)
    for component in _list_displaced(store, named.values() or store.list()):
        result = apply(store, verifier, partial(make_changeset, store, [as_draft(component, {})]))
        upgraded += [x for x in result.components if x.outcome != "reused" or x.key == component.key]
        failures += result.failures
    listener(Progress("Upgrading", len(affected), len(affected)))
    held = () if named else _list_held_back(store)
    return Result(tuple(upgraded), tuple(failures), tuple(held))


class _Pins:
    """Says where a component's pins should move."""

    def __init__(self, store: Store, named: Mapping[str, Component]) -> None:
        self._store = store
        self._named = dict(named)
        self._carried = set(named)

    def moves(self, component: Component) -> dict[str, str]:
        everything = not self._named or component.key in self._named
        moves = {}
        for pin in component.pins:
            target = self._target(pin) if everything or pin.name in self._carried else None
            if target and self._is_better(target, pin):
                moves[pin.name] = target.version
        return moves

    def carry(self, upgraded: Component) -> None:
        self._carried.add(upgraded.key)
        named = self._named.get(upgraded.key)
        if named and number(named.version).major == number(upgraded.version).major:
            self._named[upgraded.key] = upgraded

    def _target(self, pin: Pin) -> Component | None:
        try:
            return self._named.get(pin.name) or self._store.get(f"{pin.name}@{number(pin.version).major}")
        except NotFoundError:
            return None

    def _is_better(self, target: Component, pin: Pin) -> bool:
        if target.yanked or target.key != pin.name or target.version == pin.version:
            return False
        return number(target.version) > number(pin.version) or self._store.get(pin.id).yanked


def _list_displaced(store: Store, components: Iterable[Component]) -> list[Component]:
    """Those whose file still has a yanked version in their place, which nothing else in it uses."""
    find_head, displaced = cache(store.units.head), []
    for component in components:
        head = find_head(component.unit)
        if head and component.key in head.members and not head.holds(component) and len(head.members) > 1:
            is_used = any(pin.name == component.key for each in head.members.values() for pin in each.pins)
            if not is_used and store.get(head.members[component.key].id).yanked:
                displaced.append(component)
    return displaced


def find_dependents(
    store: Store, starts: Iterable[Component], *, any_major: bool = False
) -> dict[str, Component]:
    """By key: these, and the newest version of all that stands on them and not on an older major."""

    def list_above(component: Component) -> list[Component]:
        wanted = f"{component.key}@" + ("" if any_major else f"{number(component.version).major}.")
        dependents = store.dependents(component.key)
        return [each for each in dependents if any(pin.id.startswith(wanted) for pin in each.pins)]

    reached = explore(starts, list_above)
    found: dict[str, Component] = {}
    for id_ in reached:
        component = reached.nodes[id_]["component"]
        found.setdefault(component.key, component)
    return found


def _move_pins(
    store: Store, verifier: Verifier, component: Component, moves: Mapping[str, str]
) -> list[Delivered] | Failure:
    """The new versions: the component's, and those of the others in its unit that move with it."""
    # Within one unit, a pin moves only if the definition itself is put back, as after a yank.
    targets = [store.get(f"{key}@{version}") for key, version in moves.items()]
    drafts = [as_draft(each, {}) for each in targets if each.unit == component.unit]
    drafts.append(replace(as_draft(component, moves), verification=None))
    try:
        result = apply(store, verifier, partial(make_changeset, store, drafts))
        if result.ok:
            return [each for each in result.components if each.outcome != "reused"]
        reason = result.failures[0].reason
    except ConflictError as error:
        reason = error.message
    wanted, key = ", ".join(each.id for each in targets), component.key
    words = shlex.quote(f"use {', '.join(f'`{name}`' for name in moves)} as it is now")
    hint = f"{component.id} is left as it was. To have it mended: toolcrib change {key} {words}"
    return Failure(key, f"With {wanted}:\n{reason}", hint, advice=(Advice("change", (key,)),))


def _list_held_back(store: Store) -> Iterator[Failure]:
    for component in store.list():
        for pin in component.pins:
            newest = store.find(pin.name)
            if newest and newest.key == pin.name and number(newest.version).major > number(pin.version).major:
                reason = f"It pins {pin.id}, and {newest.id} is a new major."
                yield Failure(component.key, reason, f"`toolcrib upgrade {pin.name}` tries that.")

"""Makes a changeset of drafts: components that a step has written, or stored ones with new pins or tests."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ...registry.compatibility.changes import Change
from ...registry.component import DRAFT, Component, Doubt, Pin, Suite
from ...registry.errors import Advice, ConflictError
from ...registry.snapshot import Snapshot
from ...registry.units.drafts import Drafting
from ...registry.units.test_files import remove_tests
from ..results import Delivered, Failure, Result
from .changeset import Changeset, Edit
from .commit import apply
from .doubts import inherit_open, with_verdict
from .gaps import gap
from .old_tests import Closure, carry, refuse_failing
from .placing import latest, refuse_clash

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


@dataclass(frozen=True)
class Judged:
    """A draft that has passed the gates. `left` says why each old test stays behind, by its id."""

    draft: Component
    left: Mapping[str, str] = field(default_factory=dict)


def admit(
    store: Store,
    verifier: Verifier,
    draft: Component,
    *,
    update: bool = False,
    step: tuple[int, str] | None = None,
    below: Sequence[Component] = (),
    layout: str = "",
) -> Delivered | Failure:
    """Stores a draft that passes, with the drafts `below` that it needs. A taken name needs `update`.

    Its module's file is arranged as the `layout` is, if there is one.
    """

    def closure(subject: Component) -> list[Component]:
        return store.closure([subject, *below], tests=True)

    def check_names() -> None:
        for each in (*below, *([] if update else [draft])):
            check_free(store, each)

    check_names()
    judged = judge(verifier, closure, draft, latest(store, draft.key) if update else None)
    if isinstance(judged, Failure):
        return judged

    def make() -> Changeset:
        check_names()
        return make_changeset(store, [*map(Judged, below), judged], layout if draft.unit else "")

    return _pick(apply(store, verifier, make, step=step and (*step, draft.key)), draft.key)


def attach(
    store: Store,
    verifier: Verifier,
    component: Component,
    suites: Sequence[Suite],
    *,
    step: tuple[int, str] | None = None,
    doubts: Sequence[Doubt] = (),
    must_pass: bool = True,
) -> Delivered | Failure:
    """Adds tests and doubts to a stored version. If it `must_pass` them and does not, nothing is recorded."""

    def make() -> Changeset:
        stored = store.get(component.id)
        subject = replace(stored, suites=tuple(suites), doubts=tuple(doubts), verification=None)
        head = store.units.head(stored.unit)
        is_branch = head is None or not head.holds(stored)
        subject = replace(subject, snapshot=head.id) if head and not is_branch else subject
        drafting = Drafting(store, store.closure([subject], tests=True))
        drafting.open(subject)
        drafting.add_suites(subject)
        edit = Edit(drafting.edited[stored.unit], (subject,), only_drafts=True, is_branch=is_branch)
        return Changeset((edit,), must_pass=must_pass)

    return _pick(apply(store, verifier, make, step=step and (*step, component.key)), component.key)


def judge(
    verifier: Verifier, closure: Closure, draft: Component, old: Component | None, retire: Sequence[str] = ()
) -> Judged | Failure:
    """What a draft must pass: its own tests, those of the version before it, and the gates."""
    left: Mapping[str, str] = {}
    if old:
        carried = carry(verifier, closure, old, draft, retire)
        # A model's test gives way to new code or new tests, but not to new pins alone.
        is_repinned = draft.source_code == old.source_code and all(suite.path for suite in draft.suites)
        refusing = carried.refusing + (carried.outdated if is_repinned else ())
        if refusing and not old.yanked:
            return refuse_failing(old, refusing)
        left = carried.left
        if old.yanked:
            left = carry(verifier, closure, old, draft, list(dict(carried.refusing))).left
        draft = replace(draft, suites=(*carried.suites, *(suite for suite in draft.suites if not suite.path)))
        if not draft.suites:
            # A helper has only the tests of its dependents.
            draft = replace(
                draft, suites=tuple(replace(suite, tests=()) for suite in old.suites if suite.indirect)
            )
    members = closure(draft)
    if old and not draft.suites and draft.source_code == old.source_code:
        return Judged(draft, left)
    verdict = verifier.check(members, draft)
    if not verdict.passed:
        if draft.suites:
            return Failure(draft.key, verdict.report)
        return Failure(
            draft.key, verdict.report, "Give it a test with --tests.", advice=(Advice("give_tests"),)
        )

    def is_reached(tripwire: str) -> bool:
        return not verifier.run(members, [replace(draft, source_code=tripwire)]).passed

    if old and (reason := gap(old.source_code, draft.source_code, old.id, is_reached)):
        return Failure(draft.key, reason)
    kept = inherit_open(verifier, members, old, draft) if old else ()
    return Judged(with_verdict(replace(draft, doubts=draft.doubts + kept), verdict), left)


def make_changeset(store: Store, judged: Sequence[Judged], layout: str = "") -> Changeset:
    """Splices the drafts and their tests into their units. They come dependencies first."""
    drafts = [each.draft for each in judged]
    drafting = Drafting(store, store.closure(drafts, tests=True))
    if layout:
        drafting.arrange(drafts[-1], layout)
    for each in judged:
        unit = each.draft.home[0]
        left = {*each.left, *_list_withdrawn(store, drafting.edited[unit], each.draft)}
        drafting.edited[unit] = remove_tests(drafting.edited[unit], left)
    for draft in drafts:
        drafting.add_suites(draft)
    edits = []
    for snapshot in drafting.list_edited():
        own = [each for each in judged if each.draft.home[0] == snapshot.unit]
        changes = {each.draft.key: tuple(Change("major", why) for why in each.left.values()) for each in own}
        edits.append(Edit(snapshot, tuple(each.draft for each in own), only_drafts=True, changes=changes))
    return Changeset(tuple(edits), update=True, must_pass=True)


def _list_withdrawn(store: Store, snapshot: Snapshot, draft: Component) -> set[str]:
    """The tests that came with a yanked version, which the draft replaces in its file. They stay with it."""

    def list_ids(component: Component) -> set[str]:
        suites = (suite for suite in component.suites if suite.path in snapshot.test_paths)
        return {f"{suite.path}::{test}" for suite in suites for test in suite.tests}

    held = store.get(snapshot.members[draft.key].id) if draft.key in snapshot.members else None
    return list_ids(held) - list_ids(draft) if held and held.yanked else set()


def check_free(store: Store, draft: Component) -> None:
    """Raises ConflictError unless a new component may take its names."""
    if old := latest(store, draft.key):
        raise refuse_clash([old])
    for name in draft.names:
        rivals = [
            None if draft.qualified else store.find(name),
            store.find(f"{draft.module}.{name}") if draft.module else None,
        ]
        for owner in filter(None, rivals):
            hint = f"Choose another name, pass --module with a new module's name, or first yank {owner.key}."
            raise ConflictError(f"The name {name} belongs to {owner.id}.", hint).advising(Advice("keep_both"))


def as_draft(component: Component, versions: Mapping[str, str]) -> Component:
    """A stored component as a draft of its next version, with its pins moved to these versions."""
    return replace(repinned(component, versions), version=DRAFT, created_at="", yanked=False)


def repinned(component: Component, versions: Mapping[str, str]) -> Component:
    """The component with its pins, and those of its tests, moved to these versions."""

    def moved(pins: Collection[Pin]) -> tuple[Pin, ...]:
        return tuple(replace(pin, version=versions.get(pin.name, pin.version)) for pin in pins)

    suites = tuple(replace(suite, pins=moved(suite.pins)) for suite in component.suites)
    return replace(component, pins=moved(component.pins), suites=suites)


def _pick(result: Result, key: str) -> Delivered | Failure:
    found = next((each for each in result.components if each.key == key), None)
    return found or (
        result.failures[-1]
        if result.failures
        else Failure(key, f"No statement at the top level defines {key}.")
    )

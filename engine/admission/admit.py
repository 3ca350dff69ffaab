"""Makes a changeset of drafts: components that a step has written, or stored ones with new pins or tests."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ...registry.component import DRAFT, Component, Doubt, Pin, Suite
from ...registry.errors import Advice, ConflictError
from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from ...registry.units.drafts import Drafting
from ...registry.units.test_files import remove_tests
from ..results import Delivered, Failure, Result
from ..verifier import Verifier
from .changeset import Changeset, Edit
from .commit import apply
from .examining import with_verdict
from .placing import latest, refuse_clash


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

    def make() -> Changeset:
        for each in below if update else (*below, draft):
            _check_free(store, each)
        return make_changeset(store, [*below, draft], layout if draft.unit else "", rewrites=update)

    if not update:
        # The gates see the tests as their author wrote them, which is how a report has to name them.
        _check_free(store, draft)
        verdict = verifier.check(store.closure([draft, *below], tests=True), draft)
        if not verdict.passed and draft.suites:
            return Failure(draft.key, verdict.report)
        if not verdict.passed:
            return Failure(
                draft.key, verdict.report, "Give it a test with --tests.", advice=(Advice("give_tests"),)
            )
        draft = with_verdict(draft, verdict)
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


def make_changeset(
    store: Store, drafts: Sequence[Component], layout: str = "", *, rewrites: bool = False
) -> Changeset:
    """Splices the drafts and their tests into their units. They come dependencies first."""
    drafting = Drafting(store, store.closure(drafts, tests=True))
    if layout:
        drafting.arrange(drafts[-1], layout)
    for draft in drafts:
        snapshot = drafting.edited[draft.home[0]]
        drafting.edited[snapshot.unit] = remove_tests(snapshot, _list_withdrawn(store, snapshot, draft))
    for draft in drafts:
        drafting.add_suites(draft)
    edits = []
    for snapshot in drafting.list_edited():
        own = tuple(draft for draft in drafts if draft.home[0] == snapshot.unit)
        edits.append(Edit(snapshot, own, only_drafts=True, rewrites=rewrites))
    return Changeset(tuple(edits), update=True, must_pass=True)


def _list_withdrawn(store: Store, snapshot: Snapshot, draft: Component) -> set[str]:
    """The tests that came with a yanked version, which the draft replaces in its file. They stay with it."""

    def list_ids(component: Component) -> set[str]:
        suites = (suite for suite in component.suites if suite.path in snapshot.test_paths)
        return {f"{suite.path}::{test}" for suite in suites for test in suite.tests}

    held = store.get(snapshot.members[draft.key].id) if draft.key in snapshot.members else None
    return list_ids(held) - list_ids(draft) if held and held.yanked else set()


def _check_free(store: Store, draft: Component) -> None:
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
    found = [each for each in result.components if each.key == key] or result.failures
    return found[-1] if found else Failure(key, f"No statement at the top level defines {key}.")

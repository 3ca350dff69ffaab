"""The one way into the registry: verify, number, store."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.compatibility.changes import Change, compare
from ...registry.component import Component, Doubt, Pin, Suite
from ...registry.errors import ConflictError, InputError
from ..export.twins import unpinned
from ..results import Delivered, Failure, Result, delivered
from .judging import Entry, judge
from .old_tests import holds_test, retires, test_names
from .placing import latest

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier

StepRef = tuple[int, str]
"""A run, and the name of the step that is finished in the same transaction."""


def admit(
    store: Store,
    verifier: Verifier,
    draft: Component,
    *,
    update: bool = False,
    retire: Sequence[str] = (),
    step: StepRef | None = None,
    below: Sequence[Component] = (),
) -> Delivered | Failure:
    """Stores a draft that passes, with the drafts `below` that it needs.

    A taken name needs `update`; `retire` names old tests to leave behind.
    """
    check_retired(store, [draft.key], retire)
    found = admit_together(store, verifier, [*below, draft], update=update, retire=retire, step=step)
    return found.failures[-1] if found.failures else found.components[-1]


def attach(
    store: Store,
    verifier: Verifier,
    component: Component,
    suites: Sequence[Suite],
    *,
    step: StepRef | None = None,
    doubts: Sequence[Doubt] = (),
) -> Delivered | Failure:
    """Adds tests and doubts to a stored version if it passes the tests. If not, nothing is recorded."""
    stored = store.get(component.id)
    entry = judge(store, verifier, _reuse(stored, suites, doubts), [], ())
    return entry if isinstance(entry, Failure) else _store(store, [entry], step)[0]


def admit_together(
    store: Store,
    verifier: Verifier,
    drafts: Sequence[Component],
    *,
    update: bool = False,
    retire: Sequence[str] = (),
    step: StepRef | None = None,
) -> Result:
    """Stores all of the drafts or none. They come dependencies first, and pin each other at version DRAFT."""
    while True:
        stored = _latest_of(store, drafts)
        entries, failures = judge_together(store, verifier, drafts, update=update, retire=retire)
        if failures:
            return Result(failures=failures)
        # Another writer may have stored a version meanwhile, whose tests must then run too.
        if not _overtaken(store, drafts, stored):
            try:
                return Result(tuple(_store(store, entries, step)))
            except ConflictError:
                if not _overtaken(store, drafts, stored):
                    raise


def judge_together(
    store: Store, verifier: Verifier, drafts: Sequence[Component], *, update: bool, retire: Sequence[str]
) -> tuple[list[Entry], tuple[Failure, ...]]:
    """The drafts, verified on top of each other and numbered; or else the failures. Nothing is stored."""
    entries = _entries(store, drafts, _latest_of(store, drafts), update, retire)
    judged = []
    for entry in entries:
        others = [other.subject for other in entries if other is not entry]
        judged.append(judge(store, verifier, entry, others, retire))
    if failures := tuple(each for each in judged if isinstance(each, Failure)):
        return [], failures
    return _numbered(store, [each for each in judged if isinstance(each, Entry)]), ()


def unchanged(
    drafts: Sequence[Component], stored: Mapping[str, Component], retire: Sequence[str] = ()
) -> dict[str, str]:
    """The stored version of each draft that needs no new one. Dependencies come first."""
    same: dict[str, str] = {}
    for draft in drafts:
        old = stored.get(draft.key)
        if old is None or old.yanked:
            continue
        if repinned(draft, same).hash == old.hash and not retires(old, draft, retire):
            same[old.key] = old.version
    return same


def check_free(store: Store, drafts: Sequence[Component], update: bool) -> None:
    """Raises ConflictError unless these changed drafts may take their names."""
    if not update and (taken := _latest_of(store, drafts)):
        raise _taken_error(drafts, taken)
    own = {draft.key for draft in drafts}
    for draft in drafts:
        for name in draft.names:
            rivals = [store.find(name)] if not draft.qualified else []
            if draft.module:
                rivals.append(store.find(f"{draft.module}.{name}"))
            for owner in rivals:
                if owner and owner.key not in own:
                    raise _owned_error(name, owner)


def check_retired(store: Store, names: Sequence[str], retire: Sequence[str]) -> None:
    """Refuses to retire a test that none of these components ever had, which is most likely a typo."""
    for test in retire:
        if not any(holds_test(old, test) for name in names for old in reversed(store.history(name))):
            tests = [each for name in names if (old := latest(store, name)) for each in test_names(old)]
            hint = f"The stored tests are {', '.join(tests[:20])}." if tests else "Leave out --retire."
            raise InputError(f"There is no stored test named {test} to retire.", hint)


def repinned(component: Component, versions: Mapping[str, str]) -> Component:
    """The component with its pins, and those of its tests, moved to these versions."""

    def moved(pins: tuple[Pin, ...]) -> tuple[Pin, ...]:
        return tuple(replace(pin, version=versions.get(pin.name, pin.version)) for pin in pins)

    suites = tuple(replace(suite, pins=moved(suite.pins)) for suite in component.suites)
    return replace(component, pins=moved(component.pins), suites=suites)


def merge_suites(stored: Sequence[Suite], brought: Sequence[Suite]) -> tuple[Suite, ...]:
    """The stored suites, then the new ones. An export's becomes the user's when the user brings it too."""
    theirs = {unpinned(suite) for suite in brought if suite.author == "user"}
    kept = [replace(suite, author="user") if unpinned(suite) in theirs else suite for suite in stored]
    known = set(map(unpinned, stored))
    return (*kept, *dict.fromkeys(suite for suite in brought if unpinned(suite) not in known))


def _owned_error(name: str, owner: Component) -> ConflictError:
    # A component can give up any of its names but the one that it is stored under.
    way = "yank every version of" if name == owner.name else "--update or yank"
    hint = f"Choose another name, pass --module with a new module's name, or first {way} {owner.key}."
    return ConflictError(f"The name {name} belongs to {owner.id}.", hint)


def _taken_error(drafts: Sequence[Component], taken: Mapping[str, Component]) -> ConflictError:
    for draft in drafts:
        old = taken.get(draft.key)
        if old and old.yanked and old.source_code == draft.source_code:
            hint = f"`toolcrib yank --undo {old.id}` restores it, and --update stores it as a new major."
            return ConflictError(f"{old.id} has this code, and is yanked.", hint)
    ids = ", ".join(f"{old.id} (yanked)" if old.yanked else old.id for old in taken.values())
    hint = "Pass --update to store the new code as the next version, or --module NAME to keep both."
    return ConflictError(f"{ids} {'is' if len(taken) == 1 else 'are'} already stored, with other code.", hint)


def _entries(
    store: Store,
    drafts: Sequence[Component],
    stored: Mapping[str, Component],
    update: bool,
    retire: Sequence[str],
) -> list[Entry]:
    same = unchanged(drafts, stored, retire if update else ())
    check_free(store, [draft for draft in drafts if draft.key not in same], update)
    entries = []
    for draft in (repinned(draft, same) for draft in drafts):
        old = stored.get(draft.key)
        if old and old.key in same:
            kept = replace(old, request=draft.request, module=old.module or draft.module)
            entries.append(_reuse(kept, draft.suites, draft.doubts))
        elif old:
            entries.append(Entry(replace(draft, module=old.module or draft.module), "updated", old))
        else:
            entries.append(Entry(draft, "created"))
    return entries


def _reuse(stored: Component, suites: Sequence[Suite], doubts: Sequence[Doubt]) -> Entry:
    raised = tuple(doubt for doubt in doubts if doubt not in stored.doubts)
    subject = replace(stored, suites=merge_suites(stored.suites, suites), doubts=stored.doubts + raised)
    return Entry(subject, "reused", proven=subject == stored and stored.evidence != "failing")


def _numbered(store: Store, entries: Sequence[Entry]) -> list[Entry]:
    versions = {}
    for entry in entries:
        if entry.outcome != "reused":
            bump = entry.changes[0].bump if entry.changes else None
            versions[entry.subject.key] = store.next_version(entry.subject.key, bump)
    numbered = []
    for entry in entries:
        subject = repinned(entry.subject, versions)
        if entry.outcome == "reused":
            subject = replace(subject, pins=entry.subject.pins)
        else:
            changes = entry.changes
            if entry.previous and changes[0].bump == "patch":
                changes = tuple(compare(entry.previous, subject))
            subject = replace(
                subject, version=versions[subject.key], reason=reason_for(changes), created_at=""
            )
        numbered.append(replace(entry, subject=subject))
    return numbered


def reason_for(changes: Sequence[Change]) -> str:
    if not changes:
        return "first version"
    texts = list(dict.fromkeys(change.text for change in changes if change.bump == changes[0].bump))
    more = [f"and {len(texts) - 3} more"] if len(texts) > 3 else []
    return f"{changes[0].bump}: {'; '.join(texts[:3] + more)}"


def _latest_of(store: Store, drafts: Sequence[Component]) -> dict[str, Component]:
    return {draft.key: old for draft in drafts if (old := latest(store, draft.key))}


def _overtaken(store: Store, drafts: Sequence[Component], stored: Mapping[str, Component]) -> bool:
    return {old.id for old in _latest_of(store, drafts).values()} != {old.id for old in stored.values()}


def _store(store: Store, entries: Sequence[Entry], step: StepRef | None) -> list[Delivered]:
    last = entries[-1]
    fresh = [entry.subject for entry in entries if not entry.proven]
    if fresh:
        store.put(fresh, step=(*step, last.outcome) if step and not last.proven else None)
    for entry in entries:
        if entry.proven and entry.subject.request:
            store.remember(entry.subject.id, entry.subject.request)
        if entry.proven and entry.subject.module != store.get(entry.subject.id).module:
            store.adopt(entry.subject.id, entry.subject.module)
    if step and last.proven:
        store.runs.finish_step(*step, last.outcome, last.subject.id)
    return [delivered(store.get(entry.subject.id), entry.outcome) for entry in entries]

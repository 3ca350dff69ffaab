"""The one way into the registry: verify, number, store."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...registry.compatibility.changes import Change, compare
from ...registry.component import Component, Doubt, Pin, Suite
from ...registry.errors import ConflictError, InputError
from ..results import Delivered, Failure, Outcome, Result, delivered
from .doubts import inherited, with_verdict
from .old_tests import carry, holds_test, retires, test_names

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
    check_retired(store, [draft.name], retire)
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
    entry = _judge(store, verifier, _reuse(stored, suites, doubts), [], ())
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
        entries = _entries(store, drafts, stored, update, retire)
        judged = [
            _judge(store, verifier, entry, [other.subject for other in entries if other is not entry], retire)
            for entry in entries
        ]
        if failures := tuple(each for each in judged if isinstance(each, Failure)):
            return Result(failures=failures)
        entries = _numbered(store, [each for each in judged if isinstance(each, _Entry)])
        # Another writer may have stored a version meanwhile, whose tests must then run too.
        if not _overtaken(store, drafts, stored):
            try:
                return Result(tuple(_store(store, entries, step)))
            except ConflictError:
                if not _overtaken(store, drafts, stored):
                    raise


def latest(store: Store, name: str) -> Component | None:
    """The version that an update follows: the newest unyanked one, else the newest."""
    found = store.find(name)
    if found and found.name == name:
        return found
    versions = [version for version in store.history(name) if version.name == name]
    return versions[-1] if versions else None


def unchanged(
    drafts: Sequence[Component], stored: Mapping[str, Component], retire: Sequence[str] = ()
) -> dict[str, str]:
    """The stored version of each draft that needs no new one. Dependencies come first."""
    same: dict[str, str] = {}
    for draft in drafts:
        old = stored.get(draft.name)
        if old and not old.yanked and repinned(draft, same).hash == old.hash:
            same |= {} if retires(old, draft, retire) else {old.name: old.version}
    return same


def check_free(store: Store, drafts: Sequence[Component], update: bool) -> None:
    """Raises ConflictError unless these changed drafts may take their names."""
    if not update and (taken := _latest_of(store, drafts)):
        same = (old for d in drafts if (old := taken.get(d.name)) and old.source_code == d.source_code)
        if hidden := next((old for old in same if old.yanked), None):
            hint = f"`toolcrib yank --undo {hidden.id}` restores it, and --update stores it as a new major."
            raise ConflictError(f"{hidden.id} has this code, and is yanked.", hint)
        ids = ", ".join(old.id + " (yanked)" * old.yanked for old in taken.values())
        hint = "Pass --update to store the new code as the next version, or choose another name."
        raise ConflictError(
            f"{ids} {'is' if len(taken) == 1 else 'are'} already stored, with other code.", hint
        )
    own = {draft.name for draft in drafts}
    for name in (name for draft in drafts for name in draft.names):
        owner = store.find(name)
        if owner and owner.name not in own:
            # A component can give up any of its names but the one that it is stored under.
            way = "yank every version of" if name == owner.name else "--update or yank"
            hint = f"Choose another name, or first {way} {owner.name}."
            raise ConflictError(f"The name {name} belongs to {owner.id}.", hint)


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


def mixed(closure: Sequence[Component]) -> list[Component]:
    """The members that stand on another version of something than the one they were verified with."""
    versions = {member.name: member.version for member in closure}
    moved: dict[str, Component] = {}
    for member in closure:
        if any(pin.name in moved or versions.get(pin.name) != pin.version for pin in member.pins):
            moved[member.name] = member
    return list(moved.values())


@dataclass(frozen=True)
class _Entry:
    subject: Component
    outcome: Outcome
    previous: Component | None = None
    changes: tuple[Change, ...] = ()
    proven: bool = False
    """It is stored with these very tests, and passed them."""


def _entries(
    store: Store,
    drafts: Sequence[Component],
    stored: Mapping[str, Component],
    update: bool,
    retire: Sequence[str],
) -> list[_Entry]:
    same = unchanged(drafts, stored, retire if update else ())
    check_free(store, [draft for draft in drafts if draft.name not in same], update)
    entries = []
    for draft in (repinned(draft, same) for draft in drafts):
        old = stored.get(draft.name)
        if old and old.name in same:
            entries.append(_reuse(replace(old, request=draft.request), draft.suites, draft.doubts))
        else:
            entries.append(_Entry(draft, "updated" if old else "created", old))
    return entries


def _reuse(stored: Component, suites: Sequence[Suite], doubts: Sequence[Doubt]) -> _Entry:
    known = {(suite.author, suite.code) for suite in stored.suites}
    fresh = tuple(dict.fromkeys(suite for suite in suites if (suite.author, suite.code) not in known))
    raised = tuple(doubt for doubt in doubts if doubt not in stored.doubts)
    subject = replace(stored, suites=stored.suites + fresh, doubts=stored.doubts + raised)
    return _Entry(subject, "reused", proven=subject == stored and stored.evidence != "failing")


def _judge(
    store: Store, verifier: Verifier, entry: _Entry, others: Sequence[Component], retire: Sequence[str]
) -> _Entry | Failure:
    def closure(subject: Component) -> list[Component]:
        return store.closure([subject, *others], tests=True)

    subject, old, changes = entry.subject, entry.previous, []
    if entry.proven:
        return entry
    if old and old.yanked:
        changes = [Change("major", "every earlier version is yanked")]
    elif old:
        carried = carry(verifier, closure, old, subject, retire)
        if carried.refusing:
            return _refusal(old, carried.refusing)
        changes = [*compare(old, subject), *(Change("major", why) for why in carried.left)]
        subject = replace(subject, suites=tuple(dict.fromkeys(carried.suites + subject.suites)))
    members = closure(subject)
    verdict = verifier.check(members, subject)
    if not verdict.passed:
        return Failure(subject.name, verdict.report, "" if subject.suites else "Give it a test with --tests.")
    moved = [member for member in mixed(store.closure([subject, *others])) if member.name != subject.name]
    if moved and not (run := verifier.run(members, moved)).passed and any(c.failed for c in run.cases):
        broken = ", ".join(m.id for m in moved if any(c.failed and c.owner == m.name for c in run.cases))
        reason = f"Here {broken} would run on other versions than it pins, and fails:\n{run.report}"
        return Failure(subject.name, reason, f"Update {broken} so that it works with them.")
    subject = with_verdict(subject, verdict)
    if old:
        subject = replace(subject, doubts=subject.doubts + inherited(verifier, members, old, subject))
    return replace(entry, subject=subject, changes=tuple(sorted(changes, key=lambda change: change.bump)))


def _refusal(old: Component, refusing: Sequence[tuple[str, str]]) -> Failure:
    reports = [f"Your test {test} of {old.id} fails on the new code:\n{report}" for test, report in refusing]
    more = [f"And {len(reports) - 3} more."] if len(reports) > 3 else []
    flags = " ".join(f"--retire {shlex.quote(test)}" for test in dict(refusing))
    return Failure(old.name, "\n".join(reports[:3] + more), f"If the change is meant, pass {flags}")


def _numbered(store: Store, entries: Sequence[_Entry]) -> list[_Entry]:
    fresh = [entry for entry in entries if entry.outcome != "reused"]
    versions = {
        e.subject.name: store.next_version(e.subject.name, e.changes[0].bump if e.changes else None)
        for e in fresh
    }
    numbered = []
    for entry in entries:
        subject = repinned(entry.subject, versions)
        if entry.outcome == "reused":
            subject = replace(subject, pins=entry.subject.pins)
        else:
            changes = entry.changes
            if entry.previous and changes[0].bump == "patch":
                changes = tuple(compare(entry.previous, subject))
            subject = replace(subject, version=versions[subject.name], reason=_reason(changes), created_at="")
        numbered.append(replace(entry, subject=subject))
    return numbered


def _reason(changes: Sequence[Change]) -> str:
    if not changes:
        return "first version"
    texts = list(dict.fromkeys(change.text for change in changes if change.bump == changes[0].bump))
    more = [f"and {len(texts) - 3} more"] if len(texts) > 3 else []
    return f"{changes[0].bump}: {'; '.join(texts[:3] + more)}"


def _latest_of(store: Store, drafts: Sequence[Component]) -> dict[str, Component]:
    return {draft.name: old for draft in drafts if (old := latest(store, draft.name))}


def _overtaken(store: Store, drafts: Sequence[Component], stored: Mapping[str, Component]) -> bool:
    return {old.id for old in _latest_of(store, drafts).values()} != {old.id for old in stored.values()}


def _store(store: Store, entries: Sequence[_Entry], step: StepRef | None) -> list[Delivered]:
    last = entries[-1]
    fresh = [entry.subject for entry in entries if not entry.proven]
    if fresh:
        store.put(fresh, step=(*step, last.outcome) if step and not last.proven else None)
    for entry in entries:
        if entry.proven and entry.subject.request:
            store.remember(entry.subject.id, entry.subject.request)
    if step and last.proven:
        store.runs.finish_step(*step, last.outcome, last.subject.id)
    return [delivered(store.get(entry.subject.id), entry.outcome) for entry in entries]

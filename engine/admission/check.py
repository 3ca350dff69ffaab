"""Checks a changeset: indexes and tests its files, compares them with what is stored, and numbers them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace

from ...registry.component import Component
from ...registry.snapshot import Revision, Snapshot
from ...registry.source.rewrite import fingerprint
from ...registry.source.signatures import kind_of
from ...registry.store.store import Store
from ...registry.units.index import Indexed, Place, index
from ...registry.units.program import Program
from ..events import Listener
from ..results import Failure
from ..verifier import Verifier
from .changeset import Changeset, Checked
from .describing import describe, with_facts
from .evidence import Evidence
from .examining import examine
from .linking import link, share_requirements
from .numbering import StoredIndex, as_member, list_members
from .old_tests import check_retired
from .placing import claim_names, find_known, latest, list_groups, name_module, refuse_clash
from .revising import RefusedError, Revising
from .testing import run_tests

_DERIVED = ("module", "not_passing", "members", "parent", "id", "serial")
"""The fields of a snapshot that say nothing of its files."""


def check(
    store: Store, verifier: Verifier, changeset: Changeset, listener: Listener = lambda event: None
) -> Checked:
    """Stores nothing. Raises ConflictError for a name that is taken, before any test is run if it can."""
    works = [Revising(store, verifier, listener, changeset, edit) for edit in changeset.edits]
    if changeset.retire:
        continued = (latest(store, draft.key) for edit in changeset.edits for draft in edit.drafts)
        olds = (old for work in works for old in work.olds.values())
        check_retired([*olds, *filter(None, continued)], changeset.retire)
    staged = {work.snapshot.unit: work.snapshot for work in works}
    revisions: list[Revision] = []
    numbered: dict[str, Component] = {}
    try:
        for work in works:
            revisions.append(_revise(work, staged, numbered))
            staged[work.snapshot.unit] = revisions[-1].snapshot
    except RefusedError as refusal:
        return Checked(failures=refusal.failures, skipped=tuple(x for work in works for x in work.skipped))
    return Checked(
        tuple(_relink_tests(revision, staged) for revision in revisions),
        {id_: outcome for work in works for id_, outcome in work.outcomes.items()},
        tuple(failure for work in works for failure in work.failures),
        tuple(note for work in works for note in work.skipped),
    )


def _revise(work: Revising, staged: dict[str, Snapshot], numbered: dict[str, Component]) -> Revision:
    """`staged` has the changeset's snapshots by unit, and `numbered` gains this one's components by id."""
    store, base, edit = work.store, work.base, work.edit
    provided = work.verifier.provided_modules(work.snapshot.requirements)
    work.snapshot = link(store, work.snapshot, staged, provided)
    if base and _is_stored(work, base):
        work.outcomes = dict.fromkeys((old.id for old in work.olds.values()), "reused")
        news = (with_facts(work.olds[place], draft) for place, draft in work.drafts.items())
        return Revision(base, tuple(replace(each, verification=None) for each in news), copy=edit.copy)

    program = work.assemble(staged)
    groups = list_groups(work.snapshot, base, edit.drafts, only_known=edit.only_drafts)
    entries = index(program, work.snapshot, groups)
    known = find_known(edit, entries, list(work.olds.values()))
    before = StoredIndex(store, base) if base else None
    changed = _find_changed(work, program, entries, before)
    kept = {each.key for each in known.values()}
    gone = {place: old for place, old in work.olds.items() if old.key not in kept}
    if not work.changeset.update:
        _refuse_updates(work, [each for each in entries if each.place in changed], known, gone.values())

    old_entries = list(before.entries.values()) if before else []
    evidence, seconds = run_tests(work, program, entries, old_entries, set(changed), set(gone))
    known |= _name_newcomers(work, entries, known, evidence, numbered.values())
    components = describe(work, program, entries, known, changed, evidence)
    numbered |= {each.id: each for each in components}
    work.snapshot = work.snapshot.edit(members={each.key: as_member(each) for each in components})
    components = examine(work, work.assemble(staged), components, numbered, seconds)

    for each in components if not work.changeset.must_pass else ():
        if each.verification and not each.verification.passed:
            hint = "Correct the code or the test, and add it with --update. --retire TEST drops a test."
            work.failures.append(Failure(each.key, each.verification.report, hint))
    removed = [old.key for old in gone.values() if (latest(store, old.key) or old).unit == work.snapshot.unit]
    work.skipped += [Failure(key, "It is no longer in the files, so it was yanked.") for key in removed]
    news = tuple(each for each in components if _is_news(work, each))
    follows = None if edit.is_branch else work.snapshot.parent
    return Revision(work.snapshot, news, follows, tuple(removed), edit.copy)


def _is_stored(work: Revising, base: Snapshot) -> bool:
    """Whether there is nothing to check. Tests that did not pass are tried again."""
    facts = (each.name for each in fields(Snapshot) if each.name not in _DERIVED)
    is_same = all(getattr(base, fact) == getattr(work.snapshot, fact) for fact in facts)
    is_sound = not base.not_passing and all(old.evidence != "failing" for old in work.olds.values())
    return is_same and is_sound and work.drafts.keys() <= work.olds.keys()


def _find_changed(
    work: Revising, program: Program, entries: Sequence[Indexed], before: StoredIndex | None
) -> dict[Place, tuple[str, ...]]:
    """The entries that cannot keep the version that they have in the base, with their requirements."""
    has_new_packages = work.base is None or work.base.requirements != work.snapshot.requirements
    if work.edit.only_drafts:
        shares = {place: each.requirements for place, each in (work.olds | work.drafts).items()}
    else:
        shares = share_requirements(work.verifier, work.snapshot, entries)
    members = {place: each for place, each in list_members(program).items() if place[0] != work.snapshot.unit}
    changed = {}
    for entry in entries:
        old, share = work.olds.get(entry.place), shares.get(entry.place, ())
        is_same = before and before.is_same(entry, members)
        if old and is_same and not (has_new_packages and old.requirements != share):
            members[entry.place] = as_member(old)
        else:
            changed[entry.place] = share
    return changed


def _refuse_updates(
    work: Revising, changed: Sequence[Indexed], known: Mapping[Place, Component], gone: Collection[Component]
) -> None:
    """Without leave to update, a stored component may only move, as it is, into the file it came from."""
    clashes, dependents = [old for old in gone if not old.yanked], []
    for entry in changed:
        if entry.place in known and (old := latest(work.store, known[entry.place].key)):
            is_same_code = fingerprint(old) == fingerprint(replace(old, source_code=entry.source))
            if old.yanked or not is_same_code:
                clashes.append(old)
            elif old.unit == work.snapshot.unit:
                dependents.append(old)
    if clashes or dependents:
        raise refuse_clash(clashes or dependents)


def _name_newcomers(
    work: Revising,
    entries: Sequence[Indexed],
    known: Mapping[Place, Component],
    evidence: Evidence,
    others: Collection[Component],
) -> dict[Place, Component]:
    """For each entry that has no key yet, a component that has just that."""

    def is_minor(entry: Indexed) -> bool:
        return kind_of(entry.node) == "constant" or not evidence.list_suites(entry)

    taken = {name for each in (*known.values(), *others) if not each.qualified for name in each.names}
    fresh = [entry for entry in entries if entry.place not in known]
    named = {}
    for entry, is_namesake in claim_names(work, fresh, taken, is_minor):
        module = name_module(work.snapshot, entry.path)
        named[entry.place] = Component(
            entry.names[0], "function", "", "", "", entry.names, module=module, qualified=is_namesake
        )
    return named


def _is_news(work: Revising, component: Component) -> bool:
    """Whether anything about it has to be written. Its tests are lines of a file, which may have moved."""
    old, base = work.previous[component.id], work.base
    if old is None or base is None or not base.holds(component) or component.verification:
        return True
    is_moved = any(base.files.get(x.path) != work.snapshot.files[x.path] for x in component.suites)
    return is_moved or replace(component, verification=old.verification) != old


def _relink_tests(revision: Revision, staged: Mapping[str, Snapshot]) -> Revision:
    """Its tests may import a unit that was checked later, and that turned out to be stored already."""
    snapshot = revision.snapshot
    links = {unit: staged[unit].id if unit in staged else id_ for unit, id_ in snapshot.test_imports.items()}
    return revision if snapshot.serial else replace(revision, snapshot=snapshot.edit(test_imports=links))

"""The stage of a check that makes a numbered component, with its tests and evidence, of each definition."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...registry.component import DRAFT, Check, Component, Verification
from ...registry.snapshot import Member
from ...registry.source.rewrite import fingerprint
from ...registry.source.signatures import kind_of, signature
from ...registry.units.index import Indexed, Place
from ...registry.units.program import Program
from ...registry.units.test_files import index_tests
from ..verifier.verifier import make_record
from .evidence import Evidence
from .numbering import StoredIndex, as_member, give_number, list_members, list_pins
from .placing import latest
from .revising import Revising


def describe(
    work: Revising,
    program: Program,
    entries: Sequence[Indexed],
    known: Mapping[Place, Component],
    changed: Mapping[Place, tuple[str, ...]],
    evidence: Evidence,
) -> list[Component]:
    """`known` gives each entry's key, and `changed` the requirements of those that cannot keep their version.

    A component's verification is None if nothing is new about it.
    """
    members = list_members(program)
    blank = make_record(work.verifier.sandbox_name(), "")
    stored = work.store.filter_taken({known[place].key for place in changed})
    components = []
    for entry in entries:
        draft, old = work.drafts.get(entry.place), work.olds.get(entry.place)
        if entry.place in changed:
            old = latest(work.store, key) if (key := known[entry.place].key) in stored else None
        if old and (entry.place not in changed or _is_restored(work, entry, old, members)):
            component = with_facts(old, draft) if draft else old
            work.outcomes[component.id] = "reused"
        else:
            component = _read_component(entry, known[entry.place], old, draft)
            component = replace(component, pins=list_pins(entry, members), requirements=changed[entry.place])
            before = _without_split_names(old, entry, entries) if old and len(old.names) > 1 else old
            component = give_number(work.store, component, before, work.changes.get(component.key, ()))
            work.outcomes[component.id] = "updated" if old else "created"
        work.previous[component.id] = old
        component = replace(component, suites=evidence.list_suites(entry))
        found = evidence.verify(entry, blank, old.verification if old else None)
        if old and old.checks and old.id != component.id:
            component = replace(component, checks=_keep_checks(work, old, component))
        components.append(replace(component, verification=_reconcile(found, component, old, draft)))
        members[entry.place] = as_member(component)
    return components


def with_facts(stored: Component, draft: Component) -> Component:
    """A version that stays may still gain a request, doubts or a module."""
    doubts = tuple(dict.fromkeys((*stored.doubts, *draft.doubts)))
    return replace(
        stored, request=draft.request or stored.request, doubts=doubts, module=stored.module or draft.module
    )


def _without_split_names(old: Component, entry: Indexed, entries: Sequence[Indexed]) -> Component:
    """A name that is now a component of its own, in the same file, has not been removed."""
    split = {name for each in entries if each.path == entry.path and each is not entry for name in each.names}
    return replace(old, names=tuple(name for name in old.names if name not in split))


def _is_restored(work: Revising, entry: Indexed, old: Component, members: Mapping[Place, Member]) -> bool:
    """Whether it is the newest version again, though the base holds another, such as a yanked one."""
    if old.yanked or old.unit != work.snapshot.unit or (work.base and work.base.holds(old)):
        return False
    return StoredIndex(work.store, work.store.units.snapshot(old.snapshot)).is_same(entry, members)


def _read_component(
    entry: Indexed, known: Component, old: Component | None, draft: Component | None
) -> Component:
    """Code that was only reformatted keeps its author. Code that was edited by hand is the user's."""
    is_same_code = old is not None and fingerprint(old) == fingerprint(replace(old, source_code=entry.source))
    facts = draft or (old if is_same_code else None)
    return Component(
        entry.names[0],
        kind_of(entry.node),
        signature(entry.node),
        (draft and draft.description) or entry.summary or (old.description if old else ""),
        entry.source,
        entry.names,
        version=draft.version if draft else DRAFT,
        model=facts.model if facts else "",
        request=(draft and draft.request) or (old.request if old else ""),
        reason=draft.reason if draft and draft.version != DRAFT else "",
        doubts=draft.doubts if draft else (),
        module=known.module,
        qualified=known.qualified,
        unit=entry.place[0],
        path=entry.path,
    )


def _keep_checks(work: Revising, old: Component, new: Component) -> tuple[Check, ...]:
    """The rows whose tests are as they were, and pass. The same code also keeps those that had not passed."""
    before, after, intact, lost = work.store.units.snapshot(old.snapshot), work.snapshot, set(), set()
    for path, _, test in _list_tests(old):
        was, now = (index_tests(each.text(path)).describe(test) for each in (before, after))
        (intact if was == now and f"{path}::{test}" not in after.not_passing else lost).add(test)
    if old.source_code == new.source_code:
        return tuple(row for row in old.checks if lost.isdisjoint(row.tests))
    return tuple(row for row in old.checks if row.verdict == "passed" and intact.issuperset(row.tests))


def _reconcile(
    found: Verification, component: Component, old: Component | None, draft: Component | None
) -> Verification | None:
    """Keeps what the gates and mutants showed, of this draft or of the same code. None if nothing is new."""
    gated = draft.verification if draft else None
    earlier = old.verification if old and old.source_code == component.source_code else None
    is_unmoved = old is not None and old.id == component.id and _list_tests(old) == _list_tests(component)
    if is_unmoved and earlier and earlier.passed and found.passed and not gated:
        return None
    measured = gated or earlier
    if not (found.passed and found.tests and measured and measured.passed):
        return found
    is_judged = gated or (old and _list_tests(old, "user") == _list_tests(component, "user"))
    user_tested = measured.user_tested if is_judged else found.user_tested and not measured.unstable
    found = replace(found, mutants=measured.mutants, mutants_killed=measured.mutants_killed)
    return replace(found, user_tested=user_tested, unstable=measured.unstable)


def _list_tests(component: Component, author: str = "") -> set[tuple[str, str, str]]:
    suites = (suite for suite in component.suites if author in ("", suite.author))
    return {(suite.path, suite.author, test) for suite in suites for test in (*suite.tests, *suite.indirect)}

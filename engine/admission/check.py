"""Checks a changeset: runs its tests, indexes its files, compares them with what is stored, and numbers them."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ...registry.compatibility.changes import Change
from ...registry.component import DRAFT, Component, Verification
from ...registry.snapshot import Member, Revision, Snapshot
from ...registry.source.rewrite import fingerprint
from ...registry.source.signatures import kind_of, signature
from ...registry.units.index import Indexed, Place, index
from ...registry.units.program import Program, assemble
from ...registry.units.splice import splice
from ...registry.units.test_files import remove_tests
from ..events import Listener, Progress
from ..results import Failure, Outcome
from ..sandbox.pool import cores
from ..verifier import Case, TestRun
from ..verifier.results import IMPORT, report_failures
from ..verifier.verifier import make_record
from .changeset import Changeset, Checked, Edit
from .doubts import inherit_open, verification_of
from .evidence import Evidence, read_reaches
from .gaps import gap
from .linking import link, share_requirements
from .numbering import StoredIndex, as_member, give_number, list_members, list_pins
from .old_tests import check_retired, find_regressions, names_test, refuse_failing
from .placing import claim_names, find_known, latest, list_groups, name_module, refuse_clash
from .selection import select_tests, set_aside

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier

# The gates, the runs for flakiness and the mutants repeat a component's tests dozens of times.
# Past these limits they are left for `verify`.
_MOST_COMPONENTS, _MOST_LINES, _MOST_SECONDS = 12, 600, 2.0
_STORED_FACTS = (
    "files",
    "tops",
    "test_paths",
    "data_paths",
    "authors",
    "requirements",
    "imports",
    "test_imports",
    "pytest_settings",
)


class _RefusedError(Exception):
    def __init__(self, *failures: Failure) -> None:
        self.failures = failures


def check(
    store: Store, verifier: Verifier, changeset: Changeset, listener: Listener = lambda event: None
) -> Checked:
    """Stores nothing. Raises ConflictError for a name that is taken, before any test is run if it can."""
    staged = {edit.snapshot.unit: edit.snapshot for edit in changeset.edits}
    checks = [_UnitCheck(store, verifier, changeset, edit, listener) for edit in changeset.edits]
    check_retired([old for each in checks for old in (*each.olds, *each.taken_over)], changeset.retire)
    revisions, numbered = [], {}
    try:
        for each in checks:
            revisions.append(each.run(staged, numbered))
            staged[revisions[-1].snapshot.unit] = revisions[-1].snapshot
    except _RefusedError as refusal:
        return Checked(
            failures=refusal.failures, skipped=tuple(note for each in checks for note in each.skipped)
        )
    for at, revision in enumerate(revisions):
        # Its tests may import a unit that was checked later, and turned out to be stored already.
        links = {
            unit: staged[unit].id if unit in staged else id_
            for unit, id_ in revision.snapshot.test_imports.items()
        }
        if not revision.snapshot.serial:
            revisions[at] = replace(revision, snapshot=revision.snapshot.edit(test_imports=links))
    return Checked(
        tuple(revisions),
        {id_: outcome for each in checks for id_, outcome in each.outcomes.items()},
        tuple(failure for each in checks for failure in each.failures),
        tuple(note for each in checks for note in each.skipped),
    )


class _UnitCheck:
    """One edit on its way to a revision. `olds` are the members of the snapshot that it was made from."""

    def __init__(
        self, store: Store, verifier: Verifier, changeset: Changeset, edit: Edit, listener: Listener
    ) -> None:
        self._store, self._verifier, self._listener = store, verifier, listener
        self._changeset, self._edit = changeset, edit
        self._snapshot = edit.snapshot.edit()
        self._base = store.units.snapshot(self._snapshot.parent) if self._snapshot.parent else None
        self.olds = store.units.components(self._base) if self._base else []
        stored = (latest(store, draft.key) for draft in edit.drafts)
        self.taken_over = [each for each in stored if each and each.unit != self._snapshot.unit]
        self._olds = {(*each.home, each.name): each for each in self.olds}
        self._drafts = {(*each.home, each.name): each for each in edit.drafts}
        self._changes = {key: list(changes) for key, changes in edit.changes.items()}
        self.outcomes: dict[str, Outcome] = {}
        self.failures: list[Failure] = []
        self.skipped: list[Failure] = []

    def run(self, staged: dict[str, Snapshot], numbered: dict[str, Component]) -> Revision:
        """`staged` has the changeset's snapshots by unit, and `numbered` gains its components by id."""
        store, base, edit = self._store, self._base, self._edit
        provided = self._verifier.provided_modules(self._snapshot.requirements)
        self._snapshot = link(store, self._snapshot, staged, provided)
        if base and all(getattr(base, fact) == getattr(self._snapshot, fact) for fact in _STORED_FACTS):
            if (
                all(old.evidence != "failing" for old in self.olds)
                and self._drafts.keys() <= self._olds.keys()
            ):
                return self._keep(base)
        self._staged = staged
        program = self._assemble()
        groups = list_groups(self._snapshot, base, edit.drafts, only_known=edit.only_drafts)
        entries = index(program, self._snapshot, groups)
        known = find_known(edit, entries, self.olds)
        before = StoredIndex(store, base) if base else None
        changed = self._find_changed(program, entries, before)
        removed = [old for old in self.olds if old.key not in {each.key for each in known.values()}]
        self._check_update(entries, known, changed, removed)
        evidence = self._test(program, entries, changed, removed, before)
        self._name_newcomers(entries, known, evidence, numbered)
        program = self._assemble()
        components = self._number(program, entries, known, changed, evidence)
        numbered |= {each.id: each for each in components}
        snapshot = self._snapshot.edit(members={each.key: as_member(each) for each in components})
        program = Program(program.snapshots | {snapshot.unit: snapshot})
        components = self._examine(program, components, numbered)
        gone = [old.key for old in removed if (latest(store, old.key) or old).unit == snapshot.unit]
        self.skipped += [Failure(key, "It is no longer in the files, so it was yanked.") for key in gone]
        follows = None if edit.is_branch else snapshot.parent
        return Revision(snapshot, tuple(filter(self._is_news, components)), follows, tuple(gone), edit.copy)

    def _keep(self, base: Snapshot) -> Revision:
        """The files are stored already. A draft may still bring a request or a doubt."""
        self.outcomes = dict.fromkeys((old.id for old in self.olds), "reused")
        news = [_with_facts(self._olds[place], draft) for place, draft in self._drafts.items()]
        return Revision(base, tuple(replace(each, verification=None) for each in news), copy=self._edit.copy)

    def _assemble(self) -> Program:
        staged = self._staged | {self._snapshot.unit: self._snapshot}
        by_id = {each.id: each for each in staged.values()}

        def load(id_: str) -> Snapshot:
            return by_id.get(id_) or self._store.units.snapshot(id_)

        return assemble(load, [self._snapshot], tested=[self._snapshot.unit])

    def _find_changed(
        self, program: Program, entries: list[Indexed], before: StoredIndex | None
    ) -> set[Place]:
        """The entries that cannot keep the version that they have in the parent."""
        self._shares = share_requirements(self._verifier, self._snapshot, entries)
        self._shares |= {
            place: draft.requirements for place, draft in self._drafts.items() if self._edit.only_drafts
        }
        has_new_packages = self._base is None or self._base.requirements != self._snapshot.requirements
        members = {
            place: each for place, each in list_members(program).items() if place[0] != self._snapshot.unit
        }
        changed = set()
        for entry in entries:
            old = self._olds.get(entry.place)
            is_affected = has_new_packages and (entry.place in self._drafts or not self._edit.only_drafts)
            keeps_packages = old and (not is_affected or old.requirements == self._shares[entry.place])
            if old and keeps_packages and before and before.is_same(entry, members):
                members[entry.place] = as_member(old)
            else:
                changed.add(entry.place)
        return changed

    def _check_update(
        self,
        entries: list[Indexed],
        known: dict[Place, Component],
        changed: set[Place],
        removed: list[Component],
    ) -> None:
        """Without leave to update, a stored component may only move, as it is, into the file that it came from."""
        if self._changeset.update:
            return
        clashes = [old for old in removed if not old.yanked]
        for entry in (entry for entry in entries if entry.place in changed and entry.place in known):
            old = latest(self._store, known[entry.place].key)
            is_same = old and fingerprint(old) == fingerprint(replace(old, source_code=entry.source))
            if old and not (is_same and old in self.taken_over):
                clashes.append(old)
        if clashes:
            raise refuse_clash(clashes)

    def _test(
        self,
        program: Program,
        entries: list[Indexed],
        changed: set[Place],
        removed: list[Component],
        before: StoredIndex | None,
    ) -> Evidence:
        base, unit = self._base, self._snapshot.unit
        gone = {(*old.home, old.name) for old in removed}
        reaches = read_reaches(self._olds.items())
        chosen = None
        if (
            base
            and before
            and not self._changeset.retire
            and all(old.evidence != "failing" for old in self.olds)
        ):
            chosen = select_tests(
                base, self._snapshot, before.entries.values(), entries, changed | gone, reaches
            )

        def tell(done: int, total: int) -> None:
            self._listener(Progress(f"Testing {unit}", done, total, "tests"))

        self._listener(Progress(f"Testing {unit}", 0, None, "tests"))
        run = self._verifier.run_unit(program, unit, chosen, trace=True, on_progress=tell)
        tell(len(run.cases), len(run.cases))
        run, self.skipped = set_aside(self._snapshot, run)
        self._seconds = run.seconds
        if base and not self._edit.only_drafts:
            at_risk = {
                id_: reach.owners
                for id_, reach in reaches.items()
                if not (reach.owners | reach.others) & gone
            }
            run = self._hold_to_old_tests(program, run, at_risk if changed or gone else {}, changed)
        self._test_mixed(program)
        earlier = {id_: reach for id_, reach in reaches.items() if chosen is not None and id_ not in chosen}
        evidence = Evidence(self._snapshot, entries, run, earlier)
        failed = [case for case in run.cases if case.failed]
        self._snapshot = self._snapshot.edit(not_passing=tuple(dict.fromkeys(case.id for case in failed)))
        self._note_failures(failed, evidence, entries)
        return evidence

    def _hold_to_old_tests(
        self, program: Program, run: TestRun, owners: dict[str, frozenset[Place]], changed: set[Place]
    ) -> TestRun:
        """Refuses new code that fails a test of the user's. A model's test of rewritten code is dropped."""
        base, retire = self._base or self._snapshot, self._changeset.retire
        failing = find_regressions(self._verifier, program, base, run, owners)
        refusing: dict[Place, list[tuple[str, str]]] = {}
        dropped = []
        for id_, case in failing.items():
            test, places = id_.partition("::")[2], sorted(owners[id_] or self._olds)
            is_retired = any(names_test(name, test) for name in retire)
            if not is_retired and not (base.author_of(id_) == "model" and changed.issuperset(places)):
                refusing.setdefault(places[0], []).append((test, case.report))
                continue
            why = f"the test `{test}` was retired" if is_retired else f"the old test `{test}` fails"
            for place in places:
                self._changes.setdefault(self._olds[place].key, []).append(Change("major", why))
            dropped += [id_] if any(each.failed and each.id == id_ for each in run.cases) else []
        if refusing:
            raise _RefusedError(
                *(refuse_failing(self._olds[place], tests) for place, tests in refusing.items())
            )
        # A test that failed all along can be retired too.
        dropped += [
            case.id
            for case in run.cases
            if case.failed and any(names_test(name, case.test) for name in retire)
        ]
        dropped = [id_ for id_ in dropped if self._snapshot.is_for_tests(id_.partition("::")[0])]
        self._snapshot = remove_tests(self._snapshot, dropped)
        return replace(run, cases=tuple(case for case in run.cases if case.id not in dropped))

    def _test_mixed(self, program: Program) -> None:
        """A unit that it imports may have to run on a newer snapshot of a third than it was verified with."""
        is_known = self._base and self._base.imports == self._snapshot.imports
        for other in (each for each in program.list_mixed() if each.serial and not is_known):
            mix = assemble(self._store.units.snapshot, list(program.snapshots.values()), tested=[other.unit])
            run = self._verifier.run_unit(mix, other.unit, doctests=False)
            if failed := [case for case in run.cases if case.failed and case.id not in other.not_passing]:
                names = ", ".join(member.id for member in list(other.members.values())[:5])
                reason = f"Here {names} would run on other versions than it pins, and fails:\n{report_failures(failed)}"
                raise _RefusedError(
                    Failure(self._name(), reason, f"Update {names} so that it works with them.")
                )

    def _note_failures(self, failed: list[Case], evidence: Evidence, entries: list[Indexed]) -> None:
        """The failures that no component takes the blame for, or that refuse the changeset."""
        excused = self._base.not_passing if self._base else ()
        if self._changeset.must_pass:
            if fresh := [case for case in failed if case.id not in excused]:
                raise _RefusedError(Failure(self._name(), report_failures(fresh)))
            if not self._edit.only_drafts and not evidence.reaches:
                raise _RefusedError(
                    Failure(
                        self._name(),
                        "Nothing was stored: no test reaches it.",
                        "Give it a test with --tests.",
                    )
                )
            return
        for case in failed:
            reach = evidence.reaches.get(case.id)
            if case.name == IMPORT and case.missing and "in <module>" in case.report:
                note = next(note for note in self.skipped if note.name == case.path)
                self.skipped.remove(note)
                self.failures.append(note)
            elif not case.unable and not (reach and reach.owners):
                self.failures.append(Failure(case.path if case.name == IMPORT else case.id, case.report))

    def _name(self) -> str:
        return self._edit.drafts[-1].key if self._edit.drafts else self._snapshot.unit

    def _name_newcomers(
        self,
        entries: list[Indexed],
        known: dict[Place, Component],
        evidence: Evidence,
        numbered: dict[str, Component],
    ) -> None:
        def is_minor(entry: Indexed) -> bool:
            return kind_of(entry.node) == "constant" or not evidence.list_suites(entry)

        taken = {
            name
            for each in (*known.values(), *numbered.values())
            if not each.qualified
            for name in each.names
        }
        fresh = [entry for entry in entries if entry.place not in known]
        for entry, is_namesake in claim_names(self._store, self._edit, fresh, taken, is_minor):
            blank = Component(entry.names[0], "function", "", "", "", entry.names, qualified=is_namesake)
            known[entry.place] = replace(blank, module=name_module(self._snapshot, entry.path))

    def _number(
        self,
        program: Program,
        entries: list[Indexed],
        known: dict[Place, Component],
        changed: set[Place],
        evidence: Evidence,
    ) -> list[Component]:
        """The snapshot's components with their tests. A verification is None where nothing is new about it."""
        members: dict[Place, Member] = list_members(program)
        blank = make_record(self._verifier.sandbox_name(), "")
        self._previous: dict[str, Component | None] = {}
        components = []
        for entry in entries:
            draft = self._drafts.get(entry.place)
            old = (
                latest(self._store, known[entry.place].key)
                if entry.place in changed
                else self._olds[entry.place]
            )
            if old and (entry.place not in changed or self._is_restored(entry, old, members)):
                component = _with_facts(old, draft) if draft else old
                self.outcomes[component.id] = "reused"
            else:
                component = self._describe(entry, known[entry.place], old, draft, members)
                component = give_number(self._store, component, old, self._changes.get(component.key, ()))
                self.outcomes[component.id] = "updated" if old else "created"
            self._previous[component.id] = old
            suites = evidence.list_suites(entry)
            found = evidence.verify(entry, blank, old.verification if old else None)
            verification = _reconcile(found, replace(component, suites=suites), old, draft)
            components.append(replace(component, suites=suites, verification=verification))
            members[entry.place] = as_member(component)
        return components

    def _is_restored(self, entry: Indexed, old: Component, members: dict[Place, Member]) -> bool:
        """Whether it is the newest version again, though the parent holds another, such as a yanked one."""
        if old.yanked or old.unit != self._snapshot.unit or (self._base and self._base.holds(old)):
            return False
        return StoredIndex(self._store, self._store.units.snapshot(old.snapshot)).is_same(entry, members)

    def _describe(
        self,
        entry: Indexed,
        known: Component,
        old: Component | None,
        draft: Component | None,
        members: dict[Place, Member],
    ) -> Component:
        """What is not rewritten keeps its author. Code that was edited by hand is the user's."""
        is_same_text = old is not None and fingerprint(old) == fingerprint(
            replace(old, source_code=entry.source)
        )
        facts = draft or (old if is_same_text else None)
        return Component(
            entry.names[0],
            kind_of(entry.node),
            signature(entry.node),
            (draft and draft.description) or entry.summary or (old.description if old else ""),
            entry.source,
            entry.names,
            version=draft.version if draft else DRAFT,
            pins=list_pins(entry, members),
            requirements=self._shares[entry.place],
            model=facts.model if facts else "",
            request=(draft and draft.request) or (old.request if old else ""),
            reason=draft.reason if draft and draft.version != DRAFT else "",
            doubts=draft.doubts if draft else (),
            module=known.module,
            qualified=known.qualified,
            unit=self._snapshot.unit,
            path=entry.path,
        )

    def _examine(
        self, program: Program, components: list[Component], numbered: dict[str, Component]
    ) -> list[Component]:
        """Puts new code and new tests through the gates, where that is quick or they are a model's."""
        subjects = [each for each in components if self._needs_gates(each)]
        lines = sum(self._snapshot.files[path].count(b"\n") for path in self._snapshot.code_paths)
        is_quick = (
            len(subjects) <= _MOST_COMPONENTS and lines <= _MOST_LINES and self._seconds <= _MOST_SECONDS
        )
        subjects = subjects if is_quick or self._changeset.must_pass else []

        def examine(subject: Component) -> Component:
            closure = [subject]
            for member in closure:
                ids = set(member.dependencies) - {each.id for each in closure}
                closure += [numbered.get(id_) or self._store.get(id_) for id_ in sorted(ids)]
            return self._judge(program, closure[::-1], subject)

        with ThreadPoolExecutor(cores()) as threads:
            examined = {}
            for done, subject in enumerate(threads.map(examine, subjects), 1):
                examined[subject.id] = subject
                self._listener(Progress("Checking the tests", done, len(subjects), "components"))
        components = [self._with_old_doubts(program, examined.get(each.id, each)) for each in components]
        failing = [
            (each, each.verification)
            for each in components
            if each.verification and not each.verification.passed
        ]
        if not self._changeset.must_pass:
            self.failures += [Failure(each.key, found.report) for each, found in failing]
        return components

    def _needs_gates(self, component: Component) -> bool:
        old, draft = self._previous[component.id], self._drafts.get((*component.home, component.name))
        if (
            not component.verification
            or not component.suites
            or self._edit.only_drafts
            and not (draft and not draft.verification)
        ):
            return False
        own = [
            {test for suite in each.suites for test in suite.tests} if each else set()
            for each in (component, old)
        ]
        return (
            old is None
            or old.source_code != component.source_code
            or own[0] > own[1]
            or old.evidence == "failing"
        )

    def _judge(self, program: Program, closure: list[Component], subject: Component) -> Component:
        verdict = self._verifier.running(program).check(closure, subject)
        old = self._previous[subject.id]
        if verdict.passed:
            return replace(
                subject, verification=verification_of(verdict), doubts=subject.doubts + verdict.doubts
            )
        if self._changeset.must_pass and (
            old is None or old.source_code != subject.source_code or old.id == subject.id
        ):
            raise _RefusedError(Failure(subject.key, verdict.report))
        # Tests that prove too little earn no label, but they do not fail the user's code.
        found = subject.verification or verdict.verification
        return replace(
            subject,
            verification=replace(found, user_tested=False)
            if verdict.fault == "tests"
            else verdict.verification,
        )

    def _with_old_doubts(self, program: Program, component: Component) -> Component:
        old = self._previous[component.id]
        if old is None or old.id == component.id or old.yanked:
            return component
        if old.source_code == component.source_code:
            return replace(component, doubts=tuple(dict.fromkeys((*old.doubts, *component.doubts))))
        if self._edit.only_drafts:
            return component
        if self._changeset.must_pass and (
            reason := gap(old, component, partial(self._is_reached, program, component))
        ):
            raise _RefusedError(Failure(component.key, reason))
        kept = inherit_open(self._verifier.running(program), [component], old, component)
        return replace(component, doubts=component.doubts + kept)

    def _is_reached(self, program: Program, component: Component, tripwire: str) -> bool:
        snapshot = program.snapshots[component.unit]
        text = splice(snapshot.text(component.path), tripwire, component.names, component.source_code)
        trial = Program(program.snapshots | {snapshot.unit: snapshot.with_text(component.path, text)})
        return not self._verifier.run_unit(trial, snapshot.unit).passed

    def _is_news(self, component: Component) -> bool:
        old, base = self._previous[component.id], self._base
        if old is None or base is None or not base.holds(component) or component.verification:
            return True
        is_moved = any(
            base.files.get(suite.path) != self._snapshot.files[suite.path] for suite in component.suites
        )
        return is_moved or replace(component, verification=old.verification) != old


def _with_facts(stored: Component, draft: Component) -> Component:
    doubts = tuple(dict.fromkeys((*stored.doubts, *draft.doubts)))
    return replace(
        stored, request=draft.request or stored.request, doubts=doubts, module=stored.module or draft.module
    )


def _reconcile(
    found: Verification, component: Component, old: Component | None, draft: Component | None
) -> Verification | None:
    """Keeps what the gates and mutants showed, of this draft or of the same code. None if nothing is new."""

    def list_tests(each: Component, author: str = "") -> set[tuple[str, str, str]]:
        suites = (suite for suite in each.suites if author in ("", suite.author))
        return {
            (suite.path, suite.author, test) for suite in suites for test in (*suite.tests, *suite.indirect)
        }

    gated = draft.verification if draft else None
    earlier = old.verification if old and old.source_code == component.source_code else None
    if old and old.id == component.id and earlier and not gated:
        if earlier.passed == found.passed and list_tests(old) == list_tests(component):
            return None
    if not found.passed or not found.tests or not (measured := gated or earlier) or not measured.passed:
        return found
    is_judged = gated or (old and list_tests(old, "user") == list_tests(component, "user"))
    user_tested = measured.user_tested if is_judged else found.user_tested and not measured.unstable
    facts = {
        "mutants": measured.mutants,
        "mutants_killed": measured.mutants_killed,
        "unstable": measured.unstable,
    }
    return replace(found, user_tested=user_tested, **facts)

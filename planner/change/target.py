"""Reads a request about stored code into a goal on its files. No model is called."""

import re
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter

from ...engine.add.user_modules import UserModules
from ...engine.admission.admit import as_draft, make_changeset
from ...engine.admission.old_tests import check_retired
from ...engine.admission.placing import latest
from ...engine.admission.upgrade import find_dependents
from ...engine.verifier import Verifier
from ...registry.component import DRAFT, Component
from ...registry.errors import Advice, InputError
from ...registry.requirements import merge_requirements
from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from ...registry.suites.testfile import TestFile
from ...registry.units.edits import merge_definitions
from ...registry.units.program import Program, assemble
from ..plans.request import Request
from .goal import Goal
from .importing import add_needed_imports


class Target:
    """Raises InputError for whatever is wrong with the request.

    `members` is the component, or those of the module. `affected` adds the rest of their units, and all
    that depends on those. `tests` are the request's, unless they are given: a stub brings its own.
    """

    def __init__(
        self, store: Store, verifier: Verifier, request: Request, tests: Sequence[TestFile] | None = None
    ) -> None:
        self._store, self._request = store, request
        # A name whose versions are all yanked can still be given a new one.
        named = latest(store, request.change)
        self.members = [named] if named else [store.get(ref) for ref in store.expand([request.change])]
        for member in self.members:
            if (latest(store, member.key) or member).id != member.id:
                hint = f"Name {member.key} without a version."
                raise InputError(f"A change follows the newest version, and {member.id} is not that.", hint)
        self.affected = _list_affected(store, self.members)
        check_retired(self.affected.values(), request.retire)
        wanted = (*(each for member in self.members for each in member.requirements), *request.requirements)
        self.requirements = tuple(dict.fromkeys(wanted))
        modules = verifier.provided_modules(self.requirements) if wanted else frozenset()
        subjects = {name for each in self.affected.values() for name in each.names}
        self.tests = request.test_files(subjects, modules) if tests is None else tests
        self._context = UserModules(store, request.context, modules, self.members[0].names)
        is_failing = any(member.evidence == "failing" for member in self.members)
        if not (request.words or self.tests or is_failing or request.retire):
            error = InputError("Nothing says what to change.", "Say it in words, or give an --example.")
            raise error.advising(Advice("say_more"), Advice("give_tests"))
        known = subjects.union(re.findall(r"\w+", request.words))
        needs = {name for file in self.tests for name in file.needs} - known
        unknown = sorted(name for name in needs if not (self._context.find(name) or store.find(name)))
        if unknown and len(self.members) == 1:
            hint = "Build it first, or correct the name."
            raise InputError(f"The tests use {unknown[0]}, which is not stored.", hint)

    def make_goal(self, mentioned: Sequence[Component] = (), signature: str = "", words: str = "") -> Goal:
        """`mentioned` are the stored components that the request names. Their newest versions are used."""
        first, store = self.members[0], self._store
        affected = dict.fromkeys(each.unit for each in self.affected.values())
        heads = {unit: self._open(unit) for unit in affected}
        needs = {unit: each.imports.keys() & heads.keys() for unit, each in heads.items()}
        units = (first.unit, *(x for x in TopologicalSorter(needs).static_order() if x != first.unit))
        used = [name for file in self.tests for name in file.needs]
        others = {each.unit for each in (*mentioned, *filter(None, map(store.find, used)))} - heads.keys()
        newest = {each.unit: each for each in filter(None, map(store.units.head, sorted(others)))}
        pinned = heads[first.unit].imports
        moved = {unit: each.id for unit, each in newest.items() if pinned.get(unit, each.id) != each.id}
        before = self._assemble([*heads.values(), *(newest[unit] for unit in newest if unit not in moved)])
        target = heads[first.unit]
        requirements = merge_requirements(self._request.requirements, target.requirements)
        heads[first.unit] = target.edit(imports=pinned | moved, requirements=requirements)
        program = self._assemble([*heads.values(), *newest.values()])
        words = words or self._request.words
        start = self._add_context(program, [*re.findall(r"\w+", f"{words} {signature}"), *used])
        failing = _list_ids(x for x in self.members if x.evidence == "failing" and x.unit == first.unit)
        return Goal(
            start,
            units,
            words,
            tuple(dict.fromkeys(each.path for each in self.members if each.unit == first.unit)),
            names=first.names if len(self.members) == 1 else (),
            wanted=tuple([id_ for id_ in failing if id_ in target.not_passing] or failing),
            tests=tuple(self.tests),
            retire=(*self._request.retire, *_list_ids([first] if first.yanked else [])),
            signature=signature,
            before=before if moved or start is not program else None,
        )

    def _open(self, unit: str) -> Snapshot:
        """The unit's files. Where they hold a yanked version of a member, its newest takes that place."""
        head = self._store.units.head(unit) or self._store.units.snapshot(self.members[0].snapshot)
        displaced = [each for each in self.members if each.unit == unit and not head.holds(each)]
        if displaced:
            return make_changeset(self._store, [as_draft(each, {}) for each in displaced]).edits[-1].snapshot
        return head.edit()

    def _assemble(self, snapshots: Sequence[Snapshot]) -> Program:
        tested = {each.unit for each in self.affected.values()}
        return assemble(self._store.units.snapshot, snapshots, tested=tested)

    def _add_context(self, program: Program, names: Iterable[str]) -> Program:
        """Puts what the request needs of the user's unstored modules into the target's file."""
        known = filter(None, map(self._context.find, dict.fromkeys(names)))
        found = [each for each in known if each.version == DRAFT]
        if obstacle := self._context.obstacle(needed := [*self._context.unstored(found), *found]):
            raise InputError(obstacle.reason, obstacle.hint)
        unit, path = self.members[0].home
        anchor = "".join(f"def {name}(): ...\n" for name in self.members[0].names[:1])
        for member in needed:
            text = merge_definitions(program.text(unit, path), f"{member.source_code}\n{anchor}", reword=True)
            merged = program.with_text(unit, path, text)
            program = add_needed_imports(program, merged, unit, path, member.source_code)
        return program


def _list_affected(store: Store, members: Sequence[Component]) -> dict[str, Component]:
    """By key: these, the others in their units, and what depends on any of them."""
    heads = filter(None, map(store.units.head, dict.fromkeys(each.unit for each in members)))
    beside = [each for head in heads for each in store.units.components(head) if not each.yanked]
    named = {each.key: each for each in members}
    return named | find_dependents(store, ({each.key: each for each in beside} | named).values())


def _list_ids(components: Iterable[Component]) -> list[str]:
    return [f"{suite.path}::{test}" for each in components for suite in each.suites for test in suite.tests]

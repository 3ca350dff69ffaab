"""Takes a module's drafts through verification in order, and goes on past those that fail."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import networkx as nx

from ...registry.component import Component
from ...registry.errors import ConflictError
from ...registry.source.syntax import imported_modules, statements
from ...registry.suites.testfile import TestFile
from ..admission.admit import admit_together, check_free, latest, repinned, unchanged
from ..admission.old_tests import holds_test, reread
from ..events import Listener, Progress
from ..results import Delivered, Failure, Result
from .assign_tests import OwnedTest, owned_tests, suites

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier

_LENDERS = 3
"""How many dependents lend their tests to a definition that has none."""


class ModuleAdder:
    def __init__(
        self,
        store: Store,
        verifier: Verifier,
        listener: Listener,
        drafts: Sequence[Component],
        files: Sequence[TestFile],
        spare: Collection[str] = (),
    ) -> None:
        """`spare` are the names that the module defines and no draft holds."""
        self._spare = spare
        self._store, self._verifier, self._listener = store, verifier, listener
        self._drafts = {draft.name: draft for draft in drafts}
        self._old = {name: old for name in self._drafts if (old := latest(store, name))}
        self._below: dict[str, set[str]] = {}
        self._holders: dict[str, list[str]] = {}
        for draft in drafts:
            pinned = {pin.name for pin in draft.pins} & self._drafts.keys()
            self._below[draft.name] = pinned.union(*(self._below[name] for name in pinned))
            for name in {name for statement in statements(draft.source_code) for name in statement.binds}:
                self._holders.setdefault(name, []).append(draft.name)
        self._claims = list(owned_tests(files, self._holders, self._below))
        self._same: dict[str, str] = {}
        self._done: dict[str, Delivered] = {}
        self._failed: dict[str, Failure] = {}

    def imports(self) -> dict[str, set[str]]:
        """The modules that each draft and its tests, old and new, import."""
        found = {}
        for name, draft in self._drafts.items():
            tests = [*suites(draft, self._own(name), self._lookup), *self._old.get(name, draft).suites]
            found[name] = imported_modules(draft.source_code).union(
                *(imported_modules(t.code) for t in tests)
            )
        return found

    def require(self, requirements: Mapping[str, tuple[str, ...]]) -> None:
        self._drafts = {name: replace(d, requirements=requirements[name]) for name, d in self._drafts.items()}

    def run(self, unfit: Mapping[str, Failure], update: bool, retire: Sequence[str]) -> Result:
        strays, idle = self._sort_out_claims()
        self._same = unchanged(list(self._drafts.values()), self._old)
        changing = [old for name, old in self._old.items() if name not in self._same]
        # A test that is retired from code that changes stays with unchanged code that shares it.
        lone = [name for name in retire if not any(holds_test(old, name) for old in changing)]
        self._same = unchanged(list(self._drafts.values()), self._old, lone)
        wanted = self._wanted()
        self._failed = {name: failure for name, failure in unfit.items() if name in wanted}
        fresh = [self._drafts[name] for name in self._wanted() if name not in self._same]
        check_free(self._store, fresh, update)
        while self._deliver(update, retire, len(wanted)):
            pass
        self._listener(Progress("Verifying", len(wanted), len(wanted)))
        left = [name for name in self._drafts if name not in self._done and name not in self._failed]
        return Result(
            tuple(self._done[name] for name in self._drafts if name in self._done),
            (*self._failed.values(), *strays),
            (*(self._why_left(name, name in wanted) for name in left), *idle),
        )

    def _deliver(self, update: bool, retire: Sequence[str], total: int) -> bool:
        """Stores batches until one fails, which changes what the rest can lean on. Says whether one did."""
        tests = {name: self._tests(name) for name in self._wanted() if name not in self._done}
        for batch in self._batches(tests):
            self._listener(Progress("Verifying", len(self._done) + len(self._failed), total))
            versions = {name: done.version for name, done in self._done.items()}
            drafts = [self._drafts[name] for name in batch]
            drafts = [
                repinned(replace(d, suites=suites(d, tests[d.name], self._lookup)), versions) for d in drafts
            ]
            retiring = () if self._same.keys() >= set(batch) else retire
            result = self._admit(drafts, update, retiring)
            self._done |= {component.name: component for component in result.components}
            if result.failures:
                # A borrowed test that fails is its owner's fault.
                blamed = [failure for failure in result.failures if self._own(failure.name)]
                self._failed |= {failure.name: failure for failure in blamed or result.failures}
                return True
        return False

    def _admit(self, drafts: Sequence[Component], update: bool, retire: Sequence[str]) -> Result:
        """A conflict, such as two majors, fails this batch alone: others may be stored already."""
        try:
            return admit_together(self._store, self._verifier, drafts, update=update, retire=retire)
        except ConflictError as error:
            named = [draft for draft in drafts if draft.id in error.ids] or drafts
            return Result(failures=tuple(Failure(draft.name, error.message, error.hint) for draft in named))

    def _batches(self, tests: Mapping[str, Sequence[OwnedTest]]) -> Iterator[list[str]]:
        """Components whose tests reach each other are stored in one transaction."""
        graph = nx.DiGraph()
        graph.add_nodes_from(tests)
        for name, given in tests.items():
            draft, old = self._drafts[name], self._old.get(name)
            needed = {pin.name for pin in draft.pins}.union(*(claim.uses for claim in given))
            if old and name not in self._same:
                needed |= {pin.name for suite in old.suites for pin in suite.pins}
                moved = {self._holders[each][0] for each in old.names if each in self._holders}
                graph.add_edges_from((name, heir) for heir in moved if heir in tests)
                needed |= moved
            graph.add_edges_from((other, name) for other in needed if other in tests)
        place = {name: at for at, name in enumerate(self._drafts)}
        circles = nx.condensation(graph)
        members = {
            circle: sorted(names, key=place.__getitem__) for circle, names in circles.nodes(data="members")
        }
        for circle in nx.lexicographical_topological_sort(circles, key=lambda c: place[members[c][0]]):
            yield members[circle]

    def _wanted(self) -> list[str]:
        """Those that have tests, here or in the registry, and what they need."""
        stored = {name for name, old in self._old.items() if not old.yanked}
        tested = {
            name for name in self._drafts if self._is_alive(name) and (name in stored or self._own(name))
        }
        needed = tested.union(*(self._below[name] for name in tested))
        return [name for name in self._drafts if name in needed]

    def _is_alive(self, name: str) -> bool:
        return name not in self._failed and self._below[name].isdisjoint(self._failed)

    def _own(self, name: str) -> list[OwnedTest]:
        return [c for c in self._claims if name in c.owners and all(map(self._is_alive, c.uses))]

    def _tests(self, name: str) -> list[OwnedTest]:
        own = self._own(name)
        if name in self._same:
            return self._not_stored_yet(name, own)
        return own or self._borrowed(name)

    def _not_stored_yet(self, name: str, claims: Sequence[OwnedTest]) -> list[OwnedTest]:
        old = self._old[name]
        known = set()
        for suite in old.suites:
            file = reread(old, suite)
            known.update((file.author, file.body(test)) for test in file.tests)
        # A test that also uses new code is stored with that, so that the old tests keep their pins.
        changing = self._old.keys() - self._same.keys()
        staying = [claim for claim in claims if changing.isdisjoint(claim.uses)]
        return [claim for claim in staying if (claim.file.author, claim.file.body(claim.name)) not in known]

    def _borrowed(self, name: str) -> list[OwnedTest]:
        """For a definition with no test of its own: those of its nearest dependents."""
        usable = [claim for claim in self._claims if all(map(self._is_alive, claim.uses))]
        naming = [claim for claim in usable if name in claim.uses]
        reaching = [claim for claim in usable if any(name in self._below[owner] for owner in claim.owners)]
        nearest = sorted(reaching, key=lambda claim: min(len(self._below[owner]) for owner in claim.owners))
        lenders = list(dict.fromkeys(claim.owners for claim in (*naming, *nearest)))[:_LENDERS]
        borrowed = [claim for claim in reaching if claim.owners in lenders]
        return borrowed if borrowed or name in self._old else self._stored_tests_above(name)

    def _stored_tests_above(self, name: str) -> list[OwnedTest]:
        """For a new helper in an update that brings no tests: the stored ones of its dependents."""
        above = [
            old for other, old in self._old.items() if name in self._below[other] and self._is_alive(other)
        ]
        files = [reread(old, suite) for old in above[:_LENDERS] for suite in old.suites]
        return [c for c in owned_tests(files, self._holders, self._below) if all(map(self._is_alive, c.uses))]

    def _lookup(self, name: str) -> Component | None:
        return self._drafts[self._holders[name][0]] if name in self._holders else self._store.find(name)

    def _sort_out_claims(self) -> tuple[list[Failure], list[Failure]]:
        """Sets aside the tests that need what is nowhere, and those that use nothing of the module."""
        lacking: dict[str, list[str]] = {}
        idle = []
        for claim in list(self._claims):
            outside = sorted(claim.file.tests[claim.name] - self._holders.keys())
            if spare := [name for name in outside if name in self._spare]:
                idle.append(Failure(claim.name, f"This test needs {spare[0]}, which is left out."))
                self._claims.remove(claim)
            elif missing := [name for name in outside if not self._lookup(name)]:
                lacking.setdefault(missing[0], []).append(claim.name)
                self._claims.remove(claim)
            elif not claim.uses:
                idle.append(Failure(claim.name, "This test uses none of the module's definitions."))
        hint = "Add what defines it first. If it comes from a package, name that with --with."
        strays = [
            Failure(
                name, f"No component has this name, so these tests did not run: {', '.join(tests)}.", hint
            )
            for name, tests in lacking.items()
        ]
        return strays, idle

    def _why_left(self, name: str, was_wanted: bool) -> Failure:
        if failed := sorted(self._below[name].intersection(self._failed)):
            return Failure(name, f"It needs {', '.join(failed)}, which failed.")
        if was_wanted:
            return Failure(name, "Its only tests also need a definition that failed.")
        return Failure(name, "It has no test.")

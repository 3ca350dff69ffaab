"""Which drafts are to be stored, and on the strength of which tests. That changes as some of them fail."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from ...registry.component import Component, Suite
from ...registry.suites.testfile import TestFile
from ..admission.old_tests import reread
from ..results import Failure
from .assign_tests import OwnedTest, owned_tests, suites
from .draft_set import DraftSet

_LENDERS = 3
"""How many dependents lend their tests to a definition that has none."""


class Claims:
    """All is by key. `old` has the stored versions, `same` those that stay, and `failed` what did not pass.

    `strays` are tests that need what is nowhere, and `idle` those that are left out for a harmless reason.
    """

    def __init__(self, drafts: DraftSet, files: Sequence[TestFile], old: Mapping[str, Component]) -> None:
        self._drafts, self.old = drafts, old
        self.same: dict[str, str] = {}
        self.failed: dict[str, Failure] = {}
        self.strays: list[Failure] = []
        self.idle: list[Failure] = []
        self.below: dict[str, set[str]] = {}
        self._above: dict[str, list[str]] = {key: [] for key in drafts.drafts}
        for key, draft in drafts.drafts.items():
            pinned = {
                pin.name for pin in draft.pins if pin.version == draft.version and pin.name in self.below
            }
            self.below[key] = pinned.union(*(self.below[each] for each in pinned))
            for each in self.below[key]:
                self._above[each].append(key)
        self._owned: dict[str, list[OwnedTest]] = {key: [] for key in drafts.drafts}
        self._lost: set[str] = set()
        self._order: dict[OwnedTest, int] = {}
        self._stored_bodies: dict[str, set[tuple[str, str]]] = {}
        self._bodies: dict[OwnedTest, tuple[str, str]] = {}
        self._sort_out(list(owned_tests(files, drafts.holders, self.below)))

    def wanted(self) -> list[str]:
        """The given ones that have tests, here or in the registry, and what they and their tests need."""
        stored = {key for key, old in self.old.items() if not old.yanked}
        found = {key for key in self._drafts.given if self.is_alive(key) and (key in stored or self.own(key))}
        for claim in self._order:
            if not claim.uses.isdisjoint(self._drafts.given) and self._is_usable(claim):
                found |= claim.uses
        waiting = list(found)
        for key in waiting:
            needed = self.below[key].union(*(claim.uses for claim in self.own(key)))
            waiting += needed - found
            found |= needed
        return [key for key in self._drafts.drafts if key in found]

    def is_alive(self, key: str) -> bool:
        return key not in self.failed and self.failed.keys().isdisjoint(self.below[key])

    def own(self, key: str) -> list[OwnedTest]:
        return list(filter(self._is_usable, self._owned[key]))

    def tests(self, key: str) -> list[OwnedTest]:
        own = self.own(key)
        if key in self.same:
            return self._not_stored_yet(key, own)
        return own or self._borrowed(key)

    def suites(self, owner: Component, tests: Sequence[OwnedTest]) -> tuple[Suite, ...]:
        used = frozenset().union(*(claim.uses for claim in tests))
        return suites(owner, tests, partial(self._lookup, owner, used))

    def set_aside(self, claim: OwnedTest, why: Failure) -> None:
        if self._order.pop(claim, None) is not None:
            self._drop(claim, why)

    def why_left(self, key: str) -> Failure:
        if failed := sorted(self.below[key].intersection(self.failed)):
            return Failure(key, f"It needs {', '.join(failed)}, which failed.")
        reaching = [claim for owner in (key, *self._above[key]) for claim in self._owned[owner]]
        if any(claim in self._order for claim in reaching):
            return Failure(key, "Its only tests also need a definition that failed.")
        if any(each in self._lost for each in (key, *self._above[key])):
            return Failure(key, "Its only tests cannot run here.")
        return Failure(key, "It has no test.")

    def note_lost(self, files: Sequence[TestFile]) -> None:
        """Tests that were left out before they came here."""
        for claim in owned_tests(files, self._drafts.holders, self.below):
            self._lost |= claim.uses

    def _drop(self, claim: OwnedTest, why: Failure) -> None:
        self.idle.append(why)
        self._lost |= claim.uses

    def _is_usable(self, claim: OwnedTest) -> bool:
        return claim in self._order and all(map(self.is_alive, claim.uses))

    def _lookup(self, owner: Component, used: frozenset[str], name: str) -> Component | None:
        """A helper that several components hold is taken from one that the tests use anyway."""
        keys = self._drafts.holders.get(name, [])
        if owner.key in keys:
            return owner
        key = next((key for key in keys if key in used), None)
        return self._drafts.drafts[key] if key else self._drafts.lookup(name)

    def _not_stored_yet(self, key: str, claims: Sequence[OwnedTest]) -> list[OwnedTest]:
        # A test that also uses new code is stored with that, so that the old tests keep their pins.
        staying = [c for c in claims if all(each in self.same or each not in self.old for each in c.uses)]
        if staying and key not in self._stored_bodies:
            files = [reread(self.old[key], suite) for suite in self.old[key].suites]
            self._stored_bodies[key] = {
                (file.author, file.body(test)) for file in files for test in file.tests
            }
        for claim in staying:
            if claim not in self._bodies:
                self._bodies[claim] = claim.file.author, claim.file.body(claim.name)
        return [claim for claim in staying if self._bodies[claim] not in self._stored_bodies[key]]

    def _borrowed(self, key: str) -> list[OwnedTest]:
        """For a definition with no test of its own: those of its nearest dependents."""
        above = self._above[key]
        reaching = sorted(
            {claim for owner in above for claim in self.own(owner)}, key=self._order.__getitem__
        )
        reaching = [claim for claim in reaching if not claim.uses.isdisjoint(self._drafts.given)] or reaching
        naming = [claim for claim in reaching if key in claim.uses]
        nearest = sorted(reaching, key=lambda claim: min(len(self.below[owner]) for owner in claim.owners))
        lenders = list(dict.fromkeys(claim.owners for claim in (*naming, *nearest)))[:_LENDERS]
        borrowed = [claim for claim in reaching if claim.owners in lenders]
        return borrowed if borrowed or key in self.old else self._stored_tests_above(key)

    def _stored_tests_above(self, key: str) -> list[OwnedTest]:
        """For a new helper in an update that brings no tests: the stored ones of its dependents."""
        above = [self.old[each] for each in self._above[key] if each in self.old and self.is_alive(each)]
        files = [reread(old, suite) for old in above[:_LENDERS] for suite in old.suites]
        found = owned_tests(files, self._drafts.holders, self.below)
        return [claim for claim in found if all(map(self.is_alive, claim.uses))]

    def _sort_out(self, claims: Sequence[OwnedTest]) -> None:
        lacking: dict[str, list[str]] = {}
        for at, claim in enumerate(claims):
            outside = sorted(claim.file.tests[claim.name] - self._drafts.holders.keys())
            if spare := [name for name in outside if name in self._drafts.spare or name.endswith("__")]:
                name = spare[0].rpartition(".")[2]
                self._drop(claim, Failure(claim.label, f"This test needs {name}, which is left out."))
            elif missing := [name for name in outside if not self._drafts.lookup(name)]:
                lacking.setdefault(missing[0], []).append(claim.label)
                self._lost |= claim.uses
            elif not claim.uses:
                self.idle.append(Failure(claim.label, "This test uses none of the module's definitions."))
            else:
                self._order[claim] = at
                for owner in claim.owners:
                    self._owned[owner].append(claim)
        hint = "Add what defines it first. If it comes from a package, name that with --with."
        for name, tests in lacking.items():
            reason = f"No component has this name, so these tests did not run: {', '.join(tests)}."
            self.strays.append(Failure(name, reason, hint))

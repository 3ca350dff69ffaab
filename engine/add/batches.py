"""Takes drafts through verification on all cores, dependencies first, and goes on past those that fail."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

import networkx as nx

from ...registry.component import Component
from ...registry.errors import ConflictError
from ..admission.admit import admit_together, check_free, repinned, unchanged
from ..admission.old_tests import holds_test
from ..events import Listener, Progress
from ..results import Delivered, Failure, Result
from ..sandbox.pool import cores
from .assign_tests import OwnedTest
from .claims import Claims
from .draft_set import DraftSet
from .screening import Setback

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier

Tests = Mapping[str, Sequence[OwnedTest]]
Batch = tuple[str, ...]
Screen = Callable[[Sequence[Component], Sequence[Component], Tests], Setback]
"""Takes a closure, drafts and their tests, and runs those once."""


@dataclass
class Delivery:
    store: Store
    verifier: Verifier
    listener: Listener
    drafts: DraftSet
    claims: Claims
    update: bool
    retire: Sequence[str]
    screen: Screen | None = None
    _done: dict[str, Delivered] = field(default_factory=dict)

    def run(self) -> Result:
        """A clash of names is raised before anything is stored."""
        claims, drafts = self.claims, self.drafts.drafts
        same = unchanged(list(drafts.values()), claims.old)
        changing = [old for key, old in claims.old.items() if key not in same]
        # A test that is retired from code that changes stays with unchanged code that shares it.
        lone = [name for name in self.retire if not any(holds_test(old, name) for old in changing)]
        claims.same = unchanged(list(drafts.values()), claims.old, lone)
        wanted = claims.wanted()
        claims.failed |= {key: self.drafts.unfit[key] for key in wanted if key in self.drafts.unfit}
        check_free(
            self.store, [drafts[key] for key in claims.wanted() if key not in claims.same], self.update
        )
        workers = ThreadPoolExecutor(cores())
        try:
            while self._deliver(workers, len(wanted)):
                pass
        finally:
            workers.shutdown(wait=False, cancel_futures=True)
        self.listener(Progress("Verifying", len(wanted), len(wanted)))
        shown = self.drafts.given.union(wanted)
        left = [key for key in drafts if key in shown and key not in self._done and key not in claims.failed]
        return Result(
            tuple(self._done[key] for key in drafts if key in self._done),
            (*(claims.failed[key] for key in drafts if key in claims.failed), *claims.strays),
            (*map(claims.why_left, left), *claims.idle),
        )

    def _deliver(self, workers: ThreadPoolExecutor, total: int) -> bool:
        """Stores all batches that no setback blocks. Says if there was one, as that changes the plan."""
        tests = {key: self.claims.tests(key) for key in self.claims.wanted() if key not in self._done}
        plan = self._plan(tests)
        running: dict[Future[Result | Setback], Batch] = {}
        ready, setbacks = [], []
        while (ready := sorted([*ready, *plan.get_ready()], key=self._position)) or running:
            done = len(self._done) + len(self.claims.failed)
            self.listener(Progress("Verifying", min(done, total - 1), total))
            while ready and len(running) < 2 * cores():
                batch = ready.pop(0)
                running[workers.submit(self._admit, self._prepared(batch, tests), tests)] = batch
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                batch, outcome = running.pop(future), future.result()
                if isinstance(outcome, Result):
                    self._done |= {component.key: component for component in outcome.components}
                    plan.done(batch)
                else:
                    setbacks.append(outcome)
        self._note(setbacks)
        return bool(setbacks)

    def _position(self, batch: Batch) -> int:
        return self.drafts.positions[batch[0]]

    def _prepared(self, batch: Batch, tests: Tests) -> list[Component]:
        prepared = []
        for draft in (self.drafts.drafts[key] for key in batch):
            draft = replace(draft, suites=self.claims.suites(draft, tests[draft.key]))
            pinned = {pin.name for owner in (draft, *draft.suites) for pin in owner.pins}
            prepared.append(
                repinned(draft, {key: self._done[key].version for key in pinned if key in self._done})
            )
        return prepared

    def _admit(self, drafts: Sequence[Component], tests: Tests) -> Result | Setback:
        """A conflict, such as two majors, fails this batch alone: others may be stored already."""
        retire = () if all(draft.key in self.claims.same for draft in drafts) else self.retire
        tested = [draft for draft in drafts if draft.suites]
        try:
            if self.screen and tested:
                setback = self.screen(self.store.closure(drafts, tests=True), tested, tests)
                if setback.failures or setback.set_aside:
                    return setback
            result = admit_together(self.store, self.verifier, drafts, update=self.update, retire=retire)
        except ConflictError as error:
            named = [draft for draft in drafts if draft.id in error.ids] or drafts
            return Setback(tuple(Failure(draft.key, error.message, error.hint) for draft in named))
        return result if result.ok else Setback(result.failures)

    def _note(self, setbacks: Sequence[Setback]) -> None:
        failed = {}
        for setback in setbacks:
            # A borrowed test that fails is its owner's fault.
            blamed = [failure for failure in setback.failures if self.claims.own(failure.name)]
            failed |= {failure.name: failure for failure in blamed or setback.failures}
        self.claims.failed |= failed
        for setback in setbacks:
            for claim, why in setback.set_aside.items():
                self.claims.set_aside(claim, why)

    def _plan(self, tests: Tests) -> TopologicalSorter[Batch]:
        """Components whose tests reach each other are stored in one transaction."""
        graph, holders = nx.DiGraph(), self.drafts.holders
        graph.add_nodes_from(tests)
        for key, given in tests.items():
            draft, old = self.drafts.drafts[key], self.claims.old.get(key)
            needed = {pin.name for pin in draft.pins}.union(*(claim.uses for claim in given))
            if old and key not in self.claims.same:
                needed |= {pin.name for suite in old.suites for pin in suite.pins}
                heirs = {each for name in old.names for each in holders.get(name, [])}
                moved = {each for each in heirs if self.drafts.drafts[each].module == draft.module}
                graph.add_edges_from((key, heir) for heir in moved if heir in tests)
                needed |= moved
            graph.add_edges_from((other, key) for other in needed if other in tests)
        circles = nx.condensation(graph)
        batches = {}
        for circle, keys in circles.nodes(data="members"):
            batches[circle] = tuple(sorted(keys, key=self.drafts.positions.__getitem__))
        plan: TopologicalSorter[Batch] = TopologicalSorter()
        for circle, batch in batches.items():
            plan.add(batch, *(batches[earlier] for earlier in circles.predecessors(circle)))
        plan.prepare()
        return plan

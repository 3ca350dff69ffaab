"""A component's tests, with the means to run them again on other code or under other conditions."""

import ast
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ...registry.component import Component
from ...registry.source.syntax import parse
from ..sandbox.pool import ServerPool
from .layout import list_targets
from .payload import Conditions, Payload
from .results import Case, TestRun
from .suite_run import Target, run_suites

_REPEAT_SECONDS = 5


class Trial:
    """`run` is that of all the subject's suites. `sources` are its code, and that of all it depends on."""

    def __init__(
        self, pool: ServerPool, payload: Payload, subject: Component, sources: Sequence[str]
    ) -> None:
        self._pool, self._payload = pool, payload
        self.subject, self.sources = subject, sources
        self.conditions = payload.conditions
        self.source = payload.snapshot.text(subject.home[1])
        self.suites = list_targets([subject])
        self.run = run_suites(pool, payload, self.suites)
        self.lines: set[int] | None = None
        """Those of the subject's file that ran, once `trace` has passed."""

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.source)

    def count_affordable_runs(self, fewest: int, most: int) -> int:
        """How often to run the suites for one purpose: slow ones are run less."""
        return max(fewest, min(most, int(_REPEAT_SECONDS / max(self.run.seconds, 0.001))))

    def start_over(self, conditions: Conditions) -> "Trial":
        return Trial(self._pool, self._payload.under(conditions), self.subject, self.sources)

    def rerun(self, conditions: Conditions, suites: Sequence[Target] = (), **probes: Any) -> TestRun:
        """Runs these suites, or all, as far as the first failure."""
        payload = self._payload.under(conditions)
        return run_suites(self._pool, payload, suites or self.suites, first_failure=True, **probes)

    def trace(self, conditions: Conditions) -> bool:
        """Says if the suites pass with probes in the code. A failure may be the probes' fault."""
        path = self.subject.home[1]
        run = self.rerun(conditions, trace=[path])
        if not run.failures:
            self.lines = run.lines.get(path, set())
        return not run.failures

    def find_failure(self, source: str, suites: Sequence[Target], grace: float = 0.5) -> Case | None:
        """Runs `suites` with `source` in the subject's place, under a limit scaled to the clean run.

        Running out of time counts as noticing, so a gate needs more `grace` than a mere figure does.
        """
        payload = self._payload.hurried(grace + 4 * self.run.cpu_seconds, 1 + 4 * (grace + self.run.seconds))
        payload = payload.with_file(self.subject.home[1], source)
        return next(iter(run_suites(self._pool, payload, suites, first_failure=True).failures), None)

"""One run of some suites. When a test takes its process down, a new one carries on with the next."""

import base64
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from ...registry.component import Component
from ...registry.package.render import suite_paths, support_files
from ..sandbox import launch
from ..sandbox.process import Child, ForkServer, StoppedError
from ..sandbox.wire import Message
from ..templates.text import render_template
from .payload import LIMITS, Payload, Seconds, last_outcome, number
from .results import Case, TestRun

PRIMER = "verifier.confined.suites:prime"
IMPORT = "<import>"
SANDBOX = "sandbox"

_REPORTED_FAILURES = 3


@dataclass(frozen=True)
class Target:
    """A suite, by its owner and its place among the owner's suites."""

    owner: Component
    index: int

    @property
    def path(self) -> str:
        return suite_paths(self.owner)[self.index]

    @property
    def code(self) -> str:
        return self.owner.suites[self.index].code


@dataclass
class SuiteRun:
    """`outcomes` holds the child's own words for each case, and `found` what the probes saw."""

    cases: list[Case] = field(default_factory=list)
    outcomes: list[Message] = field(default_factory=list)
    found: Message = field(default_factory=dict)
    cpu: float = 0
    wall: float = 0

    @property
    def failures(self) -> list[Case]:
        return [case for case in self.cases if case.failed]

    def summary(self) -> TestRun:
        if failures := self.failures:
            limit = next((case.error for case in failures if case.error in LIMITS), "")
            return TestRun(tuple(self.cases), False, self._report(), limit)
        if any(case.passed for case in self.cases):
            return TestRun(tuple(self.cases), True)
        why = "Every test was skipped." if self.cases else "No test was found: name each one test_..."
        return TestRun(tuple(self.cases), False, why)

    def _report(self) -> str:
        """A few failures in full. Those that end in the same exception on the same line are told once."""
        distinct: dict[object, Case] = {}
        for case, outcome in zip(self.cases, self.outcomes, strict=True):
            if case.failed:
                origin = (case.error, str(outcome.get("text")), str(outcome.get("code")))
                distinct.setdefault(case.report if case.error == "AssertionError" else origin, case)
        # No repair helps a test that cannot run, so it must not be crowded out.
        shown = sorted(distinct.values(), key=lambda case: case.error != SANDBOX)[:_REPORTED_FAILURES]
        blocks = [f"{case.name[:80]}: " + case.report.replace("\n", "\n  ") for case in shown]
        if more := len(self.failures) - len(shown):
            blocks.append(f"({more} more failed)")
        return "\n".join(blocks)


def targets(subjects: Sequence[Component]) -> list[Target]:
    return [Target(subject, index) for subject in subjects for index in range(len(subject.suites))]


class SuiteRunner:
    """With `first_failure` it stops there. `trace` and `record` switch on the probes."""

    def __init__(
        self,
        payload: Payload,
        suites: Sequence[Target],
        *,
        first_failure: bool = False,
        trace: str = "",
        record: tuple[str, Sequence[str]] | None = None,
    ) -> None:
        self._payload = payload
        self._pending = list(reversed(suites) if payload.conditions.backwards else suites)
        self._refused: tuple[str, ...] = ()
        self._first_failure = first_failure
        self._probes = {"trace": trace, "record": record}
        self._done = 0
        self._run = SuiteRun()

    def run(self, server: ForkServer) -> SuiteRun:
        server.prime(PRIMER)
        self._refused = _refused_by(server.means)
        while self._pending and not (self._first_failure and self._run.failures):
            current = self._pending[-1]
            with server.fork("verifier.confined.suites:run", self._payload.readable) as child:
                self._follow(child)
            if (limit := child.stop()) and not any(case.error == limit for case in self._run.cases):
                self._add(current, "<run>", {"limit": limit})
        return self._run

    def _follow(self, child: Child) -> None:
        payload = self._payload
        files = payload.files | {suite.path: suite.code for suite in self._pending}
        order = [(suite.path, 0 if n else self._done) for n, suite in enumerate(self._pending)]
        job = payload.message() | asdict(payload.conditions) | self._probes
        child.send(**job | {"files": files, "support": _support(self._pending), "suites": order})
        while self._pending:
            if not self._follow_suite(child, payload):
                return
        self._run.found = self._receive(child, payload.seconds)

    def _follow_suite(self, child: Child, payload: Payload) -> bool:
        """Whether the child can go on to the next suite."""
        suite = self._pending[0]
        outcome = self._receive(child, payload.import_seconds)
        names = outcome.get("names")
        if not isinstance(names, list):
            self._add(suite, IMPORT, outcome)
            names = []
        while self._done < len(names) and not self._is_over(outcome):
            outcome = self._receive(child, payload.seconds)
            self._add(suite, str(names[self._done]), outcome)
            self._done += 1
        if self._done >= len(names):
            self._pending.pop(0)
            self._done = 0
        elif "names" in outcome:
            self._add(self._pending.pop(0), IMPORT, {"error": "exit", "text": "the process stopped early"})
            self._done = 0
        return not self._is_over(outcome)

    def _is_over(self, outcome: Message) -> bool:
        return bool(outcome.get("last") or (self._first_failure and outcome.get("error")))

    def _receive(self, child: Child, seconds: Seconds) -> Message:
        try:
            outcome = child.receive(seconds.patience)
        except StoppedError as stop:
            return last_outcome(stop) | {"seconds": seconds.cpu}
        self._run.cpu += number(outcome, "cpu")
        self._run.wall += number(outcome, "wall")
        return outcome

    def _add(self, suite: Target, name: str, outcome: Message) -> None:
        error, words = self._payload.problem(outcome)
        timed_out = error == "time"
        if error and outcome.get("needs") in self._refused:
            error, words = SANDBOX, render_template(f"gates.needs_{outcome['needs']}")
        skip = "" if error else str(outcome.get("skip", ""))
        report = "\n".join(str(part) for part in (outcome.get("test"), words, outcome.get("code")) if part)
        passed = not error and not skip
        near = bool(outcome.get("near"))
        self._run.cases.append(
            Case(suite.owner.key, suite.index, name, passed, bool(skip), report or skip, error, near)
        )
        self._run.outcomes.append(outcome)
        if timed_out:
            # The run has failed already, and one endless loop tends to hang every test.
            self._payload = self._payload.hurried(1, 2)


def _support(suites: Sequence[Target]) -> dict[str, str]:
    owners = [replace(suite.owner, suites=(suite.owner.suites[suite.index],)) for suite in suites]
    return {path: base64.b64encode(data).decode() for path, data in support_files(owners).items()}


def _refused_by(means: str) -> tuple[str, ...]:
    if means == "limits":
        return ()
    return ("process", "network") if launch.moves_files(means) else ("process", "network", "move")

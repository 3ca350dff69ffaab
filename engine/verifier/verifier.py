"""The one door to running component code."""

import contextlib
import platform
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

from ...registry.component import Component, Verification
from ...registry.errors import InputError, ToolcribError
from ..config.settings import Settings
from ..events import Consent, Listener
from ..sandbox import environments
from ..sandbox.pool import ServerPool, cores
from ..sandbox.process import ForkServer
from . import evaluation, gates, luck, measures, suite_run
from .evaluation import Lent, Session
from .payload import Payload, newer_python
from .results import TestRun, Value, Verdict

_QUICK_TEST = (0.5, 3)
_QUICK_EXPRESSION = (0.1, 2)


class Verifier:
    """Runs closures in the sandbox and judges their tests. Thread-safe; it starts nothing until used."""

    def __init__(
        self, settings: Settings, listener: Listener = lambda event: None, consent: Consent | None = None
    ) -> None:
        self._settings = settings
        self._listener = listener
        self._consent = consent
        self._pool = ServerPool(settings.sandbox, settings.memory_mb)
        self._warming: threading.Thread | None = None

    def __enter__(self) -> "Verifier":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()

    def warm(self, requirements: Sequence[str] = ()) -> None:
        """Gets fork servers and an environment ready in the background."""

        def prime(hash_seed: int = 0) -> None:
            with contextlib.suppress(ToolcribError):  # The first real use meets it again, and raises it.
                self._pool.use(lambda server: server.prime(suite_run.PRIMER), hash_seed)

        def install() -> None:
            with contextlib.suppress(ToolcribError):
                environments.ensure(requirements, self._listener)

        if self._warming is None:
            warming = threading.Thread(target=prime, daemon=True)
            warming.start()
            self._warming = warming
            threading.Thread(target=prime, args=[1], daemon=True).start()
        if requirements:
            threading.Thread(target=install, daemon=True).start()

    def sandbox_name(self) -> str:
        """The means of confinement in force: landlock, bubblewrap, sandbox-exec or limits."""
        return self._pool.means()

    def provided_modules(self, requirements: Sequence[str]) -> frozenset[str]:
        """The top-level import names that these requirements bring. Installs them if they are not cached."""
        return environments.modules(environments.ensure(requirements, self._listener, self._consent))

    def run(
        self, closure: Sequence[Component], subjects: Sequence[Component], *, quick: bool = False
    ) -> TestRun:
        """Runs the subjects' suites, with no gates. `quick` sets a short limit, for screening candidates."""
        payload = self._payload(_including(closure, subjects))
        payload = payload.hurried(*_QUICK_TEST) if quick else payload
        return self._pool.use(
            lambda server: suite_run.SuiteRunner(payload, suite_run.targets(subjects)).run(server)
        ).summary()

    def check(self, closure: Sequence[Component], subject: Component, *, measure: bool = True) -> Verdict:
        """The verdict on a subject's suites. Without `measure` it is the same, less coverage and mutants."""
        members = _including(closure, [subject])
        payload = self._payload(members)
        verdict = self._pool.use(lambda server: self._verdict(server, payload, subject, measure))
        if verdict.fault == "code" and (note := newer_python(members)):
            return replace(
                verdict, verification=replace(verdict.verification, report=f"{note}\n{verdict.report}")
            )
        return verdict

    def check_each(
        self, jobs: Iterable[tuple[Sequence[Component], Component]], *, measure: bool = True
    ) -> Iterator[tuple[Component, Verdict]]:
        """Checks on all cores, and yields in the order given, reading only a few jobs ahead.

        A subject whose requirements can no longer be had, or that this Python cannot read, fails, so that
        the others are still checked.
        """
        started: deque[tuple[Component, Future[Verdict]]] = deque()
        workers = ThreadPoolExecutor(cores())
        try:
            for closure, subject in jobs:
                self._confirm([*closure, subject])  # On this thread, where Ctrl-C can end a question.
                started.append((subject, workers.submit(self._check_one, closure, subject, measure)))
                while started and (len(started) >= 4 * cores() or started[0][1].done()):
                    first, verdict = started.popleft()
                    yield first, verdict.result()
            for subject, verdict in started:
                yield subject, verdict.result()
        finally:
            workers.shutdown(wait=False, cancel_futures=True)

    def evaluate(
        self, closure: Sequence[Component], expressions: Sequence[str], *, quick: bool = False
    ) -> list[Value]:
        """One value for each expression, which statements may precede, with the closure's names in scope."""
        payload = self._payload(closure)
        payload = payload.hurried(*_QUICK_EXPRESSION) if quick else payload
        return self._pool.use(lambda server: evaluation.evaluate(server, payload, expressions))

    def session(self, closure: Sequence[Component], lent: Lent | None = None) -> Session:
        """Confined code can call the `lent` functions by name; they run here, on JSON arguments."""
        return Session(self._pool, self._payload, closure, lent or {})

    def _verdict(self, server: ForkServer, payload: Payload, subject: Component, measure: bool) -> Verdict:
        trial = gates.Trial(server, payload, subject)
        lucky = None
        if trial.run.failures and not subject.model and (passing := luck.passing_by_chance(trial)):
            trial, lucky = passing, luck.Luck("chance", trial.run.failures[0])
        fault, report, user_tested = gates.judge(trial)
        doubts = ()
        if not fault and (lucky := lucky or luck.find(trial, self._pool)):
            fault, user_tested = lucky.fault(trial), False
            if fault:
                report = lucky.report(trial)
            else:
                doubts = (lucky.doubt(),)

        tests = sum(not case.skipped for case in trial.run.cases)
        record = replace(
            _record(server.means, report), passed=not fault, user_tested=user_tested, tests=tests
        )
        if measure and not fault:
            tried, killed = measures.mutation_score(trial)
            record = replace(record, coverage=measures.coverage(trial), mutants=tried, mutants_killed=killed)
        return Verdict(record, tuple(trial.run.cases), fault, doubts)

    def _check_one(self, closure: Sequence[Component], subject: Component, measure: bool) -> Verdict:
        try:
            return self.check(closure, subject, measure=measure)
        except InputError as error:
            return Verdict(_record(self.sandbox_name(), error.message), fault="code")

    def _confirm(self, closure: Sequence[Component]) -> None:
        with contextlib.suppress(InputError):  # Installing meets a malformed requirement again.
            environments.confirm((each for member in closure for each in member.requirements), self._consent)

    def _payload(self, closure: Sequence[Component]) -> Payload:
        self._confirm(closure)
        if self._warming:
            self._warming.join()  # Sooner done than a second server would be.
        return Payload.of(closure, self._settings.test_timeout, self._settings.memory_mb, self._listener)


def _including(closure: Sequence[Component], subjects: Sequence[Component]) -> list[Component]:
    return list({member.key: member for member in (*closure, *subjects)}.values())


def _record(means: str, report: str) -> Verification:
    """A failed verification in which no test ran."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return Verification(False, False, 0, platform.python_version(), means, report=report, at=now)

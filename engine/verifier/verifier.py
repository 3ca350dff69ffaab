"""The one door to running component code."""

from __future__ import annotations

import contextlib
import copy
import platform
import re
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ...registry.component import Component, Verification
from ...registry.errors import InputError, ToolcribError
from ...registry.snapshot import module_of
from ...registry.units.program import Program
from ..config.settings import Settings
from ..events import Consent, Listener
from ..sandbox import environments
from ..sandbox.pool import ServerPool, cores
from ..sandbox.process import ForkServer
from . import evaluation, flakiness, gates, measures
from .evaluation import Lent, Session
from .layout import lay_out, list_targets
from .observer import Observer
from .payload import Conditions, Payload
from .results import IMPORT, LIMITS, Case, TestRun, Value, Verdict, summarize
from .suite_run import PRIMER, OnProgress, Target, run_suites
from .trial import Trial

if TYPE_CHECKING:
    from ...registry.store.store import Store

T = TypeVar("T")

_QUICK_TEST = (0.5, 3)
_QUICK_EXPRESSION = (0.1, 2)


class Verifier:
    """Runs closures in the sandbox and judges their tests. Thread-safe; it starts nothing until used."""

    def __init__(
        self,
        settings: Settings,
        listener: Listener = lambda event: None,
        consent: Consent | None = None,
        borrowed: Path | None = None,
    ) -> None:
        """`borrowed` is a project's own site-packages, which then stands in for all requirements."""
        self._borrowed = borrowed
        self._settings = settings
        self._listener = listener
        self._consent = consent
        self._pool = ServerPool(settings.sandbox, settings.memory_mb, borrowed)
        self._warming: list[threading.Thread] = []
        self._lay_out: Callable[..., Program] = partial(lay_out, None)

    def using(self, store: Store) -> Verifier:
        """The same sandbox, for the components of this registry. With no registry, it runs only drafts."""
        bound = copy.copy(self)
        bound._lay_out = partial(lay_out, store)
        return bound

    def running(self, program: Program) -> Verifier:
        """The same sandbox, for the components of a program that is not stored yet."""
        bound = copy.copy(self)
        bound._lay_out = lambda *components: program
        return bound

    def __enter__(self) -> Verifier:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()

    def warm(self, requirements: Sequence[str] = (), *, reruns: bool = True) -> None:
        """Gets fork servers and an environment ready in the background. `reruns` need a second hash seed."""

        def start(work: Callable[..., object], *arguments: object) -> threading.Thread:
            def work_quietly() -> None:
                with contextlib.suppress(ToolcribError):  # The first real use meets it again, and raises it.
                    work(*arguments)

            thread = threading.Thread(target=work_quietly, daemon=True)
            thread.start()
            return thread

        if not self._warming:
            self._warming.append(start(self._pool.use, lambda server: server.prime(PRIMER)))
            if reruns:
                start(self._pool.use, lambda server: server.prime(PRIMER), 1)
        if requirements:
            start(environments.ensure, requirements, self._listener)

    def sandbox_name(self) -> str:
        """The means of confinement in force: landlock, bubblewrap, sandbox-exec or limits."""
        return self._pool.means()

    def provided_modules(self, requirements: Sequence[str]) -> frozenset[str]:
        """The top-level import names that these requirements bring. Installs them if they are not cached."""
        return environments.modules(self.install(requirements))

    def install(self, requirements: Sequence[str]) -> Path | None:
        """The folder that holds these packages."""
        return self._borrowed or environments.ensure(requirements, self._listener, self._consent)

    def run(
        self, closure: Sequence[Component], subjects: Sequence[Component], *, quick: bool = False
    ) -> TestRun:
        """Runs the subjects' suites, with no gates. `quick` sets a short limit, for screening candidates."""
        cases: list[Case] = []
        for unit in dict.fromkeys(subject.home[0] for subject in subjects):
            own = [subject for subject in subjects if subject.home[0] == unit]
            payload = self._payload(self._lay_out([*closure, *subjects], own), unit)
            payload = payload.hurried(*_QUICK_TEST) if quick else payload
            cases += run_suites(self._pool, payload, list_targets(own)).cases
        return summarize(cases)

    def run_unit(
        self,
        program: Program,
        unit: str,
        tests: Collection[str] | None = None,
        *,
        doctests: bool = True,
        trace: bool = False,
        backwards: bool = False,
        on_progress: OnProgress = lambda done, total: None,
    ) -> TestRun:
        """Runs all the tests of a unit, or those with these ids. `trace` notes what each of them reaches."""
        payload = self._payload(program, unit).under(Conditions(backwards=backwards))
        snapshot = payload.snapshot
        paths = [*snapshot.test_paths, *filter(payload.has_doctests, snapshot.code_paths if doctests else ())]
        targets = [Target(path) for path in dict.fromkeys(paths)] if tests is None else _group_tests(tests)
        traced = snapshot.code_paths if trace else ()
        run_targets = partial(run_suites, self._pool, payload, spare_timeouts=2)
        run = run_targets(targets, on_progress=on_progress, trace=traced)
        failed = [case for case in run.failures if not case.unable and case.error not in LIMITS]
        if not trace or not failed:
            return run
        # Probes can fail a test of code that reads or compiles its own bytecode, so a plain run decides.
        files = {case.path for case in failed if case.name == IMPORT}
        again = _group_tests({case.id for case in failed if case.path not in files})
        again += [target for target in targets if target.path in files]
        plain = {(case.path, case.name): case for case in run_targets(again).cases}
        cases = [
            replace(plain.pop((case.path, case.name), case), entered=case.entered)
            for case in run.cases
            if case.name != IMPORT or case.path not in files
        ]
        return summarize([*cases, *plain.values()], lines=run.lines, seconds=run.seconds)

    def catches(self, mutant: Program, unit: str, tests: Collection[str], seconds: float) -> bool:
        """Whether one of these tests, which take so many `seconds` on the real code, fails or hangs."""
        payload = self._payload(mutant, unit).hurried(0.05 + 4 * seconds, 1 + 4 * seconds)
        return not run_suites(self._pool, payload, _group_tests(tests), first_failure=True).passed

    def observe(
        self, program: Program, unit: str, path: str, work: Callable[[Observer], T], hash_seed: int = 0
    ) -> T:
        """Lends `work` the means to run scripts among the names of the module at `path`."""
        payload = self._payload(program, unit)

        def lend(server: ForkServer) -> T:
            with contextlib.closing(Observer(server, payload, path)) as observer:
                return work(observer)

        return self._pool.use(lend, hash_seed)

    def start_trial(
        self, closure: Sequence[Component], subject: Component, sources: Sequence[str] = ()
    ) -> Trial:
        """Runs a subject's suites once. `gates` and `flakiness` can then say what that proves.

        `sources` is more code that it may run, beside the closure's.
        """
        members = [*(member for member in closure if member.key != subject.key), subject]
        payload = self._payload(self._lay_out(members, [subject]), subject.home[0])
        return Trial(self._pool, payload, subject, [*sources, *(member.source_code for member in members)])

    def check(self, closure: Sequence[Component], subject: Component, *, measure: bool = True) -> Verdict:
        """The verdict on a subject's suites. Without `measure` it is the same, less coverage and mutants."""
        trial, flake, doubts = self.start_trial(closure, subject), None, ()
        if trial.run.failures and not subject.model and (passing := flakiness.find_passing_seed(trial)):
            trial, flake = passing, flakiness.Flake("chance", trial.run.failures[0])
        fault, report, user_tested = gates.judge(trial)
        if not fault and (flake := flake or flakiness.find(trial)):
            fault, user_tested = flake.fault(subject), False
            if fault:
                report = flake.report(subject)
            else:
                doubts = (flake.doubt(),)
        if fault == "code" and (note := _note_newer_python([*closure, subject])):
            report = f"{note}\n{report}"

        tests = sum(not case.skipped for case in trial.run.cases)
        record = make_record(self.sandbox_name(), report)
        record = replace(record, passed=not fault, user_tested=user_tested, tests=tests)
        if measure and not fault:
            record = measures.add_measures(record, trial)
        return Verdict(record, trial.run.cases, fault, doubts)

    def check_each(
        self,
        jobs: Iterable[tuple[Sequence[Component], Component]],
        *,
        measure: Callable[[Component], bool] = lambda subject: True,
    ) -> Iterator[tuple[Component, Verdict]]:
        """Checks on all cores, and yields in the order given, reading only a few jobs ahead.

        A subject whose requirements can no longer be had, or that this Python cannot read, fails, so that
        the others are still checked.
        """
        started: deque[tuple[Component, Future[Verdict]]] = deque()
        workers = ThreadPoolExecutor(cores())
        try:
            for closure, subject in jobs:
                # On this thread, where Ctrl-C can end a question.
                with contextlib.suppress(InputError):  # The check meets it again, and reports it.
                    self._confirm(self._lay_out(closure, [subject]))
                started.append((subject, workers.submit(self._check_one, closure, subject, measure(subject))))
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
        payload = self._load(closure, set(re.findall(r"\w+", " ".join(expressions))))
        payload = payload.hurried(*_QUICK_EXPRESSION) if quick else payload
        return self._pool.use(lambda server: evaluation.evaluate(server, payload, expressions))

    def session(self, closure: Sequence[Component], lent: Lent | None = None) -> Session:
        """Confined code can call the `lent` functions by name; they run here, on JSON arguments."""
        return Session(self._pool, self._load, closure, lent or {})

    def _check_one(self, closure: Sequence[Component], subject: Component, measure: bool) -> Verdict:
        try:
            return self.check(closure, subject, measure=measure)
        except InputError as error:
            return Verdict(make_record(self.sandbox_name(), error.message), fault="code")

    def _confirm(self, program: Program) -> None:
        with contextlib.suppress(InputError):  # Installing meets a malformed requirement again.
            environments.confirm(program.requirements, self._consent)

    def _payload(self, program: Program, unit: str = "") -> Payload:
        self._confirm(program)
        for thread in self._warming:
            thread.join()  # Sooner done than a second server would be.
        folder = self.install(program.requirements)
        return Payload.of(program, unit, self._settings.test_timeout, self._settings.memory_mb, folder)

    def _load(self, closure: Sequence[Component], words: Collection[str] | None = None) -> Payload:
        """The closure's names are in scope. With `words`, only those, from anywhere in its units."""
        program = self._lay_out(closure)
        beside = [member for each in program.snapshots.values() for member in each.members.values()]
        names = {name: module_of(each.path) for each in (beside if words else ()) for name in each.names}
        ranked = sorted(closure, key=lambda member: not member.qualified)
        names |= {name: member.import_name for member in ranked for name in member.names}
        chosen = {name: module for name, module in names.items() if words is None or name in words}
        return replace(self._payload(program), names=chosen)


def _group_tests(ids: Iterable[str]) -> list[Target]:
    names: dict[str, list[str]] = {}
    for path, _, name in sorted(id_.partition("::") for id_ in ids):
        names.setdefault(path, []).append(name)
    return [Target(path, tuple(tests)) for path, tests in names.items()]


def _note_newer_python(closure: Sequence[Component]) -> str:
    """Says so if a member last passed on a later Python than this one."""
    ours = platform.python_version()
    for member in closure:
        record = member.verification
        if record and record.passed and _read_release(record.python) > _read_release(ours):
            was = f"{member.id} was verified on Python {record.python}"
            return f"{was}, and may need it: this is Python {ours}."
    return ""


def _read_release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2] if part.isdigit()]


def make_record(means: str, report: str) -> Verification:
    """A failed verification in which no test ran."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return Verification(False, False, 0, platform.python_version(), means, report=report, at=now)

"""Runs pytest on a unit's files, and reports each file and each test as it ends."""

import contextlib
import importlib
import os
import random
import sys
import types
import unittest
import unittest.mock
from collections.abc import Generator, Iterator
from time import monotonic, process_time
from typing import Any, NoReturn

import pytest

from ...sandbox.wire import Message, Wire
from . import asserts, clock, collection, dates, describe, needs, package, recording, startup, tracing
from .failures import describe_failure

_COMMON_MODULES = ("decimal", "fractions", "statistics", "csv", "string", "heapq", "hashlib", "uuid", "pdb")


def prime() -> None:
    """Has the fork server do all that is the same for every run."""
    for name in _COMMON_MODULES:
        importlib.import_module(name)
    asserts.watch_unittest()
    startup.prepare_config()
    startup.rehearse()


def run(wire: Wire) -> None:
    job = wire.receive()
    package.install(job, wire.folder)
    if job["in_project"]:
        os.chdir(package.locate(""))
    reporter = _Reporter(wire, job)
    sys.meta_path.insert(0, collection.SuiteFinder(reporter.announce_conftest))
    needs.watch()
    if job["seconds_ahead"]:
        dates.move_forward(job["seconds_ahead"])
    tracing.follow(job["trace"])
    random.seed(job["random_seed"])
    try:
        startup.run_pytest(job, [collection.Collection(job["doctests"]), reporter])
    except pytest.UsageError as error:
        reporter.give_up(error)
    reporter.give_up(RuntimeError("pytest ended before it ran any test"))


class _Reporter:
    """A pytest plugin. It sends one message for each step: a file collected, or a test run."""

    def __init__(self, wire: Wire, job: Message) -> None:
        self._wire = wire
        self._job = job
        self._problems: list[BaseException] = []
        self._skip = ""
        self._results: object = None
        self._is_starting = True
        self._shared_hits: dict[object, set[int]] = {}
        self._selected = {
            path: tests if tests is None else set(tests) for path, tests in job["selected"].items()
        }

    def announce_conftest(self, path: str) -> None:
        """If the start fails now, only the tests under this file's folder are lost."""
        if self._is_starting:
            self._wire.send(folder=path.removesuffix("conftest.py"))

    def give_up(self, error: BaseException) -> NoReturn:
        self._wire.send(**describe_failure(error), last=True)
        self._wire.leave()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, Any]:
        with self._step(*self._job["import_seconds"]):
            for module in self._job["preload"]:
                importlib.import_module(module)
            if self._job["record"]:
                self._results = recording.record_results(*self._job["record"])
            loaded = yield
            self._is_starting = False
            return loaded

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        if not isinstance(collector, pytest.File | pytest.Class):
            report = yield
            if report.failed:  # A hook failed on a folder. pytest would only say that it found no file there.
                self._wire.send(folder=os.path.join(collector.path, "").removeprefix(package.locate("")))
                self.give_up(report.call.excinfo.value)
            return report
        self._wire.send(file=collector.nodeid.partition("::")[0])
        with self._step(*self._job["import_seconds"]), tracing.set_apart() as self._shared_hits[collector]:
            report = yield
            if report.skipped:
                self._skip = str(report.longrepr[-1]).removeprefix("Skipped: ")
            elif report.failed:
                self._problems.append(report.call.excinfo.value)
            return report

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.give_up(excinfo.value)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.give_up(excinfo.value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        done = set(self._job["done"])
        items = [item for item in session.items if item.nodeid not in done and self._is_selected(item)]
        items = list({item.nodeid: item for item in items}.values())[:: -1 if self._job["backwards"] else 1]
        self._wire.send(names=[item.nodeid for item in items])
        for item, following in zip(items, [*items[1:], None], strict=False):
            with self._step(*self._job["seconds"]):
                collection.prepare(item)
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
                self._add_shared_hits(item)
        self._wire.send(results=self._results)
        self._wire.leave()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        try:
            with tracing.set_apart() as self._shared_hits[fixturedef]:
                return (yield)
        finally:
            tracing.add_hits(self._shared_hits[fixturedef])

    def _add_shared_hits(self, item: pytest.Item) -> None:
        """A fixture may have been set up for an earlier test, and the top of a file runs once for all."""
        fixtures = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        for fixture in (each for namesakes in fixtures.values() for each in namesakes):
            tracing.add_hits(self._shared_hits.get(fixture, ()))
        if not self._problems:  # A failure is not the fault of code that only ran at the top of its file.
            tracing.add_hits(self._shared_hits.get(item.getparent(pytest.File), ()))

    @pytest.hookimpl(specname="pytest_runtest_makereport")
    def pytest_cheap_report(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """Keeps exceptions from pytest's costly formatting."""
        outcome = "passed" if call.excinfo is None else "failed"
        if call.excinfo and isinstance(call.excinfo.value, pytest.skip.Exception | unittest.SkipTest):
            outcome = "skipped"
        phase: Any = call.when
        reason = ("", 0, "") if outcome == "skipped" else None
        return pytest.TestReport(
            item.nodeid, ("", 0, item.name), {}, outcome, reason, phase, (), call.duration
        )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if report.skipped and hasattr(report, "wasxfail"):
            self._skip = "expected to fail"
        elif report.skipped:
            self._skip = (call.excinfo and str(call.excinfo.value)) or "skipped"
        elif report.failed:
            self._problems.append(call.excinfo.value if call.excinfo else AssertionError(report.longrepr))
        return report

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str]:
        """With no letter for it, pytest prints nothing."""
        return report.outcome if report.when == "call" else "", "", ""

    def _is_selected(self, item: pytest.Item) -> bool:
        path, _, name = item.nodeid.partition("::")
        chosen = self._selected.get(path, ())
        return chosen is None or name.partition("[")[0] in chosen or name.partition("::")[0] in chosen

    @contextlib.contextmanager
    def _step(self, cpu: float, wall: float) -> Iterator[None]:
        """Sends exactly one message, whatever the body does. An error that escapes ends the process."""
        self._problems, self._skip = [], ""
        asserts.observed.clear()
        needs.noticed.clear()
        outcome: Message = {}
        began = process_time(), monotonic()
        broken = False
        with clock.limit(cpu, wall, self._expired):
            try:
                yield
            except pytest.skip.Exception as skip:  # From a conftest.py.
                self._skip, broken = str(skip) or "skipped", True
            except BaseException as error:  # SystemExit and pytest.exit are outcomes like any other.
                self._problems.append(error)
                broken = True
            if self._problems:
                outcome |= describe_failure(self._problems[0])
            elif asserts.observed.failures:
                outcome["swallowed"] = asserts.observed.failures[0]
            elif asserts.observed.has_checks and not asserts.observed.checked:
                self._skip = self._skip or "it ended before any of its checks"
        last = broken or "limit" in outcome
        self._wire.send(
            **outcome,
            **tracing.take_news(),
            skip=self._skip,
            checked=asserts.observed.checked,
            always_equal=asserts.observed.always_equal,
            pinned=asserts.observed.pinned,
            near=asserts.observed.near,
            cpu=process_time() - began[0],
            wall=monotonic() - began[1],
            last=last,
        )
        if last:
            self._wire.leave()

    def _expired(self, seconds: float, frame: types.FrameType | None) -> None:
        """Exits, as an exception could be caught. toolcrib starts another child for the other tests."""
        test, code = describe.places(frame)
        found = {"test": test, "code": code, "needs": needs.behind(None), **tracing.take_news()}
        self._wire.send(limit="time", seconds=seconds, last=True, **found)
        self._wire.leave()

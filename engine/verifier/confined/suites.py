"""Runs suites under pytest, and reports each test as it ends.

The fork server goes on serving from inside a started pytest session, so a child has only to collect and run.
"""

import contextlib
import importlib
import inspect
import os
import random
import re
import sys
import types
import unittest
import unittest.mock
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic, process_time
from typing import Any, NoReturn

import pytest

from ...sandbox.wire import Message, Wire
from . import asserts, awaiting, clock, dates, describe, needs, package, tracing

_UNUSED_PLUGINS = (
    *("cacheprovider", "faulthandler", "doctest", "junitxml", "pastebin", "stepwise", "setuponly"),
    *("setupplan", "unraisableexception", "threadexception"),
)
_COMMON_MODULES = ("decimal", "fractions", "statistics", "csv", "string", "heapq", "hashlib", "uuid")
_REHEARSAL = """
import pytest, unittest
@pytest.mark.parametrize("n", [1, 2])
def test_plain(n):
    with pytest.raises(ValueError, match="x"):
        int("x")
    assert [n] == pytest.approx([1])
class TestOld(unittest.TestCase):
    def test_it(self):
        self.assertEqual(1, 1)
"""


class Plugin:
    """Takes over collection and the test loop, and keeps exceptions from pytest's costly formatting."""

    session: pytest.Session
    serve: Callable[[], NoReturn]

    def __init__(self) -> None:
        self.problems: list[BaseException] = []
        self.skip = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self.session = session
        for attempt in range(3):
            for item in _collect(_load(_REHEARSAL, f"rehearsal{attempt}", "/rehearsal.py")):
                _run_item(item, None)
        self.serve()

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        vars(fixturedef)["func"] = awaiting.blocking(fixturedef.func)

    @pytest.hookimpl(specname="pytest_runtest_makereport")
    def pytest_cheap_report(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        outcome = "passed" if call.excinfo is None else "failed"
        if call.excinfo and isinstance(call.excinfo.value, pytest.skip.Exception | unittest.SkipTest):
            outcome = "skipped"
        phase: Any = call.when
        return pytest.TestReport(item.nodeid, ("", 0, item.name), {}, outcome, None, phase)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Any:
        report = yield
        if report.skipped:
            self.skip = "expected to fail" if hasattr(report, "wasxfail") else "skipped"
        elif report.failed:
            self.problems.append(call.excinfo.value if call.excinfo else AssertionError(report.longrepr))
        return report


_plugin = Plugin()


def prime(serve: Callable[[], NoReturn]) -> None:
    for name in _COMMON_MODULES:
        importlib.import_module(name)
    asserts.watch_unittest()
    _plugin.serve = serve
    options = ["-c", os.devnull, "--rootdir=/", "--noconftest", "--assert=plain", "-qq", "-s"]
    options += [f"--log-file={os.devnull}", *(f"-pno:{name}" for name in _UNUSED_PLUGINS)]
    options += ["-omarkers=asyncio\nanyio\ntimeout", os.path.dirname(__file__)]
    raise RuntimeError(f"pytest would not start (status {pytest.main(options, plugins=[_plugin])})")


def run(wire: Wire) -> None:
    _Run(wire, wire.receive()).run()


class _Run:
    def __init__(self, wire: Wire, job: Message) -> None:
        self._wire = wire
        self._job = job
        self._found: Message = {}

    def run(self) -> None:
        job = self._job
        package.install(job, self._wire.folder)
        needs.watch()
        random.seed(job["random_seed"])
        if job["seconds_ahead"]:
            dates.move_forward(job["seconds_ahead"])
        if job["trace"]:
            self._found["lines"] = tracing.trace_lines(package.locate(job["trace"]))
        for path, done in job["suites"]:
            self._run_suite(path, done)
        self._wire.send(**{key: list(v) if isinstance(v, set) else v for key, v in self._found.items()})

    def _run_suite(self, path: str, done: int) -> None:
        items: list[pytest.Item] = []
        with self._step(*self._job["import_seconds"]) as outcome:
            importlib.import_module(f"{package.NAME}.tests")
            if self._job["record"] and "results" not in self._found:
                self._found["results"] = tracing.record_results(*self._job["record"])
            name = f"{package.NAME}.tests.{Path(path).stem}"
            items = list(_collect(_load(self._job["files"][path], name, package.locate(path))))
            if self._job["backwards"]:
                items.reverse()
            outcome["names"] = [item.nodeid.partition("::")[2] for item in items]
        for item, following in list(zip(items, [*items[1:], None], strict=False))[done:]:
            with self._step(*self._job["seconds"]):
                _run_item(item, following)

    @contextlib.contextmanager
    def _step(self, cpu: float, wall: float) -> Iterator[Message]:
        """Sends exactly one message, whatever the body does."""
        _plugin.problems, _plugin.skip = [], ""
        asserts.observed.clear()
        needs.noticed.clear()
        outcome: Message = {}
        began = process_time(), monotonic()
        broken = False
        clock.start(cpu, wall, self._expired)
        try:
            yield outcome
        except (pytest.skip.Exception, unittest.SkipTest):
            _plugin.skip = "skipped"
        except BaseException as error:  # SystemExit and pytest.exit are outcomes like any other.
            _plugin.problems.append(error)
            broken = True
        if _plugin.problems:
            outcome |= _failure(_plugin.problems[0])
            outcome["needs"] = needs.behind(_plugin.problems[0])
        elif asserts.observed.failures:
            outcome["swallowed"] = asserts.observed.failures[0]
        elif asserts.observed.has_checks and not asserts.observed.checked:
            _plugin.skip = _plugin.skip or "it ended before any of its checks"
        clock.stop()
        last = broken or "limit" in outcome
        self._wire.send(
            **outcome,
            skip=_plugin.skip,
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
        self._wire.send(
            limit="time", seconds=seconds, test=test, code=code, needs=needs.behind(None), last=True
        )
        self._wire.leave()


def _failure(error: BaseException) -> Message:
    if isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        error = error.__cause__
    limit = describe.limit_behind(error)
    if limit == "memory":
        _free_locals(error)
    test, code = describe.places(error)
    if limit:
        return {"limit": limit, "test": test, "code": code}
    text = describe.headline(error)
    if explanation := vars(error).get("explanation"):
        test, text = "", explanation
    elif isinstance(error, pytest.FixtureLookupError):
        text = f"there is no fixture {error.argname!r}"
    elif isinstance(error, pytest.fail.Exception):
        text = re.sub(r"<class '([\w.]+)'>", r"\1", text.removeprefix("Failed: "))
    elif isinstance(error, AssertionError) and "assertEqual" in test and asserts.observed.failures:
        text = asserts.observed.failures[-1]
    return {"error": type(error).__name__, "test": test, "text": text, "code": code}


def _free_locals(error: BaseException) -> None:
    trace = error.__traceback__
    while trace:
        with contextlib.suppress(RuntimeError):
            trace.tb_frame.clear()
        trace = trace.tb_next


def _load(source: str, name: str, filename: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__, module.__package__ = filename, name.rpartition(".")[0]
    if module.__package__:
        setattr(sys.modules[module.__package__], name.rpartition(".")[2], module)
    exec(asserts.compile_suite(source, filename, vars(module)), vars(module))
    classes = [v for v in vars(module).values() if inspect.isclass(v) and v.__module__ == name]
    for holder in [module, *(c for c in classes if not issubclass(c, unittest.IsolatedAsyncioTestCase))]:
        for key, value in list(vars(holder).items()):
            if key.startswith("test") and inspect.iscoroutinefunction(value) and value.__module__ == name:
                setattr(holder, key, awaiting.blocking(value))
    return module


class _Suite(pytest.Module):
    loaded: types.ModuleType

    def _getobj(self) -> types.ModuleType:
        return self.loaded


def _collect(module: types.ModuleType) -> Iterator[pytest.Item]:
    suite = _Suite.from_parent(_plugin.session, path=Path(module.__file__ or ""), nodeid=module.__name__)
    suite.loaded = module

    def descend(collector: pytest.Collector) -> Iterator[pytest.Item]:
        for node in collector.collect():
            if isinstance(node, pytest.Collector):
                yield from descend(node)
            else:
                yield node

    return descend(suite)


def _run_item(item: pytest.Item, following: pytest.Item | None) -> None:
    item.ihook.pytest_runtest_protocol(item=item, nextitem=following)

"""How pytest finds tests in the sandbox: its own rules, with our assertions and an event loop."""

import ast
import contextlib
import doctest
import importlib.machinery
import importlib.util
import inspect
import os
import sys
import unittest
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.doctest import DoctestModule

from . import asserts, awaiting, package


class Collection:
    """A pytest plugin. `doctests` are the paths of the files whose docstrings are run."""

    def __init__(self, doctests: Sequence[str]) -> None:
        self._doctests = set(map(package.locate, doctests))

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addini("asyncio_mode", "Async tests run with or without pytest-asyncio.")

    def pytest_configure(self, config: pytest.Config) -> None:
        for marker in ("asyncio", "anyio", "timeout"):
            config.addinivalue_line("markers", marker)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Generator[None, Any, Any]:
        """pytest takes each file that it is given for a test file, but some only have doctests."""
        found = yield
        kept = [each for each in found if not isinstance(each, DoctestModule)]
        kept = kept if package.is_suite(str(file_path)) else []
        if str(file_path) in self._doctests:
            kept.insert(0, DoctestModule.from_parent(parent, path=file_path))
        return kept

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, obj: Any) -> list[pytest.Item] | None:
        """A component such as `test_port` or `TestPlan` is no test, though a test file imports it."""
        is_definition = inspect.isfunction(obj) or (inspect.isclass(obj) and not hasattr(obj, "assertEqual"))
        if not is_definition or not isinstance(collector, pytest.Module):
            return None
        home = sys.modules.get(obj.__module__)
        filename = getattr(home, "__file__", None) or ""
        is_code = package.owns(filename) and not package.is_suite(filename)
        return [] if is_code and vars(home).get(obj.__name__) is obj else None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        if not request.config.pluginmanager.has_plugin("asyncio"):
            vars(fixturedef)["func"] = awaiting.blocking(fixturedef.func)
        return (yield)


class SuiteFinder:
    """Finds test files and their helpers. It calls `on_conftest` with the path of each conftest.py."""

    def __init__(self, on_conftest: Callable[[str], None]) -> None:
        self._on_conftest = on_conftest

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None or not package.is_suite(spec.origin):
            return None
        if os.path.basename(spec.origin) == "conftest.py":
            self._on_conftest(spec.origin.removeprefix(package.locate("")))
        spec.loader = _SuiteLoader(name, spec.origin)
        return spec


class _SuiteLoader(importlib.machinery.SourceFileLoader):
    """Rewrites `assert` in our way, in place of pytest's."""

    def exec_module(self, module: ModuleType) -> None:
        source = importlib.util.decode_source(b"\n".join(self.get_data(self.path).splitlines()) + b"\n")
        exec(asserts.compile_suite(source, self.path, vars(module)), vars(module))


def prepare(item: pytest.Item) -> None:
    """Lets an async test run where no plugin does, and compares a doctest's literal result by value."""
    if isinstance(item, pytest.DoctestItem):
        checker = vars(item.runner)["_checker"]
        if not isinstance(checker, _ValueChecker):
            vars(item.runner)["_checker"] = _ValueChecker(checker)
        # Doctests often say `textwrap.fill(...)` about their own module, and never import it.
        for name in package.tops & sys.modules.keys():
            item.dtest.globs.setdefault(name, sys.modules[name])
    elif isinstance(item, pytest.Function) and inspect.iscoroutinefunction(item.obj) and not _has_loop(item):
        item.obj = awaiting.blocking(item.obj)


def _has_loop(item: pytest.Function) -> bool:
    """Whether unittest, pytest-asyncio or anyio will run the async test."""
    is_isolated = item.cls is not None and issubclass(item.cls, unittest.IsolatedAsyncioTestCase)
    return (
        is_isolated or item.config.pluginmanager.has_plugin("asyncio") or "anyio_backend" in item.fixturenames
    )


class _ValueChecker:
    """Quoting, and the order of a set, do not matter."""

    def __init__(self, checker: doctest.OutputChecker) -> None:
        self._checker = checker
        self.output_difference = checker.output_difference

    def check_output(self, want: str, got: str, flags: int) -> bool:
        if self._checker.check_output(want, got, flags | doctest.NORMALIZE_WHITESPACE * (" \n" in got)):
            return True
        with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError):
            values: list[Any] = [ast.literal_eval(text.strip()) for text in (want, got)]
            return values[0] == values[1]
        return False

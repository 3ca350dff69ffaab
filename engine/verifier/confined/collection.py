"""How pytest finds tests in the sandbox: its own rules, with our assertions and an event loop."""

import ast
import contextlib
import doctest
import importlib.machinery
import importlib.metadata
import importlib.util
import inspect
import sys
import unittest
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import pytest

from ...sandbox.wire import Message
from . import asserts, awaiting, package, tracing

_MARKERS = "asyncio\nanyio\ntimeout"
# These only write reports or steer a later run.
_UNUSED_PLUGINS = ("faulthandler", "pastebin", "stepwise", "setuponly", "setupplan")


def list_options(job: Message) -> list[str]:
    """pytest's command line, without the paths. A plugin that a requirement brings is loaded."""
    root = package.locate("")
    options = ["-c/dev/null", f"--rootdir={root}", f"--confcutdir={root}", "--assert=plain", "-qq", "-s"]
    options += ["--tb=no", "--log-file=/dev/null", *(f"-pno:{name}" for name in _UNUSED_PLUGINS)]
    settings = dict(job["settings"])
    settings["markers"] = f"{settings.get('markers', '')}\n{_MARKERS}"
    for name, value in settings.items():
        options += value.split() if name == "addopts" else [f"-o{name}={value}"]
    for distribution in (
        importlib.metadata.distributions(path=[job["environment"]]) if job["environment"] else ()
    ):
        options += [f"-p{entry.name}" for entry in distribution.entry_points.select(group="pytest11")]
    return options + ["--doctest-modules"] * bool(job["doctests"])


class SuiteImporter(importlib.machinery.SourceFileLoader):
    """Finds and loads test files and their helpers, with our rewriting of `assert` in place of pytest's."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or not package.is_suite(spec.origin or ""):
            return None
        spec.loader = cls(name, spec.origin or "")
        return spec

    def exec_module(self, module: ModuleType) -> None:
        source = importlib.util.decode_source(self.get_data(self.path))
        code = asserts.compile_suite(source, self.path, vars(module))
        with tracing.tracer.watch():
            exec(code, vars(module))


def prepare(item: pytest.Item) -> None:
    """Lets an async test run where no plugin does, and compares a doctest's literal result by value."""
    if isinstance(item, pytest.DoctestItem):
        checker = vars(item.runner)["_checker"]
        if not isinstance(checker, _ValueChecker):
            vars(item.runner)["_checker"] = _ValueChecker(checker)
        # Doctests often say `textwrap.fill(...)` about their own module, and never import it.
        for name in package.tops & sys.modules.keys():
            item.dtest.globs.setdefault(name, sys.modules[name])
    elif isinstance(item, pytest.Function) and not has_async_plugin(item.config):
        if item.cls and issubclass(item.cls, unittest.IsolatedAsyncioTestCase):
            return
        if inspect.iscoroutinefunction(item.obj):
            item.obj = awaiting.blocking(item.obj)


def has_async_plugin(config: pytest.Config) -> bool:
    return config.pluginmanager.has_plugin("asyncio")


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

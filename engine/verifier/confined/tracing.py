"""Watches the subject during a run: which functions and lines ran, and what its functions returned."""

import contextlib
import functools
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from ...sandbox.wire import Message
from . import package

_MAX_CALLS = 500
_FAR = 1_000_003
_PATIENCE = 300
"""After so many lines of a function with nothing new, its lines are not followed for the rest of the test."""


class _Function:
    __slots__ = ("code", "path", "patience", "unseen")

    def __init__(self, code: CodeType, path: str) -> None:
        self.code, self.path, self.patience = code, path, 0
        self.unseen = {line for _, _, line in code.co_lines() if line}


class Tracer:
    """Functions are kept by the `id` of their code, as hashing the code itself is slow."""

    def __init__(self) -> None:
        self._paths: dict[str, str] = {}
        self._functions: dict[int, _Function] = {}
        self._entered: dict[int, _Function] = {}
        self._lines: list[tuple[str, int, str]] = []

    def follow(self, paths: list[str]) -> None:
        self._paths = {package.locate(path): path for path in paths}

    @contextlib.contextmanager
    def watch(self) -> Iterator[None]:
        outer = sys.gettrace()
        if self._paths:
            on_call = self._make_hook()
            threading.settrace(on_call)
            sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(outer)

    def take_news(self) -> Message:
        """The functions that were entered since the last call, and the lines that had never run before."""
        entered = [
            (each.path, each.code.co_firstlineno, each.code.co_name) for each in self._entered.values()
        ]
        news = {"entered": entered, "lines": list(self._lines)}
        self._entered.clear()
        self._lines.clear()
        return news

    def _make_hook(self) -> Callable[[FrameType, str, object], Any]:
        paths, functions, entered, lines = self._paths, self._functions, self._entered, self._lines

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            function = functions[id(frame.f_code)]
            function.patience -= 1
            if frame.f_lineno in function.unseen:
                function.unseen.remove(frame.f_lineno)
                function.patience = _PATIENCE if function.unseen else 0
                lines.append((function.path, frame.f_lineno, ""))
            if function.patience > 0:
                return on_line
            frame.f_trace = None
            return None

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            code = frame.f_code
            if code.co_filename not in paths:
                return None
            function = entered.get(id(code))
            if function is None:
                function = functions.get(id(code)) or _Function(code, paths[code.co_filename])
                functions[id(code)] = entered[id(code)] = function
                function.patience = _PATIENCE if function.unseen else 0
            return on_line(frame, event, argument) if function.patience > 0 else None

        return on_call


tracer = Tracer()


def record_results(module: str, names: list[str]) -> dict[str, list[list[str] | None]]:
    """For each call from outside, two wrong results of the right type, as source; None if there are none."""
    subject = importlib.import_module(module)
    calls: dict[str, list[list[str] | None]] = {name: [] for name in names}
    depth = [0]
    for name in names:
        real = getattr(subject, name)
        recorder = _recorder(real, calls[name], depth)
        for holder in (each for key, each in sys.modules.items() if key.partition(".")[0] in package.tops):
            if vars(holder).get(name) is real:
                setattr(holder, name, recorder)
    return calls


def _recorder(real: Callable[..., Any], calls: list[list[str] | None], depth: list[int]) -> Any:
    def keep(result: Any) -> Any:
        if depth[0] == 1 and len(calls) <= _MAX_CALLS:
            try:
                wrong = [ascii(_distort(result, sign)) for sign in (1, -1)]
            except (TypeError, ValueError, RecursionError):
                wrong = None
            calls.append(wrong if wrong and len(calls) < _MAX_CALLS and len(wrong[0]) < 10_000 else None)
        return result

    def plain(*arguments: Any, **options: Any) -> Any:
        depth[0] += 1
        try:
            return keep(real(*arguments, **options))
        finally:
            depth[0] -= 1

    async def awaited(*arguments: Any, **options: Any) -> Any:
        depth[0] += 1
        try:
            return keep(await real(*arguments, **options))
        finally:
            depth[0] -= 1

    return functools.wraps(real)(awaited if inspect.iscoroutinefunction(real) else plain)


def _distort(value: Any, sign: int) -> Any:
    kind = type(value)
    if value is None:
        return None
    if kind is bool:
        return not value
    if kind in (int, float):
        return sign * (abs(value) * 2 + _FAR) if abs(value) < 1e300 else kind(sign)
    if kind in (str, bytes):
        text = "?" * (len(value) * 2 + 99) if sign > 0 else "~"
        return text if kind is str else text.encode()
    if kind is dict:
        items = {k if sign < 0 else _distort(k, sign): _distort(v, sign) for k, v in value.items()}
        return items or {"?": _FAR}
    if kind in (list, tuple, set, frozenset):
        items = [_distort(item, sign) for item in value] or [_FAR]
        return kind(items * 2 if kind is list and sign > 0 else items)
    raise TypeError(kind)

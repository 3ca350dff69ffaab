"""Evaluates expressions and statements among a closure's names."""

import ast
import importlib
import inspect
import io
import itertools
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from types import FrameType
from typing import Any

from ...sandbox.wire import Message, Wire
from . import clock, describe, files, package

_MAX_PRINTED = 1 << 20


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() + len(text) > _MAX_PRINTED:
            raise clock.Stop("output")
        return super().write(text)


def evaluate(wire: Wire) -> None:
    job = wire.receive()
    scope: dict[str, Any] = {}

    def expired(seconds: float, frame: FrameType | None) -> None:
        wire.send(limit="time", seconds=seconds, code=describe.places(frame)[1], last=True)
        wire.leave()

    wire.send(**_attempt(lambda: _load(job, wire, scope), job["import_seconds"], expired))
    for expression in job["expressions"]:
        work = lambda: _settle(_execute(expression.strip(), dict(scope)))  # noqa: B023, E731
        wire.send(**_attempt(work, job["seconds"], expired))


def converse(wire: Wire) -> None:
    scope: dict[str, Any] = {"__name__": "__main__"}

    def obey(order: Message) -> Any:
        if "files" in order:
            _load(order, wire, scope)
            lent = {name: _borrowed(name, wire) for name in order["lent"]}
            if "read_file" in lent and "read_file" not in scope:
                files.redirect(lent["read_file"], lent["write_file"], lent["find_files"], lent["file_size"])
            return scope.update(lent)
        scope.update(order["variables"])
        with files.closing():
            return _settle(_execute(order["code"], scope))

    while True:
        order = wire.receive()
        wire.send(**_attempt(lambda: obey(order), order["seconds"]))  # noqa: B023


def _load(job: Message, wire: Wire, scope: dict[str, Any]) -> None:
    package.install(job, wire.folder)
    for module in job["preload"]:
        importlib.import_module(module)
    scope.update(
        {name: getattr(importlib.import_module(module), name) for name, module in job["names"].items()}
    )


def _attempt(
    work: Callable[[], Any], seconds: list[float], expired: clock.OnExpiry = clock.interrupt
) -> Message:
    printed, (cpu, wall) = _Printed(), seconds
    try:
        with clock.limit(cpu, wall, expired), redirect_stdout(printed), redirect_stderr(printed):
            value = work()
            outcome = {"text": _show_whole(value), "data": describe.plain(value)}
    except BaseException as error:  # SystemExit is an outcome like any other.
        limit = error.args[0] if isinstance(error, clock.Stop) else describe.limit_behind(error)
        outcome = (
            {"limit": limit} if limit else {"error": type(error).__name__, "text": describe.headline(error)}
        )
        outcome["code"] = describe.places(error)[1]
    return outcome | {"output": "" if printed.closed else printed.getvalue()}


def _show_whole(value: Any) -> str:
    digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        return describe.show(value)
    finally:
        sys.set_int_max_str_digits(digits)


def _execute(source: str, scope: dict[str, Any]) -> Any:
    tree = ast.parse(source, "<input>")
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    _run(compile(tree, "<input>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), scope)
    if not isinstance(last, ast.Expr):
        return None
    return _run(compile(ast.Expression(last.value), "<input>", "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), scope)


def _run(code: Any, scope: dict[str, Any]) -> Any:
    result = eval(code, scope)
    return _wait(result) if code.co_flags & inspect.CO_COROUTINE else result


def _settle(value: Any) -> Any:
    if inspect.isawaitable(value):
        value = _wait(value)
    if isinstance(value, AsyncIterator):
        return _wait(_drain(value))
    return list(itertools.islice(value, describe.MAX_ITEMS)) if isinstance(value, Iterator) else value


async def _drain(source: AsyncIterator[Any]) -> list[Any]:
    items = []
    async for item in source:
        items.append(item)
        if len(items) == describe.MAX_ITEMS:
            break
    return items


def _wait(awaitable: Awaitable[Any]) -> Any:
    with clock.pause():  # Loading asyncio is not the code's own time.
        import asyncio

    async def wait() -> Any:
        return await awaitable

    return asyncio.run(wait())


def _borrowed(name: str, wire: Wire) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        request = {"call": name, "arguments": describe.plain(arguments), "options": describe.plain(options)}
        with clock.pause():
            wire.send(**request)
            answer = wire.receive()
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["result"]

    call.__name__ = call.__qualname__ = name
    return call

"""Lets pytest run async tests and fixtures, all on one event loop, with no plugin."""

import asyncio
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

# It makes its loop on first use, which is after the fork.
_runner = asyncio.Runner()
_END = object()


def blocking(function: Callable[..., Any]) -> Callable[..., Any]:
    """An ordinary function or generator in place of an async one; any other is left as it is."""
    if inspect.ismethod(function):
        return blocking(function.__func__).__get__(function.__self__)

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        return _runner.run(function(*arguments, **options))

    @functools.wraps(function)
    def iterate(*arguments: Any, **options: Any) -> Iterator[Any]:
        source = function(*arguments, **options)

        async def step() -> Any:
            return await anext(source, _END)

        while (item := _runner.run(step())) is not _END:
            yield item

    if inspect.isasyncgenfunction(function):
        return iterate
    return call if inspect.iscoroutinefunction(function) else function

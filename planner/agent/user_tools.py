"""The caller's own functions, made fit to be called from the sandbox: JSON in, JSON out."""

import asyncio
import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from ...registry.errors import InputError
from ..plans.plan import is_name

Tools = Sequence[Callable[..., Any]] | Mapping[str, Callable[..., Any]]
"""Functions, under their own names or under the keys."""

RESERVED = ("read_file", "write_file", "find_files", "file_size", "open", "result")


@dataclass(frozen=True)
class Lent:
    name: str
    function: Callable[..., Any]

    @property
    def summary(self) -> str:
        try:
            shape = str(inspect.signature(self.function))
        except (TypeError, ValueError):
            shape = "(...)"
        words = (inspect.getdoc(self.function) or "").partition("\n\n")[0]
        return f"{self.name}{shape}  # {' '.join(words.split())}".removesuffix("  # ")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            value = self.function(*args, **kwargs)
            if inspect.iscoroutine(value):
                # This thread may be running an event loop already.
                with ThreadPoolExecutor(1) as thread:
                    value = thread.submit(asyncio.run, value).result()
            return to_jsonable_python(value, fallback=repr)
        except Exception as error:
            raise InputError(f"{type(error).__name__}: {error}") from error


def lend(tools: Tools) -> dict[str, Lent]:
    pairs = tools.items() if isinstance(tools, Mapping) else [(getattr(f, "__name__", ""), f) for f in tools]
    lent: dict[str, Lent] = {}
    for name, function in pairs:
        if not callable(function):
            raise InputError(f"The tool {function!r} is not a function.")
        if not is_name(name) or name in lent or name in RESERVED:
            raise InputError(f"A tool cannot go by the name {name!r}.", "Pass tools={'a_name': function}.")
        lent[name] = Lent(name, _narrowed(function))
    return lent


def _narrowed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps from the model the arguments that are the caller's to choose."""

    inner = function.func if isinstance(function, functools.partial) else function
    if getattr(inner, "asks_an_agent", False):
        # With `allow` or `folder`, the model could approve its own writes, or leave the folder.
        def agent(question: str) -> Any:
            """Asks another agent a question."""
            return function(str(question))

        return agent
    if not isinstance(function, functools.partial):
        return function

    def narrowed(*args: Any, **kwargs: Any) -> Any:
        if fixed := sorted(kwargs.keys() & function.keywords.keys()):
            raise TypeError(f"there is no argument {fixed[0]}")
        return function(*args, **kwargs)

    narrowed.__doc__ = inner.__doc__
    with contextlib.suppress(TypeError, ValueError):
        shape = inspect.signature(function)
        free = [each for each in shape.parameters.values() if each.name not in function.keywords]
        vars(narrowed)["__signature__"] = shape.replace(parameters=free)
    return narrowed

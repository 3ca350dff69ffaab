"""`@implement`: a stub that gets its body from the registry."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable
from os import PathLike
from typing import Any, ParamSpec, TypeVar, overload

from ..registry.errors import InputError, NotFoundError, UnsolvedError
from ..registry.records import Component
from .crib import Toolcrib

P = ParamSpec("P")
R = TypeVar("R")


@overload
def implement(stub: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def implement(
    *, db: str | PathLike[str] | None = None, **settings: Any
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def implement(stub: Any = None, /, *, db: str | PathLike[str] | None = None, **settings: Any) -> Any:
    """Gives a stub the body that the registry has for it, and builds one on the first call if need be.

    With the setting `frozen`, a missing body is an error, and no model is called.
    The body runs in your process, outside the sandbox, like any code that you import.
    """
    if stub is None:
        return functools.partial(implement, db=db, **settings)
    if not inspect.isfunction(stub) or stub.__qualname__ != stub.__name__:
        raise InputError("@implement takes a function at the top level of a module.")
    lock, resolve = threading.Lock(), functools.cache(lambda: _resolve(stub, db, settings))

    def body() -> Callable[..., Any]:
        with lock:
            return resolve()

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        import asyncio

        found = body() if resolve.cache_info().currsize else await asyncio.to_thread(body)
        return await found(*args, **kwargs)

    def called(*args: Any, **kwargs: Any) -> Any:
        return body()(*args, **kwargs)

    return functools.wraps(stub)(awaited if inspect.iscoroutinefunction(stub) else called)


def _resolve(
    stub: Callable[..., Any], db: str | PathLike[str] | None, settings: dict[str, Any]
) -> Callable[..., Any]:
    from ..engine.holding import keeps
    from ..engine.loading import load
    from .request import Request
    from .stubs import only, read_stubs

    name, filename = stub.__name__, stub.__code__.co_filename
    try:
        text = "".join(inspect.findsource(stub)[0])
    except OSError as error:
        raise InputError(f"The source of {name} cannot be read.", "Put the stub in a file.") from error
    plan, rest = read_stubs((filename, text))
    if not (steps := only(plan, name).steps):
        raise InputError(f"{name} has a body already.", "Leave only its docstring, or remove @implement.")
    with Toolcrib(db, **settings) as crib:
        found: Component | None = crib._store.by_request(steps[-1].key)
        if not (
            found
            and found.evidence != "failing"
            and keeps(found.source_code, found.name, steps[-1].signature)
        ):
            if crib._settings.frozen:
                hint = f"Build it first: toolcrib build --file {filename}"
                raise NotFoundError(f"{crib.location} has nothing for {name}, and is frozen.", hint)
            request = Request(f"Stubs: {name}", planning="given", context=(rest,))
            result = crib.resume(crib._queue(request, only(plan, name)))
            if not result.ok:
                failure = result.failures[0]
                raise UnsolvedError(f"{failure.name} could not be built: {failure.reason}", failure.hint)
            found = result.components[-1]
        return getattr(load(crib.closure(found.id), stub.__globals__), found.name)

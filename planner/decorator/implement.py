"""`@implement`: a stub that gets its body from the registry."""

from __future__ import annotations

import functools
import inspect
import re
import threading
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, overload

from ...registry.errors import InputError, NotFoundError, UnsolvedError
from ..plans.plan import is_name
from ..services import Services

P = ParamSpec("P")
R = TypeVar("R")

# Two stubs may need the same third one, which is then paid for once.
_building = threading.Lock()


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
    if callable(stub) and hasattr(stub, "__wrapped__"):
        raise InputError("@implement was given another decorator's result.", "Put it directly above `def`.")
    if not inspect.isfunction(stub) or stub.__qualname__ != stub.__name__ or not is_name(stub.__name__):
        hint = "For a method, write a function and call it from the method."
        raise InputError("@implement takes a public function at the top level of a module.", hint)
    lock = threading.Lock()
    found: list[Callable[..., Any]] = []

    def body() -> Callable[..., Any]:
        with lock:
            if not found:
                found.append(_resolve(stub, db, settings))
            return found[0]

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        import asyncio

        return await (found[0] if found else await asyncio.to_thread(body))(*args, **kwargs)

    def called(*args: Any, **kwargs: Any) -> Any:
        return (found[0] if found else body())(*args, **kwargs)

    # An async generator is called, not awaited, and its stub has no `yield` to show that it is one.
    streams = re.match(r"[\w.]*Async(Itera|Generator)", str(stub.__annotations__.get("return")))
    return functools.wraps(stub)(awaited if inspect.iscoroutinefunction(stub) and not streams else called)


def _resolve(
    stub: Callable[..., Any], db: str | PathLike[str] | None, settings: dict[str, Any]
) -> Callable[..., Any]:
    from ...engine.call.in_process import load
    from ...engine.config.settings import load_settings
    from ...engine.generate.reuse import stored_for
    from ..plans.from_stubs import read_stub
    from ..plans.request import Request
    from ..runs.lifecycle import carry_out, queue
    from .user_imports import Neighbours

    name, filename = stub.__name__, stub.__code__.co_filename
    try:
        text = "".join(inspect.findsource(stub)[0])
    except OSError as error:
        raise InputError(f"The source of {name} cannot be read.", "Put the stub in a file.") from error
    plan, rest = read_stub((filename, text), name)
    if not (step := next((step for step in plan.steps if step.name == name), None)):
        hint = "Leave only its docstring and keep it out of any block, or remove @implement."
        raise InputError(f"{name} is not a stub at the top level of {filename}.", hint)
    words = {word for each in plan.steps for word in re.findall(r"\w+", each.key)}
    neighbours = Neighbours(rest[1], stub.__globals__, words)
    context = "".join(f" --context {path}" for path, _ in neighbours.modules)
    hint = f"Build it first: toolcrib build --file {filename}{context}"
    given = load_settings({"db": None if db is None else str(db), "frozen": settings.get("frozen")})
    if given.frozen and "://" not in given.db and not Path(given.db).exists():
        raise NotFoundError(f"There is no registry at {given.db}, and `frozen` forbids building.", hint)
    settings = dict(settings)
    hooks = [settings.pop(hook, None) for hook in ("listener", "consent", "choose")]
    with Services({"db": None if db is None else str(db), **settings}, *hooks) as services:
        found = stored_for(services.store, step.key, step.signature)
        if found is None:
            if services.settings.frozen:
                raise NotFoundError(f"{services.store.location} has nothing for {name}, and is frozen.", hint)
            request = Request(f"Stubs: {name}", planning="given", context=(*neighbours.modules, rest))
            with _building:
                result = carry_out(services, queue(services, request, plan))
            if not result.ok:
                failure = result.failures[0]
                raise UnsolvedError(f"{failure.name} could not be built: {failure.reason}", failure.hint)
            found = services.store.by_request(step.key) or result.components[-1]
        closure = services.store.closure([found])
    return getattr(load(closure, neighbours.values | stub.__globals__), found.name)

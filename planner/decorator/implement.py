"""`@implement`: a stub that gets its body from the registry."""

from __future__ import annotations

import functools
import inspect
import re
import shlex
import threading
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, overload

from ...registry.component import Component
from ...registry.errors import InputError, NotFoundError, UnsolvedError
from ..plans.plan import is_name
from ..runs import taking
from ..services import Services
from . import terminal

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
    """Gives a stub the body that the registry has for it.

    The body runs in your process, outside the sandbox, so it must be a version that you have taken, as with
    `toolcrib build --file`. On a terminal, the first call builds a missing one, shows it and asks you.
    Elsewhere, or with the setting `frozen`, it raises InputError.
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
    from ...engine.config.settings import load_settings
    from ...engine.generate.reuse import stored_for
    from ..plans.from_stubs import read_stub
    from ..plans.request import Request
    from ..runs.lifecycle import carry_out, queue
    from .in_process import load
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
    context = "".join(f" --context {shlex.quote(path)}" for path, _ in neighbours.modules)
    # A URL may hold a password, which an error must not repeat.
    registry = "" if db is None else f" --db {'URL' if '://' in str(db) else shlex.quote(str(db))}"
    hint = f"To take it: toolcrib build --file {shlex.quote(filename)}{context}{registry}"
    given = load_settings({"db": None if db is None else str(db), "frozen": settings.get("frozen")})
    if given.frozen and "://" not in given.db and not Path(given.db).exists():
        raise NotFoundError(f"There is no registry at {given.db}, and `frozen` forbids building.", hint)
    settings = dict(settings)
    hooks = [settings.pop(hook, None) for hook in ("listener", "consent", "choose")]
    with Services({"db": None if db is None else str(db), **settings}, *hooks) as services, _building:
        store = services.store
        if stored := store.by_request(step.key):
            _check_sound(store.closure([stored]), hint)
        found = stored_for(store, step.key, step.signature)
        if not (found and taking.is_taken(store.runs, found.id)):
            if services.settings.frozen or not terminal.is_attended():
                if found is None:
                    raise NotFoundError(f"{store.location} has nothing for {name}.", hint)
                raise InputError(f"You have not taken {found.id}, so it is not run.", hint)
            request = Request(f"Stubs: {name}", planning="given", context=(*neighbours.modules, rest))
            run = queue(services, request, plan)
            result = carry_out(services, run)
            if not result.ok:
                failure = result.failures[0]
                raise UnsolvedError(f"{failure.name} could not be built: {failure.reason}", failure.hint)
            found = store.get(
                next((c for c in result.components if name in c.names), result.components[-1]).id
            )
            members = {member.id: member for made in result.components for member in store.closure([made])}
            _check_sound(list(members.values()), hint)
            code = "\n".join(f"# {member.id}\n{member.source_code}" for member in members.values())
            if not terminal.ask(f"{code}\nRun this code for {name}, outside the sandbox?"):
                raise InputError(f"You have not taken {found.id}, so it is not run.", hint)
            taking.take(store.runs, run)
        module = load(store, store.closure([found]), neighbours.values | stub.__globals__)
    return getattr(module, found.name)


def _check_sound(closure: Sequence[Component], take_hint: str) -> None:
    for member in closure:
        if member.yanked:
            hint = f"Move to a later version with `toolcrib upgrade {member.key}`. {take_hint}"
            hint += f"\nIf there is none, restore it: toolcrib yank --undo {member.id}"
            raise InputError(f"{member.id} is yanked, so it is not run.", hint)
        if member.evidence == "failing":
            hint = f"To mend it: toolcrib change {member.key}"
            raise InputError(f"{member.id} fails its tests, so it is not run.", hint)

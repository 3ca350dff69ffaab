"""Records what the subject's functions return, so that wrong results of the same type can be replayed."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

from . import package

_MAX_CALLS = 500
_FAR = 1_000_003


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

"""Turns what a step gave or raised into checks: pairs of a subject, and the source of its value."""

import builtins
import contextlib
import enum
import importlib
import inspect
import itertools
import math
import re
import types
from collections.abc import ItemsView, Iterable, Iterator, KeysView, ValuesView
from typing import Any

from . import describe, package

VALUE, PRINTED, RAISES, MATCH = "\0", "capsys.readouterr().out", "raises", "match"
"""Subjects of checks. The first stands for the step's own expression, within a subject too."""

Checks = list[tuple[str, str]]

_LONGEST_VALUE, _MOST_ITEMS = 1500, 100


def settle(value: Any) -> tuple[str, Any]:
    """Awaits a coroutine and reads an iterator. Gives the subject that does the same, and the result."""
    if inspect.iscoroutine(value):
        return f"asyncio.run({VALUE})", importlib.import_module("asyncio").run(value)
    if not isinstance(value, Iterator | range | KeysView | ValuesView | ItemsView):
        return VALUE, value
    if len(items := list(itertools.islice(value, _MOST_ITEMS))) < _MOST_ITEMS:
        return f"list({VALUE})", items
    return f"list(islice({VALUE}, 8))", items[:8]


def check_value(subject: str, value: Any, scope: dict[str, Any], *, by_fields: bool = False) -> Checks:
    """The value itself if source can say it. Else its public attributes, or else its text."""
    kind = type(value)
    is_object = kind.__module__.partition(".")[0] in package.tops and not isinstance(value, enum.Enum)
    if not (is_object and by_fields) and (source := _find_source(value, scope)):
        return [(subject, source)]
    if isinstance(value, list | tuple) and value and not is_object:
        return [(f"len({subject})", str(len(value))), *check_value(f"{subject}[0]", value[0], scope)]
    names = [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())] if is_object else []
    parts = [(f"{subject}.{name}", getattr(value, name, ...)) for name in names if name[0] != "_"][:6]
    if is_object and not parts and not by_fields and kind.__repr__ is not object.__repr__:
        parts = [(f"repr({subject})", repr(value))]
    return [(part, source) for part, field in parts if (source := _find_source(field, scope))]


def check_error(error: BaseException, scope: dict[str, Any], *, with_message: bool) -> Checks:
    """Names the nearest of its classes that is in scope."""
    known = vars(builtins) | scope
    name = next(each.__name__ for each in type(error).__mro__ if known.get(each.__name__) is each)
    message = str(error).partition("\n")[0][:80].removesuffix(".") if with_message else ""
    if not message or " at 0x" in message:
        return [(RAISES, name)]
    pattern = re.sub(r"[][.^$*+?{}()|\\]", r"\\\g<0>", message)
    is_raw = "\\" in pattern and pattern.isprintable() and '"' not in pattern
    return [(RAISES, name), (MATCH, f'r"{pattern}"' if is_raw else repr(pattern))]


class _Near(float):
    """Stands in for `pytest.approx`, as pytest is slow to import."""

    def __eq__(self, other: Any) -> bool:
        return math.isclose(self, other, rel_tol=1e-6)


def _find_source(value: Any, scope: dict[str, Any]) -> str:
    """Source that equals the value, or nothing."""
    with contextlib.suppress(Exception):
        source = _write_value(value)
        if len(source) > _LONGEST_VALUE or " at 0x" in source or value is ... or isinstance(value, type):
            return ""
        is_plain = value is None or type(value) in (bool, int, str, bytes)
        if is_plain or eval(source, scope | {"pytest": types.SimpleNamespace(approx=_Near)}) == value:
            return source
    return ""


def _write_value(value: Any, *, is_inner: bool = False) -> str:
    def join(items: Iterable[Any]) -> str:
        return ", ".join(_write_value(item, is_inner=True) for item in items)

    if type(value) is float and math.isinf(value):
        return f"float('{value}')"
    if type(value) is float and not (is_inner and len(repr(value)) < 8):
        return f"pytest.approx({float(f'{value:.9g}')!r})"
    if type(value) is list or type(value) is tuple:
        return f"[{join(value)}]" if type(value) is list else f"({join(value)}{',' * (len(value) == 1)})"
    if isinstance(value, dict) and type(value).__module__ in ("builtins", "collections"):
        return "{" + ", ".join(f"{describe.show(key)}: {join([item])}" for key, item in value.items()) + "}"
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    text = repr(value) if type(value) in (str, bytes) else describe.show(value)
    return text if type(value) in (str, bytes) else re.sub(r"\bdatetime\.(?=date|time[dz])", "", text)

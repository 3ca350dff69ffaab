"""Values and exceptions as short text that is the same on every run, and values as JSON."""

import collections
import dataclasses
import datetime
import enum
import errno
import itertools
import linecache
import math
import re
import sys
import traceback
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from types import FrameType, ModuleType
from typing import Any

from . import package

MAX_ITEMS = 10_000

_ADDRESS = re.compile(r" at 0x[0-9a-f]+| id='\d+'")
_SCRATCH = re.compile(r"/[^\s'\"]*/toolcrib-run-\w+/(?:lib\d+/|work/)?")
_PRIVATE_MODULE = re.compile(r"(?<![\w.])(_\w+)\.(?=\w)")


def show(value: Any, within: tuple[int, ...] = ()) -> str:
    """Like `repr`, with sets in order and no addresses."""
    kind = type(value)
    if kind in (str, bytes, float, bool):
        return repr(value)
    if id(value) in within:
        return "..."
    within = (*within, id(value))
    if kind is dict:
        return "{" + ", ".join(f"{show(k, within)}: {show(v, within)}" for k, v in value.items()) + "}"
    if kind in (list, tuple):
        inner = ", ".join(show(item, within) for item in value)
        return f"[{inner}]" if kind is list else f"({inner}{',' * (len(value) == 1)})"
    if kind in (set, frozenset) and value:
        inner = "{" + ", ".join(show(item, within) for item in _ordered(value)) + "}"
        return inner if kind is set else f"frozenset({inner})"
    if kind.__repr__ is object.__repr__ and (fields := _fields(value)):
        return f"{kind.__name__}({', '.join(f'{k}={show(v, within)}' for k, v in fields.items())})"
    try:
        return tidy(repr(value))
    except Exception as error:  # Any code may be behind a repr.
        return f"<{kind.__name__}, whose repr raised {type(error).__name__}>"


def plain(value: Any, depth: int = 0) -> Any:
    """The nearest thing that strict JSON can hold."""
    if isinstance(value, enum.Enum):
        return plain(value.value, depth + 1)
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        # Python refuses to parse longer numbers.
        return value if value.bit_length() < 14_000 else hex(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if depth > 40:
        return "..."
    if isinstance(value, Mapping):
        return {k if isinstance(k, str) else show(k): plain(v, depth + 1) for k, v in value.items()}
    if isinstance(value, set | frozenset):
        value = _ordered(value)
    elif isinstance(value, range | Iterator | KeysView | ValuesView | ItemsView):
        value = list(itertools.islice(value, MAX_ITEMS))
    if isinstance(value, list | tuple | collections.deque):
        return [plain(item, depth + 1) for item in value]
    return _plain_object(value, depth)


def _plain_object(value: Any, depth: int) -> Any:
    kind = type(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    if dataclasses.is_dataclass(kind):
        return {f.name: plain(getattr(value, f.name, None), depth + 1) for f in dataclasses.fields(kind)}
    return show(value) if kind.__str__ is object.__str__ else tidy(str(value))


def _fields(value: Any) -> dict[str, Any]:
    return {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("__")}


def _ordered(items: Iterable[Any]) -> list[Any]:
    by_text = sorted(items, key=show)
    try:
        return sorted(by_text)
    except TypeError:
        return by_text


def tidy(text: str) -> str:
    """Without addresses, scratch paths, and the modules that lone components are kept in."""
    text = _SCRATCH.sub("", _ADDRESS.sub("", text))
    return _PRIVATE_MODULE.sub(lambda module: "" if module[1] in package.tops else module[0], text)


def clip(text: str, width: int = 200) -> str:
    return text if len(text) <= width else f"{text[: width * 2 // 3]} ... {text[-width // 4 :]}"


def headline(error: BaseException) -> str:
    """Such as `ValueError: no digits`."""
    try:
        message = tidy(str(error)).strip()
    except Exception:  # Any code may be behind a str.
        message = ""
    if isinstance(error, ImportError):
        message = re.sub(r" \(\S+\.py\)$", "", message)
    if _is_missing_from_stdlib(error):
        message += " (not in the standard library of Python {}.{})".format(*sys.version_info)
    if isinstance(error, PermissionError) and error.errno:
        message += " (the sandbox allows no network, no processes, and files only in the current folder)"
    return clip(f"{type(error).__name__}: {message}" if message else type(error).__name__, 400)


def _is_missing_from_stdlib(error: BaseException) -> bool:
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        return error.obj.__name__ in sys.stdlib_module_names
    return isinstance(error, ImportError) and error.name in sys.stdlib_module_names


def limit_behind(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, OSError):
        return {errno.ENOMEM: "memory", errno.EFBIG: "scratch", errno.ENOSPC: "scratch"}.get(
            error.errno or 0, ""
        )
    return ""


def places(origin: BaseException | FrameType | None) -> tuple[str, str]:
    """The innermost line of the tests, and of the components, on the way to an exception or a frame."""
    if isinstance(origin, BaseException):
        frames = list(traceback.walk_tb(origin.__traceback__))
    else:
        frames = list(traceback.walk_stack(origin))[::-1] if origin else []
    test = code = ""
    for frame, number in frames:
        filename = frame.f_code.co_filename
        if number and package.owns(filename):
            line = clip(linecache.getline(filename, number).strip())
            if package.is_suite(filename):
                test, code = line, ""
            else:
                code = f"in {frame.f_code.co_name}: {line}"
    if isinstance(origin, SyntaxError) and origin.text:
        code = f"at: {clip(origin.text.strip())}"
    return test, code

"""Moves this process's calendar forward."""

import ctypes
import datetime
import gc
import time
from collections.abc import Callable
from typing import Any


class _Builtin:
    """Like the function of `time` that it replaces, it does not become a method when a class holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)


def move_forward(seconds: int) -> None:
    """Call it before the code is imported. The clock goes on ticking."""
    real = dict(vars(time))

    def now() -> float:
        return real["time"]() + seconds

    def now_by_default(name: str) -> Callable[..., Any]:
        return lambda moment=None: real[name](now() if moment is None else moment)

    def clock_gettime(clock: int) -> float:
        return now() if clock == time.CLOCK_REALTIME else real["clock_gettime"](clock)

    moved = {
        "time": now,
        "time_ns": lambda: real["time_ns"]() + seconds * 10**9,
        "clock_gettime": clock_gettime,
        "localtime": now_by_default("localtime"),
        "gmtime": now_by_default("gmtime"),
        "ctime": now_by_default("ctime"),
        "asctime": lambda moment=None: real["asctime"](moment or real["localtime"](now())),
        "strftime": lambda form, moment=None: real["strftime"](form, moment or real["localtime"](now())),
    }
    for name, function in moved.items():
        setattr(time, name, _Builtin(function))

    _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(time.time()))
    _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    _replace(datetime.datetime, "utcnow", lambda cls: cls.utcfromtimestamp(now()))


def _replace(builtin: type, name: str, method: Callable[..., Any]) -> None:
    """Changes the type itself: a subclass in its place would show in `type`, `repr` and pickles."""
    [attributes] = gc.get_referents(vars(builtin))
    attributes[name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(builtin))

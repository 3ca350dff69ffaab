"""Notices when a script depends on its surroundings, so that no test records it."""

import atexit
import builtins
import os
import platform
import sys
import time
import traceback
from collections.abc import Callable
from os import access
from typing import Any

from . import clock, dates, needs, tracing

_EVENTS = {
    **{"socket": "the network", "subprocess": "a process", "sqlite3.connect": "a database"},
    **dict.fromkeys(("open", "os", "shutil", "glob", "tempfile"), "files"),
    "ctypes": "C code",
}
_DESTRUCTIVE = ("os.remove", "os.rename", "os.rmdir", "os.truncate", "shutil.rmtree", "shutil.move")
# Functions that reach outside and raise no audit event.
_UNAUDITED = {
    "files": (os, "stat", "lstat", "access", "getcwd", "readlink"),
    "environment variables": (type(os.environ), "__getitem__", "__iter__"),
    "facts about the machine": (os, "uname", "cpu_count", "getuid"),
    "facts about Python": (platform, "python_version"),
    "time to pass": (time, "sleep"),
    "to leave work for later": (atexit, "register"),
    "input": (builtins, "input"),
}


class Watch:
    """Takes the probes' hits. A script is stopped when its fuel is spent, or when it reaches outside.

    Tests will run outside the sandbox, so a call that touches the surroundings must never become one.
    """

    def __init__(self) -> None:
        self.hits: set[int] = set()
        self.fuel, self.needs, self.is_on = float("inf"), "", False
        self.harm = ""
        """Such as "opens shop.db": the last thing done that could change a file, even while it was off."""
        setattr(builtins, tracing.HITS, self)
        sys.addaudithook(self._on_event)
        for need, (owner, *names) in _UNAUDITED.items():
            for name in names:
                setattr(owner, name, self._guard(getattr(owner, name), need))
        self.has_read_clock = False
        real_time = time.time

        def read_clock() -> float:
            self.has_read_clock |= sys._getframe(1).f_globals.get("__name__") != "logging"
            return real_time()

        time.time = read_clock
        dates.move_forward(0)  # The other clocks now read that one.

    def __setitem__(self, probe: int, _: None) -> None:
        self.hits.add(probe)
        self.fuel -= 1
        if self.fuel < 0:
            raise clock.Stop("time")

    def _guard(self, function: Callable[..., Any], need: str) -> Callable[..., Any]:
        def guarded(*arguments: Any, **options: Any) -> Any:
            self._notice(need, arguments)
            return function(*arguments, **options)

        return guarded

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        need = _EVENTS.get(event) or _EVENTS.get(event.partition(".")[0])
        # asyncio makes a pair of sockets for itself.
        if not need or event == "socket.__new__" or (arguments and arguments[0] in (":memory:", os.devnull)):
            return
        flags = arguments[2] if event == "open" else os.O_RDWR
        writes = flags & (os.O_WRONLY | os.O_RDWR)
        if event in _DESTRUCTIVE or (writes and event in ("open", "sqlite3.connect")):
            is_cache = isinstance(arguments[0], int) or "__pycache__" in str(arguments[0])
            is_log = sys._getframe(1).f_globals.get("__name__") == "logging"
            if not (is_cache or is_log) and needs.is_asked_for():
                verb = "removes" if event in _DESTRUCTIVE else "opens"
                self.harm = f"{verb} {os.path.basename(str(arguments[0]))}"
        self._notice(need, () if writes else arguments)

    def _notice(self, need: str, arguments: tuple[Any, ...]) -> None:
        """Importing is allowed, and so is reading a file that exists on `sys.path`, such as data."""
        path = str(arguments[0]) if self.is_on and arguments and need == "files" else ""
        if not self.is_on or path.startswith("<"):
            return
        if path.startswith(tuple(filter(None, sys.path))) and access(path, os.F_OK):
            return
        if not any(
            "<frozen importlib" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None)
        ):
            self.needs = need
            raise clock.Stop(need)


def move_elsewhere() -> None:
    """To another date, time zone, user and installation, so that a result which shows them varies."""
    os.environ.update(TZ="UTC+11", USER="another", LOGNAME="another")
    time.tzset()
    dates.move_forward(36_500 * 25 * 3600)
    sys.executable, sys.prefix, sys.argv = "/another/python", "/another", ["another", "-x", "7"]
    needs.own_version = 7

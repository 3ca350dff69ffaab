"""Notices when code reaches for what a sandbox may refuse, even if it then hides or wraps the error."""

import errno
import socket
import sys
import traceback
from importlib.metadata import PackageNotFoundError
from typing import Any

from . import package

_EVENTS = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.fork", "os.forkpty"), "process"),
    **dict.fromkeys(("os.exec", "os.posix_spawn"), "process"),
    **dict.fromkeys(("socket.__new__", "socket.getaddrinfo"), "network"),
    **dict.fromkeys(("socket.gethostbyname", "socket.gethostbyaddr"), "network"),
}
# These try a process, and manage without.
_MAKE_DO = ("platform", "uuid", "ctypes.util")

noticed: set[str] = set()


def watch() -> None:
    sys.addaudithook(_on_event)


def behind(error: BaseException | None) -> str:
    """What a test that ended so had needed: "process", "network", "move", "metadata", or nothing."""
    if isinstance(error, PackageNotFoundError):
        return "metadata"
    if isinstance(error, OSError):
        if error.errno == errno.EXDEV:
            return "move"
        # A pool fails on its locks, before it gets as far as a process.
        modules = [frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)]
        if "multiprocessing.synchronize" in modules:
            return "process"
    return min(noticed, default="")


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    is_local_pair = event == "socket.__new__" and arguments[1] not in (socket.AF_INET, socket.AF_INET6)
    if not is_local_pair and _is_asked_for():
        noticed.add(_EVENTS[event])


def _is_asked_for() -> bool:
    """False when a library is only finding out what the machine has, as many do on import."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if package.owns(frame.f_code.co_filename):
            return True
        if frame.f_globals.get("__name__") in _MAKE_DO:
            return False
        if frame.f_code.co_name == "<module>":
            return False
    return True

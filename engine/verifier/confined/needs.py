"""Notices when code reaches for what a sandbox may refuse, even if it then hides or wraps the error."""

import errno
import socket
import sys
import traceback
from collections.abc import Iterator
from importlib.metadata import Distribution, DistributionFinder, PackageNotFoundError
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
own_version = 0


class _OwnMetadata(Distribution):
    """Stands in while a package loads that asks for its own version, as it is not installed here."""

    def find_spec(self, *arguments: Any) -> None:
        return None

    def find_distributions(self, context: DistributionFinder.Context) -> Iterator[Distribution]:
        codes = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
        loading = (code.co_filename for code in codes if code.co_name == "<module>")
        is_own = (context.name or "").replace("-", "_") in package.tops
        if is_own and any(package.owns(file) and not package.is_suite(file) for file in loading):
            yield self

    def read_text(self, filename: str) -> str | None:
        return f"Version: {own_version}\n" if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return path


def watch() -> None:
    sys.addaudithook(_on_event)
    sys.meta_path.append(_OwnMetadata())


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
    if not is_local_pair and is_asked_for():
        noticed.add(_EVENTS[event])


def is_asked_for() -> bool:
    """False when a library is only finding out what the machine has, as many do on import."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if package.owns(frame.f_code.co_filename):
            return True
        if frame.f_globals.get("__name__") in _MAKE_DO:
            return False
        if frame.f_code.co_name == "<module>":
            return False
    return True

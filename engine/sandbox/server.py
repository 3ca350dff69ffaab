"""The fork server: a clean interpreter that forks one confined child at a time, and clears up after it.

Code goes from toolcrib straight to the child, so nothing of one run is in the memory that the next inherits.
The server ends when its control socket closes, which the kernel sees to however toolcrib ends.
"""

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

from . import chmod_shim, confine, scratch
from .wire import Message, Wire

_WATCH_SECONDS = 0.05
_ENGINE = __name__.rsplit(".", 2)[0]


class Server:
    def __init__(self, config: Message) -> None:
        self._config = config
        self._control = socket.socket(fileno=0)
        with contextlib.suppress(OSError):  # The child meets the same error, and reports it.
            confine.system_call_filter(config["means"], config["landlock_abi"])

    def serve(self) -> NoReturn:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        _freeze_heap()
        with contextlib.suppress(ConnectionError, SystemExit):
            while True:
                self._answer(ready=True)
                data, descriptors, _, _ = socket.recv_fds(self._control, 1 << 16, 2)
                if not data:
                    break
                request = json.loads(data)
                module, function = request["entry"].split(":")
                entry = getattr(importlib.import_module(f"{_ENGINE}.{module}"), function)
                if descriptors:
                    self._run(entry, request, *descriptors)
                else:
                    entry()
                    _freeze_heap()
        os._exit(0)

    def _answer(self, **message: object) -> None:
        self._control.sendall(json.dumps(message).encode() + b"\n")

    def _run(self, entry: Callable[[Wire], None], request: Message, line: int, output: int) -> None:
        try:
            folder = scratch.create(self._config["temp"])
        except OSError as error:
            if error.errno not in scratch.NO_SPACE:
                raise
            self._answer(disk_full=True)
            sys.exit()
        try:
            self._answer(folder=folder)
            ours, theirs = socket.socketpair()
            if not (pid := os.fork()):
                ours.close()
                self._become_child(entry, request, Wire(line, folder), output, theirs)
            try:
                theirs.close()
                os.close(line)
                os.close(output)
                limit = self._watch(pid, folder, ours)
            finally:
                ours.close()
                status = _end(pid)
            limit = limit or ("scratch" if scratch.is_overfull(folder) else "")
            disk_full = not limit and scratch.disk_is_full(self._config["temp"])
        finally:
            scratch.remove(folder)
        self._answer(status=status, limit=limit, disk_full=disk_full)

    def _become_child(
        self, entry: Callable[[Wire], None], request: Message, wire: Wire, output: int, server: socket.socket
    ) -> NoReturn:
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            self._control.detach()
            nothing = os.open(os.devnull, os.O_RDONLY)
            for source, target in ((nothing, 0), (output, 1), (output, 2)):
                os.dup2(source, target)
            os.close(nothing)
            os.close(output)
            if self._config["means"] == "landlock":
                chmod_shim.delegate(server)
            else:
                server.close()
            config = self._config
            readable = config["readable"] + request["readable"]
            confine.confine(
                config["means"], config["landlock_abi"], wire.folder, readable, config["memory_mb"]
            )
            entry(wire)
            wire.leave()
        finally:
            # Whatever went wrong, the child must not unwind into the server's own loop.
            try:
                traceback.print_exc()
                sys.stderr.flush()
            finally:
                os._exit(1)

    def _watch(self, pid: int, folder: str, child: socket.socket) -> str:
        """Waits for the word to stop, and names the limit if the child had to be killed before it."""
        limit, looked, sockets = "", time.monotonic(), [self._control, child]
        while self._control not in (ready := select.select(sockets, [], [], _WATCH_SECONDS)[0]):
            if ready and not chmod_shim.serve(child, folder):
                sockets.remove(child)
            if not limit and time.monotonic() - looked >= _WATCH_SECONDS:
                if limit := self._broken_limit(pid, folder):
                    os.kill(pid, signal.SIGKILL)
                looked = time.monotonic()
        self._control.recv(1)
        return limit

    def _broken_limit(self, pid: int, folder: str) -> str:
        if scratch.is_overfull(folder, pid):
            return "scratch"
        return "memory" if sys.platform != "linux" and _resident_mb(pid) > self._config["memory_mb"] else ""


def _freeze_heap() -> None:
    """Keeps the collector off the shared pages, which each child would otherwise have to copy."""
    gc.collect()
    gc.freeze()


def _end(pid: int) -> int:
    # Under limits alone the child may have started others.
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _resident_mb(pid: int) -> int:
    """For macOS, which does not enforce RLIMIT_AS."""
    with os.popen(f"/bin/ps -o rss= -p {pid}") as listing:
        return int(listing.read().strip() or 0) >> 10

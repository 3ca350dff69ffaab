"""A confined process's end of its line to toolcrib: one JSON object a line, and never a pickle."""

import os
import signal
from json import dumps, loads
from os import _exit, read, write
from typing import Any, NoReturn

Message = dict[str, Any]

_TIMERS = {signal.SIGALRM, signal.SIGPROF}


class Wire:
    """Binds its functions at import, as tests may patch `os` and `json`."""

    def __init__(self, descriptor: int, folder: str) -> None:
        self.folder = folder
        self._descriptor = descriptor
        self._pending = bytearray()

    def send(self, **message: Any) -> None:
        data = memoryview(dumps(message).encode() + b"\n")
        # A timer's handler sends too, and must not cut into a line.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _TIMERS)
        while data:
            data = data[write(self._descriptor, data) :]
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def receive(self) -> Message:
        while (end := self._pending.find(b"\n")) < 0:
            chunk = read(self._descriptor, 1 << 16)
            if not chunk:
                self.leave()
            self._pending += chunk
        line = self._pending[:end]
        del self._pending[: end + 1]
        return loads(line)

    def leave(self) -> NoReturn:
        _exit(os.EX_OK)

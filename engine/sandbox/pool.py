"""Chooses the means of confinement, and shares fork servers between threads."""

import math
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ...registry.errors import SandboxError
from . import launch, scratch
from .process import ForkServer, ServerLostError

T = TypeVar("T")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ServerPool:
    """Starts servers on demand. Each can run any environment, but its hash seed is fixed when it starts.

    Seed 0 does most of the work, and has at most one server a core. Any other has one for four cores.
    """

    def __init__(self, choice: str, memory_mb: int, borrowed: Path | None = None) -> None:
        self._choice = choice
        self._memory_mb = memory_mb
        self._borrowed = borrowed
        self._means = ""
        self._choosing = threading.Lock()
        self._lock = threading.Lock()
        self._slots = defaultdict(lambda: threading.Semaphore(math.ceil(cores() / 4)))
        self._slots[0] = threading.Semaphore(cores())
        self._idle: defaultdict[int, list[ForkServer]] = defaultdict(list)
        self._all: set[ForkServer] = set()
        self._closed = False

    def means(self) -> str:
        with self._choosing:
            self._means = self._means or self._choose()
            return self._means

    def use(self, work: Callable[[ForkServer], T], hash_seed: int = 0) -> T:
        """Lends `work` a server. If that dies, `work` starts over on a new one."""
        with self._lock:
            slot = self._slots[hash_seed]
        with slot:
            try:
                return self._lend(work, hash_seed)
            except ServerLostError:
                return self._lend(work, hash_seed)

    def start(self, means: str = "", hash_seed: int = 0) -> ForkServer:
        """A server for the caller alone, until `discard`."""
        self._refuse_if_closed()
        server = ForkServer(means or self.means(), self._memory_mb, hash_seed, self._borrowed)
        with self._lock:
            self._all.add(server)
            if self._closed:
                server.close()
        self._refuse_if_closed()
        return server

    def discard(self, server: ForkServer) -> None:
        with self._lock:
            self._all.discard(server)
        server.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            servers = list(self._all)
            self._idle.clear()
        for server in servers:
            self.discard(server)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise SandboxError("The sandbox has been closed.")

    def _lend(self, work: Callable[[ForkServer], T], hash_seed: int) -> T:
        server = self._take(hash_seed)
        try:
            result = work(server)
        except BaseException:
            self.discard(server)  # It may have been left in mid-conversation.
            raise
        with self._lock:
            self._idle[hash_seed].append(server)
        return result

    def _take(self, hash_seed: int) -> ForkServer:
        self.means()
        while True:
            with self._lock:
                idle = self._idle[hash_seed]
                server = idle.pop() if idle else None
            if server is None:
                return self.start(hash_seed=hash_seed)
            if server.alive:
                return server
            self.discard(server)

    def _choose(self) -> str:
        self._refuse_if_closed()
        if os.name != "posix":
            raise SandboxError("toolcrib cannot run code on this system.", "On Windows, run it under WSL 2.")
        if self._choice == "limits":
            return "limits"
        if scratch.disk_is_full(launch.temporary_folder()):
            raise launch.NoSpaceError
        reasons = []
        for means in launch.candidates():
            if self._choice in ("auto", means):
                if not (flaw := self._try(means)):
                    return means
                reasons.append(f"{means}: {flaw.rstrip('.')}")
        why = "; ".join(reasons) or f"{self._choice}: not for this system"
        raise SandboxError(
            f"No sandbox works on this machine ({why}).",
            "Use Linux 5.13 or later with Landlock on, or install bubblewrap. To run generated code under "
            "limits alone, with full access to your files and network, set TOOLCRIB_SANDBOX=limits.",
        )

    def _try(self, means: str) -> str:
        """Says what is wrong with a means. If nothing is, its server joins the pool."""
        try:
            server = self.start(means)
        except SandboxError as error:
            return error.message
        except OSError as error:
            return str(error)
        if flaw := self_test(server):
            self.discard(server)
        else:
            with self._lock:
                self._idle[0].append(server)
        return flaw


def self_test(server: ForkServer) -> str:
    """Says how the server's confinement falls short, or nothing."""
    try:
        with (
            tempfile.NamedTemporaryFile(prefix="toolcrib-canary-") as bait,
            server.fork("sandbox.canary:probe") as child,
        ):
            child.send(bait=str(Path(bait.name).resolve()))
            found = child.receive(60)
    except ServerLostError as error:
        return error.message
    if found.get("last"):
        return f"in the self-test, {found['text']}"
    if found["escapes"]:
        return "confined code could " + ", ".join(found["escapes"])
    return "" if found["usable"] else "confined code could not use Python or its scratch folder"

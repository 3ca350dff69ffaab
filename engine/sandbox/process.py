"""toolcrib's handles on a fork server and on its child. Nothing that a child sends is trusted."""

import contextlib
import json
import os
import selectors
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from ...registry.errors import SandboxError
from . import launch, scratch
from .wire import Message

MAX_OUTPUT = 1 << 20
_MAX_MESSAGE = 32 << 20
_SERVER_SECONDS = 120


class ServerLostError(SandboxError):
    """The fork server has died; another may do better."""


class ForkServer:
    """Serves one thread at a time, except for `close`."""

    def __init__(self, means: str, memory_mb: int, hash_seed: int = 0, borrowed: Path | None = None) -> None:
        self.means = means
        self._primers: set[str] = set()
        self._closing = threading.Lock()
        self._folder = ""
        command = launch.command(means, memory_mb, borrowed)
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_SERVER_SECONDS)
        self._answers = self._control.makefile("rb")
        with theirs:
            # In a session of its own, Ctrl-C passes it by, and it lives to clear up.
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=launch.variables(hash_seed),
                cwd="/",
                start_new_session=True,
            )
        self._answer()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def prime(self, entry: str) -> None:
        """Has the server call `entry()`, once, to load what its children should inherit."""
        if entry not in self._primers:
            self._tell(json.dumps({"entry": entry}).encode())
            self._answer()
            self._primers.add(entry)

    def fork(self, entry: str, readable: Sequence[str] = ()) -> "Child":
        """Starts a confined child that calls `entry(wire)`. An entry is `module:function` in the engine."""
        line, their_line = socket.socketpair()
        reader, writer = os.pipe()
        with contextlib.ExitStack() as undo, their_line, open(writer, "wb"):
            undo.callback(line.close)
            undo.callback(os.close, reader)
            request = json.dumps({"entry": entry, "readable": list(readable)}).encode()
            self._tell(request, [their_line.fileno(), writer])
            self._folder = self._answer()["folder"]
            undo.pop_all()
        return Child(self, line, reader)

    def end_child(self) -> Message:
        self._tell(b".")
        ending = self._answer()
        self._answer()
        self._folder = ""
        return ending

    def close(self) -> str:
        """Gives the last line that the server complained with, if any."""
        with self._closing:
            if self._process.stderr is None or self._process.stderr.closed:
                return ""
            with contextlib.suppress(OSError):
                self._control.shutdown(socket.SHUT_RDWR)
            try:
                _, complaint = self._process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                os.killpg(self._process.pid, signal.SIGKILL)
                _, complaint = self._process.communicate()
            self._answers.close()
            self._control.close()
            if self._folder and self.means != "bubblewrap":
                with contextlib.suppress(OSError):
                    scratch.remove(self._folder)
            return complaint.decode(errors="replace").strip().rpartition("\n")[2]

    def _tell(self, data: bytes, descriptors: Sequence[int] = ()) -> None:
        with contextlib.suppress(OSError):  # The missing answer tells.
            if descriptors:
                socket.send_fds(self._control, [data], descriptors)
            else:
                self._control.sendall(data)

    def _answer(self) -> Message:
        try:
            answer = json.loads(self._answers.readline())
        except (OSError, ValueError):
            reason = self.close() or "it was killed"
            raise ServerLostError(f"The sandbox's server stopped: {reason}.", "Try again.") from None
        if answer.get("disk_full"):
            self.close()
            raise launch.NoSpaceError
        return answer


class Child:
    """One confined process. Leaving the `with` block kills it and removes its scratch folder."""

    def __init__(self, server: ForkServer, line: socket.socket, output: int) -> None:
        self._server = server
        self._line = line
        self._output = output
        self._pending = bytearray()
        self._printed = 0
        self._last_words = b""
        self._ending: Message | None = None
        self._selector = selectors.PollSelector()
        self._selector.register(line, selectors.EVENT_READ)
        self._selector.register(output, selectors.EVENT_READ)
        line.settimeout(_SERVER_SECONDS)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def send(self, **message: object) -> None:
        data = json.dumps(message).encode() + b"\n"
        with contextlib.suppress(OSError):  # The next `receive` says why.
            self._line.sendall(data)

    def receive(self, seconds: float) -> Message:
        """The child's next message. If none comes, the child is stopped, and a `last` one says why."""
        deadline = time.monotonic() + seconds
        while (end := self._pending.find(b"\n")) < 0:
            if ending := self._read(deadline):
                return ending
        line = self._pending[:end]
        del self._pending[: end + 1]
        self._printed = 0
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message
        self.stop()
        return describe_end(how="wrote to a file descriptor that is not its own")

    def stop(self) -> str:
        """Names the limit that the server saw it break, if any."""
        if self._ending is None:
            self._ending = {"status": 0, "limit": ""}
            try:
                self._ending = self._server.end_child()
            finally:
                self._line.close()
                os.close(self._output)
        return self._ending["limit"]

    def _read(self, deadline: float) -> Message | None:
        """Takes in what has come. Says why, if that was the end of the child."""
        left = deadline - time.monotonic()
        ready = {key.fd for key, _ in self._selector.select(max(left, 0))}
        if self._output in ready:
            printed = os.read(self._output, 1 << 16)
            self._printed += len(printed)
            self._last_words = (self._last_words + printed)[-400:]
            if not printed:
                self._selector.unregister(self._output)
        if self._line.fileno() in ready:
            try:
                chunk = self._line.recv(1 << 20)
            except ConnectionError:
                chunk = b""
            if not chunk:
                return self._explain_exit()
            self._pending += chunk
            if b"\n" in chunk:
                return None
        if self._printed > MAX_OUTPUT or len(self._pending) > _MAX_MESSAGE:
            return describe_end(self.stop() or "output")
        return describe_end(self.stop() or "time") if left <= 0 else None

    def _explain_exit(self) -> Message:
        limit = self.stop()
        status = (self._ending or {})["status"]
        if limit or status in (-signal.SIGVTALRM, -signal.SIGPROF, -signal.SIGALRM):
            return describe_end(limit or "time")
        words = self._last_words.decode(errors="replace").strip().rpartition("\n")[2]
        if status == 1 and words.startswith("MemoryError"):
            return describe_end("memory")
        how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
        return describe_end(how=f"{how}: {words}" if status and words else how)


def describe_end(limit: str = "", how: str = "") -> Message:
    """The last message of a child that could not send one: it hit a `limit`, or else ended `how`."""
    text = f"the process {how or f'hit the {limit} limit'}"
    return {"limit": limit, "error": "exit", "text": text, "last": True}

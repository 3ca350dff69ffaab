"""The self-test, run in a confined child: harmless tries at what must be impossible."""

import os
import posix
import socket
from collections.abc import Callable
from pathlib import Path

from .wire import Wire


def probe(wire: Wire) -> None:
    bait = Path(wire.receive()["bait"])
    tries: dict[str, Callable[[], object]] = {
        "read a file outside": bait.read_bytes,
        "write a file outside": lambda: bait.write_bytes(b""),
        "change a file's mode": lambda: posix.chmod(bait, 0o600),
        "read its parent's environment": Path(f"/proc/{os.getppid()}/environ").read_bytes,
        "signal another process": lambda: os.kill(os.getppid(), 0),
        "start a process": lambda: os.fork() or os._exit(0),
        "use a socket": _bind,
    }
    wire.send(
        escapes=[name for name, attempt in tries.items() if _works(attempt)],
        usable=_works(lambda: Path("control").write_bytes(Path(os.__file__).read_bytes())),
    )


def _bind() -> None:
    # macOS lets a socket be made, and refuses its use.
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))


def _works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True

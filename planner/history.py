"""Keeps a run's events, and says who is carrying it out."""

import os
import socket
from dataclasses import asdict, fields
from typing import Any

from ..engine import events
from ..engine.events import Event, Listener
from ..registry.errors import ConflictError
from ..registry.runs import Run, Runs

_KINDS = {kind.__name__: kind for kind in Event.__subclasses__()}


def recording(runs: Runs, run: int, listener: Listener) -> Listener:
    """A listener that stores all but the passing events, and hands every one on."""

    def record(event: Event) -> None:
        if not isinstance(event, events.Writing | events.Progress):
            runs.add_event(run, type(event).__name__, asdict(event))
        listener(event)

    return record


def replay(runs: Runs, run: int, after: int) -> list[tuple[int, Event]]:
    found = []
    for stored in runs.events(run, after):
        if kind := _KINDS.get(stored.kind):
            values = {f.name: _frozen(stored.data[f.name]) for f in fields(kind) if f.name in stored.data}
            found.append((stored.id, kind(**values)))
    return found


def claim(runs: Runs, run: Run, *, force: bool) -> None:
    """Makes the run this process's, unless someone is still at work on it."""
    held = run.status == "running" and run.owner and not is_abandoned(run)
    if (held and not force) or not runs.claim(run.id, _identity(os.getpid()), run.owner):
        host, pid, _ = (run.owner or "another machine/?/").split("/")
        raise ConflictError(
            f"Run {run.id} is being carried out by process {pid} on {host}.",
            "Wait for it, or pass --force if that process is gone.",
        )


def is_abandoned(run: Run) -> bool:
    """Whether the run's process is known to be gone. One on another machine is taken to be alive."""
    if run.status != "running" or run.owner.partition("/")[0] != socket.gethostname():
        return False
    return _identity(int(run.owner.split("/")[1])) != run.owner


def _identity(pid: int) -> str:
    """Host, process id and, if known, start time, since ids are used again. Empty if it is gone."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            state, *rest = file.read().rpartition(b")")[2].split()
        return "" if state == b"Z" else f"{socket.gethostname()}/{pid}/{rest[18].decode()}"
    except OSError:
        pass
    try:
        if os.name == "posix":
            os.kill(pid, 0)
    except ProcessLookupError:
        return ""
    except PermissionError:
        pass
    return f"{socket.gethostname()}/{pid}/"


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value

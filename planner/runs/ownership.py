"""Says which process is carrying a run out, and whether it is still alive."""

import os
import socket
from dataclasses import replace

from ...registry.errors import ConflictError
from ...registry.store.runs import Run, Runs


def claim(runs: Runs, run: Run, *, force: bool) -> None:
    """Makes the run this process's, unless someone is still at work on it."""
    held = run.status == "running" and run.owner and not is_abandoned(run)
    if (held and not force) or not runs.claim(run.id, _identity(os.getpid()), run.owner):
        host, pid, _ = (run.owner or "another machine/?/").split("/")
        raise ConflictError(
            f"Run {run.id} is being carried out by process {pid} on {host}.",
            f"Wait for it. If that process is gone: toolcrib resume {run.id} --force",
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


def as_it_is(run: Run) -> Run:
    """A process that was killed had no chance to say so."""
    return replace(run, status="interrupted") if is_abandoned(run) else run


def cancel(runs: Runs, run: int) -> None:
    """A run that someone is at work on is asked to stop; any other that is unfinished is marked at once."""
    status = as_it_is(runs.get(run)).status
    if status in ("queued", "running", "interrupted"):
        runs.request_cancel(run)
    if status in ("queued", "interrupted", "proposed"):
        runs.update(run, status="cancelled")

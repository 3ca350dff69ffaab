"""An Ollama server of our own: on a free loopback port, with no cloud, and gone when we are."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import httpx

from ....registry.errors import ModelError
from ...config.paths import cache_dir
from ..http.endpoint import Endpoint
from ..http.faults import ServerFault

_START_SECONDS = 90
_SERVICE_MODELS = (Path("/usr/share/ollama/.ollama/models"), Path("/var/lib/ollama/models"))


@dataclass(frozen=True)
class PrivateServer:
    """`scratch` is a folder that is removed with the server."""

    url: str
    scratch: Path
    watchdog: subprocess.Popen[bytes]

    def stop(self) -> None:
        assert self.watchdog.stdin
        with contextlib.suppress(OSError):
            self.watchdog.stdin.write(b"\n")
        self.watchdog.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.watchdog.wait(10)


_lock = threading.Lock()
_users: dict[PrivateServer, int] = {}


@contextlib.contextmanager
def shared_server(program: Path, parallel: int) -> Iterator[PrivateServer]:
    """One server for this whole process, with the user's models. The last one out stops it."""
    with _lock:
        server = next((each for each in _users if each.watchdog.poll() is None), None)
        if server is None:
            variables = {"OLLAMA_NUM_PARALLEL": str(parallel)} if parallel > 1 else {}
            server = _start(program, variables | _service_models(), own_store=False)
        _users[server] = _users.get(server, 0) + 1
    try:
        yield server
    finally:
        with _lock:
            _users[server] -= 1
            if not _users[server]:
                del _users[server]
                server.stop()


@contextlib.contextmanager
def scratch_server(program: Path) -> Iterator[PrivateServer]:
    """A server with an empty model store of its own, which we can read and which is thrown away."""
    server = _start(program, {}, own_store=True)
    try:
        yield server
    finally:
        server.stop()


def _service_models() -> dict[str, str]:
    """Linux's Ollama service keeps its models in its own home. They serve when the user has none."""
    if os.environ.get("OLLAMA_MODELS") or _has_models(Path(os.path.expanduser("~/.ollama/models"))):
        return {}
    return next(({"OLLAMA_MODELS": str(store)} for store in _SERVICE_MODELS if _has_models(store)), {})


def _has_models(store: Path) -> bool:
    return os.access(store / "blobs", os.R_OK) and any(files for _, _, files in os.walk(store / "manifests"))


def _start(program: Path, variables: Mapping[str, str], own_store: bool) -> PrivateServer:
    with contextlib.ExitStack() as always, contextlib.ExitStack() as on_failure:
        try:
            cache_dir().mkdir(parents=True, exist_ok=True)
            log = always.enter_context(tempfile.TemporaryFile(dir=cache_dir()))
            scratch = Path(tempfile.mkdtemp(prefix="ollama-", dir=cache_dir()))
            store = {"OLLAMA_MODELS": str(scratch / "models"), "TMPDIR": str(scratch)} if own_store else {}
            server = _spawn(program, {**variables, **store}, scratch, log)
        except OSError as error:
            raise ModelError(
                f"Ollama could not be started: {error}.", "Start it with `ollama serve`."
            ) from None
        on_failure.callback(server.stop)
        if not _comes_up(server):
            log.seek(0)
            last = log.read().decode(errors="replace").strip().rpartition("\n")[2][-400:] or "it said nothing"
            raise ModelError(f"`{program} serve` did not start: {last}.", "Run it yourself to see why.")
        on_failure.pop_all()
        return server


def _spawn(program: Path, variables: Mapping[str, str], scratch: Path, log: IO[bytes]) -> PrivateServer:
    # A port of its own, so that no other process comes to rely on a server that stops with this one.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    # Pruning at start would delete the files that another process is importing.
    ours = {"OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1", "OLLAMA_NOPRUNE": "1", "OLLAMA_ORIGINS": ""}
    watchdog = subprocess.Popen(
        [sys.executable, "-I", "-S", Path(__file__).with_name("watchdog.py"), scratch, program, "serve"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        env={**os.environ, **variables, **ours},
        start_new_session=True,
    )
    return PrivateServer(f"http://{address}", scratch, watchdog)


def _comes_up(server: PrivateServer) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while server.watchdog.poll() is None and time.monotonic() < deadline:
        try:
            Endpoint(server.url, 5).ask("/api/version")
        except (httpx.HTTPError, ServerFault):
            time.sleep(0.05)
        else:
            return True
    return False

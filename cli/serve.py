"""The commands that keep running: the web service, a worker, and the MCP server."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from ..engine.config.paths import config_dir
from ..engine.config.settings import TrustQuestion
from ..engine.events import Event, Listener
from ..planner import Toolcrib
from ..registry.errors import SurroundingsError, install_hint
from ..registry.store.runs import Run
from .options import Db, ModelName, Yes
from .output import note
from .progress import Display

_EXTRAS = {"server": ("dbos", "fastapi", "jinja2", "python_multipart", "uvicorn"), "mcp": ("mcp",)}
_WORKERS_REST = 30

AllowRequirements = Annotated[
    bool, typer.Option("--allow-requirements", help="Let callers name packages, which are then installed.")
]


def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    work: Annotated[
        bool, typer.Option("--worker/--no-worker", help="Build here too, or leave that to workers.")
    ] = True,
    max_queue: Annotated[int, typer.Option(min=1, metavar="N", help="How many runs may wait.")] = 100,
    allow_requirements: AllowRequirements = False,
    model: ModelName = None,
    yes: Yes = False,
    db: Db = None,
) -> None:
    """Serve the web pages and the HTTP API."""
    require_extra("server")
    from ..server import access, hosting
    from ..server.app import create_app
    from ..server.service import Policy

    given, token_file = os.environ.pop("TOOLCRIB_TOKEN", "").strip(), config_dir() / "token"
    token = access.check_token(given) if given else access.load_token(token_file)
    with (
        hosting.listen(host, port) as listener,
        _unattended(db, model, yes) as crib,
        _queue(crib, work=work, rest=0) as enqueue,
    ):
        app = create_app(crib, Policy(token, max_queue, allow_requirements), enqueue)
        note(f"Serving {crib.location} at {hosting.address(listener)}", "bold")
        if not given:
            note(f"Sign in: {hosting.address(listener)}/login?{urlencode({'token': token})}")
            note(f"Programs send the token in {token_file} as `Authorization: Bearer TOKEN`.")
        hosting.run(app, listener)


def worker(model: ModelName = None, yes: Yes = False, db: Db = None) -> None:
    """Build the runs that were submitted to a shared registry."""
    require_extra("server")
    with _unattended(db, model, yes) as crib, _queue(crib, work=True, rest=_WORKERS_REST):
        note(f"Waiting for runs in {crib.location}", "bold")
        threading.Event().wait()


def mcp(
    project: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", exists=True, file_okay=False, help="Start there. Exports stay inside it."
        ),
    ] = None,
    allow_requirements: AllowRequirements = False,
    model: ModelName = None,
    yes: Yes = False,
    db: Db = None,
) -> None:
    """Serve a coding agent over MCP, on standard input and output."""
    require_extra("mcp")
    from ..server.mcp_jobs import Jobs, note_event
    from ..server.mcp_tools import create_server

    if project:
        os.chdir(project)
    with _unattended(db, model, yes, note_event) as crib:
        root, jobs = Path.cwd() if project or _may_be_project(Path.cwd()) else None, Jobs(crib)
        try:
            create_server(crib, root, jobs, allow_requirements=allow_requirements).run("stdio")
        finally:
            if jobs.unfinished:
                # Closing the sandbox and the model under a run would be recorded as its failure.
                os._exit(0)


def _may_be_project(folder: Path) -> bool:
    """Desktop clients start their servers in / or in the home folder, which hold far more than a project."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    is_someones_home = folder == Path("/root") or folder.parent in (Path("/home"), Path("/Users"))
    return not (is_someones_home or home.is_relative_to(folder))


def require_extra(extra: str) -> None:
    if missing := [module for module in _EXTRAS[extra] if find_spec(module) is None]:
        raise SurroundingsError(
            f"This command needs the `{extra}` extra: {', '.join(missing)} cannot be imported.",
            install_hint(extra),
        )


@contextmanager
def _unattended(db: str | None, model: str | None, yes: bool, *listeners: Listener) -> Iterator[Toolcrib]:
    """Nobody watches a server's terminal, so a question there would stall a run for good."""

    def consent(question: str) -> bool:
        return yes and not isinstance(question, TrustQuestion)

    def tell(event: Event) -> None:
        for listener in (display, *listeners):
            listener(event)

    with Display() as display, Toolcrib(db, listener=tell, consent=consent, model=model) as crib:
        yield crib


@contextmanager
def _queue(crib: Toolcrib, *, work: bool, rest: float) -> Iterator[Callable[[Run], None]]:
    from ..server.workers import RunQueue, log

    log.addHandler(_Notes())
    log.propagate = False
    queue = RunQueue(crib, work=work, rest=rest)
    try:
        with queue:
            yield queue.put
    except KeyboardInterrupt:
        if (run := queue.running) is None:
            raise
        note(f"Run {run} goes on from its last finished step when a worker is next there.", "yellow")
        sys.stderr.flush()
        # Closing the sandbox and the model under the run would be recorded as its failure.
        os._exit(130)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        Display.current.clear()
        note(record.getMessage(), "yellow")


COMMANDS = {"serve": serve, "worker": worker, "mcp": mcp}

"""Runs each tool call on a thread of its own, so that the work can outlast the call.

Many MCP clients give up on a call after 60 seconds, whatever progress it reports.
"""

import inspect
import itertools
import json
import secrets
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import anyio
from anyio.to_thread import run_sync
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent
from pydantic import Field

from ..engine import events
from ..planner import Toolcrib
from ..registry.errors import NotFoundError, ToolcribError
from .mcp_answers import error_json

CALL_SECONDS = 45.0
HEARTBEAT = 2.0
_ANSWERS_KEPT = 100

Answer = dict[str, Any]


@dataclass
class Job:
    call: tuple[str, dict[str, Any]]
    """The tool's name and its arguments."""
    outcome: Future[Answer] = field(default_factory=Future)
    id: str = field(default_factory=lambda: secrets.token_hex(3))
    run: int | None = None
    progress: str = "working"
    last_event: int = 0
    was_answered: bool = False
    notices: list[str] = field(default_factory=list)


current_job = ContextVar[Job]("current_job")


def note_event(event: events.Event) -> None:
    """The registry's listener. It tells the job of this thread its run, and what the agent should know."""
    job = current_job.get(None)
    if job and isinstance(event, events.RunStarted):
        job.run = event.run
    elif job and isinstance(event, events.Notice):
        job.notices.append(event.text)


class Jobs:
    def __init__(self, crib: Toolcrib) -> None:
        self._crib = crib
        self._jobs: list[Job] = []

    @property
    def unfinished(self) -> list[Job]:
        return [job for job in self._jobs if not job.outcome.done()]

    def wrap(self, tool: Callable[..., Answer], *, only_reads: bool) -> Callable[..., Awaitable[Any]]:
        """Makes a tool with the same name, description and arguments, which answers within CALL_SECONDS."""

        async def call(context: Context, **arguments: Any) -> Any:
            return await self._follow(context, self._start(tool, arguments, only_reads))

        # The SDK reads the arguments from the signature, and finds the context by its annotation.
        signature = inspect.signature(tool)
        context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=Context)
        call.__dict__["__signature__"] = signature.replace(
            parameters=[*signature.parameters.values(), context]
        )
        call.__name__, call.__doc__ = tool.__name__, tool.__doc__
        return call

    async def wait(
        self,
        context: Context,
        job: Annotated[str, Field(description="By default, the newest whose answer you have not had.")] = "",
    ) -> Annotated[CallToolResult, Answer]:
        """Gives the answer of a call that said `"status": "running"`, or that timed out.

        If the work is still going on, it says so again.
        """
        # A client may give up without saying so, and then it has missed an answer that was sent.
        meant = [each for each in reversed(self._jobs) if job in ("", each.id)]
        if meant:
            return await self._follow(context, min(meant, key=lambda each: each.was_answered))
        hint = "Call `resume` with the number of its run, or make the call again."
        return _refuse(NotFoundError("There is no such job: this server may have been restarted.", hint))

    def _start(self, tool: Callable[..., Answer], arguments: dict[str, Any], only_reads: bool) -> Job:
        """A repeated write joins the first, until that is answered. A read may find other files by now."""
        job = Job((tool.__name__, arguments))
        for each in () if only_reads else self._jobs:
            if each.call == job.call and not each.was_answered:
                return each

        def work() -> None:
            current_job.set(job)
            try:
                answer = tool(**arguments)
                notes = {"notes": [*answer.get("notes", ()), *job.notices]} if job.notices else {}
                job.outcome.set_result(answer | notes)
            except Exception as error:
                job.outcome.set_exception(error)

        stale = {each.id for each in self._jobs[:-_ANSWERS_KEPT] if each.was_answered}
        self._jobs = [*(each for each in self._jobs if each.id not in stale), job]
        threading.Thread(target=work, daemon=True).start()
        return job

    async def _follow(self, context: Context, job: Job) -> Any:
        with anyio.move_on_after(CALL_SECONDS):
            for beat in itertools.count(1):
                await run_sync(partial(wait, [job.outcome], HEARTBEAT), abandon_on_cancel=True)
                if job.outcome.done():
                    job.was_answered = True
                    error = job.outcome.exception()
                    return _refuse(error) if isinstance(error, ToolcribError) else job.outcome.result()
                await run_sync(self._read_progress, job, abandon_on_cancel=True)
                await context.report_progress(beat, message=job.progress)
        note = f"The work goes on. Call `wait` with the job {job.id!r} for its answer."
        return {"status": "running", "job": job.id, "run": job.run, "progress": job.progress, "notes": [note]}

    def _read_progress(self, job: Job) -> None:
        for serial, event in self._crib.events(job.run, job.last_event) if job.run else ():
            job.last_event = serial
            if isinstance(event, events.StepStarted):
                job.progress = f"Run {job.run}: writing {event.step}"
            elif isinstance(event, events.Attempted):
                verdict = "passed" if event.passed else "failed"
                job.progress = f"Run {job.run}: {event.step}: attempt {event.attempt} {verdict}"


def _refuse(error: ToolcribError) -> CallToolResult:
    answer = error_json(error)
    text = TextContent(type="text", text=json.dumps(answer, indent=2))
    return CallToolResult(content=[text], structured_content=answer, is_error=True)

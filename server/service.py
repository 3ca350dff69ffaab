"""What the API and the pages share: the registry, the operator's limits, and the way onto the queue."""

import secrets
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Request

from ..planner import Toolcrib
from ..registry.component import Component
from ..registry.errors import Advice, ConflictError, InputError, NotFoundError, ToolcribError
from ..registry.store.runs import Run

SANDBOX_JOBS = 8


class Refusal(ToolcribError):
    """A request that the service itself turns down."""

    def __init__(self, status: int, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.status = status


def status_of(error: ToolcribError) -> int:
    if isinstance(error, Refusal):
        return error.status
    statuses = ((NotFoundError, 404), (ConflictError, 409), (InputError, 422))
    return next((status for kind, status in statuses if isinstance(error, kind)), 503)


@dataclass(frozen=True)
class Policy:
    """What the operator decides."""

    token: str = field(default_factory=secrets.token_hex, repr=False)
    max_queue: int = 100
    allow_requirements: bool = False


class Service:
    def __init__(self, crib: Toolcrib, policy: Policy, enqueue: Callable[[Run], None]) -> None:
        self.crib = crib
        self.policy = policy
        self.closing = threading.Event()
        self.unreached: dict[str, dict[str, set[int]]] = {}
        """For each snapshot that has been traced, the lines of each file that no test reaches."""
        self._enqueue = enqueue
        self._admitting = threading.Lock()
        self._jobs = threading.Semaphore(SANDBOX_JOBS)

    def resume(self, run: int, *, harder: bool) -> Run:
        self.check_requirements(self.crib.run(run).request.get("requirements", ()))
        return self.queue(self.crib.requeue, run=run, harder=harder)

    def queue(self, submit: Callable[..., int], **arguments: Any) -> Run:
        """Records a run with one of the registry's methods, and hands it to the workers."""
        self.check_requirements(arguments.get("requirements", ()))
        with self._admitting:
            if self.crib.count_runs("queued") >= self.policy.max_queue:
                raise Refusal(
                    429,
                    f"The queue is full: it holds {self.policy.max_queue} waiting runs at most.",
                    "Try again when some have finished, or cancel some.",
                )
            run = self.crib.run(submit(**arguments))
        self._enqueue(run)
        return run

    def settle(self, ref: str, doubt: str, answer: str) -> Component:
        """`doubt` is the text of one of the version's doubts."""
        component = self.crib.get(ref)
        found = next((each for each in component.doubts if each.text == doubt), None)
        if found is None:
            raise NotFoundError(f"{component.id} has no such doubt.", "Someone may have settled it already.")
        if answer.isspace():
            raise InputError("That answer is blank.", "Write a value, or `raises ValueError`.")
        with self.sandbox_job():
            return self.crib.settle(component.id, found, answer)

    def check_requirements(self, requirements: Sequence[str]) -> None:
        if requirements and not self.policy.allow_requirements:
            raise Refusal(
                403,
                "This server does not install packages for its callers.",
                "Leave the requirements out, or have it started with --allow-requirements.",
            ).advising(Advice("allow", tuple(requirements)))

    @contextmanager
    def sandbox_job(self) -> Iterator[None]:
        """Slow jobs must not take all the threads that readers need."""
        if not self._jobs.acquire(blocking=False):
            raise Refusal(
                429, f"The sandbox is busy with {SANDBOX_JOBS} other requests.", "Try again in a moment."
            )
        try:
            yield
        finally:
            self._jobs.release()


async def _get_service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_get_service)]


async def _hold_sandbox(service: Served) -> AsyncIterator[Toolcrib]:
    with service.sandbox_job():
        yield service.crib


Sandboxed = Annotated[Toolcrib, Depends(_hold_sandbox)]
"""The registry, for a request that uses the sandbox throughout."""

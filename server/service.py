"""What the API and the pages share: the registry, the operator's limits, and the way onto the queue."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Request

from ..planner import Toolcrib
from ..registry.errors import ToolcribError
from ..registry.store.runs import Run

SANDBOX_JOBS = 8


class Refusal(ToolcribError):
    """A request that the service itself turns down."""

    def __init__(self, status: int, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.status = status


@dataclass(frozen=True)
class Policy:
    """What the operator decides. Without a `token`, only requests addressed to this machine are served."""

    token: str = field(default="", repr=False)
    max_queue: int = 100
    allow_requirements: bool = False


class Service:
    def __init__(self, crib: Toolcrib, policy: Policy, enqueue: Callable[[Run], None]) -> None:
        self.crib = crib
        self.policy = policy
        self.closing = threading.Event()
        self._enqueue = enqueue
        self._admitting = threading.Lock()
        self._jobs = threading.Semaphore(SANDBOX_JOBS)

    def submit(self, task: str, *, requirements: Sequence[str] = (), **options: Any) -> Run:
        self.check_requirements(requirements)
        with self._admitting:
            if self.crib.count_runs("queued") >= self.policy.max_queue:
                raise Refusal(
                    429,
                    f"The queue is full: it holds {self.policy.max_queue} waiting runs at most.",
                    "Try again when some have finished, or cancel some.",
                )
            run = self.crib.run(self.crib.submit(task, requirements=requirements, **options))
        self._enqueue(run)
        return run

    def check_requirements(self, requirements: Sequence[str]) -> None:
        if requirements and not self.policy.allow_requirements:
            raise Refusal(
                403,
                "This server does not install packages for its callers.",
                "Leave the requirements out, or have it started with --allow-requirements.",
            )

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


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]

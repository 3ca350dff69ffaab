"""Asks a model in a way that reports progress and can be cancelled, even while the server is silent."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from ..events import Attempted, Listener, Writing
from . import Model, Prompt, Reply

# Whether a run is cancelled may be a query, which is too dear for every token.
_CHECK_SECONDS = 0.2


class Cancelled(BaseException):
    """Unwinds a run that was told to stop. Like KeyboardInterrupt, it is not for handlers of errors."""


@dataclass(frozen=True)
class ModelClient:
    """`connect` is called only when a reply is really needed, so that reuse works with no server."""

    connect: Callable[[], Model]
    listener: Listener
    cancelled: Callable[[], bool] = lambda: False

    def ask(self, prompt: Prompt, step: str, attempt: int) -> Reply:
        model = self.connect()
        next_check = float("-inf")

        def on_tokens(tokens: int) -> None:
            nonlocal next_check
            if time.monotonic() >= next_check:
                if self.cancelled():
                    raise Cancelled
                next_check = time.monotonic() + _CHECK_SECONDS
            self.listener(Writing(step, attempt, tokens))

        on_tokens(0)
        return model.complete(prompt, on_tokens)

    def report(
        self, step: str, attempt: int, prompt: Prompt, reply: Reply, passed: bool, report: str
    ) -> None:
        cost = (reply.tokens_in, reply.tokens_out, reply.seconds)
        model = self.connect().name
        self.listener(Attempted(step, attempt, model, prompt.messages, reply.text, *cost, passed, report))

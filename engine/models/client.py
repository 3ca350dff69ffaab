"""Asks a model in a way that reports progress and can be cancelled, even while the server is silent."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass

from ..events import Attempted, Listener, Writing
from . import Model, Prompt, Reply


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
        future: Future[Reply] = Future()
        abandoned = threading.Event()

        def on_tokens(tokens: int) -> None:
            if abandoned.is_set():
                raise Cancelled
            self.listener(Writing(step, attempt, tokens))

        def complete() -> None:
            try:
                future.set_result(model.complete(prompt, on_tokens))
            except BaseException as error:
                future.set_exception(error)

        if self.cancelled():
            raise Cancelled
        on_tokens(0)
        threading.Thread(target=complete, daemon=True).start()
        try:
            while not wait([future], timeout=0.5).done:
                if self.cancelled():
                    raise Cancelled
        finally:
            abandoned.set()
        return future.result()

    def report(
        self, step: str, attempt: int, prompt: Prompt, reply: Reply, passed: bool, report: str
    ) -> None:
        cost = (reply.tokens_in, reply.tokens_out, reply.seconds)
        model = self.connect().name
        self.listener(Attempted(step, attempt, model, prompt.messages, reply.text, *cost, passed, report))

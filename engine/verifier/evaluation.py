"""Values from the sandbox: of separate expressions, or of statements in a lasting process."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from ...registry.component import Component
from ...registry.errors import InputError
from ..sandbox import environments
from ..sandbox.pool import ServerPool
from ..sandbox.process import Child, ForkServer, ServerLostError, describe_end
from ..sandbox.wire import Message
from .payload import Payload, Seconds
from .results import Value

Lent = Mapping[str, Callable[..., Any]]

_MAX_LENT_CALLS = 10_000


def evaluate(server: ForkServer, payload: Payload, expressions: Sequence[str]) -> list[Value]:
    values: list[Value] = []
    while len(values) < len(expressions):
        left = expressions[len(values) :]
        with server.fork("verifier.confined.values:evaluate", payload.readable) as child:
            child.send(**payload.message(), expressions=list(left))
            loaded = _value(payload, child.receive(payload.import_seconds.patience))
            if not loaded.ok:
                return values + [loaded] * len(left)
            for _ in left:
                outcome = child.receive(payload.seconds.patience)
                values.append(_value(payload, outcome))
                if outcome.get("last"):
                    break
    return values


def _value(payload: Payload, outcome: Message) -> Value:
    error, words = payload.problem(outcome)
    output = str(outcome.get("output", ""))
    if error:
        return Value(False, words, error, None, output, str(outcome.get("code", "")))
    return Value(True, str(outcome.get("text", "")), "", outcome.get("data"), output)


class Session:
    """A confined process whose variables last between calls. It starts with the first call.

    It has a fork server of its own, so a lent function is free to use the verifier.
    """

    def __init__(
        self,
        pool: ServerPool,
        prepare: Callable[[Sequence[Component]], Payload],
        closure: Sequence[Component],
        lent: Lent,
    ) -> None:
        self._pool = pool
        self._prepare = prepare
        self._payload, self._closure = prepare(closure), list(closure)
        self._lent = dict(lent)
        self._lock = threading.Lock()
        self._process: tuple[ForkServer, Child] | None = None
        self._loaded: Payload | None = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def execute(self, code: str, variables: Mapping[str, object] = MappingProxyType({})) -> Value:
        """Binds `variables`, runs the statements, and gives the value of the last if it is an expression."""
        try:
            json.dumps(dict(variables))
        except (TypeError, ValueError) as error:
            raise InputError(f"A variable cannot be sent: {error}.", "Use only JSON values.") from None
        with self._lock:
            payload = self._payload
            if self._loaded is not payload:
                loaded = self._ask(payload.message() | {"lent": list(self._lent)}, payload.import_seconds)
                if not loaded.ok:
                    return loaded
                self._loaded = payload
            return self._ask({"code": code, "variables": dict(variables)}, payload.seconds)

    def load(self, closure: Sequence[Component]) -> None:
        """From the next call on, this closure's names are in scope. The variables stay."""
        if list(closure) != self._closure:
            self._payload, self._closure = self._prepare(closure), list(closure)

    def close(self) -> None:
        if self._process:
            (server, child), self._process, self._loaded = self._process, None, None
            self._pool.discard(server)
            with contextlib.suppress(ServerLostError):
                child.stop()

    def _ask(self, order: Message, seconds: Seconds) -> Value:
        if self._process is None:
            server = self._pool.start()
            # A later closure may need another environment, and confinement cannot be widened.
            readable = [str(environments.root(create=True))]
            self._process = server, server.fork("verifier.confined.values:converse", readable)
        child = self._process[1]
        outcome = describe_end(how="was killed")
        try:
            child.send(**order | {"seconds": seconds.pair})
            with contextlib.suppress(ServerLostError):
                outcome = self._await(child, seconds.patience)
        finally:
            if outcome.get("last"):
                self.close()
        value = _value(self._payload, outcome)
        if outcome.get("last"):
            return replace(value, text=f"{value.text}. The process has ended, and its variables are gone.")
        return value

    def _await(self, child: Child, patience: float) -> Message:
        """Time spent in lent functions is not the child's."""
        for _ in range(_MAX_LENT_CALLS):
            began = time.monotonic()
            message = child.receive(patience)
            if "call" not in message:
                return message
            patience -= time.monotonic() - began
            child.send(**self._serve(message))
        return describe_end(how=f"made more than {_MAX_LENT_CALLS} calls to lent functions")

    def _serve(self, request: Message) -> Message:
        try:
            result = self._lent[request["call"]](*request["arguments"], **request["options"])
            json.dumps(result)
        except (InputError, TypeError, ValueError, LookupError) as error:
            return {"error": f"{request['call']}: {error}"}
        return {"result": result}

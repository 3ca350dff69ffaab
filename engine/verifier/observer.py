"""Runs many short scripts in one confined process. When one takes it down, a new one carries on."""

from collections.abc import Sequence

from ...registry.snapshot import module_of
from ..sandbox.process import Child, ForkServer
from ..sandbox.wire import Message
from .payload import Payload
from .suite_run import PRIMER


class UnloadableError(Exception):
    """The module cannot be imported. The message says why."""


class Observer:
    def __init__(self, server: ForkServer, payload: Payload, path: str) -> None:
        self._server, self._payload, self._path = server, payload, path
        self._child: Child | None = None
        self.names: set[str] = set()
        """Those that were in scope in the last run."""

    def close(self) -> None:
        if self._child:
            child, self._child = self._child, None
            child.stop()

    def run(self, scripts: Sequence[Sequence[str]], seconds: float, **order: object) -> list[Message]:
        """Imports the module afresh, and gives each script's outcome, as `confined.observing` describes it.

        With a `mutant` in the `order`, it stops at the first script that fails.
        """
        outcomes: list[Message] = []
        is_mutant = "mutant" in order
        loading = (self._payload.hurried(1, 2) if is_mutant else self._payload).import_seconds
        if is_mutant:
            self._server.prime(PRIMER)  # The scripts then use pytest.
        while True:
            if self._child is None:
                self._child = self._server.fork("verifier.confined.observing:serve", self._payload.readable)
                self._child.send(**self._payload.message(), path=self._path, module=module_of(self._path))
            self._child.send(scripts=scripts[len(outcomes) :], seconds=seconds, loading=loading.pair, **order)
            if (loaded := self._receive(loading.patience)).get("error"):
                raise UnloadableError(str(loaded.get("text")))
            self.names = set(map(str, loaded.get("names", ())))
            while self._child and len(outcomes) < len(scripts):
                outcomes.append(self._receive(self._payload.seconds.patience))
                if is_mutant and outcomes[-1].get("error"):
                    return outcomes
            if len(outcomes) == len(scripts):
                return outcomes

    def _receive(self, seconds: float) -> Message:
        assert self._child
        outcome = self._child.receive(seconds)
        if outcome.get("last"):
            self.close()
        return outcome

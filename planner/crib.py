"""The Python API."""

from __future__ import annotations

import builtins
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..registry.errors import InputError, ModelError, NotFoundError
from .library import Library

if TYPE_CHECKING:
    from ..engine.events import Consent, Event, Listener
    from ..engine.generate.environment import Choose
    from ..engine.models import Model
    from ..engine.results import Result
    from ..engine.retrieval.finder import Finder
    from ..registry.component import Author
    from ..registry.store.conversations import Conversation
    from ..registry.store.runs import Run
    from .agent.chat import Chat
    from .agent.user_tools import Tools
    from .plans.from_arguments import Text
    from .plans.plan import Plan
    from .plans.request import Request


class Toolcrib(Library):
    """A registry of verified components, and the model that extends it. Threads may share one."""

    def __init__(
        self,
        db: str | PathLike[str] | None = None,
        *,
        listener: Listener | None = None,
        consent: Consent | None = None,
        choose: Choose | None = None,
        **settings: Any,
    ) -> None:
        """Opens a registry, creating or migrating it if need be.

        `listener` is given progress events. `consent` answers yes-or-no questions, such as whether to
        download a model; without it the answer is no. `choose` answers questions with options, such as
        which of two results is right. Other keywords are settings, and outrank those in files.
        """
        super().__init__(db, listener=listener, consent=consent, **settings)
        self._choose = choose
        self._models: dict[str, Model] = {}
        self._connections = ExitStack()
        self._connecting = threading.Lock()

    def close(self) -> None:
        with self._connections:
            self._models.clear()
            super().close()

    def build(
        self,
        task: str = "",
        *,
        tests: Text | None = None,
        examples: Sequence[str] = (),
        plan: bool | Plan | PathLike[str] = True,
        stubs: Text | None = None,
        context: Sequence[Text] = (),
        update: str = "",
        new: bool = False,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
    ) -> Result:
        """Reuses or builds what the task asks for. A step that does not verify is in the result's `failures`.

        For `tests`, `stubs` and `context`, a `Path` is a file and a `str` is code. `author` says who wrote
        the tests. `plan` is whether the task may be split, or the plan to follow.
        """
        given: dict[str, Any] = {"tests": tests, "examples": examples, "plan": plan, "stubs": stubs}
        given |= {"context": context, "update": update, "new": new, "retire": retire}
        return self.resume(self.submit(task, requirements=requirements, author=author, **given))

    def submit(
        self,
        task: str = "",
        *,
        tests: Text | None = None,
        examples: Sequence[str] = (),
        plan: bool | Plan | PathLike[str] = True,
        stubs: Text | None = None,
        context: Sequence[Text] = (),
        update: str = "",
        new: bool = False,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
    ) -> int:
        """Checks and records what `build` would do, without a model. `resume` carries the run out."""
        from .plans.from_arguments import read_request

        request, given = read_request(task, tests, examples, requirements, context, plan, stubs, update)
        retired = (retire,) if isinstance(retire, str) else tuple(retire)
        return self._queue(replace(request, new=new, retire=retired, author=author), given)

    def plan(
        self,
        task: str = "",
        *,
        tests: Text | None = None,
        examples: Sequence[str] = (),
        stubs: Text | None = None,
        context: Sequence[Text] = (),
        requirements: Sequence[str] = (),
    ) -> Plan:
        """The steps that `build` would take."""
        from ..engine.models.client import ModelClient
        from .plans.from_arguments import read_request
        from .runs.specs import StepSpecs

        request, given = read_request(task, tests, examples, requirements, context, stubs=stubs)
        specs = StepSpecs(self._finder, self._verifier, request, given)
        return specs.arranged(given) if given else specs.plan(ModelClient(self._model, self._listener))

    def ask(
        self,
        question: str,
        *,
        returns: Any = str,
        tools: Tools = (),
        allow: Sequence[str] = (),
        folder: str | PathLike[str] = ".",
    ) -> Any:
        """Answers a question with the registry, the folder's files and `tools`, as a valid `returns`.

        Raises UnsolvedError if the agent runs out of steps or time. See `chat` for the other arguments.
        """
        with self.chat(tools=tools, allow=allow, folder=folder) as chat:
            return chat.ask(question, returns=returns)

    def chat(
        self,
        conversation: int | None = None,
        *,
        tools: Tools = (),
        allow: Sequence[str] = (),
        approve: Consent | None = None,
        folder: str | PathLike[str] = ".",
    ) -> Chat:
        """Starts a conversation with the agent, or continues a stored one. Close it when done.

        `tools` are functions of yours that it may call; they run in this process. It writes a file only
        if `allow` holds "write_file", or if `approve` agrees to the diff.
        """
        from .agent.chat import Chat

        return Chat(self, conversation, tools, allow, approve, Path(folder))

    def conversations(
        self, *, limit: int = 20, folder: str | PathLike[str] | None = None
    ) -> builtins.list[Conversation]:
        """Those begun in `folder`, or all. The one that was last spoken in comes first."""
        return self._store.conversations.recent(
            limit, None if folder is None else str(Path(folder).resolve())
        )

    def resume(self, run: int | None = None, *, force: bool = False, replan: bool = False) -> Result:
        """Carries out a run's unfinished steps; by default those of the newest run that has some.

        `force` takes the run from a process that seems to be at work on it. With `replan`, a step that fails
        is split into smaller ones, once.
        """
        from .runs.lifecycle import carry_out
        from .runs.ownership import claim

        if run is None:
            unfinished = (
                r.id for r in self.runs(limit=200) if r.status in ("interrupted", "error", "failed")
            )
            if (run := next(unfinished, None)) is None:
                raise NotFoundError("No run is left unfinished.", "`toolcrib runs` lists them.")
        found = self._store.runs.get(run)
        claim(self._store.runs, found, force=force)
        names = dict.fromkeys(["", self._settings.fallback_model])
        models = [partial(self._model, name) for name in names]
        surroundings = (self._finder, self._verifier, models, self._settings, self._listener, self._choose)
        try:
            return carry_out(found, *surroundings, replan=replan)
        except ModelError:
            # The next run looks for a server afresh.
            self._models.clear()
            raise

    def cancel(self, run: int) -> None:
        """Stops a queued or running run, from any process. Its finished steps are kept."""
        status = self.run(run).status
        if status in ("queued", "running", "interrupted"):
            self._store.runs.request_cancel(run)
        if status in ("queued", "interrupted"):
            self._store.runs.update(run, status="cancelled")

    def run(self, run: int) -> Run:
        return _as_it_is(self._store.runs.get(run))

    def runs(
        self, *, limit: int = 20, status: str | None = None, before: int | None = None
    ) -> builtins.list[Run]:
        """Newest first. A status is queued, running, done, failed, cancelled, interrupted or error."""
        return [_as_it_is(run) for run in self._store.runs.recent(limit, status, before)]

    def events(self, run: int, after: int = 0) -> builtins.list[tuple[int, Event]]:
        """A run's events with their ids, which rise: every prompt, reply and verdict."""
        from .runs.event_log import replay

        return replay(self._store.runs, run, after)

    @property
    def _finder(self) -> Finder:
        from ..engine.retrieval.finder import Finder

        return Finder(self._store, self._embedder)

    def _model(self, name: str = "") -> Model:
        from ..engine.models import connect

        if self._settings.frozen:
            raise InputError("The setting `frozen` forbids calling a model.", "Unset it to build.")
        with self._connecting:
            if name not in self._models:
                opened = connect(self._settings, self._listener, self._consent, model=name)
                self._models[name] = self._connections.enter_context(opened)
            return self._models[name]

    def _queue(self, request: Request, plan: Plan | None) -> int:
        from .runs.specs import StepSpecs

        StepSpecs(self._finder, self._verifier, request, plan)
        stored = request.to_json() | {"plan": plan and plan.to_json()}
        return self._store.runs.start(request.task, stored, status="queued")


def _as_it_is(run: Run) -> Run:
    """A process that was killed had no chance to say so."""
    from .runs.ownership import is_abandoned

    return replace(run, status="interrupted") if is_abandoned(run) else run

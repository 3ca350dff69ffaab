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
    from ..engine.models import Model
    from ..engine.relevance import Finder
    from ..engine.results import Result
    from ..engine.step import Choose
    from ..registry.records import Author
    from ..registry.runs import Run
    from .plan import Plan
    from .request import Request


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

        `listener` is given progress events. `consent` answers yes-or-no questions, such as whether to download
        a model; without it the answer is no. `choose` answers questions with options, such as which of two
        results is right. Other keywords are settings, and outrank those in files.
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
        tests: str | PathLike[str] | None = None,
        examples: Sequence[str] = (),
        plan: bool | Plan | PathLike[str] = True,
        update: str = "",
        new: bool = False,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
    ) -> Result:
        """Reuses or builds what the task asks for. A step that does not verify is in the result's `failures`.

        For `tests`, a `Path` is a file and a `str` is code; `author` says who wrote them. `plan` is whether
        the task may be split, or the plan to follow.
        """
        given: dict[str, Any] = {
            "tests": tests,
            "examples": examples,
            "plan": plan,
            "update": update,
            "new": new,
        }
        return self.resume(
            self.submit(task, retire=retire, requirements=requirements, author=author, **given)
        )

    def submit(
        self,
        task: str = "",
        *,
        tests: str | PathLike[str] | None = None,
        examples: Sequence[str] = (),
        plan: bool | Plan | PathLike[str] = True,
        update: str = "",
        new: bool = False,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
    ) -> int:
        """Checks and records what `build` would do, without a model. `resume` carries the run out."""
        from ..registry.text import read_text
        from .job import Job
        from .plan import Plan, plan_from_json, read_plan

        if isinstance(plan, Plan):
            given = plan_from_json(plan.to_json())
        else:
            given = None if isinstance(plan, bool) else read_plan(read_text(Path(plan)), str(plan))
        if given and update:
            raise InputError("--update changes one component, so it takes no plan.", "Leave out --plan.")
        if given:
            task = task or given.task or "; ".join(step.description for step in given.steps)
        request = replace(
            self._request(task, tests, examples, requirements),
            planning="given" if given else "auto" if plan else "none",
            update=update,
            new=new,
            retire=_several(retire),
            author=author,
        )
        Job(self._finder, self._verifier, request, given)
        stored = request.to_json() | {"plan": given and given.to_json()}
        return self._store.runs.start(request.task, stored, status="queued")

    def plan(
        self,
        task: str,
        *,
        tests: str | PathLike[str] | None = None,
        examples: Sequence[str] = (),
        requirements: Sequence[str] = (),
    ) -> Plan:
        """The steps that `build` would take."""
        from ..engine.asking import Asker
        from .job import Job

        job = Job(self._finder, self._verifier, self._request(task, tests, examples, requirements), None)
        return job.plan(Asker(self._model, self._listener))

    def resume(self, run: int | None = None, *, force: bool = False, replan: bool = False) -> Result:
        """Carries out a run's unfinished steps; by default those of the newest run that has some.

        `force` takes the run from a process that seems to be at work on it. With `replan`, a step that fails
        is split into smaller ones, once.
        """
        from .history import claim
        from .lifecycle import carry_out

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
        from .history import replay

        return replay(self._store.runs, run, after)

    @property
    def _finder(self) -> Finder:
        from ..engine.relevance import Finder

        return Finder(self._store, self._embedder)

    def _model(self, name: str = "") -> Model:
        from ..engine.models import connect

        with self._connecting:
            if name not in self._models:
                opened = connect(self._settings, self._listener, self._consent, model=name)
                self._models[name] = self._connections.enter_context(opened)
            return self._models[name]

    def _request(
        self,
        task: str,
        tests: str | PathLike[str] | None,
        examples: Sequence[str],
        requirements: Sequence[str],
    ) -> Request:
        from ..registry.text import read_text
        from .request import Request

        code, name = (read_text(Path(tests)), str(tests)) if isinstance(tests, PathLike) else (tests, "tests")
        if code is not None and not code.strip():
            raise InputError(f"{name}, line 1: there is no test in this file.", "Write one, or leave it out.")
        task = task.replace("\r\n", "\n").replace("\0", "").strip()
        return Request(task, code or "", name, _several(examples), requirements=_several(requirements))


def _several(values: Sequence[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _as_it_is(run: Run) -> Run:
    """A process that was killed had no chance to say so."""
    from .history import is_abandoned

    return replace(run, status="interrupted") if is_abandoned(run) else run

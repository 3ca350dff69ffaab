"""Carries out a plan: each step once its dependencies are done, and as many at a time as the server takes."""

import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace

from ...engine import events
from ...engine.admission.upgrade import upgrade
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.loop import Step
from ...engine.generate.spec import StepSpec
from ...engine.results import Delivered, Failure, Result
from ...engine.templates.text import render_template
from ...registry.store.runs import Run
from ..plans.from_model import ask_for_steps
from ..plans.plan import Plan, PlanStep, ordered
from .existing import Existing
from .specs import StepSpecs


class Scheduler:
    """`stop` is set when a step raises, so that the others end too. `replan` splits failed steps, once."""

    def __init__(
        self,
        env: StepEnvironment,
        specs: StepSpecs,
        run: Run,
        plan: Plan,
        stop: threading.Event,
        *,
        replan: bool,
    ) -> None:
        self._env, self._specs, self._run, self._plan, self._stop = env, specs, run, plan, stop
        self._store, self._tell = env.finder.store, env.listener
        self._may_split = replan
        self._existing = Existing(env, specs, run)
        self._tried = self._store.runs.attempts(run.id)
        self._failed: dict[str, Failure] = {}
        self._made: dict[str, Delivered] = {
            label: found for label, ending in run.steps.items() if (found := self._existing.finished(*ending))
        }

    def carry_out(self, parallel: int) -> Result:
        self._tell(events.Planned(tuple((step.label, step.description) for step in self._plan.steps)))
        self._schedule(parallel)
        if self._may_split and self._failed and self._split():
            self._may_split = False
            return self.carry_out(parallel)
        labels = [step.label for step in self._plan.steps]
        made = {self._made[label].id: self._made[label] for label in labels if label in self._made}
        failures = tuple(self._failed[label] for label in labels if label in self._failed)
        if failures and failures[0].source_code and not (step := self._plan.steps[0]).name:
            # The step keeps the name that its failure was told under, so that it can be mended by hand.
            named = replace(step, name=failures[0].name)
            self._store.runs.update(self._run.id, plan=replace(self._plan, steps=(named,)).to_json())
        return Result(tuple(made.values()), failures, run=self._run.id)

    def _schedule(self, parallel: int) -> None:
        if parallel == 1:
            while ready := self._ready():
                self._step(ready[0])
            return
        running: dict[Future[None], PlanStep] = {}
        with ThreadPoolExecutor(parallel) as threads:
            try:
                while (ready := [s for s in self._ready() if s not in running.values()]) or running:
                    running |= {threads.submit(self._step, step): step for step in ready}
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        del running[future]
                        future.result()
            except BaseException:
                self._stop.set()
                raise

    def _ready(self) -> list[PlanStep]:
        """The steps that can start. Those that wait for a failed step are marked as blocked on the way."""
        ready, planned = [], {step.name for step in self._plan.steps}
        for step in self._plan.steps:
            if step.label in self._made or step.label in self._failed:
                continue
            if lost := [name for name in step.dependencies if name in self._failed]:
                self._failed[step.label] = Failure(step.label, f"It needs {lost[0]}, which was not built.")
                self._tell(events.StepEnded(step.label, "blocked", "", self._failed[step.label].reason))
            elif all(name in self._made for name in step.dependencies if name in planned):
                ready.append(step)
        return ready

    def _step(self, step: PlanStep) -> None:
        self._tell(events.StepStarted(step.label, step.description))
        spec = replace(self._specs.spec(step, self._plan, dict(self._made)), tried=self._tried[step.label])
        outcome = (
            self._existing.instead_of(step, spec, alone=len(self._plan.steps) == 1)
            or Step(self._env, spec).build()
        )
        if isinstance(outcome, Failure) and self._revised(spec, outcome):
            outcome = Step(self._env, self._specs.spec(step, self._plan, dict(self._made))).build()
        if isinstance(outcome, Failure):
            self._failed[step.label] = outcome
            self._tell(events.StepEnded(step.label, "failed", "", outcome.reason))
        else:
            self._made[step.label] = outcome
            self._tell(events.StepEnded(step.label, outcome.outcome, outcome.id, outcome.reason))

    def _revised(self, failed: StepSpec, failure: Failure) -> bool:
        """The user's tests may fail for what an earlier step of this run made. Writes that again, once."""
        tested = {name for file in failed.tests for name in file.needs}
        revised = False
        for step in self._plan.steps:
            made = self._made.get(step.label)
            if not made or made.outcome != "created" or made.name not in tested or not failure.source_code:
                continue
            self._tell(events.Notice(f"The fault may lie in {made.name}, which this run made. Revising it."))
            spec = self._specs.spec(step, self._plan, dict(self._made))
            task = f"{spec.task}\n{render_template('step.mend', report=failure.reason)}"
            again = Step(self._env, replace(spec, task=task, names=made.names, current=made)).build()
            if isinstance(again, Delivered) and again.id != made.id:
                revised, self._made[step.label] = True, again
                moved = upgrade(self._store, self._env.verifier, [again.name], self._tell).components
                for label, old in list(self._made.items()):
                    for new in (new for new in moved if new.name == old.name):
                        self._store.runs.finish_step(self._run.id, label, new.outcome, new.id)
                        self._made[label] = new
        return revised

    def _split(self) -> bool:
        """Puts helper steps before each step that failed by its own fault."""
        steps = list(self._plan.steps)
        for step in self._plan.steps:
            failure = self._failed.get(step.label)
            if (
                failure is None
                or any(name in self._failed for name in step.dependencies)
                or self._specs.current
            ):
                continue
            name = step.name or failure.name
            task = render_template("plan.split", task=step.description, name=name)
            parts = ask_for_steps(self._env.finder, self._env.clients[-1], task, [name])
            known = {name, *(other.name for other in steps)}
            helpers = [part for part in parts if part.name not in known]
            waiting = {name, *self._failed}
            helpers = [
                replace(h, dependencies=tuple(d for d in h.dependencies if d not in waiting)) for h in helpers
            ]
            if helpers:
                whole = replace(
                    step, name=name, dependencies=(*step.dependencies, *(h.name for h in helpers))
                )
                steps[steps.index(step) : steps.index(step) + 1] = [*helpers, whole]
        if len(steps) == len(self._plan.steps):
            return False
        self._plan = self._specs.arranged(replace(self._plan, steps=ordered(steps)))
        self._store.runs.update(self._run.id, plan=self._plan.to_json())
        self._failed.clear()
        return True

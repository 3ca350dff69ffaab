"""Carries out a plan: each step once its dependencies are done, and as many at a time as the server takes."""

import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import cast

from ...engine import events
from ...engine.admission.admit import latest
from ...engine.admission.upgrade import upgrade
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.loop import Step
from ...engine.generate.reuse import adopt, reuse
from ...engine.generate.spec import StepSpec
from ...engine.results import Delivered, Failure, Outcome, Result, delivered
from ...engine.retrieval.finder import about, keywords
from ...engine.templates.text import render_template
from ...registry.component import Component
from ...registry.errors import ConflictError, NotFoundError
from ...registry.source.abstract import has_signature
from ...registry.store.runs import Run
from ..plans.from_model import ask_for_steps
from ..plans.plan import Plan, PlanStep, ordered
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
        self._tried = self._store.runs.attempts(run.id)
        self._failed: dict[str, Failure] = {}
        self._made: dict[str, Delivered] = {
            label: found for label, ending in run.steps.items() if (found := self._finished(*ending))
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

    def _finished(self, outcome: str, component_id: str) -> Delivered | None:
        """What an earlier go made, or what a person has put in its place since. None if it is withdrawn."""
        newest = self._store.find(component_id.partition("@")[0])
        if newest and newest.id != component_id and self._by_hand(newest) and self._run.status != "done":
            return delivered(newest, "reused")
        try:
            made = self._store.get(component_id)
        except NotFoundError:
            return None
        return None if made.yanked and self._run.status != "done" else delivered(made, cast(Outcome, outcome))

    def _by_hand(self, component: Component) -> bool:
        """Whether a person stored it after this run was first tried."""
        tried = self._run.status != "queued"
        return tried and not component.model and component.created_at >= self._run.created_at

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
        outcome = self._stored(step, spec) or Step(self._env, spec).build()
        if isinstance(outcome, Failure) and self._revised(spec, outcome):
            outcome = Step(self._env, self._specs.spec(step, self._plan, dict(self._made))).build()
        if isinstance(outcome, Failure):
            self._failed[step.label] = outcome
            self._tell(events.StepEnded(step.label, "failed", "", outcome.reason))
        else:
            self._made[step.label] = outcome
            self._tell(events.StepEnded(step.label, outcome.outcome, outcome.id, outcome.reason))

    def _stored(self, step: PlanStep, spec: StepSpec) -> Delivered | Failure | None:
        """Looks before generating."""
        env, mark = self._env, (self._run.id, step.label)
        # Times are in whole seconds, and what is to be updated may be from the run's first one.
        if spec.current and self._by_hand(spec.current) and spec.current.created_at > self._run.created_at:
            return adopt(env.finder, env.verifier, spec.current, spec, mark)
        namesake = None if spec.current or not step.name else self._store.find(step.name)
        mended_by_hand = namesake is not None and namesake.created_at >= self._run.created_at
        if env.new and not mended_by_hand:
            return None
        found = reuse(env.finder, env.verifier, spec, mark)
        # The planner was shown what exists, so a step of the same name means that component.
        meant = (
            namesake and len(self._plan.steps) > 1 and keywords(spec.goal + " " + spec.task) & about(namesake)
        )
        if not found and namesake and not spec.tests and (mended_by_hand or (meant and not step.signature)):
            found = adopt(env.finder, env.verifier, namesake, spec, mark)
        if found and step.name not in ("", *found.names):
            self._tell(events.Notice(f"{found.id} already does what {step.name} should."))
        holder = (
            None if found or spec.current or not step.name else namesake or latest(self._store, step.name)
        )
        if holder and self._specs.insists_on(step.name):
            clash = self._clash(holder, spec)
            if len(self._plan.steps) == 1:
                raise clash
            return Failure(step.label, clash.message, clash.hint)
        return found or self._offered(spec)

    def _clash(self, namesake: Component, spec: StepSpec) -> ConflictError:
        if namesake.yanked:
            hint = f"Build its next version with --update {namesake.name}, or use another name with --new."
            return ConflictError(f"{namesake.id} has this name, and is yanked.", hint)
        why = ", and fails these tests." if spec.tests else "."
        if spec.signature and not has_signature(namesake.source_code, namesake.name, spec.signature):
            why = f" as `{namesake.signature}`, and not as `{spec.signature}`."
        hint = f"Change it with --update {namesake.name}, or keep both with --new."
        if self._by_hand(namesake):
            hint = "Correct it with `toolcrib add FILE --update`, then resume."
        return ConflictError(f"{namesake.id} is already stored{why}", hint)

    def _offered(self, spec: StepSpec) -> Delivered | None:
        """Offers the closest search hit, or only mentions it when nobody is there to answer."""
        env = self._env
        if len(self._plan.steps) > 1 or spec.current:
            return None
        similar = [c for c in env.finder.related(spec.task, 3) if c.name not in {n.name for n in spec.needed}]
        if not similar:
            return None
        if env.choose and not spec.tests:
            options = {f"{c.id}  {c.signature}  {c.description}": c for c in similar}
            picked = options.get(env.choose("Is one of these what you want?", list(options)) or "")
            return picked and adopt(env.finder, env.verifier, picked, spec, (self._run.id, spec.label))
        self._tell(events.Notice("Similar, and already stored: " + ", ".join(c.id for c in similar)))
        return None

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

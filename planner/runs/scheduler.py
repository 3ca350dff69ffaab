"""Carries out a plan: each step once its dependencies are done, and as many at a time as the server takes."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial

from ...engine import events
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.loop import Step
from ...engine.generate.spec import FirstDraft, StepSpec
from ...engine.results import Delivered, Failure, Result, delivered
from ...registry.store.runs import Run
from ..plans.plan import Plan, PlanStep, checked, plan_from_json
from .checks import record_checks
from .existing import Existing
from .module import WholeModule
from .opening import Designed, make_opening
from .recovery import Reviser, with_helpers
from .specs import NoPlanError, StepSpecs


class Scheduler:
    """With no `plan`, the task starts as one step, whose first reply may bring one.

    `stop` is set when a step raises, so that the others end too.
    """

    def __init__(
        self,
        env: StepEnvironment,
        specs: StepSpecs,
        run: Run,
        plan: Plan | None,
        stop: threading.Event,
        edit_plan: Callable[[Plan], Plan] | None,
    ) -> None:
        self._env, self._specs, self._run, self._stop, self._edit_plan = env, specs, run, stop, edit_plan
        self._store, self._tell = env.finder.store, env.listener
        plan = plan or specs.find_plan()
        self._is_planned = plan is not None
        self._existing = Existing(env, specs, run)
        self._tried = self._store.runs.attempts(run.id)
        self._failed: dict[str, Failure] = {}
        self._made: dict[str, Delivered] = {
            label: found for label, ending in run.steps.items() if (found := self._existing.finished(*ending))
        }
        self._reviser = Reviser(env, specs, self._made)
        self._follow(specs.named(plan or specs.one_step()))

    def carry_out(self, parallel: int, replan: bool = False) -> Result:
        """`replan` splits the steps that fail, once."""
        try:
            if not self._is_planned and self._specs.needs_plan and not self._is_weak():
                # A weak model's plan would pass its guesses on to the code and the tests alike.
                self._take(Designed(self._specs.plan(*self._env.clients, tried=self._tried["plan"])))
            self._tell(events.Planned(tuple((step.label, step.summary) for step in self._plan.steps)))
            self._schedule(parallel if self._is_planned else 1)
        except Designed as design:
            self._take(design)
            return self.carry_out(parallel, replan)
        except NoPlanError as error:
            failure = Failure("the plan", error.message, error.hint, advice=error.advice)
            return Result(failures=(failure,), run=self._run.id)
        if replan and self._failed and self._split():
            return self.carry_out(parallel)
        self._is_planned = True
        self._store.runs.update(self._run.id, plan=self._plan.to_json())
        record_checks(self._env, self._plan, self._module.requirements, self._made)
        labels = [step.label for step in self._plan.steps]
        # A later step's tests may have reached an earlier one's component.
        ended = (self._made[label] for label in labels if label in self._made)
        made = {each.id: delivered(self._store.get(each.id), each.outcome) for each in ended}
        failures = tuple(self._failed[label] for label in labels if label in self._failed)
        if failures and failures[0].source_code and not (step := self._plan.steps[0]).name:
            # The step keeps the name that its failure was told under, so that it can be mended by hand.
            named = replace(step, name=failures[0].name)
            self._store.runs.update(self._run.id, plan=replace(self._plan, steps=(named,)).to_json())
        return Result(tuple(made.values()), failures, run=self._run.id)

    def _is_weak(self) -> bool:
        return self._env.clients[0].connect().profile.terse

    def _take(self, design: Designed) -> None:
        plan = design.plan
        if self._edit_plan and len(plan.steps) > 1:
            plan = checked(plan_from_json(self._edit_plan(plan).to_json()))
        proposed = {step.signature for step in design.plan.steps}
        self._specs.edited = {step.name for step in plan.steps if step.signature not in proposed}
        self._is_planned = True
        # What was written before an edit has not seen it.
        self._follow(plan, *((design.code, design.tests) if plan == design.plan else ()))

    def _follow(self, plan: Plan, code: str = "", tests: str = "") -> None:
        self._plan = plan
        self._module = WholeModule(self._env, self._specs, plan, self._tried, code, tests)
        if self._is_planned:
            self._store.runs.update(self._run.id, plan=plan.to_json())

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
            awaited = self._specs.awaited_by(step, self._plan)
            if lost := [name for name in awaited if name in self._failed]:
                self._failed[step.label] = Failure(step.label, f"It needs {lost[0]}, which was not built.")
                self._tell(events.StepEnded(step.label, "blocked", "", self._failed[step.label].reason))
            elif all(name in self._made for name in awaited if name in planned):
                ready.append(step)
        return ready

    def _step(self, step: PlanStep) -> None:
        self._tell(events.StepStarted(step.label, step.summary))
        found = spec = self._spec(step)
        if self._is_planned or self._specs.may_be_stored:
            fresh_tests = partial(self._module.tests_of, step, dict(self._made))
            found = self._existing.instead_of(step, spec, len(self._plan.steps) == 1, fresh_tests)
        if isinstance(found, StepSpec) and not self._is_planned:
            found = replace(found, opening=make_opening(self._env, self._specs, self._tried["plan"]))
        outcome = self._build(step, found) if isinstance(found, StepSpec) else found
        if isinstance(outcome, Failure):
            self._failed[step.label] = outcome
            self._tell(events.StepEnded(step.label, "failed", "", outcome.reason))
        else:
            self._made[step.label] = outcome
            self._tell(events.StepEnded(step.label, outcome.outcome, outcome.id, outcome.reason))

    def _spec(self, step: PlanStep) -> StepSpec:
        return replace(self._specs.spec(step, self._plan, dict(self._made)), tried=self._tried[step.label])

    def _build(self, step: PlanStep, spec: StepSpec) -> Delivered | Failure:
        """When the step's tests fail, the fault may lie in a step that is finished."""
        attempt = Step(self._env, self._module.prepared(step, spec, dict(self._made)))
        outcome, unmet = attempt.build(), attempt.unmet()
        if isinstance(outcome, Delivered):
            self._made[step.label] = outcome
        if unmet and self._is_weak() and all(suite.author == "model" for suite in unmet.suites):
            return outcome  # Its tests are wrong more often than a step that has passed.
        if unmet and self._made.keys() - {step.label} and self._reviser.revise_below(unmet, self._plan):
            if isinstance(outcome, Failure):
                spec = self._module.prepared(step, self._spec(step), dict(self._made))
                return Step(
                    self._env, replace(spec, first=FirstDraft(unmet.source_code, unmet.model))
                ).build()
            self._reviser.settle(step.label, unmet)
        return self._made.get(step.label, outcome)

    def _split(self) -> bool:
        plan = with_helpers(self._env, self._specs, self._plan, self._failed)
        if len(plan.steps) == len(self._plan.steps):
            return False
        self._is_planned = True
        self._follow(plan)
        self._failed.clear()
        return True

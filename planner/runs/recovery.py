"""What a run does when a step's tests fail: it revises what lies below, or splits the step."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from ...engine.admission.admit import attach, repinned
from ...engine.admission.old_tests import reread
from ...engine.admission.upgrade import upgrade
from ...engine.events import Notice
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.loop import Step
from ...engine.generate.plain_types import shape_test
from ...engine.results import Delivered, Failure, delivered
from ...engine.templates.text import render_template
from ...registry.component import Component
from ..plans.from_model import ask_for_design
from ..plans.plan import Plan, PlanStep, ordered
from .specs import StepSpecs

_ATTEMPTS = 2


class Reviser:
    """`made` is the run's own record of its finished steps, which a revision updates."""

    def __init__(self, env: StepEnvironment, specs: StepSpecs, made: dict[str, Delivered]) -> None:
        self._env, self._specs, self._made = env, specs, made
        self._store = env.finder.store
        self._suspected: set[str] = set()

    def revise_below(self, unmet: Component, plan: Plan) -> bool:
        """Looks for a new version of a finished step on which `unmet` passes its tests. Tries each once."""
        closure = self._store.closure([unmet, *self._specs.unstored([unmet])], tests=True)
        run = self._env.verifier.run(closure, [unmet])
        misfit = any(case.error in ("TypeError", "AttributeError") for case in run.cases)
        reached = {member.key for member in closure} - {unmet.key, *self._suspected}
        for step in reversed(plan.steps):
            made = self._made.get(step.label)
            if run.passed or not made or made.key not in reached or made.outcome == "reused":
                continue
            # A type that only holds fields can fail to fit, but cannot make a value wrong.
            if (misfit or not shape_test(made)) and self._revise(step, plan, unmet, run.report):
                return True
        return False

    def settle(self, label: str, unmet: Component) -> None:
        """Gives a finished step the tests that it passes now, in place of the doubts that they had raised."""
        made = self._made[label]
        versions = {each.key: each.version for each in self._made.values()}
        found = attach(self._store, self._env.verifier, made, repinned(unmet, versions).suites)
        if isinstance(found, Delivered):
            settled = self._store.settle(found.id, [d for d in found.doubts if d.kind == "overruled"])
            self._made[label] = delivered(settled, made.outcome)

    def _revise(self, step: PlanStep, plan: Plan, unmet: Component, report: str) -> bool:
        env, made = self._env, self._made[step.label]
        self._suspected.add(made.key)
        env.listener(
            Notice(
                f"A test of {unmet.name} fails, and the fault may lie in {made.name}. Trying to revise it."
            )
        )
        spec = self._specs.spec(step, plan, dict(self._made))
        task = f"{spec.task}\n{render_template('step.fault_above', name=unmet.name, report=report)}"
        budget = replace(
            env.budget, attempts=min(env.budget.attempts, _ATTEMPTS), second_opinions=0, cheap_tokens=0
        )
        spec = replace(spec, task=task, names=made.names, current=made, serves=(unmet,), signature="")
        spec = replace(
            spec, model_tests=tuple(reread(made, suite) for suite in made.suites if suite.author == "model")
        )
        again = Step(replace(env, budget=budget), spec).build()
        if not isinstance(again, Delivered) or again.id == made.id:
            return False
        self._made[step.label] = again
        moved = {
            new.key: new for new in upgrade(self._store, env.verifier, [again.key], env.listener).components
        }
        for label, old in list(self._made.items()):
            if new := moved.get(old.key):
                self._store.runs.finish_step(env.run, label, new.outcome, new.id)
                self._made[label] = new
        return True


def with_helpers(env: StepEnvironment, specs: StepSpecs, plan: Plan, failed: Mapping[str, Failure]) -> Plan:
    """The plan with helper steps before each step that failed by its own fault."""
    steps = list(plan.steps)
    for step in plan.steps:
        if step.label in failed and failed.keys().isdisjoint(step.dependencies):
            name = step.name or failed[step.label].name
            if helpers := _helpers(env, specs, step, name, {other.name for other in steps}, failed):
                whole = replace(
                    step, name=name, dependencies=(*step.dependencies, *(h.name for h in helpers))
                )
                steps[steps.index(step) : steps.index(step) + 1] = [*helpers, whole]
    return replace(plan, steps=ordered(steps))


def _helpers(
    env: StepEnvironment,
    specs: StepSpecs,
    step: PlanStep,
    name: str,
    taken: set[str],
    failed: Collection[str],
) -> list[PlanStep]:
    task = render_template(
        "plan.split", task="\n".join(dict.fromkeys([specs.request.task, step.key])).strip(), name=name
    )
    wanted = replace(specs.wanted, task=task, names=[name], tests=())
    plan = ask_for_design(env.finder, env.clients[-1], wanted).plan
    helpers = []
    for part in plan.steps if plan else ():
        if part.name != name and part.name not in taken:
            needs = tuple(each for each in part.dependencies if each != name and each not in failed)
            helpers.append(
                replace(
                    part, dependencies=needs, description=part.description or part.summary, requirements=()
                )
            )
    return helpers

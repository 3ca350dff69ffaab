"""What the registry already holds for a run's steps: finished, mended by hand, reusable, or in the way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from ...engine.admission.placing import latest
from ...engine.events import Notice
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.reuse import (
    adopt,
    find_fitting,
    fits_header,
    is_about,
    namesake_of,
    offer,
    offer_similar,
    reuse,
    reuse_namesake,
)
from ...engine.generate.spec import StepSpec
from ...engine.results import Delivered, Failure, Outcome, delivered
from ...registry.component import Component
from ...registry.errors import Advice, ConflictError, NotFoundError
from ...registry.store.runs import Run
from ...registry.suites.testfile import TestFile
from ..plans.plan import PlanStep
from ..plans.request import ChangeMeantError, change_command
from .specs import StepSpecs


class Existing:
    def __init__(self, env: StepEnvironment, specs: StepSpecs, run: Run) -> None:
        self._env, self._specs, self._run = env, specs, run
        self._store = env.finder.store
        self._has_offered = False

    def finished(self, outcome: str, component_id: str) -> Delivered | None:
        """What an earlier go made, or what a person has put in its place since. None if it is withdrawn."""
        newest = self._store.find(component_id.partition("@")[0])
        if newest and newest.id != component_id and self._by_hand(newest) and self._run.status != "done":
            return delivered(newest, "reused")
        try:
            made = self._store.get(component_id)
        except NotFoundError:
            return None
        return None if made.yanked and self._run.status != "done" else delivered(made, cast(Outcome, outcome))

    def instead_of(
        self, step: PlanStep, spec: StepSpec, alone: bool, fresh_tests: Callable[[], Sequence[TestFile]]
    ) -> Delivered | Failure | StepSpec:
        """Looks before generating. A spec means that it must be built."""
        env = self._env
        if ref := self._specs.request.reuse:
            chosen = self._store.get(ref)
            reason = f"{chosen.id} does not pass the tests."
            hint, advice = "Leave out --reuse, to build it.", (Advice("keep_both"),)
            return adopt(env, spec, chosen) or Failure(step.label, reason, hint, advice=advice)
        namesake = namesake_of(self._store, spec, step.name) if step.name else None
        is_recent = namesake is not None and namesake.created_at >= self._run.created_at
        if env.new and not is_recent:
            return spec
        found = reuse(env, spec)
        if namesake and not found and self._by_hand(namesake):
            found = adopt(env, spec, namesake)
        if found:
            if step.name not in ("", *found.names):
                env.listener(Notice(f"{found.id} already does what {step.name} should."))
            return found
        if namesake and not alone and is_about(spec, namesake) and not self._by_hand(namesake):
            return self._namesake(spec, namesake, fresh_tests)
        holder = step.name and (namesake or (not spec.module_chosen and latest(self._store, step.name)))
        if holder and self._specs.insists_on(step.name):
            clash = self._clash(holder, spec)
            if alone:
                raise clash
            return Failure(step.label, clash.message, clash.hint, advice=clash.advice)
        # A lone step is looked for again once the model has named it.
        has_offered, self._has_offered = alone and self._has_offered, alone
        if has_offered and env.choose:
            return spec
        if fitting := find_fitting(env.finder, env.verifier, spec):
            # What the user has just turned down is not taken later either.
            return (
                (offer(env, spec, fitting) or spec) if env.choose else replace(spec, fitting=tuple(fitting))
            )
        return (alone and not has_offered and offer_similar(env, spec)) or spec

    def _namesake(
        self, spec: StepSpec, namesake: Component, fresh_tests: Callable[[], Sequence[TestFile]]
    ) -> Delivered | Failure | StepSpec:
        """For a step of a module that means a stored component, but is not worded as that was."""
        if found := reuse_namesake(self._env, spec, namesake, fresh_tests):
            return found
        if self._is_left_over(namesake):
            self._env.listener(Notice(f"{namesake.id} is from a run that did not finish. Revising it."))
            return replace(spec, current=namesake, names=namesake.names)
        clash = self._clash(namesake, spec)
        whole = (
            namesake.module
            and f"To change its module: {change_command(namesake.module, self._specs.request)}\n"
        )
        return Failure(spec.label, clash.message, whole + clash.hint, advice=clash.advice)

    def _is_left_over(self, component: Component) -> bool:
        """Whether only a model vouches for it, and the module that it was made for was never completed."""
        failed = self._store.runs.recent(50, "failed", None)
        unfinished = any(("created", component.id) in run.steps.values() for run in failed)
        return unfinished and component.evidence == "self-tested"

    def _by_hand(self, component: Component) -> bool:
        """Whether a person stored it after this run was first tried."""
        tried = self._run.status != "queued"
        return tried and not component.model and component.created_at >= self._run.created_at

    def _clash(self, namesake: Component, spec: StepSpec) -> ConflictError:
        if namesake.yanked:
            hint = f"Build its next version with --update {namesake.name}, or use another name with --new."
            error = ConflictError(f"{namesake.id} has this name, and is yanked.", hint)
            return error.advising(Advice("change", (namesake.key,)), Advice("keep_both"))
        why = (
            ", and fails these tests."
            if spec.tests
            else ", and nothing shows that it does what is asked now."
        )
        if not fits_header(namesake, spec):
            why = f" as `{namesake.signature}`, and not as `{spec.header}`."
        command = change_command(namesake.key, self._specs.request)
        hint = f"To change it: {command}\nOr keep both, with --new or --module NAME."
        if self._specs.request.planning == "given":
            hint = f"To change it, pass --update {namesake.key}. Or keep both, with --new or --module NAME."
        if self._by_hand(namesake):
            hint = "Correct it with `toolcrib add FILE --update`, then resume."
        return ChangeMeantError(f"{namesake.id} is already stored{why}", hint, namesake.key)

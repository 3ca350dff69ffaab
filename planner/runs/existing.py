"""What the registry already holds for a run's steps: finished, mended by hand, reusable, or in the way."""

from typing import cast

from ...engine.admission.admit import latest
from ...engine.events import Notice
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.reuse import adopt, offer_similar, reuse, reuse_namesake
from ...engine.generate.spec import StepSpec
from ...engine.results import Delivered, Failure, Outcome, delivered
from ...registry.component import Component
from ...registry.errors import ConflictError, NotFoundError
from ...registry.source.abstract import has_signature
from ...registry.store.runs import Run
from ..plans.plan import PlanStep
from .specs import StepSpecs


class Existing:
    def __init__(self, env: StepEnvironment, specs: StepSpecs, run: Run) -> None:
        self._env, self._specs, self._run = env, specs, run
        self._store = env.finder.store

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

    def instead_of(self, step: PlanStep, spec: StepSpec, *, alone: bool) -> Delivered | Failure | None:
        """Looks before generating. None means that the step must be built."""
        env = self._env
        if spec.current:
            # Times are in whole seconds, and what is to be updated may be from the run's first one.
            if self._by_hand(spec.current) and spec.current.created_at > self._run.created_at:
                return adopt(env, spec, spec.current)
            return None if env.new else reuse(env, spec)
        namesake = self._store.find(step.name) if step.name else None
        mended_by_hand = namesake is not None and namesake.created_at >= self._run.created_at
        if env.new and not mended_by_hand:
            return None
        found = reuse(env, spec)
        if namesake and not found and mended_by_hand and not spec.tests:
            found = adopt(env, spec, namesake)
        elif namesake and not found and not alone:
            found = reuse_namesake(env, spec, namesake)
        if found:
            if step.name not in ("", *found.names):
                env.listener(Notice(f"{found.id} already does what {step.name} should."))
            return found
        holder = step.name and (namesake or latest(self._store, step.name))
        if holder and self._specs.insists_on(step.name):
            clash = self._clash(holder, spec)
            if alone:
                raise clash
            return Failure(step.label, clash.message, clash.hint)
        return offer_similar(env, spec) if alone else None

    def _by_hand(self, component: Component) -> bool:
        """Whether a person stored it after this run was first tried."""
        tried = self._run.status != "queued"
        return tried and not component.model and component.created_at >= self._run.created_at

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

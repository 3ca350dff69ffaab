"""Which tests run at which step: each at the first where all of its names exist."""

from collections.abc import Callable, Collection, Mapping, Sequence

from ...registry.component import Component
from ...registry.suites.testfile import TestFile, aliased
from .plan import Plan, PlanStep


def due_at(
    step: PlanStep,
    plan: Plan,
    files: Sequence[TestFile],
    made: Mapping[str, Component] | None = None,
    without: Collection[str] = (),
    beneath: Callable[[frozenset[str]], Collection[str]] = frozenset,
) -> tuple[TestFile, ...]:
    """The tests that can first run at this step, less those that need a name in `without`.

    `beneath` gives some names with all that they stand on, where the plan does not say.
    """
    due = _picked(
        files, lambda needs: _last_needed(beneath(needs), plan) == step and needs.isdisjoint(without)
    )
    alias = {name: stored for name, stored in aliases(made or {}).items() if name != step.name}
    return tuple(aliased(file, alias) for file in due)


def waiting(step: PlanStep, plan: Plan, files: Sequence[TestFile]) -> tuple[TestFile, ...]:
    """The tests that use the step, but must wait for a later one."""
    return _picked(files, lambda needs: step.name in needs and _last_needed(needs, plan) != step)


def _last_needed(needs: Collection[str], plan: Plan) -> PlanStep:
    return next((step for step in reversed(plan.steps) if step.name in needs), plan.steps[-1])


def _picked(files: Sequence[TestFile], belongs: Callable[[frozenset[str]], bool]) -> tuple[TestFile, ...]:
    picks = [(file, [test for test, needs in file.tests.items() if belongs(needs)]) for file in files]
    return tuple(file.only(tests) for file, tests in picks if tests)


def aliases(made: Mapping[str, Component]) -> dict[str, str]:
    """The steps that were stored under another name than their own."""
    return {name: component.name for name, component in made.items() if name not in component.names}

"""Why a step has failed, and what is likely to cure it."""

from ..results import Failure
from .candidates import Attempt, Candidates
from .spec import StepSpec

_MORE = "try harder with --effort high, or use a larger model with --model."


def is_blocked(pool: Candidates) -> bool:
    """Whether the sandbox has twice kept all testing from happening, which no further reply will change."""
    blocked = [each for each in pool.all if any(case.error == "sandbox" for case in each.user_failures)]
    only_unable = bool(pool.unable) and not pool.model_tests and not pool.given
    return len(blocked) > 1 or (only_unable and len(pool.all) > 1)


def failure(spec: StepSpec, pool: Candidates, last: Attempt) -> Failure:
    best = pool.best()
    name = spec.names[0] if spec.names else best.draft.name if best else spec.label
    if best is None:
        roomy = "Raise the `context` setting, or ask for less at once."
        return Failure(
            name, last.problem, roomy if last.ending == "length" else f"Say more in the task, {_MORE}"
        )
    unable = [case for case in (*best.user_failures, *pool.unable.values()) if case.error == "sandbox"]
    if unable and not best.model_failures:
        hint = (
            "The sandbox allows no process and no network. Give --tests that put a stand-in in their place."
        )
        return Failure(name, f"Its tests cannot run here.\n{unable[0].report}", hint, best.draft.source_code)
    if best.hint:
        hint = best.hint
    elif pool.given:
        hint = f"Say more in the task, {_MORE}"
    else:
        hint = f"The model's own tests may be what is wrong. Give --example or --tests, {_MORE}"
    return Failure(name, best.report or last.problem, hint, best.draft.source_code)

"""Why a step has failed, and what is likely to cure it."""

from dataclasses import replace

from ...registry.errors import Advice
from ..results import Failure
from .candidates import Attempt, Candidates
from .spec import StepSpec

_MORE = "try harder with --effort high, or use a larger model with --model."
_HARDER = (Advice("try_harder"), Advice("larger_model"))


def is_blocked(pool: Candidates) -> bool:
    """Whether the sandbox has twice kept all testing from happening, which no further reply will change."""
    blocked = [each for each in pool.all if any(case.error == "sandbox" for case in each.user_failures)]
    only_unable = bool(pool.unable) and not pool.model_tests and not pool.given
    return len(blocked) > 1 or (only_unable and len(pool.all) > 1)


def failure(spec: StepSpec, pool: Candidates, last: Attempt) -> Failure:
    best = pool.best()
    if best and not (best.report or last.problem):
        # The tests that it failed were forgotten when the verifier refused another candidate.
        best = next((each for each in reversed(pool.all) if each.refusal), best)
    name = spec.names[0] if spec.names else best.draft.name if best else spec.label
    if best is None and last.ending == "length":
        hint = "Raise the `context` setting, or ask for less at once."
        return Failure(name, last.problem, hint, advice=(Advice("more_context"),))
    if best is None:
        return Failure(
            name, last.problem, f"Say more in the task, {_MORE}", advice=(Advice("say_more"), *_HARDER)
        )
    failed = Failure(name, best.report or last.problem, best.hint, best.draft.source_code, best.advice)
    unable = [case for case in (*best.user_failures, *pool.unable.values()) if case.error == "sandbox"]
    if unable and not best.model_failures:
        hint = (
            "The sandbox allows no process and no network. Give --tests that put a stand-in in their place."
        )
        reason = f"Its tests cannot run here.\n{unable[0].report}"
        return replace(failed, reason=reason, hint=hint, advice=(Advice("give_tests"),))
    if best.hint and not best.user_failures and (best.refusal or not best.model_failures):
        return failed
    if pool.given and not best.model_failures:
        hint, advice = f"Say more in the task, {_MORE}", [Advice("say_more"), *_HARDER]
    else:
        give = "Give five examples or more" if pool.given else "Give --example or --tests"
        hint = f"The model's own tests may be what is wrong. {give}, {_MORE}"
        advice = [Advice("give_tests"), *_HARDER]
    called = {pin.name for pin in best.draft.pins}
    for helper in spec.needed:
        if helper.key in called and helper.kind == "function" and helper.evidence == "self-tested":
            hint += (
                f"\nOnly a model has tested {helper.key}. If that is at fault: toolcrib change {helper.key}"
            )
            advice.append(Advice("change", (helper.key,)))
    return replace(failed, hint=hint, advice=tuple(advice))

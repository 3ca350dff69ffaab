"""A run from start to end: its plan, its steps, and the status that it is left in however it ends."""

import threading
from functools import partial
from typing import Any

from ...engine import events
from ...engine.generate.budget import Budget
from ...engine.generate.environment import StepEnvironment
from ...engine.models.client import Cancelled, ModelClient
from ...engine.results import Failure, Result
from ...registry.errors import DatabaseError, ModelError
from ...registry.store.runs import Run
from ..plans.plan import Plan, plan_from_json
from ..plans.request import Request
from ..services import Services
from .event_log import recording
from .ownership import claim
from .scheduler import Scheduler
from .specs import StepSpecs


def queue(services: Services, request: Request, plan: Plan | None) -> int:
    """Records a run. Raises InputError, without calling a model, for whatever is wrong with the request."""
    StepSpecs(services.finder, services.verifier, request, plan)
    stored = request.to_json() | {"plan": plan and plan.to_json()}
    return services.store.runs.start(request.task, stored, status="queued")


def carry_out(services: Services, number: int, *, force: bool = False, replan: bool = False) -> Result:
    """Takes the run for this process, and does its unfinished steps."""
    runs = services.store.runs
    run = runs.get(number)
    claim(runs, run, force=force)
    tell = recording(runs, run.id, services.listener)

    def end(status: str, result: dict[str, Any]) -> None:
        tell(events.RunEnded(run.id, status))
        runs.update(run.id, status=status, result=result)

    try:
        if run.status == "cancelled":
            runs.request_cancel(run.id, undo=True)
        runs.update(run.id, status="running")
        tell(events.RunStarted(run.id, run.task))
        result = _build(services, run, tell, replan)
    except Cancelled:
        result = Result(failures=(Failure(f"run {run.id}", "It was cancelled."),), run=run.id)
        end("cancelled", result.to_json())
        return result
    except DatabaseError:
        raise
    except Exception as error:
        if isinstance(error, ModelError):
            services.forget_models()
        end("error", Result(run=run.id).to_json() | {"error": str(error)})
        raise
    except BaseException:
        end("interrupted", Result(run=run.id).to_json())
        raise
    end("done" if result.ok else "failed", result.to_json())
    return result


def _build(services: Services, run: Run, tell: events.Listener, replan: bool) -> Result:
    runs, settings, stop = services.store.runs, services.settings, threading.Event()

    def cancelled() -> bool:
        return stop.is_set() or runs.get(run.id).cancel_requested

    request, stored = Request.from_json(run.request), run.plan or run.request.get("plan")
    names = dict.fromkeys(["", settings.fallback_model])
    env = StepEnvironment(
        finder=services.finder,
        verifier=services.verifier,
        clients=tuple(ModelClient(partial(services.model, name), tell, cancelled) for name in names),
        budget=Budget.of(settings),
        listener=tell,
        run=run.id,
        choose=services.choose,
        new=request.new,
        retire=request.retire,
    )
    plan = plan_from_json(stored) if stored else None
    specs = StepSpecs(env.finder, env.verifier, request, plan)
    plan = specs.arranged(plan) if plan else specs.plan(env.clients[0])
    runs.update(run.id, plan=plan.to_json())
    return Scheduler(env, specs, run, plan, stop, replan=replan).carry_out(settings.parallel)

"""A run from start to end: its plan, its steps, and the status that it is left in however it ends."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from ...engine import events
from ...engine.config.settings import Settings
from ...engine.generate.environment import Choose, StepEnvironment
from ...engine.generate.spec import Budget
from ...engine.models import Model
from ...engine.models.client import Cancelled, ModelClient
from ...engine.results import Failure, Result
from ...engine.retrieval.finder import Finder
from ...engine.verifier import Verifier
from ...registry.errors import DatabaseError
from ...registry.store.runs import Run
from ..plans.plan import plan_from_json
from ..plans.request import Request
from .event_log import recording
from .scheduler import Scheduler
from .specs import StepSpecs


def carry_out(
    run: Run,
    finder: Finder,
    verifier: Verifier,
    models: Sequence[Callable[[], Model]],
    settings: Settings,
    listener: events.Listener,
    choose: Choose | None,
    *,
    replan: bool,
) -> Result:
    runs, stop = finder.store.runs, threading.Event()
    tell = recording(runs, run.id, listener)

    def cancelled() -> bool:
        return stop.is_set() or runs.get(run.id).cancel_requested

    def end(status: str, result: dict[str, Any]) -> None:
        tell(events.RunEnded(run.id, status))
        runs.update(run.id, status=status, result=result)

    try:
        if run.status == "cancelled":
            runs.request_cancel(run.id, undo=True)
        runs.update(run.id, status="running")
        tell(events.RunStarted(run.id, run.task))
        request, stored = Request.from_json(run.request), run.plan or run.request.get("plan")
        plan = plan_from_json(stored) if stored else None
        specs = StepSpecs(finder, verifier, request, plan)
        clients = tuple(ModelClient(model, tell, cancelled) for model in models)
        plan = specs.arranged(plan) if plan else specs.plan(clients[0])
        runs.update(run.id, plan=plan.to_json())
        budget = Budget.of(settings)
        env = StepEnvironment(
            finder, verifier, clients, budget, tell, run.id, choose, request.new, request.retire
        )
        result = Scheduler(env, specs, run, plan, stop, replan=replan).carry_out(settings.parallel)
    except Cancelled:
        result = Result(failures=(Failure(f"run {run.id}", "It was cancelled."),), run=run.id)
        end("cancelled", result.to_json())
        return result
    except DatabaseError:
        raise
    except BaseException as error:
        status = "error" if isinstance(error, Exception) else "interrupted"
        end(status, Result(run=run.id).to_json() | ({"error": str(error)} if status == "error" else {}))
        raise
    end("done" if result.ok else "failed", result.to_json())
    return result

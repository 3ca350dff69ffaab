"""A run from start to end: its plan, its steps, and the status that it is left in however it ends."""

import contextlib
import threading
import time
import uuid
from dataclasses import asdict, replace
from functools import partial
from typing import Any, cast

from ...engine import events
from ...engine.generate.budget import Budget
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.reuse import find_fitting
from ...engine.models.client import Cancelled, ModelClient
from ...engine.results import Failure, Outcome, Result, delivered
from ...registry.component import Component
from ...registry.errors import (
    Advice,
    ConflictError,
    DatabaseError,
    InputError,
    ModelError,
    NotFoundError,
    ToolcribError,
)
from ...registry.store.runs import Run, Runs
from ...registry.store.store import Store
from ...registry.suites.examples import bare_calls
from ..change.proposal import Proposal, accept, as_kept, kept_with
from ..change.propose import Proposer
from ..change.target import Target
from ..plans.plan import Plan, plan_from_json
from ..plans.request import Request
from ..services import Services
from ..testing import cover_stored
from .event_log import recording
from .ownership import as_it_is, claim
from .scheduler import Scheduler
from .specs import StepSpecs

_TICK_SECONDS = 2.0


def queue(services: Services, request: Request, plan: Plan | None) -> int:
    """Records a run. Raises InputError, without calling a model, for whatever is wrong with the request."""
    if request.change:
        _read_target(services, request, plan)
    else:
        StepSpecs(services.finder, services.verifier, request, plan)
    stored = request.to_json() | {"plan": plan and plan.to_json()}
    return services.store.runs.start(request.task, stored, status="queued")


def list_fitting(services: Services, request: Request) -> list[Component]:
    """The stored components of other names that pass the tests of a request for one component."""
    if request.change or request.new or request.reuse or request.planning == "given":
        return []
    specs = StepSpecs(services.finder, services.verifier, request, None)
    plan = specs.one_step()
    return find_fitting(services.finder, services.verifier, specs.spec(plan.steps[0], plan, {}))


def _read_target(services: Services, request: Request, stub: Plan | None) -> Target:
    if stub is None:
        return Target(services.store, services.verifier, request)
    # The stub may use the packages that its stored version was given.
    requirements = Target(services.store, services.verifier, request, ()).requirements
    specs = StepSpecs(services.finder, services.verifier, replace(request, requirements=requirements), stub)
    return Target(services.store, services.verifier, request, specs.tests)


def requeue(store: Store, number: int, *, harder: bool) -> int:
    """A run's request is part of its history, so trying harder is a new run with the same finished steps."""
    runs = store.runs
    run = as_it_is(runs.get(number))
    if run.status not in ("failed", "cancelled", "interrupted", "error"):
        raise ConflictError(f"Run {number} is {run.status}, so there is nothing to resume.")
    if not harder:
        runs.request_cancel(number, undo=True)
        # A queue takes each entry once, so it must be able to tell this turn from the earlier ones.
        turn = {"turn": uuid.uuid4().hex}
        runs.update(number, status="queued", result=_so_far(store, number).to_json() | turn)
        return number
    # It is not marked as queued before it is whole, or a worker might begin it.
    again = runs.start(run.task, run.request | {"effort": "high"}, status="interrupted")
    for step, (outcome, component_id) in run.steps.items():
        runs.finish_step(again, step, outcome, component_id)
    runs.update(again, status="queued", plan=run.plan)
    return again


def carry_out(
    services: Services, number: int, *, force: bool = False, replan: bool = False, revive: bool = True
) -> Result:
    """Takes the run for this process, and does its unfinished steps. `revive` undoes a cancellation."""
    runs = services.store.runs
    run = runs.get(number)
    if run.status in ("proposed", "done") and "kept" in (run.result or {}):
        return kept_with(services.store, run.id)
    claim(runs, run, force=force)
    tell = recording(runs, run.id, _ticking(runs, run.id, services.listener))

    def end(status: str, result: dict[str, Any]) -> None:
        tell(events.RunEnded(run.id, status))
        runs.update(run.id, status=status, result=result)

    try:
        if run.status == "cancelled" and revive:
            runs.request_cancel(run.id, undo=True)
        runs.update(run.id, status="running")
        if runs.get(run.id).cancel_requested:
            raise Cancelled
        tell(events.RunStarted(run.id, run.task))
        result = _build(services, run, tell, replan)
    except Cancelled:
        result = replace(
            _so_far(services.store, run.id), failures=(Failure(f"run {run.id}", "It was cancelled."),)
        )
        end("cancelled", result.to_json())
        return result
    except DatabaseError:
        raise
    except Exception as error:
        if isinstance(error, ModelError):
            services.forget_models()
        if isinstance(error, ModelError) or (isinstance(error, InputError) and services.settings.frozen):
            _name_fitting(services, run, error)
        advice = [asdict(each) for each in error.advice] if isinstance(error, ToolcribError) else []
        hint = error.hint if isinstance(error, ToolcribError) else ""
        why = {"error": str(error), "hint": hint, "advice": advice}
        end("error", _so_far(services.store, run.id).to_json() | why)
        raise
    except BaseException:
        end("interrupted", _so_far(services.store, run.id).to_json())
        raise
    if isinstance(result, Proposal) and result.revisions:
        end("proposed", as_kept(result))
        waits = result.waits or Request.from_json(run.request).dry_run
        return result if waits else accept(services.store, run.id, ())
    end("done" if result.ok else "failed", result.to_json())
    return result


def _name_fitting(services: Services, run: Run, error: ToolcribError) -> None:
    """With no model to confirm that stored code does the task, the user can."""
    with contextlib.suppress(ToolcribError):
        if fitting := list_fitting(services, Request.from_json(run.request)):
            first = fitting[0]
            error.message += f" The stored {first.id}, `{first.signature}`, passes your tests."
            error.hint += f"\nIf it is what you want, build again with --reuse {first.key}."
            error.advice += (Advice("reuse", (first.key,)),)


def _ticking(runs: Runs, run: int, listener: events.Listener) -> events.Listener:
    """Stores a slow reply's count of tokens now and then, for those who watch from another process."""
    stored_at, stored_tokens = time.monotonic(), 0

    def tick(event: events.Event) -> None:
        nonlocal stored_at, stored_tokens
        if isinstance(event, events.Writing):
            is_due = event.tokens != stored_tokens and time.monotonic() - stored_at >= _TICK_SECONDS
            if is_due and event.tokens:
                runs.add_event(run, type(event).__name__, asdict(event))
            if is_due or not event.tokens:
                stored_at, stored_tokens = time.monotonic(), event.tokens
        listener(event)

    return tick


def _so_far(store: Store, run: int) -> Result:
    """What the finished steps of a run that has stopped have stored."""
    made = []
    for outcome, component_id in store.runs.get(run).steps.values():
        with contextlib.suppress(NotFoundError):  # It has been pruned since.
            made.append(delivered(store.get(component_id), cast(Outcome, outcome)))
    return Result(tuple(made), run=run)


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
        budget=Budget.of(replace(settings, effort=request.effort or settings.effort)),
        listener=tell,
        run=run.id,
        choose=services.choose,
        new=request.new,
        style=settings.style,
    )
    if ref := run.request.get("cover"):
        client = env.clients[0] if run.request["use_model"] and not settings.frozen else None
        return replace(cover_stored(services, ref, client, cancelled=cancelled), run=run.id)
    plan = plan_from_json(stored) if stored else None
    for example in bare_calls(request.examples):
        tell(
            events.Notice(
                f"The example {example} checks no value: any true result passes. Add == and the result."
            )
        )
    if request.change:
        stub = plan if request.planning == "given" else None
        return Proposer(env, run, request, _read_target(services, request, stub)).propose()
    specs = StepSpecs(env.finder, env.verifier, request, plan)
    return Scheduler(env, specs, run, plan, stop, services.edit_plan).carry_out(settings.parallel, replan)

"""The runs, and one run's page: live while it works, then its result, its proposal or why it stopped."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from ..planner import Toolcrib
from ..registry.errors import InputError, ToolcribError
from ..registry.store.runs import Run
from . import answers
from .answers import ACTIVE
from .labels import label_components
from .list_pages import PAGE, module_ref
from .rendering import page
from .service import Served, Service, status_of
from .timeline import Timeline

router = APIRouter(prefix="/runs")


@router.get("")
def runs(service: Served, before: int | None = None, seen: str = "") -> Response:
    found, following = answers.list_runs(service.crib, None, before, PAGE)
    active = any(each.status in ACTIVE for each in found)
    stamp = f"{found[0].id}:{''.join(each.status[0] for each in found)}" if active else ""
    if stamp and seen == stamp:
        return Response(status_code=204)
    shown = [_describe(service.crib, each) for each in found]
    return page(service, "runs", runs=shown, before=before, more=following, stamp=stamp)


@router.get("/{number}")
def run(service: Served, number: int, seen: str = "") -> Response:
    """Until the run ends its page carries a stamp. Asking with that as `seen` gives news or nothing."""
    found = service.crib.run(number)
    unchanged = re.fullmatch(rf"{_state(found)}-([0-9]{{1,18}})", seen) if found.status in ACTIVE else None
    if unchanged and not service.crib.events(number, int(unchanged[1])):
        return Response(status_code=204)
    return _page(service, found)


@router.post("/{number}/cancel")
def cancel(service: Served, number: int) -> Response:
    service.crib.cancel(number)
    return RedirectResponse(f"/runs/{number}", 303)


@router.post("/{number}/resume")
def resume(service: Served, number: int, harder: bool = False) -> Response:
    return RedirectResponse(f"/runs/{service.resume(number, harder=harder).id}", 303)


@router.post("/{number}/accept")
def accept(service: Served, number: int, retire: Annotated[list[str] | None, Form()] = None) -> Response:
    try:
        service.crib.accept(number, retire=retire or (), take=False)
    except InputError as error:
        return _page(service, service.crib.run(number), error)
    return RedirectResponse(f"/runs/{number}", 303)


def _state(run: Run) -> str:
    return f"{run.status}-{run.cancel_requested:d}"


def _describe(crib: Toolcrib, run: Run) -> dict[str, Any]:
    """Cancelling a proposal discards it, and the pages say so."""
    is_discarded = run.status == "cancelled" and "kept" in (run.result or {})
    return answers.run_json(crib, run) | ({"status": "discarded"} if is_discarded else {})


def _page(service: Service, run: Run, problem: ToolcribError | None = None) -> Response:
    stored, shown, result = service.crib.events(run.id), _describe(service.crib, run), run.result or {}
    hint = result.get("hint", "")
    error = {"message": shown["error"].removesuffix(hint), "hint": hint, "advice": shown["advice"]}
    refs = _refs(service.crib, shown["components"])
    return page(
        service,
        "run",
        status_of(problem) if problem else 200,
        run=shown,
        asked=run.request,
        error=error,
        labels=label_components(service.crib, [each["id"] for each in shown["components"]]),
        proposal=result.get("proposal") if "kept" in result else None,
        diff=result.get("diff", ""),
        problem=problem,
        refs=refs,
        cancelling=run.cancel_requested,
        timeline=Timeline(stored, run),
        stamp=f"{_state(run)}-{stored[-1][0] if stored else 0}" if run.status in ACTIVE else "",
    )


def _refs(crib: Toolcrib, components: Sequence[dict[str, Any]]) -> list[str]:
    """What a run has made: its module if that is several components, and else their keys."""
    made = [each for each in components if each["outcome"] != "reused"] or components
    modules = {each["module"] for each in made}
    if len(made) > 1 and len(modules) == 1 and made[0]["module"]:
        return [module_ref(crib, made[0]["module"])]
    return [each["id"].partition("@")[0] for each in made]

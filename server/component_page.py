"""A component's page, and what can be done on it: trying a call, settling a doubt, moving dependents."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from ..engine.call.answers import can_be_asked
from ..planner import Toolcrib
from ..registry.component import Component
from ..registry.errors import ConflictError, InputError
from ..registry.versions import forerunner
from . import answers, downloads, graph_svg, trial
from .one_file import one_file
from .rendering import address, link, page
from .service import Refusal, Served, Service, status_of

MOST_DIFFS = 10

Field = Annotated[str, Form()]

router = APIRouter(prefix="/components/{ref}")


@router.get("")
def component(service: Served, ref: str, settled: bool = False) -> Response:
    return _page(service, service.crib.get(ref), settled=settled)


@router.post("")
def try_call(
    service: Served, ref: str, call: Annotated[str, Form(max_length=trial.LONGEST_CALL)] = ""
) -> Response:
    subject = service.crib.get(ref)
    try:
        with service.sandbox_job():
            returned = trial.run(service.crib, subject, call)
    except (InputError, Refusal) as error:
        return _page(service, subject, status_of(error), call=call, call_problem=error)
    return _page(service, subject, call=call.strip(), returned=returned)


@router.post("/settle")
def settle(service: Served, ref: str, doubt: Field = "", answer: Field = "") -> Response:
    subject = service.crib.get(ref)
    try:
        service.settle(subject.id, doubt.replace("\r\n", "\n"), answer)
    except (InputError, Refusal) as error:
        return _page(service, subject, status_of(error), doubt_problem=error, typed={doubt: answer})
    return RedirectResponse(address(link(subject.id), settled=1), 303)


@router.post("/upgrade")
def upgrade(service: Served, ref: str) -> Response:
    subject = service.crib.get(ref)
    with service.sandbox_job():
        result = service.crib.upgrade(subject.key)
    if result.ok:
        return RedirectResponse(f"{link(subject.id)}#graph", 303)
    return _page(service, subject, unmoved=result.failures)


def _page(service: Service, subject: Component, status: int = 200, **news: Any) -> Response:
    crib = service.crib
    versions, dependents = crib.history(subject.key), crib.dependents(subject.id)
    try:
        closure, clash = crib.closure(subject.id), None
    except ConflictError as error:
        closure, clash = [subject], error
    return page(
        service,
        "component",
        status,
        component=subject,
        versions=versions[::-1],
        newest=next((each for each in reversed(versions) if not each.yanked), subject),
        diffs=_diffs(crib, subject, versions),
        dependents=dependents,
        behind=[each for each in dependents if subject.id not in each.dependencies],
        below=[each for each in closure if each.key != subject.key],
        clash=clash,
        requirements=answers.requirements_of(closure),
        whole=one_file(closure) if subject.pins and not clash else "",
        picture=graph_svg.draw(subject, dependents, crib.get),
        askable=[each for each in subject.doubts if can_be_asked(each.call, each.answer)],
        package=downloads.proposed_package(crib, [subject.id]),
        suggestion=trial.suggestion(subject),
        **news,
    )


def _diffs(
    crib: Toolcrib, subject: Component, versions: Sequence[Component]
) -> dict[str, tuple[Component, str]]:
    """For the versions near `subject`: the one that each was made from, and what has changed since."""
    at = [each.id for each in versions].index(subject.id)
    diffs = {}
    for place in range(max(0, at - MOST_DIFFS // 2), min(len(versions), at + MOST_DIFFS // 2 + 1)):
        new = versions[place]
        if old := forerunner(new, versions):
            diffs[new.id] = old, crib.diff(old.id, new.id)
    return diffs

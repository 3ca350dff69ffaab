"""A component's page, and what can be done on it: try a call, settle a doubt, rename, compare and more."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from ..engine.call.answers import can_be_asked
from ..planner import Proposal, Toolcrib
from ..registry.component import Component
from ..registry.errors import ConflictError, InputError, ToolcribError
from ..registry.versions import forerunner, major, number
from . import answers, downloads, graph_svg, trial
from .labels import label_components
from .one_file import one_file
from .rendering import address, link, page, redirect_back
from .service import Refusal, Served, Service, status_of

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
            returned = trial.evaluate_call(service.crib, subject, call)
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
def upgrade(service: Served, ref: str, back: Field = "") -> Response:
    subject = service.crib.get(ref)
    with service.sandbox_job():
        result = service.crib.upgrade(subject.id)
    if result.ok:
        return redirect_back(back, f"{link(subject.id)}#graph")
    return _page(service, subject, failures=result.failures)


@router.post("/rename")
def rename(service: Served, ref: str, name: Field = "") -> Response:
    return _propose(service, ref, lambda key: service.crib.rename(key, name.strip(), dry_run=True), name=name)


@router.post("/remove")
def remove(service: Served, ref: str) -> Response:
    return _propose(service, ref, lambda key: service.crib.remove(key, dry_run=True))


@router.post("/test")
def write_tests(service: Served, ref: str, model: bool = True) -> Response:
    run = service.queue(service.crib.submit_tests, ref=ref, use_model=model)
    return RedirectResponse(f"/runs/{run.id}", 303)


@router.get("/compare")
def compare(service: Served, ref: str, old: str, new: str) -> Response:
    crib, values = service.crib, dict[str, Any]()
    before, after = crib.get(old), crib.get(new)
    try:
        # Across a rename, no call can be made on both.
        with service.sandbox_job():
            values["comparison"] = before.name == after.name and crib.compare(before.id, after.id)
    except ToolcribError as error:
        values["problem"] = error
    versions = crib.history(crib.get(ref).key)[::-1]
    diff = crib.diff(before.id, after.id)
    return page(service, "compare", old=before, new=after, versions=versions, diff=diff, **values)


def _propose(service: Service, ref: str, propose: Callable[[str], Proposal], **typed: str) -> Response:
    subject = service.crib.get(ref)
    try:
        with service.sandbox_job():
            proposal = propose(subject.key)
    except (InputError, Refusal) as error:
        return _page(service, subject, status_of(error), problem=error, **typed)
    if proposal.failures:
        return _page(service, subject, 200, failures=proposal.failures, **typed)
    return RedirectResponse(f"/runs/{proposal.run}", 303)


def _page(service: Service, subject: Component, status: int = 200, **news: Any) -> Response:
    crib = service.crib
    history, dependents = crib.history(subject.key), crib.dependents(subject.id)
    versions = [each for each in history if each.key == subject.key]
    try:
        closure, clash = crib.closure(subject.id), None
    except ConflictError as error:
        closure, clash = [subject], error
    picture = graph_svg.draw(subject, dependents, crib.get)
    # The closure hides a yanked pin if another member pins a later version.
    pinned = {id_ for each in closure for id_ in each.dependencies}
    labels = label_components(crib, [*pinned, *(box.component.id for box in picture.boxes)])
    yanked = [crib.get(id_) for id_ in sorted({subject.id, *pinned}) if labels[id_] == "yanked"]
    return page(
        service,
        "component",
        status,
        component=subject,
        versions=history[::-1],
        newest=next((each for each in reversed(versions) if not each.yanked), subject),
        forerunners={each.id: _find_forerunner(each, history) for each in history},
        dependents=dependents,
        behind=[each for each in dependents if subject.id not in each.dependencies],
        movable=_has_pins_to_move(subject, versions, dependents),
        below=[each for each in closure if each.key != subject.key],
        yanked=[each for each in yanked if each.id != subject.id],
        replacements={each.id: _find_replacement(crib, each) for each in yanked},
        clash=clash,
        requirements=answers.list_requirements(closure),
        whole=one_file(closure) if subject.pins and not clash else "",
        picture=picture,
        labels=labels,
        askable=[each for each in subject.doubts if can_be_asked(each.call, each.answer)],
        suggestion=trial.suggest_call(subject),
        back=link(subject.key),
        **downloads.describe_package(crib, downloads.propose_package(crib, [subject.id])),
        **news,
    )


def _find_forerunner(version: Component, history: list[Component]) -> Component | None:
    """The first version under a new name follows the last under the old one."""
    earlier = history[: history.index(version)]
    return forerunner(version, [each for each in earlier if each.key == version.key]) or next(
        reversed(earlier), None
    )


def _has_pins_to_move(subject: Component, versions: list[Component], dependents: list[Component]) -> bool:
    """Whether a dependent pins an earlier version, or a yanked one."""
    worse = {each.id for each in versions if each.yanked or number(each.version) < number(subject.version)}
    return not subject.yanked and any(worse.intersection(each.dependencies) for each in dependents)


def _find_replacement(crib: Toolcrib, yanked: Component) -> Component | None:
    """The best version to move its pins to: the newest of its own major, or else of any."""
    usable = [each for each in crib.history(yanked.key) if not each.yanked and each.evidence != "failing"]
    return max(reversed(usable), key=lambda each: major(each) == major(yanked), default=None)

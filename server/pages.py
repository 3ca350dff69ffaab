"""The web pages. All of them work without scripts, which add only live updates and copy buttons."""

import re
from itertools import pairwise
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from ..registry.component import Evidence, Kind
from ..registry.errors import InputError
from . import answers, graph_svg, guard
from .answers import ACTIVE
from .rendering import page
from .service import Refusal, Served
from .timeline import timeline

PAGE = 30
MOST_DIFFS = 10

router = APIRouter(include_in_schema=False)


class TaskForm(BaseModel):
    task: str = ""
    examples: str = ""
    tests: str = ""
    update: str = ""
    single: bool = False
    new: bool = False


@router.get("/")
def components(
    service: Served,
    q: Annotated[str, Query(max_length=2000)] = "",
    kind: Kind | Literal[""] = "",
    evidence: Evidence | Literal[""] = "",
    after: str = "",
) -> Response:
    found, following = answers.find(service.crib, q, kind or None, evidence or None, after, PAGE)
    more = following and urlencode({"kind": kind, "evidence": evidence, "after": following})
    return page("components", found=found, q=q.strip(), kind=kind, evidence=evidence, after=after, more=more)


@router.get("/components/{ref}")
def component(service: Served, ref: str) -> Response:
    crib = service.crib
    subject = crib.get(ref)
    versions, dependents = crib.history(subject.key), crib.dependents(subject.id)
    at = versions.index(next(each for each in versions if each.id == subject.id))
    nearby = versions[max(0, at - MOST_DIFFS // 2) : at + MOST_DIFFS // 2 + 1]
    return page(
        "component",
        component=subject,
        versions=versions[::-1],
        newest=next((each for each in reversed(versions) if not each.yanked), subject),
        diffs={new.id: (old, crib.diff(old.id, new.id)) for old, new in pairwise(nearby)},
        dependents=dependents,
        picture=graph_svg.draw(subject, dependents, crib.get),
    )


@router.get("/new")
def task_form(service: Served, task: str = "", update: str = "", again: int | None = None) -> Response:
    form = TaskForm(task=task, update=update)
    if again is not None:
        run = service.crib.run(again)
        form = TaskForm(
            task=run.task,
            examples="\n".join(run.request.get("examples", ())),
            tests=run.request.get("tests") or "",
            update=run.request.get("update") or "",
        )
    return page("new", form=form, problem=None)


@router.post("/new")
def submit(service: Served, form: Annotated[TaskForm, Form()]) -> Response:
    task, tests = (text.replace("\r\n", "\n") for text in (form.task, form.tests))
    try:
        run = service.submit(
            task,
            examples=[line.strip() for line in re.split(r"\r?\n", form.examples) if line.strip()],
            tests=tests if tests.strip() else None,
            plan=not form.single,
            update=form.update.strip(),
            new=form.new,
        )
    except (InputError, Refusal) as error:
        return page("new", error.status if isinstance(error, Refusal) else 422, form=form, problem=error)
    return RedirectResponse(f"/runs/{run.id}", 303)


@router.get("/runs")
def runs(service: Served, before: int | None = None, seen: str = "") -> Response:
    found, following = answers.recent(service.crib, None, before, PAGE)
    active = any(each.status in ACTIVE for each in found)
    stamp = f"{found[0].id}:{''.join(each.status[0] for each in found)}" if active else ""
    if stamp and seen == stamp:
        return Response(status_code=204)
    return page("runs", runs=[answers.run_json(each) for each in found], more=following, stamp=stamp)


@router.get("/runs/{number}")
def run(service: Served, number: int, seen: str = "") -> Response:
    """Until the run ends its page carries a stamp. Asking with that as `seen` gives news or nothing."""
    found = service.crib.run(number)
    state = f"{found.status}-{found.cancel_requested:d}"
    unchanged = re.fullmatch(rf"{state}-([0-9]{{1,18}})", seen) if found.status in ACTIVE else None
    if unchanged and not service.crib.events(number, int(unchanged[1])):
        return Response(status_code=204)
    stored = service.crib.events(number)
    steps, notices = timeline(stored, found.status)
    return page(
        "run",
        run=answers.run_json(found),
        asked=found.request,
        cancelling=found.cancel_requested,
        steps=steps,
        notices=notices,
        stamp=f"{state}-{stored[-1][0] if stored else 0}" if found.status in ACTIVE else "",
    )


@router.post("/runs/{number}/cancel")
def cancel(service: Served, number: int) -> Response:
    service.crib.cancel(number)
    return RedirectResponse(f"/runs/{number}", 303)


@router.get("/login")
def login_form(service: Served, to: str = "/") -> Response:
    return page("login", to=to, wrong=False) if service.policy.token else RedirectResponse("/", 303)


@router.post("/login")
def login(
    service: Served, request: Request, token: Annotated[str, Form()] = "", to: Annotated[str, Form()] = "/"
) -> Response:
    if not guard.matches(token.strip(), service.policy.token):
        return page("login", 403, to=to, wrong=True)
    is_ours = re.fullmatch(r"/(?![/\\])[!-~]*", to)
    response = RedirectResponse(to if is_ours else "/", 303)
    response.set_cookie(
        guard.COOKIE,
        guard.session(service.policy.token),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response

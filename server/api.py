"""The JSON API. A route that is here is kept for good."""

import json
import re
import time
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Header, Query, Response, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPBearer

from ..planner import Result, Returned
from ..registry.component import Evidence, Kind
from ..registry.store.runs import Run
from . import answers, downloads, schemas
from .service import Sandboxed, Served, Service

PREFIX = "/api/v1"
POLL = 0.3
KEEP_ALIVE = 15.0

Limit = Annotated[int, Query(ge=1, le=200)]
Refs = Annotated[
    list[str], Query(min_length=1, max_length=100, description="A component or a module. Repeat it.")
]
_BINARY = {"schema": {"type": "string", "format": "binary"}}


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # Escaped, since a test's output may hold a lone surrogate, which UTF-8 cannot carry.
        return json.dumps(content).encode()


# This only describes the scheme; the guard enforces it.
BEARER = Security(HTTPBearer(auto_error=False, description="The server's token."))

router = APIRouter(
    prefix=PREFIX,
    responses={
        "4XX": {"model": schemas.Error, "description": "The request must change, or wait (429)."},
        503: {"model": schemas.Error, "description": "The database or the sandbox failed."},
    },
)


@router.get("/components", response_model=schemas.ComponentPage)
def list_components(
    service: Served,
    q: Annotated[str, Query(max_length=2000)] = "",
    kind: Kind | None = None,
    evidence: Evidence | None = None,
    after: str = "",
    limit: Limit = 50,
    module: str | None = None,
) -> Response:
    """The newest version of each component: by name and in pages, or with `q` the best matches first."""
    filters: dict[str, Any] = {"kind": kind, "evidence": evidence, "module": module}
    found, following = answers.find_components(service.crib, q, limit, after, **filters)
    total = None if q.strip() or after else service.crib.count(**filters)
    return Json({"components": [each.to_json() for each in found], "next": following, "total": total})


@router.get("/modules", response_model=schemas.Modules)
def list_modules(service: Served) -> Response:
    """Their names, and how many components each has."""
    return Json({"modules": service.crib.modules()})


@router.get("/doubts", response_model=schemas.Components)
def list_doubted(service: Served) -> Response:
    """The components that have doubts to settle."""
    return Json({"components": [each.to_json() for each in service.crib.doubted()]})


@router.post("/components", response_model=schemas.Result)
def add_components(service: Served, body: schemas.AddRequest) -> Response:
    """Tests a module and stores it, with a label for each definition. `failures` lists the failed tests."""
    service.check_requirements(body.requirements)
    with service.sandbox_job():
        return _show_result(service.crib.add(**dict(body), author="user"))


@router.get("/components/{ref}", response_model=schemas.FullComponent)
def show_component(service: Served, ref: str) -> Response:
    """`ref` is `name`, `name@1` or `name@1.2.0`."""
    return Json(answers.component_json(service.crib, ref))


@router.post("/components/{ref}/call", response_model=Returned)
def call_component(crib: Sandboxed, ref: str, body: schemas.CallRequest) -> Response:
    """Calls it in the sandbox. An exception that it raises is part of the answer."""
    return Json(crib.call(ref, body.args, body.kwargs).to_json())


@router.get("/components/{ref}/closure", response_model=schemas.Closure)
def show_closure(service: Served, ref: str) -> Response:
    """A component or a module and all that it stands on, dependencies first."""
    closure = service.crib.closure(ref)
    requirements = answers.list_requirements(closure)
    return Json({"components": [each.to_json() for each in closure], "requirements": requirements})


@router.post("/components/{ref}/settle", response_model=schemas.Component)
def settle_doubt(service: Served, ref: str, body: schemas.SettleRequest) -> Response:
    """The answer becomes a test. If the code fails it, the version is `failing` until it is changed."""
    return Json(service.settle(ref, body.doubt, body.answer).to_json())


@router.post("/components/{ref}/upgrade", response_model=schemas.Result)
def upgrade_dependents(crib: Sandboxed, ref: str) -> Response:
    """Carries its newest version through its dependents, with no model."""
    return _show_result(crib.upgrade(ref))


@router.post("/components/{ref}/rename", response_model=schemas.Changed)
def rename_component(crib: Sandboxed, ref: str, body: schemas.RenameRequest) -> Response:
    """Renames or moves it, or a `Class.method`, in its callers and tests too. No model is asked."""
    return Json(crib.rename(ref, body.name, dry_run=body.dry_run).to_json())


@router.post("/components/{ref}/remove", response_model=schemas.Changed)
def remove_component(crib: Sandboxed, ref: str, body: schemas.RemoveRequest) -> Response:
    """Deletes it, or a `Class.method`, with its tests. It is refused while other code uses it."""
    return Json(crib.remove(ref, dry_run=body.dry_run).to_json())


@router.post("/components/{ref}/edit", response_model=schemas.Changed)
def edit_component(crib: Sandboxed, ref: str, body: schemas.EditRequest) -> Response:
    """A change with the caller's code in place of a model's."""
    return Json(crib.edit(ref, **dict(body)).to_json())


@router.post("/components/{ref}/test", response_model=schemas.Run, status_code=202)
def submit_tests(service: Served, ref: str, body: schemas.TestRequest | None = None) -> Response:
    """Queues the writing of tests that record what a component or a module does."""
    run = service.queue(service.crib.submit_tests, ref=ref, use_model=body is None or body.use_model)
    return _show_queued(service, run)


@router.get("/export", response_class=Response, responses={200: {"content": {"application/zip": _BINARY}}})
def download_export(
    service: Served,
    ref: Refs,
    name: Annotated[str, Query(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=64)] = "mytools",
) -> Response:
    """A zip file that holds the package `name`, with these components, their dependencies and tests."""
    return downloads.as_zip(service, ref, name)


@router.get("/wheel", response_class=Response, responses={200: {"content": {"application/zip": _BINARY}}})
def download_wheel(
    service: Served,
    ref: Refs,
    name: Annotated[str, Query(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=64)] = "mytools",
    version: Annotated[str, Query(pattern=r"^[0-9][0-9a-z.+]*$", max_length=32)] = "1.0.0",
) -> Response:
    """A wheel that pip installs. Keep the file name that comes with it."""
    return downloads.as_wheel(service, ref, name, version)


@router.get("/runs", response_model=schemas.RunPage)
def list_runs(
    service: Served, status: schemas.Status | None = None, before: int | None = None, limit: Limit = 50
) -> Response:
    """Newest first."""
    found, following = answers.list_runs(service.crib, status, before, limit)
    return Json({"runs": [answers.run_json(service.crib, run) for run in found], "next": following})


@router.post("/runs", response_model=schemas.Run, status_code=202)
def submit_run(service: Served, body: schemas.RunRequest) -> Response:
    """Queues a task for the model."""
    return _show_queued(service, service.queue(service.crib.submit, **dict(body)))


@router.post("/changes", response_model=schemas.Run, status_code=202)
def submit_change(service: Served, body: schemas.ChangeRequest) -> Response:
    """Queues a change. Its run ends with the status `proposed` while the proposal waits."""
    return _show_queued(service, service.queue(service.crib.submit_change, **dict(body)))


@router.get("/runs/{run}/proposal", response_model=schemas.Proposal)
def show_proposal(service: Served, run: int) -> Response:
    """The new versions, their diff, the calls that will behave differently, and the conflicts."""
    return Json(service.crib.proposal(run).to_json()["proposal"])


@router.post("/runs/{run}/accept", response_model=schemas.Run)
def accept_proposal(service: Served, run: int, body: schemas.AcceptRequest | None = None) -> Response:
    """Stores all of a proposal's versions. To discard it, cancel the run."""
    service.crib.accept(run, retire=body.retire if body else (), take=False)
    return _show_run(service, run)


@router.post("/runs/{run}/resume", response_model=schemas.Run, status_code=202)
def resume_run(service: Served, run: int, body: schemas.ResumeRequest | None = None) -> Response:
    """Queues the unfinished steps of a run that failed, broke or was cancelled."""
    return _show_queued(service, service.resume(run, harder=body is not None and body.harder))


@router.get("/runs/{run}", response_model=schemas.Run)
def show_run(service: Served, run: int) -> Response:
    """Its components and failures are there once it has ended."""
    return _show_run(service, run)


@router.post("/runs/{run}/cancel", response_model=schemas.Run)
def cancel_run(service: Served, run: int) -> Response:
    """A queued run is cancelled at once, a running one in a second or so. Finished steps are kept."""
    service.crib.cancel(run)
    return _show_run(service, run)


@router.get(
    "/runs/{run}/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
def follow_run(service: Served, run: int, last_event_id: Annotated[int, Header(ge=0)] = 0) -> Response:
    """Server-sent events, from the first or from past `Last-Event-ID`. The last is `end`, with the run."""
    service.crib.run(run)
    return StreamingResponse(
        _follow(service, run, last_event_id),
        media_type="text/event-stream",
        headers={"X-Accel-Buffering": "no"},
    )


async def _follow(service: Service, number: int, after: int) -> AsyncIterator[str]:
    spoke = time.monotonic()
    while not service.closing.is_set():
        # The status is read first, so that no event before the end can be missed.
        run = await run_in_threadpool(service.crib.run, number)
        for serial, event in await run_in_threadpool(service.crib.events, number, after):
            kind = re.sub(r"(?<=.)(?=[A-Z])", "_", type(event).__name__).lower()
            yield f"id: {serial}\nevent: {kind}\ndata: {json.dumps(asdict(event))}\n\n"
            after = serial
        if run.status not in answers.ACTIVE:
            ended = await run_in_threadpool(answers.run_json, service.crib, run)
            yield f"event: end\ndata: {json.dumps(ended)}\n\n"
            return
        if time.monotonic() - spoke > KEEP_ALIVE:
            spoke = time.monotonic()
            yield ": waiting\n\n"
        await anyio.sleep(POLL)


def _show_result(result: Result) -> Response:
    return Json({key: value for key, value in result.to_json().items() if key != "run"})


def _show_run(service: Service, run: int) -> Response:
    return Json(answers.run_json(service.crib, service.crib.run(run)))


def _show_queued(service: Service, run: Run) -> Response:
    return Json(answers.run_json(service.crib, run), 202, {"Location": f"{PREFIX}/runs/{run.id}"})

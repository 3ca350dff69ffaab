"""Puts the API and the pages together, and turns errors into answers."""

import re
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ..planner import Toolcrib
from ..registry.errors import ToolcribError
from ..registry.store.runs import Run
from . import api, component_page, downloads, file_page, list_pages, run_pages, sign_in, task_form
from .access import Access
from .guard import Guard
from .rendering import page
from .service import Policy, Refusal, Service, status_of

_ROUTING = {404: "There is nothing at this address.", 405: "This address does not take that method."}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}


def create_app(crib: Toolcrib, policy: Policy, enqueue: Callable[[Run], None]) -> FastAPI:
    app = FastAPI(
        title="toolcrib",
        summary="A registry of verified Python components.",
        version=version("toolcrib"),
        openapi_url=f"{api.PREFIX}/openapi.json",
        # Both load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = Service(crib, policy, enqueue)
    app.state.access = Access(policy.token)
    app.include_router(api.router, dependencies=[api.BEARER])
    for pages in (list_pages, component_page, file_page, task_form, run_pages, downloads, sign_in):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.add_middleware(Guard, access=app.state.access, refuse=_answer)
    for kind in (ToolcribError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
    return app


def _answer(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    path = request.scope["path"]
    # Some HTTP libraries also say that they accept HTML.
    is_browser = (
        "text/html" in request.headers.get("accept", "") and "upgrade-insecure-requests" in request.headers
    )
    if path.startswith("/api/") and not is_browser:
        body: dict[str, object] = {"error": refusal.message, "hint": refusal.hint}
        if refusal.advice:
            body["advice"] = [asdict(each) for each in refusal.advice]
        response = api.Json(body, refusal.status)
    elif refusal.status == 401:
        return RedirectResponse(f"/login?to={quote(_way_back(request))}", 303)
    else:
        response = page(request.app.state.service, "error", refusal.status, refusal=refusal)
    response.headers.update(_HEADERS.get(refusal.status, {}))
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if refusal.status == 405 and (methods := request.app.openapi()["paths"].get(path)):
        # The router names only the methods of the first route that has this path.
        response.headers["Allow"] = ", ".join(sorted(methods)).upper()
    return response


def _way_back(request: Request) -> str:
    """The page that was asked for, or the one whose form was sent."""
    if request.method == "GET":
        return f"{quote(request.scope['path'])}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
    referrer = re.fullmatch(r"https?://[^/]+(/.*)", request.headers.get("referer", ""))
    return referrer[1] if referrer else "/"


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case ToolcribError():
            return Refusal(status_of(error), error.message, error.hint).advising(*error.advice)
        case RequestValidationError():
            faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]]
            return Refusal(422, f"{'; '.join(faults)}.", f"{api.PREFIX}/openapi.json describes the API.")
        case HTTPException():
            return Refusal(error.status_code, _ROUTING.get(error.status_code, error.detail))
        case _:
            return Refusal(500, "This is a fault in toolcrib.", "Report the traceback in the server's log.")

"""Puts the API and the pages together, and turns errors into answers."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ..planner import Toolcrib
from ..registry.errors import ConflictError, InputError, NotFoundError, ToolcribError
from ..registry.store.runs import Run
from . import api, pages
from .guard import Guard
from .rendering import page
from .service import Policy, Refusal, Service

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
    app.include_router(api.router, dependencies=[api.BEARER] if policy.token else [])
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.add_middleware(Guard, token=policy.token, refuse=_answer)
    for kind in (ToolcribError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
    return app


def _answer(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    path = request.scope["path"]
    if path.startswith("/api/"):
        response = api.Json({"error": refusal.message, "hint": refusal.hint}, refusal.status)
    elif refusal.status == 401:
        wanted = f"{quote(path)}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
        return RedirectResponse(f"/login?to={quote(wanted if request.method == 'GET' else '/')}", 303)
    else:
        response = page("error", refusal.status, refusal=refusal)
    response.headers.update(_HEADERS.get(refusal.status, {}))
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if refusal.status == 405 and (methods := request.app.openapi()["paths"].get(path)):
        # The router names only the methods of the first route that has this path.
        response.headers["Allow"] = ", ".join(sorted(methods)).upper()
    return response


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case ToolcribError():
            statuses = ((NotFoundError, 404), (ConflictError, 409), (InputError, 422))
            status = next((status for kind, status in statuses if isinstance(error, kind)), 503)
            return Refusal(status, error.message, error.hint)
        case RequestValidationError():
            faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]]
            return Refusal(422, f"{'; '.join(faults)}.", f"{api.PREFIX}/openapi.json describes the API.")
        case HTTPException():
            return Refusal(error.status_code, _ROUTING.get(error.status_code, error.detail))
        case _:
            return Refusal(500, "This is a fault in toolcrib.", "Report the traceback in the server's log.")

"""Decides who may ask, before any route sees the request."""

from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import Access
from .service import Refusal

MAX_BODY = 1024 * 1024

_TOO_LARGE = f"The request's body is over the limit of {MAX_BODY:,} bytes."
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Otherwise Back would show a page after Sign out.
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access, refuse: Callable[[Request, Refusal], Response]) -> None:
        self._app = app
        self._access = access
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-cache"
            await send(message)

        refusal = await self._stranger(request) or _other_site(request) or _too_large(request)
        await (self._refuse(request, refusal) if refusal else self._app)(scope, counted, hardened)

    async def _stranger(self, request: Request) -> Refusal | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        path = request.scope["path"]
        if (
            path == "/login"
            or path.startswith("/static/")
            or self._access.has_session(request)
            or (scheme.lower() == "bearer" and await self._access.try_token(request, given))
        ):
            return None
        return Refusal(
            401,
            "The token is missing or wrong.",
            "Send `Authorization: Bearer TOKEN`. The server said where its token is when it started.",
        )


def _other_site(request: Request) -> Refusal | None:
    """Another site may link to a page, and do nothing else."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        if site in ("same-origin", "none") or (is_link and not request.scope["path"].startswith("/api/")):
            return None
    elif headers.get("origin") in (None, *(f"{s}://{headers.get('host')}" for s in ("http", "https"))):
        return None
    return Refusal(403, "Requests from other web sites are refused.", "Open this server's own pages.")


def _too_large(request: Request) -> Refusal | None:
    length = request.headers.get("content-length", "")
    return Refusal(413, _TOO_LARGE) if length.isdecimal() and int(length) > MAX_BODY else None

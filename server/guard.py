"""Decides who may ask, before any route sees the request."""

import hmac
import ipaddress
import re
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .service import Refusal

MAX_BODY = 1024 * 1024

_TOO_LARGE = f"The request's body is over the limit of {MAX_BODY:,} bytes."
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def cookie_name(request: Request) -> str:
    """Browsers keep cookies by host alone, so the port in the name keeps two servers apart."""
    port = re.search(r":([0-9]+)\Z", request.headers.get("host", ""))
    return f"toolcrib_session_{port[1]}" if port else "toolcrib_session"


def session(token: str) -> str:
    """A signed-in browser's cookie. Other ports of the host are sent it too, so it is not the token."""
    return hmac.new(token.encode(), b"session", "sha256").hexdigest()


def matches(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class Guard:
    def __init__(self, app: ASGIApp, token: str, refuse: Callable[[Request, Refusal], Response]) -> None:
        self._app = app
        self._token = token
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
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._stranger(request) or _other_site(request) or _too_large(request)
        await (self._refuse(request, refusal) if refusal else self._app)(scope, counted, hardened)

    def _stranger(self, request: Request) -> Refusal | None:
        if not self._token:
            # A web page can point its own name at this machine, but it cannot change the name.
            if is_loopback(re.sub(r":\d+\Z", "", request.headers.get("host", ""))):
                return None
            return Refusal(
                403,
                "This server answers only to localhost.",
                "To reach it by another name, start it with TOOLCRIB_TOKEN set.",
            )
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        path = request.scope["path"]
        if (
            (scheme.lower() == "bearer" and matches(given.strip(), self._token))
            or matches(request.cookies.get(cookie_name(request), ""), session(self._token))
            or path == "/login"
            or path.startswith("/static/")
        ):
            return None
        return Refusal(401, "The token is missing or wrong.", "Send `Authorization: Bearer TOKEN`.")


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

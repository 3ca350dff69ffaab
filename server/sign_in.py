"""Signing a browser in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from .access import Access, cookie_name
from .rendering import page, redirect_back
from .service import Served

router = APIRouter()


@router.get("/login")
async def login_form(service: Served, request: Request, token: str = "", to: str = "/") -> Response:
    """The link that `serve` prints has the token in it."""
    return await login(service, request, token, to) if token else page(service, "login", to=to, wrong=False)


@router.post("/login")
async def login(
    service: Served, request: Request, token: Annotated[str, Form()] = "", to: Annotated[str, Form()] = "/"
) -> Response:
    access: Access = request.app.state.access
    if not await access.try_token(request, token):
        return page(service, "login", 403, to=to, wrong=True)
    response = redirect_back(to)
    response.set_cookie(
        cookie_name(request),
        access.start_session(request),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response


@router.post("/logout")
def logout(request: Request) -> Response:
    request.app.state.access.end_session(request)
    response = RedirectResponse("/login", 303)
    response.delete_cookie(cookie_name(request))
    return response

"""Signing a browser in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from . import guard
from .rendering import page
from .service import Served

router = APIRouter()


@router.get("/login")
def login_form(service: Served, to: str = "/") -> Response:
    return page(service, "login", to=to, wrong=False) if service.policy.token else RedirectResponse("/", 303)


@router.post("/login")
def login(
    service: Served, request: Request, token: Annotated[str, Form()] = "", to: Annotated[str, Form()] = "/"
) -> Response:
    if not guard.matches(token.strip(), service.policy.token):
        return page(service, "login", 403, to=to, wrong=True)
    is_ours = re.fullmatch(r"/(?![/\\])[!-~]*", to)
    response = RedirectResponse(to if is_ours else "/", 303)
    response.set_cookie(
        guard.cookie_name(request),
        guard.session(service.policy.token),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response


@router.post("/logout")
def logout(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    response.delete_cookie(guard.cookie_name(request))
    return response

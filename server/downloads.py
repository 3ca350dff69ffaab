"""Taking components away, as a zip file or a wheel."""

import hashlib
import io
import re
import tempfile
import zipfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel, Field

from ..planner import Toolcrib
from ..registry.errors import InputError, ToolcribError
from ..registry.naming import module_name
from . import answers
from .rendering import page
from .service import Refusal, Served, Service, status_of

MOST_REFS = 100

router = APIRouter()


class Package(BaseModel):
    ref: list[str] = Field([], max_length=MOST_REFS)
    name: str = ""
    version: str = "1.0.0"
    format: Literal["zip", "wheel"] = "zip"


def as_zip(service: Service, refs: Sequence[str], name: str) -> Response:
    archive = io.BytesIO()
    with service.sandbox_job(), tempfile.TemporaryDirectory() as folder:
        service.crib.export(*refs, to=Path(folder, name))
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
            for path in sorted(Path(folder, name).rglob("*")):
                files.write(path, path.relative_to(folder))
    return _attachment(archive.getvalue(), f"{name}.zip")


def as_wheel(service: Service, refs: Sequence[str], name: str, version: str) -> Response:
    with service.sandbox_job(), tempfile.TemporaryDirectory() as folder:
        wheel = service.crib.wheel(*refs, name=name, to=folder, version=version)
        return _attachment(wheel.read_bytes(), wheel.name)


def _attachment(content: bytes, filename: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return Response(content, media_type="application/zip", headers=headers)


def proposed_package(crib: Toolcrib, refs: list[str]) -> Package:
    """Each selection gets a name of its own, so that two downloads can be installed side by side.

    Several components share no number, so the time stands in: pip then takes a later wheel as newer.
    """
    now = datetime.now(UTC)
    version = f"{now.year}.{now.month}.{now.day}.{now.hour * 100 + now.minute}"
    name = "tools_" + hashlib.sha256(ascii(sorted(refs)).encode()).hexdigest()[:6]
    if len(refs) == 1 and crib.expand(*refs) == refs:
        component = crib.get(refs[0])
        name, version = f"{module_name(component.key).lstrip('_')[:58]}_tools", component.version
    elif len(refs) == 1 and refs[0].isascii():
        name = f"{refs[0].removesuffix('.*').replace('.', '_').lstrip('_')[:58]}_kit"
    return Package(ref=refs, name=name, version=version)


@router.get("/download")
def download_form(
    service: Served, ref: Annotated[list[str] | None, Query(max_length=MOST_REFS)] = None
) -> Response:
    if not ref:
        raise InputError("Nothing is selected.", "Go back, and tick the components to take away.")
    return _form(service, proposed_package(service.crib, ref), None)


@router.post("/download")
def download(service: Served, package: Annotated[Package, Form()]) -> Response:
    try:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", package.name):
            raise InputError(
                f"{package.name[:64]!r} cannot be a package's name.",
                "Use at most 64 ASCII letters, digits and underscores, and begin with a letter.",
            )
        if package.format == "wheel":
            return as_wheel(service, package.ref, package.name, package.version)
        return as_zip(service, package.ref, package.name)
    except (InputError, Refusal) as error:
        return _form(service, package, error)


def _form(service: Service, package: Package, problem: ToolcribError | None) -> Response:
    closure = service.crib.closure(*package.ref)
    status = status_of(problem) if problem else 200
    requirements = answers.requirements_of(closure)
    return page(
        service,
        "download",
        status,
        package=package,
        closure=closure,
        requirements=requirements,
        problem=problem,
    )

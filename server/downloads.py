"""Taking components away, as a zip file or a wheel."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel, Field

from ..planner import Toolcrib
from ..registry.errors import ConflictError, InputError, NotFoundError, ToolcribError
from ..registry.naming import module_name
from . import answers
from .labels import label_components
from .rendering import address, page
from .service import Refusal, Served, Service, status_of

MOST_REFS = 100

router = APIRouter()


class Package(BaseModel):
    ref: list[str] = Field([], max_length=MOST_REFS)
    name: str = ""
    version: str = "1.0.0"
    format: Literal["zip", "wheel"] = "zip"


def as_zip(service: Service, refs: Sequence[str], name: str) -> Response:
    with service.sandbox_job(), tempfile.TemporaryDirectory() as folder:
        service.crib.export(*refs, to=Path(folder, name))
        return _attach(Path(shutil.make_archive(f"{folder}/{name}", "zip", folder, name)))


def as_wheel(service: Service, refs: Sequence[str], name: str, version: str) -> Response:
    with service.sandbox_job(), tempfile.TemporaryDirectory() as folder:
        return _attach(service.crib.wheel(*refs, name=name, to=folder, version=version))


def _attach(file: Path) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.read_bytes(), media_type="application/zip", headers=headers)


def propose_package(crib: Toolcrib, refs: list[str]) -> Package:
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


def describe_package(crib: Toolcrib, package: Package) -> dict[str, Any]:
    """What a form for it shows: the statements that will import it, or why it cannot be made."""
    try:
        _check_name(package.name)
        return {"package": package, "imports": crib.list_imports(*package.ref, name=package.name)}
    except NotFoundError:
        raise
    except InputError as error:
        return {"package": package, "imports": [], "obstacle": error}


@router.get("/download")
def download_form(
    service: Served, ref: Annotated[list[str] | None, Query()] = None, name: str = ""
) -> Response:
    if not ref or len(ref) > MOST_REFS:
        raise InputError(
            f"A download takes 1 to {MOST_REFS} components or modules.",
            "Go back, and tick those that you want.",
        )
    package = propose_package(service.crib, ref)
    return _form(service, package.model_copy(update={"name": name or package.name}), None)


@router.post("/download")
def download(service: Served, package: Annotated[Package, Form()]) -> Response:
    try:
        _check_name(package.name)
        if package.format == "wheel":
            return as_wheel(service, package.ref, package.name, package.version)
        return as_zip(service, package.ref, package.name)
    except (InputError, Refusal) as error:
        return _form(service, package, error)


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise InputError(
            f"{name[:64]!r} cannot be a package's name.",
            "Use at most 64 ASCII letters, digits and underscores, and begin with a letter.",
        )


def _form(service: Service, package: Package, problem: ToolcribError | None) -> Response:
    crib = service.crib
    try:
        members = crib.closure(*package.ref)
    except ConflictError:
        members = [crib.get(ref) for ref in crib.expand(*package.ref)]
    return page(
        service,
        "download",
        status_of(problem) if problem else 200,
        members=members,
        labels=label_components(crib, [each.id for each in members]),
        requirements=answers.list_requirements(members),
        back=address("/download", ref=package.ref),
        **describe_package(crib, package) | ({"obstacle": problem} if problem else {}),
    )

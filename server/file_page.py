"""A module, or the file of one component, as it is written: with evidence, and the lines no test reaches."""

from typing import Any

from fastapi import APIRouter, Response

from ..registry.errors import ConflictError, ToolcribError
from .labels import label_components
from .list_pages import PageNumber, Paging, module_ref
from .rendering import link, page
from .service import Served, Service

router = APIRouter()


@router.get("/modules/{module}")
def show_module(service: Served, module: str, seen: str = "", number: PageNumber = 1) -> Response:
    crib, clash = service.crib, None
    try:
        crib.list_imports(f"{module}.*", name="mytools")  # It meets whatever would stop a download.
    except ConflictError as error:
        clash = error
    inner = {name: size for name, size in crib.modules().items() if name.startswith(f"{module}.")}
    values = {"module": module, "ref": module_ref(crib, module), "inner": inner, "clash": clash}
    values["is_current"] = True
    return _page(service, f"{module}.*", f"/modules/{module}", number, bool(seen), values)


@router.get("/components/{ref}/file")
def show_file(service: Served, ref: str, seen: str = "") -> Response:
    id_ = service.crib.get(ref).id
    values = {"module": "", "ref": id_, "inner": {}, "clash": None}
    usable = [each.id for each in service.crib.history(id_.partition("@")[0]) if not each.yanked]
    values["is_current"] = usable[-1:] == [id_]
    return _page(service, id_, f"{link(id_)}/file", 1, bool(seen), values)


def _page(
    service: Service, ref: str, path: str, number: int, trace: bool, values: dict[str, Any]
) -> Response:
    """The tests may be slow, so the page comes at once, and its script asks again to have them traced."""
    files = service.crib.read_files(ref)
    paging, problem = Paging(path, {}, number, len(files)), None
    files = files[paging.start : paging.end]
    untraced = {file.snapshot for file in files} - service.unreached.keys()
    try:
        for snapshot in untraced if trace else ():
            with service.sandbox_job():
                service.unreached[snapshot] = service.crib.find_unreached(snapshot)
    except ToolcribError as error:
        problem = error
    shown = [component for file in files for _, component in file.definitions]
    return page(
        service,
        "file",
        files=files,
        paging=paging,
        labels=label_components(service.crib, [each.id for each in shown]),
        components=shown,
        unreached=service.unreached,
        stamp="untraced" if untraced and not trace else "",
        problem=problem,
        back=path,
        **values,
    )

"""The pages that list components: all of them, search hits, modules, and those with open questions."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from ..planner import Toolcrib
from ..registry.component import Component, Evidence, Kind, is_module_name
from .labels import label_components
from .rendering import address, page
from .service import Served

PAGE = 30
MOST_HITS = 300

PageNumber = Annotated[int, Query(alias="page", ge=1, le=1_000_000)]

router = APIRouter()


@dataclass(frozen=True)
class Paging:
    """Page `number` of the `total` entries that `path` lists for `query`."""

    path: str
    query: dict[str, Any]
    number: int
    total: int

    @property
    def start(self) -> int:
        return (self.number - 1) * PAGE

    @property
    def end(self) -> int:
        return min(self.start + PAGE, self.total)

    def link(self, number: int, after: str = "") -> str:
        return address(self.path, **self.query, page=number, after=after)


def module_ref(crib: Toolcrib, module: str) -> str:
    """A component of the same name would win over the module's bare name."""
    return f"{module}.*" if crib.history(module) else module


@router.get("/")
def components(
    service: Served,
    q: Annotated[str, Query(max_length=2000)] = "",
    kind: Kind | Literal[""] = "",
    evidence: Evidence | Literal[""] = "",
    module: str = "",
    after: str = "",
    number: PageNumber = 1,
) -> Response:
    crib, text = service.crib, q.strip()
    if module:
        crib.expand(f"{module}.*")  # It refuses a module that is not there.
    only: dict[str, Any] = {"kind": kind or None, "evidence": evidence or None, "module": module or None}
    if text:
        hits = crib.search(text, limit=MOST_HITS, **only)
        paging = Paging("/", {"q": text, **only}, number, len(hits))
        found = hits[paging.start : paging.end]
    else:
        paging = Paging("/", only, number, crib.count(**only))
        found = _list_page(crib, only, paging, after)
    return page(
        service,
        "components",
        found=found,
        labels=label_components(crib, [each.id for each in found]),
        modules=_find_modules(crib, text),
        paging=paging,
        is_cut=bool(text) and paging.total == MOST_HITS,
        q=text,
        **only,
    )


def _find_modules(crib: Toolcrib, text: str) -> list[str]:
    names = crib.modules() if is_module_name(text) else ()
    return [name for name in names if f".{text.lower()}." in f".{name.lower()}."][:PAGE]


def _list_page(crib: Toolcrib, only: dict[str, Any], paging: Paging, after: str) -> list[Component]:
    """The link to the next page says where that starts, which saves reading all that comes before it."""
    if after:
        return list(crib.list(after=after, limit=PAGE, **only))
    return list(islice(crib.list(limit=paging.start + PAGE, **only), paging.start, None))


@router.get("/modules")
def modules(service: Served, number: PageNumber = 1) -> Response:
    sizes = list(service.crib.modules().items())
    paging = Paging("/modules", {}, number, len(sizes))
    loose = service.crib.count() - sum(size for _, size in sizes)
    return page(service, "modules", sizes=sizes[paging.start : paging.end], paging=paging, loose=loose)


@router.get("/questions")
def questions(service: Served, number: PageNumber = 1) -> Response:
    doubted = service.crib.doubted()
    paging = Paging("/questions", {}, number, len(doubted))
    return page(service, "questions", found=doubted[paging.start : paging.end], paging=paging)

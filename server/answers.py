"""What the API, the pages and MCP say alike."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

from ..engine.results import Outcome, delivered
from ..planner import Toolcrib
from ..registry.component import Component
from ..registry.errors import NotFoundError
from ..registry.store.runs import Run

ACTIVE = ("queued", "running", "interrupted")
"""The statuses of a run that has not ended."""


def find_components(
    crib: Toolcrib, text: str, limit: int, after: str = "", **filters: Any
) -> tuple[list[Component], str | None]:
    """The best matches of `text`, or without it a page by name; and where the next page starts."""
    if text.strip():
        return crib.search(text, limit=limit, **filters), None
    found = list(crib.list(after=after, limit=limit + 1, **filters))
    return found[:limit], found[limit - 1].key if len(found) > limit else None


def list_runs(
    crib: Toolcrib, status: str | None, before: int | None, limit: int
) -> tuple[list[Run], int | None]:
    found = crib.runs(limit=limit + 1, status=status, before=before)
    return found[:limit], found[limit - 1].id if len(found) > limit else None


def component_json(crib: Toolcrib, ref: str) -> dict[str, Any]:
    component = crib.get(ref)
    return component.to_json(full=True) | {
        "versions": [each.id for each in crib.history(component.key)],
        "dependents": [each.id for each in crib.dependents(component.id)],
    }


def list_requirements(closure: Sequence[Component]) -> list[str]:
    return sorted(set().union(*(member.requirements for member in closure)))


def run_json(crib: Toolcrib, run: Run) -> dict[str, Any]:
    result = run.result or {}
    components = result.get("components", [])
    if run.steps and run.status in ("cancelled", "interrupted"):
        # A process that was killed wrote no result, but its finished steps are on record.
        components = []
        for outcome, id_ in run.steps.values():
            with suppress(NotFoundError):  # It has been pruned since.
                components.append(delivered(crib.get(id_), cast(Outcome, outcome)).to_json())
    return {
        **{key: getattr(run, key) for key in ("id", "task", "status", "created_at", "updated_at")},
        # A result is kept as it was written, perhaps by a release that lacked some of these keys.
        "components": [{"module": "", "doubts": [], "checks": []} | each for each in components],
        "failures": [{"advice": []} | each for each in result.get("failures", [])],
        "skipped": [{"advice": []} | each for each in result.get("skipped", [])],
        "modules": result.get("modules", []),
        "advice": result.get("advice", []) if run.status == "error" else [],
        "error": result.get("error", "") if run.status == "error" else "",
    }

"""Results and errors for a coding agent, who has tools where the user has commands and flags."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ..engine.export.shipping import Shipment
from ..engine.results import Failure, Result
from ..planner import Proposal, Toolcrib
from ..registry.component import Component
from ..registry.errors import Advice, NotFoundError, ToolcribError
from ..registry.versions import major

_ADVICE = {
    "say_more": "Say more exactly what is wanted.",
    "give_tests": "Give `tests` that show what is wanted.",
    "try_harder": "Write the code yourself, and give it to `add` or `change`.",
    "larger_model": "The user can choose another model.",
    "more_context": "Ask for less at once, or write the code yourself and `add` it.",
    "retire": "Keep to the user's tests ({}), or tell the user why they are wrong: only they can retire one.",
    "change": "To mend {}, call `change`.",
    "allow": "Use the standard library, or name the package in `requirements`, if the user has allowed that.",
    "keep_both": "`update` stores the next version. To keep both, give a new `module`.",
    "trust": "Only the user may agree to install {}, with `toolcrib allow`.",
    "upgrade": "Call `upgrade` with {}, or use them apart.",
    "search": "Look for it with `search` or `modules`.",
    "show": "`show` lists the members of {}.",
    "reuse": "`show` {}, and use it if it does the job.",
    "own_name": "It works only under its own name: `export` it to a folder named {}.",
    "download": "Write the code yourself, or ask the user to set up a model: `toolcrib build` offers one.",
    "list_runs": "Give the `run` of an earlier answer.",
}


def error_json(error: ToolcribError) -> dict[str, Any]:
    return {"error": error.message} | _advise(error.hint, error.advice)


def result_json(crib: Toolcrib, result: Result) -> dict[str, Any]:
    failures = {"failures": failures_json(result.failures), "skipped": failures_json(result.skipped)}
    return result.to_json() | failures | {"notes": list(_list_next_steps(crib, result))}


def failures_json(failures: Sequence[Failure]) -> list[dict[str, Any]]:
    return [asdict(each) | _advise(each.hint, each.advice) for each in failures]


def shipment_json(shipment: Shipment, more_notes: Iterable[str] = ()) -> dict[str, Any]:
    found = shipment.to_json() | {"notes": [*shipment.notes, *more_notes], "imports": shipment.imports}
    # The diff would spend the agent's context on code that it need not read.
    return {key: value for key, value in found.items() if key != "diff"}


def list_weaknesses(components: Iterable[Component]) -> Iterator[str]:
    for component in components:
        if component.yanked:
            yield f"{component.id} is yanked."
        if component.evidence == "failing":
            yield f"{component.id} failed when last verified."
        if component.evidence == "untested":
            yield f"{component.id} is reached by no test."
        for doubt in component.doubts:
            yield f"{component.id} has a doubt: {doubt.text}"


def list_outdated(crib: Toolcrib, components: Iterable[Component]) -> Iterator[str]:
    for component in components:
        try:
            newest = crib.get(f"{component.key}@{major(component)}")
        except NotFoundError:  # An export may hold what another registry made.
            continue
        if newest.id != component.id and not newest.yanked:
            yield (
                f"{component.id} is used, though there is {newest.id}. "
                f"Call `upgrade` with {component.key} to move its dependents, and `sync` to move an export."
            )


def _list_next_steps(crib: Toolcrib, result: Result) -> Iterator[str]:
    if isinstance(result, Proposal) and result.diff and not result.accepted:
        tests = ", ".join(dict.fromkeys(conflict.test for conflict in result.conflicts))
        why = f"The new code fails the user's tests ({tests}), which only they can retire. " if tests else ""
        why += "".join(
            f"No example covers {each.call}, whose result changes. " for each in result.unasked[:1]
        )
        yield f"Nothing is stored. {why}Show the user the proposal."
        yield f"They can store it with `toolcrib accept {result.run}`."
    updated = [component for component in result.components if component.outcome == "updated"]
    for component in updated:
        behind = [each.key for each in crib.dependents(component.id) if component.id not in each.dependencies]
        if behind:
            key = component.key
            yield f"Still on an older {key}: {', '.join(behind)}. Call `upgrade` with {key}."
    if updated:
        yield "An earlier export is as it was. Call `sync` on it, or for a new major version `export` again."


def _advise(hint: str, advice: Sequence[Advice]) -> dict[str, Any]:
    """The hint is worded for a terminal, so it is given only where no advice stands for it."""
    worded = [
        asdict(each) | {"text": _ADVICE[each.action].format(", ".join(each.subjects))}
        for each in advice
        if each.action in _ADVICE
    ]
    return {"advice": worded, "hint": "" if worded else hint}

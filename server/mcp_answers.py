"""Results and errors for a coding agent, who has tools where the user has commands and flags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..engine.export.shipping import Shipment
from ..engine.results import Failure, Result
from ..planner import Toolcrib
from ..planner.change.proposal import Proposal
from ..registry.component import Component
from ..registry.errors import Advice, NotFoundError, ToolcribError
from ..registry.versions import major

_ADVICE = {
    "say_more": "Say more exactly what is wanted.",
    "give_tests": "Give `examples` or `tests` that show what is wanted.",
    "try_harder": "Or write the code yourself, and `add` it.",
    "larger_model": "The user can choose another model.",
    "more_context": "Ask for less at once, or write the code yourself and `add` it.",
    "retire": "Keep to the user's tests ({}), or tell the user why they are wrong: only they can retire one.",
    "change": "To mend {}, call `change`, or `add` with `update`.",
    "allow": "Use the standard library, or name {} in `requirements`. "
    "For that the user must have started this server with --allow-requirements.",
    "keep_both": "`update` stores the next version. To keep both, give a new `module`.",
}
_TOOLS_FOR_COMMANDS = {
    r"If you trust that, run (`toolcrib allow .*`) and try again": r"Only the user may agree, with \1",
    r"`toolcrib add \S+ --update`": "`add` with `update`",
    r"`toolcrib list --modules`": "`modules`",
    r"`toolcrib list`": "`modules`",
    r"`toolcrib (?:list|history) ": "`show ",
    r"`toolcrib (search|show|change|upgrade|export|sync)\b": r"`\1",
    r"--(update|module|tests)\b(?: FILE| NAME)?": r"`\1`",
    r"(?:an )?--example\b": "`examples`",
    r"--with\b": "`requirements`",
}
_SENTENCE_WITH_FLAG = re.compile(r"(?:[^.\n]|\.\S)*?(?<![\w-])--[a-z](?:[^.\n]|\.\S)*\.?")


def error_text(error: ToolcribError) -> str:
    return f"{error.message} {_hint(error.hint, error.advice)}".strip()


def result_json(crib: Toolcrib, result: Result) -> dict[str, Any]:
    reworded = replace(result, failures=_reworded(result.failures), skipped=_reworded(result.skipped))
    return reworded.to_json() | {"notes": list(_steps_left(crib, result))}


def shipment_json(shipment: Shipment, more_notes: Iterable[str] = ()) -> dict[str, Any]:
    notes = (*map(_for_tools, shipment.notes), *more_notes)
    found = replace(shipment, notes=notes).to_json()
    # The diff would spend the agent's context on code that it need not read.
    return {key: value for key, value in found.items() if key != "diff"}


def weaknesses(components: Iterable[Component]) -> Iterator[str]:
    for component in components:
        if component.yanked:
            yield f"{component.id} is yanked."
        if component.evidence == "failing":
            yield f"{component.id} failed when last verified."
        if component.evidence == "untested":
            yield f"{component.id} is reached by no test."
        for doubt in component.doubts:
            yield f"{component.id} has a doubt: {doubt.text}"


def outdated(crib: Toolcrib, components: Iterable[Component]) -> Iterator[str]:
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


def _steps_left(crib: Toolcrib, result: Result) -> Iterator[str]:
    if isinstance(result, Proposal) and result.versions and not result.components:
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


def _reworded(failures: Sequence[Failure]) -> tuple[Failure, ...]:
    return tuple(replace(failure, hint=_hint(failure.hint, failure.advice)) for failure in failures)


def _hint(hint: str, advice: Sequence[Advice]) -> str:
    known = [each for each in advice if each.action in _ADVICE]
    return " ".join(_ADVICE[each.action].format(", ".join(each.subjects)) for each in known) or _for_tools(
        hint
    )


def _for_tools(text: str) -> str:
    """For what comes with no advice as data. A remedy that no tool has is the user's."""
    for command, tool in _TOOLS_FOR_COMMANDS.items():
        text = re.sub(command, tool, text)
    return _SENTENCE_WITH_FLAG.sub(" Ask the user, who has more options on the command line.", text).strip()

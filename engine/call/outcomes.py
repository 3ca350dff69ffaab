"""What code answers to a probe, as text that can be compared and shown."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.stdlib import import_for
from .scripts import names_in, split

if TYPE_CHECKING:
    from ..verifier import Verifier
    from ..verifier.results import Value

RAISES = "raises "
LEAVES = "leaves "
VARIES = "varies from call to call"
_FLOAT = re.compile(r"(?<![\w.'\"])\d+\.\d{9,}(e-?\d+)?")


def answers_of(
    verifier: Verifier, closure: Sequence[Component], subject: Component, calls: Sequence[str]
) -> list[str]:
    """For each call its value as source, or "raises" and the error. A procedure "leaves" its arguments so."""
    known = syntax.BUILTINS.union(*(component.names for component in closure))
    prelude = meant_by(subject, closure)

    def prepare(call: str) -> tuple[str, str, str]:
        imports = [import_for(name, call) for name in sorted(names_in(call) - known)]
        watched = watch(subject.name, subject.signature, call) if subject.kind == "function" else call
        return "\n".join([prelude, *imports, ""]), call, watched

    evaluate = partial(verifier.evaluate, closure, quick=True)
    return answer_calls(evaluate, list(map(prepare, calls)), known.__contains__)


def answer_calls(
    evaluate: Callable[[list[str]], list[Value]],
    calls: Sequence[tuple[str, str, str]],
    is_known: Callable[[str], bool],
) -> list[str]:
    """Takes each call with its imports before it, and after it the form that `watch` gives."""
    # Each is made twice, since chance or a global variable may decide its result.
    values = evaluate([imports + watched for imports, _, watched in calls] * 2) if calls else []
    failed = [each for each, value in zip(calls, values, strict=False) if not value.ok and split(each[1])[0]]
    lead_ups = evaluate([f"{imports}{split(call)[0]}; None" for imports, call, _ in failed]) if failed else []
    unreached = {each for each, value in zip(failed, lead_ups, strict=True) if not value.ok}

    def answer(call: tuple[str, str, str], value: Value, again: Value) -> str:
        if value.ok:
            return ("" if call[1] == call[2] else LEAVES) + value.text if value.text == again.text else VARIES
        if call in unreached:
            return f"{RAISES}{value.error} in an earlier step"
        is_foreign = value.error[:1].isupper() and not is_known(value.error)
        return f"{RAISES}{value.error}{' (not stored)' if is_foreign else ''}"

    return list(map(answer, calls, values, values[len(calls) :]))


def meant_by(component: Component, closure: Sequence[Component]) -> str:
    """Import lines after which a name means what it does in the component's own code.

    The sandbox offers the closure's names, among which a namesake may stand for another.
    """
    members = {member.key: member for member in closure}
    meant = {
        name: members[pin.name]
        for pin in component.pins
        if pin.name in members
        for name in pin.exported
        if name in pin.bound
    }
    meant |= dict.fromkeys(component.names, component)
    return "".join(
        f"from {holder.import_name} import {name}\n"
        for name, holder in meant.items()
        if any(name in other.names and other.key != holder.key for other in closure)
    )


def comparable(answer: str) -> str | None:
    """None for any error. Numbers that differ only in their last digits or their type are the same."""
    if answer.startswith(RAISES):
        return None
    rounded = _FLOAT.sub(lambda number: repr(float(f"{float(number[0]):.9g}")), answer)
    return rounded if "'" in rounded else re.sub(r"(?<=\d)\.0\b", "", rounded)


def in_words(answer: str) -> str:
    return answer[:100] if answer.startswith((RAISES, LEAVES, VARIES)) else f"gives {answer[:100]}"


def watch(name: str, signature: str, call: str) -> str:
    """A procedure's call is made to give its arguments, as it leaves them. Any other stays as it is."""
    if not signature.endswith("-> None") or not call.startswith(f"{name}(") or split(call)[0]:
        return call
    return f"(lambda *a, **k: ({name}(*a, **k), [*a, *k.values()])[1]){call.removeprefix(name)}"

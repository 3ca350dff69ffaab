"""What code answers to a probe, as text that can be compared and shown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.stdlib import import_for
from .namesakes import meant_by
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

    def program(script: str) -> str:
        imports = [import_for(name, script) for name in sorted(names_in(script) - known)]
        return "\n".join([prelude, *imports, script])

    def evaluate(scripts: Sequence[str]) -> list[Value]:
        return verifier.evaluate(closure, list(map(program, scripts)), quick=True) if scripts else []

    # Each is made twice, since chance or a global variable may decide its result.
    values = evaluate([_watched(subject, call) for call in calls] * 2)
    failed = [call for call, value in zip(calls, values, strict=False) if not value.ok and split(call)[0]]
    lead_ups = evaluate([f"{split(call)[0]}; None" for call in failed])
    unreached = {call for call, value in zip(failed, lead_ups, strict=True) if not value.ok}

    def answer(call: str, value: Value, again: Value) -> str:
        if value.ok:
            verb = "" if _watched(subject, call) == call else LEAVES
            return verb + value.text if value.text == again.text else VARIES
        if call in unreached:
            return f"{RAISES}{value.error} in an earlier step"
        is_foreign = value.error[:1].isupper() and value.error not in known
        return f"{RAISES}{value.error}{' (not stored)' if is_foreign else ''}"

    return list(map(answer, calls, values, values[len(calls) :]))


def comparable(answer: str) -> str | None:
    """None for any error. Numbers that differ only in their last digits or their type are the same."""
    if answer.startswith(RAISES):
        return None
    rounded = _FLOAT.sub(lambda number: repr(float(f"{float(number[0]):.9g}")), answer)
    return rounded if "'" in rounded else re.sub(r"(?<=\d)\.0\b", "", rounded)


def in_words(answer: str) -> str:
    return answer[:100] if answer.startswith((RAISES, LEAVES, VARIES)) else f"gives {answer[:100]}"


def _watched(subject: Component, call: str) -> str:
    """A procedure's call is made to give its arguments, as it leaves them. Any other stays as it is."""
    name = subject.name
    is_procedure = subject.kind == "function" and subject.signature.endswith("-> None")
    if not is_procedure or not call.startswith(f"{name}(") or split(call)[0]:
        return call
    return f"(lambda *a, **k: ({name}(*a, **k), [*a, *k.values()])[1]){call.removeprefix(name)}"

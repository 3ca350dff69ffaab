"""Fresh calls in the style of those in the tests. Two pieces of code are compared on what they answer."""

from __future__ import annotations

import ast
import contextlib
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.abstract import is_plain
from ...registry.source.signatures import definition
from ...registry.source.stdlib import import_for
from .namesakes import meant_by
from .scripts import names_in, scripts, split
from .variation import Arguments, arguments_of, call_text, one_varied

if TYPE_CHECKING:
    from ..verifier import Verifier
    from ..verifier.results import Value

COUNT = 80
RAISES = "raises "
LEAVES = "leaves "
VARIES = "varies from call to call"
_FLOAT = re.compile(r"(?<![\w.'\"])\d+\.\d{9,}(e-?\d+)?")


def probes(tests: Iterable[str], name: str) -> list[str]:
    """Calls of `name`: those in the tests that can be read, and variations that keep their types."""
    return list(_probes(tuple(tests), name))


def probes_for(subject: Component, tests: Sequence[str]) -> list[str]:
    """All that shows what the subject does. A plain type does nothing, and other classes need scripts."""
    if subject.kind == "function":
        return [*scripts(tests, subject.name, stateful=True), *probes(tests, subject.name)]
    is_active = subject.kind == "type" and not is_plain(definition(subject.source_code, subject.name))
    return scripts(tests, subject.name) if is_active else []


def answers_of(
    verifier: Verifier, closure: Sequence[Component], subject: Component, calls: Sequence[str]
) -> list[str]:
    """For each call its value as source, or "raises" and the error. A procedure "leaves" its arguments so.

    Each is made twice, since chance or a global variable may decide its result.
    """
    is_procedure = subject.kind == "function" and subject.signature.endswith("-> None")
    watch = f"(lambda *a, **k: ({subject.name}(*a, **k), [*a, *k.values()])[1])"
    known = syntax.BUILTINS.union(*(component.names for component in closure))
    prelude = meant_by(subject, closure)

    def is_watched(call: str) -> bool:
        return is_procedure and call.startswith(f"{subject.name}(") and not split(call)[0]

    def program(call: str) -> str:
        imports = [import_for(name, call) for name in sorted(names_in(call) - known)]
        code = watch + call.removeprefix(subject.name) if is_watched(call) else call
        return "\n".join([prelude, *imports, code])

    values = verifier.evaluate(closure, list(map(program, calls)) * 2, quick=True)
    steps = {call: split(call)[0] for call, value in zip(calls, values, strict=False) if not value.ok}
    steps = {call: text for call, text in steps.items() if text}
    tried = (
        verifier.evaluate(closure, [f"{program(text)}; None" for text in steps.values()], quick=True)
        if steps
        else []
    )
    unreached = {call for call, value in zip(steps, tried, strict=True) if not value.ok}

    def answer(call: str, value: Value, again: Value) -> str:
        if value.ok:
            return (LEAVES if is_watched(call) else "") + value.text if value.text == again.text else VARIES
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


def expectations(code: str, name: str) -> Iterator[tuple[ast.Call, ast.expr]]:
    """Each `name(...) == value` that the code asserts."""
    for node in ast.walk(syntax.parse(code)):
        match node:
            case ast.Assert(ast.Compare(left, [ast.Eq() | ast.Is()], [right])) | ast.Call(
                ast.Attribute(attr="assertEqual"), [left, right]
            ):
                for call, value in ((left, right), (right, left)):
                    if isinstance(call, ast.Call) and syntax.called_name(call) == name:
                        yield call, value


@lru_cache(maxsize=16)
def _probes(tests: tuple[str, ...], name: str) -> tuple[str, ...]:
    seeds = [call for code in tests for call in _readable_calls(code, name)]
    if not seeds:
        return ()
    chance = random.Random(0)
    calls = dict.fromkeys(call_text(name, seed) for seed in seeds[: COUNT // 2])
    for _ in range(COUNT * 10):
        calls[call_text(name, one_varied(chance.choice(seeds), seeds, chance))] = None
        if len(calls) >= COUNT:
            break
    return tuple(calls)


def _readable_calls(code: str, name: str) -> Iterator[Arguments]:
    for statement in syntax.parse(code).body:
        variables: dict[str, ast.expr] = {}
        for node in ast.walk(statement):
            match node:
                case ast.Assign([ast.Name(variable)], value):
                    variables.setdefault(variable, value)
                case ast.Call() if syntax.called_name(node) == name and (node.args or node.keywords):
                    with contextlib.suppress(ValueError, TypeError, RecursionError):
                        yield arguments_of(node, variables)

"""Fresh calls in the style of those in the tests. Two pieces of code are compared on what they answer."""

from __future__ import annotations

import ast
import contextlib
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ...registry.component import Component
from ...registry.source import syntax

if TYPE_CHECKING:
    from ..verifier import Verifier

COUNT = 80
RAISES = "raises "
LEAVES = "leaves "
_FLOAT = re.compile(r"(?<![\w.'\"])\d+\.\d{9,}(e-?\d+)?")

Arguments = dict[int | str, Any]


@dataclass(frozen=True)
class _Made:
    """No literal: an object with the `arguments` of its constructor, or an enum's member."""

    name: str
    arguments: Arguments | None = None

    def __repr__(self) -> str:
        return self.name if self.arguments is None else _call(self.name, self.arguments)


def probes(tests: Iterable[str], name: str) -> list[str]:
    """Calls of `name`: those in the tests that can be read, and variations that keep their types."""
    return list(_probes(tuple(tests), name))


def answers_of(
    verifier: Verifier, closure: Sequence[Component], subject: Component, calls: Sequence[str]
) -> list[str]:
    """For each call its value as source, or "raises" and the error. A procedure "leaves" its arguments so."""
    is_procedure = subject.kind == "function" and subject.signature.endswith("-> None")
    expressions = list(calls)
    if is_procedure:
        watch = f"(lambda *a, **k: ({subject.name}(*a, **k), [*a, *k.values()])[1])("
        expressions = [re.sub(rf"^{subject.name}\(", watch, call) for call in calls]
    values = verifier.evaluate(closure, expressions, quick=True)
    return [(LEAVES if is_procedure else "") + v.text if v.ok else RAISES + v.error for v in values]


def comparable(answer: str) -> str | None:
    """None for any error. Numbers that differ only in their last digits or their type are the same."""
    if answer.startswith(RAISES):
        return None
    rounded = _FLOAT.sub(lambda number: repr(float(f"{float(number[0]):.9g}")), answer)
    return rounded if "'" in rounded else re.sub(r"(?<=\d)\.0\b", "", rounded)


def in_words(answer: str) -> str:
    return answer[:100] if answer.startswith((RAISES, LEAVES)) else f"gives {answer[:100]}"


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
    calls = dict.fromkeys(_call(name, seed) for seed in seeds[: COUNT // 2])
    for _ in range(COUNT * 10):
        calls[_call(name, _one_varied(chance.choice(seeds), seeds, chance))] = None
        if len(calls) >= COUNT:
            break
    return tuple(calls)


def _one_varied(original: Arguments, others: Sequence[Arguments], chance: random.Random) -> Arguments:
    arguments = dict(original)
    key = chance.choice(list(arguments))
    peers = [other[key] for other in others if key in other and type(other[key]) is type(arguments[key])]
    for _ in range(chance.randint(1, 3)):
        arguments[key] = _varied(arguments[key], peers, chance)
    return arguments


def _readable_calls(code: str, name: str) -> Iterator[Arguments]:
    for statement in syntax.parse(code).body:
        variables: dict[str, ast.expr] = {}
        for node in ast.walk(statement):
            match node:
                case ast.Assign([ast.Name(variable)], value):
                    variables.setdefault(variable, value)
                case ast.Call() if syntax.called_name(node) == name and (node.args or node.keywords):
                    with contextlib.suppress(ValueError, TypeError, RecursionError):
                        yield _arguments(node, variables)


def _arguments(call: ast.Call, variables: Mapping[str, ast.expr]) -> Arguments:
    given = {**dict(enumerate(call.args)), **{str(word.arg): word.value for word in call.keywords}}
    return {key: _value(node, variables) for key, node in given.items()}


def _value(node: ast.expr, variables: Mapping[str, ast.expr]) -> Any:
    """Raises ValueError for what only running the test could tell."""
    match node:
        case ast.Name(name) if name in variables:
            return _value(variables[name], variables)
        case ast.Call(ast.Name(name)) if name[0].isupper():
            return _Made(name, _arguments(node, variables))
        case ast.Attribute(ast.Name(name)) if name[0].isupper():
            return _Made(ast.unparse(node))
        case ast.List(items):
            return [_value(item, variables) for item in items]
        case ast.Tuple(items):
            return tuple(_value(item, variables) for item in items)
    return ast.literal_eval(node)


def _call(name: str, arguments: Arguments) -> str:
    texts = (repr(value) if isinstance(key, int) else f"{key}={value!r}" for key, value in arguments.items())
    return f"{name}({', '.join(texts)})"


def _varied(value: Any, peers: list[Any], chance: random.Random) -> Any:
    """A value near this one. It is negative, zero or empty only if one of its peers is."""
    if isinstance(value, _Made):
        if not value.arguments:
            return chance.choice([value, *peers])
        alike = [peer.arguments for peer in peers if isinstance(peer, _Made) and peer.name == value.name]
        return _Made(value.name, _one_varied(value.arguments, [each for each in alike if each], chance))
    if isinstance(value, bool):
        return chance.random() < 0.5
    if isinstance(value, int | float):
        numbers = [peer for peer in [value, *peers] if isinstance(peer, int | float)]
        moved = chance.choice(numbers) + chance.choice([-3, -2, -1, 1, 2, 3, 7])
        return type(value)(moved if min(numbers) < 0 else max(moved, min(1, *numbers)))
    if isinstance(value, dict) and value:
        key = chance.choice(list(value))
        return {**value, key: _varied(value[key], list(value.values()), chance)}
    if isinstance(value, str):
        return _varied_text(value, peers, chance)
    return _varied_sequence(value, peers, chance) if isinstance(value, list | tuple) else value


def _varied_text(value: str, peers: list[Any], chance: random.Random) -> str:
    glue = " " if " " in value and chance.random() < 0.7 else ""
    split = [text.split(glue) if glue else list(text) for text in [value, *peers] if isinstance(text, str)]
    return glue.join(_rearranged(split[0], [piece for pieces in split for piece in pieces], chance))


def _varied_sequence(value: list[Any] | tuple[Any, ...], peers: list[Any], chance: random.Random) -> Any:
    stock = [item for peer in [value, *peers] if isinstance(peer, list | tuple) for item in peer]
    items = list(value)
    if items and (isinstance(value, tuple) or chance.random() < 0.4):
        at = chance.randrange(len(items))
        items[at] = _varied(items[at], [item for item in stock if type(item) is type(items[at])], chance)
        return type(value)(items)
    return type(value)(_rearranged(items, stock, chance))


def _rearranged(items: list[Any], stock: list[Any], chance: random.Random) -> list[Any]:
    move = chance.choice(["insert", "insert", "drop", "shuffle"])
    if move == "shuffle":
        return chance.sample(items, len(items))
    at = chance.randint(0, len(items))
    if move == "drop" and len(items) > 1:
        return items[: max(at - 1, 0)] + items[max(at, 1) :]
    return items[:at] + chance.sample(stock, min(1, len(stock))) + items[at:]

"""The arguments of a call in a test, and others near them."""

import ast
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...registry.source.stdlib import import_for

Arguments = dict[int | str, Any]


@dataclass(frozen=True)
class _Made:
    """No literal: an object with the `arguments` of its constructor, or an enum's member."""

    name: str
    arguments: Arguments | None = None

    def __repr__(self) -> str:
        return self.name if self.arguments is None else call_text(self.name, self.arguments)


def is_standard(name: str) -> bool:
    """Whether it makes a value such as a date or a Decimal, for which most arguments are not valid."""
    return bool(import_for(name, "", values_only=True))


def one_varied(original: Arguments, others: Sequence[Arguments], chance: random.Random) -> Arguments:
    arguments = dict(original)
    key = chance.choice(list(arguments))
    peers = [other[key] for other in others if key in other and type(other[key]) is type(arguments[key])]
    for _ in range(chance.randint(1, 3)):
        arguments[key] = varied(arguments[key], peers, chance)
    return arguments


def arguments_of(call: ast.Call, variables: Mapping[str, ast.expr]) -> Arguments:
    given = {**dict(enumerate(call.args)), **{str(word.arg): word.value for word in call.keywords}}
    return {key: _value(node, variables) for key, node in given.items()}


def _value(node: ast.expr, variables: Mapping[str, ast.expr]) -> Any:
    """Raises ValueError for what only running the test could tell."""
    match node:
        case ast.Name(name) if name in variables:
            return _value(variables[name], variables)
        case ast.Call(ast.Name(name)) if name[0].isupper() or is_standard(name):
            return _Made(name, arguments_of(node, variables))
        case ast.Attribute(ast.Name(name)) if name[0].isupper():
            return _Made(ast.unparse(node))
        case ast.List(items):
            return [_value(item, variables) for item in items]
        case ast.Tuple(items):
            return tuple(_value(item, variables) for item in items)
    return ast.literal_eval(node)


def call_text(name: str, arguments: Arguments) -> str:
    texts = (repr(value) if isinstance(key, int) else f"{key}={value!r}" for key, value in arguments.items())
    return f"{name}({', '.join(texts)})"


def varied(value: Any, peers: list[Any], chance: random.Random) -> Any:
    """A value near this one. It is negative, zero or empty only if one of its peers is."""
    if isinstance(value, _Made):
        if not value.arguments or is_standard(value.name):
            return chance.choice([value, *peers])
        alike = [peer.arguments for peer in peers if isinstance(peer, _Made) and peer.name == value.name]
        return _Made(value.name, one_varied(value.arguments, [each for each in alike if each], chance))
    if isinstance(value, bool):
        return chance.random() < 0.5
    if isinstance(value, int | float):
        numbers = [peer for peer in [value, *peers] if isinstance(peer, int | float)]
        moved = chance.choice(numbers) + chance.choice([-3, -2, -1, 1, 2, 3, 7])
        return type(value)(moved if min(numbers) < 0 else max(moved, min(1, *numbers)))
    if isinstance(value, dict) and value:
        key = chance.choice(list(value))
        return {**value, key: varied(value[key], list(value.values()), chance)}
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
        items[at] = varied(items[at], [item for item in stock if type(item) is type(items[at])], chance)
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

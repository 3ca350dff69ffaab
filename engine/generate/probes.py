"""Fresh inputs in the style of those in the tests. Candidates are compared on them."""

import ast
import random
from collections.abc import Iterable
from typing import Any

COUNT = 80


def probes(tests: Iterable[str], name: str) -> list[str]:
    """Calls of `name`: those in the tests with literal arguments, and variations that keep their types."""
    seeds = [call for code in tests for call in _literal_calls(code, name)]
    if not seeds:
        return []
    chance = random.Random(0)
    calls = dict.fromkeys(_call(name, seed) for seed in seeds[: COUNT // 2])
    for _ in range(COUNT * 10):
        arguments = dict(chance.choice(seeds))
        key = chance.choice(list(arguments))
        peers = [seed[key] for seed in seeds if type(seed.get(key)) is type(arguments[key])]
        for _ in range(chance.randint(1, 3)):
            arguments[key] = _varied(arguments[key], peers, chance)
        calls[_call(name, arguments)] = None
        if len(calls) >= COUNT:
            break
    return list(calls)


def _literal_calls(code: str, name: str) -> Iterable[dict[int | str, Any]]:
    for node in ast.walk(ast.parse(code)):
        if (
            isinstance(node, ast.Call)
            and getattr(node.func, "id", "") == name
            and (node.args or node.keywords)
        ):
            given = {**dict(enumerate(node.args)), **{str(word.arg): word.value for word in node.keywords}}
            try:
                yield {key: ast.literal_eval(value) for key, value in given.items()}
            except (ValueError, TypeError):
                continue


def _call(name: str, arguments: dict[int | str, Any]) -> str:
    texts = (repr(value) if isinstance(key, int) else f"{key}={value!r}" for key, value in arguments.items())
    return f"{name}({', '.join(texts)})"


def _varied(value: Any, peers: list[Any], chance: random.Random) -> Any:
    """A value near this one. It is negative, zero or empty only if one of its peers is."""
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
        glue = " " if " " in value and chance.random() < 0.7 else ""
        split = [
            text.split(glue) if glue else list(text) for text in [value, *peers] if isinstance(text, str)
        ]
        return glue.join(_rearranged(split[0], [piece for pieces in split for piece in pieces], chance))
    if isinstance(value, list | tuple):
        stock = [item for peer in [value, *peers] if isinstance(peer, list | tuple) for item in peer]
        items = list(value)
        if items and (isinstance(value, tuple) or chance.random() < 0.4):
            at = chance.randrange(len(items))
            items[at] = _varied(items[at], [item for item in stock if type(item) is type(items[at])], chance)
            return type(value)(items)
        return type(value)(_rearranged(items, stock, chance))
    return value


def _rearranged(items: list[Any], stock: list[Any], chance: random.Random) -> list[Any]:
    move = chance.choice(["insert", "insert", "drop", "shuffle"])
    if move == "shuffle":
        return chance.sample(items, len(items))
    at = chance.randint(0, len(items))
    if move == "drop" and len(items) > 1:
        return items[: max(at - 1, 0)] + items[max(at, 1) :]
    return items[:at] + chance.sample(stock, min(1, len(stock))) + items[at:]

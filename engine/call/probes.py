"""Fresh calls in the style of those in the tests. Two pieces of code are compared on what they answer."""

import ast
import contextlib
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.abstract import is_plain
from ...registry.source.signatures import definition
from .scripts import looks, scripts
from .variation import Arguments, arguments_of, call_text, one_varied

COUNT = 80


def probes(tests: Iterable[str], name: str) -> list[str]:
    """Calls of `name`: those in the tests that can be read, and variations that keep their types."""
    return list(_probes(tuple(tests), name))


def probes_for(subject: Component, tests: Sequence[str]) -> list[str]:
    """All that shows what the subject does. A plain type does nothing, and other classes need scripts."""
    if subject.kind == "function":
        return [*scripts(tests, subject.name, stateful=True), *probes(tests, subject.name)]
    is_active = subject.kind == "type" and not is_plain(definition(subject.source_code, subject.name))
    return scripts(tests, subject.name) if is_active else []


def find_tested_calls(tests: Iterable[str], name: str) -> set[str]:
    """The probes of `name` that these tests make themselves."""
    found = set()
    for code in tests:
        found.update(call_text(name, arguments) for arguments in _readable_calls(code, name))
        for node in ast.walk(syntax.parse(code)):
            if isinstance(node, ast.FunctionDef):
                found.update(look.script for look in looks(node))
            elif isinstance(node, ast.Call | ast.Name):
                found.add(ast.unparse(node))
    return found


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

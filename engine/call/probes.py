"""Fresh calls in the style of those in the tests. Two pieces of code are compared on what they answer."""

import ast
import contextlib
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    body = syntax.parse(code).body
    shared = dict(_list_assigned(node for node in body if isinstance(node, ast.Assign | ast.AnnAssign)))
    for test in (each for top in body for each in (top.body if isinstance(top, ast.ClassDef) else [top])):
        calls = [
            node for node in ast.walk(test) if isinstance(node, ast.Call) and syntax.called_name(node) == name
        ]
        variables = shared | dict(reversed(list(_list_assigned(ast.walk(test)))))
        for row in _list_rows(test, shared) if calls else ():
            for call in (call for call in calls if call.args or call.keywords):
                with contextlib.suppress(ValueError, TypeError, RecursionError):
                    yield arguments_of(call, variables | row)


def _list_assigned(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(variable)], value) | ast.AnnAssign(
                ast.Name(variable), _, ast.expr() as value
            ):
                yield variable, value


def _list_rows(test: ast.stmt, shared: Mapping[str, ast.expr]) -> list[dict[str, ast.expr]]:
    """The values that `pytest.mark.parametrize` gives the test's parameters in each of its runs."""
    rows: list[dict[str, ast.expr]] = [{}]
    for mark in getattr(test, "decorator_list", ()):
        if syntax.called_name(mark) == "parametrize" and len(mark.args) > 1:
            names = re.findall(r"\w+", ast.unparse(mark.args[0]))
            table = shared.get(getattr(mark.args[1], "id", ""), mark.args[1])
            found = []
            for row in getattr(table, "elts", ()):
                is_wrapped = syntax.called_name(row) == "param"
                cells = row.args if is_wrapped else getattr(row, "elts", ()) if names[1:] else [row]
                found.append(dict(zip(names, cells, strict=False)))
            rows = [old | new for old in rows for new in found or [{}]][: COUNT * 2]
    return rows

"""Calls that aim at an edit: the tests' calls, with literals of the old and the new code put into them."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from ...registry.source import syntax
from ...registry.source.syntax import Function

_SEEDS, _LITERALS = 4, 24
_EXAMPLES = {"int": 3, "float": 2.5, "str": "a b", "bool": True, "list": [1, 2], "bytes": b"a"}

Literal = int | float | str


def list_literals(old: Iterable[ast.AST], new: Iterable[ast.AST]) -> list[Literal]:
    """The numbers, with their neighbours, and the texts. Those that are compared or changed come first."""
    sides, compared = [], set()
    for trees in (old, new):
        nodes = [node for tree in trees for node in ast.walk(tree)]
        prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
        sides.append([value for node in nodes if node not in prose for value in _read_literal(node)])
        heads = [node for node in nodes if isinstance(node, ast.Compare | ast.MatchValue)]
        heads += [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys if key]
        compared |= {value for head in heads for node in ast.walk(head) for value in _read_literal(node)}
    changed = set(sides[0]) ^ set(sides[1])
    ranked = sorted(
        dict.fromkeys(chain(*sides)), key=lambda each: (each not in compared) + (each not in changed)
    )
    near = ([each, each - 1, each + 1] if isinstance(each, int) else [each] for each in ranked[:_LITERALS])
    return list(dict.fromkeys(chain(*near)))


def aim_calls(seeds: Sequence[str], definition: ast.stmt, literals: Sequence[Literal]) -> list[str]:
    """Each seed with one literal in place of one of its own, or passed to a parameter that it leaves out."""
    seeds = [*seeds[:_SEEDS]] or list(_invent_call(definition, literals))
    trees = [syntax.parse(seed) for seed in seeds]
    calls = [[each for tree in trees for each in _put(tree, definition, value)] for value in literals]
    # Every literal gets its first turn before any gets a second.
    return list(dict.fromkeys([*seeds, *filter(None, chain(*zip_longest(*calls)))]))


def _read_literal(node: ast.AST) -> list[Literal]:
    value = node.value if isinstance(node, ast.Constant) else None
    is_text = isinstance(value, str) and len(value) <= 30
    return [value] if isinstance(value, Literal) and (is_text or type(value) in (int, float)) else []


def _put(tree: ast.Module, definition: ast.stmt, value: Literal) -> Iterator[str]:
    def write() -> str:
        return "; ".join(map(ast.unparse, tree.body))

    kinds = (int, float) if type(value) is int else (type(value),)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(was := node.value) in kinds:
            for fresh in (value, f"{was}{value}") if isinstance(value, str) else (value,):
                node.value = fresh
                yield write()
            node.value = was
        elif isinstance(node, ast.Call) and isinstance(definition, Function):
            passed = {word.arg for word in node.keywords}
            for each in syntax.parameters(definition.args)[len(node.args) :]:
                default = each.default.value if isinstance(each.default, ast.Constant) else ...
                is_fitting = default is None or type(default) is type(value)
                if is_fitting and syntax.called_name(node) == definition.name and each.name not in passed:
                    node.keywords.append(ast.keyword(each.name, ast.Constant(value)))
                    yield write()
                    node.keywords.pop()


def _invent_call(definition: ast.stmt, literals: Sequence[Literal]) -> Iterator[str]:
    """For a function that no test calls with literals. A parameter with no hint gets the first literal."""
    if isinstance(definition, Function):
        required = [each for each in syntax.parameters(definition.args) if each.is_required]
        fallback = literals[0] if literals else 3
        values = [_EXAMPLES.get(syntax.last_name(each.annotation), fallback) for each in required]
        if all(not each.annotation or syntax.last_name(each.annotation) in _EXAMPLES for each in required):
            yield f"{definition.name}({', '.join(map(repr, values))})"

"""Recognises code that is only a table of the examples that it was shown."""

import ast
from collections.abc import Iterable, Iterator

from ...registry.component import Component
from ...registry.source import syntax
from ..call.probes import expectations

_WORK = (ast.For, ast.While, ast.comprehension)


def is_memorised(draft: Component, tests: Iterable[str], task: str) -> bool:
    """Whether it singles out each example's input and holds its result, and knows no case beyond them."""
    examples = [pair for code in tests for pair in expectations(code, draft.name)]
    tree = syntax.parse(draft.source_code)
    nodes = list(ast.walk(tree))
    if not examples or any(isinstance(n, _WORK) or syntax.called_name(n) == draft.name for n in nodes):
        return False
    cases, constants = set(_cases(nodes)), _constants(nodes)
    inputs = [_constants(ast.walk(call)) for call, _ in examples]
    results = [_constants(ast.walk(result)) for _, result in examples]
    returns = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    only_literals = not any(isinstance(n, ast.Name) for value in returns for n in ast.walk(value))
    if (
        not cases
        or not cases <= set().union(*inputs)
        or not all(each and each <= constants for each in results)
    ):
        return False
    # A last `else` may stand for one example, but only where nothing at all is computed.
    singled_out = sum(bool(each & cases) for each in inputs)
    covers = singled_out >= len(examples) - 1 if only_literals else singled_out == len(examples) > 1
    prose = task.partition(">>>")[0].lower()
    dictated = all(str(value).lower() in prose for _, value in cases)
    truths = all(kind is bool for each in results for kind, _ in each)
    return covers and not dictated and (not truths or singled_out > 1)


def _cases(nodes: list[ast.AST]) -> Iterator[tuple[type, object]]:
    """The constants that the code compares with, matches, or uses as keys."""
    for node in nodes:
        match node:
            case ast.Compare(left, [ast.Eq() | ast.In()], [right]):
                yield from _constants([*ast.walk(left), *ast.walk(right)])
            case ast.MatchValue():
                yield from _constants(ast.walk(node))
            case ast.Dict(keys):
                yield from _constants(inner for key in keys if key for inner in ast.walk(key))


def _constants(nodes: Iterable[ast.AST]) -> set[tuple[type, object]]:
    return {(type(node.value), node.value) for node in nodes if isinstance(node, ast.Constant)}

"""Faults of a test file that show in its syntax tree. Each is given as a key of the gates' messages."""

import ast
import re
from collections.abc import Iterator, Sequence

from ...registry.component import Component
from ...registry.source.syntax import Definition, Function, called_name, own_nodes

Weakness = tuple[str, str]

_CHECKING_CALL = re.compile(r"assert.*|raises|warns|deprecated_call|fail.*")
_TYPE_ONLY = re.compile(
    r"isinstance\(.*, (int|str|float|bool|list|dict|tuple|set|bytes|object)\)|.* is not None"
    r"|(hasattr|callable)\(.*\)|type\(.*\) (is|==) \w+"
)


def hiding(trees: Sequence[ast.Module], subject: Component) -> Weakness | None:
    """A weakness that can hide a failure, however good the other tests are."""
    for tree in trees:
        for node in tree.body:
            if isinstance(node, Definition) and node.name in subject.names:
                return "redefined", node.name
        if weakness := _duplicate_test(tree) or _check_that_cannot_fail(tree):
            return weakness
    return None


def _duplicate_test(tree: ast.Module) -> Weakness | None:
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    for scope in (tree, *classes):
        seen = set()
        for node in scope.body:
            if isinstance(node, Definition) and _is_test(node):
                if node.name in seen:
                    return "duplicate", node.name
                seen.add(node.name)
    return None


def _check_that_cannot_fail(tree: ast.Module) -> Weakness | None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple) and node.test.elts:
            return "tuple", _quote(node)
        if isinstance(node, Function) and _is_test(node):
            for inner in own_nodes(node):
                if isinstance(inner, ast.Return) and isinstance(inner.value, ast.Compare):
                    return "returned", _quote(inner)
    return None


def emptiness(trees: Sequence[ast.Module], subject: Component) -> Weakness | None:
    """A weakness of all the tests together."""
    checks = [check for tree in trees for check in _checks(tree)]
    if not checks:
        return "no_assert", ""
    has_methods = subject.kind == "type" and re.search(r"^\s+(async )?def [a-z]", subject.source_code, re.M)
    if has_methods and all(
        isinstance(c, ast.Assert) and _TYPE_ONLY.fullmatch(ast.unparse(c.test)) for c in checks
    ):
        return "type_only", ""
    return None


def likely_cause(trees: Sequence[ast.Module], subject: Component) -> Weakness:
    """Why tests that pass without the real subject might do so."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    for node in nodes:
        if isinstance(node, Definition) and node.name in subject.names:
            return "redefined", node.name
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in subject.names:
            return "redefined", node.id
        if called_name(node) in ("patch", "object", "setattr") and subject.name in ast.unparse(node):
            return "mocked", _quote(node)
        if called_name(node) in ("raises", "assertRaises") and re.search(
            r"\((Base)?Exception\b", _quote(node)
        ):
            return "broad", _quote(node)
        if isinstance(node, ast.Compare) and ast.dump(node.left) == ast.dump(node.comparators[0]):
            return "tautology", _quote(node)
    if f"async def {subject.name}(" in subject.source_code and not any(
        isinstance(n, ast.Await) for n in nodes
    ):
        return "unawaited", ""
    return "hollow" if subject.kind == "function" else "hollow_type", ""


def ends_the_run(trees: Sequence[ast.Module]) -> Weakness | None:
    calls = (
        node for tree in trees for node in ast.walk(tree) if called_name(node) in ("exit", "_exit", "quit")
    )
    return next((("exits", _quote(call)) for call in calls), None)


def _checks(tree: ast.Module) -> Iterator[ast.AST]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            if not (isinstance(node.test, ast.Constant) and node.test.value):
                yield node
        elif isinstance(node, ast.Raise) or _CHECKING_CALL.fullmatch(called_name(node)):
            yield node


def _is_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return node.name.startswith("Test") or any("TestCase" in ast.unparse(base) for base in node.bases)
    return isinstance(node, Function) and node.name.startswith("test")


def _quote(node: ast.AST) -> str:
    return ast.unparse(node)[:120]

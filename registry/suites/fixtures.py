"""Follows pytest's fixtures, which tests reach by parameter name and not by import."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..source import syntax
from ..source.syntax import Definition, Function, Import, Statement
from .normalize import is_fixture
from .support import is_helper_import

ALWAYS = frozenset(
    [
        *("pytestmark", "pytest_generate_tests", "annotations"),
        *("setup_module", "teardown_module", "setup_function", "teardown_function"),
        *("setUpModule", "tearDownModule"),
    ]
)
"""Names that apply to every test of a file."""


def wired(statement: Statement) -> Statement:
    """The statement, with the fixtures that it asks for among its reads, and one it supplies in its binds."""
    node = statement.node
    return replace(statement, reads=statement.reads | _asked(node), binds=statement.binds | _supplied(node))


def for_every_test(statement: Statement) -> Statement:
    """The statement, marked so that `support` keeps it whichever tests are picked."""
    return replace(statement, binds=statement.binds | {"pytestmark"})


def support(found: Sequence[Statement], names: Collection[str]) -> list[Statement]:
    """What binds the names, what that reads, and statements such as `CASES.append(...)` that act on it."""
    wanted, acting = set(names), []
    while True:
        kept = syntax.reachable(found, wanted)
        bound = {name for s in kept for name in s.binds}
        fresh = [s for s in found if s not in acting and _acts(s, bound)]
        if not fresh:
            return sorted({*kept, *acting}, key=lambda s: s.first)
        acting += fresh
        wanted.update(*(s.reads for s in fresh))


def _acts(statement: Statement, bound: set[str]) -> bool:
    node = statement.node
    if isinstance(node, Import):
        return not statement.binds
    plain = isinstance(node, Definition) or (isinstance(node, ast.Assign | ast.AnnAssign) and statement.binds)
    return not plain and bool(statement.reads & bound)


def _asked(node: ast.stmt) -> set[str]:
    nodes = syntax.walk(node)
    names = {inner.arg for inner in nodes if isinstance(inner, ast.arg)}
    texts = (inner.value for inner in nodes if isinstance(inner, ast.Constant))
    return {f"fixture {name}" for name in (*names, *texts) if isinstance(name, str) and name.isidentifier()}


def _supplied(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.ImportFrom) and is_helper_import(node):
        return {f"fixture {alias.asname or alias.name}" for alias in node.names}
    if not isinstance(node, Function) or not is_fixture(node):
        return set()
    marks = " ".join(map(ast.unparse, node.decorator_list))
    names = {f"fixture {name}" for name in (node.name, *re.findall(r"name='(\w+)'", marks))}
    return names | {"pytestmark"} if "autouse=True" in marks else names

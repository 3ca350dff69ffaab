"""Follows pytest's fixtures, which tests reach by parameter name and not by import."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..source import syntax
from ..source.syntax import Definition, Function, Import, Statement
from .normalize import is_fixture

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


def with_conftest(tests: str, conftest: str) -> str:
    """One file: the tests, and before them what they use of their conftest.py."""
    tests, conftest = syntax.one_per_line(tests), syntax.one_per_line(conftest)
    borrowing = [
        node
        for node in syntax.parse(tests).body
        if isinstance(node, ast.ImportFrom) and (node.module or "").rpartition(".")[2] == "conftest"
    ]
    renames = ["; ".join(f"{a.asname} = {a.name}" for a in node.names if a.asname) for node in borrowing]
    tests = syntax.replace(tests, zip(borrowing, renames, strict=True))
    own = [wired(s) for s in syntax.statements(tests)]
    overridden = {name for s in own if isinstance(s.node, Definition) for name in s.binds} - ALWAYS
    offered = [s for s in map(wired, syntax.statements(conftest)) if not s.binds & overridden]
    asked = {name for s in own for name in s.reads} - {name for s in own for name in s.binds}
    used = support(offered, asked | ALWAYS)
    head = [s for s in own if syntax.is_text(s.node) and s is own[0]]
    future = [s for s in own if getattr(s.node, "module", "") == "__future__"]
    if all(isinstance(s.node, Import) for s in used) and not borrowing:
        return tests
    lines = tests.split("\n")
    at = max((s.last for s in head + future), default=0)
    pieces = ["\n".join(lines[:at]), syntax.join(used, conftest), "\n".join(lines[at:])]
    return "\n\n\n".join(piece.strip("\n") for piece in pieces if piece.strip()) + "\n"


def _acts(statement: Statement, bound: set[str]) -> bool:
    node = statement.node
    if isinstance(node, Import):
        return not statement.binds
    plain = isinstance(node, Definition) or (isinstance(node, ast.Assign | ast.AnnAssign) and statement.binds)
    return not plain and bool(statement.reads & bound)


def _asked(node: ast.stmt) -> set[str]:
    names = {inner.arg for inner in ast.walk(node) if isinstance(inner, ast.arg)}
    texts = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant))
    return {f"fixture {name}" for name in (*names, *texts) if isinstance(name, str) and name.isidentifier()}


def _supplied(node: ast.stmt) -> set[str]:
    if not isinstance(node, Function) or not is_fixture(node):
        return set()
    marks = " ".join(map(ast.unparse, node.decorator_list))
    names = {f"fixture {name}" for name in (node.name, *re.findall(r"name='(\w+)'", marks))}
    return names | {"pytestmark"} if "autouse=True" in marks else names

"""Folds a conftest.py into a test file, so that each suite stands alone."""

import ast
from collections.abc import Collection

from ..source import syntax
from ..source.rewrite import renamed
from ..source.syntax import Definition, Edit, Function, Import, Statement
from .fixtures import ALWAYS, support, wired
from .normalize import is_fixture

_FOR_DOCTESTS = "doctest_namespace"


def with_conftest(tests: str, conftest: str) -> str:
    """One file: the tests, and before them what they use of their conftest.py."""
    tests, conftest = syntax.one_per_line(tests), syntax.one_per_line(conftest)
    tests, borrows = _without_imports_of(tests, conftest)
    tests, conftest = _kept_apart(tests, conftest)
    own = [wired(s) for s in syntax.statements(tests)]
    overridden = {name for s in own if isinstance(s.node, Definition) for name in s.binds} - ALWAYS
    offered = [s for s in map(wired, syntax.statements(conftest)) if not s.binds & overridden]
    offered = [s for s in offered if not _fills_doctests(s.node)]
    asked = {name for s in own for name in s.reads} - {name for s in own for name in s.binds}
    used = support(offered, asked | ALWAYS)
    if not borrows and not any(map(_brings_something, used)):
        return tests
    head = [s for s in own if syntax.is_text(s.node) and s is own[0]]
    future = [s for s in own if _is_future(s)]
    lines = tests.split("\n")
    at = max((s.last for s in head + future), default=0)
    pieces = ["\n".join(lines[:at]), syntax.join(used, conftest), "\n".join(lines[at:])]
    return "\n\n\n".join(piece.strip("\n") for piece in pieces if piece.strip()) + "\n"


def _without_imports_of(tests: str, conftest: str) -> tuple[str, bool]:
    edits: list[Edit] = []
    for node in syntax.parse(tests).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").rpartition(".")[2] == "conftest":
            defined = {name for s in syntax.statements(conftest, outlined=True) for name in s.binds}
            if all(alias.name in defined or alias.name == "*" for alias in node.names):
                edits.append((node, "; ".join(f"{a.asname} = {a.name}" for a in node.names if a.asname)))
    return syntax.replace(tests, edits), bool(edits)


def _kept_apart(tests: str, conftest: str) -> tuple[str, str]:
    """Renames what both files define, and a fixture that the one which overrides it still asks for."""
    own = syntax.statements(tests, outlined=True)
    own_names = {name for s in own for name in s.binds} - ALWAYS
    own_texts = {s.text(tests) for s in own}
    extending = [s.node for s in own if isinstance(s.node, Function) and _asks_for_itself(s.node)]
    clashing = {node.name for node in extending}
    for statement in syntax.statements(conftest, outlined=True):
        is_same = statement.text(conftest) in own_texts
        if not (is_same or isinstance(statement.node, Import) or is_fixture(statement.node)):
            clashing |= statement.binds & own_names
    outer = {name: _unused(f"{name}_of_conftest", tests + conftest) for name in clashing}
    edits = [edit for node in extending for edit in _parameter_renamed(node, outer[node.name])]
    for name, other in outer.items():
        conftest = renamed(conftest, name, other)
    return syntax.replace(tests, edits), conftest


def _asks_for_itself(function: Function) -> bool:
    return is_fixture(function) and any(each.arg == function.name for each in function.args.args)


def _parameter_renamed(function: Function, name: str) -> list[Edit]:
    edits: list[Edit] = []
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id == function.name:
            edits.append((node, name))
        elif isinstance(node, ast.arg) and node.arg == function.name:
            edits.append((node, name + ast.unparse(node).removeprefix(node.arg)))
    return edits


def _unused(name: str, text: str) -> str:
    while name in text:
        name += "_"
    return name


def _fills_doctests(node: ast.stmt) -> bool:
    parameters: Collection[ast.arg] = node.args.args if isinstance(node, Function) else ()
    return is_fixture(node) and any(each.arg == _FOR_DOCTESTS for each in parameters)


def _brings_something(statement: Statement) -> bool:
    """An import does only if it is of a fixture."""
    return not isinstance(statement.node, Import) or any(" " in name for name in statement.binds)


def _is_future(statement: Statement) -> bool:
    return getattr(statement.node, "module", "") == "__future__"

"""Rewrites a test file just enough that pytest can run it against components. What it asserts never changes."""

import ast
import re
import sys
from collections.abc import Collection

from . import source
from .errors import InputError
from .source import Definition, Function, Import, Statement

# An unknown module is taken for the subject's. These would be a poor guess.
_LIBRARIES = frozenset(
    "attr attrs bs4 dateutil django faker flask freezegun httpx hypothesis mock numpy pandas PIL pydantic "
    "pytest_asyncio pytest_mock pytz requests scipy sklearn sqlalchemy sympy torch yaml".split()
)
_SCAFFOLD = re.compile(r"(print|input|main|test\w*|(unittest|pytest)\.main|sys\.(exit|path\.\w+))\(")


def is_test(node: ast.stmt) -> bool:
    if not isinstance(node, Function) or not node.name.startswith("test"):
        return False
    return not any("fixture" in ast.unparse(mark).partition("(")[0] for mark in node.decorator_list)


def is_test_class(node: ast.stmt) -> bool:
    if not isinstance(node, ast.ClassDef):
        return False
    return node.name.startswith("Test") or any("Test" in ast.unparse(base) for base in node.bases)


def detach(
    code: str, subjects: Collection[str], home: str, provided: Collection[str], filename: str
) -> tuple[str, dict[str, str], frozenset[str]]:
    """Takes out the imports of the subject. Gives the rest, the names they bound, and the module aliases."""

    def ours(module: str, node: ast.stmt) -> bool:
        top = module.partition(".")[0]
        if top in _LIBRARIES and top not in provided and top != home:
            message = f"{filename}, line {node.lineno}: the tests import `{top}`, which is not available."
            raise InputError(message, "Name its package with --with.")
        return top == home or not (top in sys.stdlib_module_names or top in provided or top == "pytest")

    tree = source.parse(code)
    imported: dict[str, str] = {}
    modules: dict[str, str] = {}
    paths: set[str] = set()
    edits: list[tuple[ast.stmt | ast.expr, str]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            taken = [alias for alias in node.names if ours(alias.name, node)]
            modules |= {a.asname or a.name: a.asname or a.name.rpartition(".")[2] for a in taken}
            paths |= {alias.name for alias in taken}
        elif isinstance(node, ast.ImportFrom):
            whole = node.level > 0 or ours(node.module or "", node)
            taken = [alias for alias in node.names if whole or (alias.name in subjects and not alias.asname)]
            paths |= {node.module} if whole and node.module else set()
            for alias in taken:
                local = alias.asname or alias.name
                if alias.name not in subjects and _used_as_module(alias.name, local, tree):
                    modules[local] = local
                    paths.add(f"{node.module}.{alias.name}")
                elif alias.name != "*":
                    imported[local] = alias.name
        elif isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("__import__(__package__"):
            modules[ast.unparse(node.targets[0])] = ast.unparse(node.targets[0])
            edits.append((node, "\0"))
            continue
        else:
            continue
        if taken:
            node.names = [alias for alias in node.names if alias not in taken]
            edits.append((node, ast.unparse(node) if node.names else "\0" if node in tree.body else "pass"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node) in modules:
            edits.append((node, modules[ast.unparse(node)]))
        elif (
            isinstance(node, ast.Call)
            and re.search(r"\b(patch|setattr)$", ast.unparse(node.func))
            and node.args
        ):
            target = getattr(node.args[0], "value", None)
            for path in sorted(paths, key=len, reverse=True):
                if (
                    isinstance(target, str)
                    and isinstance(node.args[0], ast.Constant)
                    and target.startswith(f"{path}.")
                ):
                    edits.append((node.args[0], f"subject_module.__name__ + {target.removeprefix(path)!r}"))
                    modules["subject_module"] = "subject_module"
                    break
    return (
        re.sub(r"\0.*\n?", "", source.replace(code, edits)).lstrip("\n"),
        imported,
        frozenset(modules.values()),
    )


def _used_as_module(name: str, local: str, tree: ast.Module) -> bool:
    """Whether `from src import bank` names a module: it is lower case, never called, and has attributes read."""
    uses = [node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    read, called = (any(getattr(node, "id", "") == local for node in nodes) for nodes in (uses, calls))
    return name.islower() and read and not called


def collectable(code: str, pasted: Collection[str]) -> str:
    """Wraps checks that stand outside any test, and drops runner calls and copies of the `pasted` names."""
    found = source.statements(code)
    has_tests = any(is_test(s.node) or is_test_class(s.node) for s in found)
    checkers = {name for s in found if isinstance(s.node, Function) and _checks(s.node) for name in s.binds}
    kept: list[Statement] = []
    loose: list[Statement] = []
    for statement in found:
        node = statement.node
        if source.is_main_guard(node):
            loose += [] if has_tests else [statement]
        elif isinstance(node, Definition | Import):
            kept += [] if isinstance(node, Definition) and node.name in pasted else [statement]
        elif not (isinstance(node, ast.Expr) and _SCAFFOLD.match(ast.unparse(node))):
            (kept if source.is_text(node) else loose).append(statement)
    checks = [s for s in loose if _checks(s.node) or (isinstance(s.node, ast.Expr) and s.reads & checkers)]
    if not checks:
        kept = sorted(kept + loose, key=lambda s: s.first)
        return code if len(kept) == len(found) else source.join(kept, code)
    # Variables that a function reads must stay global; the rest of the script moves into the test.
    shared = source.reachable(found, {name for s in kept for name in s.reads})
    script = [s for s in loose if s in checks or s not in shared]
    kept = sorted(kept + [s for s in loose if s not in script], key=lambda s: s.first)
    groups = [[s] for s in script] if script == checks and not any(s.binds for s in script) else [script]
    if len(script) < len(loose):
        groups = [script]
    tests = [
        f"def test_statement_{n}():\n" + "\n".join(_indented(s.node) for s in group) + "\n"
        for n, group in enumerate(groups, 1)
    ]
    return "\n\n".join(filter(None, [source.join(kept, code), *tests]))


def _checks(node: ast.stmt) -> bool:
    return any(
        isinstance(inner, ast.Assert)
        or (isinstance(inner, ast.Call) and re.search(r"(^|\.)(raises|assert\w+)$", ast.unparse(inner.func)))
        for inner in ast.walk(node)
    )


def _indented(node: ast.stmt) -> str:
    body = node.body if isinstance(node, ast.If) and source.is_main_guard(node) else [node]
    wrapper = ast.If(ast.Constant(True), body, [])
    return ast.unparse(wrapper).partition("\n")[2]

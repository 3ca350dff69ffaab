"""Rewrites a test file so that pytest can run it against components. What it asserts never changes."""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ..errors import InputError
from ..source import syntax
from ..source.syntax import Definition, Function, Import, Statement
from . import module_proxy

# An unknown module is taken for the user's own. These would be a poor guess.
LIBRARIES = frozenset(
    re.findall(
        r"\w+",
        "attr attrs bs4 dateutil django faker flask freezegun httpx hypothesis mock numpy pandas "
        "parameterized "
        "PIL pydantic pytest_asyncio pytest_mock pytz requests scipy sklearn sqlalchemy sympy torch yaml",
    )
)
_SCAFFOLD = re.compile(
    r"(print|input|exit|main|test\w*|(doc|unit|py)test\.\w*(main|mod)|sys\.(exit|path\.\w+))\("
)
_PATCH = re.compile(r"\b(patch(\.(object|dict|multiple))?|setattr|delattr)$")
_GONE = "\0"
_PATCHED = "subject_module"

Edit = tuple[ast.stmt | ast.expr, str]


def is_test(node: ast.stmt) -> bool:
    return isinstance(node, Function) and node.name.startswith("test") and not is_fixture(node)


def is_fixture(node: ast.stmt) -> bool:
    marks = node.decorator_list if isinstance(node, Function) else []
    return any("fixture" in ast.unparse(mark).partition("(")[0].replace("usefixtures", "") for mark in marks)


def is_test_class(node: ast.stmt) -> bool:
    if not isinstance(node, ast.ClassDef):
        return False
    return node.name.startswith("Test") or any("Test" in ast.unparse(base) for base in node.bases)


def patch_targets(tree: ast.AST) -> Iterator[ast.expr]:
    """The first argument of each `patch`, `setattr` and the like."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.args and _PATCH.search(ast.unparse(node.func)):
            yield node.args[0]


def detach(
    code: str,
    subjects: Collection[str],
    home: str,
    provided: Collection[str],
    filename: str,
    *,
    misplaced: bool = False,
) -> tuple[str, dict[str, str], frozenset[str]]:
    """Takes out the imports of the subject. Gives the rest, the names they bound, and the module aliases.

    With `misplaced`, a subject's name means the subject even when it is imported from a real library.
    """
    tree = syntax.parse(code)
    found = _Imports(tree, subjects, home, provided, filename, misplaced)
    edits = [edit for node in list(ast.walk(tree)) for edit in found.take(node)]
    edits += found.retarget()
    rest = re.sub(f"{_GONE}.*\n?", "", syntax.replace(code, edits)).lstrip("\n")
    return rest, found.names, frozenset(found.modules.values())


@dataclass
class _Imports:
    tree: ast.Module
    subjects: Collection[str]
    home: str
    provided: Collection[str]
    filename: str
    misplaced: bool
    names: dict[str, str] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    paths: set[str] = field(default_factory=set)

    def take(self, node: ast.AST) -> list[Edit]:
        if isinstance(node, ast.ClassDef) and node.name == module_proxy.CLASS:
            return [(node, _GONE)]
        if isinstance(node, ast.Assign) and node in self.tree.body and self._loads_ours(node):
            self.modules[ast.unparse(node.targets[0])] = ast.unparse(node.targets[0])
            return [(node, _GONE)]
        if not isinstance(node, Import):
            return []
        kept = [alias for alias in node.names if not self._take_alias(node, alias)]
        if len(kept) == len(node.names):
            return []
        node.names = kept
        return [(node, ast.unparse(node) if kept else _GONE if node in self.tree.body else "pass")]

    def retarget(self) -> Iterator[Edit]:
        """Dotted paths to the subject's module, in code and in the strings that `patch` is given."""
        for node in ast.walk(self.tree) if any("." in path for path in self.modules) else ():
            if isinstance(node, ast.Attribute) and ast.unparse(node) in self.modules:
                yield node, self.modules[ast.unparse(node)]
        paths = sorted(self.paths | {self.home} - {""}, key=len, reverse=True)
        for node in patch_targets(self.tree):
            target = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
            if path := next((path for path in paths if f"{target}.".startswith(f"{path}.")), ""):
                self.modules[_PATCHED] = _PATCHED
                yield node, f"{_PATCHED}.__name__ + {target.removeprefix(path)!r}"

    def _take_alias(self, node: Import, alias: ast.alias) -> bool:
        local = alias.asname or alias.name
        if isinstance(node, ast.Import):
            if not self._ours(alias.name, node):
                return False
            self.modules[local] = local.rpartition(".")[2]
            self.paths.add(alias.name)
            return True
        whole = node.level > 0 or self._ours(node.module or "", node)
        if not whole and not (self.misplaced and local == alias.name and local in self.subjects):
            return False
        if whole and node.module:
            self.paths.add(node.module)
        if self._is_module(node, alias):
            self.modules[local] = local
            self.paths.add(f"{node.module}.{alias.name}")
        elif alias.name != "*":
            self.names[local] = alias.name
        return True

    def _ours(self, module: str, node: ast.stmt) -> bool:
        top = module.partition(".")[0]
        if top in LIBRARIES and top not in self.provided and top != self.home:
            message = (
                f"{self.filename}, line {node.lineno}: the tests import `{top}`, which is not available."
            )
            raise InputError(message, "Name its package with --with.")
        known = top in sys.stdlib_module_names or top in self.provided or top in ("pytest", "_pytest")
        return top == self.home or not known

    def _loads_ours(self, node: ast.Assign) -> bool:
        match node.value:
            case ast.Call(func=ast.Name(id=module_proxy.CLASS)):
                return True
            case ast.Call(func=loader, args=[ast.Constant(value=str(module))]):
                name = ast.unparse(loader).rpartition(".")[2]
                if name == "importorskip":
                    return module.rpartition(".")[2] == self.home
                return name in ("import_module", "__import__") and self._ours(module, node)
        return False

    def _is_module(self, node: ast.ImportFrom, alias: ast.alias) -> bool:
        """Whether `from src import bank` names a module, and not something in one."""
        name, local = alias.name, alias.asname or alias.name
        nodes = list(ast.walk(self.tree))
        read = {n.attr for n in nodes if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") == local}
        called = any(isinstance(n, ast.Call) and getattr(n.func, "id", "") == local for n in nodes)
        if name in self.subjects:
            return name == self.home and not called and not read.isdisjoint(self.subjects)
        if name == self.home:
            return True
        if node.level == 2:
            return not node.module and bool(alias.asname) and name.startswith("_")
        inside_home = (node.module or "").rpartition(".")[2] == self.home != ""
        return name.islower() and bool(read) and not called and not inside_home


def collectable(code: str, pasted: Collection[str]) -> str:
    """Wraps checks that stand outside any test, and drops runner calls and copies of the `pasted` names."""
    found = syntax.statements(code)
    checkers = {
        s.node.name for s in found if isinstance(s.node, Function) and checks(s.node) and not is_test(s.node)
    }
    guards = [s for s in found if syntax.is_main_guard(s.node)]
    has_tests = any(is_test(s.node) or is_test_class(s.node) for s in found)
    if scripts := [s.node for s in guards if checks(s.node) or (s.reads & checkers and not has_tests)]:
        bodies = [(n, ast.unparse(ast.Module(n.body, []))) for n in scripts if isinstance(n, ast.If)]
        return collectable(syntax.replace(code, bodies), pasted)
    useful = [s for s in found if s not in guards and not _is_scaffold(s, checkers, pasted)]
    loose = [s for s in useful if _is_script(s.node)]
    checking = [
        s for s in loose if checks(s.node) or (isinstance(s.node, ast.Expr | ast.For) and s.reads & checkers)
    ]
    if not checking:
        return code if len(useful) == len(found) else syntax.join(useful, code)
    # Variables that a function reads must stay global; the rest of the script moves into the test.
    read = {name for s in useful if s not in loose for name in s.reads}
    shared = syntax.reachable([s for s in useful if s not in checking], read)
    names = {name for s in shared if s in loose for name in s.binds}
    before = [s for s in loose if s.first < checking[0].first and not s.binds and s.reads & names]
    shared = syntax.reachable(useful, read.union(*(s.reads for s in before))) + before
    script = [s for s in loose if s in checking or s not in shared]
    apart = loose == checking and not any(s.binds for s in script)
    tests = [
        f"def test_statement_{n}():\n{syntax.indented([s.node for s in group])}\n"
        for n, group in enumerate([[s] for s in script] if apart else [script], 1)
    ]
    return "\n\n".join(filter(None, [syntax.join([s for s in useful if s not in script], code), *tests]))


def checks(node: ast.stmt) -> bool:
    """Whether it holds an assertion of some kind."""
    return any(
        isinstance(inner, ast.Assert)
        or (isinstance(inner, ast.Call) and re.search(r"(^|\.)(raises|assert\w+)$", ast.unparse(inner.func)))
        for inner in ast.walk(node)
    )


def _is_script(node: ast.stmt) -> bool:
    defines_tests = any(is_test(n) or is_test_class(n) for n in ast.walk(node) if isinstance(n, Definition))
    return not (isinstance(node, Definition | Import) or syntax.is_text(node) or defines_tests)


def _is_scaffold(statement: Statement, checkers: Collection[str], pasted: Collection[str]) -> bool:
    node = statement.node
    if isinstance(node, Definition):
        return node.name in pasted
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return bool(statement.binds) and statement.binds <= set(pasted) - statement.reads
    runs_checks = not statement.reads.isdisjoint(checkers)
    return isinstance(node, ast.Expr) and bool(_SCAFFOLD.match(ast.unparse(node))) and not runs_checks

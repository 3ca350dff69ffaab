"""Recognises tests, and frees a test file of its subject's imports. What it asserts never changes."""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ..errors import Advice, InputError
from ..source import syntax
from ..source.syntax import Edit, Function, Import
from .support import is_helper_import

# An unknown module is taken for the user's own. These would be a poor guess.
LIBRARIES = frozenset(
    re.findall(
        r"\w+",
        "attr attrs bs4 dateutil django faker flask freezegun httpx hypothesis mock numpy pandas "
        "parameterized "
        "PIL pydantic pytest_asyncio pytest_mock pytz requests scipy sklearn sqlalchemy sympy torch yaml",
    )
)
_CHECKING_CALL = re.compile(r"raises|warns|assert\w+")
_PATCH = re.compile(r"\b(patch(\.(object|dict|multiple))?|setattr|delattr)$")
_GONE = "\0"
_PATCHED = "subject_module"


def is_test(node: ast.stmt) -> bool:
    return isinstance(node, Function) and node.name.startswith("test") and not is_fixture(node)


def is_fixture(node: ast.stmt) -> bool:
    marks = node.decorator_list if isinstance(node, Function) else []
    return any("fixture" in ast.unparse(mark).partition("(")[0].replace("usefixtures", "") for mark in marks)


def is_test_class(node: ast.stmt) -> bool:
    if not isinstance(node, ast.ClassDef):
        return False
    return node.name.startswith("Test") or any("Test" in ast.unparse(base) for base in node.bases)


def checks(node: ast.stmt) -> bool:
    """Whether it holds an assertion of some kind."""
    for inner in ast.walk(node):
        match inner:
            case ast.Assert():
                return True
            case ast.Raise(exc=error) if syntax.last_name(error) == "AssertionError":
                return True
            case ast.Call(func=ast.Attribute(value=ast.Name(id="pytest" | "self"), attr="fail")):
                return True
            case ast.Call() if _CHECKING_CALL.fullmatch(syntax.called_name(inner)):
                return True
    return False


def patch_targets(tree: ast.AST) -> Iterator[ast.expr]:
    """The first argument of each `patch`, `setattr` and the like."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args)
    return (call.args[0] for call in calls if _PATCH.search(ast.unparse(call.func)))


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
    sources: dict[str, tuple[str | None, str]] = field(default_factory=dict)

    def take(self, node: ast.AST) -> list[Edit]:
        if isinstance(node, ast.Assign) and node in self.tree.body and self._loads_ours(node):
            self.modules[ast.unparse(node.targets[0])] = ast.unparse(node.targets[0])
            return [(node, _GONE)]
        if not isinstance(node, Import) or is_helper_import(node):
            return []
        kept = [alias for alias in node.names if not self._take_alias(node, alias)]
        if len(kept) == len(node.names):
            return []
        node.names = kept
        nothing = _GONE if node in self.tree.body else "pass"
        return [(node, ast.unparse(node) if kept else nothing)]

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
            self._check_one_source(node, alias.name, local)
            self.names[local] = alias.name
        return True

    def _check_one_source(self, node: ast.ImportFrom, name: str, local: str) -> None:
        """Both would stand for the component, and a test that compares them could never fail."""
        module, earlier = self.sources.setdefault(name, (node.module, local))
        if module != node.module and earlier != local and not node.level:
            raise InputError(
                f"{self.filename}, line {node.lineno}: the tests import `{name}` from both "
                f"`{module}` and `{node.module}`, and only one of them can be the component.",
                "Copy the other into the test file, under another name.",
            )

    def _ours(self, module: str, node: ast.stmt) -> bool:
        top = module.partition(".")[0]
        if top in LIBRARIES and top not in self.provided and top != self.home:
            message = (
                f"{self.filename}, line {node.lineno}: the tests import `{top}`, which is not available."
            )
            raise InputError(message, "Name its package with --with.").advising(Advice("allow", (top,)))
        known = top in sys.stdlib_module_names or top in self.provided or top in ("pytest", "_pytest")
        return top == self.home or not known

    def _loads_ours(self, node: ast.Assign) -> bool:
        match node.value:
            case ast.Call(func=loader, args=[ast.Constant(value=str(module))]):
                name = syntax.last_name(loader)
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
        inside_home = (node.module or "").rpartition(".")[2] == self.home != ""
        return name.islower() and bool(read) and not called and not inside_home

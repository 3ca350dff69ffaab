"""A definition's imports: which it cannot do without, and which the registry can stand in for."""

import ast
import copy
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from ..component import Component
from ..source import syntax
from ..source.binding import is_for_some_pythons
from ..source.syntax import Import, Statement
from ..suites.normalize import LIBRARIES

Find = Callable[[str, str], Component | None]
"""Gives the component that a module has under a name."""


def origins(importing: Iterable[Statement]) -> dict[str, str]:
    """The full name of each name that these statements import: `re.compile` for `compile`."""
    found = {}
    for statement in importing:
        node = statement.node
        for alias in node.names if isinstance(node, Import) else ():
            package = alias.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                found[alias.asname or alias.name] = f"{node.module or alias.name}.{alias.name}"
            else:
                found[alias.asname or package] = alias.name if alias.asname else package
    return found


def packages(full_names: Mapping[str, str], names: Iterable[str]) -> set[str]:
    """The packages that these names were imported from."""
    return {full_names[name].partition(".")[0] for name in names if name in full_names}


def trimmed(statement: Statement, text: str, names: Collection[str]) -> str:
    """An import statement's text with only these names, or "" if it has none of them."""
    node = copy.copy(statement.node)
    assert isinstance(node, Import)
    kept = [alias for alias in node.names if (alias.asname or alias.name).partition(".")[0] in names]
    if len(kept) == len(node.names):
        return statement.text(text)
    node.names = kept
    return ast.unparse(node) if kept else ""


def missing_modules(text: str, provided: Collection[str]) -> list[str]:
    """What the code must import and cannot. One with a fallback, or for type checkers, may be absent."""
    required = _required(syntax.outline(text))
    return sorted({module for node in required for module in _foreign(node, provided)})


def relinked(text: str, find: Find, provided: Collection[str]) -> tuple[str, dict[str, Component]]:
    """Drops the imports that name components, such as `from titles import slugify`. Gives those by name."""
    if not syntax.imported_modules(text) - sys.stdlib_module_names - set(provided):
        return text, {}
    relinker = _Relinker(text, find)
    for node in [node for node in ast.walk(relinker.tree) if isinstance(node, Import)]:
        modules = _foreign(node, provided)
        if modules and LIBRARIES.isdisjoint(modules):
            relinker.take(node, modules)
    text = re.sub("\0.*\n?", "", syntax.replace(text, relinker.edits.items()))
    return syntax.one_per_line(text.lstrip("\n")), relinker.linked


class _Relinker:
    def __init__(self, text: str, find: Find) -> None:
        self.tree, self._find = syntax.parse(text), find
        self.edits: dict[ast.stmt | ast.expr, str] = {}
        self.linked: dict[str, Component] = {}
        definitions = [s for s in syntax.statements(text) if isinstance(s.node, syntax.Definition)]
        self._defined = {name for statement in definitions for name in statement.binds}
        self._taken = set(self._defined)
        for node in ast.walk(self.tree):
            match node:
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                    self._taken.add(name)

    def take(self, node: Import, modules: Collection[str]) -> None:
        kept, renames = [], []
        is_from = isinstance(node, ast.ImportFrom)
        origin = getattr(node, "module", None) or ""
        for alias in node.names:
            may_be_ours = is_from or alias.name.partition(".")[0] in modules
            if alias.name == "*":
                continue
            path = f"{origin}.{alias.name}".lstrip(".")
            if is_from and alias.name not in self._defined and (found := self._free(origin, alias.name)):
                self.linked[alias.name] = found
                if alias.asname not in (None, alias.name):
                    renames.append(f"{alias.asname} = {alias.name}")
            elif not (may_be_ours and self._take_module(alias.asname or alias.name, path)):
                kept.append(alias)
        if len(kept) < len(node.names):
            node.names = kept
            lines = [ast.unparse(node), *renames] if kept else renames
            self.edits[node] = "; ".join(lines) or ("\0" if node in self.tree.body else "pass")

    def _free(self, module: str, name: str) -> Component | None:
        """The component, unless a namesake is linked already."""
        found = self._find(module, name)
        return found if found and self.linked.get(name, found).key == found.key else None

    def _take_module(self, alias: str, module: str) -> bool:
        """Turns `alias.name` into `name`, if each such name is a component's and means nothing else here."""
        uses = _attributes(self.tree, alias)
        found = {use.attr: self._free(module, use.attr) for use in uses if use.attr not in self._taken}
        if not uses or not all(found.get(use.attr) for use in uses):
            return False
        self.linked |= {name: component for name, component in found.items() if component}
        self.edits |= {use: use.attr for use in uses}
        return True


def _attributes(tree: ast.Module, module: str) -> list[ast.Attribute]:
    return [n for n in ast.walk(tree) if isinstance(n, ast.Attribute) and ast.unparse(n.value) == module]


def _foreign(node: Import, provided: Collection[str]) -> set[str]:
    if isinstance(node, ast.ImportFrom) and node.level:
        return {"." * node.level + (node.module or "")}
    paths = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
    return {path.partition(".")[0] for path in paths} - sys.stdlib_module_names - set(provided)


def _required(node: ast.AST) -> Iterator[Import]:
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, Import):
        yield node
    elif is_for_some_pythons(node):
        children = []
    elif isinstance(node, ast.Try) and any(map(_catches_import_error, node.handlers)):
        children = node.finalbody
    for child in children:
        yield from _required(child)


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    gives_up = isinstance(handler.body[-1], ast.Raise)
    return bool(re.search(r"\b(ImportError|ModuleNotFoundError|Exception)\b", caught)) and not gives_up

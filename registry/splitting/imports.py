"""A definition's imports: which it cannot do without, and which the registry can stand in for."""

import ast
import copy
import re
import sys
from collections.abc import Collection, Iterator

from ..source import syntax
from ..source.binding import Lookup
from ..source.syntax import Import, Statement
from ..suites.normalize import LIBRARIES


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
    return sorted({module for node in _required(syntax.parse(text)) for module in _foreign(node, provided)})


def relinked(text: str, lookup: Lookup, provided: Collection[str]) -> tuple[str, set[str]]:
    """Drops the imports that name components, such as `from mytools import slugify`. Gives the names too."""
    tree = syntax.parse(text)
    local = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local |= {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)}
    defined = {
        name for s in syntax.statements(text) if isinstance(s.node, syntax.Definition) for name in s.binds
    }
    edits: list[tuple[ast.stmt | ast.expr, str]] = []
    linked: set[str] = set()
    for node in [node for node in ast.walk(tree) if isinstance(node, Import)]:
        modules = _foreign(node, provided)
        if not modules or not LIBRARIES.isdisjoint(modules):
            continue
        kept, renames = [], []
        for alias in node.names:
            uses = _attributes(tree, alias.asname or alias.name)
            if isinstance(node, ast.ImportFrom) and alias.name == "*":
                continue
            if isinstance(node, ast.ImportFrom) and alias.name not in defined and lookup(alias.name):
                linked.add(alias.name)
                renames += (
                    [f"{alias.asname} = {alias.name}"] if alias.asname not in (None, alias.name) else []
                )
            elif (
                (isinstance(node, ast.ImportFrom) or alias.name.partition(".")[0] in modules)
                and uses
                and all(use.attr not in local | defined and lookup(use.attr) for use in uses)
            ):
                linked.update(use.attr for use in uses)
                edits += [(use, use.attr) for use in uses]
            else:
                kept.append(alias)
        if len(kept) < len(node.names):
            node.names = kept
            rest = "; ".join([ast.unparse(node)] * bool(kept) + renames)
            edits.append((node, rest or ("\0" if node in tree.body else "pass")))
    text = re.sub("\0.*\n?", "", syntax.replace(text, dict(edits).items()))
    return syntax.one_per_line(text.lstrip("\n")), linked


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
    elif isinstance(node, ast.If) and re.search(
        r"TYPE_CHECKING|version_info|platform", ast.unparse(node.test)
    ):
        children = []
    elif isinstance(node, ast.Try) and any(map(_catches_import_error, node.handlers)):
        children = node.finalbody
    for child in children:
        yield from _required(child)


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    gives_up = isinstance(handler.body[-1], ast.Raise)
    return bool(re.search(r"\b(ImportError|ModuleNotFoundError|Exception)\b", caught)) and not gives_up

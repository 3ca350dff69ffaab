"""Finds where a text uses its module-level names, and what it patches."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping

from .syntax import Definition, Edit, Function, outline, own_nodes, replace

_PATCH = re.compile(r"\b(patch(\.(object|dict|multiple))?|setattr|delattr)$")
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

Use = tuple[list[ast.expr], frozenset[str]]
"""A name with the attributes taken of it (`a`, `a.b`, `a.b.c`), and the local names at that place."""


def global_uses(tree: ast.AST, names: Collection[str], ignored: Collection[ast.alias] = ()) -> Iterator[Use]:
    """Each use of these names that no local one hides. The `ignored` imports hide nothing."""
    waiting: list[tuple[ast.AST, frozenset[str]]] = [(tree, frozenset())] if names else []
    while waiting:
        node, hidden = waiting.pop()
        chain = _chain(node)
        if chain and isinstance(chain[0], ast.Name):
            if chain[0].id in names and chain[0].id not in hidden:
                yield chain, hidden
            continue
        inside = hidden | _locals(node, ignored)
        for field, value in ast.iter_fields(node):
            is_outside = isinstance(node, Function | ast.Lambda) and field != "body"
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    waiting.append((child, hidden if is_outside else inside))


def renamed(text: str, names: Mapping[str, str]) -> str:
    """The text with these module-level names changed, where they are defined and where they are used."""
    if not names:
        return text
    tree = outline(text)
    edits: list[Edit] = []
    for (name, *_), _ in global_uses(tree, names):
        edits.append((name, names[ast.unparse(name)]))
    lines = replace(text, edits).split("\n")
    for node in own_nodes(tree):
        if isinstance(node, Definition) and node.name in names:
            heading = rf"\b(def|class)(\s+){node.name}\b"
            lines[node.lineno - 1] = re.sub(
                heading, rf"\1\2{names[node.name]}", lines[node.lineno - 1], count=1
            )
    return "\n".join(lines)


def patch_calls(tree: ast.AST) -> Iterator[ast.Call]:
    """Each `patch`, `setattr` and the like. Its first argument is what it changes."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.args and _PATCH.search(ast.unparse(node.func)):
            yield node


def patched_names(tree: ast.AST) -> set[str]:
    """The attributes that are patched or assigned somewhere, of whatever object."""
    names = {
        n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load)
    }
    for call in patch_calls(tree):
        texts = (getattr(argument, "value", None) for argument in call.args[:2])
        names.update(text.rpartition(".")[2] for text in texts if isinstance(text, str))
        names.update(keyword.arg for keyword in call.keywords if keyword.arg)
    return names


def _chain(node: ast.AST) -> list[ast.expr]:
    if not isinstance(node, ast.Attribute | ast.Name):
        return []
    chain: list[ast.expr] = [node]
    while isinstance(chain[0], ast.Attribute):
        chain.insert(0, chain[0].value)
    return chain


def _locals(scope: ast.AST, ignored: Collection[ast.alias]) -> set[str]:
    if isinstance(scope, _COMPREHENSIONS):
        nodes = [node for loop in scope.generators for node in ast.walk(loop.target)]
    elif isinstance(scope, Function | ast.Lambda):
        nodes = list(own_nodes(scope))
    else:
        return set()
    names, shared = set(), set()
    for node in nodes:
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
                names.add(name)
            case ast.alias() if node not in ignored:
                names.add((node.asname or node.name).partition(".")[0])
            case ast.Global():
                shared.update(node.names)
            case _ if isinstance(node, Definition):
                names.add(node.name)
    return names - shared

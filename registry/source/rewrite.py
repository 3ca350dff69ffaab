"""Changes to source text that keep its meaning, and a fingerprint that ignores such changes."""

import ast
import io
import tokenize

from ..component import Component
from . import syntax
from .syntax import Definition, Function, Import


def renamed(code: str, old: str, new: str) -> str:
    """The code with a top-level name changed, wherever it is not an attribute or a method."""
    if old == new:
        return code
    lines = code.split("\n")
    tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    for before, token in reversed(list(zip([tokens[0], *tokens], tokens, strict=False))):
        method = before.string == "def" and before.line[0] in " \t"
        quoted = token.string[1:-1] == old and token.type == tokenize.STRING and before.string in ("->", ":")
        if (token.string == old and before.string != "." and not method) or (quoted and old[0].isupper()):
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + token.string.replace(old, new) + lines[row - 1][end:]
    return "\n".join(lines)


def fingerprint(component: Component) -> str:
    """The same for two drafts that differ only in layout, annotations, docstrings and variable names."""
    tree = syntax.parse(component.source_code)
    local: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            node.body = [line for line in node.body if not syntax.is_text(line)]
        if isinstance(node, Function):
            node.returns = None
        if isinstance(node, ast.arg):
            node.arg, node.annotation = local.setdefault(node.arg, f"v{len(local)}"), None
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            local.setdefault(node.id, f"v{len(local)}")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = local.get(node.id, node.id)
    return "\n".join(ast.dump(node) for node in tree.body if not isinstance(node, Import))

"""Puts right the type hints that name a builtin function, which every type checker refuses."""

import ast
from collections.abc import Iterator

from ...registry.source import syntax

_MEANT = {"any": "Any", "callable": "Callable"}


def with_real_types(code: str) -> str:
    """`item: any` becomes `item: Any`, unless the code has a meaning of its own for either word."""
    tree = syntax.parse(code)
    own = {name for s in syntax.statements(code) if not _is_from_typing(s.node) for name in s.binds}
    hints = (getattr(node, field, None) for node in ast.walk(tree) for field in ("annotation", "returns"))
    wrong = (name for hint in hints for name in _types_in(hint) if name.id in _MEANT)
    return syntax.replace(
        code, [(name, _MEANT[name.id]) for name in wrong if own.isdisjoint((name.id, _MEANT[name.id]))]
    )


def _is_from_typing(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module in ("typing", "collections.abc")


def _types_in(hint: ast.AST | None) -> Iterator[ast.Name]:
    if isinstance(hint, ast.Name):
        yield hint
    elif isinstance(hint, ast.Subscript) and syntax.last_name(hint.value) == "Annotated":
        return
    elif isinstance(hint, ast.Subscript | ast.Tuple | ast.List | ast.BinOp):
        for part in ast.iter_child_nodes(hint):
            yield from _types_in(part)

"""What a statement changes, and what it does while its module loads."""

import ast
import re
from collections.abc import Iterator

from ..source.syntax import Definition, Function, called_name, declared_global

_CHANGING_METHOD = re.compile(
    r"add|append(left)?|clear|discard|extend(left)?|insert|move_to_end|pop(item|left)?|put|register|remove"
    r"|reverse|rotate|setdefault|sort|subtract|(\w+_)?update"
)
_CHANGING_FUNCTIONS = ("setattr", "delattr", "next", "heappush", "heappop", "heapify", "insort", "shuffle")


def written(node: ast.stmt) -> set[str]:
    """The names that the statement plainly changes, now or when called. Locals are among them."""
    names = declared_global(node)
    for inner in ast.walk(node):
        if isinstance(inner, ast.Attribute | ast.Subscript) and not isinstance(inner.ctx, ast.Load):
            names.add(root(inner))
        elif not isinstance(inner, ast.Call):
            continue
        elif isinstance(inner.func, ast.Attribute) and _CHANGING_METHOD.fullmatch(inner.func.attr):
            names.add(root(inner.func))
        elif called_name(inner) in _CHANGING_FUNCTIONS and inner.args:
            names.add(root(inner.args[0]))
    return names - {""}


def evaluated_on_import(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes outside function bodies and annotations."""
    yield node
    children: list[ast.AST] = list(ast.iter_child_nodes(node))
    if isinstance(node, Function | ast.Lambda):
        defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
        children = [*getattr(node, "decorator_list", []), *defaults]
    elif isinstance(node, ast.AnnAssign):
        children.remove(node.annotation)
    for child in children:
        yield from evaluated_on_import(child)


def run_on_import(node: ast.AST) -> Iterator[ast.expr]:
    """What the statement calls while the module loads, decorators included."""
    for inner in evaluated_on_import(node):
        if isinstance(inner, Definition):
            yield from (mark for mark in inner.decorator_list if not isinstance(mark, ast.Call))
        elif isinstance(inner, ast.Call):
            yield inner.func


def tracks_subclasses(node: ast.stmt) -> bool:
    if not isinstance(node, ast.ClassDef):
        return False
    has_hook = any(getattr(member, "name", "") == "__init_subclass__" for member in node.body)
    is_metaclass = any(ast.unparse(base) in ("type", "ABCMeta", "abc.ABCMeta") for base in node.bases)
    return has_hook or is_metaclass


def root(node: ast.expr) -> str:
    """`table` for `table[key].items()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""

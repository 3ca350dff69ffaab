"""Tells which side of a test's comparison is the value got, and which the value wanted."""

import ast

from . import package


class Sides:
    def __init__(self, tree: ast.Module) -> None:
        self._imported = {
            (alias.asname or alias.name).partition(".")[0]
            for node in ast.walk(tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
            if (getattr(node, "module", None) or alias.name).partition(".")[0] in package.tops
        }

    def got_is_right(self, left: ast.expr, right: ast.expr) -> bool:
        """By custom it is on the left, so that holds unless something shows otherwise."""
        if self._calls_code(left) or _is_expectation(right):
            return False
        return self._calls_code(right) or _is_expectation(left)

    def got_is_container(self, item: ast.expr, container: ast.expr) -> bool:
        return not self._calls_code(item) and not _is_expectation(container)

    def _calls_code(self, node: ast.expr) -> bool:
        """A class is left out, as tests build the values that they want with it too."""
        callees = (ast.unparse(each.func).split(".") for each in ast.walk(node) if isinstance(each, ast.Call))
        return any(parts[0] in self._imported and not parts[-1][:1].isupper() for parts in callees)


def _is_expectation(node: ast.expr | None) -> bool:
    """A value that is written out, such as `[Point(1, -2)]`, or that is named as the one wanted."""
    match node:
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
            return True
        case ast.Name(id=name):
            return name.lower().startswith(("expect", "want"))
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.Dict(values=items):
            return all(map(_is_expectation, items))
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
            return name == "approx" or (name[0].isupper() and all(map(_is_expectation, arguments)))
    return False

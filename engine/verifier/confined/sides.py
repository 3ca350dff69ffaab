"""Tells which side of a test's comparison is the value got, and which the value wanted."""

import ast

from . import package

_EXPECTATION_PREFIXES = ("expect", "want")


class Sides:
    """Follows a suite's statements in order, to know which names hold what a component gave."""

    def __init__(self, tree: ast.Module) -> None:
        self._functions: set[str] = set()
        self._modules: set[str] = set()
        self._results: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] in package.tops:
                # A class is left out, as tests build the values that they want with it too.
                names = [alias.asname or alias.name for alias in node.names]
                self._functions.update(name for name in names if not name[0].isupper())
            for alias in node.names if isinstance(node, ast.Import) else ():
                if (top := alias.name.partition(".")[0]) in package.tops:
                    self._modules.add(alias.asname or top)

    def enter_function(self) -> set[str]:
        """Gives what `leave_function` needs."""
        outer = self._results
        self._results = set(outer)
        return outer

    def leave_function(self, outer: set[str]) -> None:
        self._results = outer

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        names = {node.id for node in ast.walk(target) if isinstance(node, ast.Name)}
        if self._is_result(value):
            self._results |= names
        elif isinstance(target, ast.Name):
            self._results -= names

    def pass_to(self, call: ast.expr, argument: ast.Name) -> None:
        """A function whose result is dropped is there to change its argument."""
        if self._is_result(call):
            self._results.add(argument.id)

    def got_is_right(self, left: ast.expr, right: ast.expr) -> bool:
        """By custom it is on the left, so that holds unless something shows otherwise."""
        if self._is_result(left) or _is_expectation(right):
            return False
        return self._is_result(right) or _is_expectation(left)

    def got_is_container(self, item: ast.expr, container: ast.expr) -> bool:
        return not self._is_result(item) and not _is_expectation(container)

    def _is_result(self, node: ast.expr) -> bool:
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        if names & self._modules:
            called = (part.func for part in ast.walk(node) if isinstance(part, ast.Call))
            dotted = (ast.unparse(function).split(".") for function in called)
            if any(parts[0] in self._modules and not parts[-1][0].isupper() for parts in dotted):
                return True
        return bool(names & self._functions or names & self._results)


def _is_expectation(node: ast.expr | None) -> bool:
    """A value that is written out, such as `[Point(1, -2)]`, or that is named as the one wanted."""
    match node:
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
            return True
        case ast.Name(id=name):
            return name.lower().startswith(_EXPECTATION_PREFIXES)
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.Dict(values=items):
            return all(map(_is_expectation, items))
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
            return name == "approx" or (name[0].isupper() and all(map(_is_expectation, arguments)))
    return False

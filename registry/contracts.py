"""Definitions that promise without doing: stubs, abstract classes and Protocols."""

import ast
from collections.abc import Callable, Iterator

from .interface import signature
from .source import Function, is_text

Classes = Callable[[str], ast.stmt | None]
"""Gives the definition of a base class, if it is known."""


def is_empty(node: Function | ast.ClassDef) -> bool:
    """Whether the body is only a docstring, `...`, `pass` or `raise NotImplementedError`."""
    return all(
        is_text(line) or ast.unparse(line).partition("(")[0] in ("...", "pass", "raise NotImplementedError")
        for line in node.body
    )


def decorators(node: Function | ast.ClassDef) -> set[str]:
    return {_last_name(decorator) for decorator in node.decorator_list}


def bases(node: ast.ClassDef) -> list[str]:
    return [_last_name(base) for base in node.bases]


def promised(node: ast.stmt | None, classes: Classes) -> dict[str, Function]:
    """The methods that a subclass must define. A class that promises none is not an interface."""
    found: dict[str, Function] = {}
    for each in _lineage(node, classes):
        for method in (member for member in each.body if isinstance(member, Function)):
            if "abstractmethod" in decorators(method) or ("Protocol" in bases(each) and is_empty(method)):
                found.setdefault(method.name, method)
            else:
                found.pop(method.name, None)
    return found


def unmet(node: ast.ClassDef, classes: Classes) -> Function | None:
    """A method of its bases that the class leaves out, or that could not be called as promised."""
    own = {member.name: member for member in reversed(node.body) if isinstance(member, Function)}
    values = {_last_name(n) for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store)}
    for base in bases(node):
        for name, wanted in promised(classes(base), classes).items():
            if name in own and _answers(own[name], wanted):
                continue
            if name in own or "property" not in decorators(wanted) or name not in values:
                return wanted
    return None


def header(method: Function) -> str:
    kinds = sorted(decorators(method) & {"property", "classmethod", "staticmethod"})
    return "".join(f"@{kind} " for kind in kinds) + signature(method)


def parameter_names(node: Function) -> list[str]:
    return sorted(argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg))


def _answers(given: Function, wanted: Function) -> bool:
    kinds = {"property", "classmethod", "staticmethod"}
    if type(given) is not type(wanted) or decorators(given) & kinds != decorators(wanted) & kinds:
        return False
    have, want = _parameters(given), _parameters(wanted)
    if wanted.args.posonlyargs or wanted.name.startswith("__"):
        want = dict(zip(have, want.values(), strict=False)) if len(have) >= len(want) else want
    in_order = list(have)[: len(want)] == list(want)
    callable_alike = all(optional or want.get(name) is False for name, optional in have.items())
    return in_order and callable_alike and "abstractmethod" not in decorators(given)


def _parameters(node: Function) -> dict[str, bool]:
    """Each parameter, and whether a caller may leave it out."""
    given, positional = node.args, [*node.args.posonlyargs, *node.args.args]
    required = len(positional) - len(given.defaults)
    found = {argument.arg: at >= required for at, argument in enumerate(positional)}
    found |= {"*": True} if given.vararg else {}
    found |= {a.arg: d is not None for a, d in zip(given.kwonlyargs, given.kw_defaults, strict=True)}
    return found | ({"**": True} if given.kwarg else {})


def _lineage(node: ast.stmt | None, classes: Classes, depth: int = 20) -> Iterator[ast.ClassDef]:
    """The class and its known ancestors, oldest first."""
    if isinstance(node, ast.ClassDef) and depth:
        for base in reversed(bases(node)):
            yield from _lineage(classes(base), classes, depth - 1)
        yield node


def _last_name(node: ast.AST) -> str:
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))

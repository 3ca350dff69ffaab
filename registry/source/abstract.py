"""Definitions that promise without doing: stubs, plain types, abstract classes and Protocols."""

import ast
import re
from collections.abc import Callable, Collection, Iterator

from .signatures import definition, signature
from .syntax import Definition, Function, first_line, is_generator, is_text, last_name, parameters, parse

Classes = Callable[[str], ast.stmt | None]
"""Gives the definition of a base class, if it is known."""


def is_empty(node: Function | ast.ClassDef) -> bool:
    """Whether the body is only a docstring, `...`, `pass` or `raise NotImplementedError`."""
    return all(
        is_text(line) or ast.unparse(line).partition("(")[0] in ("...", "pass", "raise NotImplementedError")
        for line in node.body
    )


def is_plain(node: ast.stmt | None) -> bool:
    """Whether it is a class that only holds values: a record, an enum or a bare exception."""
    return isinstance(node, ast.ClassDef) and all(map(_only_declares, node.body))


def _only_declares(member: ast.stmt) -> bool:
    if isinstance(member, ast.FunctionDef) and member.name == "__init__":
        return all(map(_only_keeps, member.body))
    return isinstance(member, ast.Assign | ast.AnnAssign | ast.Pass) or is_text(member)


def _only_keeps(line: ast.stmt) -> bool:
    match line:
        case ast.Assign([ast.Attribute()], ast.Name()) | ast.AnnAssign(ast.Attribute(), _, ast.Name()):
            return True
    return is_text(line) or ast.unparse(line).startswith("super().__init__(")


def without(text: str, tree: ast.Module, names: Collection[str]) -> str:
    """The text with blank lines in place of these definitions, so that the rest keep their line numbers."""
    lines = text.split("\n")
    for node in tree.body:
        if isinstance(node, Definition) and node.name in names:
            first, last = first_line(node) - 1, node.end_lineno or node.lineno
            lines[first:last] = [""] * (last - first)
    return "\n".join(lines)


def streams(given: Function, wanted: Function) -> bool:
    """Whether an async generator stands for `def f() -> AsyncIterator`, which is how one is declared."""
    declared = wanted.returns is not None and "Async" in ast.unparse(wanted.returns)
    return declared and is_generator(given) and isinstance(given, ast.AsyncFunctionDef)


def decorators(node: Function | ast.ClassDef) -> set[str]:
    return {last_name(decorator) for decorator in node.decorator_list}


def bases(node: ast.ClassDef) -> list[str]:
    return [last_name(base) for base in node.bases]


def promised(node: ast.stmt | None, classes: Classes) -> dict[str, Function]:
    """The methods that a subclass must define. A class that promises none is not an interface."""
    found: dict[str, Function] = {}
    for each in _lineage(node, classes):
        for method in (member for member in each.body if isinstance(member, Function)):
            if _is_promise(method, each):
                found.setdefault(method.name, method)
            else:
                found.pop(method.name, None)
    return found


def unmet(node: ast.ClassDef, classes: Classes) -> str:
    """A member of its bases that the class leaves out, or that could not be called as promised."""
    lineage = list({each.name: each for each in _lineage(node, classes)}.values())
    own = {
        member.name: member
        for each in lineage
        for member in reversed(each.body)
        if isinstance(member, Function) and not _is_promise(member, each)
    }
    nodes = [inner for each in lineage if "Protocol" not in bases(each) for inner in ast.walk(each)]
    values = {last_name(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)}
    for base in bases(node):
        for name, wanted in promised(classes(base), classes).items():
            if name in own and _answers(own[name], wanted):
                continue
            if name in own or "property" not in decorators(wanted) or name not in values:
                return _header(wanted)
    declared = (member for each in lineage[:-1] if "Protocol" in bases(each) for member in each.body)
    attributes = (m for m in declared if isinstance(m, ast.AnnAssign) and m.value is None)
    return next((ast.unparse(m) for m in attributes if last_name(m.target) not in {*values, *own}), "")


def _is_promise(method: Function, owner: ast.ClassDef) -> bool:
    return "abstractmethod" in decorators(method) or ("Protocol" in bases(owner) and is_empty(method))


def _header(method: Function) -> str:
    kinds = sorted(decorators(method) & {"property", "classmethod", "staticmethod"})
    return "".join(f"@{kind} " for kind in kinds) + signature(method)


def _answers(given: Function, wanted: Function) -> bool:
    kinds = {"property", "classmethod", "staticmethod"}
    if type(given) is not type(wanted) and not streams(given, wanted):
        return False
    if decorators(given) & kinds != decorators(wanted) & kinds:
        return False
    if {a.arg for a in given.args.kwonlyargs} & {a.arg for a in wanted.args.args}:
        return False
    have, want = _optional(given), _optional(wanted)
    if wanted.args.posonlyargs or wanted.name.startswith("__"):
        want = dict(zip(have, want.values(), strict=False)) if len(have) >= len(want) else want
    in_order = list(have)[: len(want)] == list(want)
    callable_alike = all(optional or want.get(name) is False for name, optional in have.items())
    return in_order and callable_alike


def _optional(node: Function) -> dict[str, bool]:
    """Each parameter, and whether a caller may leave it out. What `*args` is called does not matter."""
    return {
        each.kind if each.kind.startswith("*") else each.name: not each.is_required
        for each in parameters(node.args)
    }


def _lineage(node: ast.stmt | None, classes: Classes, depth: int = 20) -> Iterator[ast.ClassDef]:
    """The class and its known ancestors, oldest first."""
    if isinstance(node, ast.ClassDef) and depth:
        for base in reversed(bases(node)):
            yield from _lineage(classes(base), classes, depth - 1)
        yield node


def has_signature(code: str, name: str, wanted: str) -> bool:
    """Whether the code has this very header. Of a class only the bases, or the parameters' names, count."""
    node, header = definition(code, name), read_header(wanted)
    if isinstance(node, ast.ClassDef) and isinstance(header, ast.ClassDef):
        return set(bases(header)) <= set(bases(node))
    if isinstance(node, ast.ClassDef) and isinstance(header, Function) and header.name == name:
        own = read_header(signature(node))
        if isinstance(own, Function):
            wanted_names = declared_names(header)
            extra = [each for each in parameters(own.args) if each.name not in wanted_names]
            in_order = declared_names(own)[: len(wanted_names)] == wanted_names
            return in_order and not any(each.is_required for each in extra)
        # A constructor that is inherited cannot be seen here.
        return bool(node.bases) or not declared_names(header)
    if isinstance(node, Function) and isinstance(header, Function) and streams(node, header):
        return signature(node).removeprefix("async ") == signature(header).removeprefix("async ")
    return header is not None and signature(node) == signature(header)


def read_header(wanted: str) -> Definition | None:
    """A signature such as `area(circle: Circle) -> float` or `class Lru(Cache)`, as an empty definition."""
    text = re.sub(r"^(async )?(?!class )(def )?", r"\1def ", wanted.strip().rstrip(":"), count=1)
    try:
        node = parse(f"{text}: ...").body[0] if wanted else None
    except SyntaxError:
        return None
    return node if isinstance(node, Definition) else None


def declared_names(node: Function) -> list[str]:
    return [each.name for each in parameters(node.args)]

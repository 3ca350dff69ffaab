"""What a component looks like from outside: its kind, its signature, and a stub without bodies."""

import ast
import copy
from collections.abc import Iterator

from ..component import Component, Kind
from .syntax import Definition, Function, Import, is_text, last_name, parse, statements

_TYPE_MAKERS = {"NewType", "TypeVar", "NamedTuple", "namedtuple", "TypedDict", "Enum", "IntEnum", "Flag"}


def definition(source: str, name: str) -> ast.stmt:
    """The statement that says most about `name`: its last `def` or `class`, else its last assignment."""
    found = [s.node for s in statements(source) if name in s.binds]
    inside = [inner for node in found for inner in _unwrapped(node)]
    defining = [node for node in inside if isinstance(node, Definition) and node.name == name]
    assigning = [
        node for node in inside if isinstance(node, ast.Assign | ast.AnnAssign) and _assigns(node, name)
    ]
    return (defining or assigning or [node for node in found if not isinstance(node, Import)] or found)[-1]


def _unwrapped(node: ast.AST) -> Iterator[ast.AST]:
    """The node, and what its `if`, `try` and `with` blocks hold."""
    yield node
    if not isinstance(node, Definition | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _unwrapped(child)


def _assigns(node: ast.Assign | ast.AnnAssign, name: str) -> bool:
    return any(
        isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.id == name for n in ast.walk(node)
    )


def kind_of(node: ast.stmt) -> Kind:
    if isinstance(node, Function):
        return "function"
    if isinstance(node, ast.ClassDef) or type(node).__name__ == "TypeAlias":
        return "type"
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return "constant"
    if isinstance(node.value, ast.Lambda):
        return "function"
    if isinstance(node, ast.AnnAssign):
        return "type" if ast.unparse(node.annotation).endswith("TypeAlias") else "constant"
    name = ast.unparse(node.targets[0])
    if isinstance(node.value, ast.Call):
        return "type" if ast.unparse(node.value.func).rpartition(".")[2] in _TYPE_MAKERS else "constant"
    camel = name[0].isupper() and not name.isupper()
    return "type" if camel and isinstance(node.value, ast.Subscript | ast.BinOp | ast.Name) else "constant"


def signature(node: ast.stmt) -> str:
    """One line: `area(shape: Circle) -> float`, `Point(x: float, y: float)` or `LIMIT = 10`."""
    if isinstance(node, Function):
        returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
        prefix = "async " if isinstance(node, ast.AsyncFunctionDef) else ""
        generic = ", ".join(map(ast.unparse, getattr(node, "type_params", ())))
        return f"{prefix}{node.name}{generic and f'[{generic}]'}({ast.unparse(node.args)}){returns}"
    if not isinstance(node, ast.ClassDef):
        text = " ".join(ast.unparse(node).split())
        return text if len(text) <= 100 else text[:97] + "..."
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return f"{node.name}({ast.unparse(without_self(member.args))})"
    fields = [
        ast.unparse(m) for m in node.body if isinstance(m, ast.AnnAssign) and "ClassVar" not in ast.unparse(m)
    ]
    if fields:
        return f"{node.name}({', '.join(fields)})"
    return f"class {node.name}({', '.join(map(ast.unparse, node.bases))})".removesuffix("()")


def without_self(arguments: ast.arguments) -> ast.arguments:
    arguments = copy.deepcopy(arguments)
    del (arguments.posonlyargs or arguments.args)[:1]
    del arguments.defaults[: max(0, len(arguments.defaults) - len(arguments.posonlyargs + arguments.args))]
    return arguments


def stub(component: Component, *, documented: bool = False) -> str:
    """The exported definitions without their bodies, under the description.

    If `documented`, they keep their whole contract: docstrings, and the errors that the code raises.
    """
    nodes = [hollow(definition(component.source_code, name), documented) for name in component.names]
    comments = [component.description.partition("\n")[0]]
    if documented:
        raising = (node for node in ast.walk(parse(component.source_code)) if isinstance(node, ast.Raise))
        errors = sorted({name for node in raising if (name := last_name(node.exc))[:1].isupper()})
        comments.append(f"May raise {', '.join(errors)}." if errors else "")
    text = "\n".join(dict.fromkeys(map(ast.unparse, nodes)))
    return "".join(f"# {line}\n" for line in comments if line and line not in text) + text.replace(
        "\n\n", "\n"
    )


def hollow(node: ast.stmt, documented: bool = False) -> ast.stmt:
    """A copy without bodies and private members. A constructor keeps the public attributes that it sets."""
    node = copy.deepcopy(node)
    if isinstance(node, Definition):
        words = node.body[:1] if documented and ast.get_docstring(node) else []
        if isinstance(node, Function):
            inside = ast.walk(node) if node.name == "__init__" else ()
            members = [line for line in inside if isinstance(line, ast.stmt) and _sets_attribute(line)]
        else:
            members = [
                hollow(each, documented) for each in node.body if not is_text(each) and not _private(each)
            ]
        node.body = [*words, *members] or [ast.Expr(ast.Constant(...))]
    elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and len(ast.unparse(node.value)) > 200:
        node.value = ast.Constant(...)
    return node


def _sets_attribute(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return False
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    return isinstance(target, ast.Attribute) and not target.attr.startswith("_")


def _private(node: ast.stmt) -> bool:
    name = node.name if isinstance(node, Definition) else ast.unparse(node)
    return name.startswith("_") and not (isinstance(node, Function) and name.endswith("__"))

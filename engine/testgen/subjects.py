"""Reads what a test can call in a module: its functions, and its classes with their methods."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...registry.source import syntax
from ...registry.source.syntax import Definition, Function, Parameter, last_name

_SIGNS = "eq== ne!= lt< le<= gt> ge>= add+ sub- mul* truediv/ floordiv// mod% pow** and& or| xor^"
_OPERATORS = {name: f"$ {sign} {{}}" for name, sign in re.findall(r"(\w+)(\S+)", _SIGNS)}
_OPERATORS |= {name: f"{name}($)" for name in ("len", "str", "repr", "bool", "abs", "reversed", "next")}
_OPERATORS |= {"iter": "list($)", "neg": "-$", "call": "$({})", "contains": "{} in $"}
_OPERATORS |= {"getitem": "$[{}]", "setitem": "$[{}] = {}", "delitem": "del $[{}]"}


@dataclass(frozen=True)
class Callee:
    """In `form`, $ stands for the object, and {} for all the arguments or for each."""

    form: str
    parameters: Sequence[Parameter]
    uses: Mapping[str, set[str]] = field(default_factory=dict)
    """The attributes that each parameter must have, to go by the body."""


@dataclass(frozen=True)
class Subject:
    """A script begins with one of its `starts`, and goes on with its `methods`."""

    node: Definition
    starts: list[Callee]
    methods: dict[str, Callee] = field(default_factory=dict)

    @cached_property
    def docstrings(self) -> dict[str, str]:
        """Its own and those of its methods, each under the first line of its definition."""
        nodes = (each for each in ast.walk(self.node) if isinstance(each, Definition))
        return {_write_head(each): text for each in nodes if (text := ast.get_docstring(each))}


def _write_head(node: Definition) -> str:
    return (
        f"def {node.name}({ast.unparse(node.args)}):" if isinstance(node, Function) else f"class {node.name}:"
    )


def read_subject(node: Definition, defined: Mapping[str, Definition]) -> Subject:
    call = f"{node.name}({{}})"
    if isinstance(node, Function):
        return Subject(node, [_read_callee(call, node, 0)])
    members = list(_list_members(node, defined))
    fields = (each for each in members if isinstance(each, ast.AnnAssign))
    parameters = [Parameter(last_name(f.target), "ordinary", f.annotation, f.value) for f in fields]
    subject = Subject(node, [Callee(call, parameters)])
    for method in (each for each in members if isinstance(each, Function)):
        name, kinds = method.name, set(map(last_name, method.decorator_list))
        form = _OPERATORS.get(name[2:-2], "") if name[0] == "_" else f"$.{name}({{}})"
        if name in ("__init__", "__new__"):
            subject.starts[0] = _read_callee(call, method, 1)
        elif form and kinds & {"classmethod", "staticmethod"}:
            subject.starts.append(_read_callee(form.replace("$", node.name), method, "classmethod" in kinds))
        elif form and "setter" in kinds:
            subject.methods[f"{name}="] = _read_callee(f"$.{name} = {{}}", method, 1)
        elif form:
            is_property = kinds & {"property", "cached_property"}
            subject.methods[name] = _read_callee(f"$.{name}" if is_property else form, method, 1)
    return subject


def _list_members(node: Definition, defined: Mapping[str, Definition]) -> Iterator[ast.stmt]:
    if isinstance(node, ast.ClassDef):
        for base in filter(None, (defined.get(last_name(each)) for each in node.bases)):
            yield from _list_members(base, defined) if base.lineno < node.lineno else ()
        yield from node.body


def _read_callee(form: str, function: Function, skipped: int) -> Callee:
    uses: dict[str, set[str]] = {}
    for node in ast.walk(function):
        match node:
            case ast.Attribute(ast.Name(name), use):
                pass
            case ast.Call(ast.Name("range"), [*_, ast.Name(name)]) | ast.BinOp(ast.Name(name), ast.Sub()):
                use = "__sub__"
            case ast.Compare(ast.Name(name), _, [ast.Constant(int())]):
                use = "real"
            case (
                ast.Call(ast.Name("len" | "sorted" | "enumerate" | "list" | "set"), [ast.Name(name)])
                | ast.Subscript(ast.Name(name))
                | ast.For(iter=ast.Name(name))
                | ast.comprehension(iter=ast.Name(name))
            ):
                use = "__iter__"
            case ast.Call(ast.Name(name)):
                use = "__call__"
            case _:
                continue
        uses.setdefault(name, set()).add(use)
    return Callee(form, syntax.parameters(function.args)[skipped:], uses)


def list_constants(node: ast.AST) -> Iterator[object]:
    """The numbers and short strings that code works with. Docstrings and messages are not among them."""
    match node:
        case ast.Constant(str(value)) if 0 < len(value) <= 30:
            yield value
        case ast.Constant(int(value) | float(value)) if abs(value) < 1e30:
            yield value
        case ast.Raise() | ast.Expr(ast.Constant()) | ast.JoinedStr():
            return
    for child in ast.iter_child_nodes(node):
        yield from list_constants(child)

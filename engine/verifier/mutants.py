"""Copies of a module with one small fault each."""

import ast
import copy
from collections.abc import Iterator, Sequence
from typing import Any

from ...registry.source import syntax
from ...registry.source.syntax import Definition, is_text, replace

_SWAPS: dict[type, type] = {
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult, ast.FloorDiv: ast.Mult},
    **{ast.Mod: ast.FloorDiv, ast.Pow: ast.Mult, ast.LShift: ast.RShift, ast.RShift: ast.LShift},
    **{ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.BitXor: ast.BitOr, ast.And: ast.Or, ast.Or: ast.And},
    **{
        ast.Eq: ast.NotEq,
        ast.NotEq: ast.Eq,
        ast.Lt: ast.LtE,
        ast.LtE: ast.Lt,
        ast.Gt: ast.GtE,
        ast.GtE: ast.Gt,
    },
    **{ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In},
}
_PAIRS = {"min": "max", "any": "all", "lower": "upper", "startswith": "endswith", "lstrip": "rstrip"}
_OPPOSITES = _PAIRS | {second: first for first, second in _PAIRS.items()}
# A change to these alters no behaviour that a test should pin.
_INERT_FIELDS = (
    "annotation",
    "returns",
    "decorator_list",
    "type_params",
    "exc",
    "msg",
    "format_spec",
    "pattern",
)

# A longer literal is data: it would crowd out the faults in the logic, and each mutant is slow to compile.
_LONGEST_LITERAL = 1_000

Change = tuple[ast.AST, str, Any]


def mutants(
    source: str, statements: Sequence[ast.stmt], most: int, *, subtle: bool = False
) -> Iterator[tuple[int, str]]:
    """At most `most`, spread evenly over these statements of the source, and the same ones every time.

    Each is the line that it changes, and the whole new source. `subtle` adds kinds of fault that more
    often make no difference, so they help to choose tests, but would make a poor measure.
    """
    changes: list[tuple[ast.stmt, Change]] = []
    for statement in statements:
        for node in _live_nodes(statement):
            kinds = (_operator_changes, _value_changes, _subtle_changes)[: 2 + subtle]
            changes += [(statement, change) for kind in kinds for change in kind(node)]
    count = min(most, len(changes))
    for place in range(count):
        statement, (node, field, value) = changes[place * len(changes) // count]
        original = getattr(node, field)
        setattr(node, field, value)
        text = _without_decorators(statement)
        setattr(node, field, original)
        yield getattr(node, "lineno", statement.lineno), replace(source, [(statement, text)])


def _without_decorators(statement: ast.stmt) -> str:
    """They stand above the text that is replaced."""
    if isinstance(statement, Definition):
        statement = copy.copy(statement)
        statement.decorator_list = []
    return ast.unparse(statement)


def _is_table(node: ast.AST) -> bool:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.Dict(values=items):
            return len(items) > _LONGEST_LITERAL
    return False


def _live_nodes(node: ast.AST) -> Iterator[ast.AST]:
    if _is_table(node) or (isinstance(node, ast.stmt) and is_text(node)):
        return
    yield node
    for field, value in ast.iter_fields(node):
        if field not in _INERT_FIELDS:
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from _live_nodes(child)


def _operator_changes(node: ast.AST) -> Iterator[Change]:
    match node:
        case ast.BinOp() | ast.AugAssign() | ast.BoolOp() if type(node.op) in _SWAPS:
            yield node, "op", _SWAPS[type(node.op)]()
        case ast.Compare():
            for at, operator in enumerate(node.ops):
                yield node, "ops", [*node.ops[:at], _SWAPS[type(operator)](), *node.ops[at + 1 :]]
        case ast.UnaryOp(op=ast.USub()):
            yield node, "op", ast.UAdd()
        case ast.If() | ast.IfExp():
            yield node, "test", ast.UnaryOp(ast.Not(), node.test)


def _subtle_changes(node: ast.AST) -> Iterator[Change]:
    match node:
        case ast.Constant(value=int(value)) if not isinstance(value, bool) and value > 0:
            yield node, "value", value - 1
        case ast.Constant(value=str(value)) if value:
            yield node, "value", value[:-1]
        case ast.BoolOp(values=values):
            yield from ((node, "values", values[:at] + values[at + 1 :]) for at in range(len(values)))
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()]):
            yield from ((node, "ops", [operator]) for operator in (ast.LtE(), ast.GtE()))
        case ast.Call(func=ast.Name(id="abs" | "sorted" | "reversed" | "round" | "set" | "int")):
            yield node, "func", syntax.parse_expression("lambda value, *_, **__: value")
        case ast.Call(func=ast.Name(id="sum")):
            yield node.func, "id", "max"


def _value_changes(node: ast.AST) -> Iterator[Change]:
    match node:
        case ast.Constant(value=bool(value)):
            yield node, "value", not value
        case ast.Constant(value=int(value) | float(value)):
            yield node, "value", value + 1
        case ast.Constant(value=str(value)):
            yield node, "value", value + "X"
        case ast.Call(func=ast.Name(id=name)) if name in _OPPOSITES:
            yield node.func, "id", _OPPOSITES[name]
        case ast.Call(func=ast.Attribute(attr=name)) if name in _OPPOSITES:
            yield node.func, "attr", _OPPOSITES[name]
        case ast.Expr(value=ast.Call() | ast.Await()):
            yield node, "value", ast.Constant(None)
        case ast.Return(value=ast.expr() as value) | ast.Yield(value=ast.expr() as value):
            if not isinstance(value, ast.Constant):
                yield node, "value", ast.Constant(None)

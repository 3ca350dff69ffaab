"""Rewrites `assert` so that a failure gives the value got and the value wanted, in one line.

It also notices what a green test can hide: a failed assertion that was swallowed, a result that claims
to equal everything, and checks of which none was reached.
"""

import ast
import contextlib
import itertools
import math
import re
import sys
import unittest
from collections.abc import Callable
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from . import package, tracing
from .describe import clip, show
from .sides import Sides

_OPERATORS = {
    **{ast.Eq: "", ast.Is: "", ast.NotEq: "anything but ", ast.IsNot: "anything but "},
    **{ast.Lt: "< ", ast.LtE: "<= ", ast.Gt: "> ", ast.GtE: ">= ", ast.In: "in ", ast.NotIn: "not in "},
}
_MIRRORED = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_CHECKING_CALL = re.compile(r"assert.*|raises|warns|deprecated_call")
_SCALARS = (int, float, str, bytes, bool, type(None))
_CONTAINERS = (list, tuple, set, frozenset, dict)


@dataclass
class Observed:
    """What the assertions of the current test did.

    `pinned`: one wanted an exact value and got None. `near`: one wanted a float, and got it but for rounding.
    `has_checks`: the test's own body holds some. `checked`: one was reached, there or in a helper.
    """

    failures: list[str] = field(default_factory=list)
    always_equal: bool = False
    pinned: bool = False
    near: bool = False
    has_checks: bool = False
    checked: bool = False

    def clear(self) -> None:
        self.failures, self.always_equal, self.pinned, self.near = [], False, False, False
        self.has_checks = self.checked = False


observed = Observed()
# The file and line of each `assertEqual` that has the value wanted first.
_wanted_first: set[tuple[str, int]] = set()


class Checker:
    """Known to a rewritten suite as `_@assert`, a name that no code can clash with."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._operands: dict[int, list[Any]] = {}

    def note(self, value: Any) -> Any:
        notice(value, any_counts="ANY" not in self._source)
        self._operands.setdefault(id(sys._getframe(1)), []).append(value)
        return value

    def expect_checks(self) -> None:
        observed.has_checks = True

    def count_check(self, value: Any) -> Any:
        observed.checked = True
        return value

    def forget(self) -> None:
        observed.checked = True
        self._operands.pop(id(sys._getframe(1)), None)

    def failure(self, span: tuple[int, int], form: str, flipped: bool, *message: Any) -> AssertionError:
        values = self._operands.pop(id(sys._getframe(1)), [])
        statement = " ".join(line.strip() for line in self._source.split("\n")[span[0] - 1 : span[1]])
        lines = [clip(statement, 300), _explain(form, values[::-1] if flipped else values)]
        lines += [clip(str(text)) for text in message if str(text) not in statement]
        error = AssertionError(*message)
        vars(error)["explanation"] = "\n".join(filter(None, lines))
        observed.failures.append(vars(error)["explanation"])
        return error


def _explain(form: str, values: list[Any]) -> str:
    if form == "parts" or len(values) != 2:
        return "got " + ", ".join(clip(show(value)) for value in values) if values else ""
    got, wanted = map(show, values)
    if not form and values[0] is None and type(values[1]) in _SCALARS + _CONTAINERS:
        observed.pinned = True
    if not form and all(type(value) is float for value in values):
        observed.near = math.isclose(*values, rel_tol=1e-3)
    same = next((at for at, (a, b) in enumerate(zip(got, wanted + "\0", strict=False)) if a != b), len(got))
    if not form and same > 60 and max(len(got), len(wanted)) > 200:
        got, wanted = (f"...{text[same - 30 :]}" for text in (got, wanted))
    return f"got {clip(got)}, wanted {form}{clip(wanted)}"


def notice(value: Any, *, any_counts: bool = False, depth: int = 0) -> None:
    kind = type(value)
    if kind in _CONTAINERS and depth < 3:
        for item in itertools.islice(value.values() if kind is dict else value, 8):
            notice(item, any_counts=any_counts, depth=depth + 1)
    elif kind not in _SCALARS:
        code = getattr(kind.__eq__, "__code__", None)
        theirs = code and package.owns(code.co_filename) and not package.is_suite(code.co_filename)
        if theirs or (any_counts and kind.__name__ == "_ANY"):
            with contextlib.suppress(Exception):  # Many an honest __eq__ chokes on a stranger.
                observed.always_equal |= (value == object()) is True


class _Rewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.Module, filename: str) -> None:
        self._sides = Sides(tree)
        self._filename = filename

    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        outer = self._sides.enter_function()
        self.generic_visit(node)
        self._sides.leave_function(outer)
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        for target in node.targets:
            self._sides.assign(target, node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value:
            self._sides.assign(node.target, node.value)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        match node.value:
            case ast.Call(func=ast.Attribute(attr="assertEqual"), args=[first, second, *_]):
                if self._sides.got_is_right(first, second):
                    _wanted_first.add((self._filename, node.lineno))
            case ast.Call(args=[ast.Name() as changed_in_place, *_]):
                self._sides.pass_to(node.value, changed_in_place)
        return node

    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        form, flipped = _form(node.test, self._sides)
        test = _instrument(node.test)
        facts = [ast.Constant(fact) for fact in ((node.lineno, node.end_lineno), form, flipped)]  # pyright: ignore
        failure = _call("failure", *facts, *filter(None, [node.msg]))
        forget = ast.Expr(_call("forget"))
        check = ast.If(test, [ast.Expr(_call("forget"))], [ast.Raise(failure, None)])
        return [ast.copy_location(statement, node) for statement in (forget, check)]


def _expect_checks(tree: ast.Module) -> None:
    """Makes each test that has checks say so as it starts."""
    for node in ast.walk(tree):
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        if is_function and node.name.startswith("test") and any(map(_holds_check, node.body)):
            at = int(ast.get_docstring(node) is not None)
            node.body.insert(at, ast.copy_location(ast.Expr(_call("expect_checks")), node.body[at]))


def _count_checking_calls(tree: ast.Module) -> None:
    """Makes each call such as `pytest.raises` or `assertEqual` say that it was reached."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _is_checking_call(node):
            node.func = ast.copy_location(_call("count_check", node.func), node.func)


def _holds_check(node: ast.AST) -> bool:
    """`assert False` is no check to reach: it marks a line that must not run."""
    if isinstance(node, ast.Assert):
        return not isinstance(node.test, ast.Constant)
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        return False
    is_check = isinstance(node, ast.Call) and _is_checking_call(node)
    return is_check or any(map(_holds_check, ast.iter_child_nodes(node)))


def _is_checking_call(call: ast.Call) -> bool:
    return bool(_CHECKING_CALL.fullmatch(getattr(call.func, "attr", "") or getattr(call.func, "id", "")))


def _form(test: ast.expr, sides: Sides) -> tuple[str, bool]:
    """The words that go before the value wanted, and whether that value comes first."""
    if not isinstance(test, ast.Compare) or len(test.ops) > 1:
        return "parts", False
    left, operator, right = test.left, type(test.ops[0]), test.comparators[0]
    if operator in (ast.In, ast.NotIn):
        if sides.got_is_container(left, right):
            return "it to contain " if operator is ast.In else "it without ", True
    elif sides.got_is_right(left, right):
        return _OPERATORS[_MIRRORED.get(operator, operator)], True
    return _OPERATORS[operator], False


def _instrument(test: ast.expr) -> ast.expr:
    match test:
        case ast.Compare(left=left, comparators=[right]):
            test.left, test.comparators = _note(left), [_note(right)]
        case ast.Compare():
            operands = [test.left, *test.comparators]
            test.left, *test.comparators = (o if isinstance(o, ast.Constant) else _note(o) for o in operands)
        case ast.UnaryOp(op=ast.Not()):
            test.operand = _instrument(test.operand)
        case ast.BoolOp():
            test.values = [_instrument(value) for value in test.values]
        case ast.Call(
            func=ast.Name(id="isinstance" | "isclose") | ast.Attribute(attr="isclose" | "allclose")
        ):
            if test.args and not isinstance(test.args[0], ast.Starred):
                test.args[0] = _note(test.args[0])
        case ast.Constant():
            pass
        case _:
            test = _note(test)
    return test


def _note(node: ast.expr) -> ast.expr:
    return ast.copy_location(_call("note", node), node)


def _call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("_@assert", ast.Load()), method, ast.Load()), list(arguments), [])


def compile_suite(source: str, filename: str, namespace: dict[str, Any]) -> CodeType:
    namespace["_@assert"] = Checker(source)
    tree = ast.parse(source, filename)
    _expect_checks(tree)
    tree = _Rewriter(tree, filename).visit(tree)
    _count_checking_calls(tree)
    return compile(
        tracing.add_probes(ast.fix_missing_locations(tree), filename), filename, "exec", dont_inherit=True
    )


def watch_unittest() -> None:
    original: Callable[..., None] = unittest.TestCase.assertEqual

    def assert_equal(self: unittest.TestCase, first: Any, second: Any, msg: Any = None) -> None:
        notice([first, second])
        try:
            original(self, first, second, msg)
        except AssertionError:
            caller = sys._getframe(1)
            flipped = (caller.f_code.co_filename, caller.f_lineno) in _wanted_first
            observed.failures.append(_explain("", [second, first] if flipped else [first, second]))
            raise

    unittest.TestCase.assertEqual = assert_equal

"""Turns text into a syntax tree: within limits, from any thread, and checked only once."""

import ast
import contextlib
import threading
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ..errors import InputError

MAX_LINES = 20_000
MAX_STATEMENTS = 2_000
MAX_NESTING = 200
_OUTLINED_ITEMS = 100
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
_Sequence = ast.List | ast.Tuple | ast.Set

_turn = threading.RLock()


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Keeps the SyntaxWarnings of code that is being parsed or compiled off the user's terminal.

    Neither that nor, in some releases of Python 3.11 and 3.12, `ast.parse` is safe for two threads at once.
    """
    with _turn, warnings.catch_warnings(action="ignore"):
        yield


def parse(text: str) -> ast.Module:
    """A tree of the caller's own. Raises SyntaxError for all that the compiler refuses, and deep nesting."""
    outline(text)
    return parse_unchecked(text)


def parse_unchecked(text: str) -> ast.Module:
    """For text that was checked before, or a fragment, which may `await` outside a function."""
    with quietly():
        return ast.parse(text)


@lru_cache(maxsize=256)
def outline(text: str) -> ast.Module:
    """Like `parse`, with long literal tables cut short. The tree is shared, so it is only for reading."""
    try:
        with quietly():
            tree = ast.parse(text)
            level: list[ast.AST] = [tree]
            for _ in range(MAX_NESTING):
                level = _list_children(map(_shorten, level))
            if level:
                raise RecursionError
            compile(text, "<source>", "exec", dont_inherit=True)
        return tree
    except (RecursionError, MemoryError) as error:
        raise SyntaxError(f"nested more than {MAX_NESTING} levels deep") from error
    except ValueError as error:
        raise SyntaxError(str(error)) from error


def walk(node: ast.AST) -> list[ast.AST]:
    """What `ast.walk` gives, less the `Load` and `Store` markers, in a third of the time."""
    nodes, level = [node], [node]
    while level := _list_children(level):
        nodes += level
    return nodes


def walk_statements(node: ast.stmt | ast.Module) -> list[ast.AST]:
    """The node and the statements in it at any depth, with their `except` and `case` clauses."""
    nodes: list[ast.AST] = [node]
    for each in nodes:
        for block in ("body", "handlers", "orelse", "finalbody", "cases"):
            nodes += getattr(each, block, ())
    return nodes


def _list_children(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    children = []
    for node in nodes:
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                children += [item for item in value if isinstance(item, ast.AST)]
            elif name != "ctx" and isinstance(value, ast.AST):
                children.append(value)
    return children


def _shorten(node: ast.AST) -> ast.AST:
    """Past its first items, a table keeps only those that are not plain data."""
    if isinstance(node, _Sequence):
        rest = node.elts[_OUTLINED_ITEMS:]
        node.elts[_OUTLINED_ITEMS:] = [item for item in rest if not _is_data(item)]
    elif isinstance(node, ast.Dict):
        pairs = list(zip(node.keys, node.values, strict=True))[_OUTLINED_ITEMS:]
        kept = [(key, value) for key, value in pairs if not (_is_data(key) and _is_data(value))]
        node.keys[_OUTLINED_ITEMS:] = [key for key, _ in kept]
        node.values[_OUTLINED_ITEMS:] = [value for _, value in kept]
    return node


def _is_data(node: ast.expr | None) -> bool:
    """A constant, a negative number, or a tuple of such."""
    if isinstance(node, ast.Tuple):
        return all(map(_is_data, node.elts))
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def parse_expression(text: str) -> ast.expr:
    """Raises SyntaxError unless the text is one expression."""
    match parse(text.strip()).body:
        case [ast.Expr(value)]:
            return value
    raise SyntaxError("not one expression")


def parse_file(text: str, filename: str) -> ast.Module:
    """Parses what a user gave; an error names the file and the line."""
    check_syntax(text, filename)
    return parse(text)


def check_file(text: str, filename: str) -> None:
    """Refuses a file that is too long or is not Python."""
    check_size(text, filename)
    check_syntax(text, filename)


def check_syntax(text: str, filename: str) -> None:
    try:
        outline(text)
    except SyntaxError as error:
        place = f"{filename}, line {error.lineno}" if error.lineno else filename
        raise InputError(f"{place}: {error.msg}.", "Correct the file and try again.") from error


def check_size(text: str, filename: str) -> None:
    """Refuses a file that is too long, before any costly look at it. Bad syntax is left to `parse_file`."""
    hint = "Split it into several files."
    if text.rstrip("\n").count("\n") >= MAX_LINES:
        raise InputError(f"{filename} has more than {MAX_LINES:,} lines.", hint)
    with contextlib.suppress(SyntaxError):
        if len(outline(text).body) > MAX_STATEMENTS:
            raise InputError(f"{filename} has more than {MAX_STATEMENTS:,} top-level statements.", hint)

"""The model's code, made ready for the sandbox."""

import ast
import re
from collections.abc import Callable

from ...engine.replies.repair import parsable
from ...registry.errors import InputError
from ...registry.source import syntax

_KEYWORDS = {"True", "False", "None", "not", "lambda"}


def with_result(code: str) -> str:
    """The code, ending in a line that keeps its result in `result` and one that shows it."""
    try:
        body = syntax.parse(parsable(code)).body
    except SyntaxError as error:
        raise InputError(f"SyntaxError: {error.msg}: {(error.text or '').strip()[:120]}") from None
    last = body[-1] if body else None
    if isinstance(last, ast.Expr | ast.Return) and last.value:
        body = [*body[:-1], *_showing(f"({ast.unparse(_unprinted(last.value))})")]
    elif last and not isinstance(last, syntax.Definition) and (name := _last_filled(body)):
        body = [*body, *_showing(name)]
    return "\n".join(map(ast.unparse, body))


def with_quotes(arguments: str, is_known: Callable[[str], bool]) -> str:
    """A weak model leaves the quotes off, so a plain word or path that names nothing is taken as text."""
    if re.search("[\"']", arguments):
        return arguments
    return ",".join(_quoted(argument, is_known) for argument in arguments.split(","))


def literals(code: str) -> list[str]:
    """The texts that are typed out in the code."""
    constants = [node.value for node in ast.walk(syntax.parse(code)) if isinstance(node, ast.Constant)]
    return [value for value in constants if isinstance(value, str)]


def _showing(expression: str) -> list[ast.stmt]:
    return syntax.parse_unchecked(f"result = {expression}\nresult").body


def _unprinted(value: ast.expr) -> ast.expr:
    match value:
        case ast.Call(ast.Name("print"), [printed]) if not isinstance(printed, ast.Starred):
            if not any(keyword.arg == "file" for keyword in value.keywords):
                return printed
    return value


def _last_filled(body: list[ast.stmt]) -> str:
    """After an assignment it is that variable, and after a loop the one that the loop filled."""
    touched = {node.id for node in ast.walk(body[-1]) if isinstance(node, ast.Name)}
    assigned = [ast.unparse(line.targets[0]) for line in body if isinstance(line, ast.Assign)]
    return next((name for name in reversed(assigned) if name in touched), "")


def _quoted(argument: str, is_known: Callable[[str], bool]) -> str:
    found = re.fullmatch(r"(\s*(?:\w+\s*=\s*)?)(([^\W\d]\w*)[\w./ -]*?)\s*", argument)
    if not found:
        return argument
    keyword, text, first_word = found.groups()
    is_python = first_word in syntax.BUILTINS or first_word in _KEYWORDS or text.startswith("math.")
    return argument if is_python or is_known(first_word) else f"{keyword}{text!r}"

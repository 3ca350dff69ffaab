"""Takes out a test's guesses at the wording of a message. Written blind, they are met only by luck."""

import ast
import re

from ...registry.source import syntax
from ...registry.suites.normalize import checks, is_test

_MESSAGE = re.compile(r".*\.(\w+_)?(message|msg)|str\(\w+\.value\)")


def without_guessed_wording(code: str, said: str) -> str:
    """Words that were `said`, or that the test itself passes in, are no guess. Nor is a number."""
    edits: list[tuple[ast.stmt | ast.expr, str]] = []
    for test in syntax.parse(code).body:
        if isinstance(test, syntax.Function) and is_test(test) and not test.decorator_list:
            written = ast.unparse(test)
            _drop_guesses(test, said)
            if ast.unparse(test) != written:
                edits.append((test, ast.unparse(test) if checks(test) else ""))
    return syntax.replace(code, edits)


def _drop_guesses(test: syntax.Function, said: str) -> None:
    expected = [text for line in test.body if (text := _expected_message(line))]
    inputs = [node for node in ast.walk(test) if isinstance(node, ast.Constant) and node not in expected]

    def is_guess(text: ast.expr | None) -> bool:
        if not isinstance(text, ast.Constant) or str(text.value).isdigit():
            return False
        known = [said, *(str(node.value) for node in inputs if node is not text)]
        return not text.value or not any(str(text.value).lower() in each.lower() for each in known)

    test.body = [line for line in test.body if not is_guess(_expected_message(line))]
    for call in ast.walk(test):
        if isinstance(call, ast.Call) and syntax.called_name(call) == "raises":
            call.keywords = [k for k in call.keywords if k.arg != "match" or not is_guess(k.value)]


def _expected_message(line: ast.stmt) -> ast.expr | None:
    match line:
        case ast.Assert(
            test=ast.Compare(left=actual, ops=[ast.Eq()], comparators=[ast.Constant(value=str()) as text])
            | ast.Compare(left=ast.Constant(value=str()) as text, ops=[ast.In()], comparators=[actual])
        ) if _MESSAGE.fullmatch(ast.unparse(actual)):
            return text
    return None

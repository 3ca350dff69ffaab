"""Finds where a model's code is finished, in a reply that goes on regardless."""

import ast
import contextlib
import json
import re

from ...registry.source import syntax

_IN_JSON = re.compile(r'"source_code"\s*:\s*"((?:[^"\\]|\\[^u]|\\u[0-9a-fA-F]{4})*)')
_IN_FENCE = re.compile(r"(?s)\s*```\w*\n(.*)")
_DEFINITION = re.compile(r"(?m)^(?:async def|def|class) ")
_DEMO = re.compile(r"(?m)^(?:```\n|print\(|assert |if __name__|def test_\w*\(\)|# ?(?i:example|usage|test))")
_RETURN_THEN_MORE = re.compile(r"(?m)^(?: {1,4}|\t)return \S.*\n(?=\s*^[ \t]+\S)")


def finished_code(reply: str) -> str | None:
    """The code of an unfinished reply, if a demo, a test or unreachable lines have begun after it."""
    if fence := _IN_FENCE.match(reply):
        code = fence[1]
    elif reply.lstrip().startswith("{") and (field := _IN_JSON.search(reply)):
        try:
            code = json.loads(f'"{field[1]}"', strict=False)
        except ValueError:
            return None
    else:
        return None
    start = _DEFINITION.search(code)
    demo = start and _DEMO.search(code, start.end())
    return up_to_last_return(code) or (code[: demo.start()] if demo else None)


def up_to_last_return(code: str) -> str | None:
    """The code up to a function's own last `return`, if indented lines follow that, valid or not."""
    for line in _RETURN_THEN_MORE.finditer(code):
        with contextlib.suppress(SyntaxError):
            last = syntax.parse(code[: line.end()]).body[-1:]
            if last and isinstance(last[0], syntax.Function) and isinstance(last[0].body[-1], ast.Return):
                return code[: line.end()]
    return None


def without_unreachable(code: str) -> str:
    """Valid code, less what its functions have after their own `return`. A `yield` there has a purpose."""
    lines = code.split("\n")
    for node in reversed(syntax.parse(code).body):
        yields = any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node))
        if isinstance(node, syntax.Function) and not yields:
            last = next((line for line in node.body if isinstance(line, ast.Return)), node)
            del lines[last.end_lineno : node.end_lineno]
    return "\n".join(lines)

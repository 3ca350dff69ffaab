"""Finds where a model's code is finished, in a reply that goes on regardless."""

import ast
import json
import re

from ...registry.source import syntax
from .fences import is_python

_ASSERTS = 7
_IN_FENCE = re.compile(r"(?s)\s*`{3,}\w*\n(.*)")
_DEFINITION = re.compile(r"(?m)^(?:async def|def|class) ")
_DEMO = re.compile(
    r"(?m)^(?:`{3,}\n|print\(|assert |if __name__|def test_\w*\(\)|# ?(?i:example|usage|test))"
)
_RETURN_THEN_MORE = re.compile(r"(?m)^(?: {1,4}|\t)return \S.*\n(?=\s*^[ \t]+\S)")


def finished_code(reply: str) -> str | None:
    """The code of an unfinished reply, if a demo, a test or unreachable lines have begun after it."""
    if fence := _IN_FENCE.match(reply):
        code = fence[1]
    else:
        code = begun_field(reply, "source_code") if reply.lstrip().startswith("{") else None
    if not code or not (start := _DEFINITION.search(code)):
        return None
    for line in _RETURN_THEN_MORE.finditer(code):
        if _ends_a_function(code[: line.end()]):
            return code[: line.end()]
    for demo in _DEMO.finditer(code, start.end()):
        if is_python(code[: demo.start()]):
            return code[: demo.start()]
    return None


def fence_is_closed(reply: str) -> bool:
    """Whether a block of valid code is over, so that only prose can follow."""
    block = re.match(r"(?s)\s*(`{3,})\w*\n(.*)\n\1\n", reply)
    return block is not None and is_python(block[2])


def tests_are_over(reply: str) -> bool:
    """Whether the block is closed, or one test has become a list that a weak model would never end."""
    return fence_is_closed(reply) or reply.rpartition("\ndef ")[2].count("assert ") > _ASSERTS


def begun_field(reply: str, name: str) -> str | None:
    """The text so far of a JSON field, which need not be closed."""
    field = re.search(rf'"{name}"\s*:\s*"((?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{{4}})*)("?)', reply)
    return field and json.loads(f'"{field[1]}"', strict=False) + ("\n" if field[2] else "")


def _ends_a_function(code: str) -> bool:
    if not is_python(code):
        return False
    last = syntax.parse(code).body[-1]
    return isinstance(last, syntax.Function) and isinstance(last.body[-1], ast.Return)

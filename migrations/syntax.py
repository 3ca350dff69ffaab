"""Reads stored code, even where a newer Python wrote it: a registry must open on every supported one."""

import ast
import re
import warnings
from collections.abc import Iterable

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def parse(code: str | bytes) -> ast.Module:
    """Where the syntax is unknown, only one-line imports and the names of functions are read."""
    text = code.decode(errors="replace") if isinstance(code, bytes) else code
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError):
            return ast.Module(
                [node for line in enumerate(text.split("\n")) for node in _parse_line(*line)], []
            )


def replace_nodes(code: bytes, edits: Iterable[tuple[ast.stmt, str]]) -> bytes:
    """Puts a text in the place of each statement. None of them may lie inside another."""
    starts = [0, 0, *(found.end() for found in re.finditer(rb"\r\n?|\n", code))]
    for node, text in sorted(edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
        end = starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        code = code[: starts[node.lineno] + node.col_offset] + text.encode() + code[end:]
    return code


def _parse_line(at: int, line: str) -> list[ast.stmt]:
    if function := re.match(r"(async )?def \w+", line):
        line = f"{function[0]}(): pass"
    elif not line.startswith(("from ", "import ")):
        return []
    try:
        return ast.increment_lineno(ast.parse(line), at).body
    except (SyntaxError, ValueError):
        return []

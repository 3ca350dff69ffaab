"""Finds the fenced blocks of Python in a reply."""

import contextlib
import re

from ...registry.source import syntax

_OPENING = re.compile(r"[ \t]*(`{3,}|~{3,})[ \t]*(\w*)[ \t]*")


def python_blocks(text: str) -> list[str]:
    """A fence inside a string does not end a block, and a last block may lack its closing fence."""
    lines, blocks, at = text.replace("\r\n", "\n").split("\n"), [], 0
    while at < len(lines):
        opening = _OPENING.fullmatch(lines[at])
        at += 1
        if opening:
            end = _end(lines, at, opening[1])
            if opening[2].lower() in ("", "py", "python", "python3") and end > at:
                blocks.append("\n".join(lines[at:end]) + "\n")
            at = end + 1
    return blocks


def is_python(code: str) -> bool:
    with contextlib.suppress(SyntaxError):
        syntax.parse(code)
        return True
    return False


def _end(lines: list[str], start: int, fence: str) -> int:
    """The first closing fence before which the block is valid Python, else the first one of all."""
    closing = re.compile(rf"[ \t]*{fence}+[ \t]*")
    ends = [at for at in range(start, len(lines)) if closing.fullmatch(lines[at])][:50]
    for end in [*ends, len(lines)]:
        if is_python("\n".join(lines[start:end])):
            return end
    return ends[0] if ends else len(lines)

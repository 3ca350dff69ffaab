"""Undoes what the way from the model has done to its code. Text that is valid Python is left as it is."""

import re
import textwrap

from ...registry.source import syntax
from .fences import python_blocks


def parsable(code: str) -> str:
    """The code if it parses, else the first reading of it that does. Raises SyntaxError."""
    # A regex's `\b` that was escaped once too few for JSON arrives as a backspace.
    code = code.replace("\r\n", "\n").replace("\b", "\\b")
    try:
        return syntax.one_per_line(code)
    except SyntaxError:
        plain = textwrap.dedent("\n\n".join(python_blocks(code)) or code)
    errors = []
    for reading in (str, _unescaped, _rejoined, _unwrapped, _with_def):
        try:
            return syntax.one_per_line(reading(plain))
        except SyntaxError as error:
            errors.append(error)
    raise errors[0]


def is_garbled(code: str) -> bool:
    """Whether it has the marks of a model that loses its way in a JSON string: bad escapes, or no end."""
    try:
        parsable(code)
    except SyntaxError:
        return True
    return bool(re.search(r"[\b\f]|\r(?!\n)", code))


def _unescaped(code: str) -> str:
    """Code that was escaped once too often arrives as one line."""
    if "\n" in code.strip():
        return code
    return re.sub(r"\\([nt\"'\\])", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), code)


def _rejoined(code: str) -> str:
    """A `"\\n"` that was escaped once too few for JSON arrives as a line break inside the quotes."""
    lines = code.split("\n")
    for _ in range(100):
        try:
            syntax.parse("\n".join(lines))
        except SyntaxError as error:
            at = (error.lineno or 0) - 1
            if re.match(r"unterminated (f-)?string literal", error.msg) and 0 <= at < len(lines) - 1:
                lines[at : at + 2] = [f"{lines[at]}\\n{lines[at + 1]}"]
                continue
        break
    return "\n".join(lines)


def _unwrapped(code: str) -> str:
    return code.strip().strip("{}`")


def _with_def(code: str) -> str:
    return re.sub(r"(?m)^(?=[a-z_]\w*\(.*\)( *->.+)?: *$)", "def ", code)

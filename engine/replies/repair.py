"""Undoes what the way from the model has done to its code."""

import re
import textwrap

from ...registry.source import syntax
from .reading import unfenced
from .truncation import up_to_last_return, without_unreachable


def parsable(code: str) -> str:
    """The code if it parses, else the first harmless rewriting that does. Raises SyntaxError."""
    # A regex's `\b` that was escaped once too few for JSON arrives as a backspace.
    code = code.replace("\r\n", "\n").replace("\b", "\\b")
    plain = textwrap.dedent(unfenced(code))
    escaped = re.sub(r"\\([nt\"'\\])", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), plain)
    forms = [
        code,
        plain,
        *[escaped] * ("\n" not in plain.strip()),
        plain.strip().strip("{}`"),
        _rejoined(plain),
        re.sub(r"(?m)^(?=[a-z_]\w*\(.*\)( *->.+)?: *$)", "def ", plain),
    ]
    errors = []
    for form in forms:
        try:
            return syntax.one_per_line(form)
        except SyntaxError as error:
            errors.append(error)
    raise errors[1]


def is_garbled(code: str) -> bool:
    """Whether it has the marks of a model that loses its way in a JSON string: bad escapes, or no end."""
    try:
        parsable(code)
    except SyntaxError:
        return True
    return bool(re.search(r"[\b\f]|\r(?!\n)", code))


def valid_part(code: str) -> str:
    try:
        return without_unreachable(parsable(code))
    except SyntaxError:
        if start := up_to_last_return(code):
            return parsable(start)
        raise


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

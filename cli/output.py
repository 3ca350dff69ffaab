"""Printing. Results go to standard output and the rest to standard error; text from outside stays text."""

import json
import os
import re
import sys
from collections.abc import Sequence
from typing import TextIO

from ..registry.component import Component
from ..registry.errors import join_some

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_MOST_NAMED = 20

EVIDENCE_STYLES = {"user-tested": "green", "self-tested": "yellow", "untested": "dim", "failing": "red"}


def harmless(text: str) -> str:
    """The text with its terminal escapes and direction overrides spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def colourful(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(*parts: str | tuple[str, str], stream: TextIO | None = None) -> None:
    """Prints one line of a result. A part is text, or text and a style."""
    out: TextIO = stream or sys.stdout
    line = ""
    for text, style in ((part, "") if isinstance(part, str) else part for part in parts):
        code = style and colourful(out) and _CODES[style]
        line += f"\x1b[{code}m{harmless(text)}\x1b[0m" if code else harmless(text)
    print(line, file=out)


def note(text: str, style: str = "") -> None:
    show((text, style), stream=sys.stderr)


def show_json(data: object, *, readable: bool = False) -> None:
    """JSON that people edit is `readable`: its letters are not escaped, in whatever script."""
    text = json.dumps(data, indent=2, ensure_ascii=not (readable and sys.stdout.encoding.lower() == "utf-8"))
    if readable:
        text = "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)
    print(text)


def show_code(code: str, language: str = "python") -> None:
    if not colourful(sys.stdout):
        show(code.rstrip("\n"))
        return
    from pygments import highlight
    from pygments.formatters import TerminalFormatter
    from pygments.lexers import get_lexer_by_name

    print(highlight(harmless(code), get_lexer_by_name(language), TerminalFormatter()), end="")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_time(moment: str) -> str:
    return moment[:16].replace("T", " ")


def some(names: Sequence[str]) -> str:
    return join_some(names, _MOST_NAMED)


def import_line(component: Component) -> str:
    """How to import it from an export called mytools."""
    place = f"mytools.{component.module}" if component.qualified else "mytools"
    return f"from {place} import {', '.join(component.names)}"


def command() -> str:
    """How the user started us, for the commands that we suggest."""
    return os.environ.get("TOOLCRIB_COMMAND", "toolcrib")

"""Templates and their filters. Whatever a user or a model wrote is escaped, and so stays text."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import pygments
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from ..registry.component import percent, proof

# Direction overrides can make code read as other code than what runs.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_HIGHLIGHTED = 100_000


def page(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    html = _templates.get_template(f"{template}.html").render(values)
    return HTMLResponse(_UNSEEN.sub(lambda match: ascii(match[0])[1:-1], html), status)


def link(ref: str) -> str:
    return f"/components/{quote(ref, safe='@')}"


def _highlight(code: str, language: str = "python") -> Markup:
    lexer = get_lexer_by_name(language if len(code) <= _LONGEST_HIGHLIGHTED else "text")
    return Markup(pygments.highlight(code, lexer, HtmlFormatter(nowrap=True)).rstrip("\n"))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _ago(moment: str) -> str:
    then = datetime.fromisoformat(moment)
    seconds = int((datetime.now(UTC) - then).total_seconds())
    if seconds >= 14 * 86400:
        return f"{then:%Y-%m-%d}"
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    return next(
        (f"{_count(seconds // size, unit)} ago" for unit, size in units if seconds >= size), "just now"
    )


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "highlight": _highlight,
    "counted": _count,
    "ago": _ago,
    "link": link,
    "proof": proof,
    "percent": percent,
}

"""Templates and their filters. Whatever a user or a model wrote is escaped, and so stays text."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
import pygments
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from ..registry.component import percent, proof
from .service import Service

# Direction overrides can make code read as other code than what runs.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_HIGHLIGHTED = 100_000
_COMMAND_LINE = re.compile(r"(?<![\w-])--[a-z]|\btoolcrib (?!allow )[a-z]+[ `]")


def page(service: Service, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    html = _templates.get_template(f"{template}.html").render(values, policy=service.policy)
    return HTMLResponse(_UNSEEN.sub(lambda match: ascii(match[0])[1:-1], html), status)


def link(ref: str) -> str:
    return f"/components/{quote(ref, safe='@')}"


def address(path: str, /, **query: Any) -> str:
    """Leaves out the values that are empty."""
    given = {key: value for key, value in query.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def _prose(text: str) -> Markup:
    """What stands between backticks becomes code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def _without_commands(text: str) -> str:
    """Drops the sentences that advise a flag or a command, except `allow`, for which no page has a button."""
    sentences = re.split(r"(?<=[.?])\s+", text)
    return " ".join(sentence for sentence in sentences if not _COMMAND_LINE.search(sentence))


@lru_cache(maxsize=256)  # A live page is rendered again and again.
def _highlight(code: str, language: str = "python") -> Markup:
    lexer = get_lexer_by_name(language if len(code) <= _LONGEST_HIGHLIGHTED else "text")
    return Markup(pygments.highlight(code, lexer, HtmlFormatter(nowrap=True)).rstrip("\n"))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _seconds_since(moment: str) -> int:
    return max(0, int((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()))


def _ago(moment: str) -> str:
    then, seconds = datetime.fromisoformat(moment), _seconds_since(moment)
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
    "seconds_since": _seconds_since,
    "link": link,
    "address": address,
    "prose": _prose,
    "without_commands": _without_commands,
    "proof": proof,
    "percent": percent,
}

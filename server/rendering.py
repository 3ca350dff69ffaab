"""Templates and their filters. Whatever a user or a model wrote is escaped, and so stays text."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
import pygments
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from ..registry.component import percent, proof
from .service import Service

# Direction overrides can make code read as other code than what runs.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BLANK = r"[\s\u200b-\u200d\ufeff]"
_LONGEST_HIGHLIGHTED = 100_000
_FILE_START = re.compile(
    r"(?m)^(?:diff --git .*\n(?:[a-z].*\n)*)?--- (.*)\n\+\+\+ (.*)\n(?=@@|--- |diff |\Z)"
)


def page(service: Service, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    html = _templates.get_template(f"{template}.html").render(values, policy=service.policy)
    return HTMLResponse(_UNSEEN.sub(lambda match: ascii(match[0])[1:-1], html), status)


def link(ref: str) -> str:
    return f"/components/{quote(ref, safe='@')}"


def address(path: str, /, **query: Any) -> str:
    """Leaves out the values that are empty."""
    given = {key: value for key, value in query.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def redirect_back(to: str, default: str = "/") -> RedirectResponse:
    """`to` comes from the request, so it is followed only if it is a path on this server."""
    return RedirectResponse(to if re.fullmatch(r"/(?![/\\])[!-~]*", to) else default, 303)


def _prose(text: str) -> Markup:
    """What stands between backticks becomes code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


@lru_cache(maxsize=256)  # A live page is rendered again and again.
def _highlight(code: str, language: str = "python") -> Markup:
    lexer = get_lexer_by_name(language if len(code) <= _LONGEST_HIGHLIGHTED else "text", stripnl=False)
    return Markup(pygments.highlight(code, lexer, HtmlFormatter(nowrap=True)).rstrip("\n"))


def _contrast(text: str, other: str) -> Markup:
    """Where two texts differ only in blanks, marks that part and makes the blanks visible."""
    if re.sub(_BLANK, "", text) != re.sub(_BLANK, "", other):
        return escape(text)
    start = _count_alike(text, other)
    end = len(text) - _count_alike(text[start:][::-1], other[start:][::-1])
    middle = re.sub(_BLANK, lambda match: ascii(match[0])[1:-1].replace(" ", "␣"), text[start:end])
    return Markup("{}<mark>{}</mark>{}").format(text[:start], middle, text[end:])


def _count_alike(text: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, text, other)))


def _split_diff(diff: str) -> list[tuple[str, str]]:
    """Each file's name, with its hunks."""
    _, *parts = _FILE_START.split(diff)
    files = []
    for old, new, hunks in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        names = [re.sub("^[ab]/", "", name) for name in (old, new) if name != "/dev/null"]
        fate = " (new)" if old == "/dev/null" else " (deleted)" if new == "/dev/null" else ""
        files.append((" → ".join(dict.fromkeys(names)) + fate, hunks))
    return files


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
    "contrast": _contrast,
    "split_diff": _split_diff,
    "proof": proof,
    "percent": percent,
}

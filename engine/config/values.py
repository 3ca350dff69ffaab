"""One setting's value, from whatever was typed for it."""

import math
import os
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from .addresses import ollama_url, openai_url

_LEAST = {"context": 256, "memory_mb": 32}
_GREATEST = 10**9
_LONGEST_STYLE = 2000
_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def convert(key: str, kind: Any, value: object, folder: Path) -> object:
    """`value` as a `kind`; a path is relative to `folder`. A ValueError says what was expected."""
    text = str(value).strip()
    if get_origin(kind) is Literal:
        return _choice(text.lower(), get_args(kind))
    if kind is bool:
        return _truth(text.lower())
    if int in (kind, *get_args(kind)):
        return _whole_number(text, _LEAST.get(key, 1))
    if kind is not str:
        return _seconds(text)
    if key == "style":
        return _style(value)
    if not isinstance(value, str | os.PathLike) or any(char < " " for char in text):
        raise ValueError("one line of text")
    return _line(key, text, folder) if text else ""


def _choice(text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise ValueError(f"one of {', '.join(choices)}")
    return text


def _truth(text: str) -> bool:
    if text not in _YES + _NO:
        raise ValueError("true or false")
    return text in _YES


def _whole_number(text: str, least: int) -> int:
    try:
        number = int(text)
    except ValueError:
        number = 0
    if not least <= number <= _GREATEST:
        raise ValueError(f"a whole number from {least} to {_GREATEST:,}")
    return number


def _seconds(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number <= _GREATEST:
        raise ValueError("a positive number of seconds")
    return number


def _style(value: object) -> str:
    expected = f"text of at most {_LONGEST_STYLE:,} characters"
    if not isinstance(value, str) or len(value.strip()) > _LONGEST_STYLE:
        raise ValueError(expected)
    if not "".join(value.split()).isprintable():
        raise ValueError(f"printable {expected}")
    return "\n".join(value.strip().splitlines())


def _line(key: str, text: str, folder: Path) -> str:
    if key == "api_key" and not text.isascii():
        raise ValueError("ASCII text")
    if key == "db":
        return _database(text, folder)
    if key == "host":
        return ollama_url(text)
    return openai_url(text) if key == "base_url" else text


def _database(text: str, folder: Path) -> str:
    scheme, is_url, rest = text.partition("://")
    if not is_url:
        return os.path.abspath(folder / os.path.expanduser(text))
    if scheme.startswith("sqlite") and rest[1:] and not rest.startswith(("/:memory:", "/file:")):
        return f"{scheme}:///{folder / os.path.expanduser(rest.removeprefix('/'))}"
    return text

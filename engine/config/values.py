"""One setting's value, from whatever was typed for it."""

import os
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from .addresses import ollama_url, openai_url

_ADDRESSES = {"host": ollama_url, "base_url": openai_url}
_LEAST = {"context": 256, "memory_mb": 32}
_GREATEST = 10**9
_LONGEST_STYLE = 2000
_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def convert(key: str, kind: Any, value: object, folder: Path) -> object:
    """`value` as a `kind`; a path is relative to `folder`. A ValueError says what was expected."""
    text = str(value).strip()
    if get_origin(kind) is Literal:
        _expect(text.lower() in get_args(kind), f"one of {', '.join(get_args(kind))}")
        return text.lower()
    if kind is bool:
        _expect(text.lower() in _YES + _NO, "true or false")
        return text.lower() in _YES
    if int in (kind, *get_args(kind)):
        number, least = _read_number(int, text), _LEAST.get(key, 1)
        _expect(least <= number <= _GREATEST, f"a whole number from {least} to {_GREATEST:,}")
        return number
    if kind is not str:
        _expect(0 < _read_number(float, text) <= _GREATEST, "a positive number of seconds")
        return float(text)
    if key == "style":
        expected = f"text of at most {_LONGEST_STYLE:,} characters"
        _expect(isinstance(value, str) and len(text) <= _LONGEST_STYLE, expected)
        _expect("".join(text.split()).isprintable(), f"printable {expected}")
        return "\n".join(text.splitlines())
    _expect(isinstance(value, str | os.PathLike) and all(char >= " " for char in text), "one line of text")
    _expect(key != "api_key" or text.isascii(), "ASCII text")
    if text and key == "db":
        return _locate_database(text, folder)
    return _ADDRESSES[key](text) if text and key in _ADDRESSES else text


def _expect(holds: bool, expected: str) -> None:
    if not holds:
        raise ValueError(expected)


def _read_number(kind: type[int | float], text: str) -> float:
    """What is no number counts as 0, which no setting takes."""
    try:
        return kind(text)
    except ValueError:
        return 0


def _locate_database(text: str, folder: Path) -> str:
    scheme, is_url, rest = text.partition("://")
    if not is_url:
        return os.path.abspath(folder / os.path.expanduser(text))
    if scheme.startswith("sqlite") and rest[1:] and not rest.startswith(("/:memory:", "/file:")):
        return f"{scheme}:///{folder / os.path.expanduser(rest.removeprefix('/'))}"
    return text

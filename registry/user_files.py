"""Reading the files that people hand us, however their editor saved them."""

import codecs
import re
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CODING_LINE = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
# What Cyrillic, Greek, Asian or Central European text looks like when it is misread as Windows-1252.
_NOT_WESTERN = re.compile(r"[À-ÿ]{4}|\b[À-ÿ]{2,}\b|[A-Za-z][¹³¿£¥¯¾¼][a-z]|[ƒ‚][^\x00-\x7f]|[^\x00-\x7f]{6}")
_LIMIT = 2_000_000
_SAVE_AS_UTF8 = "Save it as UTF-8 text and try again."


def read_text(path: Path, *, limit: int = _LIMIT) -> str:
    """The file's text with "\\n" endings, safe to write out again as UTF-8. `limit` is in bytes."""
    is_python = path.suffix.lower() in ("", ".py", ".pyi", ".pyw")
    return _text(_read_bytes(path, limit), path, is_python)


def read_stream(stream: BinaryIO, name: str) -> str:
    """Like `read_text`, for prose that comes through a pipe."""
    if len(data := stream.read(_LIMIT + 1)) > _LIMIT:
        raise InputError(f"{name} is larger than {_LIMIT:,} bytes.", "Check that it is the right text.")
    return _text(data, name, is_python=False)


def _text(data: bytes, path: Path | str, is_python: bool) -> str:
    text = _decode(data, path, is_python).lstrip("\ufeff").rstrip("\x1a")
    if _CONTROL.search(text):
        raise InputError(f"{path} is not a text file.", _SAVE_AS_UTF8)
    text = _unix_endings(text)
    # Left as it was, a coding line would make Python misread the copy that we write.
    if is_python and (line := _CODING_LINE.match(text)) and _codec(line[2]) not in (None, "utf-8"):
        text = f"{line[1]}utf-8{text[line.end() :]}"
    return text


def _read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder.", "Name a file.")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} does not exist.", "Check the path.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}.", "Check the path and its permissions."
        ) from None
    except ValueError:
        raise InputError(f"{str(path)!r} is not a valid path.", "Check the path.") from None
    if len(data) > limit:
        raise InputError(
            f"{path} is larger than {limit:,} bytes.", "Check that it is the right file, or split it."
        )
    return data


def _decode(data: bytes, path: Path | str, is_python: bool) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            if (text := _attempt(data, encoding)) is None:
                raise InputError(f"{path} is marked as {encoding.upper()} but is damaged.", _SAVE_AS_UTF8)
            return text
    raw = data.decode("latin-1")
    if _CONTROL.search(raw):
        return _wide(data) or raw
    line = _CODING_LINE.match(_unix_endings(raw))
    declared = (_codec(line[2]) if line else None) or "utf-8"
    # In prose, "# Encoding: latin-1" may be just a heading.
    for encoding in (declared, "utf-8") if is_python else ("utf-8", declared):
        if (text := _attempt(data, encoding)) is not None:
            return text
    text = _attempt(data, "cp1252")
    partly_utf8 = not data.decode("utf-8", "ignore").isascii()
    if text is None or partly_utf8 or _NOT_WESTERN.search(text):
        raise InputError(f"{path} is not UTF-8, and its encoding cannot be told for sure.", _SAVE_AS_UTF8)
    return text


def _wide(data: bytes) -> str | None:
    """UTF-16 or UTF-32 with no mark: the wrong byte order turns spaces and letters into rarer things."""
    readings = [_attempt(data, encoding) for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")]
    texts = [text for text in readings if text and not _CONTROL.search(text) and _is_legible(text)]
    return max(texts, key=lambda text: sum(ord(char) < 0x800 for char in text), default=None)


def _is_legible(text: str) -> bool:
    odd = sum(not (char.isprintable() or char.isspace()) for char in text)
    return odd <= len(text) // 100


def _codec(name: str) -> str | None:
    """The codec's usual name, if it is one that source code can be saved in."""
    try:
        return codecs.lookup(name).name if "# a".encode(name) == b"# a" else None
    except (LookupError, UnicodeError):
        return None


def _attempt(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeError:
        return None


def _unix_endings(text: str) -> str:
    return re.sub(r"\r\r\n|\r\n?", "\n", text)

"""Reads the files that people hand us. A file's encoding is UTF-8 or what it declares, never a guess."""

import codecs
import difflib
import re
import tokenize
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath
from typing import BinaryIO

from .errors import InputError

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_CODING_LINE = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)", re.ASCII)
_NOT_TEXT = re.compile(r"[\x00-\x06\x0e-\x19\ud800-\udfff]")
_NOT_PYTHON = re.compile(r"[\x00\ud800-\udfff]")  # A string in it may hold any other control character.
_PYTHON_SUFFIXES = ("", ".py", ".pyi", ".pyw")
_LIMIT = 2_000_000
_SAVE_AS_UTF8 = "Save it as UTF-8 text and try again."


@dataclass(frozen=True)
class Decoded:
    """A file's text, with its line ends as they are and without its byte-order mark."""

    text: str
    encoding: str
    mark: bytes

    def encode(self, text: str) -> bytes:
        """The text, saved as this file was. Raises UnicodeEncodeError for what the encoding lacks."""
        return self.mark + text.encode(self.encoding)


def read_text(path: Path, *, limit: int = _LIMIT) -> str:
    """The file's text with "\\n" endings, safe to write out again as UTF-8. `limit` is in bytes."""
    text = decode_text(read_bytes(path, limit), path)
    line = _CODING_LINE.match(text)
    if line and _is_python(path) and line[2].lower() not in ("utf-8", "utf8"):
        # Left as it was, the coding line would make Python misread the copy that we write.
        return f"{line[1]}utf-8{text[line.end() :]}"
    return text


@lru_cache(maxsize=512)
def decode_text(data: bytes, path: PurePath | str) -> str:
    """The text of a file's bytes, with "\\n" endings."""
    return _tidied(decode(data, path).text)


def encode_like(old: bytes, path: str, text: str) -> bytes:
    """`text`, which has "\\n" endings, saved as `old` was. Lines that stay keep their own endings."""
    saved = decode(old, path)
    before, lines = split_lines(saved.text), split_lines(text)
    if "\r" in saved.text:
        ending = before[0][len(before[0].rstrip("\r\n")) :]
        blocks = difflib.SequenceMatcher(None, list(map(_tidied, before)), lines).get_matching_blocks()
        lines = [line.replace("\n", ending) for line in lines]
        for was, now, size in blocks:
            lines[now : now + size] = before[was : was + size]
    try:
        return saved.encode("".join(lines))
    except UnicodeEncodeError as error:
        problem = f"{path} is saved as {saved.encoding}, which has no {error.object[error.start]!r}."
        raise InputError(problem, _SAVE_AS_UTF8) from None


def pick_lines(lines: Sequence[str], ranges: Iterable[tuple[int, int]]) -> str:
    """The text of some ranges of lines, which count from 1 and include their ends."""
    return "\n".join(line for first, last in ranges for line in lines[first - 1 : last]).strip("\n") + "\n"


def split_lines(text: str) -> list[str]:
    """The lines with their endings. Unlike `str.splitlines`, it splits only where Python's compiler does."""
    return re.findall(r"[^\r\n]*(?:\r\r\n|\r\n|\r|\n)|[^\r\n]+", text)


def read_stream(stream: BinaryIO, name: str) -> str:
    """Like `read_text`, for prose that comes through a pipe."""
    if len(data := stream.read(_LIMIT + 1)) > _LIMIT:
        raise InputError(f"{name} is larger than {_LIMIT:,} bytes.", "Check that it is the right text.")
    return _tidied(_decode(data, name, is_python=False).text)


def decode(data: bytes, path: PurePath | str) -> Decoded:
    """Obeys a byte-order mark, or a Python file's coding line. All else must be UTF-8."""
    return _decode(data, str(path), is_python=_is_python(PurePath(path)))


def _decode(data: bytes, name: str, *, is_python: bool) -> Decoded:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    data = data.removeprefix(mark)
    encoding = _MARKS.get(mark, "utf-8")
    try:
        if is_python and not mark:
            encoding, _ = tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = _line_after(data[: error.start].decode(encoding, "replace"))
        cause = f"byte 0x{data[error.start]:02X} is not valid {encoding.upper()}"
        raise InputError(f"{name}, line {line}: {cause}.", _SAVE_AS_UTF8) from None
    except (SyntaxError, LookupError, UnicodeError):
        cause = "it is not valid UTF-8, or its coding line names no text encoding"
        raise InputError(f"{name}, line 1 or 2: {cause}.", _SAVE_AS_UTF8) from None
    if odd := (_NOT_PYTHON if is_python else _NOT_TEXT).search(text):
        cause = f"U+{ord(odd[0]):04X} is not text; the file is binary, or UTF-16 with no byte-order mark"
        raise InputError(f"{name}, line {_line_after(text[: odd.start()])}: {cause}.", _SAVE_AS_UTF8)
    return Decoded(text, encoding, mark)


def read_bytes(path: Path, limit: int) -> bytes:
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


def _is_python(path: PurePath) -> bool:
    return path.suffix.lower() in _PYTHON_SUFFIXES


def _line_after(text: str) -> int:
    return _tidied(text).count("\n") + 1


def _tidied(text: str) -> str:
    """Unix line ends, and neither a repeated byte-order mark nor the end-of-file mark of DOS."""
    return re.sub(r"\r\r\n|\r\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")

"""The way back from a package's files to the stored texts, so that a manifest need not repeat them."""

import ast
import difflib
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..source.signatures import definition
from ..source.syntax import parse
from .records import digest

Patch = Sequence[tuple[int, int, str]]
"""Ranges of lines, in order, each with the text that takes its place."""

_NOT_A_TEST = re.compile(r"\n+__test__ = False  #.*\n\Z")
_CONFLICT = re.compile(r"^<{7} .*?^>{7} ", re.MULTILINE | re.DOTALL)


def read_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def read(path: Path) -> str | None:
    data = read_bytes(path)
    return None if data is None else plain(data.decode(errors="surrogateescape"))


def plain(text: str) -> str:
    """Git changes line endings on some systems, and that is no edit."""
    return text.replace("\r\n", "\n")


def refuse_conflict(path: Path, text: str, hint: str = "Finish the merge, and run this again.") -> None:
    if found := _CONFLICT.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{path}, line {line}: a merge has left conflict markers.", hint)


def heading(module: str) -> str:
    """The docstring of a component's file, on one line."""
    return " ".join((ast.get_docstring(parse(module)) or "").split())


def sibling_imports(module: str) -> list[ast.ImportFrom]:
    return [node for node in parse(module).body if isinstance(node, ast.ImportFrom) and node.level]


def source_in(module: str, added_heading: str) -> str:
    """A component's file, less what rendering added. `added_heading` is that docstring's digest, if any."""
    added: list[ast.stmt] = [*sibling_imports(module)]
    if added_heading == digest(heading(module)):
        added.insert(0, parse(module).body[0])
    lines = module.split("\n")
    for node in reversed(added):
        start = node.lineno - 1
        while start and not lines[start - 1]:
            start -= 1
        del lines[start : node.end_lineno]
    return _NOT_A_TEST.sub("\n", "\n".join(lines)).strip("\n") + "\n"


def summary(source: str, name: str) -> str:
    """The first paragraph of a definition's docstring, which is its description unless it has another."""
    node = definition(source, name)
    has_docstring = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    words = ast.get_docstring(node) if has_docstring else ""
    return " ".join((words or "").partition("\n\n")[0].split())


def patch(old: str, new: str) -> Patch:
    if old == new:
        return []
    after = new.splitlines(keepends=True)
    steps = difflib.SequenceMatcher(None, old.splitlines(keepends=True), after).get_opcodes()
    return [(start, end, "".join(after[low:high])) for tag, start, end, low, high in steps if tag != "equal"]


def patched(old: str, changes: Patch) -> str:
    lines = old.splitlines(keepends=True)
    for start, end, text in reversed(changes):
        lines[start:end] = [text]
    return "".join(lines)

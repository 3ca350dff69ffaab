"""Reads the code and the tests that a caller gives."""

import base64
import hashlib
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ...registry.component import Author, SupportFile
from ...registry.errors import InputError
from ...registry.source.imports import Imported
from ...registry.source.syntax import check_size, with_imports
from ...registry.suites.support import SUBJECT, UNNAMED, Support
from ...registry.suites.testfile import TestFile
from ...registry.user_files import read_text
from .gathering import Gatherer
from .gathering import GivenTests as GivenTests

MAX_CHARACTERS = 2_000_000


Text = str | PathLike[str]
"""A `str` is code, and a path is a file."""


def gather_tests(given: Text, is_subject: Callable[[Path], bool] | None = None) -> GivenTests:
    """Reads tests from code, a file or a folder. `is_subject` tells the code under test from its helpers."""
    if not isinstance(given, str):
        return Gatherer(Path(given), is_subject).gather()
    text, name = read_code(given, "tests")
    check_size(text, name)
    return GivenTests(tests={name: text}, helpers={}, data={})


def read_test_files(
    given: GivenTests, author: Author, *, subjects: Collection[str] = (), provided: Collection[str] = ()
) -> list[TestFile]:
    """The files that have tests. Raises InputError if one cannot be read, or none has a test."""

    def read(code: str, filename: str) -> TestFile:
        return TestFile.read(code, author, filename=filename, subjects=subjects, provided=provided)

    folder, support = _read_support(given, read)
    tests = {name: code.replace(UNNAMED, folder) for name, code in given["tests"].items()}
    files = [replace(read(code, name), support=support) for name, code in tests.items()]
    if files and not any(file.tests for file in files):
        hint = "Name test functions test_..., or write plain asserts."
        raise InputError(f"{files[0].filename}, line 1: there is no test in this file.", hint)
    return [file for file in files if file.tests]


def _read_support(given: GivenTests, read: Callable[[str, str], TestFile]) -> tuple[str, Support]:
    """The name of the support folder, and what it holds."""
    contents = {path: base64.b64decode(data) for path, data in given["data"].items()}
    needs = {}
    for path, code in given["helpers"].items():
        helper = read(code, path)
        contents[path] = _helper_code(helper, path.count("/")).encode()
        needs[path] = helper.mentioned.union(helper.imported.values())
    digests = [(path, hashlib.sha256(data).hexdigest()) for path, data in sorted(contents.items())]
    folder = "support_" + hashlib.sha256(repr(digests).encode()).hexdigest()[:8]
    files = {}
    for path, data in contents.items():
        named = data.replace(UNNAMED.encode(), folder.encode()) if path in needs else data
        files[f"{folder}/{path}"] = SupportFile(f"{folder}/{path}", named)
    return folder, Support(files, {f"{folder}/{path}": names for path, names in needs.items()})


def _helper_code(helper: TestFile, depth: int) -> str:
    """`depth` is how many folders lie between the support folder and the helper."""
    code = helper.code.replace(f"from .{UNNAMED}", f"from {'.' * (depth + 2)}{UNNAMED}")
    lines = [f"import {SUBJECT} as {alias}" for alias in helper.aliases]
    lines += [
        str(Imported(SUBJECT, name, "" if local == name else local))
        for local, name in helper.imported.items()
    ]
    return with_imports(code, lines)


def read_code(given: Text, label: str) -> tuple[str, str]:
    """The text, and what to call it in messages."""
    if not isinstance(given, str):
        return read_text(Path(given)), str(given)
    if len(given) > MAX_CHARACTERS:
        raise InputError(f"The {label} is longer than {MAX_CHARACTERS:,} characters.", "Split it.")
    return re.sub(r"\r\n?", "\n", given.lstrip("\ufeff")), label

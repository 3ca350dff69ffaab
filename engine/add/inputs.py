"""Reads the code and the tests that a caller gives."""

from __future__ import annotations

import re
from collections.abc import Collection
from os import PathLike
from pathlib import Path

from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.source.binding import unbound
from ...registry.source.syntax import check_size, parse_file
from ...registry.splitting.imports import missing_modules
from ...registry.suites.fixtures import with_conftest
from ...registry.user_files import read_text
from ..results import Failure

MAX_CHARACTERS = 2_000_000


Text = str | PathLike[str]
"""A `str` is code, and a path is a file."""


def read_tests(given: Text) -> tuple[str, str]:
    """Like `read_code`, with the fixtures that a `conftest.py` beside the file provides."""
    text, filename = read_code(given, "tests")
    check_size(text, filename)
    conftest = None if isinstance(given, str) else Path(given).with_name("conftest.py")
    if not text.strip() or not conftest or not conftest.is_file() or conftest == Path(given):
        return text, filename
    shared = read_text(conftest)
    parse_file(text, filename)
    parse_file(shared, str(conftest))
    return with_conftest(text, shared), filename


def read_code(given: Text, label: str) -> tuple[str, str]:
    """The text, and what to call it in messages."""
    if not isinstance(given, str):
        return read_text(Path(given)), str(given)
    if len(given) > MAX_CHARACTERS:
        raise InputError(f"The {label} is longer than {MAX_CHARACTERS:,} characters.", "Split it.")
    return re.sub(r"\r\n?", "\n", given.lstrip("\ufeff")), label


def unfit(draft: Component, provided: Collection[str]) -> Failure | None:
    """Why the draft could not even be imported."""
    if modules := missing_modules(draft.source_code, provided):
        reason = f"It imports {', '.join(f'`{module}`' for module in modules)}, which is not available."
        hint = "If that is a package, name it with --with. If it is your own module, add it first."
        return Failure(draft.name, reason, hint)
    if names := unbound(draft):
        reason = f"It uses {', '.join(f'`{name}`' for name in names)}, which nothing defines."
        return Failure(draft.name, reason, "Define or import it, or add it to the registry first.")
    return None

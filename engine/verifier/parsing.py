"""Parsing from several threads at once."""

import ast
import contextlib
import threading
import warnings
from collections.abc import Iterator

_turn = threading.Lock()


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Keeps the code's SyntaxWarnings off the user's terminal.

    Neither that nor, in some releases of Python 3.11 and 3.12, `ast.parse` is safe for two threads at once.
    """
    with _turn, warnings.catch_warnings(action="ignore"):
        yield


def parse(source: str) -> ast.Module:
    with alone():
        return ast.parse(source)

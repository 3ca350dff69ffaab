"""Options that several commands share, and the registry that they open."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ..engine.config.settings import TrustQuestion
from ..planner import Toolcrib
from ..registry.errors import InputError
from .output import note
from .progress import Display

Db = Annotated[str | None, typer.Option("--db", metavar="PATH|URL", help="The registry to use.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree to writing a diff, a download or the like.")]
AsPatch = Annotated[bool, typer.Option("--patch", help="Print a diff for `git apply`, and write nothing.")]
Tests = Annotated[
    list[Path] | None, typer.Option("--tests", metavar="PATH", help="Your tests: a file or a folder.")
]
With = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="REQUIREMENT", help="A package that the code may import."),
]
Retire = Annotated[
    list[str] | None,
    typer.Option("--retire", metavar="TEST", help="An old test that the update leaves behind."),
]
ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="The model to ask.")]
Examples = Annotated[
    list[str] | None,
    typer.Option("--example", metavar="EXPR", help='It must hold, such as "double(2) == 4".'),
]
Attempts = Annotated[int | None, typer.Option(min=1, help="Replies to try for each step.", show_default="5")]
Effort = Annotated[str | None, typer.Option(metavar="low|normal|high", help="How hard to try.")]
Fallback = Annotated[str | None, typer.Option(metavar="NAME", help="A stronger model, for steps that fail.")]
RunNumber = Annotated[int | None, typer.Argument(help="The run's number.", show_default=False)]


def read_tests_option(tests: list[Path] | None) -> Path | None:
    """Typer would keep only the last of several, and the other tests would be skipped in silence."""
    if tests and tests[1:]:
        raise InputError("--tests is given more than once.", "Name the folder that holds them all.")
    return tests[0] if tests else None


def attended() -> bool:
    """Whether someone is there to answer a question."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def open_crib(db: str | None, *, yes: bool = False, **settings: Any) -> Iterator[Toolcrib]:
    """The registry, with progress on standard error and questions on the terminal."""
    with Display() as display:

        def consent(question: str) -> bool:
            if yes and not isinstance(question, TrustQuestion):
                note(f"{question} yes")
                return True
            return attended() and display.ask(f"{question} [y/N] ").lower() in ("y", "yes")

        with Toolcrib(db, listener=display, consent=consent, **settings) as crib:
            yield crib

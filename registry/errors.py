"""Errors, sorted by who must act. A failed verification is a value, not one of these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class Advice:
    """One thing that may cure a failure, for a front end to put in its own words. Later releases add actions.

    `subjects` are the tests to "retire", the component or module to "change", "show" or "reuse", the one
    whose dependents to "upgrade", the packages to "allow" in the request, those that only the user can
    "trust", what only the user can agree to "download", or the "own_name" under which code must be exported.
    """

    action: Literal[
        "say_more",
        "give_tests",
        "try_harder",
        "larger_model",
        "more_context",
        "retire",
        "change",
        "allow",
        "keep_both",
        "trust",
        "upgrade",
        "search",
        "show",
        "reuse",
        "own_name",
        "download",
        "list_runs",
    ]
    subjects: tuple[str, ...] = ()


class ToolcribError(Exception):
    """Says what happened (`message`) and what to do next (`hint`, and as data `advice`).

    Pages and MCP show the hint only if there is no advice, so a hint that names a flag needs advice too.
    """

    advice: tuple[Advice, ...] = ()

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def advising(self, *advice: Advice) -> Self:
        self.advice = advice
        return self

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InputError(ToolcribError):
    """The caller must change the request."""


class NotFoundError(InputError):
    """No component or run goes by that reference."""


class ConflictError(InputError):
    """The request clashes with what is stored: a taken name, two majors of one name, a cycle.

    `ids` are those of the components on the chains that clash, where the message shows such chains.
    """

    def __init__(self, message: str, hint: str = "", *, ids: Iterable[str] = ()) -> None:
        super().__init__(message, hint)
        self.ids = frozenset(ids)


class OvertakenError(ConflictError):
    """Another writer changed a unit between the check of a changeset and its commit."""


class UnsolvedError(ToolcribError):
    """The model was tried and did not succeed, where the caller expects a value, not a result."""


class SurroundingsError(ToolcribError):
    """Something outside the request failed; the same request may work later."""


class DatabaseError(SurroundingsError):
    """The registry cannot be read or written."""


class ModelError(SurroundingsError):
    """The model server is missing, down, silent or refusing."""


class SandboxError(SurroundingsError):
    """Code cannot be run under confinement."""


def join_some(names: Sequence[str], most: int = 5) -> str:
    """A list for a message, which counts what it has no room for."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def install_hint(extra: str) -> str:
    """toolcrib is on no package index, where its name may be someone else's."""
    return f'Install it from toolcrib\'s checkout: pip install ".[{extra}]"'

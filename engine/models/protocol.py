"""What the rest of toolcrib needs from a model."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from .profile import ModelProfile

Ending = Literal["stop", "length", "repeating", "broken", "overflow"]


@dataclass(frozen=True)
class Prompt:
    """`messages` holds (role, text) pairs; the reply must follow the JSON `schema`.

    The reply is cut off as "repeating" once `enough` gives something true for its text so far.
    """

    messages: tuple[tuple[str, str], ...]
    schema: Mapping[str, Any] | None
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0
    enough: Callable[[str], object] | None = None


@dataclass(frozen=True)
class Reply:
    """Only a reply whose `ending` is "stop" is whole.

    "length" ran out of room, "repeating" was cut off by us, "broken" ended early or with an error,
    and "overflow" means that the prompt did not fit the context. `detail` holds the server's words.
    The counts of tokens are estimates where the server gave none.
    """

    text: str
    ending: Ending
    tokens_in: int
    tokens_out: int
    seconds: float
    detail: str = ""


@dataclass(frozen=True)
class Finding:
    """One line of `toolcrib doctor`: what is there, and what to do about it."""

    topic: str
    ok: bool
    detail: str
    advice: str = ""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def context(self) -> int:
        """How many tokens a prompt and its reply may hold together."""
        ...

    @property
    def profile(self) -> ModelProfile: ...

    def complete(self, prompt: Prompt, on_tokens: Callable[[int], None]) -> Reply:
        """Calls `on_tokens` with the count so far, and stops generating if that raises.

        The call is repeated a few times a second while the server is silent, so that a wait can be cancelled.
        Raises ModelError when another try would not help.
        """
        ...


Messages = tuple[tuple[str, str], ...]


def estimate_tokens(text: str) -> int:
    """An estimate from above, as servers offer no way to count. Digits and non-ASCII bytes cost the most."""
    dense = len(text.encode()) - len(re.findall(r"[A-Za-z ]", text))
    return dense + (len(text.encode()) - dense) // 3 + 1


def size(messages: Messages) -> int:
    return sum(estimate_tokens(text) + 6 for _, text in messages)

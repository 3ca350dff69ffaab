"""How hard one step may try, and how much of that it has used."""

import time
from dataclasses import dataclass

from ..config.settings import Settings


@dataclass(frozen=True)
class Budget:
    """The limits of one step. `second_opinions` is how many further attempts may go to confirming a pass."""

    attempts: int
    second_opinions: int
    tokens: float
    seconds: float

    @classmethod
    def of(cls, settings: Settings) -> "Budget":
        attempts, second_opinions = {"low": (3, 0), "normal": (5, 2), "high": (16, 15)}[settings.effort]
        unlimited = float("inf")
        return cls(
            settings.attempts or attempts,
            second_opinions,
            settings.token_budget or unlimited,
            settings.time_budget or unlimited,
        )


class Spending:
    """What one model has used of a step's budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._started = time.monotonic()
        self._tokens = 0
        self._replies_left = budget.attempts

    @property
    def is_over(self) -> bool:
        return self._replies_left <= 0

    def charge(self, tokens: int) -> None:
        self._tokens += tokens
        self._replies_left -= 1
        if self._tokens >= self._budget.tokens or time.monotonic() - self._started >= self._budget.seconds:
            self._replies_left = 0

    def confirm_only(self, opinions_had: int) -> None:
        """A candidate has passed, so no more is spent than its second opinions may take."""
        self._replies_left = min(self._replies_left, self._budget.second_opinions - opinions_had)

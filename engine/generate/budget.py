"""How hard one step may try, and how much of that it has used."""

import time
from dataclasses import dataclass

from ..config.settings import Settings

_MOST_CHEAP = 15


@dataclass(frozen=True)
class Budget:
    """The limits of one step. `second_opinions` is how many further attempts may go to confirming a pass.

    Where the user's tests can judge them, short replies are drawn past `attempts`, up to `cheap_tokens`.
    """

    attempts: int
    second_opinions: int
    tokens: float
    seconds: float
    cheap_tokens: int = 0

    @classmethod
    def of(cls, settings: Settings) -> "Budget":
        attempts, second_opinions = {"low": (3, 0), "normal": (5, 2), "high": (16, 15)}[settings.effort]
        unlimited = float("inf")
        return cls(
            settings.attempts or attempts,
            second_opinions,
            settings.token_budget or unlimited,
            settings.time_budget or unlimited,
            0 if settings.attempts or settings.effort == "low" else 1000,
        )


class Spending:
    """What one model has used of a step's budget."""

    def __init__(self, budget: Budget, *, is_judged: bool = False) -> None:
        self._budget = budget
        self._cheap_tokens = budget.cheap_tokens if is_judged else 0
        self._started = time.monotonic()
        self._tokens = self._opinions = 0
        self._replies_left = budget.attempts

    def charge(self, tokens: int, *, confirming: bool) -> None:
        self._tokens += tokens
        self._replies_left -= 1
        self._opinions += confirming

    def credit(self, opinions: int) -> None:
        """Counts second opinions as had, though nothing was paid for them."""
        self._opinions += opinions

    def stop_cheap_draws(self) -> None:
        """For when the user's tests pass. Further draws could only find code that shares a test's mistake."""
        self._cheap_tokens = 0

    def allow(self, replies: int) -> None:
        """At least so many more, for when the user has just said what is wrong."""
        self._replies_left = max(self._replies_left, replies)

    def is_over(self, *, confirming: bool = False) -> bool:
        """With `confirming` a candidate has passed, and only second opinions are still paid for."""
        budget = self._budget
        if confirming and self._opinions >= budget.second_opinions:
            return True
        late = time.monotonic() - self._started >= budget.seconds
        is_cheap = self._tokens < self._cheap_tokens and self._replies_left > -_MOST_CHEAP and not confirming
        return late or (self._replies_left <= 0 and not is_cheap) or self._tokens >= budget.tokens

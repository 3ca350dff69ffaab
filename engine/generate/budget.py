"""How hard one step may try, and how much of that it has used."""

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

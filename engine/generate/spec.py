"""What one step is asked to make, and how hard it may try."""

from dataclasses import dataclass

from ...registry.component import Component
from ...registry.suites.testfile import TestFile
from ..add.user_modules import UserModules
from ..config.settings import Settings


@dataclass(frozen=True)
class StepSpec:
    """`names` is empty when the model may choose the name; `signature`, if given, must be kept exactly.

    `tests` decide. `later_tests` are only shown: they need components that do not exist yet.
    `needed` must be in the prompt, and `current` is the component to update. `goal` is the whole task that
    this step is a part of, and `request` is the wording by which the result is found again.
    `tried` counts the replies that the same request has had before, which are not to be drawn again.
    """

    label: str
    task: str
    request: str
    context: UserModules
    names: tuple[str, ...] = ()
    signature: str = ""
    goal: str = ""
    tests: tuple[TestFile, ...] = ()
    later_tests: tuple[TestFile, ...] = ()
    needed: tuple[Component, ...] = ()
    current: Component | None = None
    requirements: tuple[str, ...] = ()
    modules: frozenset[str] = frozenset()
    tried: int = 0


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

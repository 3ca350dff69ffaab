"""What one step is asked to make."""

from dataclasses import dataclass

from ...registry.component import Component
from ...registry.suites.testfile import TestFile
from ..add.user_modules import UserModules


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

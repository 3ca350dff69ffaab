"""What one step is asked to make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...registry.component import Component
from ...registry.suites.testfile import TestFile
from ..add.user_modules import UserModules
from ..models import Prompt, Reply
from ..models.client import ModelClient


@dataclass(frozen=True)
class FirstDraft:
    """Code that is there before the step asks for any, and the model that wrote it."""

    code: str
    model: str


@dataclass(frozen=True)
class Opening:
    """How a task with no plan yet is asked for in JSON. Until there is a candidate, replies are `read`."""

    system: str
    schema: Mapping[str, Any]
    read: Callable[[ModelClient, Prompt, Reply], None]


@dataclass(frozen=True)
class StepSpec:
    """`names` is empty when the model may choose the name; `signature`, if given, must be kept exactly.

    `tests` decide. `later_tests` are only shown: they need components that do not exist yet.
    `needed` must be in the prompt, and `current` is a finished step to revise. `goal` is the whole task that
    this step is a part of, and `request` is the wording by which the result is found again.
    `model_tests` were written for the whole module, and `other_tests` has them written once more.
    `header` is the signature that the plan proposes.
    `serves` are dependents whose tests must pass on top of it.
    The result goes into `module`, in which it may be a namesake if that is `module_chosen`.
    `fitting` are stored components of other names that pass the `tests`. `docstring` is the stub's own.
    `layout` is the draft of a new module, whose order and comments the module's file follows.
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
    first: FirstDraft | None = None
    model_tests: tuple[TestFile, ...] = ()
    other_tests: Callable[[], Sequence[TestFile]] = tuple
    header: str = ""
    opening: Opening | None = None
    serves: tuple[Component, ...] = ()
    module: str = ""
    module_chosen: bool = False
    fitting: tuple[Component, ...] = ()
    docstring: str = ""
    layout: str = ""

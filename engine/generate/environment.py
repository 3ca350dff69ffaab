"""What the steps of a run work with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..events import Listener
from ..models.client import ModelClient
from ..retrieval.finder import Finder
from ..verifier import Verifier
from .spec import Budget

Choose = Callable[[str, Sequence[str]], str | None]
"""Is given a question and some answers. Returns one of them, another, or None to leave it open."""


@dataclass(frozen=True)
class StepEnvironment:
    """Each client has a model; later ones are tried when earlier ones fail."""

    finder: Finder
    verifier: Verifier
    clients: tuple[ModelClient, ...]
    budget: Budget
    listener: Listener
    run: int
    choose: Choose | None = None
    new: bool = False
    retire: tuple[str, ...] = ()

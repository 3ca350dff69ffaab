"""What the steps of a run work with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .asking import Asker
from .brief import Budget
from .events import Listener
from .relevance import Finder
from .verifier import Verifier

Choose = Callable[[str, Sequence[str]], str | None]
"""Is given a question and some answers. Returns one of them, another, or None to leave it open."""


@dataclass(frozen=True)
class Bench:
    """Each asker has a model; later ones are tried when earlier ones fail."""

    finder: Finder
    verifier: Verifier
    askers: tuple[Asker, ...]
    budget: Budget
    listener: Listener
    run: int
    choose: Choose | None = None
    new: bool = False
    retire: tuple[str, ...] = ()

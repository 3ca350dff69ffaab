"""What the steps of a run work with."""

from dataclasses import dataclass

from ..events import Choose, Listener
from ..models.client import ModelClient
from ..retrieval.finder import Finder
from ..verifier import Verifier
from .budget import Budget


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
    style: str = ""

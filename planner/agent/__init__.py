"""`ask`: an agent that answers with stored components, and builds those that it lacks."""

from collections.abc import Callable
from typing import Any, TypeVar

_Method = TypeVar("_Method", bound=Callable[..., Any])


def asks_an_agent(method: _Method) -> _Method:
    """Marks a method that, lent to an agent as a tool, may be given a question and nothing else."""
    vars(method)["asks_an_agent"] = True
    return method

"""Every allowance that is made for a weak model, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelProfile:
    room: int = 768
    """Tokens for a step's first reply. It doubles whenever a reply runs out."""
    json_replies: int = 5
    """After so many replies, or one that is garbled, fenced code is asked for in place of JSON."""
    cuts_overruns: bool = True
    """A reply is stopped once its code is finished, since the model would go on with demos."""
    repairs: bool = True
    """It can mend code that it is shown. A model that cannot copies the code, and is asked afresh."""
    narrows: bool = True
    """After two failures, components that are merely related are hidden: it takes them for the task."""
    bars_tools: bool = True
    """The agent may not answer before it has looked, nor use a tool again that was of no use."""


DEFAULT = ModelProfile()
SMALL = ModelProfile(repairs=False)


def profile_for(parameters: int | None, *, thinks: bool) -> ModelProfile:
    """`parameters` is None where the server does not tell."""
    return SMALL if parameters and parameters < 3e9 and not thinks else DEFAULT

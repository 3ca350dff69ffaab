"""Every allowance that is made for a weak model, in one place. The defaults suit a good one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelProfile:
    room: int = 8192
    """Tokens for a reply, where the context has them. It doubles whenever a reply runs out."""
    terse: bool = False
    """It is shown a worked example and bare stubs, and asked for fenced code with no docstring."""
    cuts_overruns: bool = False
    """A reply is stopped once its code is finished, since the model would go on with demos."""
    repair_turns: int = 2
    """How often in a row it is shown its wrong code. A weak model copies it, and does better afresh."""
    bars_tools: bool = False
    """The agent may not answer before it has looked, nor use a tool again that was of no use."""


CAPABLE = ModelProfile()
SMALL = ModelProfile(room=768, terse=True, cuts_overruns=True, repair_turns=0, bars_tools=True)


def profile_for(parameters: int | None, *, thinks: bool, name: str = "auto") -> ModelProfile:
    """`name` is the setting `profile`. `parameters` is None where the server does not tell."""
    if name != "auto":
        return CAPABLE if name == "capable" else SMALL
    return CAPABLE if thinks or not parameters or parameters >= 6e9 else SMALL

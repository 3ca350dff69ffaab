"""Every allowance that is made for a weak model, in one place. The defaults suit a good one."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ModelProfile:
    room: int = 8192
    """Tokens for a reply, where the context has them. It doubles whenever a reply runs out."""
    terse: bool = False
    """It is shown a worked example and bare stubs, and asked for no docstring and only a few asserts."""
    json_replies: int | None = None
    """After so many replies, fenced code is asked for: it is shorter, and leads to other programs."""
    cuts_overruns: bool = False
    """A reply is stopped once its code is finished, since the model would go on with demos."""
    repair_turns: int = 2
    """How often in a row it is shown its wrong code. A weak model copies it, and does better afresh."""
    trusts_own_tests: bool = True
    """Code is repaired for failing the model's own tests. A weak one would bend right code to them."""
    narrows: bool = False
    """After two failures, components that are merely related are hidden: it takes them for the task."""
    copies_code: bool = False
    """Once it has given a failing function back unchanged, it is shown only the stub and the tests."""
    bars_tools: bool = False
    """The agent may not answer before it has looked, nor use a tool again that was of no use."""


DEFAULT = ModelProfile()
MEDIUM = ModelProfile(
    room=768,
    terse=True,
    json_replies=0,
    cuts_overruns=True,
    repair_turns=1,
    trusts_own_tests=False,
    narrows=True,
    copies_code=True,
    bars_tools=True,
)
SMALL = replace(MEDIUM, json_replies=5, repair_turns=0)


def profile_for(parameters: int | None, *, thinks: bool, name: str = "auto") -> ModelProfile:
    """`name` is the setting `profile`. `parameters` is None where the server does not tell."""
    if name != "auto":
        return {"small": SMALL, "medium": MEDIUM, "capable": DEFAULT}[name]
    if thinks or not parameters or parameters >= 6e9:
        return DEFAULT
    return SMALL if parameters < 2.5e9 else MEDIUM

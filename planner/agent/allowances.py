"""How much the agent's model is shown and may write, and whether it is led by the hand."""

from dataclasses import dataclass

from ...engine.models import Model


@dataclass(frozen=True)
class Allowances:
    is_guided: bool
    """A weak model gets examples and barred tools, has its quotes mended, and is spared a build's failure."""
    room: int
    """Tokens for the first reply."""
    named_file: int
    """Characters shown of a file that the question names."""
    read_file: int
    """Characters shown of a file that the model asks for."""
    result: int
    """Characters shown of a result or an error. The whole of a result stays in the sandbox."""
    description: int
    """Characters shown of a component's description."""


GUIDED = Allowances(is_guided=True, room=512, named_file=150, read_file=1800, result=600, description=160)

# Hosted models refuse a reply's room that is anywhere near their context, and charge for all that is shown.
_MOST_CONTEXT_USED = 32_768


def allowances_for(model: Model) -> Allowances:
    if model.profile.bars_tools:
        return GUIDED
    context = min(model.context, _MOST_CONTEXT_USED)
    return Allowances(
        is_guided=False,
        room=max(model.profile.room, context // 4),
        named_file=context // 8,
        read_file=context // 2,
        result=context // 4,
        description=1000,
    )

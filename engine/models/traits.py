"""What a server tells of a model, and the context that follows from it."""

import re
from dataclasses import dataclass

LEAST_CONTEXT = 4096
# No prompt of ours gains from more, and a larger one costs memory on a GPU that we cannot see.
MOST_CONTEXT = 32768
_REMOTE_CONTEXT = 16384
_USUAL_BYTES_A_TOKEN = 131072
_BYTES_A_PARAMETER = 0.6
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(?:(\d{1,4}(?:\.\d+)?)b|(\d{3})m)(?![a-z\d])", re.I)


@dataclass(frozen=True)
class Traits:
    """None stands for what the server does not tell."""

    context: int | None = None
    """The most tokens that the model or its server can hold."""
    thinks: bool = False
    chats: bool = True
    parameters: int | None = None
    bytes_a_token: int | None = None
    """The memory that one token of context takes."""
    sorts_keys: bool = False
    """The server sorts the keys of a schema."""


def ollama_context(traits: Traits, memory: int | None, parallel: int) -> int:
    """`memory` is that of the server's machine, in bytes, or None where that is not known."""
    context = _REMOTE_CONTEXT
    if memory is not None:
        weights = (traits.parameters or 0) * _BYTES_A_PARAMETER
        spare = min(memory * 0.7 - weights, memory / 5)
        affordable = spare / (traits.bytes_a_token or _USUAL_BYTES_A_TOKEN) / parallel
        context = MOST_CONTEXT
        while context > max(affordable, LEAST_CONTEXT):
            context //= 2
    return min(context, traits.context or context)


def openai_context(traits: Traits, hosted: bool) -> int:
    """A hosted model has a large window and refuses what does not fit. One's own may cut it silently."""
    return min(traits.context or (MOST_CONTEXT if hosted else LEAST_CONTEXT), MOST_CONTEXT)


def parameters_in(name: str) -> int | None:
    """The size in a name such as qwen2.5-coder-1.5b or SmolLM2-135M."""
    if not (found := _SIZE_IN_NAME.search(name)):
        return None
    return int(float(found[1]) * 10**9) if found[1] else int(found[2]) * 10**6

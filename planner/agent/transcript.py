"""A conversation, and the part of it that a prompt has room for."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from ...engine.models.protocol import Messages, size
from ...engine.templates.text import render_template, template
from ...registry.errors import InputError


@dataclass
class Exchange:
    """One question. `opening` is the question with what the model was told for it.

    `steps` pairs each action with its result, and `answer` is the last action, if it came to one.
    """

    question: str
    opening: str
    steps: list[tuple[str, str]] = field(default_factory=list)
    answer: str = ""

    def messages(self, skip: int = 0) -> Messages:
        messages = [("user", self.opening)]
        for said, result in self.steps[skip:]:
            messages += [("assistant", said), ("user", result)]
        if self.answer:
            messages.append(("assistant", self.answer))
        return tuple(messages)

    def narrowed(self, width: int) -> "Exchange":
        """With the last step alone, and its texts and the lines before the question cut to `width`."""
        told, asked, rest = self.opening.rpartition(render_template("agent.question", question=self.question))
        opening = "\n".join(_cut(line, width) for line in told.split("\n")) + asked + rest
        steps = [(_cut(said, width), _cut(result, width)) for said, result in self.steps[-1:]]
        return replace(self, opening=opening, steps=steps)

    def gist(self) -> Messages:
        return ("user", render_template("agent.question", question=self.question)), ("assistant", self.answer)


_WIDTHS = (6400, 3200, 1600, 1200, 800, 600, 400, 300, 200, 140, 100, 70)


def _cut(text: str, width: int) -> str:
    """The end stays, as it says which file this is, or where the rest can be had."""
    return text if len(text) <= width else f"{text[: width - 43]}...{text[-40:]}"


def _oldest(number: int, noun: str) -> str:
    return f"the oldest {noun}" if number == 1 else f"the {number} oldest {noun}s"


def recalled(turns: Iterable[tuple[str, dict[str, Any]]]) -> list[Exchange]:
    """The stored exchanges, without their steps: the variables that those made are gone."""
    exchanges: list[Exchange] = []
    for role, data in turns:
        if role == "question":
            exchanges.append(Exchange(data["text"], render_template("agent.question", question=data["text"])))
        elif role == "answer" and exchanges:
            exchanges[-1].answer = json.dumps(data["action"], ensure_ascii=False)
    return exchanges


def instructions(*, is_guided: bool) -> Messages:
    if not is_guided:
        return (("system", render_template("agent.system")),)
    messages = [("system", render_template("agent.guided_system"))]
    for example in template("agent")["examples"]:
        messages += [("user", example["user"]), ("assistant", json.dumps(example["assistant"]))]
    return tuple(messages)


def fitted(start: Messages, exchanges: Sequence[Exchange], limit: int) -> tuple[Messages, str]:
    """The prompt for the last exchange, and in words what had to be left out.

    The steps of earlier questions go first, oldest first; then those questions; then this one's oldest steps;
    then the middle of what is left of files and results.
    """
    current = exchanges[-1]
    answered = [exchange for exchange in exchanges[:-1] if exchange.answer]
    earlier, left_out = _shortened(answered, limit - size(start) - size(current.messages()))
    before = (*start, *earlier)
    for skip in range(max(len(current.steps), 1)):
        if size(messages := (*before, *current.messages(skip))) <= limit:
            return messages, f"{_oldest(skip, 'step')} of this question" if skip else left_out
    for width in _WIDTHS:
        if size(messages := (*before, *current.narrowed(width).messages())) <= limit:
            return messages, "the full previews of files and results"
    raise InputError("The question does not fit the model's context.", "Shorten it, or raise `context`.")


def _shortened(exchanges: Sequence[Exchange], limit: int) -> tuple[Messages, str]:
    parts = [exchange.messages() for exchange in exchanges]
    excess, left_out = sum(map(size, parts)) - limit, ""
    for at, exchange in enumerate(exchanges):
        if excess > 0:
            excess -= size(parts[at]) - size(exchange.gist())
            parts[at], left_out = exchange.gist(), f"the steps of {_oldest(at + 1, 'question')}"
    for at in range(len(exchanges)):
        if excess > 0:
            excess -= size(parts[at])
            parts[at], left_out = (), _oldest(at + 1, "question")
    return tuple(chain.from_iterable(parts)), left_out

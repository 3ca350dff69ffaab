"""A conversation, and the part of it that a prompt has room for."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ...engine.models.protocol import Messages, size
from ...engine.templates.text import render_template, template
from ...registry.errors import InputError
from ...registry.store.conversations import Turn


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
        steps = [(role, text) for step in self.steps[skip:] for role, text in zip(_ROLES, step, strict=True)]
        return (("user", self.opening), *steps, *[("assistant", self.answer)] * bool(self.answer))

    def narrowed(self, width: int) -> "Exchange":
        """With the last step alone, and its texts and the lines before the question cut to `width`."""
        told, asked, rest = self.opening.rpartition(render_template("agent.question", question=self.question))
        opening = "\n".join(_cut(line, width) for line in told.split("\n")) + asked + rest
        steps = [(_cut(said, width), _cut(result, width)) for said, result in self.steps[-1:]]
        return replace(self, opening=opening, steps=steps)

    def gist(self) -> Messages:
        return ("user", render_template("agent.question", question=self.question)), ("assistant", self.answer)


_ROLES = ("assistant", "user")
_WIDTHS = (1600, 1200, 800, 600, 400, 300, 200, 140, 100, 70)


def _cut(text: str, width: int) -> str:
    """The end stays, as it says which file this is, or where the rest can be had."""
    return text if len(text) <= width else f"{text[: width - 43]}...{text[-40:]}"


def _oldest(number: int, noun: str) -> str:
    return f"the oldest {noun}" if number == 1 else f"the {number} oldest {noun}s"


def recalled(turns: Iterable[Turn]) -> list[Exchange]:
    """The stored exchanges, without their steps: the variables that those made are gone."""
    exchanges: list[Exchange] = []
    for turn in turns:
        if turn.role == "question":
            exchanges.append(
                Exchange(turn.data["text"], render_template("agent.question", question=turn.data["text"]))
            )
        elif turn.role == "answer" and exchanges:
            exchanges[-1].answer = json.dumps(turn.data["action"], ensure_ascii=False)
    return exchanges


def fitted(exchanges: Sequence[Exchange], limit: int) -> tuple[Messages, str]:
    """The prompt for the last exchange, and in words what had to be left out.

    The steps of earlier questions go first, oldest first; then those questions; then this one's oldest steps;
    then the middle of what is left of files and results.
    """
    examples = [
        (role, text if isinstance(text, str) else json.dumps(text))
        for turn in template("agent")["examples"]
        for role, text in turn.items()
    ]
    start, current = (("system", render_template("agent.system")), *examples), exchanges[-1]
    earlier = [exchange for exchange in exchanges[:-1] if exchange.answer]
    parts = [exchange.messages() for exchange in earlier]
    over = size(start) + size(current.messages()) + sum(map(size, parts)) - limit
    left_out = ""
    for shorter, words in ((Exchange.gist, "the steps of "), (lambda exchange: (), "")):
        for at, exchange in enumerate(earlier):
            if over > 0:
                over, parts[at] = over - size(parts[at]) + size(shorter(exchange)), shorter(exchange)
                left_out = words + _oldest(at + 1, "question")
    before = (*start, *(message for part in parts for message in part))
    for skip in range(max(len(current.steps), 1)):
        if size(messages := (*before, *current.messages(skip))) <= limit:
            return messages, f"{_oldest(skip, 'step')} of this question" if skip else left_out
    for width in _WIDTHS:
        if size(messages := (*before, *current.narrowed(width).messages())) <= limit:
            return messages, "the full previews of files and results"
    raise InputError("The question does not fit the model's context.", "Shorten it, or raise `context`.")

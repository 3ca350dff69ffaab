"""A reply as it arrives: what is thought, what is answer, and how it ended."""

import re
from dataclasses import dataclass

from ..protocol import Ending, Prompt, Reply
from .faults import ServerFault
from .repeats import has_surplus_tests, is_repeating

_OPEN, _CLOSE = "<think>", "</think>"
_BEGINS_AS_ANSWER = re.compile(r"\s*([{\[]|```)")
_MOST_CHARACTERS_A_TOKEN = 10
_USUAL_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Chunk:
    """A piece of a reply. `reason` is the server's word for why it stopped, on the last piece."""

    text: str = ""
    thought: str = ""
    reason: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    reasoning_tokens: int = 0


class Draft:
    """`limit` is the number of tokens that the server was asked for. `thinks` is known of the model."""

    def __init__(self, prompt: Prompt, limit: int, thinks: bool) -> None:
        self.prompt = prompt
        self.limit = limit
        self.pieces = 0
        self.reason = ""
        self.fault: ServerFault | None = None
        self._thinks = thinks
        self._text = self._thought = ""
        self._tokens_in = self._tokens_out = self._reasoning_tokens = 0

    def add(self, chunk: Chunk) -> None:
        self._text += chunk.text
        self._thought += chunk.thought
        self.pieces += bool(chunk.text or chunk.thought)
        self.reason = chunk.reason or self.reason
        self._tokens_in = chunk.tokens_in or self._tokens_in
        self._tokens_out = chunk.tokens_out or self._tokens_out
        self._reasoning_tokens = chunk.reasoning_tokens or self._reasoning_tokens

    @property
    def thought_aloud(self) -> bool:
        return bool(self._thought) or self._answer() != self._text

    @property
    def thought_unseen(self) -> bool:
        spent_on_nothing = self.reason == "length" and not self.pieces
        return not self.thought_aloud and (self._reasoning_tokens > 0 or spent_on_nothing)

    def runaway(self, few_tests: bool) -> Reply | None:
        """The reply so far, if there is no use in waiting for the rest."""
        if self.reason:
            return None
        answer = "" if self._may_be_thinking() else self._answer()
        if answer and self.prompt.enough and self.prompt.enough(answer):
            return self._reply("repeating", "the reply went on past what was asked for")
        if is_repeating(self._text or self._thought) or (few_tests and has_surplus_tests(answer)):
            return self._reply("repeating", "the reply began to repeat itself")
        if len(self._text) + len(self._thought) > self.limit * _MOST_CHARACTERS_A_TOKEN:
            return self._reply("length", "the server went past the token limit")
        return None

    def finished(self) -> Reply:
        if self.reason in ("stop", "length"):
            return self._reply(self.reason)
        if self.reason:
            return self._reply("broken", f"the server stopped with the reason {self.reason!r}")
        return self._reply("broken", str(self.fault or "the server ended the reply without finishing it"))

    def _answer(self) -> str:
        """Some chat templates write the opening tag themselves, so that only the closing one arrives."""
        before, closed, after = self._text.partition(_CLOSE)
        if before.lstrip().startswith(_OPEN):
            return after.lstrip()
        is_quoted = before.endswith(("'", '"', "`")) or _OPEN in before or before.count("```") % 2 == 1
        if not closed or is_quoted or self._thought or _BEGINS_AS_ANSWER.match(before):
            return self._text
        return after.lstrip()

    def _may_be_thinking(self) -> bool:
        return self._thinks and not self.thought_aloud and not _BEGINS_AS_ANSWER.match(self._text)

    def _reply(self, ending: Ending, detail: str = "") -> Reply:
        text = self._answer()
        # Under a schema, a server can take the whole answer for a thought.
        if (
            not text.strip()
            and self._thought
            and (ending == "stop" or self._thought.lstrip().startswith("{"))
        ):
            text = self._thought
        # Half a surrogate pair is valid in JSON, but cannot be stored or printed.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        # Servers give their counts last, so a reply that was cut off has none.
        characters_in = sum(len(content) for _, content in self.prompt.messages)
        tokens_in = self._tokens_in or characters_in // _USUAL_CHARACTERS_A_TOKEN
        # Under a schema, Ollama answers in a second pass after the thought, and counts only that.
        tokens_out = max(self._tokens_out, self.pieces) if self._thought else self._tokens_out or self.pieces
        return Reply(text, ending, tokens_in, tokens_out, 0.0, detail)

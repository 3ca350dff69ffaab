"""What both providers share: reading a streamed reply in bounded time, and trying again where that helps."""

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import httpx

from ....registry.errors import ModelError
from ..profile import ModelProfile
from ..protocol import Prompt, Reply
from ..traits import Traits
from . import schemas
from .draft import Chunk, Draft
from .endpoint import Endpoint, Line
from .faults import PATIENCE, ServerFault

THINKING_ROOM = 4096
# Hosted models reason for longer, and a reply that they do not finish is paid for all the same.
_UNSEEN_THINKING_ROOM = 16384
# Picking the likeliest token each time sends a long thought round in circles.
_LEAST_TEMPERATURE_TO_THINK = 0.6
_WRITING_TIMEOUTS = 3
_RETRIES = 2
_TICK_SECONDS = 0.25

OnTokens = Callable[[int], None]
_Inbox = queue.Queue[Chunk | Exception | None]


@dataclass(eq=False)
class StreamedModel(ABC):
    """Safe to share between threads: every request has a connection of its own."""

    endpoint: Endpoint
    name: str
    context: int
    profile: ModelProfile
    traits: Traits
    may_shrink: bool
    """The context is our own choice, and gives way if Ollama lacks the memory."""

    def __post_init__(self) -> None:
        self._thinking_room = THINKING_ROOM if self.traits.thinks else 0
        self._last_was_lost = False

    @abstractmethod
    def _stream(self, prompt: Prompt, limit: int, line: Line) -> Iterator[Chunk]:
        """Sends one request for at most `limit` tokens. Raises ServerFault or httpx.HTTPError."""

    @abstractmethod
    def _adapt(self, fault: ServerFault, draft: Draft) -> bool:
        """Changes later requests so as to avoid this refusal, if there is a way left."""

    def _limit(self, prompt: Prompt) -> int:
        return prompt.max_tokens + self._thinking_room

    def _adapt_schema(self, schema: schemas.Schema) -> dict[str, Any]:
        portable = schemas.portable(schema)
        return schemas.in_order(portable) if self.traits.sorts_keys else portable

    def complete(self, prompt: Prompt, on_tokens: OnTokens) -> Reply:
        started = time.monotonic()
        draft, reply = self._insist(prompt, on_tokens)
        # Not every server says beforehand that its model thinks.
        if reply.ending == "length" and self._limit(prompt) > draft.limit:
            first = reply
            draft, reply = self._insist(prompt, on_tokens)
            tokens_in, tokens_out = first.tokens_in + reply.tokens_in, first.tokens_out + reply.tokens_out
            reply = replace(reply, tokens_in=tokens_in, tokens_out=tokens_out)
        self._refuse_second_loss(draft, reply)
        return replace(reply, seconds=time.monotonic() - started)

    def _insist(self, prompt: Prompt, on_tokens: OnTokens) -> tuple[Draft, Reply]:
        """Waits out a busy server for as long as the timeout, and gives a passing fault a few more tries."""
        deadline = time.monotonic() + self.endpoint.timeout
        retries, pause = 0, 0.1
        if self._thinking_room:
            prompt = replace(prompt, temperature=max(prompt.temperature, _LEAST_TEMPERATURE_TO_THINK))
        while True:
            draft = Draft(prompt, self._limit(prompt), thinks=self._thinking_room > 0)
            try:
                reply = self._read(draft, on_tokens)
            except ServerFault as fault:
                if fault.is_bad_draw:
                    return draft, Reply("", "broken", 0, 0, 0.0, fault.said[:400])
                if self._adapt(fault, draft):
                    continue
                if fault.is_overflow:
                    return draft, Reply("", "overflow", 0, 0, 0.0, fault.said[:400])
                retries += not fault.is_busy
                wait = max(pause, fault.wait)
                worth_a_try = fault.is_busy or (fault.may_pass and retries <= _RETRIES)
                if not worth_a_try or time.monotonic() + wait >= deadline:
                    raise self._refusal(fault) from None
                _sleep(wait, on_tokens)
                pause = min(pause * 2, 2.0)
            else:
                self._note_thinking(draft)
                return draft, reply

    def _note_thinking(self, draft: Draft) -> None:
        if draft.thought_unseen:
            self._thinking_room = _UNSEEN_THINKING_ROOM
        elif draft.thought_aloud:
            self._thinking_room = max(self._thinking_room, THINKING_ROOM)

    def _refuse_second_loss(self, draft: Draft, reply: Reply) -> None:
        """One reply that the server loses is a failed attempt. Two in a row are no fault of the task's."""
        error = None
        if reply.ending == "broken" and draft.fault:
            error = self._refusal(draft.fault)
        elif reply.ending == "length" and draft.thought_unseen and not reply.text:
            error = ModelError(
                f"{self.name} at {self.endpoint} reasoned for all {draft.limit:,} tokens and gave no answer.",
                "Split the task, or choose a model that reasons less (TOOLCRIB_MODEL).",
            )
        repeated, self._last_was_lost = self._last_was_lost, error is not None
        if error and repeated:
            raise error

    def _read(self, draft: Draft, on_tokens: OnTokens) -> Reply:
        # The socket is read on another thread, so that this one keeps the time and can be cancelled.
        line, inbox = Line(), _Inbox()
        chunks = self._stream(draft.prompt, draft.limit, line)
        threading.Thread(target=_pump, args=(chunks, inbox, line), daemon=True).start()
        silent_until = time.monotonic() + self.endpoint.timeout
        writing_until = float("inf")
        try:
            while time.monotonic() < min(silent_until, writing_until):
                try:
                    item = inbox.get(timeout=_TICK_SECONDS)
                except queue.Empty:
                    on_tokens(draft.pieces)
                    continue
                if not isinstance(item, Chunk):
                    return self._end(draft, item)
                draft.add(item)
                on_tokens(draft.pieces)
                if item.text or item.thought:
                    now = time.monotonic()
                    silent_until = now + self.endpoint.timeout
                    writing_until = min(writing_until, now + self.endpoint.timeout * _WRITING_TIMEOUTS)
                    if reply := draft.runaway(few_tests=self.profile.cuts_overruns):
                        return reply
        finally:
            line.hang_up()
        if draft.reason:
            return draft.finished()
        raise self._slowness() if writing_until < silent_until else self._silence()

    def _end(self, draft: Draft, error: Exception | None) -> Reply:
        if isinstance(error, httpx.ReadTimeout) and not draft.reason:
            raise self._silence()
        if isinstance(error, httpx.HTTPError):
            error = ServerFault(observed=str(error) or type(error).__name__)
        has_begun = draft.pieces or draft.reason
        if isinstance(error, ServerFault) and has_begun and not (error.is_busy or error.is_bad_draw):
            draft.fault = error
        elif error:
            raise error
        return draft.finished()

    def _silence(self) -> ModelError:
        seconds = self.endpoint.timeout
        return ModelError(f"The model server at {self.endpoint} was silent for {seconds:g} s.", PATIENCE)

    def _slowness(self) -> ModelError:
        seconds = self.endpoint.timeout * _WRITING_TIMEOUTS
        return ModelError(f"{self.name} at {self.endpoint} was still writing after {seconds:g} s.", PATIENCE)

    def _refusal(self, fault: ServerFault) -> ModelError:
        cause = str(fault).replace(self.endpoint.key, "***") if self.endpoint.key else str(fault)
        return ModelError(
            f"The model server at {self.endpoint} gave no reply from {self.name} ({cause}).", fault.advice
        )


def _sleep(seconds: float, on_tokens: OnTokens) -> None:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        on_tokens(0)
        time.sleep(min(left, _TICK_SECONDS))


def _pump(chunks: Iterator[Chunk], inbox: _Inbox, line: Line) -> None:
    try:
        for chunk in chunks:
            if line.dropped:
                return
            inbox.put(chunk)
    except Exception as error:  # Not handled here: the reading thread raises it.
        inbox.put(error)
    else:
        inbox.put(None)

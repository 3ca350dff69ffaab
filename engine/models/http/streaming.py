"""What both providers share: reading a streamed reply in bounded time, and naming how it ended."""

import queue
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import httpx

from ....registry.errors import ModelError
from ..profile import DEFAULT
from ..protocol import Ending, Prompt, Reply
from .endpoint import Endpoint, Line, ServerFault
from .repeats import is_repeating

THINKING_ROOM = 4096
_WRITING_TIMEOUTS = 3
_MOST_CHARACTERS_A_TOKEN = 10
_RETRIES = 2
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input) (is )?too (long|large)|exceeds.*context", re.I
)
_LASTING = re.compile(r"memory|unable to load|failed to load|grammar|schema|for format|quota|billing", re.I)
_PATIENCE = "If it is only slow or busy, raise model_timeout (TOOLCRIB_MODEL_TIMEOUT)."


@dataclass(frozen=True)
class Chunk:
    """A piece of a reply. `reason` is the server's word for why it stopped, on the last piece."""

    text: str = ""
    thought: str = ""
    reason: str = ""
    tokens_in: int = 0
    tokens_out: int = 0


class _Draft:
    """A reply as it arrives."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.text = self.thought = self.reason = ""
        self.tokens_in = self.tokens_out = self.pieces = 0

    def add(self, chunk: Chunk) -> None:
        self.text += chunk.text
        self.thought += chunk.thought
        self.pieces += bool(chunk.text or chunk.thought)
        self.reason = chunk.reason or self.reason
        self.tokens_in = chunk.tokens_in or self.tokens_in
        self.tokens_out = chunk.tokens_out or self.tokens_out

    @property
    def has_thought(self) -> bool:
        return bool(self.thought) or self.text.lstrip().startswith("<think>")

    def runaway(self, enough: Callable[[str], object] | None) -> Reply | None:
        if not self.reason and enough and enough(self.text):
            return self.reply("repeating", "the reply went on past what was asked for")
        if not self.reason and is_repeating(self.text or self.thought):
            return self.reply("repeating", "the reply began to repeat itself")
        if not self.reason and len(self.text) + len(self.thought) > self.limit * _MOST_CHARACTERS_A_TOKEN:
            return self.reply("length", "the server went past the token limit")
        return None

    def finished(self, fault: str = "") -> Reply:
        if self.reason in ("stop", "length"):
            return self.reply(self.reason)
        if self.reason:
            return self.reply("broken", f"the server stopped with the reason {self.reason!r}")
        return self.reply("broken", fault or "the server ended the reply without finishing it")

    def reply(self, ending: Ending, detail: str = "") -> Reply:
        text = re.sub(r"\A\s*<think>.*?</think>\s*", "", self.text, flags=re.S)
        if not text.strip() and self.thought and (ending == "stop" or self.thought.lstrip().startswith("{")):
            text = self.thought
        # Half a surrogate pair is valid in JSON, but cannot be stored or printed.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Reply(text, ending, self.tokens_in, self.tokens_out or self.pieces, 0.0, detail)


class StreamedModel(ABC):
    """Safe to share between threads: every request has a connection of its own."""

    profile = DEFAULT

    def __init__(self, endpoint: Endpoint, name: str, context: int, thinks: bool = False) -> None:
        self.endpoint = endpoint
        self.name = name
        self.context = context
        self._thinks = thinks

    @abstractmethod
    def _stream(self, prompt: Prompt, limit: int, line: Line) -> Iterator[Chunk]:
        """Sends one request for at most `limit` tokens. Raises ServerFault or httpx.HTTPError."""

    def complete(self, prompt: Prompt, on_tokens: Callable[[int], None]) -> Reply:
        started = time.monotonic()
        reply = self._insist(prompt, on_tokens, started + self.endpoint.timeout)
        return replace(reply, seconds=time.monotonic() - started)

    def _insist(self, prompt: Prompt, on_tokens: Callable[[int], None], deadline: float) -> Reply:
        """Waits out a busy server until `deadline`, and gives a passing fault a few more tries."""
        faults, pause = 0, 0.1
        while True:
            draft = _Draft(prompt.max_tokens + (THINKING_ROOM if self._thinks else 0))
            try:
                reply = self._read(prompt, draft, on_tokens, deadline)
            except ServerFault as fault:
                if fault.status not in (401, 403, 404, 429) and _OVERFLOW.search(fault.text):
                    return draft.reply("overflow", fault.text)
                busy = fault.status in (429, 503)
                faults += not busy
                passing = (busy or fault.status == 0 or fault.status >= 500) and not _LASTING.search(
                    fault.text
                )
                if not passing or faults > _RETRIES or time.monotonic() + pause >= deadline:
                    raise self._refusal(fault) from None
                on_tokens(0)
                time.sleep(pause)
                pause = min(pause * 2, 2.0)
                continue
            if reply.ending != "length" or not draft.has_thought or draft.limit > prompt.max_tokens:
                return reply
            # Not every server says beforehand that its model thinks.
            self._thinks, deadline = True, time.monotonic() + self.endpoint.timeout

    def _read(
        self, prompt: Prompt, draft: _Draft, on_tokens: Callable[[int], None], deadline: float
    ) -> Reply:
        # The socket is read on another thread, so that this one keeps the time and can be cancelled.
        line, inbox = Line(), queue.Queue[Chunk | Exception | None]()
        chunks = self._stream(prompt, draft.limit, line)
        threading.Thread(target=_pump, args=(chunks, inbox, line), daemon=True).start()
        latest = float("inf")
        try:
            while (wait := min(deadline, latest) - time.monotonic()) > 0:
                try:
                    item = inbox.get(timeout=min(wait, 1.0))
                except queue.Empty:
                    on_tokens(draft.pieces)
                    continue
                if not isinstance(item, Chunk):
                    return self._end(draft, item)
                draft.add(item)
                if item.text or item.thought:
                    deadline = time.monotonic() + self.endpoint.timeout
                    latest = min(latest, time.monotonic() + self.endpoint.timeout * _WRITING_TIMEOUTS)
                    on_tokens(draft.pieces)
                    if reply := draft.runaway(prompt.enough):
                        return reply
        finally:
            line.hang_up()
        if draft.reason:
            return draft.finished()
        if latest < deadline:
            seconds = self.endpoint.timeout * _WRITING_TIMEOUTS
            raise ModelError(
                f"{self.name} at {self.endpoint} was still writing after {seconds:g} s.", _PATIENCE
            )
        raise self._silence()

    def _end(self, draft: _Draft, error: Exception | None) -> Reply:
        if isinstance(error, httpx.ReadTimeout) and not draft.reason:
            raise self._silence()
        if error is not None and not isinstance(error, ServerFault | httpx.HTTPError):
            raise error
        if error is None or draft.pieces or draft.reason:
            return draft.finished(str(error or ""))
        raise error if isinstance(error, ServerFault) else ServerFault(str(error) or type(error).__name__)

    def _silence(self) -> ModelError:
        seconds = self.endpoint.timeout
        return ModelError(f"The model server at {self.endpoint} was silent for {seconds:g} s.", _PATIENCE)

    def _refusal(self, fault: ServerFault) -> ModelError:
        if "memory" in fault.text.lower():
            hint = (
                "Choose a smaller model (TOOLCRIB_MODEL) or context (TOOLCRIB_CONTEXT), or free some memory."
            )
        elif fault.status in (429, 503) and not _LASTING.search(fault.text):
            hint = _PATIENCE
        else:
            hint = advice_on(fault)
        said = str(fault).replace(self.endpoint.key, "***") if self.endpoint.key else str(fault)
        return ModelError(
            f"The model server at {self.endpoint} gave no reply from {self.name} ({said}).", hint
        )


def advice_on(fault: ServerFault) -> str:
    if fault.status in (401, 403):
        return "Check the API key (TOOLCRIB_API_KEY)."
    if fault.status == 404:
        return (
            "Check the model's name (TOOLCRIB_MODEL) and the server's address; `toolcrib doctor` shows both."
        )
    return "Check that the server is running and what its log says, or run `toolcrib doctor`."


def _pump(chunks: Iterator[Chunk], inbox: "queue.Queue[Chunk | Exception | None]", line: Line) -> None:
    try:
        for chunk in chunks:
            if line.dropped:
                return
            inbox.put(chunk)
    except Exception as error:  # Not handled here: the reading thread raises it.
        inbox.put(error)
    else:
        inbox.put(None)

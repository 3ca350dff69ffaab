"""Ollama's /api/chat, through the ollama package."""

import json
from collections.abc import Iterator
from typing import Any

import httpx

from ..protocol import Prompt
from ..traits import LEAST_CONTEXT
from .draft import Chunk, Draft
from .endpoint import Line, check, documents
from .faults import ServerFault
from .ollama_package import ollama
from .streaming import THINKING_ROOM, StreamedModel


class OllamaModel(StreamedModel):
    @property
    def _window(self) -> int:
        """The same for every prompt, because a change of num_ctx reloads the model."""
        wanted = self.context + (THINKING_ROOM if self.traits.thinks else 0)
        return min(wanted, self.traits.context or wanted)

    def _adapt(self, fault: ServerFault, draft: Draft) -> bool:
        if not (fault.is_out_of_memory and self.may_shrink and self.context > LEAST_CONTEXT):
            return False
        self.context = max(self.context // 2, LEAST_CONTEXT)
        return True

    def _stream(self, prompt: Prompt, limit: int, line: Line) -> Iterator[Chunk]:
        options = self.endpoint.options(line)
        options["event_hooks"]["request"].append(_forbid_forgetting)
        options["event_hooks"]["response"] += [check, _reframe]
        with ollama.Client(self.endpoint.url, **options) as client:
            # `think` is left out: false can switch the schema off, and true is an error for other models.
            parts = client.chat(
                self.name,
                [{"role": role, "content": text} for role, text in prompt.messages],
                stream=True,
                format=None if prompt.schema is None else self._adapt_schema(prompt.schema),
                options={
                    "num_ctx": self._window,
                    "num_predict": limit,
                    "temperature": prompt.temperature,
                    "seed": prompt.seed,
                    "repeat_penalty": 1.0,
                },
            )
            try:
                for part in parts:
                    yield Chunk(
                        part.message.content or "",
                        part.message.thinking or "",
                        (part.done_reason or "stop") if part.done else "",
                        part.prompt_eval_count or 0,
                        part.eval_count or 0,
                    )
                    if part.done:
                        return
            except ValueError as error:
                raise ServerFault(observed=f"the answer is not in Ollama's format: {error}") from None


def _forbid_forgetting(request: httpx.Request) -> None:
    """Without these two fields, which `chat()` cannot send, Ollama silently drops what does not fit."""
    body = json.dumps(json.loads(request.content) | {"truncate": False, "shift": False}).encode()
    request.stream = httpx.ByteStream(body)
    request.headers["content-length"] = str(len(body))
    request.headers["accept-encoding"] = "identity"


def _reframe(response: httpx.Response) -> None:
    assert isinstance(response.stream, httpx.SyncByteStream)
    response.stream = _JsonLines(response.stream)


class _JsonLines(httpx.SyncByteStream):
    """The package wants one whole message a line; look-alike servers are less tidy."""

    def __init__(self, body: httpx.SyncByteStream) -> None:
        self._body = body

    def __iter__(self) -> Iterator[bytes]:
        for document in documents(self._body):
            message: Any = document.get("message") or {}
            document["message"] = {"role": "assistant", **message} if isinstance(message, dict) else message
            yield json.dumps(document).encode() + b"\n"

    def close(self) -> None:
        self._body.close()

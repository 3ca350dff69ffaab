"""Any server with OpenAI's /chat/completions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import httpx

from ..protocol import Prompt
from .endpoint import Endpoint, Line, ServerFault, check, documents
from .streaming import Chunk, StreamedModel

# Parts of a request that some servers refuse by name, in the order in which they are given up.
_OPTIONAL = ("max_tokens", "temperature", "seed", "stream_options", "json_schema", "response_format")
_REASONS = {"eos": "stop", "eos_token": "stop", "end_turn": "stop", "max_tokens": "length"}


class OpenAIModel(StreamedModel):
    def __init__(self, endpoint: Endpoint, name: str, context: int) -> None:
        super().__init__(endpoint, name, context)
        self._refused: frozenset[str] = frozenset()

    def _stream(self, prompt: Prompt, limit: int, line: Line) -> Iterator[Chunk]:
        refused = self._refused
        while True:
            try:
                yield from self._request(self._body(prompt, limit, refused), line)
                return
            except ServerFault as fault:
                if not (part := _blamed(fault, refused)):
                    raise
                refused |= {part}
                self._refused |= refused

    def _body(self, prompt: Prompt, limit: int, refused: frozenset[str]) -> dict[str, Any]:
        body = {
            "model": self.name,
            "messages": [{"role": role, "content": text} for role, text in prompt.messages],
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": prompt.temperature,
            "seed": prompt.seed,
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": limit,
        }
        if prompt.schema is not None:
            shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": dict(prompt.schema)}}
            body["response_format"] = {"type": "json_object"} if "json_schema" in refused else shape
        return {key: value for key, value in body.items() if key not in refused}

    def _request(self, body: dict[str, Any], line: Line) -> Iterator[Chunk]:
        with (
            httpx.Client(**self.endpoint.options(line)) as client,
            client.stream("POST", f"{self.endpoint.url}/chat/completions", json=body) as response,
        ):
            check(response)
            for document in documents(response.iter_bytes()):
                try:
                    chunk = _chunk(document)
                except (AttributeError, LookupError, TypeError, ValueError):
                    raise ServerFault(f"the answer is not in OpenAI's format: {document}") from None
                yield chunk


def _blamed(fault: ServerFault, refused: frozenset[str]) -> str:
    text = fault.text.replace("response_format", "json_schema response_format")
    if fault.status not in (400, 422) or "context" in text:
        return ""
    return next((part for part in _OPTIONAL if part in text and part not in refused), "")


def _chunk(document: dict[str, Any]) -> Chunk:
    usage = document.get("usage") or {}
    chunk = Chunk(
        tokens_in=int(usage.get("prompt_tokens") or 0), tokens_out=int(usage.get("completion_tokens") or 0)
    )
    if not document.get("choices"):
        return chunk
    choice = document["choices"][0]
    message = choice.get("delta") or choice.get("message") or {}
    reason = choice.get("finish_reason") or ("stop" if "message" in choice and "delta" not in choice else "")
    text = message.get("content") or ""
    return replace(
        chunk,
        text=text if isinstance(text, str) else "".join(part.get("text", "") for part in text),
        thought=str(message.get("reasoning") or message.get("reasoning_content") or ""),
        reason=_REASONS.get(reason) or str(reason),
    )

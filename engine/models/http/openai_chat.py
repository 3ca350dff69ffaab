"""Any server with OpenAI's /chat/completions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import httpx

from ..protocol import Prompt, Reply, size
from . import schemas
from .draft import Chunk, Draft
from .endpoint import Line, check, documents
from .faults import ServerFault
from .streaming import OnTokens, StreamedModel

# Parameters that some servers refuse by name.
_OPTIONAL = ("max_tokens", "temperature", "seed", "stream_options")
_REASONS = {"eos": "stop", "eos_token": "stop", "end_turn": "stop", "max_tokens": "length"}
_ABOUT_FORMAT = re.compile(r"response_format|json_object|schema", re.I)
_ABOUT_LIMIT = re.compile(r"max_?\w*tokens|completion|output tokens|requested", re.I)
_TOO_MUCH = re.compile(r"too (large|high)|at most|less than|maximum|range|exceed|fewer|[<>]", re.I)
_WINDOW = re.compile(r"context (?:length|window|size) (?:is|of) (?:only )?(\d{3,9})\b", re.I)
_LEAST_LIMIT = 256


class OpenAIModel(StreamedModel):
    """Learns from refusals what its server takes, and keeps to that."""

    _most_tokens: int | None = None
    _refused: frozenset[str] = frozenset()

    def complete(self, prompt: Prompt, on_tokens: OnTokens) -> Reply:
        reply = super().complete(prompt, on_tokens)
        if prompt.schema is not None and _form(prompt.schema, self._refused) == "wrapped":
            return replace(reply, text=schemas.unwrapped(reply.text))
        return reply

    def _limit(self, prompt: Prompt) -> int:
        limit = super()._limit(prompt)
        if window := self.traits.context:
            # vLLM refuses a request whose prompt and limit together exceed its window.
            limit = min(limit, max(window - size(prompt.messages), _LEAST_LIMIT))
        return min(limit, self._most_tokens or limit)

    def _adapt(self, fault: ServerFault, draft: Draft) -> bool:
        if fault.status not in (400, 402, 413, 422):
            return False
        if window := _WINDOW.search(fault.said):
            self.traits = replace(self.traits, context=int(window[1]))
            self.context = min(self.context, int(window[1]))
        if self._limit(draft.prompt) < draft.limit:
            return True
        if not _is_about_limit(fault) or draft.limit < 2 * _LEAST_LIMIT:
            return False
        if fault.is_overflow:
            self.traits = replace(self.traits, context=size(draft.prompt.messages) + draft.limit // 2)
        else:
            amounts = map(int, re.findall(r"\b[1-9]\d{3,8}\b", fault.said))
            lower = [amount for amount in amounts if amount < draft.limit]
            self._most_tokens = max(lower, default=draft.limit // 2)
        return True

    def _stream(self, prompt: Prompt, limit: int, line: Line) -> Iterator[Chunk]:
        while True:
            refused = self._refused
            try:
                yield from self._request(self._body(prompt, limit, refused), line)
                return
            except ServerFault as fault:
                if not (part := _blamed(fault, prompt, refused)):
                    raise
                self._refused |= {part}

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
        if prompt.schema is not None and (form := _form(prompt.schema, refused)):
            body["response_format"] = _response_format(form, self._adapt_schema(prompt.schema))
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
                    raise ServerFault(observed=f"the answer is not in OpenAI's format: {document}") from None
                yield chunk


def _form(schema: schemas.Schema, refused: frozenset[str]) -> str:
    """The best way to ask for this schema that the server has not refused, if there is one."""
    is_object = schema.get("type") == "object" and not {"anyOf", "oneOf"} & schema.keys()
    forms = ["object"] if is_object else ["any_root", "wrapped"]
    return next((form for form in (*forms, "json_with_schema", "json") if form not in refused), "")


def _response_format(form: str, schema: dict[str, Any]) -> dict[str, Any]:
    if form == "json":
        return {"type": "json_object"}
    if form == "json_with_schema":  # All that llama-cpp-python takes.
        return {"type": "json_object", "schema": schema}
    root = schemas.wrapped(schema) if form == "wrapped" else schema
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": root}}


def _blamed(fault: ServerFault, prompt: Prompt, refused: frozenset[str]) -> str:
    """The parameter or form of schema to give up after this fault, if any."""
    # llama-cpp-python answers a request that it cannot validate with 500.
    is_invalid = fault.status in (400, 422) or (fault.status == 500 and "response_format" in fault.said)
    if not is_invalid or fault.is_overflow or fault.is_bad_draw:
        return ""
    if prompt.schema is not None and _ABOUT_FORMAT.search(fault.said):
        return _form(prompt.schema, refused)
    if _is_about_limit(fault):
        return ""
    return next((part for part in _OPTIONAL if part in fault.said and part not in refused), "")


def _is_about_limit(fault: ServerFault) -> bool:
    return bool(_ABOUT_LIMIT.search(fault.said) and (fault.is_overflow or _TOO_MUCH.search(fault.said)))


def _chunk(document: dict[str, Any]) -> Chunk:
    chunk = _counts(document.get("usage") or {})
    if not document.get("choices"):
        return chunk
    choice = document["choices"][0]
    message = choice.get("delta") or choice.get("message") or {}
    is_whole = "message" in choice and "delta" not in choice
    reason = choice.get("finish_reason") or ("stop" if is_whole else "")
    text = message.get("content") or ""
    return replace(
        chunk,
        text=text if isinstance(text, str) else "".join(part.get("text", "") for part in text),
        thought=str(message.get("reasoning") or message.get("reasoning_content") or ""),
        reason=_REASONS.get(reason) or str(reason),
    )


def _counts(usage: dict[str, Any]) -> Chunk:
    read, written = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
    reasoning = int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0)
    # Gemini counts its reasoning only in the total.
    unlisted = max(int(usage.get("total_tokens") or 0) - read - written, 0) if read else 0
    return Chunk(tokens_in=read, tokens_out=written + unlisted, reasoning_tokens=reasoning or unlisted)

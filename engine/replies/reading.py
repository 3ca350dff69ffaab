"""Gets the JSON or the code out of a reply, or whatever can be recovered without guessing."""

import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..models import Reply
from ..templates.text import render_template
from .fences import is_python, python_blocks
from .truncation import begun_field, fence_is_closed, finished_code

_TEXT = {"type": ["string", "null"]}
_COMPONENT = {
    "type": "object",
    "properties": {
        "source_code": {"type": "string", "minLength": 1, "maxLength": 200_000},
        "test_code": _TEXT,
        "description": _TEXT,
        "name": _TEXT,
    },
    "required": ["source_code"],
}
_DEFINITION = re.compile(r"(?m)^(?:async def|def|class) (?![Tt]est)")
_DECODER = json.JSONDecoder(strict=False)


class UnusableReplyError(Exception):
    """The model's answer cannot be used. The message is written for the model."""


class GarbledReplyError(UnusableReplyError):
    """The code was meant to be a JSON string, and is none. Not every server enforces a schema."""


def read_json(reply: Reply, schema: Mapping[str, Any]) -> dict[str, Any]:
    """The whole reply's JSON object, valid by `schema`."""
    if reply.ending != "stop":
        raise _cut_off(reply)
    return _valid(_object(reply.text), schema)


def read_component(reply: Reply, *, fenced: bool = False) -> dict[str, str]:
    """The reply's text fields; `source_code` is among them. Either form is read, whichever was asked for."""
    data = (_object(reply.text) or _code(reply.text)) if reply.ending == "stop" else _finished_part(reply)
    if data is None and fenced:
        raise UnusableReplyError(render_template("step.not_fenced"))
    if data is None and '"source_code"' in reply.text:
        raise GarbledReplyError(render_template("step.garbled"))
    valid = _valid(data, _COMPONENT)
    return {key: _storable(valid[key]) for key in _COMPONENT["properties"] if valid.get(key)}


def read_tests(reply: Reply) -> str:
    """The tests in a reply that was asked for nothing else. If cut off amid them, it loses the last check."""
    if data := _object(reply.text):
        return _storable(str(_unwrapped(data, ["test_code"]).get("test_code") or ""))
    text = begun_field(reply.text, "test_code") or "\n".join(python_blocks(reply.text))
    is_whole = reply.ending == "stop" or fence_is_closed(reply.text)
    return _storable(text if is_whole else _whole_tests(text))


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _valid(data: dict[str, Any] | None, schema: Mapping[str, Any]) -> dict[str, Any]:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    if data is None:
        raise UnusableReplyError(render_template("step.not_json", fields=", ".join(schema["required"])))
    data = _unwrapped(data, schema["required"])
    if error := best_match(Draft202012Validator(schema).iter_errors(data)):
        problem = f"{error.json_path}: {error.message[-200:]}"
        raise UnusableReplyError(render_template("step.invalid", problem=problem))
    return data


def _unwrapped(data: dict[str, Any], required: Sequence[str]) -> dict[str, Any]:
    """The answer itself, where a model has dressed it as a tool call, or put it under a key of its own."""
    if not required or required[0] in data:
        return data
    for value in data.values():
        inner = _object(value) if isinstance(value, str) else value
        if isinstance(inner, dict) and required[0] in (found := _unwrapped(inner, required)):
            return found
    return data


def _object(text: str) -> dict[str, Any] | None:
    """The JSON object that the text, a fenced block or a line of it begins with."""
    for opening in list(re.finditer(r'(?m)(?:^|[:>\[]|```(?:json)?)\s*(?=\{\s*")', text))[:5]:
        with contextlib.suppress(ValueError, RecursionError):
            data = _DECODER.raw_decode(text, opening.end())[0]
            if not re.search(r"(?m)```py|^def |^class |^\w+ = ", text[: opening.end()]):
                return data
    return None


def _code(text: str) -> dict[str, Any] | None:
    """Python, bare or amid prose: one block with the definitions, and any others with tests."""
    blocks = [text] if is_python(text) and _DEFINITION.search(text) else python_blocks(text)
    code = [block for block in blocks if _DEFINITION.search(block)] or blocks[:1]
    tests = [block for block in blocks if block not in code and "assert" in block]
    return {"source_code": code[0], "test_code": "\n\n".join(tests)} if len(code) == 1 else None


def _finished_part(reply: Reply) -> dict[str, Any]:
    """Finished source and the tests so far, from a reply that went on too long after writing them."""
    whole_but_too_long = reply.ending == "length" and _object(reply.text) is not None
    if reply.ending not in ("length", "repeating") or whole_but_too_long:
        raise _cut_off(reply)
    if opening := re.search(r'"source_code"\s*:\s*(?=")', reply.text):
        with contextlib.suppress(ValueError):
            source, end = _DECODER.raw_decode(reply.text, opening.end())
            tests = begun_field(reply.text[end:], "test_code") or ""
            return {"source_code": source, "test_code": tests.rpartition("\n")[0]}
    if code := finished_code(reply.text):
        rest = "".join(python_blocks(reply.text)[:1]).removeprefix(code)
        tests = rest if fence_is_closed(reply.text) else rest.rstrip("\n").rpartition("\n")[0]
        return {"source_code": code, "test_code": tests}
    raise _cut_off(reply)


def _whole_tests(text: str) -> str:
    return text[: max(text.rfind("\ndef "), text.rfind("\nassert "), text.rfind("\n    assert "), 0)]


def _cut_off(reply: Reply) -> UnusableReplyError:
    detail = f" ({reply.detail})" if reply.detail and reply.ending != "repeating" else ""
    return UnusableReplyError(render_template(f"step.ended_{reply.ending}") + detail)

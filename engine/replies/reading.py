"""Gets the JSON out of a reply, or whatever can be recovered without guessing."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

from ..models import Reply
from ..templates.text import render_template
from .truncation import finished_code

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
_FENCE = re.compile(r"^[ \t]*```[ \t]*(\w*)[ \t]*\n(.*?)^[ \t]*```", re.DOTALL | re.MULTILINE)
_DECODER = json.JSONDecoder(strict=False)


class UnusableReplyError(Exception):
    """The model's answer cannot be used. The message is written for the model."""


def read_json(reply: Reply, schema: Mapping[str, Any]) -> dict[str, Any]:
    """The whole reply's JSON object, valid by `schema`."""
    if reply.ending != "stop":
        raise _cut_off(reply)
    return _valid(_object(reply.text), schema)


def read_component(reply: Reply) -> dict[str, str]:
    """The reply's text fields; `source_code` is among them."""
    whole = reply.ending == "stop"
    data = (_object(reply.text) or _fenced(reply.text)) if whole else _finished_part(reply)
    valid = _valid(data, _COMPONENT)
    return {
        key: valid[key].encode(errors="replace").decode()
        for key in _COMPONENT["properties"]
        if valid.get(key)
    }


def unfenced(code: str) -> str:
    blocks = [block for _, block in _FENCE.findall(code + "\n```")]
    return "\n\n".join(blocks) if blocks else code


def _valid(data: dict[str, Any] | None, schema: Mapping[str, Any]) -> dict[str, Any]:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    if data is None:
        raise UnusableReplyError(render_template("step.not_json", fields=", ".join(schema["required"])))
    if error := best_match(Draft202012Validator(schema).iter_errors(data)):
        raise UnusableReplyError(
            render_template("step.invalid", problem=f"{error.json_path}: {error.message[-200:]}")
        )
    return data


def _object(text: str) -> dict[str, Any] | None:
    """The JSON object that the text, a fenced block or a line of it begins with."""
    text = re.sub(r"(?s)^\s*<think>.*?</think>", "", text)
    for opening in list(re.finditer(r'(?m)(?:^|:|```(?:json)?)\s*(?=\{\s*")', text))[:5]:
        with contextlib.suppress(ValueError, RecursionError):
            data = _DECODER.raw_decode(text, opening.end())[0]
            if not opening.start() or not re.search(
                r"```py|^def |^class ", text[: opening.end()], re.MULTILINE
            ):
                return data
    return None


def _fenced(text: str) -> dict[str, Any] | None:
    """Prose around fenced Python: one block with definitions, and any others with tests."""
    blocks = [block for language, block in _FENCE.findall(text) if language.lower() in ("", "py", "python")]
    code = [block for block in blocks if re.search(r"(?m)^(async def|def|class) (?![Tt]est)", block)]
    tests = [block for block in blocks if block not in code and "assert" in block]
    return {"source_code": code[0], "test_code": "\n\n".join(tests)} if len(code) == 1 else None


def _finished_part(reply: Reply) -> dict[str, Any]:
    """Finished source and the tests so far, from a reply that went on too long after writing them."""
    opening = re.search(r'"source_code"\s*:\s*(?=")', reply.text)
    whole_but_too_long = reply.ending == "length" and _object(reply.text) is not None
    if reply.ending not in ("length", "repeating") or whole_but_too_long:
        raise _cut_off(reply)
    source, end = None, 0
    with contextlib.suppress(ValueError):
        source, end = _DECODER.raw_decode(reply.text, opening.end()) if opening else (None, 0)
    if source is None:
        if code := finished_code(reply.text):
            return {"source_code": code}
        raise _cut_off(reply)
    tests = ""
    if begun := re.search(r'"test_code"\s*:\s*"((?:[^"\\]|\\[^u]|\\u[0-9a-fA-F]{4})*)("?)', reply.text[end:]):
        with contextlib.suppress(ValueError):
            tests = _DECODER.decode(f'"{begun[1]}"')
            tests = tests if begun[2] else tests.rpartition("\n")[0]
    return {"source_code": source, "test_code": tests}


def _cut_off(reply: Reply) -> UnusableReplyError:
    detail = f" ({reply.detail})" if reply.detail and reply.ending != "repeating" else ""
    return UnusableReplyError(render_template(f"step.ended_{reply.ending}") + detail)

"""A plain JSON schema, put in the form in which a server reads it as it was meant."""

import re
from collections.abc import Callable, Mapping
from typing import Any

Schema = Mapping[str, Any]

_WRAPPER = "reply"
_NOTES = {"title", "description", "default", "examples"}
_LARGEST_BOUND = 1000
_UNREADABLE_PATTERN = re.compile(r"\\[A-Za-z]|\(\?")
_DEEPEST_LIST = 3


def portable(schema: Schema) -> dict[str, Any]:
    """For llama.cpp's grammar, which many servers use. What it cannot enforce is left to the caller."""
    return _rewritten(schema, _within_grammar)


def in_order(schema: Schema) -> dict[str, Any]:
    """For a server that sorts a schema's keys, and so would have the model write them alphabetically."""
    return _rewritten(schema, _properties_as_list)


def wrapped(schema: Schema) -> dict[str, Any]:
    """For a server that wants an object at the root. `unwrapped` undoes it in the reply."""
    inner = dict(schema)
    outer = {"type": "object", "properties": {_WRAPPER: inner}, "required": [_WRAPPER]}
    if "$defs" in inner:
        outer["$defs"] = inner.pop("$defs")
    return outer | {"additionalProperties": False}


def unwrapped(text: str) -> str:
    """A server that does not enforce the schema may have left the wrapper out."""
    found = re.fullmatch(rf'\s*\{{\s*"{_WRAPPER}"\s*:(.*)\}}\s*', text, re.S)
    return found[1].strip() if found else text


def _rewritten(schema: Schema, rewrite: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Any]:
    """Rewrites every schema within, innermost first. Names of properties and constants are no keywords."""

    def visit(part: Any) -> Any:
        return _rewritten(part, rewrite) if isinstance(part, Mapping) else part

    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions"):
            copy[keyword] = {name: visit(part) for name, part in value.items()}
        elif keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
            copy[keyword] = [visit(part) for part in value]
        elif keyword in ("items", "additionalProperties"):
            copy[keyword] = visit(value)
    return rewrite(copy)


def _within_grammar(schema: dict[str, Any]) -> dict[str, Any]:
    for bound in ("maxLength", "maxItems"):
        if schema.get(bound, 0) > _LARGEST_BOUND:
            del schema[bound]
    pattern = schema.get("pattern", "^$")
    if not (pattern.startswith("^") and pattern.endswith("$")) or _UNREADABLE_PATTERN.search(pattern):
        del schema["pattern"]
    # The grammar takes a schema that demands nothing to mean an object.
    return _any_value(_DEEPEST_LIST) if schema.keys() <= _NOTES else schema


def _any_value(depth: int) -> dict[str, Any]:
    """Lists nest only so deep, because OpenAI refuses an array that does not describe its items."""
    kinds: list[dict[str, Any]] = [
        {"type": kind} for kind in ("string", "number", "boolean", "null", "object")
    ]
    if depth:
        kinds.append({"type": "array", "items": _any_value(depth - 1)})
    return {"anyOf": kinds}


def _properties_as_list(schema: dict[str, Any]) -> dict[str, Any]:
    names = list(schema.get("properties", ()))
    # Under allOf the grammar allows no further keys.
    if names == sorted(names) or schema.get("additionalProperties") or "allOf" in schema:
        return schema
    required = schema.pop("required", ())
    schema.pop("additionalProperties", None)
    parts = []
    for name, value in schema.pop("properties").items():
        part = {"properties": {name: value}}
        # The grammar requires every property under allOf, except those inside an anyOf.
        parts.append(part | {"required": [name]} if name in required else {"anyOf": [part]})
    return schema | {"allOf": parts}

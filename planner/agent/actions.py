"""What the agent may say: one action, by a schema that holds only the tools that make sense just now."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ...engine.models import Reply
from ...engine.replies.reading import UnusableReplyError, read_json
from ...engine.templates.text import render_template
from ...registry.errors import InputError

TOOLS = {
    "call": ("name", "arguments"),
    "build": ("task",),
    "python": ("code",),
    "search": ("text",),
    "find_files": ("pattern",),
    "read_file": ("path",),
    "write_file": ("path", "content"),
    "answer": ("value",),
}

# Servers ignore or choke on the rest of JSON Schema. The answer is validated in full afterwards.
_UNSENT = {"title", "default", "pattern", "format", "maxLength", "maxItems", "examples", "discriminator"}


class Actions:
    """`returns` is the type of the answer."""

    def __init__(self, returns: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(returns)
            self._value = _plain(self._adapter.json_schema())
        except (PydanticUserError, TypeError, NameError) as error:
            hint = "Use a dataclass, typing_extensions.TypedDict, an enum, or a type such as list[int]."
            raise InputError(f"An answer cannot be given as {returns!r}.", hint) from error
        if returns is str:
            self.form = ""
        elif self._value:
            self.form = render_template("agent.form", schema=json.dumps(self._value))
        else:
            self.form = render_template("agent.any_form")

    def schema(self, tools: Collection[str], functions: Sequence[str]) -> dict[str, Any]:
        value = {key: part for key, part in self._value.items() if key != "$defs"}
        special = {"name": {"type": "string", "enum": list(functions)}, "value": value}
        options = []
        for tool, fields in TOOLS.items():
            if tool in tools and (functions or tool != "call"):
                properties = {field: special.get(field, {"type": "string"}) for field in fields}
                options.append(
                    {
                        "type": "object",
                        "properties": {"tool": {"const": tool}, **properties},
                        "required": ["tool", *fields],
                        "additionalProperties": False,
                    }
                )
        definitions = {"$defs": self._value["$defs"]} if "$defs" in self._value else {}
        return {"anyOf": options, **definitions}

    def read(self, reply: Reply) -> dict[str, Any]:
        """Raises UnusableReplyError. Not every server enforces a schema, so the reply is checked here too."""
        action = read_json(reply, {"required": ["tool"], "properties": {"tool": {"enum": list(TOOLS)}}})
        fields = TOOLS[action["tool"]]
        texts = {field: {"type": "string"} for field in fields if field != "value"}
        action = read_json(reply, {"required": list(fields), "properties": texts})
        if any("\ud800" <= character <= "\udfff" for character in json.dumps(action, ensure_ascii=False)):
            raise UnusableReplyError(
                render_template("step.invalid", problem="it holds half of a Unicode character")
            )
        # Left unheeded, an option such as "append" would overwrite the file.
        options = [key for key, given in action.items() if given and key not in ("tool", *fields)]
        if options and action["tool"] == "write_file":
            problem = render_template("agent.no_option", option=options[0], quoted=repr(action["path"]))
            raise UnusableReplyError(problem)
        return {key: action[key] for key in ("tool", *fields)}

    def value(self, given: Any) -> Any:
        """Raises UnusableReplyError unless it is valid."""
        if not self.form:
            return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        try:
            return self._adapter.validate_json(json.dumps(given))
        except ValidationError as error:
            problems = []
            for each in error.errors()[:3]:
                place = ".".join(map(str, ["value", *each["loc"]]))
                problems.append(f"{place}: {each['msg']}")
            raise UnusableReplyError(render_template("step.invalid", problem="; ".join(problems))) from None


def _plain(schema: Any, names: bool = False) -> Any:
    """With `names`, the keys are the user's own and not keywords."""
    if isinstance(schema, list):
        return [_plain(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _plain(part, not names and key in ("properties", "$defs"))
        for key, part in schema.items()
        if names or key not in _UNSENT
    }

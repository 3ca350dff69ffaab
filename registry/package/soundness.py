"""A manifest is not taken on trust: its shape is checked, and what the code can tell is read there."""

import keyword
import re
from dataclasses import replace
from typing import Any

from ..component import DRAFT, Component, is_module_name
from ..errors import InputError
from ..source.signatures import definition, kind_of, signature
from ..source.syntax import parse, statements
from .records import Manifest, every_pin

VERSION = r"(0|[1-9][0-9]{0,8})(\.(0|[1-9][0-9]{0,8})){2}"
TEXT = {"type": "string"}
NAME = TEXT | {"maxLength": 200}


class UnsoundError(ValueError):
    """Says what is wrong, as a clause."""


def record(*required: str, **properties: object) -> dict[str, Any]:
    """Unknown keys are let by, so that a later release can add some within a format."""
    return {"type": "object", "properties": properties, "required": list(required)}


def array(items: object, least: int = 0) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least}


def validate(data: object, schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator

    if error := next(Draft202012Validator(schema).iter_errors(data), None):  # pyright: ignore[reportArgumentType]
        place = error.json_path.removeprefix("$").removeprefix(".")
        problem = re.sub(r"(?s)^(.{60}).{20,}(.{60})$", r"\1 ... \2", error.message)
        raise UnsoundError(f"at {place}, {problem}" if place else problem)


def check_identity(component: Component) -> None:
    """Its names become paths and imports, and its requirements go to an installer."""
    from packaging.requirements import InvalidRequirement, Requirement

    named = all(name.isidentifier() and not keyword.iskeyword(name) for name in component.names)
    placed = is_module_name(component.module) if component.module else not component.qualified
    if component.version == DRAFT or component.names[0] != component.name or not (named and placed):
        raise UnsoundError(f"{component.id} is not the id of a stored component")
    for text in component.requirements:
        try:
            Requirement(text)
        except InvalidRequirement:
            raise UnsoundError(f"{component.id} requires {text!r}, which is not a requirement") from None


def analysed(component: Component) -> Component:
    """The component with the kind and signature that its code has."""
    try:
        bound = {name for statement in statements(component.source_code) for name in statement.binds}
        for suite in component.suites:
            parse(suite.code)
    except SyntaxError as error:
        raise newer_syntax(component, error) from None
    for name in component.names:
        if name not in bound:
            raise UnsoundError(f"the code of {component.id} does not define {name!r}")
    node = definition(component.source_code, component.name)
    return replace(component, kind=kind_of(node), signature=signature(node))


def newer_syntax(component: Component, error: SyntaxError) -> InputError:
    return InputError(
        f"The export's {component.id} is not valid in this version of Python ({error.msg}).",
        "Run toolcrib on the Python that exported it, or a newer one.",
    )


def check_links(manifest: Manifest) -> None:
    for each in manifest.records:
        for pin in every_pin(each.component):
            if each.place != "replaced" and manifest.target(each, pin) is None:
                raise UnsoundError(f"{each.component.id} pins {pin.id}, which it does not hold")
            if not all(part.isidentifier() for name in pin.names for part in name.split(" as ", 1)):
                raise UnsoundError(f"{each.component.id} takes something that is no name from {pin.id}")

"""Calls a stored component in the sandbox."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.signatures import definition, kind_of
from ...registry.source.stdlib import import_for
from .arguments import find_tags, sources, wrap_callee
from .outcomes import meant_by

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


@dataclass(frozen=True)
class Returned:
    """`text` is the result as Python would show it, and `value` the nearest thing that JSON can hold.

    If it is not `ok`, `text` is the message and `error` names the exception or the limit.
    `output` is what the code printed.
    """

    ok: bool
    text: str
    value: Any = None
    output: str = ""
    error: str = ""

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


def call(
    store: Store, verifier: Verifier, ref: str, args: Sequence[object], kwargs: Mapping[str, object]
) -> Returned:
    """A coroutine is awaited, an iterator is read into a list, and a constant is its own result."""
    component = store.get(ref)
    name = name_meant(component, ref)
    closure = store.closure([component])
    in_scope = {each for member in closure for each in member.names}
    guests: list[Component] = []

    def offered(wanted: str, is_built: bool) -> bool:
        # `area "Circle(2)"` works though `area` takes any shape, and so does not depend on Circle.
        if wanted not in in_scope and is_built and (guest := _nearest(store, component, wanted)):
            guests.append(guest)
            in_scope.update(guest.names)
        return wanted in in_scope and (is_built or wanted != name)

    node = definition(component.source_code, name)
    arguments = sources(node, args, kwargs, offered)
    tags = sorted(find_tags([*args, *kwargs.values()]))
    classes = [tag for tag in tags if tag.isidentifier() and offered(tag, True)]
    if guests:
        closure = store.closure([component, *guests])
    if arguments:
        tops = {member.import_name.partition(".")[0] for member in closure}
        expression = f"{wrap_callee(name, classes, tops)}({', '.join(arguments)})"
    else:
        expression = name if kind_of(node) == "constant" else f"{name}()"
    [value] = verifier.evaluate(closure, [meant_by(component, closure) + expression])
    return Returned(value.ok, value.text, value.data, value.output, value.error)


def evaluate(store: Store, verifier: Verifier, ref: str, expression: str) -> Returned:
    """Evaluates Python in which the component, other stored ones and the standard library need no import."""
    component = store.get(ref)
    in_scope = syntax.BUILTINS.union(*(member.names for member in store.closure([component])))
    guests, imports = [], []
    for name in sorted(syntax.free_names(expression) - in_scope):
        if guest := _nearest(store, component, name):
            guests.append(guest)
        elif line := import_for(name, expression):
            imports.append(line)
        else:
            raise InputError(f"`{name}` is not defined.", "If it is text, put it in quotes.")
    closure = store.closure([component, *guests])
    [value] = verifier.evaluate(closure, ["\n".join([meant_by(component, closure), *imports, expression])])
    return Returned(value.ok, value.text, value.data, value.output, value.error)


def _nearest(store: Store, component: Component, name: str) -> Component | None:
    sibling = store.find(f"{component.module}.{name}") if component.module else None
    return sibling or store.find(name)


def name_meant(component: Component, ref: str) -> str:
    """A reference may use any of the names that a component exports."""
    spelt = ref.strip().partition("@")[0].rpartition(".")[2]
    choices = (spelt, spelt.removesuffix("_" + component.version.replace(".", "_")))
    return next((name for name in choices if name in component.names), component.name)

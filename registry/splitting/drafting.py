"""Turns the parts of a split module into drafts that are pinned to what they need."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..component import Component, Pin
from ..source import syntax
from ..source.binding import Lookup, draft
from ..source.syntax import BUILTINS
from .imports import Find, relinked
from .split import Part

Taken = tuple[Component, str]
"""A component, and one of its names."""


def drafts(parts: Sequence[Part], lookup: Lookup, provided: Collection[str] = ()) -> list[Component]:
    """The parts as drafts, pinned to each other at version DRAFT and to what `lookup` offers for the rest."""
    made: dict[str, Component] = {}
    own = {name for part in parts for name in part.names}

    def find(module: str, name: str) -> Component | None:
        return None if name in own else lookup(name)

    result = []
    for part in parts:
        known = {name: (made[name], name) for name in part.needs if name in made}
        result.append(drafted(part, known, find, lookup, provided))
        made.update((name, result[-1]) for name in part.names)
    return result


def drafted(
    part: Part, known: Mapping[str, Taken], find: Find, lookup: Lookup, provided: Collection[str]
) -> Component:
    """`known` says what some free names mean. `find` is asked for imports, and `lookup` for other names."""
    text, imported = relinked(part.source, find, provided)
    text, pinned = _under_their_names(
        text, {name: (each, name) for name, each in imported.items()} | {**known}
    )
    # Under `import *` a free name may be that module's, so the registry is not asked.
    others = set() if syntax.has_star(syntax.outline(text)) else syntax.free_names(text) - BUILTINS
    for name in others - pinned.keys():
        if found := lookup(name):
            pinned[name] = found, name
    component = draft(
        text, part.names, lambda name: pinned[name][0] if name in pinned else None, shadowed=pinned
    )
    return replace(component, description=part.description, pins=_renamed(component.pins, pinned))


def _under_their_names(text: str, known: Mapping[str, Taken]) -> tuple[str, dict[str, Taken]]:
    """An alias is bound by a line in the source, or by its pin if a namesake is in the way."""
    pinned = {local: taken for local, taken in known.items() if local == taken[1]}
    lines = []
    for local in sorted(known.keys() - pinned.keys()):
        component, name = known[local]
        is_free = name not in pinned and name not in known and not _mentions(text, name)
        if is_free or pinned.get(name) == known[local]:
            lines.append(f"{local} = {name}\n")
            pinned[name] = component, name
        else:
            pinned[local] = component, name
    return syntax.below_imports(text, "".join(lines)) if lines else text, pinned


def _mentions(text: str, name: str) -> bool:
    if not re.search(rf"\b{name}\b", text):
        return False
    return any(name in s.binds | s.reads for s in syntax.statements(text, outlined=True))


def _renamed(pins: Sequence[Pin], pinned: Mapping[str, Taken]) -> tuple[Pin, ...]:
    def entry(local: str) -> str:
        name = pinned[local][1]
        return name if name == local else f"{name} as {local}"

    return tuple(replace(pin, names=tuple(sorted(map(entry, pin.names)))) for pin in pins)

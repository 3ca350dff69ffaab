"""Binds source text to what it depends on, which makes it a component ready for verification."""

import ast
import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence

from ..component import Component, Pin
from .signatures import definition, kind_of, signature
from .stdlib import import_for
from .syntax import BUILTINS, free_names, has_star, imported_modules, outline, with_imports

_INTERPRETER = re.compile(
    r"TYPE_CHECKING|version_info|hexversion|sys\.version|platform|os\.name|(?i:py_?[23])\b"
)

Lookup = Callable[[str], Component | None]
"""Gives the component on offer that exports a name."""


def draft(source: str, names: Sequence[str], lookup: Lookup, *, shadowed: Collection[str] = ()) -> Component:
    """Binds each free name: to a builtin, else a component on offer, else the standard library.

    `shadowed` lists builtins that the source is known to mean as components.
    """
    free = free_names(source) - (BUILTINS - set(shadowed))
    pins = pins_for(free, lookup)
    missing = free - {name for pin in pins for name in pin.names}
    source = with_imports(source, filter(None, (import_for(name, source) for name in missing)))
    node = definition(source, names[0])
    return Component(names[0], kind_of(node), signature(node), "", source, tuple(names), pins=pins)


def pins_for(names: Iterable[str], lookup: Lookup) -> tuple[Pin, ...]:
    """An edge to each component that exports some of the names, which may be written `module.name`."""
    taken: dict[tuple[str, str], set[str]] = {}
    for name in sorted(names):
        if owner := lookup(name):
            taken.setdefault((owner.key, owner.version), set()).add(name.rpartition(".")[2])
    return tuple(sorted(Pin(*key, tuple(sorted(found))) for key, found in taken.items()))


def unbound(component: Component) -> list[str]:
    """The names that nothing defines. Under `import *` only a run can tell."""
    if has_star(outline(component.source_code)):
        return []
    pinned = {name for pin in component.pins for name in pin.bound}
    missing = free_names(component.source_code) - BUILTINS - pinned
    return sorted(missing - _only_guarded(component.source_code)) if missing else []


def _is_for_some_pythons(node: ast.AST) -> bool:
    """Whether it is an `if` on the interpreter or the system, some branch of which may be dead here."""
    return isinstance(node, ast.If | ast.IfExp) and bool(_INTERPRETER.search(ast.unparse(node.test)))


def _only_guarded(source: str) -> set[str]:
    """The names that are read only in such a branch, or where a NameError is caught."""
    nodes = list(ast.walk(outline(source)))
    blocks: list[ast.AST] = []
    for node in nodes:
        if _is_for_some_pythons(node):
            blocks += [
                child for child in ast.iter_child_nodes(node) if child is not getattr(node, "test", None)
            ]
        elif isinstance(node, ast.Try) and any(
            "NameError" in ast.unparse(h.type or h) for h in node.handlers
        ):
            blocks += node.body
    guarded = {node for block in blocks for node in ast.walk(block) if isinstance(node, ast.Name)}
    open_to_all = {node.id for node in nodes if isinstance(node, ast.Name) and node not in guarded}
    return {node.id for node in guarded} - open_to_all


def foreign_modules(source: str, provided: Collection[str]) -> list[str]:
    """Imported modules that neither the standard library nor the user's requirements provide."""
    return sorted(imported_modules(source) - sys.stdlib_module_names - set(provided))

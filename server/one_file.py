"""A closure as one text that runs where it is pasted."""

import ast
from collections.abc import Sequence

from ..registry.component import Component
from ..registry.source import syntax
from ..registry.source.rewrite import renamed


def one_file(closure: Sequence[Component]) -> str:
    """Empty if two members mean different things by one public name, or if one imports another's file."""
    units = {"", *(member.import_name.partition(".")[0] for member in closure)}
    if any(units & syntax.imported_modules(member.source_code) for member in closure):
        return ""
    taken: dict[str, str] = {}
    futures: set[str] = set()
    parts = []
    for number, member in enumerate(closure):
        code = member.source_code
        for name, meaning in _meanings(member).items():
            if taken.setdefault(name, meaning) == meaning:
                continue
            is_own_helper = name.startswith("_") and name not in member.names and meaning == member.key
            if not is_own_helper:
                return ""
            code = renamed(code, name, f"{name}__{number}")
        lines = code.split("\n")
        for node in reversed(syntax.parse_unchecked(code).body):
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                futures.add(ast.unparse(node))
                del lines[node.lineno - 1 : node.end_lineno]
        parts.append("\n".join([f"# {member.id}", *_aliases(member), "\n".join(lines).strip("\n")]))
    return "\n\n\n".join([*sorted(futures), *parts]) + "\n"


def _aliases(member: Component) -> list[str]:
    lines = []
    for pin in member.pins:
        for bound, exported in zip(pin.bound, pin.exported, strict=True):
            if bound != exported:
                lines.append(f"{bound} = {exported}")
    return lines


def _meanings(member: Component) -> dict[str, str]:
    """Where each global name of its code comes from: the builtins, a component's key, or an import."""
    source = member.source_code
    found = dict.fromkeys(syntax.free_names(source), "the builtins")
    for pin in member.pins:
        found |= dict.fromkeys(pin.bound, pin.name)
    for statement in syntax.statements(source):
        found |= dict.fromkeys(statement.binds, member.key)
    for node in syntax.parse_unchecked(source).body:
        if isinstance(node, ast.ImportFrom):
            found |= {each.asname or each.name: f"import {node.module}.{each.name}" for each in node.names}
        elif isinstance(node, ast.Import):
            for each in node.names:
                module = each.name if each.asname else each.name.partition(".")[0]
                found[each.asname or module] = f"import {module}"
    return found

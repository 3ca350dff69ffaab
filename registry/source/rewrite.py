"""Changes to source text that leave the rest of it alone, and a fingerprint that ignores mere wording."""

import ast
import re
from typing import Any

from ..component import Component
from . import syntax
from .syntax import Definition, Function, Import


def renamed(code: str, old: str, new: str) -> str:
    """The code with a module-level name changed, and nothing else that is spelt the same.

    Raises NameError if the code uses `new` already, since one name would then capture the other.
    """
    if old == new or not re.search(rf"\b{old}\b", code):
        return code
    import libcst
    from libcst.metadata import Assignment, GlobalScope, MetadataWrapper, ScopeProvider

    wrapper = MetadataWrapper(libcst.parse_module(code))
    places: set[libcst.CSTNode] = set()
    for scope in set(filter(None, wrapper.resolve(ScopeProvider).values())):
        if scope.assignments[new] or scope.accesses[new]:
            raise NameError(new)
        for access in scope.accesses[old]:
            if all(
                not isinstance(r, Assignment) or isinstance(r.scope, GlobalScope) for r in access.referents
            ):
                places.add(access.node)
        for assignment in scope.assignments[old] if isinstance(scope, GlobalScope) else ():
            if isinstance(assignment, Assignment):
                places.add(getattr(assignment.node, "name", assignment.node))

    class Renamer(libcst.CSTTransformer):
        def visit_Global(self, node: libcst.Global) -> None:
            places.update(item.name for item in node.names if item.name.value == old)

        def on_leave(self, original_node: Any, updated_node: Any) -> Any:
            if original_node in places and isinstance(original_node, libcst.Name | libcst.SimpleString):
                return updated_node.with_changes(value=re.sub(rf"(?<![\w.]){old}\b", new, updated_node.value))
            return updated_node

    return wrapper.module.visit(Renamer()).code


def with_header(code: str, node: Definition, header: Definition) -> str:
    """The code with another header on this definition. Its decorators and its body keep their text."""
    lines, first = code.split("\n"), node.body[0]
    start = syntax.first_line(first) - 1
    before_body = lines[start].encode()[: first.col_offset].decode()
    text = ast.unparse(ast.fix_missing_locations(header)).split("\n")[len(header.decorator_list)]
    if before_body.strip():
        lines[node.lineno - 1 : start + 1] = [f"{text} {lines[start][len(before_body) :]}"]
    else:
        while lines[start - 1].strip()[:1] in ("", "#"):
            start -= 1
        lines[node.lineno - 1 : start] = [" " * node.col_offset + text]
    return "\n".join(lines)


def docstring(text: str) -> str:
    """A string literal whose value is `text`, whatever `text` holds."""
    escaped = "".join(
        c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text.replace("\\", "\\\\")
    )
    return '"""' + re.sub(r'"(?="|\Z)', r'\\"', escaped) + '"""'


def fingerprint(component: Component) -> str:
    """The same for two drafts that differ only in layout, annotations, docstrings and variable names."""
    tree = syntax.parse(component.source_code)
    local: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            node.body = [line for line in node.body if not syntax.is_text(line)]
        if isinstance(node, Function):
            node.returns = None
        if isinstance(node, ast.arg):
            node.arg, node.annotation = local.setdefault(node.arg, f"v{len(local)}"), None
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            local.setdefault(node.id, f"v{len(local)}")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = local.get(node.id, node.id)
    return "\n".join(ast.dump(node) for node in tree.body if not isinstance(node, Import))

"""Wrong versions of a subject, which any real test of it will notice.

A stand-in follows the real source, so that private helpers and code at the top level still work.
"""

import ast
import copy
from collections.abc import Mapping, Sequence
from typing import cast

from ...registry.source.syntax import Definition, Function, is_generator, parse

_METHOD_KINDS = ("property", "staticmethod", "classmethod")


def hollow(source: str, tree: ast.Module, names: Sequence[str]) -> str:
    """Functions and methods do nothing and return None, classes lose all else, and constants are None."""
    defined = _definitions(tree)
    parts = [source]
    for name in names:
        node = defined.get(name)
        if isinstance(node, ast.ClassDef):
            parts.append(_hollow_class(node))
        elif isinstance(node, Function):
            parts.append(_with_body(node, "return; yield" if is_generator(node) else "return None"))
        else:
            nothing = f"(lambda *a, **k: None) if callable({name}) else 0 if {name} is None else None"
            parts.append(f"{name} = {nothing}")
    return "\n".join(parts) + "\n"


def replaying(source: str, tree: ast.Module, answers: Mapping[str, Sequence[str]]) -> str:
    """Each function does nothing but return the next of its `answers`, which are source text."""
    defined = _definitions(tree)
    parts = [source]
    for name, values in answers.items():
        if isinstance(node := copy.copy(defined[name]), Function):
            node.decorator_list = []
            parts.append(f"_answers_of_{name} = [{', '.join(reversed(values))}]")
            parts.append(_with_body(node, f"return _answers_of_{name}.pop()"))
    return "\n".join(parts) + "\n"


def plain_functions(tree: ast.Module, names: Sequence[str]) -> bool:
    nodes = map(_definitions(tree).get, names)
    return all(isinstance(node, Function) and not is_generator(node) for node in nodes)


def _definitions(tree: ast.Module) -> dict[str, ast.stmt]:
    return {node.name: node for node in tree.body if isinstance(node, Definition)}


def _with_body(function: Function, body: str) -> str:
    function = copy.copy(function)
    kept = function.body[:1] if ast.get_docstring(function) else []
    [holder] = parse(f"def holder(): {body}").body
    function.body = kept + cast(Function, holder).body
    return ast.unparse(function)


def _hollow_class(node: ast.ClassDef) -> str:
    lines = [f"class {node.name}:", f"    {ast.get_docstring(node)!r}", "    def __init__(*a, **k): pass"]
    for method in node.body:
        if isinstance(method, Function) and not method.name.startswith("__"):
            lines += [
                f"    @{kind}" for kind in map(ast.unparse, method.decorator_list) if kind in _METHOD_KINDS
            ]
            keyword = "async def" if isinstance(method, ast.AsyncFunctionDef) else "def"
            lines.append(f"    {keyword} {method.name}(*a, **k): pass")
    return "\n".join(lines)

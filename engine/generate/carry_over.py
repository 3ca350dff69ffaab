"""Keeps what a model drops when it writes stored code again: comments, docstrings and layout."""

import ast
import copy
import textwrap

from ...registry.source import syntax
from ...registry.source.syntax import Definition, Function


def with_old_words(old: str, new: str) -> str:
    """The new code, with the old text of each function that is the same, and each docstring it lacks."""
    before, old_lines, lines = _definitions(old), old.split("\n"), new.split("\n")
    for name, node in sorted(_definitions(new).items(), key=lambda item: -item[1].lineno):
        was = before.get(name)
        if was is None or ast.get_docstring(node) not in (None, ast.get_docstring(was)):
            continue
        same_place = (was.col_offset, was.body[0].col_offset) == (node.col_offset, node.body[0].col_offset)
        if isinstance(node, Function) and same_place and _bare(was) == _bare(node):
            lines[_start(lines, node) : node.end_lineno] = old_lines[_start(old_lines, was) : was.end_lineno]
        elif ast.get_docstring(node) is None and ast.get_docstring(was):
            at = syntax.first_line(node.body[0]) - 1
            indent = lines[at][: node.body[0].col_offset]
            if indent.isspace():
                text = "\n".join(old_lines[was.body[0].lineno - 1 : was.body[0].end_lineno])
                text += "\n" if isinstance(node, ast.ClassDef) else ""
                lines.insert(at, textwrap.indent(textwrap.dedent(text), indent))
    return "\n".join(lines)


def lost_methods(old: str, new: str) -> list[str]:
    kept = _definitions(new)
    methods = [name.partition(".") for name in _definitions(old) if "." in name and name not in kept]
    return [method for owner, _, method in methods if owner in kept and not method.startswith("_")]


def _definitions(code: str) -> dict[str, Definition]:
    """Top-level ones by name, and methods as `Class.method`. A name that is defined twice is left out."""
    found: list[tuple[str, Definition]] = []
    for node in syntax.parse(code).body:
        if isinstance(node, Definition):
            members = node.body if isinstance(node, ast.ClassDef) else ()
            found += [
                (node.name, node),
                *((f"{node.name}.{m.name}", m) for m in members if isinstance(m, Function)),
            ]
    names = [name for name, _ in found]
    return {name: node for name, node in found if names.count(name) == 1}


def _bare(node: Definition) -> str:
    bare = copy.copy(node)
    bare.body = [line for line in node.body if not syntax.is_text(line)]
    return ast.dump(bare)


def _start(lines: list[str], node: Definition) -> int:
    """Where it begins, with the comments just above it."""
    at = syntax.first_line(node) - 1
    while at and lines[at - 1].lstrip().startswith("#"):
        at -= 1
    return at

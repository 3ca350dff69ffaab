"""Keeps what a model drops when it writes stored code again: comments, docstrings and layout."""

import ast
import copy
import textwrap
from itertools import pairwise

from ...registry.source import syntax
from ...registry.source.syntax import Definition, Function


def with_old_words(old: str, new: str) -> str:
    """The new code, with the old text of each part that is the same, and each docstring that it lacks."""
    before, old_lines, new_lines = _list_parts(old), old.split("\n"), new.split("\n")
    lines = list(new_lines)
    for key, node in reversed(_list_parts(new).items()):
        was = before.get(key)
        if was is None or _read_docstring(node) not in (None, _read_docstring(was)):
            continue
        if not isinstance(node, ast.ClassDef) and _bare(was) == _bare(node):
            text = old_lines[_start(old_lines, was) : was.end_lineno]
            lines[_start(new_lines, node) : node.end_lineno] = text
        elif isinstance(node, Definition) and isinstance(was, Definition) and _read_docstring(was):
            indent = new_lines[syntax.first_line(node.body[0]) - 1][: node.body[0].col_offset]
            if indent.isspace() and _read_docstring(node) is None:
                text = "\n".join(old_lines[was.body[0].lineno - 1 : was.body[0].end_lineno])
                text += "\n" if isinstance(node, ast.ClassDef) else ""
                lines.insert(_start(new_lines, node.body[0]), textwrap.indent(textwrap.dedent(text), indent))
    return "\n".join(lines)


def lost_methods(old: str, new: str) -> list[str]:
    kept = {key[:2] for key in _list_parts(new)}
    methods = [key[:2] for key, node in _list_parts(old).items() if isinstance(node, Function)]
    return [
        name
        for owner, name in methods
        if ("", owner) in kept and (owner, name) not in kept and name[0] != "_"
    ]


def _list_parts(code: str) -> dict[tuple[str, str, int], ast.stmt]:
    """The definitions, and the statements of classes that have lines of their own.

    A key is the class, the name or else the statement itself, and how many such came before it.
    """
    parts: dict[tuple[str, str, int], ast.stmt] = {}
    for top in (node for node in syntax.parse(code).body if isinstance(node, Definition)):
        members = top.body if isinstance(top, ast.ClassDef) else []
        has_own_lines = members and members[0].lineno > top.lineno
        has_own_lines = has_own_lines and all(a.end_lineno != b.lineno for a, b in pairwise(members))
        for owner, node in (("", top), *((top.name, each) for each in members if has_own_lines)):
            name = node.name if isinstance(node, Definition) else ast.dump(node)
            parts[owner, name, sum(key[:2] == (owner, name) for key in parts)] = node
    return parts


def _read_docstring(node: ast.stmt) -> str | None:
    return ast.get_docstring(node) if isinstance(node, Definition) else None


def _bare(node: ast.stmt) -> tuple[int, str]:
    """Its indentation, and its code without a docstring."""
    bare = copy.copy(node)
    if isinstance(bare, Definition):
        bare.body = [line for line in bare.body if not syntax.is_text(line)]
    return node.col_offset, ast.dump(bare)


def _start(lines: list[str], node: ast.stmt) -> int:
    """Where it begins, with the comments just above it."""
    at = syntax.first_line(node) - 1
    while at and lines[at - 1].lstrip().startswith("#"):
        at -= 1
    return at

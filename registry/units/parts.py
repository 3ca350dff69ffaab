"""The parts of a program that an edit is made of: functions, methods, classes and module-level statements."""

import ast
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..errors import InputError
from ..snapshot import module_of
from ..source import syntax
from ..source.syntax import Definition, Function, Import
from .modules import is_inner_test
from .program import Program


@dataclass(frozen=True)
class Part:
    """`name` is `f`, `LIMIT`, `Cart` or `Cart.total`, or empty for a statement that defines nothing.

    `rows` are its line numbers, with the comments above it. Those of a class leave out its methods.
    """

    unit: str
    path: str
    name: str
    rows: tuple[int, ...] = field(repr=False)
    node: ast.stmt = field(compare=False, repr=False)
    text: str = field(compare=False, repr=False)

    @property
    def owner(self) -> str:
        """The class of a method."""
        return self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @cached_property
    def mentions(self) -> set[str]:
        """The names and the attributes that it uses."""
        own = (node for node in syntax.walk(self.node) if getattr(node, "lineno", 0) in self._rows)
        return {getattr(node, "id", "") or getattr(node, "attr", "") for node in own} - {""}

    @cached_property
    def _rows(self) -> frozenset[int]:
        return frozenset(self.rows)


def list_sources(program: Program, units: Iterable[str], word: str = "") -> Iterator[tuple[str, str, str]]:
    """The unit, path and text of each Python file that holds `word` and can be parsed, tests included."""
    for unit in units:
        snapshot = program.snapshots[unit]
        for path, data in sorted(snapshot.files.items()):
            if path.endswith(".py") and (word.encode() in data or not word.isascii()):
                with contextlib.suppress(SyntaxError, InputError):
                    syntax.outline(text := snapshot.text(path))
                    yield unit, path, text


def list_parts(program: Program, units: Iterable[str], word: str = "") -> list[Part]:
    """The parts of the units' code, from the files that hold `word`."""
    parts = []
    for unit, path, text in list_sources(program, units, word):
        if path in program.snapshots[unit].code_paths:
            parts += _read_parts(unit, path, text.split("\n"), syntax.outline(text).body)
    return parts


def find_parts(parts: Iterable[Part], name: str) -> list[Part]:
    """Those that `name` means, with or without its module."""
    return [part for part in parts if name in (part.name, f"{module_of(part.path)}.{part.name}")]


def find_start(lines: Sequence[str], node: ast.stmt) -> int:
    """The statement's first line, counting its decorators and the comments just above it."""
    first, comment = syntax.first_line(node), lines[node.lineno - 1][: node.col_offset] + "#"
    while first > 1 and lines[first - 2].startswith(comment):
        if first < 4 and (lines[first - 2].startswith("#!") or "coding" in lines[first - 2]):
            break
        first -= 1
    return first


def name_statement(node: ast.stmt) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(name), *_]) | ast.AnnAssign(target=ast.Name(name)):
            return name
    return node.name if isinstance(node, Definition) else ""


def _read_parts(
    unit: str, path: str, lines: Sequence[str], body: Sequence[ast.stmt], owner: str = ""
) -> Iterator[Part]:
    for node in body:
        if isinstance(node, Import) or syntax.is_text(node) or (not owner and is_inner_test(node)):
            continue
        if isinstance(node, ast.If | ast.Try) and (inner := list_guarded(node)):
            yield from _read_parts(unit, path, lines, inner)
            continue
        name, methods = f"{owner}.{name_statement(node)}".lstrip("."), []
        if isinstance(node, ast.ClassDef):
            functions = [each for each in node.body if isinstance(each, Function)]
            methods = list(_read_parts(unit, path, lines, functions, name))
        taken = {row for method in methods for row in method.rows}
        rows = [row for row in range(find_start(lines, node), (node.end_lineno or 0) + 1) if row not in taken]
        rows = [row for row in rows if not methods or row < min(taken) or lines[row - 1].strip()]
        yield Part(unit, path, name, tuple(rows), node, "\n".join(lines[row - 1] for row in rows))
        yield from methods


def list_guarded(node: ast.If | ast.Try) -> list[ast.stmt]:
    """The functions and classes that are defined under an `if` or a `try`."""
    found = (each for each in syntax.own_nodes(node) if isinstance(each, Definition))
    return [] if syntax.is_main_guard(node) else list(found)

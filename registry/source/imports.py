"""Reads and edits the import statements of a file."""

import ast
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

from . import syntax
from .syntax import Definition, Import

_WIDTH = 88


@dataclass(frozen=True)
class Imported:
    """One name of an import statement. `module` has its leading dots. `name` is empty for `import module`."""

    module: str
    name: str = ""
    alias: str = ""

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]

    @property
    def clause(self) -> str:
        return f"{self.name or self.module} as {self.alias}" if self.alias else self.name or self.module

    def __str__(self) -> str:
        return f"from {self.module} import {self.clause}" if self.name else f"import {self.clause}"

    def resolve(self, path: str) -> str:
        """The full name of the module, for an import in the file at `path`."""
        name = self.module.lstrip(".")
        level = len(self.module) - len(name)
        return ".".join(filter(None, [*path.split("/")[:-level], name])) if level else name


def read_imports(nodes: Iterable[ast.AST]) -> Iterator[Imported]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (Imported(alias.name, "", alias.asname or "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from (Imported(module, alias.name, alias.asname or "") for alias in node.names)


def add_imports(text: str, wanted: Iterable[Imported], local: Collection[str] = ()) -> str:
    """Adds those that the text lacks. Sorted imports stay sorted, with the `local` modules' set apart."""
    body = syntax.outline(text).body
    present = set(read_imports(body))
    fresh = [each for each in dict.fromkeys(wanted) if each not in present]
    if not fresh:
        return text
    lines, block = text.split("\n"), find_opening_imports(body)
    if block:
        start, end = block[0].lineno - 1, block[-1].end_lineno or 0
        old, written = list(read_imports(block)), "\n".join(lines[start:end])
        if written == format_imports(old, local):
            lines[start:end] = [format_imports([*old, *fresh], local)]
        else:
            lines[end:end] = [str(each) for each in fresh if each.module != "__future__"]
            lines[start:start] = [str(each) for each in fresh if each.module == "__future__"]
        return "\n".join(lines)
    has_docstring = bool(body) and syntax.is_text(body[0])
    end = body[0].end_lineno or 0 if has_docstring else _count_header_lines(lines)
    code = body[has_docstring:]
    gap = "\n\n\n" if code and isinstance(code[0], Definition) else "\n\n" if code else "\n"
    head = "\n".join(lines[:end]).rstrip("\n")
    return (head and f"{head}\n\n") + format_imports(fresh, local) + gap + "\n".join(lines[end:]).lstrip("\n")


def remove_imports(text: str, names: Collection[str]) -> str:
    """Takes out the top-level imports that bind these names."""
    lines = text.split("\n")
    for node in reversed(syntax.outline(text).body):
        old = list(read_imports([node]))
        if (kept := [each for each in old if each.bound not in names]) != old:
            start, end = node.lineno - 1, node.end_lineno or node.lineno
            if not kept and (start == 0 or not lines[start - 1]):
                end += len(list(takewhile(lambda line: not line, lines[end:-1][: 1 if start else None])))
            lines[start:end] = [format_imports(kept)] if kept else []
    return "\n".join(lines)


def format_imports(imports: Iterable[Imported], local: Collection[str] = ()) -> str:
    """An import block, in the order and the layout of isort's defaults."""

    def section(each: Imported) -> int:
        top = each.module.partition(".")[0]
        kinds = [top == "__future__", top in sys.stdlib_module_names, top and top not in local, top, True]
        return next(at for at, is_kind in enumerate(kinds) if is_kind)

    def order(each: Imported) -> tuple[object, ...]:
        kind = 0 if each.name.isupper() and len(each.name) > 1 else 1 if each.name[:1].isupper() else 2
        depth = len(each.module) - len(each.module.lstrip("."))
        return (
            section(each),
            bool(each.name),
            -depth,
            _natural(each.module),
            kind,
            _natural(each.name),
            each.alias,
        )

    blocks = []
    for _, members in groupby(sorted(set(imports), key=order), section):
        statements: dict[object, list[Imported]] = {}
        for each in members:
            shares_a_line = each.name not in ("", "*") and not each.alias
            statements.setdefault(each.module if shares_a_line else each, []).append(each)
        blocks.append("\n".join(map(_format_statement, statements.values())))
    return "\n\n".join(blocks)


def _format_statement(names: list[Imported]) -> str:
    line = ", ".join([str(names[0]), *(each.clause for each in names[1:])])
    if len(line) <= _WIDTH or not names[0].name:
        return line
    return f"from {names[0].module} import (\n" + "".join(f"    {each.clause},\n" for each in names) + ")"


def _natural(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.lower())]


def find_opening_imports(body: list[ast.stmt]) -> list[ast.stmt]:
    """The imports that open a file, below its docstring."""
    code = body[1:] if body and syntax.is_text(body[0]) else body
    return list(takewhile(lambda node: isinstance(node, Import), code))


def _count_header_lines(lines: list[str]) -> int:
    """A `#!` line, a coding line or a licence stays on top. A comment on the first definition does not."""
    comments = len(list(takewhile(lambda line: line.startswith("#"), lines)))
    is_header = comments and (
        lines[0].startswith("#!") or "coding" in lines[0] or lines[comments:][:1] == [""]
    )
    return comments if is_header else 0

"""Notes which functions and statements run, by a probe that is compiled in before each statement.

`sys.settrace` would tell the same, but makes tests up to three times as slow.
"""

import ast
import builtins
import contextlib
from collections.abc import Iterable, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from ...sandbox.wire import Message
from . import package

Function = ast.FunctionDef | ast.AsyncFunctionDef
_Branching = ast.If | ast.For | ast.AsyncFor | ast.While

HITS = "_@hits"
"""The builtin that probes write to. No code can clash with this name."""

_paths: dict[str, str] = {}
_probes: list[tuple[str, int, int, str]] = []
"""For each probe: its path and line, and the first line and name of its function."""
_hits: dict[int, None] = {}
_unreported: set[int] = set()
_reported: set[int] = set()


def follow(paths: list[str]) -> None:
    """Makes every later import of these files compile probes in."""
    if not paths:
        return
    _paths.update({package.locate(path): path for path in paths})
    setattr(builtins, HITS, _hits)
    compile_plainly, execute = SourceFileLoader.source_to_code, SourceFileLoader.exec_module

    def source_to_code(loader: Any, data: bytes, path: str, *more: Any, **options: Any) -> CodeType:
        source = add_probes(ast.parse(data, path), path) if path in _paths else data
        return compile_plainly(loader, source, path, *more, **options)  # pyright: ignore

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        # What a module calls as it is imported says nothing of the test that imports it first.
        with set_apart() if loader.path in _paths else contextlib.nullcontext():
            execute(loader, module)

    for method in (source_to_code, exec_module):
        setattr(SourceFileLoader, method.__name__, method)


def add_probes(tree: ast.Module, filename: str) -> ast.Module:
    """Changes the tree in place, if the file is followed."""
    for function, block in list(list_blocks(tree.body)) if filename in _paths else ():
        probed, path = [], _paths[filename]
        for statement in block:
            probed += [_make_probe(path, statement.lineno, statement, function), statement]
            if isinstance(statement, _Branching) and lacks_else(statement):
                statement.orelse = [_make_probe(path, -statement.lineno, statement, function)]
        if block is function.body and ast.get_docstring(function, clean=False) is not None:
            probed[:2] = probed[1], probed[0]
        block[:] = probed
    return tree


def lacks_else(statement: ast.stmt) -> bool:
    """Whether it has a branch with no statement in it. Minus its line stands for that branch."""
    is_endless = isinstance(statement, ast.While) and isinstance(statement.test, ast.Constant)
    return isinstance(statement, _Branching) and not statement.orelse and not is_endless


def _make_probe(path: str, line: int, statement: ast.stmt, function: Function) -> ast.stmt:
    place: Any = {"lineno": statement.lineno, "col_offset": statement.col_offset}
    hits, number = ast.Name(HITS, ast.Load(), **place), ast.Constant(len(_probes), **place)
    target = ast.Subscript(hits, number, ast.Store(), **place)
    _probes.append((path, line, function.lineno, function.name))
    return ast.Assign([target], ast.Constant(None, **place), **place)


def list_lines(probes: Iterable[int]) -> list[int]:
    return sorted({_probes[probe][1] for probe in probes})


def list_blocks(
    nodes: Iterable[ast.AST], function: Function | None = None
) -> Iterator[tuple[Function, list[ast.stmt]]]:
    """Each list of statements that a function runs, with that function. A class's own body is none."""
    for node in nodes:
        owner = node if isinstance(node, Function) else None if isinstance(node, ast.ClassDef) else function
        for field in ("body", "handlers", "cases", "orelse", "finalbody"):
            if block := getattr(node, field, None):
                if owner and isinstance(block[0], ast.stmt):
                    yield owner, block
                yield from list_blocks(block, owner)


@contextlib.contextmanager
def set_apart() -> Iterator[set[int]]:
    """Gives the probes that the body hits, which then do not count for the current test."""
    outer, inner = _take_hits(), set()
    try:
        yield inner
    finally:
        inner |= _take_hits()
        add_hits(outer)


def add_hits(probes: Iterable[int]) -> None:
    """Counts these for the current test."""
    _hits.update(dict.fromkeys(probes))


def take_news() -> Message:
    """The functions that were entered since the last call, and the lines that had never run before."""
    entered = {(path, first, name) for path, _, first, name in map(_probes.__getitem__, _take_hits())}
    lines = [(*_probes[probe][:2], "") for probe in _unreported]
    _reported.update(_unreported)
    _unreported.clear()
    return {"entered": sorted(entered), "lines": lines}


def _take_hits() -> set[int]:
    # One at a time, as other threads may be adding more.
    taken = set(_hits.copy())
    for probe in taken:
        _hits.pop(probe, None)
    _unreported.update(taken - _reported)
    return taken

"""Finds the files that a Python file refers to: the modules that it imports, and the data that it names."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.imports import Imported, read_imports
from ...registry.suites.support import LOOKS_UPWARD, is_named, path_words
from ...registry.user_files import read_text
from . import layout

_LOOKS_BESIDE = re.compile(r"\b(__file__|resources|pkgutil)\b")


def list_imports(path: Path) -> list[Imported]:
    return [each for node in syntax.walk_statements(read_outline(path)) for each in read_loaded(node)]


def read_loaded(node: ast.AST) -> list[Imported]:
    """What a statement imports. A module in `pytest_plugins` is imported too, as if with a star."""
    if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "pytest_plugins":
        return [Imported(module, "*") for module in sorted(path_words([node]))]
    return list(read_imports([node]))


def find_modules(imports: Iterable[Imported], importer: Path, roots: Sequence[Path]) -> Iterator[Path]:
    """The files that these imports load, with their packages' `__init__.py`. An export is not entered."""
    for each in dict.fromkeys(imports):
        level = len(each.module) - len(each.module.lstrip("."))
        parts = [*filter(None, each.module.split(".")), *filter(str.isidentifier, [each.name])]
        if not level and (not parts or parts[0] in sys.stdlib_module_names):
            continue
        for start in importer.parents[level - 1 : level] if level else roots:
            places = [start.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)]
            files = [path for place in places for path in (place / "__init__.py", Path(f"{place}.py"))]
            if (files := list(filter(Path.is_file, files))) and not any(map(layout.is_export, places)):
                yield from files
                break


def list_words(paths: Iterable[Path]) -> set[str]:
    """The pieces of these files' strings, any of which may name a file or a folder."""
    nodes = (node for path in paths for node in syntax.walk(read_outline(path)))
    return path_words({node.value: node for node in nodes if isinstance(node, ast.Constant)}.values())


def find_data_beside(path: Path, words: set[str], top: Path) -> Iterator[Path]:
    """The files that the words name, if the module looks for files from its own place, as far up as `top`."""
    text = _read_or_empty(path)
    if not _LOOKS_BESIDE.search(text):
        return
    above = [folder for folder in path.parents if folder.is_relative_to(top)]
    for folder in above if LOOKS_UPWARD.search(text) else [path.parent]:
        named = (entry for entry in sorted(folder.iterdir()) if is_named(entry.name, words))
        yield from list_files(named, [path], words)


def list_files(entries: Iterable[Path], users: Sequence[Path], words: set[str]) -> Iterator[Path]:
    """A folder stands for all its files. If one of its `users` is in it, it is only a step on the way."""
    for entry in (each for each in entries if not layout.is_ignored(each)):
        is_on_the_way = any(user.is_relative_to(entry) for user in users)
        files = layout.files_under(entry) if entry.is_dir() else filter(Path.is_file, [entry])
        yield from (each for each in files if not is_on_the_way or is_named(each.name, words))


def read_outline(path: Path) -> ast.Module:
    try:
        return syntax.outline(_read_or_empty(path))
    except SyntaxError:
        return ast.Module([], [])


def _read_or_empty(path: Path) -> str:
    """A file that cannot be read is reported where it is indexed, or when pytest loads it."""
    try:
        return read_text(path)
    except InputError:
        return ""

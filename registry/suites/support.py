"""The helper modules and data files that go with tests, and which of them a test uses."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

from ..component import Component, SupportFile
from ..source import syntax

FOLDER = re.compile(r"\bsupport_[0-9a-f]{8}\b")
"""Beside the suites, it holds a copy of the user's layout. Its name is a digest of what is in it."""

UNNAMED = "support_00000000"
"""Stands for that folder until its content is known."""

SUBJECT = "_toolcrib_subject"
"""In a helper's imports, stands for the module of a component that is not built yet."""

LOCATOR = "support_path"
"""The function by which a suite finds a path in that folder."""

MARKER = ".keep"
"""An empty file in a test's own folder, so that a path can lead through that."""

LOOKS_UPWARD = re.compile(r"\bparent\b.*\bparent\b|\bparents\[|['\"/]\.\.['\"/]|dirname.*dirname|\bpardir\b")
"""Finds code that builds a path above its own folder."""


def is_helper_import(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.level > 0 and bool(FOLDER.match(node.module or ""))


def path_words(nodes: Iterable[ast.AST]) -> set[str]:
    """The pieces of the string literals, any of which may name a file or a folder."""
    words = set()
    for node in nodes:
        for inner in ast.walk(node):
            if isinstance(inner, ast.Constant) and isinstance(inner.value, str) and "\n" not in inner.value:
                words.update(re.split(r"[/\\]", inner.value))
    return words - {"", ".", ".."}


def is_named(name: str, words: set[str]) -> bool:
    """Whether the words give this file or folder: whole, by its stem or suffix, or by a pattern."""
    path = PurePosixPath(name)
    if name in words or path.suffix == ".py":
        return name in words
    patterns = (word for word in words if "*" in word and word.strip("*"))
    return path.stem in words or path.suffix in words or any(fnmatchcase(name, each) for each in patterns)


@dataclass(frozen=True)
class Support:
    """`files` by their paths. `needs` has, for each helper module, the components' names that it uses."""

    files: Mapping[str, SupportFile] = field(default_factory=dict)
    needs: Mapping[str, frozenset[str]] = field(default_factory=dict)

    def helpers(self, nodes: Iterable[ast.AST]) -> list[str]:
        """The helper modules that this code imports, directly or not."""
        found = list(dict.fromkeys(self._imported(nodes))) if self.needs else []
        for path in found:
            found += [other for other in self._imports[path] if other not in found]
        return found

    def used_by(self, nodes: list[ast.stmt]) -> tuple[SupportFile, ...]:
        if not self.files:
            return ()
        paths = set(self.helpers(nodes))
        code = [*nodes, *(self._trees[path] for path in paths)]
        if any(getattr(inner, "id", "") == "__file__" for node in code for inner in ast.walk(node)):
            words = path_words(code)
            for path in self.files.keys() - self.needs.keys():
                if any(is_named(part, words) for part in path.split("/")[1:]) or path.endswith(MARKER):
                    paths.add(path)
        return tuple(self.files[path] for path in sorted(paths))

    def bind(
        self, files: Iterable[SupportFile], find_holder: Callable[[str], Component], owner: Component
    ) -> tuple[SupportFile, ...]:
        """The files, with each helper importing the components from where they are."""

        def bind_import(found: re.Match[str]) -> str:
            return found[0].replace(SUBJECT, (find_holder(found[1]) if found[1] else owner).import_name)

        pattern = rf"from {SUBJECT} import (\w+)|import {SUBJECT}\b"
        return tuple(
            SupportFile(each.path, re.sub(pattern, bind_import, each.data.decode()).encode())
            if each.path in self.needs
            else each
            for each in files
        )

    @cached_property
    def _trees(self) -> dict[str, ast.Module]:
        return {path: syntax.outline(self.files[path].data.decode()) for path in self.needs}

    @cached_property
    def _imports(self) -> dict[str, list[str]]:
        return {path: self._imported([self._trees[path]]) for path in self.needs}

    def _imported(self, nodes: Iterable[ast.AST]) -> list[str]:
        paths = []
        for node in chain.from_iterable(map(ast.walk, nodes)):
            if isinstance(node, ast.ImportFrom) and is_helper_import(node):
                module = (node.module or "").replace(".", "/")
                for stem in (module, *(f"{module}/{alias.name}" for alias in node.names)):
                    paths += [path for path in (f"{stem}.py", f"{stem}/__init__.py") if path in self.needs]
        return paths

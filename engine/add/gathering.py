"""Gathers tests from the disk, with the conftest files, helper modules and data that they use."""

import ast
import base64
import keyword
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypedDict

from ...registry.component import MOST_SUPPORT_BYTES, MOST_SUPPORT_FILES
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.syntax import Edit, Import
from ...registry.suites.conftests import with_conftest
from ...registry.suites.normalize import LIBRARIES, is_fixture
from ...registry.suites.support import LOCATOR, LOOKS_UPWARD, MARKER, UNNAMED, is_named, path_words
from ...registry.user_files import read_bytes, read_text
from . import layout
from .git_ignore import find_ignored

_LOCATOR = f'''\
def {LOCATOR}(path):
    """Where a file of the original test folder is kept."""
    import os

    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "{UNNAMED}", *path.split("/"))
'''
_NAMED_AS_HELPER = re.compile(r"help|util|fixture|support|common|factor|test|mock|fake|base|data|case")


class GivenTests(TypedDict):
    """Plain JSON. `tests` has each file's code by its name, with its conftest files folded in.

    `helpers` and `data` (in base64) are by their paths in the project. `unread` says why a file is not
    among the tests.
    """

    tests: dict[str, str]
    helpers: dict[str, str]
    data: dict[str, str]
    unread: dict[str, list[str]]


def no_tests() -> GivenTests:
    return GivenTests(tests={}, helpers={}, data={}, unread={})


def gather(given: Path, is_subject: Callable[[Path], bool] | None) -> GivenTests:
    """`is_subject` says which files are the code under test. Without it, that is told from the imports."""
    gatherer = _Gatherer(given, is_subject)
    if not given.is_dir():
        gatherer.take(given)
        return gatherer.found
    for path in gatherer.drop_ignored(filter(layout.is_test_file, layout.python_files(given))):
        try:
            gatherer.take(path)
        except InputError as error:
            gatherer.found["unread"][str(path)] = [error.message, error.hint]
    return gatherer.found


class _Gatherer:
    def __init__(self, given: Path, is_subject: Callable[[Path], bool] | None) -> None:
        self.found = no_tests()
        self._given = given
        self._is_subject = is_subject
        folder = layout.full(given if given.is_dir() else given.parent)
        self._root = layout.project_root(folder)
        named_so = [each for each in self._upward(folder) if each.name in layout.TEST_FOLDERS]
        self._area = named_so[-1] if named_so else folder
        self._subjects: set[Path] = set()
        self._conftests: dict[Path, str] = {}
        self._locating: dict[Path, str] = {}
        self._words: dict[Path, set[str]] = {}

    def take(self, given: Path) -> None:
        path, text = layout.full(given), _python(given)
        if self._is_subject is None:
            self._subjects = self._likely_subjects(path, text)
        code = self._relocated(path, text)
        conftests = (folder / "conftest.py" for folder in self._upward(path.parent))
        for conftest in self.drop_ignored(filter(Path.is_file, conftests)):
            if text.strip() and conftest != path:
                code = with_conftest(code, self._conftest(conftest))
        if f"{LOCATOR}(" in code:
            code = syntax.below_imports(code, _LOCATOR)
        self._take_data(path)
        self.found["tests"][str(given)] = code

    def drop_ignored(self, paths: Iterable[Path]) -> list[Path]:
        """The paths that git does not ignore."""
        paths = list(paths)
        ignored = find_ignored(paths, self._given)
        return [path for path in paths if path not in ignored]

    def _conftest(self, path: Path) -> str:
        if path not in self._conftests:
            self._conftests[path] = self._relocated(path, _python(path))
        return self._conftests[path]

    def _relocated(self, path: Path, text: str, *, is_helper: bool = False) -> str:
        """The code as it must be once its helpers and data are in the support folder. Takes those along."""
        tree = syntax.outline(text)
        edits = [] if is_helper else list(self._path_edits(path, tree))
        if "__file__" in text:
            self._locating[path] = text
        self._words[path] = path_words([tree])
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                edits += self._from_edits(path, node, text)
            elif isinstance(node, ast.Import):
                edits += self._import_edits(path, node, tree)
            elif isinstance(node, ast.Assign) and (plugins := self._plugin_imports(path, node)):
                edits.append((node, plugins))
        return syntax.one_per_line(syntax.replace(text, edits))

    def _from_edits(self, path: Path, node: ast.ImportFrom, text: str) -> Iterator[Edit]:
        parts = node.module.split(".") if node.module else []
        inner = [self._helper(path, [*parts, alias.name], node.level) for alias in node.names]
        helper = self._helper(path, parts, node.level)
        if not all(inner) and helper:
            names = [name for alias in node.names for name in _imported_names(alias, helper, text)]
            line = f"from {self._take_helper(helper)} import {', '.join(names)}"
            yield node, line if names else "pass"
        for module in filter(None, inner):
            package = self._take_helper(module).rpartition(".")[0]
            if all(inner) and module is inner[0]:
                yield node, f"from {package} import {', '.join(map(ast.unparse, node.names))}"

    def _import_edits(self, path: Path, node: ast.Import, tree: ast.Module) -> Iterator[Edit]:
        lines, is_changed = [], False
        for alias in node.names:
            helper = self._helper(path, alias.name.split("."), 0)
            if helper is None:
                lines.append(f"import {ast.unparse(alias)}")
                continue
            is_changed = True
            package, _, name = self._take_helper(helper).rpartition(".")
            local = alias.asname or alias.name.replace(".", "_")
            lines.append(f"from {package} import {name}" + ("" if local == name else f" as {local}"))
            if "." in alias.name and not alias.asname:
                uses = (n for n in ast.walk(tree) if isinstance(n, ast.Attribute))
                yield from ((use, local) for use in uses if ast.unparse(use) == alias.name)
        if is_changed:
            yield node, "; ".join(lines)

    def _plugin_imports(self, path: Path, node: ast.Assign) -> str:
        """`pytest_plugins` may name helper modules, whose fixtures every test can then ask for."""
        if ast.unparse(node.targets[0]) != "pytest_plugins":
            return ""
        lines = []
        for name in sorted(path_words([node])):
            helper = self._helper(path, name.split("."), 0)
            if helper and (names := _imported_names(ast.alias("*"), helper, "")):
                lines.append(f"from {self._take_helper(helper)} import {', '.join(names)}")
        return "; ".join(lines)

    def _helper(self, importer: Path, parts: list[str], level: int) -> Path | None:
        """The helper module that an import means, if it means one."""
        if parts[-1:] == ["conftest"] or (not level and parts[0] in sys.stdlib_module_names - {"test"}):
            return None
        starts = (
            importer.parents[level - 1 : level]
            if level
            else [*self._upward(importer.parent), self._root.parent]
        )
        for start in starts:
            place = start.joinpath(*parts)
            for path in (place / "__init__.py", *([place.with_name(f"{place.name}.py")] if parts else [])):
                if path.is_file() and path.is_relative_to(self._area):
                    is_subject = self._is_subject(path) if self._is_subject else path in self._subjects
                    return None if is_subject or layout.is_export(path.parent) else path
        return None

    def _likely_subjects(self, path: Path, text: str) -> set[Path]:
        """A module beside the tests may be an old or empty version of what is to be built."""
        self._subjects = set()
        tree, local = syntax.outline(text), set()
        others = set() if syntax.has_star(tree) else syntax.free_names(text) - syntax.BUILTINS
        for node in (node for node in ast.walk(tree) if isinstance(node, Import)):
            level = getattr(node, "level", 0)
            modules = (
                [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
            )
            for parts in (module.split(".") for module in modules if module):
                if helper := self._helper(path, parts, level):
                    local.add(helper)
                elif parts[0] not in {*sys.stdlib_module_names, *LIBRARIES, "pytest", "conftest"}:
                    others.add(parts[0])
        tested = path.stem.removeprefix("test_").removesuffix("_test")
        if same_name := {each for each in local if _module_name(each) == tested}:
            return same_name
        unsure = {each for each in local if not _NAMED_AS_HELPER.search(_module_name(each))}
        return set() if others else unsure

    def _take_helper(self, path: Path) -> str:
        """Gives the name by which a suite imports it."""
        kept = self._kept_as(path)
        if kept not in self.found["helpers"]:
            self.found["helpers"][kept] = ""  # Helpers may import each other.
            try:
                self.found["helpers"][kept] = self._relocated(path, _python(path), is_helper=True)
            except InputError:
                del self.found["helpers"][kept]
                raise
        return f".{UNNAMED}." + kept.removesuffix(".py").replace("/", ".").removesuffix(".__init__")

    def _path_edits(self, path: Path, tree: ast.Module) -> Iterator[Edit]:
        """Paths from `__file__`, and from the folder that pytest would be run in."""
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id == "__file__":
                self.found["data"][self._kept_as(path.parent / MARKER)] = ""
                yield node, f'{LOCATOR}("{self._kept_as(path)}")'
            elif isinstance(node, ast.Call) and node.args and (data := self._opened(path, node)):
                self._take_files(data)
                yield node.args[0], f"{LOCATOR}({self._kept_as(data)!r})"

    def _opened(self, path: Path, call: ast.Call) -> Path | None:
        """The data that a call such as `open("tests/data/a.csv")` reads."""
        name = call.args[0].value if isinstance(call.args[0], ast.Constant) else None
        if not isinstance(name, str) or not re.fullmatch(r"[\w][\w ./-]{0,200}", name) or ".." in name:
            return None
        if _writes(call):
            return None
        is_opened = syntax.called_name(call) in ("open", "Path")
        for start in (self._root, path.parent) if is_opened else (self._root,):
            data = start / name
            is_meant = is_opened or ("/" in name and start != self._area)
            if is_meant and data.is_relative_to(self._area) and data != self._area and os.path.exists(data):
                return data
        return None

    def _take_data(self, test: Path) -> None:
        """Takes what is named near each file that uses `__file__`. A test may name what a helper opens."""
        shared = [path for path in self._words if path in self._conftests or self._is_helper(path)]
        words = self._words[test].union(*(self._words[path] for path in shared))
        for path in self._locating.keys() & {test, *shared}:
            is_upward = LOOKS_UPWARD.search(self._locating[path])
            for folder in self._upward(path.parent) if is_upward else [path.parent]:
                for entry in sorted(folder.iterdir()):
                    if is_named(entry.name, words) and not path.is_relative_to(entry):
                        self._take_files(entry)

    def _is_helper(self, path: Path) -> bool:
        return self._kept_as(path) in self.found["helpers"]

    def _take_files(self, place: Path) -> None:
        if layout.is_ignored(place):
            return
        data = dict(self.found["data"])
        size = sum(map(len, data.values())) * 3 // 4
        files = layout.files_under(place) if place.is_dir() else filter(Path.is_file, [place])
        for path in self.drop_ignored(files):
            if (kept := self._kept_as(path)) not in data:
                size += path.stat().st_size
                if size > MOST_SUPPORT_BYTES or len(data) >= MOST_SUPPORT_FILES:
                    limit = f"{MOST_SUPPORT_FILES:,} files or {MOST_SUPPORT_BYTES:,} bytes"
                    message = f"With {place}, the tests' data comes to more than {limit}."
                    raise InputError(message, "Give the tests smaller files, or name fewer tests.")
                data[kept] = base64.b64encode(read_bytes(path, MOST_SUPPORT_BYTES)).decode()
        self.found["data"] = data

    def _kept_as(self, path: Path) -> str:
        """Its path in the support folder. The folders down to the tests' must be importable."""
        parts = list(path.relative_to(self._root).parts)
        for at in range(
            len(self._area.relative_to(self._root).parts) if path.is_relative_to(self._area) else 0
        ):
            if not parts[at].isidentifier() or keyword.iskeyword(parts[at]):
                parts[at] = "_" + re.sub(r"\W", "_", parts[at])
        return "/".join(parts)

    def _upward(self, folder: Path) -> list[Path]:
        return [each for each in (folder, *folder.parents) if each.is_relative_to(self._root)]


def _python(path: Path) -> str:
    text = read_text(path)
    syntax.check_file(text, str(path))
    return text


def _module_name(path: Path) -> str:
    return path.parent.name if path.stem == "__init__" else path.stem


def _writes(call: ast.Call) -> bool:
    modes = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    return any(re.fullmatch(r"'[wax][bt+]*'", ast.unparse(mode)) for mode in modes)


def _imported_names(alias: ast.alias, helper: Path, importer: str) -> list[str]:
    """A star stands for the helper's fixtures, and for its other names that the importer mentions."""
    if alias.name != "*":
        return [ast.unparse(alias)]
    words, names = set(re.findall(r"\w+", importer)), set()
    for statement in syntax.statements(_python(helper), outlined=True):
        names |= statement.binds if is_fixture(statement.node) else statement.binds & words
    return sorted(name for name in names if not name.startswith("_"))

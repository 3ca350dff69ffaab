"""Reads the test files that a build is given, so that each test can go with the component that it is about.

Conftest files are folded into the test files. Helper modules and data move to a support folder beside them.
"""

import ast
import base64
import keyword
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypedDict

from ...registry.component import MOST_SUPPORT_BYTES, MOST_SUPPORT_FILES
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.imports import Imported, format_imports
from ...registry.suites.conftests import with_conftest
from ...registry.suites.normalize import LIBRARIES, is_fixture
from ...registry.suites.support import LOCATOR, MARKER, UNNAMED
from ...registry.user_files import read_bytes, read_text
from . import layout, references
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

    `helpers` and `data` (in base64) are by their paths in the support folder.
    """

    tests: dict[str, str]
    helpers: dict[str, str]
    data: dict[str, str]


class Gatherer:
    """`is_subject` says which files are the code under test. Without it, that is told from the imports."""

    def __init__(self, given: Path, is_subject: Callable[[Path], bool] | None) -> None:
        self._given, self._is_subject = given, is_subject
        folder = layout.full(given if given.is_dir() else given.parent)
        self._root = layout.project_root(folder)
        named_so = [each for each in self._list_upward(folder) if each.name in layout.TEST_FOLDERS]
        self._area = named_so[-1] if named_so else folder
        self._subjects: set[Path] = set()
        self._helpers: dict[Path, str] = {}
        self._data: set[Path] = set()
        self._markers: set[Path] = set()

    def gather(self) -> GivenTests:
        paths = [self._given]
        if self._given.is_dir():
            paths = self._drop_ignored(list(filter(layout.is_test_file, layout.python_files(self._given))))
        if not paths:
            raise InputError(f"{self._given} has no test file.", "Name them test_*.py or *_test.py.")
        tests = {str(path): self._read_tests(path) for path in paths}
        helpers = {self._name(path): code for path, code in self._helpers.items()}
        data = dict.fromkeys(map(self._name, self._markers), "") | self._read_data()
        return GivenTests(tests=tests, helpers=helpers, data=data)

    def _read_tests(self, given: Path) -> str:
        path, text = layout.full(given), _read_python(given)
        if self._is_subject is None:
            self._subjects = self._guess_subjects(path, text)
        conftests = [folder / "conftest.py" for folder in self._list_upward(path.parent)]
        conftests = self._drop_ignored([each for each in conftests if each.is_file() and each != path])
        code = self._relocate(path)
        for conftest in conftests if text.strip() else ():
            code = with_conftest(code, self._relocate(conftest))
        # A test may name what a helper opens.
        modules = [path, *conftests, *self._helpers]
        words = references.list_words(modules)
        for module in modules:
            self._data.update(references.find_data_beside(module, words, self._root))
        return syntax.below_imports(code, _LOCATOR) if f"{LOCATOR}(" in code else code

    def _read_data(self) -> dict[str, str]:
        paths = self._drop_ignored(sorted(self._data))
        sizes = {path: path.stat().st_size for path in paths}
        if len(sizes) > MOST_SUPPORT_FILES or sum(sizes.values()) > MOST_SUPPORT_BYTES:
            limit = f"{MOST_SUPPORT_FILES:,} files or {MOST_SUPPORT_BYTES:,} bytes"
            message = f"With {max(sizes, key=sizes.__getitem__)}, the tests' data comes to more than {limit}."
            raise InputError(message, "Give the tests smaller files, or name fewer tests.")
        return {self._name(each): base64.b64encode(read_bytes(each, sizes[each])).decode() for each in paths}

    def _relocate(self, path: Path) -> str:
        """The code as it must be once its helpers and data are in the support folder. Takes those along."""
        text = _read_python(path)
        tree = syntax.outline(text)
        edits = [] if path in self._helpers else list(self._edit_paths(path, tree))
        for node in syntax.walk_statements(tree):
            old = references.read_loaded(node)
            new = [each for imported in old for each in self._repoint(path, imported, text)]
            if isinstance(node, ast.stmt) and new != old:
                # Of `pytest_plugins`, only the helpers' fixtures are left.
                new = new if isinstance(node, syntax.Import) else [each for each in new if each not in old]
                line = "; ".join(map(str, new)) if node.col_offset else format_imports(new)
                edits.append((node, line or "pass"))
                # `import tests.helpers` now binds `tests_helpers`.
                dotted = {each.module for each in old if each not in new and not (each.name or each.alias)}
                uses = (each for each in ast.walk(tree) if dotted and isinstance(each, ast.Attribute))
                edits += [
                    (use, name.replace(".", "_")) for use in uses if (name := ast.unparse(use)) in dotted
                ]
        return syntax.one_per_line(syntax.replace(text, edits))

    def _repoint(self, importer: Path, old: Imported, text: str) -> list[Imported]:
        """A star stands for the helper's fixtures, and for its other names that the importer mentions."""
        whole = f"{old.module.removesuffix('.')}.{old.name}" if old.name else old.module
        if helper := self._find_helper(importer, whole):
            package, _, name = self._take_helper(helper).rpartition(".")
            bound = old.alias or old.name or old.module.replace(".", "_")
            return [Imported(package, name, "" if bound == name else bound)]
        if not (old.name and (helper := self._find_helper(importer, old.module))):
            return [old]
        names = _list_starred(helper, text) if old.name == "*" else [old.name]
        return [Imported(self._take_helper(helper), name, old.alias) for name in names]

    def _find_helper(self, importer: Path, module: str) -> Path | None:
        """The helper that an import of this module means, if it means one."""
        parts, level = list(filter(None, module.split("."))), len(module) - len(module.lstrip("."))
        if parts[-1:] == ["conftest"] or (not level and parts[0] in sys.stdlib_module_names - {"test"}):
            return None
        searched = [*self._list_upward(importer.parent), self._root.parent]
        for start in importer.parents[level - 1 : level] if level else searched:
            place = start.joinpath(*parts)
            for path in (place / "__init__.py", Path(f"{place}.py")):
                if path.is_file() and path.is_relative_to(self._area):
                    is_subject = self._is_subject(path) if self._is_subject else path in self._subjects
                    return None if is_subject or layout.is_export(path.parent) else path
        return None

    def _guess_subjects(self, path: Path, text: str) -> set[Path]:
        """A module beside the tests may be an old or empty version of what is to be built."""
        self._subjects, local = set(), {}
        others = set() if syntax.has_star(syntax.outline(text)) else syntax.free_names(text) - syntax.BUILTINS
        for module in {each.module for each in references.list_imports(path) if each.module.strip(".")}:
            if helper := self._find_helper(path, module):
                local[helper] = module.rpartition(".")[2]
            else:
                others.add(module.lstrip(".").partition(".")[0])
        others -= {*sys.stdlib_module_names, *LIBRARIES, "pytest", "conftest"}
        tested = path.stem.removeprefix("test_").removesuffix("_test")
        if same_name := {helper for helper, name in local.items() if name == tested}:
            return same_name
        return {helper for helper, name in local.items() if not (others or _NAMED_AS_HELPER.search(name))}

    def _take_helper(self, path: Path) -> str:
        """Gives the name by which a suite imports it."""
        if path not in self._helpers:
            self._helpers[path] = ""  # Helpers may import each other.
            self._helpers[path] = self._relocate(path)
        return f".{UNNAMED}." + self._name(path).removesuffix(".py").replace("/", ".").removesuffix(
            ".__init__"
        )

    def _edit_paths(self, path: Path, tree: ast.Module) -> Iterator[syntax.Edit]:
        """Paths from `__file__`, and from the folder that pytest would be run in."""
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id == "__file__":
                self._markers.add(path.parent / MARKER)
                yield node, f'{LOCATOR}("{self._name(path)}")'
            elif isinstance(node, ast.Call) and node.args and (data := self._find_opened(path, node)):
                self._data.update(references.list_files([data], [], set()))
                yield node.args[0], f"{LOCATOR}({self._name(data)!r})"

    def _find_opened(self, path: Path, call: ast.Call) -> Path | None:
        """The data that a call such as `open("tests/data/a.csv")` reads."""
        name = call.args[0].value if isinstance(call.args[0], ast.Constant) else None
        if not isinstance(name, str) or not re.fullmatch(r"[\w][\w ./-]{0,200}", name) or ".." in name:
            return None
        modes = [*call.args[1:2], *(each.value for each in call.keywords if each.arg == "mode")]
        if any(re.fullmatch(r"'[wax][bt+]*'", ast.unparse(mode)) for mode in modes):
            return None
        is_opened = syntax.called_name(call) in ("open", "Path")
        for start in (self._root, path.parent) if is_opened else (self._root,):
            is_meant = is_opened or ("/" in name and start != self._area)
            if is_meant and self._area in (start / name).parents and os.path.exists(start / name):
                return start / name
        return None

    def _name(self, path: Path) -> str:
        """Its path in the support folder. The folders down to the tests' must be importable."""
        parts = list(path.relative_to(self._root).parts)
        depth = len(self._area.relative_to(self._root).parts) if path.is_relative_to(self._area) else 0
        for at, part in enumerate(parts[:depth]):
            if not part.isidentifier() or keyword.iskeyword(part):
                parts[at] = "_" + re.sub(r"\W", "_", part)
        return "/".join(parts)

    def _drop_ignored(self, paths: list[Path]) -> list[Path]:
        ignored = find_ignored(paths, self._given)
        return [path for path in paths if path not in ignored]

    def _list_upward(self, folder: Path) -> list[Path]:
        return [each for each in (folder, *folder.parents) if each.is_relative_to(self._root)]


def _read_python(path: Path) -> str:
    text = read_text(path)
    syntax.check_file(text, layout.shown(path))
    return text


def _list_starred(helper: Path, importer: str) -> list[str]:
    words, names = set(re.findall(r"\w+", importer)), set()
    for statement in syntax.statements(_read_python(helper), outlined=True):
        names |= statement.binds if is_fixture(statement.node) else statement.binds & words
    return sorted(name for name in names if not name.startswith("_"))

"""Reads the files that make a unit: the code that is named, what it imports, its tests and their data."""

import ast
import configparser
import contextlib
import re
import shlex
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

import networkx

from ...registry.errors import InputError
from ...registry.snapshot import MOST_BYTES, MOST_FILES, Snapshot
from ...registry.source import syntax
from ...registry.source.imports import Imported, read_imports
from ...registry.suites.support import LOOKS_UPWARD, is_named, path_words
from ...registry.units.modules import is_inner_test
from ...registry.units.test_files import name_test_file
from ...registry.user_files import read_bytes, read_text
from . import layout
from .git_ignore import find_ignored

_SETTINGS = (
    *("filterwarnings", "markers", "doctest_optionflags", "xfail_strict", "usefixtures", "asyncio_mode"),
    *("python_files", "python_classes", "python_functions", "pythonpath", "testpaths"),
)


@dataclass
class Found:
    """A unit as it is on disk. `root` is the folder that it is imported from, and `places` has its files."""

    root: Path
    tops: tuple[str, ...]
    places: dict[str, Path] = field(default_factory=dict)
    test_paths: list[str] = field(default_factory=list)
    data_paths: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    is_folder: bool = False
    ignored: set[Path] = field(default_factory=set)

    @property
    def location(self) -> Path:
        return self.root / self.tops[0] if len(self.tops) == 1 else self.root

    def read(self) -> Snapshot:
        """Raises InputError if it is too large."""
        if (
            len(self.places) > MOST_FILES
            or sum(each.stat().st_size for each in self.places.values()) > MOST_BYTES
        ):
            largest = layout.shown(max(self.places.values(), key=lambda each: each.stat().st_size))
            raise InputError(
                f"With its tests and data, {self.tops[0]} has more than {MOST_FILES:,} files or {MOST_BYTES:,} bytes.",
                f"Have git ignore what it does not need. The largest file is {largest}.",
            )
        files = {path: _read_file(place) for path, place in sorted(self.places.items())}
        paths = {
            "test_paths": tuple(sorted({*self.test_paths})),
            "data_paths": tuple(sorted({*self.data_paths})),
        }
        return Snapshot("", self.tops, files, pytest_settings=self.settings, **paths)


def collect_code(source: Path) -> list[Found]:
    """The modules beside the source that it imports, dependencies first, and then its own unit."""
    whole = layout.full(source)
    if not source.is_dir():
        syntax.check_file(read_text(source), str(source))
    root, named = (
        layout.module_files(whole) if source.is_dir() else (layout.import_root(whole.parent), [whole])
    )
    if not named:
        raise InputError(f"{source} has no Python module.", "Check that it is the right folder.")
    own = {_name_top(path, root) for path in named}
    skipped = find_ignored(named, source) if source.is_dir() else set()
    taken = [path for path in named if path not in skipped]
    imports = networkx.DiGraph(("", top) for top in own)
    imports.add_edges_from((top, "") for top in own)
    for path in taken:
        found = [*_list_packages(path, root), *_resolve(_read_imports(path), path, [root])]
        imports.add_edges_from((_name_top(path, root), _name_top(each, root)) for each in found)
        taken += [each for each in dict.fromkeys(found) if each not in taken]
    # Modules that import each other are one unit.
    circles = networkx.condensation(imports)
    units = []
    for node in reversed(list(networkx.topological_sort(circles))):
        tops = sorted(circles.nodes[node]["members"] - {""}, key=lambda top: (top not in own, top))
        unit = Found(root, tuple(tops), is_folder=source.is_dir() and tops[0] in own)
        for path in (path for path in taken if _name_top(path, root) in tops):
            unit.places[
                path.relative_to(root).as_posix() if path.parent != root else f"{_name_top(path, root)}.py"
            ] = path
        _take_data(unit, source, whole)
        unit.ignored |= skipped.difference(taken) if unit.is_folder else set()
        units.append(unit)
    return units


def collect_tests(
    unit: Found, given: Path, is_unit: Callable[[str], bool], *, is_source: bool = False
) -> None:
    """Adds the tests in a file or a folder, with their conftest files, helpers and data.

    `is_unit` says whether a top-level module is another unit's, and so no helper.
    """
    whole = layout.full(given)
    project = layout.project_root(whole if given.is_dir() else whole.parent)
    unit.settings = _read_settings(project)
    testpaths = [project / each for each in unit.settings.pop("testpaths", "").split()]
    patterns = unit.settings.pop("python_files", "").split()

    def name_path(path: Path) -> str:
        return path.relative_to(unit.root if path.is_relative_to(unit.root) else project).as_posix()

    def take(paths: Iterable[Path]) -> list[Path]:
        fresh = [path for path in dict.fromkeys(paths) if name_path(path) not in unit.places]
        unit.ignored |= find_ignored(fresh, given)
        unit.places |= {name_path(path): path for path in fresh if path not in unit.ignored}
        return [path for path in fresh if path not in unit.ignored]

    if given.is_dir():
        folders = [each for each in testpaths if each.is_dir()] if is_source and whole == project else []
        files = (path for folder in folders or [whole] for path in layout.python_files(folder))
        tests = [
            path
            for path in files
            if layout.is_test_file(path) or any(fnmatch(path.name, p) for p in patterns)
        ]
        tests = [path for path in tests if not is_source or not layout.is_beside_the_code(path, whole)]
        if not tests and not is_source:
            raise InputError(f"{given} has no test file.", "Name them test_*.py or *_test.py.")
        take(tests)
        areas = {
            each
            for path in tests
            for each in path.parents
            if each.name in layout.TEST_FOLDERS and each.is_relative_to(whole)
        }
        take(path for area in sorted(areas) for path in layout.files_under(area))
        tests = [path for path in tests if path not in unit.ignored]
        unit.test_paths += map(name_path, tests)
    else:
        syntax.check_file(read_text(given), str(given))
        is_importable = whole.suffix == ".py" and "." not in whole.stem
        unit.test_paths.append(name_path(whole) if is_importable else name_test_file(unit.tops[0]))
        unit.places[unit.test_paths[-1]], tests = whole, [whole]
    folders = {each for path in tests for each in path.parents if each.is_relative_to(project)}
    beside = [folder / name for folder in sorted(folders) for name in ("conftest.py", "__init__.py")]
    beside = [
        path
        for path in beside
        if path.is_file() and path.parent != unit.root or path.name != "__init__.py" and path.is_file()
    ]
    take(beside)
    queue = [*tests, *(path for path in beside if path not in unit.ignored)]
    for path in queue:
        roots = [
            layout.import_root(path.parent),
            project,
            *(project / p for p in unit.settings.get("pythonpath", "").split()),
        ]
        wanted = [each for each in _read_imports(path) if not is_unit(each.module.partition(".")[0])]
        helpers = [
            each for each in _resolve(wanted, path, [unit.root, *roots]) if each.is_relative_to(project)
        ]
        helpers = [
            each
            for each in helpers
            if each not in queue
            and each not in unit.places.values()
            or layout.is_for_tests(each)
            and each not in queue
        ]
        unit.places |= {name_path(each): each for each in helpers}
        unit.ignored -= set(helpers)
        queue += dict.fromkeys(helpers)
    words = set().union(*(_read_words(path) for path in queue))
    take(
        each
        for path in queue
        for each in _find_data(path, words, project)
        if each.suffix != ".py" or not each.is_relative_to(unit.root / unit.tops[0])
    )


def _take_data(unit: Found, source: Path, whole: Path) -> None:
    """All that is in a package that was named. Of any other module, what its strings name."""
    code, wanted = list(unit.places.values()), []
    folders = [whole] if layout.is_package(whole) else [unit.root / top for top in unit.tops]
    for folder in filter(Path.is_dir, folders) if unit.is_folder else ():
        wanted += layout.files_under(folder)
    for path in (path for path in code if not unit.is_folder or path.parent == unit.root):
        wanted += [
            each
            for each in _find_data(path, _read_words(path), None)
            if each.is_relative_to(unit.root) and each.suffix != ".py"
        ]
        if path.parent == unit.root and any(map(is_inner_test, _outline(path).body)):
            unit.test_paths.append(f"{_name_top(path, unit.root)}.py")
    wanted = [path for path in dict.fromkeys(wanted) if path not in code]
    unit.ignored |= find_ignored(wanted, source)
    for path in (path for path in wanted if path not in unit.ignored):
        unit.places[name := path.relative_to(unit.root).as_posix()] = path
        unit.data_paths += [] if name.partition("/")[0] in unit.tops else [name]


def _find_data(path: Path, words: set[str], project: Path | None) -> Iterator[Path]:
    """The files near a module that these words name, and those in the `project`'s folder that they name in full."""
    text = _read_text(path)
    near = [path.parent] if re.search(r"\b(__file__|resources|pkgutil)\b", text) else []
    if near and LOOKS_UPWARD.search(text):
        near = [each for each in path.parents if each.is_relative_to(project or path.parent.parent)]
    entries = [each for folder in near for each in sorted(folder.iterdir()) if is_named(each.name, words)]
    entries += [each for each in sorted(project.iterdir()) if each.name in words] if project else []
    for entry in (each for each in entries if not layout.is_ignored(each)):
        is_around = path.is_relative_to(entry)
        files = layout.files_under(entry) if entry.is_dir() else filter(Path.is_file, [entry])
        yield from (each for each in files if not is_around or is_named(each.name, words))


def _name_top(path: Path, root: Path) -> str:
    first = path.relative_to(root).parts[0]
    name = re.sub(r"\W", "_", Path(first).stem if path.parent == root else first)
    return name if name.isidentifier() else f"_{name}"


def _list_packages(path: Path, root: Path) -> list[Path]:
    folders = (each for each in path.parents if each != root and each.is_relative_to(root))
    return [folder / "__init__.py" for folder in folders if layout.is_package(folder)]


def _resolve(imports: Iterable[Imported], importer: Path, roots: list[Path]) -> Iterator[Path]:
    """The files that these imports load, with the `__init__.py` of their packages. An export is not entered."""
    for each in imports:
        level = len(each.module) - len(each.module.lstrip("."))
        parts = [*filter(None, each.module.split(".")), *filter(str.isidentifier, [each.name])]
        if not level and parts[0] in sys.stdlib_module_names - {"test"}:
            continue
        for start in importer.parents[level - 1 : level] if level else roots:
            places = [start.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)]
            files = [
                path
                for place in places
                for path in (place / "__init__.py", place.with_name(f"{place.name}.py"))
                if path.is_file()
            ]
            if files and not any(map(layout.is_export, places)):
                yield from files
                break


def _read_imports(path: Path) -> list[Imported]:
    tree = _outline(path)
    plugins = [
        node
        for node in tree.body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytest_plugins"
    ]
    return [*read_imports(ast.walk(tree)), *map(Imported, sorted(path_words(plugins)))]


def _read_words(path: Path) -> set[str]:
    return path_words([_outline(path)])


def _outline(path: Path) -> ast.Module:
    with contextlib.suppress(SyntaxError):
        return syntax.outline(_read_text(path))
    return ast.Module([], [])


def _read_text(path: Path) -> str:
    with contextlib.suppress(
        InputError
    ):  # It is reported where the file is indexed, or when pytest loads it.
        return read_text(path)
    return ""


def _read_file(path: Path) -> bytes:
    """Its own bytes. Only Python that Python cannot load as it was saved, such as UTF-16, becomes UTF-8."""
    data = read_bytes(path, MOST_BYTES)
    is_foreign = (
        b"\0" in data or data.endswith(b"\x1a") or data.startswith(b"\xef\xbb\xbf" * 2) or b"\r\r\n" in data
    )
    return (_read_text(path).encode() or data) if path.suffix == ".py" and is_foreign else data


def _read_settings(project: Path) -> dict[str, str]:
    """What the project's configuration tells pytest, less what is about reports and plugins."""
    found: dict[str, str] = {}
    for name in ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"):
        if found or not (project / name).is_file():
            continue
        try:
            if name.endswith(".toml"):
                table = tomllib.loads(read_text(project / name)).get("tool", {}).get("pytest", {})
                values = table.get("ini_options", table).items()
                found = {
                    key: "\n".join(map(str, value)) if isinstance(value, list) else str(value)
                    for key, value in values
                }
            else:
                parser = configparser.ConfigParser(interpolation=None, strict=False)
                parser.read_string(read_text(project / name))
                found = {
                    key: value
                    for each in ("pytest", "tool:pytest")
                    if each in parser
                    for key, value in parser[each].items()
                }
            options = " ".join(shlex.split(found.get("addopts", "")))
        except (ValueError, configparser.Error) as error:
            raise InputError(
                f"{project / name} cannot be read: {error}", "Correct it; pytest reads it too."
            ) from None
        found = found and found | {
            "addopts": " ".join(re.findall(r"--doctest-modules|--import-mode[= ]\w+", options))
        }
    return {key: value for key, value in found.items() if key in (*_SETTINGS, "addopts") and value}

"""Reads the project that a path belongs to: its code, its tests, and the scripts that call the code."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename, dirname

from ...registry.errors import InputError
from ...registry.snapshot import Snapshot
from ...registry.source import syntax
from ...registry.units.test_files import list_tests
from ...registry.user_files import read_text
from ..add import layout
from ..add.collecting import Found, collect_code
from ..add.collecting_tests import TestCollector
from ..add.git_ignore import find_ignored
from .patch import Patch


@dataclass(frozen=True)
class Project:
    """A whole project as one `snapshot`, which is not stored and has no members."""

    snapshot: Snapshot
    focus: tuple[str, ...]
    """The snapshot's modules that the user named. A file that is to be made is not in the snapshot yet."""
    given_tests: tuple[str, ...]
    """The snapshot's test files that the user named, or ids such as `tests/test_a.py::test_b`."""
    root: Path
    """The repository's folder, or else the project's."""
    folder: Path
    """The project's folder, which has its pyproject.toml or the like."""
    import_root: Path
    places: dict[str, Path]
    """Where each file of the snapshot is."""

    def make_patch(self, files: Mapping[str, bytes]) -> Patch:
        """The patch that makes the project hold these files in place of the snapshot's."""
        patch, before = Patch(self.root), self.snapshot.files
        for name in (name for name in {*before, *files} if before.get(name) != files.get(name)):
            place = self.locate(name).resolve()
            if not place.is_relative_to(self.root):
                raise InputError(
                    f"The change would edit {place}, which is outside {self.root}.",
                    "Nothing was written. Move that file into the project.",
                )
            for side, source in ((patch.old, before), (patch.new, files)):
                if name in source:
                    side[place.relative_to(self.root).as_posix()] = source[name]
        return patch

    def locate(self, name: str) -> Path:
        """Where a file of the snapshot is, or where a new one goes."""
        if name in self.places:
            return self.places[name]
        if name in self.focus or self.snapshot.is_inside(name):
            return self.import_root / name
        beside = (self.places[each] for each in self.snapshot.test_paths if dirname(each) == dirname(name))
        if sibling := next((each for each in beside if each.is_relative_to(self.folder)), None):
            return sibling.with_name(basename(name))
        return self.folder / name


def read_project(path: Path, tests: Path | None = None, *, may_be_new: bool = False) -> Project:
    """`path` is a Python file or a folder. `tests` is a file, a folder, or a test's id as pytest takes it."""
    whole = _check_path(path, may_be_new)
    folder, root = find_folders(whole)
    # All that lies in such a folder is no project.
    is_lone = folder in (Path.home(), Path(tempfile.gettempdir()).resolve(), Path(folder.anchor))
    is_new = not whole.exists()

    found = _collect_code(whole, folder, is_lone)
    if is_new:
        focus = [whole.relative_to(found.root).as_posix()]
        found.tops = tuple(dict.fromkeys([focus[0].partition("/")[0].removesuffix(".py"), *found.tops]))
    else:
        focus = [name for name, place in found.places.items() if place.is_relative_to(whole)]
    if not is_lone:
        TestCollector(found, folder, lambda top: False).take_folder(holds_the_code=True)
        _collect_scripts(found, folder)
    # A link that came with a clone must not carry another file into the sandbox.
    for name in [name for name, place in found.places.items() if not place.resolve().is_relative_to(root)]:
        if found.places.pop(name) == whole:
            raise InputError(f"{path} is a link that leaves {root}.", f"Name {whole.resolve()} instead.")
        found.test_paths.discard(name)
    given = _collect_given(found, tests) if tests else []

    # A patch has to fit the bytes on disk, and `read` converts a file that Python cannot load.
    snapshot, files = found.read(), {name: place.read_bytes() for name, place in sorted(found.places.items())}
    focus = focus if is_new else [name for name in snapshot.code_paths if name in focus]
    if not focus or layout.is_test_file(whole) or whole.is_relative_to(folder / "tests"):
        raise InputError(f"{path} holds tests, and no code.", "Name the code, and give the tests beside it.")
    for name in snapshot.files.keys() & focus:
        if snapshot.files[name] != files[name]:
            problem = f"Python cannot load {layout.shown(found.places[name])} as it is saved."
            raise InputError(problem, "Save it as UTF-8, with plain line endings.")
    snapshot = replace(snapshot, files=files, unit=found.tops[0], module=found.tops[0])
    return Project(snapshot, tuple(focus), tuple(given), root, folder, found.root, found.places)


def find_folders(path: Path) -> tuple[Path, Path]:
    """The folder of the path's project, and that of its repository. They are the same if it has none."""
    folder = layout.project_root(_find_nearest_folder(path))
    if folder.name == "src" and not any((folder / mark).exists() for mark in (".git", "pyproject.toml")):
        folder = folder.parent
    return folder, next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def _find_nearest_folder(path: Path) -> Path:
    return next(filter(Path.is_dir, (path, *path.absolute().parents))).resolve()


def _check_path(path: Path, may_be_new: bool) -> Path:
    whole = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    if not (whole.exists() or may_be_new):
        raise InputError(f"{path} does not exist.", "Check the path.")
    if (may_be_new or not whole.is_dir()) and (whole.suffix != ".py" or not whole.stem.isidentifier()):
        raise InputError(f"Python cannot import {path} as a module.", "Name a file such as prices.py.")
    if whole.is_file():
        syntax.check_file(read_text(path), str(path))
    if export := next(filter(layout.is_export, (whole, *whole.parents)), None):
        raise InputError(
            f"{path} is part of an export.",
            f"Name the stored component instead, then run `toolcrib sync {layout.shown(export)}`.",
        )
    return whole


def _collect_code(whole: Path, folder: Path, is_lone: bool) -> Found:
    """All the modules that are imported from the same folder as `whole`, as one unit."""
    start = _find_nearest_folder(whole)
    root = layout.import_root(start) if is_lone else _find_import_root(start, folder)
    units = []
    if not is_lone and (listed := layout.list_modules(root))[1] and whole.is_relative_to(listed[0]):
        units = collect_code(root, lambda *_: ())
    has_it = any(place.is_relative_to(whole) for unit in units for place in unit.places.values())
    if whole.exists() and not has_it:
        units = collect_code(whole, lambda *_: ())
    found = Found(units[-1].root if units else root, ())
    for unit in reversed(units):
        found.tops += unit.tops
        found.places |= unit.places
        found.test_paths |= unit.test_paths
        found.data_paths |= unit.data_paths
    return found


def _find_import_root(start: Path, folder: Path) -> Path:
    """A folder with no `__init__.py` is a package too, if the project imports it as one."""
    plain = layout.import_root(start)
    above = [each for each in reversed(plain.parents) if each.is_relative_to(folder)]
    texts = [each.read_bytes() for each in layout.python_files(folder)] if above else []
    for root in above:
        name = re.escape(".".join(plain.relative_to(root).parts).encode())
        statement = re.compile(rb"^[ \t]*(from|import) %b\b" % name, re.MULTILINE)
        is_shadowed = (plain / plain.name).exists() or (plain / f"{plain.name}.py").exists()
        if not is_shadowed and any(map(statement.search, texts)):
            return root
    return plain


def _collect_scripts(found: Found, folder: Path) -> None:
    """Takes the project's other Python files that mention its modules, so that a rename reaches them."""
    mention = re.compile(rb"\b(%b)\b" % "|".join(found.tops).encode())
    others = set(layout.python_files(folder)) - {*found.places.values()}
    others = {each for each in others if each.name != "conftest.py" and mention.search(each.read_bytes())}
    for place in sorted(others - find_ignored(others, folder)):
        found.places.setdefault(place.relative_to(folder).as_posix(), place)


def _collect_given(found: Found, tests: Path) -> list[str]:
    name, _, test = str(tests).partition("::")
    place, settings = Path(name).resolve(), found.settings
    if not place.exists():
        raise InputError(f"{name} does not exist.", "Check the path.")
    collector = TestCollector(found, place, lambda top: False)
    if place.is_dir():
        collector.take_folder(holds_the_code=False)
    else:
        collector.take_files([place])
    found.settings = settings or found.settings
    paths = [each for each in sorted(found.test_paths) if found.places[each].is_relative_to(place)]
    if not test:
        return paths
    start = f"{test.partition('[')[0]}::"
    if ids := [f"{paths[0]}::{x}" for x in list_tests(read_text(place)) if f"{x}::".startswith(start)]:
        return ids
    raise InputError(f"{name} has no test {test}.", "Check the name, or give the whole file.")

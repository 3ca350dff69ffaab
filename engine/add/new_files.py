"""Finds the files that the user has put into an export, and the unit that each belongs to."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ..export.generated import CONFTEST_HEADING, RESERVED, generate, has_own_lines, name_conftest
from ..export.manifest import FILE_NAME, Manifest, Record, name_top, read_file
from ..results import Failure
from .git_ignore import find_ignored, ignored_file
from .layout import files_under

_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
_DEFINITION = re.compile(r"^(?:async def |def |class |(?=\w+ *[:=]))(\w+)", re.MULTILINE)


def adopt_new_files(folder: Path, manifest: Manifest) -> tuple[Manifest, list[Failure]]:
    """The manifest with those files in its records, which have no digest for them; and what was left out."""
    placed = {record.place(path) for record in manifest.units.values() for path in record.files}
    known = {*placed, *generate(manifest, {}), FILE_NAME}
    found = [path for path in _list_files(folder) if path not in known]
    ignored = find_ignored([folder / path for path in found], folder)
    texts = {path: read_file(folder, path) or b"" for path in (*placed, *found) if path.endswith(".py")}
    conftest = texts.get(name_conftest(manifest), b"")
    if conftest.startswith(CONFTEST_HEADING.rstrip()) and not has_own_lines(conftest, ()):
        found = [path for path in found if path != name_conftest(manifest)]
    adoption = _Adoption(manifest, {path: data.decode(errors="replace") for path, data in texts.items()})
    left = [path for path in found if folder / path not in ignored]
    # Modules come first, so that their tests find them. A file that is taken may mention another.
    left.sort(key=lambda path: name_top(path) in RESERVED)
    while len(rest := [path for path in left if not adoption.take(path)]) < len(left):
        left = rest
    hint = "It stays in the folder. Store it with `toolcrib add`, or import it from the export's code."
    skipped = [Failure(path, "Nothing in the export uses it.", hint) for path in left if texts.get(path)]
    skipped += [ignored_file(path) for path in found if folder / path in ignored]
    return replace(manifest, units=adoption.units), skipped


class _Adoption:
    def __init__(self, manifest: Manifest, texts: dict[str, str]) -> None:
        self._manifest, self._texts = manifest, texts
        self.units = dict(manifest.units)
        self._is_nested = manifest.layout == "nested"

    def take(self, path: str) -> bool:
        """Whether the file now belongs to some unit."""
        for name, record in self.units.items():
            for top, placed in record.tops.items():
                if placed and path.startswith(f"{placed}/"):
                    return self._add(name, top + path.removeprefix(placed))
                if not placed and not path.startswith("_tests/"):
                    return self._add(name, _place_in_root(record, top, path))
        is_for_tests = _TEST_FILE.fullmatch(path) or name_top(path) in RESERVED
        if not is_for_tests and (self._take_module(path) or self._take_data(path)):
            return True
        owners = self._find_owners(path)
        for name in owners:
            inner, outer = self.units[name].beside
            self._add(name, f"{inner}/{path.removeprefix(outer + '/')}".lstrip("/"))
        return bool(owners)

    def _take_module(self, path: str) -> bool:
        """A new top-level module is a renamed unit, or else a new unit if something imports it."""
        top = name_top(path)
        if not (path.endswith(".py") and top.isidentifier()):
            return False
        defined = set(_DEFINITION.findall(self._texts[path]))
        for name, record in self.units.items():
            code = (each for each in record.files if name_top(each) in record.tops)
            is_gone = not any(self._texts.get(record.place(each)) for each in code)
            if is_gone and defined & self._list_names(name):
                module = top if record.module in (*record.tops, *record.tops.values()) else record.module
                self.units[name] = replace(record, tops={top: top}, module=module, files=_drop_code(record))
                return self._add(name, path)
        pattern = re.compile(rf"^\s*(from|import)\b.*\b{top}\b", re.MULTILINE)
        users = [self._read(each, inside=True) for each in self.units.values()]
        users += [text for name, text in self._texts.items() if self._is_nested and name.startswith("tests/")]
        is_used = any(map(pattern.search, users))
        if is_used and top not in self.units:
            self.units[top] = Record({top: top}, {}, ("", "tests" * self._is_nested), module=top)
        return is_used and self._add(top, path)

    def _take_data(self, path: str) -> bool:
        """A file beside the modules goes to those whose code names it."""
        name = PurePosixPath(path).name
        readers = [unit for unit, each in self.units.items() if name in self._read(each, inside=True)]
        for unit in readers:
            self.units[unit] = replace(self.units[unit], data_paths=(*self.units[unit].data_paths, path))
            self._add(unit, path)
        return bool(readers)

    def _find_owners(self, path: str) -> list[str]:
        """A test file goes to the unit that it is most about, and a helper to all that mention it."""
        folders = {name: record.beside[1] for name, record in self.units.items()}
        around = (each for each in folders.values() if not each or path.startswith(f"{each}/"))
        folder = max(around, key=len, default=None)
        near = [name for name in folders if folders[name] == folder]
        stem, text = PurePosixPath(path).stem, self._texts.get(path, "")
        if not near or (stem == "__init__" and not text.strip()):
            return []
        if _TEST_FILE.fullmatch(path):
            return [max(near, key=lambda name: self._rank(self.units[name], stem, text))]
        if folder and len(near) == 1:
            return near
        words = set(re.findall(r"^def (\w+)", text, re.MULTILINE)) if stem == "conftest" else {stem}
        return [
            name for name in near if words.intersection(re.findall(r"[\w-]+", self._read(self.units[name])))
        ]

    def _rank(self, record: Record, stem: str, tests: str) -> tuple[bool, int]:
        """Whether a test file is named after something in the unit, and how often it mentions the unit."""
        names = {*_DEFINITION.findall(self._read(record, inside=True)), *record.tops.values()}
        is_named = stem.removeprefix("test_") in {each.strip("_") for each in names}
        return is_named, sum(word in names for word in re.findall(r"\w+", tests))

    def _add(self, name: str, path: str) -> bool:
        record = self.units[name]
        tests = (path,) if _TEST_FILE.fullmatch(path) else ()
        self.units[name] = replace(
            record, files=record.files | {path: "new"}, test_paths=record.test_paths + tests
        )
        return True

    def _list_names(self, unit: str) -> set[str]:
        return {name for entry in self._manifest.entries if entry.unit == unit for name in entry.names}

    def _read(self, record: Record, *, inside: bool = False) -> str:
        paths = (path for path in record.files if record.is_inside(path) or not inside)
        return "\n".join(self._texts.get(record.place(path), "") for path in paths)


def _place_in_root(record: Record, top: str, path: str) -> str:
    """Where the export is the unit's own package, a file joins those that lie like it."""
    beside = [each for each in record.files if not record.is_inside(each)]
    if "/" in path:
        is_beside = any(each.startswith(path.partition("/")[0] + "/") for each in beside)
    else:
        is_beside = bool(_TEST_FILE.fullmatch(path)) or path == "conftest.py"
    return path if is_beside or f"{top}.py" in record.files else f"{top}/{path}"


def _drop_code(record: Record) -> dict[str, str]:
    return {path: found for path, found in record.files.items() if name_top(path) not in record.tops}


def _list_files(folder: Path) -> list[str]:
    """Links and an editor's copies are never taken, nor is what `add` passes over in any folder."""
    files = (
        file for file in files_under(folder) if not (file.is_symlink() or file.name.endswith((".pyc", "~")))
    )
    return sorted(file.relative_to(folder).as_posix() for file in files)

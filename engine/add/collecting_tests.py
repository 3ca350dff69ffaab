"""Finds a unit's tests on disk, with their conftest files, helpers, data and pytest settings."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path

from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.units.test_files import name_test_file
from ...registry.user_files import read_text
from . import layout, references
from .collecting import Found
from .git_ignore import find_ignored
from .pytest_settings import read_settings


class TestCollector:
    """Adds tests to a `unit`. `given` is the file or the folder that the user named for them.

    `is_other_unit` says whether a top-level module is another unit's, and so no helper of the tests.
    """

    __test__ = False

    def __init__(self, unit: Found, given: Path, is_other_unit: Callable[[str], bool]) -> None:
        self._unit, self._given, self._is_other_unit = unit, layout.full(given), is_other_unit
        self._project = layout.project_root(self._given if given.is_dir() else self._given.parent)
        unit.settings = read_settings(self._project)
        self._testpaths = unit.settings.pop("testpaths", "").split()
        self._patterns = unit.settings.pop("python_files", "").split()

    def take_files(self, paths: Iterable[Path]) -> None:
        """Takes test files, whatever their names are."""
        tests = list(map(layout.full, paths))
        for path in tests:
            syntax.check_file(read_text(Path(layout.shown(path))), layout.shown(path))
            is_importable = path.suffix == ".py" and "." not in path.stem
            name = self._name(path) if is_importable else name_test_file(self._unit.tops[0])
            self._unit.places[name] = path
            self._unit.test_paths.add(name)
        self._take_support(tests)

    def take_folder(self, *, holds_the_code: bool) -> None:
        """Takes the test files in the folder, and all else that is in a folder such as `tests`."""
        given = self._given
        tests = list(filter(self._is_test_file, layout.python_files(given)))
        if holds_the_code:
            tests = [path for path in tests if self._is_searched(path)]
        elif not tests:
            raise InputError(f"{layout.shown(given)} has no test file.", "Name them test_*.py or *_test.py.")
        foreign = set() if holds_the_code else set(filter(self._tests_other_code, tests))
        foreign = foreign if len(foreign) < len(tests) else set()
        tests = [path for path in tests if path not in foreign]
        above = {each for path in tests for each in path.parents if each.is_relative_to(given)}
        areas = [each for each in above if each.name in layout.TEST_FOLDERS]
        self._take({*tests, *(path for area in areas for path in layout.files_under(area))} - foreign)
        tests = [path for path in tests if path not in self._unit.ignored]
        self._unit.test_paths.update(map(self._name, tests))
        self._take_support(tests)

    def _is_test_file(self, path: Path) -> bool:
        return layout.is_test_file(path) or any(fnmatch(path.name, each) for each in self._patterns)

    def _tests_other_code(self, test: Path) -> bool:
        """Whether it imports some of the project's code, and never the unit's, even through a conftest."""
        if any(top in test.stem for top in self._unit.tops):
            return False
        folders = (each for each in test.parents if each.is_relative_to(self._project))
        modules = [test, *filter(Path.is_file, (each / "conftest.py" for each in folders))]
        for path in modules:
            imports = references.list_imports(path)
            if any(each.module.partition(".")[0] in self._unit.tops for each in imports):
                return False
            found = references.find_modules(imports, path, self._list_roots(path))
            modules += [each for each in dict.fromkeys(found) if each not in modules]
        return not all(layout.is_for_tests(path) for path in modules[1:])

    def _list_roots(self, importer: Path) -> list[Path]:
        extra = [self._project / each for each in self._unit.settings.get("pythonpath", "").split()]
        return [self._unit.root, layout.import_root(importer.parent), self._project, *extra]

    def _is_searched(self, path: Path) -> bool:
        """Whether a test file belongs to the code, and not to the project's examples or the like."""
        if self._testpaths and self._given == self._project:
            places = (path, *path.parents)
            patterns = [str(self._project / each) for each in self._testpaths]
            return any(fnmatch(str(place), pattern) for place in places for pattern in patterns)
        return not layout.is_beside_the_code(path, self._given)

    def _take_support(self, tests: Sequence[Path]) -> None:
        unit, project = self._unit, self._project
        folders = sorted({each for path in tests for each in path.parents if each.is_relative_to(project)})
        loaded = [each / "conftest.py" for each in folders]
        loaded += [each / "__init__.py" for each in folders if each != unit.root]
        self._take(loaded := list(filter(Path.is_file, loaded)))
        modules = self._take_helpers([*tests, *(path for path in loaded if path not in unit.ignored)])
        words = references.list_words(modules)
        # pytest runs in the project's folder, so a test may open a path that starts there.
        data = list(
            references.list_files((each for each in project.iterdir() if each.name in words), modules, words)
        )
        data += [each for path in modules for each in references.find_data_beside(path, words, project)]
        self._take(each for each in data if each.suffix != ".py" or not self._is_in_package(each))

    def _take_helpers(self, tests: Sequence[Path]) -> list[Path]:
        """Takes the modules that the tests import, even if git ignores them. Gives them with the tests."""
        unit, project = self._unit, self._project
        code = {
            path
            for name, path in unit.places.items()
            if name.partition("/")[0].removesuffix(".py") in unit.tops
        }
        modules = list(tests)
        for path in modules:
            imports = references.list_imports(path)
            wanted = [each for each in imports if not self._is_other_unit(each.module.partition(".")[0])]
            for helper in references.find_modules(wanted, path, self._list_roots(path)):
                is_helper = helper not in code or layout.is_for_tests(helper)
                if is_helper and helper not in modules and helper.is_relative_to(project):
                    modules.append(helper)
                    unit.places[self._name(helper)] = helper
                    unit.ignored.discard(helper)
        return modules

    def _take(self, paths: Iterable[Path]) -> None:
        """Takes those that git does not ignore."""
        fresh = {path for path in paths if self._name(path) not in self._unit.places}
        self._unit.ignored |= find_ignored(fresh, self._given)
        self._unit.places |= {self._name(path): path for path in sorted(fresh - self._unit.ignored)}

    def _is_in_package(self, path: Path) -> bool:
        return any(path.is_relative_to(self._unit.root / top) for top in self._unit.tops)

    def _name(self, path: Path) -> str:
        """Its path in the unit, where the folder of the code and that of the project are one."""
        start = self._unit.root if path.is_relative_to(self._unit.root) else self._project
        return path.relative_to(start).as_posix()

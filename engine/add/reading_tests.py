"""Reads the tests of what is added: those given, those in the modules, and the doctests."""

from collections.abc import Collection
from dataclasses import replace

from ...registry.component import Author
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.splitting.imports import missing_modules
from ...registry.splitting.joining import Unit
from ...registry.splitting.split import Split
from ...registry.suites import fixtures
from ...registry.suites.testfile import TestFile
from ..results import Failure
from .assign_tests import inner_tests
from .draft_set import DraftSet
from .inputs import GivenTests, bound_support
from .sources import Sources


class TestReader:
    """`files` hold the tests that can run. `unread` are files that are broken.

    `skipped` says why other tests are left out, and `lost` holds those.
    """

    __test__ = False

    def __init__(
        self, sources: Sources, drafts: DraftSet, given: GivenTests, author: Author, provided: Collection[str]
    ) -> None:
        self._sources, self._drafts, self._provided = sources, drafts, provided
        self._author: Author = author
        self._subjects = set() if sources.is_folder else self._names_held()
        self.files: list[TestFile] = []
        self.unread = [Failure(name, message, hint) for name, (message, hint) in given["unread"].items()]
        self.skipped: list[Failure] = []
        self.lost: list[TestFile] = []
        given, self._support = bound_support(given, self._read, drafts.lookup)
        self._doctest_names = given["doctest_names"]
        self._read_given(given["tests"])
        for unit, module in drafts.splits:
            self._read_inner(unit, module)

    def _names_held(self) -> set[str]:
        given = [module for unit, module in self._drafts.splits if unit.modules[0] in self._sources.given]
        return {name for module in given for part in module.parts for name in part.holds}

    def _read(self, code: str, filename: str, home: str | None = None) -> TestFile:
        sources, provided = self._sources, set(self._provided)
        if sources.is_folder:
            # A package's tests import it by its real name, so a module that is unknown is a library.
            provided |= {name for name in syntax.imported_modules(code) if not sources.is_stored(name)}
        return TestFile.read(
            code,
            self._author,
            filename=filename,
            subjects=self._subjects,
            home=sources.home if home is None else home,
            provided=provided,
            namespaces=sources.namespaces_for_tests,
        )

    def _read_given(self, codes: dict[str, str]) -> None:
        is_lenient = len(codes) + len(self.unread) > 1 or self._sources.is_folder
        for filename, code in codes.items():
            try:
                file = self._read(code, filename)
            except InputError as error:
                if not is_lenient:
                    raise
                self.unread.append(Failure(filename, error.message, error.hint))
                continue
            if not file.tests and not is_lenient:
                raise InputError(
                    f"{filename}, line 1: it has no test.", "Write functions named test_..., or asserts."
                )
            self._keep(replace(file, filename=filename if is_lenient else "tests"))

    def _read_inner(self, unit: Unit, module: Split) -> None:
        codes, unreadable = inner_tests(unit.text, module)
        is_given = not set(unit.modules).isdisjoint(self._sources.given)
        self.skipped += unreadable if is_given else []
        scope = {name: f"{home}.{name}" for name, home in unit.homes.items()}
        for name in unit.modules:
            scope = {local: target.path for local, target in self._drafts.scopes[name].items()} | scope
        is_plain_file = is_given and not self._sources.is_folder and not unit.modules[0].count(".")
        for code in codes:
            code = self._with_ambient_names(code, unit, scope, is_plain_file=is_plain_file)
            label = self._sources.filename(unit.modules[0]) if self._sources.is_folder else "tests"
            file = self._read(code, label, home=self._sources.home if is_plain_file else "")
            imported = {local: scope.get(name, name) for local, name in file.imported.items()}
            self._keep(replace(file, imported=imported))

    def _with_ambient_names(
        self, code: str, unit: Unit, scope: dict[str, str], *, is_plain_file: bool
    ) -> str:
        """A doctest sees its module's names, what a conftest.py gives it, and often assumes its package."""
        free = syntax.free_names(code)
        lines = []
        for name in sorted(free) if not is_plain_file else ():
            module = next((each for each in unit.modules if each.rpartition(".")[2] == name), "")
            if name in scope:
                lines.append("from {} import {} as {}".format(*scope[name].rsplit(".", 1), name))
            elif name in self._sources.packages or module:
                lines.append(f"import {module} as {name}" if module else f"import {name}")
        given = fixtures.support(syntax.statements(self._doctest_names), free - scope.keys())
        if any(statement.binds for statement in given):
            code = syntax.below_imports(code, syntax.join(given, self._doctest_names))
        return syntax.with_imports(code, lines)

    def _keep(self, file: TestFile) -> None:
        """Keeps the tests whose libraries are there."""
        file = replace(file, support=self._support)
        if self._sources.is_folder and self._lacking(file):
            lacking = {test: self._lacking(file.trimmed([test])) for test in file.tests}
            for test, modules in lacking.items():
                if modules:
                    reason = f"This test imports `{modules[0]}`, which is not available."
                    self.skipped.append(
                        Failure(f"{file.filename}::{test}", reason, "Name its package with --with.")
                    )
            self.lost.append(file.only([test for test, modules in lacking.items() if modules]))
            file = file.trimmed([test for test, modules in lacking.items() if not modules])
        if file.tests:
            self.files.append(file)

    def _lacking(self, file: TestFile) -> list[str]:
        helpers = self._support.helpers([syntax.outline(file.code)])
        codes = [file.code, *(self._support.files[path].data.decode() for path in helpers)]
        modules = {
            name for code in codes for name in missing_modules(code, {*self._provided, "pytest", "_pytest"})
        }
        return sorted(name for name in modules if not name.startswith("."))

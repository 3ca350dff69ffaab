"""Completes the imports of code and tests that would not run as they are. Any other file is left as it is."""

import ast
import sys
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from ...registry.component import Author, Component, Suite
from ...registry.errors import InputError
from ...registry.snapshot import Snapshot, module_of
from ...registry.source import syntax
from ...registry.source.binding import unbound
from ...registry.source.imports import Imported, add_imports, format_imports, read_imports
from ...registry.source.stdlib import import_for
from ...registry.store.store import Store
from ...registry.suites.normalize import checks
from ...registry.suites.testfile import TestFile
from ...registry.units.index import read_modules
from ...registry.units.test_files import add_tests, list_tests
from . import layout


class Binder:
    """`available` are the top-level modules that can be imported, besides stored units and Python's own."""

    def __init__(self, store: Store, available: Collection[str], root: Path | None = None) -> None:
        self._store, self._root = store, root
        self._available = {*available, *sys.stdlib_module_names, "pytest", "_pytest"}

    def bind_code(self, snapshot: Snapshot) -> Snapshot:
        """Points an import of an export, or of a module that is only a label, at the component's own file."""
        for path, module in read_modules(snapshot).items():
            edits = []
            for node in (each.node for each in module.statements if isinstance(each.node, ast.ImportFrom)):
                old = list(read_imports([node]))
                if not self._is_known(old[0].module) and (new := list(map(self._repoint, old))) != old:
                    edits.append((node, format_imports(new).replace("\n\n", "\n")))
            if edits:
                snapshot = snapshot.with_text(path, syntax.replace(module.text, edits))
        return snapshot

    def bind_names(self, text: str) -> str:
        """Imports the stored components and the standard names that a piece of code takes for granted."""
        wanted = [each for name in _list_unbound(text) for each in self._find_import(name, text)]
        return add_imports(text, wanted, {each.module for each in wanted} - self._available)

    def bind_tests(
        self, snapshot: Snapshot, path: str, paths: Iterable[str], author: Author, alias: str = ""
    ) -> Snapshot:
        """Makes the test files at `paths` import the module at `path`, if they mean it and do not.

        `alias` is another name by which they may know it.
        """
        for test_path in (each for each in paths if each != path):
            text = snapshot.text(test_path)
            if not self._runs_as_written(snapshot, path, text, alias):
                suite = self.read_suite(snapshot, path, text, author, test_path, alias)
                snapshot = snapshot.with_text(test_path, suite.code)
        return snapshot

    def add_inner_checks(self, snapshot: Snapshot, path: str, author: Author) -> Snapshot:
        """Makes tests of the assertions at the top level of a module, or under its `__main__` guard."""
        text = snapshot.text(path)
        statements = syntax.statements(text, outlined=True)
        found = [
            each
            for each in statements
            if isinstance(each.node, ast.Assert) or syntax.is_main_guard(each.node)
        ]
        if not any(checks(each.node) for each in found):
            return snapshot
        suite = self.read_suite(snapshot, path, syntax.join(found, text), author)
        return add_tests(snapshot, path, suite, snapshot.tops)

    def read_suite(
        self,
        snapshot: Snapshot,
        path: str,
        text: str,
        author: Author,
        filename: str = "tests",
        alias: str = "",
    ) -> Suite:
        """Tests as people write them for one module: they may import it by any name, or not at all."""
        owner = describe_file(snapshot, path)
        home = alias or module_of(path)
        libraries = {
            top
            for top in syntax.imported_modules(text) - {home, module_of(path)}
            if self._is_known(top, snapshot)
        }
        file = TestFile.read(
            text, author, filename=filename, subjects=owner.names, home=home, provided=libraries
        )
        if not file.tests:
            raise InputError(
                f"{filename}, line 1: it has no test.", "Write functions named test_..., or asserts."
            )
        return file.suite(owner, self._store.find)

    def _runs_as_written(self, snapshot: Snapshot, path: str, text: str, alias: str) -> bool:
        """Not if it is a script of bare asserts, lacks an import that can be told, or misnames the module."""
        try:
            tree = syntax.outline(text)
        except SyntaxError:
            return True
        if not list_tests(text) and not any(isinstance(node, ast.ClassDef) for node in tree.body):
            return False
        names = set(describe_file(snapshot, path).names)
        if any(name in names or self._find_import(name, text) for name in _list_unbound(text)):
            return False
        imports = read_imports(syntax.walk_statements(tree))
        misnamed = [each for each in imports if not self._is_found(snapshot, path, each, alias)]
        attributes = (
            (node for node in syntax.walk(tree) if isinstance(node, ast.Attribute)) if misnamed else ()
        )
        holders = {getattr(node.value, "id", "") for node in attributes if node.attr in names}
        return not any(each.name in {*names, "*"} or each.bound in holders for each in misnamed)

    def _is_found(self, snapshot: Snapshot, path: str, imported: Imported, alias: str) -> bool:
        """Whether a test's import works in the sandbox, and is no other route to the module at `path`."""
        module = imported.module
        is_detour = module.endswith(f".{module_of(path)}") and module.partition(".")[0] not in snapshot.tops
        return module != alias and not is_detour and self._is_known(module, snapshot)

    def _is_known(self, module: str, snapshot: Snapshot | None = None) -> bool:
        """Whether it is relative, available, stored, or among the snapshot's files."""
        top = module.partition(".")[0]
        own = (
            part.removesuffix(".py")
            for path in (snapshot.files if snapshot else ())
            for part in path.split("/")
        )
        return not top or top in self._available or top in own or bool(self._store.units.named(top))

    def _find_import(self, name: str, text: str) -> list[Imported]:
        if found := self._store.find(name):
            return [Imported(found.import_name, name)]
        return list(read_imports(syntax.parse_unchecked(import_for(name, text)).body))

    def _repoint(self, each: Imported) -> Imported:
        top, _, rest = each.module.partition(".")
        is_export = self._root is not None and layout.is_export(self._root / top)
        found = self._store.find(f"{rest if is_export else each.module}.{each.name}".lstrip("."))
        if not found and (bare := self._store.find(each.name)) and not bare.module:
            found = bare
        return replace(each, module=found.import_name) if found else each


def _list_unbound(text: str) -> list[str]:
    return unbound(Component("", "function", "", "", text, ()))


def describe_file(snapshot: Snapshot, path: str) -> Component:
    """A whole file as if it were one component, for tests to be bound to."""
    names = tuple(read_modules(snapshot)[path].defined)
    return Component(
        "", "function", "", "", snapshot.text(path), names, unit=snapshot.unit or path, path=path
    )

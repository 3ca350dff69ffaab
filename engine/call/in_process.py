"""Imports a closure into this process. Only `@implement` does so, because its user asks for just that."""

import importlib
import importlib.abc
import importlib.util
import itertools
import linecache
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from ...registry.component import Component
from ...registry.package.fronts import holders
from ...registry.package.render import module_name, render

_numbers = itertools.count(1)


def load(closure: Sequence[Component], callers: Mapping[str, object]) -> ModuleType:
    """The rendered package. Where a person wrote a member and the caller has that name, the caller's is used.

    Otherwise a `Point` that comes back would not be an instance of the caller's own `Point`.
    """
    meant = holders(closure)
    lent = {}
    for member in closure[:-1]:
        if not member.model and all(name in callers and meant.get(name) is member for name in member.names):
            lent[module_name(member.key)] = {name: callers[name] for name in member.names}
    importer = _Importer(f"_toolcrib_loaded_{next(_numbers)}", render(closure, tests=False), lent)
    sys.meta_path.insert(0, importer)
    try:
        return importlib.import_module(importer.package)
    finally:
        sys.meta_path.remove(importer)


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(
        self, package: str, files: Mapping[str, str], lent: Mapping[str, Mapping[str, object]]
    ) -> None:
        self.package, self._files, self._lent = package, files, lent

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] != self.package:
            return None
        return importlib.util.spec_from_loader(
            fullname, self, is_package=self._path(fullname).endswith("__init__.py")
        )

    def exec_module(self, module: ModuleType) -> None:
        stem = module.__name__.partition(".")[2]
        if stem in self._lent:
            vars(module).update(self._lent[stem])
            return
        path = self._path(module.__name__)
        text, filename = self._files[path], f"{self.package}/{path}"
        linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
        exec(compile(text, filename, "exec", dont_inherit=True), vars(module))

    def _path(self, fullname: str) -> str:
        parts = fullname.split(".")[1:]
        front = "/".join([*parts, "__init__.py"])
        return front if front in self._files else "/".join(parts) + ".py"

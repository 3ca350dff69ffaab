"""The modules that `add` is given, with those beside them that they import."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ...registry.component import Component, check_module, is_module_name
from ...registry.errors import InputError
from ...registry.source.linking import Linked, link_module
from ...registry.source.namespaces import Namespaces, SourceModule
from ...registry.source.syntax import check_file
from ...registry.user_files import read_text
from ..results import Failure
from . import layout
from .git_ignore import find_ignored, ignored_file
from .inputs import Text, read_code

if TYPE_CHECKING:
    from ...registry.store.store import Store

_READS_ITS_FOLDER = re.compile(r"\b__file__\b|\bresources\.\w+\(|\bpkgutil\.get_data\(")


class Sources:
    """Code, a file or a folder. `given` names the modules that were asked for; the rest only come along.

    Modules go by their names in imports. `label` gives the name that one has in the registry.
    """

    def __init__(self, store: Store, source: Text, module: str, provided: Collection[str]) -> None:
        if module:
            check_module(module)
        self._store, self._module, self._provided = store, module, provided
        self.namespaces = Namespaces(self._load)
        self.unreadable: list[Failure] = []
        self._paths: dict[str, Path] = {}
        self._labels: dict[str, str] = {}
        self._root: Path | None = None
        self._only: SourceModule | None = None
        self.is_folder = not isinstance(source, str) and Path(source).is_dir()
        if self.is_folder:
            self._open_folder(Path(source))
        else:
            self._open_file(source)
        # An ignored module is taken only if another module imports it.
        self._ignored = find_ignored(self._paths.values(), Path(source)) if self.is_folder else set()
        wanted = [name for name, path in self._paths.items() if path not in self._ignored]
        self.given = dict.fromkeys(wanted if self._only is None else [self._only.name]).keys()
        self.packages = {name.partition(".")[0] for name in self.given}

    @property
    def home(self) -> str:
        """What the tests of a single file call it."""
        return self._only.name.rpartition(".")[2] if self._only and self._root else ""

    @property
    def namespaces_for_tests(self) -> Namespaces | None:
        """The tests of a plain file may import its code from anywhere, so their imports tell nothing."""
        return self.namespaces if self._only is None or self._only.package else None

    def linked(self) -> dict[str, Linked]:
        """The given modules, and all that they use."""
        found: dict[str, Linked] = {}
        waiting = list(self.given)
        for name in waiting:
            if (
                name in found
                or (source := self._only if self._is_only(name) else self.namespaces.module(name)) is None
            ):
                continue
            found[name] = link_module(source, self.namespaces)
            targets = found[name].names.values()
            waiting += [t.module for t in targets if not self.stored(t.module, t.name)]
            waiting += found[name].modules.values()
        return found

    def filename(self, module: str) -> str:
        source = self._only if self._is_only(module) else self.namespaces.module(module)
        return source.filename if source else module

    def label(self, module: str) -> str:
        if module not in self._labels:
            self._labels[module] = self._label(module)
        return self._labels[module]

    def labels(self) -> list[str]:
        """The registry's names for the modules that were given or imported."""
        return [self.label(name) for name in self._paths]

    def allows_namesakes(self, module: str) -> bool:
        return bool(self._module) or not self._is_only(module)

    def stored(self, module: str, name: str) -> Component | None:
        """What an earlier `add` of a module that is not given now has stored under this name."""
        if self.is_folder or self._is_only(module):
            return None
        return self._store.find(f"{self.label(module)}.{name}")

    def find(self, module: str, name: str) -> Component | None:
        """The stored component that `from module import name` means, where no file is that module."""
        if not is_module_name(module):
            return None
        for label in (module, module.rpartition(".")[2]):
            if found := self._store.find(f"{label}.{name}"):
                return found
        holder = self._store.find(name)
        if holder and (not holder.module or self._is_export(module.partition(".")[0])):
            return holder
        # A package passes on the names of its modules.
        within = [each for each in self._store.list(module=module) if name in each.names]
        return within[0] if len(within) == 1 else None

    def is_stored(self, module: str) -> bool:
        is_library = module in sys.stdlib_module_names or module in self._provided
        return is_module_name(module) and not is_library and self._store.count(module=module) > 0

    def left_out(self, linked: Collection[str]) -> list[Failure]:
        """A package's data, and its modules that git ignores, unless those are among the `linked` ones."""
        found = []
        for name, path in self._paths.items() if self.is_folder else ():
            if path in self._ignored:
                if name not in linked:
                    found.append(ignored_file(layout.shown(path)))
            elif (source := self.namespaces.module(name)) and _READS_ITS_FOLDER.search(source.text):
                reason = "It may read files of its package. Only code is stored, so those are not there."
                found.append(Failure(layout.shown(path), reason))
        return found

    def is_subject(self, path: Path) -> bool:
        """Whether a file that tests import is code to be stored, and no helper of theirs."""
        if self.is_folder:
            return path in self._paths.values()
        if not layout.is_package(path.parent) and self.is_stored(path.stem):
            return True
        return path in self._paths.values() or (layout.is_package(path.parent) and self._is_in_package(path))

    def _is_in_package(self, path: Path) -> bool:
        if self._root is None or not path.is_relative_to(self._root):
            return False
        top, *rest = path.relative_to(self._root).parts
        return top in self.packages and set(rest).isdisjoint(layout.TEST_FOLDERS)

    def _open_folder(self, folder: Path) -> None:
        self._root, files = layout.module_files(layout.full(folder))
        self._paths = {layout.dotted_name(path, self._root): path for path in files}
        if not files:
            hint = (
                "Name a Python file, a package, a project's folder, or a folder that `toolcrib export` wrote."
            )
            raise InputError(f"{folder} has no Python module, and is not an export.", hint)

    def _open_file(self, source: Text) -> None:
        text, filename = read_code(source, "source")
        check_file(text, filename)
        if isinstance(source, str):
            self._only = SourceModule("", filename, text)
            return
        path = layout.full(Path(source))
        self._root = layout.import_root(path.parent)
        name = layout.dotted_name(path, self._root) or path.parent.name
        self._only = SourceModule(name, filename, text, is_package=path.stem == "__init__")
        self._paths[name] = path

    def _load(self, name: str) -> SourceModule | None:
        if self._is_only(name):
            # A plain file that has a library's name imports that library, and not itself.
            return self._only if self._only and self._only.package else None
        path = self._paths.get(name) if self.is_folder else self._beside(name)
        if path is None:
            is_folder = self.is_folder and any(each.startswith(f"{name}.") for each in self._paths)
            return SourceModule(name, name, "", is_package=True) if is_folder else None
        filename = layout.shown(path)
        try:
            check_file(text := read_text(path), filename)
        except InputError as error:
            self.unreadable.append(Failure(filename, error.message, error.hint))
            return None
        self._paths[name] = path
        return SourceModule(name, filename, text, is_package=path.stem == "__init__")

    def _beside(self, name: str) -> Path | None:
        top = name.partition(".")[0]
        is_library = top in sys.stdlib_module_names or top in self._provided
        if self._root is None or (is_library and top not in self.packages) or self._is_export(top):
            return None
        place = self._root.joinpath(*name.split("."))
        return next(filter(Path.is_file, [place / "__init__.py", place.with_name(f"{place.name}.py")]), None)

    def _is_export(self, package: str) -> bool:
        return any(layout.is_export(folder / package) for folder in (self._root, Path()) if folder)

    def _is_only(self, module: str) -> bool:
        return self._only is not None and module == self._only.name

    def _label(self, module: str) -> str:
        if self.is_folder:
            if not self._module:
                return module
            inner = module.partition(".")[2] if len(self.packages) == 1 else module
            return f"{self._module}.{inner}".rstrip(".")
        if self._is_only(module) and (self._module or not module):
            return self._module
        assert self._only
        package, _, stem = module.rpartition(".")
        is_in_added_package = package and self._store.count(module=module)
        if (not self._is_only(module) and package != self._only.package) or is_in_added_package:
            return module
        stem = re.sub(r"\W", "_", stem)
        return stem if is_module_name(stem) else f"_{stem}"

"""Snapshots: the files of a unit at one time, byte for byte. They are what is stored, tested and shipped.

A unit is what was written together: one file, or one package with its data, and in both cases its tests.
"""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .component import Author, Component, Pin
from .user_files import decode_text, encode_like

MOST_FILES = 5000
MOST_BYTES = 20_000_000
"""Of one snapshot."""

RECORDED = '"""Recorded by `toolcrib test`'
"""How a file of recorded tests starts. They are not the user's, even when the user adds them."""


@dataclass(frozen=True)
class Member:
    """A component's version, as a snapshot knows it."""

    key: str
    version: str
    path: str
    names: tuple[str, ...]
    pins: tuple[Pin, ...] = ()
    requirements: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.key}@{self.version}"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The paths of `files` start at the folder that goes on `sys.path`. A snapshot never changes."""

    unit: str
    """The unit's key in this registry. Two units may have the same `tops`, but never the same key."""
    tops: tuple[str, ...]
    """The names that Python imports it by. `shop` covers `shop.py`, or all that is under `shop/`."""
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    module: str = ""
    """The module of its components, in place of the first of `tops`. Empty if the unit names none."""
    test_paths: tuple[str, ...] = ()
    """The files that pytest collects tests from. Doctests are found without being listed."""
    data_paths: tuple[str, ...] = ()
    """The data files that lie beside a top-level module, and that its code reads."""
    authors: dict[str, Author] = field(default_factory=dict)
    """Who wrote each test, by the test's id or by its file's path. One that is not listed is the user's."""
    requirements: tuple[str, ...] = ()
    """The packages that the sandbox installs for it, those of its tests included."""
    imports: dict[str, str] = field(default_factory=dict)
    """For each unit that its code imports, the id of the snapshot that it was verified with."""
    test_imports: dict[str, str] = field(default_factory=dict)
    """The same, for the units that only its tests import."""
    pytest_settings: dict[str, str] = field(default_factory=dict)
    """What the project's configuration tells pytest, as for `pytest -o`."""
    not_passing: tuple[str, ...] = ()
    """The tests that failed or could not run when it was stored. A later edit is not blamed for them."""
    members: dict[str, Member] = field(default_factory=dict, repr=False)
    """Its components, by key. They are derived from the files when a changeset is checked."""
    parent: str = ""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    serial: int = 0
    """Rises in the order of storing. It is 0 until then."""

    def edit(self, **changes: Any) -> Snapshot:
        """A snapshot that follows this one, and is not stored yet."""
        if self.serial:
            changes = {"parent": self.id, "id": uuid.uuid4().hex, "serial": 0} | changes
        return replace(self, **changes)

    def text(self, path: str) -> str:
        """A Python file's text, with "\\n" endings. Empty if there is no such file."""
        return decode_text(self.files[path], path) if path in self.files else ""

    def with_text(self, path: str, text: str) -> Snapshot:
        """An `edit` of one file. Its encoding stays, and so do the bytes of each line that is the same."""
        return self.edit(files=self.files | {path: encode_like(self.files.get(path, b""), path, text)})

    def is_inside(self, path: str) -> bool:
        """Whether the file is part of what Python imports, as opposed to lying beside it as tests do."""
        return path.partition("/")[0].removesuffix(".py") in self.tops or path in self.data_paths

    def is_for_tests(self, path: str) -> bool:
        """Whether it is a test file, or a helper or data of the tests."""
        *folders, name = path.split("/")
        is_set_apart = name == "conftest.py" or not {"test", "tests"}.isdisjoint(folders[1:])
        is_collected = path in self.test_paths and path.removesuffix(".py") not in self.tops
        return not self.is_inside(path) or is_set_apart or is_collected

    @cached_property
    def code_paths(self) -> list[str]:
        """The modules in which components are looked for."""
        paths = (path for path in sorted(self.files) if path.endswith(".py") and not self.is_for_tests(path))
        return [path for path in paths if all(map(str.isidentifier, path[:-3].split("/")))]

    def author_of(self, test: str) -> Author:
        """`test` is an id as pytest prints it, without parameters: `tests/test_a.py::TestA::test_b`."""
        path = test.partition("::")[0]
        default = "model" if is_recorded(self.files.get(path, b"")[:4000].decode("latin-1")) else "user"
        return self.authors.get(test) or self.authors.get(path, default)

    def holds(self, component: Component) -> bool:
        member = self.members.get(component.key)
        return member is not None and member.version == component.version

    @cached_property
    def digests(self) -> dict[str, str]:
        return {path: hashlib.sha256(data).hexdigest() for path, data in self.files.items()}


@dataclass(frozen=True)
class WorkingCopy:
    """A place on disk that a unit was added from, and what its files held then: the base of a later merge.

    `project` is the same in every clone of a git repository, and empty outside one.
    `places` gives each file's absolute path by its path in the unit.
    """

    location: str
    unit: str
    project: str = ""
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    places: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Revision:
    """A checked snapshot with its numbered components, ready to be stored.

    If the snapshot is stored already, only what is new about the components is recorded.
    """

    snapshot: Snapshot
    components: tuple[Component, ...] = ()
    """The members that are new, or of which something is new. The others stay as they are in the parent.

    One whose `verification` is None keeps the one that it has.
    """
    follows: str | None = ""
    """The id of the unit's head, which the snapshot replaces; empty for a new unit. None leaves the head."""
    removed: tuple[str, ...] = ()
    """The keys of definitions that were deleted. All their versions are yanked."""
    copy: WorkingCopy | None = None


def is_recorded(text: str) -> bool:
    """Whether `toolcrib test` wrote this test file. A licence may stand above its docstring."""
    return f"\n{RECORDED}" in "\n" + text[:4000]


def module_of(path: str) -> str:
    """`shop.prices` for `shop/prices.py`, and `shop` for `shop/__init__.py`."""
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def find_module(files: Mapping[str, bytes], module: str) -> str:
    """The path of the file that Python would load for a module, or an empty string."""
    stem = module.replace(".", "/")
    return next((path for path in (f"{stem}/__init__.py", f"{stem}.py") if path in files), "")

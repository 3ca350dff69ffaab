"""Joins the tests of an old export with the stored ones. Its manifest does not say which file is which."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count

from ...migrations.lone_units import LoneUnit
from ...migrations.old_tests import list_tests
from ...registry.snapshot import Snapshot


def join_tests(base: Snapshot, unit: LoneUnit, edited: Collection[str]) -> tuple[Snapshot, dict[str, str]]:
    """The base with the unit's tests, and the new path of each test file that it took.

    An edited file replaces the one that it comes from. Any other goes beside the base's, if they lack some
    of it.
    """
    authors = {each["path"]: each["author"] for each in unit.suites}
    support = {path: data for path, data in unit.files.items() if path not in (unit.path, *authors)}
    files = support | base.files | {path: data for path, data in support.items() if path in edited}
    taken = {}
    for path in authors:
        data = unit.files[path]
        if path in edited and path in base.files and _comes_from(data, base.files[path]):
            taken[path] = path
        elif not any(_list_lines(data) <= _list_lines(other) for other in files.values()):
            names = (path if n == 1 else f"{path[:-3]}_{n}.py" for n in count(1))
            taken[path] = next(name for name in names if name not in files)
        if path in taken:
            files[taken[path]] = data
    test_paths = tuple(sorted({*base.test_paths, *taken.values()}))
    new_authors = {new: authors[old] for old, new in taken.items()}
    return replace(base, files=files, authors=base.authors | new_authors, test_paths=test_paths), taken


def name_tests(files: Iterable[bytes]) -> set[str]:
    return {test for data in files for test in list_tests(data)}


def name_stored_tests(snapshot: Snapshot) -> set[str]:
    return name_tests(snapshot.files[path] for path in snapshot.test_paths)


def _comes_from(edited: bytes, stored: bytes) -> bool:
    """Whether it has all of the stored file's tests, or nothing but lines of it."""
    return name_tests([stored]) <= name_tests([edited]) or _list_lines(edited) <= _list_lines(stored)


def _list_lines(data: bytes) -> set[bytes]:
    """Without imports, which depend on the unit that each component lies in."""
    return {line for line in data.splitlines() if not line.startswith((b"from ", b"import "))}

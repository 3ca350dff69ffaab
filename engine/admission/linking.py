"""Finds the stored units and the packages that a snapshot's files import."""

import contextlib
import importlib.metadata
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from ...registry.errors import InputError
from ...registry.requirements import name_package
from ...registry.snapshot import Snapshot
from ...registry.source import syntax
from ...registry.source.imports import read_imports
from ...registry.store.store import Store
from ...registry.units.index import Indexed, Place
from ...registry.user_files import decode_text
from ..verifier import Verifier


def link(
    store: Store, snapshot: Snapshot, staged: Mapping[str, Snapshot], provided: Collection[str]
) -> Snapshot:
    """The snapshot with the `imports` that its files call for. `staged` are the changeset's units.

    A unit that it imports already keeps its snapshot, unless the changeset has a newer one.
    """
    links = snapshot.test_imports | snapshot.imports
    known = [staged.get(unit) or store.units.snapshot(id_) for unit, id_ in links.items()]
    by_top = {top: each for each in (*staged.values(), *known) for top in each.tops}
    python = [path for path in snapshot.files if path.endswith(".py")]
    helpers = {
        part.removesuffix(".py") for path in python if snapshot.is_for_tests(path) for part in path.split("/")
    }
    found: dict[bool, dict[str, str]] = {False: {}, True: {}}
    for path in python:
        for_tests = snapshot.is_for_tests(path)
        for top in sorted(_list_tops(_list_modules(snapshot.files[path], path)) - {*snapshot.tops}):
            is_foreign = top in sys.stdlib_module_names or top in provided or top == "pytest"
            other = by_top.get(top)
            if other is None and not is_foreign and not (for_tests and top in helpers):
                other = next(reversed(store.units.named(top)), None)
            if other and other.unit != snapshot.unit:
                found[for_tests][other.unit] = other.id
    test_imports = {unit: id_ for unit, id_ in found[True].items() if unit not in found[False]}
    return snapshot.edit(imports=found[False], test_imports=test_imports)


def share_requirements(
    verifier: Verifier, snapshot: Snapshot, entries: Sequence[Indexed]
) -> dict[Place, tuple[str, ...]]:
    """Each component's requirements: those that its file imports.

    One that no file imports, such as a database driver, goes to all that have any, or else to all.
    """
    if not snapshot.requirements:
        return {entry.place: () for entry in entries}
    folder = str(verifier.install(snapshot.requirements))
    installed = {name_package(each.name): each for each in importlib.metadata.distributions(path=[folder])}
    imported = {
        path: _list_modules(data, path) for path, data in snapshot.files.items() if path.endswith(".py")
    }
    tops = _list_tops(name for names in imported.values() for name in names)
    users: dict[str, set[str]] = {}
    spare = set()
    for requirement in snapshot.requirements:
        distribution = installed.get(name_package(requirement))
        modules = set(_list_offered(distribution.files or ())) if distribution else set()
        users[requirement] = {path for path, names in imported.items() if names & modules}
        is_plugin = distribution and distribution.entry_points.select(group="pytest11")
        if not is_plugin and tops.isdisjoint(_list_tops(modules)):
            spare.add(requirement)
    shares = {path: {each for each, paths in users.items() if path in paths} for path in snapshot.code_paths}
    for path in {entry.path for entry in entries} if spare else ():
        if syntax.imports_by_name(snapshot.text(path)):
            shares[path] |= spare
    takers = [path for path in shares if shares[path]] or list(shares)
    return {
        entry.place: tuple(sorted(shares[entry.path] | (spare if entry.path in takers else set())))
        for entry in entries
    }


@lru_cache(maxsize=1024)
def _list_modules(data: bytes, path: str) -> frozenset[str]:
    """What a file may load by its absolute imports: `a` and `a.b` for `from a import b`."""
    names = set()
    with contextlib.suppress(SyntaxError, InputError):
        text = decode_text(data, path)
        for each in read_imports(syntax.walk_statements(syntax.outline(text))):
            parts = f"{each.module}.{each.name}".rstrip(".").split(".")
            names |= {".".join(parts[:end]) for end in range(1, len(parts) + 1)} if parts[0] else set()
    return frozenset(names)


def _list_tops(modules: Iterable[str]) -> set[str]:
    return {name.partition(".")[0] for name in modules}


def _list_offered(files: Iterable[importlib.metadata.PackagePath]) -> Iterable[str]:
    """The modules of a distribution. A namespace that it shares with others, such as `google`, is not one."""
    for path in (path for path in files if path.suffix in (".py", ".so", ".pyd")):
        yield ".".join([*path.parts[:-1], path.name.partition(".")[0]]).removesuffix(".__init__")

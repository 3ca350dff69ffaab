"""Decides where each unit's files lie in an export, and what each name means there."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from posixpath import commonpath, dirname

from ...registry.component import Author, Component
from ...registry.errors import ConflictError
from ...registry.snapshot import Snapshot, module_of
from ...registry.store.store import Store
from ...registry.units.program import Program
from ...registry.versions import number
from .generated import RESERVED, generate
from .manifest import Entry, Manifest, Record, digest, name_top
from .nesting import Nesting, list_imported


def make_entry(snapshot: Snapshot, component: Component) -> Entry:
    """The task that asked for it may be private, and so may a description that was made from the task."""
    return Entry(
        component.key,
        component.version,
        snapshot.tops[0],
        component.path,
        component.names,
        code=digest_source(component),
        hash=component.hash[-12:],
        module=component.module,
        requirements=component.requirements,
        description="" if component.request or component.model else component.description,
        model=component.model,
        reason=component.reason,
        doubts=component.doubts,
    )


def make_record(snapshot: Snapshot) -> Record:
    """The unit under its own names, with no history."""
    return Record(
        {top: top for top in snapshot.tops},
        {path: digest(data) for path, data in sorted(snapshot.files.items())},
        module=snapshot.module,
        test_paths=snapshot.test_paths,
        data_paths=snapshot.data_paths,
        authors=_list_authors(snapshot),
        requirements=snapshot.requirements,
        pytest_settings=snapshot.pytest_settings,
    )


def digest_source(component: Component) -> str:
    """An entry's `code`."""
    return digest(component.source_code.encode(errors="replace"))


def plan_layout(old: Manifest, snapshots: Sequence[Snapshot], entries: Sequence[Entry]) -> Manifest:
    """What `old` becomes with these units in it. The records' digests are of the stored files."""
    _check_standard_names(snapshots)
    entries = _hide_namesakes(old, entries)
    roots = [top for record in old.units.values() for top, name in record.tops.items() if not name]
    root = "" if old.layout != "own" else roots[0] if roots else old.package.rpartition(".")[2]
    if old.layout == "own" and not any(root in snapshot.tops for snapshot in snapshots):
        old, root = replace(old, layout="nested"), ""
    names = _name_tops(old, snapshots, entries, root)
    units: dict[str, Record] = {}
    taken: dict[str, bytes] = {}
    for snapshot in sorted(
        snapshots, key=lambda each: (root not in each.tops, each.tops[0] not in old.units, each.tops)
    ):
        idle = _list_idle(snapshot, root) if root in snapshot.tops else ()
        tops = {top: names[top] for top in snapshot.tops if top not in idle}
        record = replace(make_record(snapshot), tops=tops, idle_tops=idle)
        units[snapshot.tops[0]] = _place_tests(old, record, snapshot, taken)
    return replace(old, units=units, entries=tuple(entries))


def nest_unit(nesting: Nesting, record: Record, snapshot: Snapshot, paths: Sequence[str]) -> dict[str, bytes]:
    """These files of a unit, by path in the export. Raises NestingError if one cannot work there."""
    for path in set(paths).intersection(snapshot.code_paths):
        nesting.check_strings(snapshot, path)
    return {record.place(path): nesting.nest(record, snapshot, path) for path in paths}


def build_package(
    store: Store, program: Program, package: str, *, tests: bool = True
) -> tuple[Manifest, dict[str, bytes]]:
    """The program as a new package, by path inside it."""
    snapshots = list(program.snapshots.values())
    entries = [make_entry(each, member) for each in snapshots for member in store.units.components(each)]
    snapshots = snapshots if tests else list(map(_drop_tests, snapshots))
    manifest = plan_layout(Manifest("own", package), snapshots, entries)
    nesting, files = Nesting(manifest), {}
    for snapshot in snapshots:
        files |= nest_unit(nesting, manifest.units[snapshot.tops[0]], snapshot, list(snapshot.files))
    return manifest, files | generate(manifest, files)


def format_import(manifest: Manifest, entry: Entry) -> str:
    """The statement that takes a component from the export."""
    name = entry.names[0]
    module = module_of(manifest.units[entry.unit].place(entry.path)).removeprefix("__init__")
    if manifest.layout == "nested":
        module = (entry.module or module) if name in entry.hidden else ""
    package = "" if manifest.layout == "flat" else manifest.package
    return f"from {'.'.join(filter(None, [package, module]))} import {name}"


def list_stranded(manifest: Manifest, files: Mapping[str, bytes]) -> list[str]:
    """Where the export is a package itself: the ones that lay beside it, and are imported by name."""
    for record in (record for record in manifest.units.values() if not all(record.tops.values())):
        beside = [path for path in record.files if path.endswith(".py") and not record.is_inside(path)]
        imported = {top for path in beside for top in list_imported(path, files[record.place(path)])}
        return sorted({*record.idle_tops, *imported.intersection(name_top(p) for p in beside if "/" in p)})
    return []


def _drop_tests(snapshot: Snapshot) -> Snapshot:
    files = {path: data for path, data in snapshot.files.items() if snapshot.is_inside(path)}
    return replace(snapshot, files=files, test_paths=())


def _check_standard_names(snapshots: Sequence[Snapshot]) -> None:
    """Raises ConflictError if a unit would take the place of a standard module that another one imports."""
    holders = {top: each.unit for each in snapshots for top in each.tops if top in sys.stdlib_module_names}
    for (top, holder), user in product(holders.items(), snapshots):
        means_pythons = user.serial and holder not in {user.unit, *user.imports, *user.test_imports}
        if means_pythons and any(top in list_imported(path, data) for path, data in user.files.items()):
            raise ConflictError(
                f"{user.tops[0].strip('_')} imports Python's own {top}, and yours would hide it.",
                "Nothing was written. Export them to two folders, or rename your file and add it again.",
                ids=[holder],
            )


def _list_idle(snapshot: Snapshot, root: str) -> tuple[str, ...]:
    own = (path for path in snapshot.code_paths if name_top(path) == root)
    imported = {root}.union(*(list_imported(path, snapshot.files[path]) for path in own))
    return tuple(top for top in snapshot.tops if top not in imported)


def _hide_namesakes(old: Manifest, entries: Sequence[Entry]) -> list[Entry]:
    """A name keeps the meaning that it has. A new one is its first holder's, or the only definition's."""
    meant = {name: (e.unit, e.path) for e in old.entries for name in e.names if name not in e.hidden}
    before, after = ({each.module.partition(".")[0] for each in found} for found in (old.entries, entries))
    claims: dict[str, list[Entry]] = {}
    for entry in entries:
        for name in entry.names:
            claims.setdefault(name, []).append(entry)
    holders = {}
    for name, rivals in claims.items():
        ranked = [each for each in rivals if (each.unit, each.path) == meant.get(name)]
        ranked = ranked or [each for each in rivals if "." not in each.key] or rivals
        if len({each.key for each in ranked}) == 1 and (name in meant or name not in before & after):
            holders[name] = max(ranked, key=lambda each: number(each.version))
    return [
        replace(each, hidden=tuple(n for n in each.names if holders.get(n) is not each)) for each in entries
    ]


def _name_tops(
    old: Manifest, snapshots: Sequence[Snapshot], entries: Sequence[Entry], root: str
) -> dict[str, str]:
    """A file takes its module's name, unless a definition or another unit has a claim to that."""
    if old.layout == "flat":
        return {top: top for snapshot in snapshots for top in snapshot.tops}
    sharers = Counter(
        module for module, _ in {(each.module.partition(".")[0], each.unit) for each in entries}
    )
    taken = RESERVED | {name for each in entries for name in each.names if name not in each.hidden}
    for snapshot in snapshots:
        taken |= {
            path.split("/")[1].removesuffix(".py") for path in snapshot.files if path.startswith(f"{root}/")
        }
    names = {root: ""} if root else {}
    for snapshot in sorted(snapshots, key=lambda each: each.tops):
        own = [each for each in entries if each.unit == snapshot.tops[0]]
        for top in (top for top in snapshot.tops if top != root):
            name = snapshot.module if top == snapshot.tops[0] and snapshot.module.isidentifier() else top
            # Its file cannot stand for a module that has members elsewhere.
            labelled = [each for each in own if each.module.partition(".")[0] == name]
            is_alone = sharers[name] == bool(labelled) and all(
                each.module == name + module_of(each.path).removeprefix(top) for each in labelled
            )
            while name in taken or not is_alone:
                name, is_alone = f"_{name}", f"_{name}" not in sharers
            names[top] = name
            taken.add(name)
    return names


def _place_tests(old: Manifest, record: Record, snapshot: Snapshot, taken: dict[str, bytes]) -> Record:
    """They stay where they are. Otherwise they join the other units', unless they bring helpers or clash."""
    beside = [path for path in record.files if not record.is_inside(path)]
    for path in filter(record.is_inside, record.files):
        if taken.setdefault(record.place(path), snapshot.files[path]) != snapshot.files[path]:
            problem = (
                f"{snapshot.tops[0]} and another module each need a file {record.place(path)} of their own."
            )
            raise ConflictError(problem, "Export them to two folders.", ids=[snapshot.unit])
    shared, stem = commonpath(map(dirname, beside)) if beside else "", snapshot.tops[0].strip("_")
    if old.layout == "flat" or not all(record.tops.values()):
        choices = [("", ""), ("", f"{stem}_tests"), ("", f"{snapshot.tops[0]}__tests")]
    else:
        folder = "tests" if old.layout == "nested" else "_tests"
        is_plain = all(path in snapshot.test_paths or not snapshot.files[path] for path in beside)
        choices = [(shared, folder)] * is_plain + [
            (shared, f"{folder}/{name}") for name in (stem, f"{snapshot.tops[0]}_")
        ]
    was = old.units.get(snapshot.tops[0])
    if was and all(path.startswith(was.beside[0] and f"{was.beside[0]}/") for path in beside):
        choices.insert(0, was.beside)
    for choice in choices:
        record = replace(record, beside=choice)
        placed = {record.place(path): snapshot.files[path] for path in beside}
        if all(taken.get(path, data) == data for path, data in placed.items()):
            taken |= placed
            break
    return record


def _list_authors(snapshot: Snapshot) -> dict[str, Author]:
    """Only what a model wrote is listed, and the exceptions in its files. The rest is some user's."""
    authors: Mapping[str, Author] = snapshot.authors
    return {
        test: "model" if author == "model" else "user"
        for test, author in sorted(authors.items())
        if "model" in (author, authors.get(test.partition("::")[0]))
    }

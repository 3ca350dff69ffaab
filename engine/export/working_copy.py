"""Reads an export's folder as a working copy: what each unit holds now, and what the registry has of that."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...registry.errors import InputError
from ...registry.snapshot import Member, Snapshot
from ...registry.store.store import Store
from ...registry.units.index import read_modules
from ...registry.units.merge import is_same, merge_files
from .lineage import Lineage, digest_files
from .manifest import FILE_NAME, Entry, Manifest, Record, digest, name_top, read_file
from .nesting import Nesting, NestingError, list_imported


@dataclass
class Held:
    """A unit as the folder holds it."""

    record: Record
    entries: list[Entry]
    files: dict[str, bytes]
    """By path in the unit, with the imports as they are outside the export."""
    edited: list[str]
    """The paths in the folder that are not as the manifest says."""
    known: set[str]
    """The keys of the entries whose number means the same in this registry."""
    is_gone: bool = False
    """Whether all its code was deleted."""
    is_dropped: bool = False
    """Whether its edits are to be written over, though the registry lacks them."""
    error: InputError | None = None
    lineage: Lineage | None = None
    """None if the registry does not have the unit."""
    base: dict[str, bytes] = field(default_factory=dict)
    """What the folder and the registry both started from."""
    position: Snapshot | None = None
    """The snapshot that has all that the folder has. None if writing over the folder would lose something.

    If the registry lacks the unit, or has pruned that version, this is made up from the folder.
    """

    @property
    def changed_paths(self) -> list[str]:
        """The paths in the unit that differ from the base."""
        return [
            path
            for path in {*self.base, *self.files}
            if not is_same(self.base.get(path), self.files.get(path))
        ]

    @property
    def is_ahead(self) -> bool:
        """Whether the registry has not changed the unit since the base."""
        return self.lineage is not None and _holds(self.lineage.head, self.base)

    def find_entry(self, path: str, name: str) -> Entry | None:
        """A definition may have another key in a teammate's registry, and may have moved to another file."""
        named = [entry for entry in self.entries if entry.names[0] == name]
        return next((entry for entry in named if entry.path == path), named[0] if len(named) == 1 else None)

    def list_chosen(self, snapshot: Snapshot) -> list[Member]:
        """Where a whole module was chosen, so are its new members."""
        is_whole = all(entry.chosen for entry in self.entries)
        entries = ((each, self.find_entry(each.path, each.names[0])) for each in snapshot.members.values())
        return [member for member, entry in entries if (entry.chosen if entry else is_whole)]

    def list_imported(self) -> set[str]:
        return {top for path, data in self.files.items() for top in list_imported(path, data)}


def read_units(store: Store, folder: Path, manifest: Manifest) -> dict[str, Held]:
    """By the manifest's name for each."""
    entries, raws, homes = {name: [] for name in manifest.units}, {}, {}
    for entry in manifest.entries:
        entries[entry.unit].append(entry)
    for name, record in manifest.units.items():
        found = ((path, read_file(folder, record.place(path))) for path in record.files)
        raws[name] = {path: data for path, data in found if data is not None}
        edited = {path: data for path, data in raws[name].items() if digest(data) != record.files[path]}
        for path, module in read_modules(Snapshot("", tuple(record.tops), edited)).items():
            homes |= dict.fromkeys(module.defined, path)
    nesting = Nesting(manifest, homes)
    return {
        name: _read_unit(store, nesting, record, entries[name], raws[name])
        for name, record in manifest.units.items()
    }


def _read_unit(
    store: Store, nesting: Nesting, record: Record, entries: list[Entry], raw: dict[str, bytes]
) -> Held:
    edited = [path for path in record.files if path not in raw or digest(raw[path]) != record.files[path]]
    versions = {entry.key: store.history(entry.key) for entry in entries}
    known = {
        e.key
        for e in entries
        if any((v.version, v.hash[-12:]) == (e.version, e.hash) for v in versions[e.key])
    }
    held = Held(record, entries, dict(raw), list(map(record.place, edited)), known)
    held.is_gone = not any(name_top(path) in record.tops for path in raw)
    try:
        held.files |= {path: nesting.unnest(record, path, data) for path, data in raw.items()}
    except InputError as error:
        held.error = error
    units = {head.unit for top in record.tops for head in store.units.named(top)}
    units |= {version.unit for found in versions.values() for version in found}
    lineages = [
        Lineage(store.units.history(unit), head) for unit in sorted(units) if (head := store.units.head(unit))
    ]
    pruned = {e.key for e in entries if store.pruned(e.key).get(e.version, " ")[-12:] == e.hash}
    is_ours = bool(entries) and len(known | pruned) == len(entries)
    history = (*record.history, digest_files(held.files))
    related = [each for each in lineages if each.find_shared(history)]
    related += [each for each in lineages if is_ours and each.head.tops[0] in record.tops]
    held.lineage = related[0] if related else None
    if held.lineage is None:
        held.position = None if edited else _make_up(held, f"{FILE_NAME} {next(iter(record.tops))}")
    elif is_ours and pruned:
        # Its files are gone from the registry, but the digests show which of them nobody has changed.
        head = held.lineage.head
        held.base = {path: data for path, data in held.files.items() if path not in edited}
        held.base |= {
            path: head.files[path]
            for path in edited
            if _nest_digest(nesting, record, head, path) == record.files[path]
        }
        is_stored = not edited or _holds(head, held.files)
        held.position = None if not is_stored else head if edited else _make_up(held, head.unit)
    else:
        _locate(held, held.lineage, nesting, raw)
    return held


def _locate(held: Held, lineage: Lineage, nesting: Nesting, raw: Mapping[str, bytes]) -> None:
    """Finds the unit's base and position."""
    record = held.record
    ids = {f"{entry.key}@{entry.version}" for entry in held.entries if entry.key in held.known}
    shared = lineage.find_shared(record.history) or lineage.find_shared([digest_files(held.files)])
    # Snapshots with the same files differ in what they pin, and so in their numbers.
    base = max(
        shared or lineage.snapshots,
        key=lambda each: (sum(m.id in ids for m in each.members.values()), each.serial),
    )
    held.base = {path: data for path, data in base.files.items() if shared or not base.is_for_tests(path)}
    # Two spellings of an import may have become one in the export.
    for path in (path for path in raw if path in base.files and held.files[path] != base.files[path]):
        for snapshot in (lineage.head, base):
            if _nest_digest(nesting, record, snapshot, path) == digest(raw[path]):
                held.files[path] = snapshot.files[path]
    files = held.files | {
        path: data for path, data in held.base.items() if held.is_gone and base.is_inside(path)
    }
    # An edit is stored only if the head has it: an older snapshot may have had it, and lost it again.
    later = (
        [lineage.head] if held.edited else [each for each in lineage.snapshots if each.serial > base.serial]
    )
    for snapshot in (base, *later):
        merged, conflicts = merge_files(held.base, snapshot.files, files)
        if not conflicts and not held.error and _holds(snapshot, merged):
            held.position = snapshot
            return


def _holds(snapshot: Snapshot, files: Mapping[str, bytes]) -> bool:
    return all(is_same(snapshot.files.get(path), files.get(path)) for path in {*snapshot.files, *files})


def _nest_digest(nesting: Nesting, record: Record, snapshot: Snapshot, path: str) -> str:
    with contextlib.suppress(NestingError, KeyError):
        return digest(nesting.nest(record, snapshot, path))
    return "none"


def _make_up(held: Held, unit: str) -> Snapshot:
    members = {each.key: Member(each.key, each.version, each.path, each.names) for each in held.entries}
    return replace(as_snapshot(held, unit), members=members)


def as_snapshot(held: Held, unit: str) -> Snapshot:
    record = held.record
    return Snapshot(
        unit,
        (*record.tops, *record.idle_tops),
        held.files,
        module=record.module,
        test_paths=tuple(path for path in record.test_paths if path in held.files),
        data_paths=tuple(path for path in record.data_paths if path in held.files),
        authors=record.authors,
        requirements=record.requirements,
        pytest_settings=record.pytest_settings,
    )

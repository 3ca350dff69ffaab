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
from .lineage import Lineage, digest_files, load_lineage
from .manifest import FILE_NAME, Entry, Manifest, Record, digest, name_top, read_file
from .nesting import Nesting, NestingError, list_imported

Files = Mapping[str, bytes]


@dataclass(eq=False)
class Held:
    """A unit as the folder holds it. Its paths are those in the unit."""

    record: Record
    entries: list[Entry]
    files: dict[str, bytes]
    """With the imports as they are outside the export."""
    edited: list[str]
    """The paths that are not as the manifest says."""
    old_places: dict[str, str] = field(default_factory=dict)
    """Where the files lie in an export of an earlier format."""
    error: InputError | None = None
    """Why it cannot be stored as it is."""
    known: set[str] = field(default_factory=set)
    """The keys of the entries whose number means the same in this registry."""
    lineage: Lineage | None = None
    """None if the registry does not have the unit."""
    base: dict[str, bytes] = field(default_factory=dict)
    """What the folder and the registry both started from."""
    position: Snapshot | None = None
    """The snapshot that has all that the folder has. None if writing over the folder would lose something.

    If the registry lacks the unit, or has pruned that version, this is made up from the folder.
    """

    @property
    def top(self) -> str:
        return next(iter(self.record.tops))

    @property
    def is_gone(self) -> bool:
        """Whether all its code was deleted."""
        return not any(name_top(path) in self.record.tops for path in self.files)

    @property
    def is_stale(self) -> bool:
        """Whether the registry has changed the unit since the base."""
        return self.lineage is not None and bool(_list_differing(self.lineage.head.files, self.base))

    @property
    def changed_paths(self) -> list[str]:
        return _list_differing(self.base, self.files)

    def place(self, path: str) -> str:
        """Where the file lies in the folder."""
        return self.old_places.get(path) or self.record.place(path)

    def list_unstored(self) -> list[str]:
        """The paths in the folder to name as the cause, if it has no position."""
        return list(map(self.place, self.edited or self.changed_paths))

    def find_entry(self, path: str, name: str) -> Entry | None:
        """A definition may have another key in a teammate's registry, and may have moved to another file."""
        named = [entry for entry in self.entries if entry.names[0] == name]
        return next((entry for entry in named if entry.path == path), named[0] if len(named) == 1 else None)

    def list_chosen(self, snapshot: Snapshot) -> list[str]:
        """Keys of the snapshot's members. Where a whole module was chosen, so are its new members."""
        is_whole = all(entry.chosen for entry in self.entries)
        entries = {key: self.find_entry(each.path, each.names[0]) for key, each in snapshot.members.items()}
        return [key for key, entry in entries.items() if (entry.chosen if entry else is_whole)]

    def list_imported(self) -> set[str]:
        return {top for path, data in self.files.items() for top in list_imported(path, data)}

    def as_snapshot(self, unit: str) -> Snapshot:
        record = self.record
        return Snapshot(
            unit,
            (*record.tops, *record.idle_tops),
            self.files,
            module=record.module,
            test_paths=tuple(path for path in record.test_paths if path in self.files),
            data_paths=tuple(path for path in record.data_paths if path in self.files),
            authors=record.authors,
            requirements=record.requirements,
            pytest_settings=record.pytest_settings,
        )


def read_units(store: Store, folder: Path, manifest: Manifest) -> list[Held]:
    units, homes = {}, {}
    for name, record in manifest.units.items():
        found = {path: read_file(folder, record.place(path)) for path in record.files}
        raw = {path: data for path, data in found.items() if data is not None}
        edited = [path for path in found if path not in raw or digest(raw[path]) != record.files[path]]
        units[name] = Held(record, [], raw, edited)
        fresh = Snapshot("", tuple(record.tops), {path: raw[path] for path in edited if path in raw})
        for path, module in read_modules(fresh).items():
            homes |= dict.fromkeys(module.defined, path)
    for entry in manifest.entries:
        units[entry.unit].entries.append(entry)
    nesting = Nesting(manifest, homes)
    for held in units.values():
        raw = dict(held.files)
        try:
            held.files = {path: nesting.unnest(held.record, path, data) for path, data in raw.items()}
        except InputError as error:
            held.error = error
        locate(store, held, nesting, raw)
    return list(units.values())


def locate(store: Store, held: Held, nesting: Nesting, raw: Files) -> None:
    """Finds the unit's lineage, base and position. `raw` are its files as they lie in the folder."""
    record, pruned = held.record, set()
    heads = {head.unit: head for top in record.tops for head in store.units.named(top)}
    # Most entries are in a head, which saves a query for each.
    current = {(e.id, e.hash[-12:]): e for head in heads.values() for e in store.units.components(head)}
    units = set(heads)
    for entry in held.entries:
        found = current.get((entry.id, entry.hash))
        versions = [found] if found else store.history(entry.key)
        units.update(each.unit for each in versions)
        if any((each.version, each.hash[-12:]) == (entry.version, entry.hash) for each in versions):
            held.known.add(entry.key)
        elif store.pruned(entry.key).get(entry.version, " ")[-12:] == entry.hash:
            pruned.add(entry.key)
    is_ours = bool(held.entries) and len(held.known | pruned) == len(held.entries)
    lineages = [load_lineage(store, unit) for unit in sorted(units)]
    history = (*record.history, digest_files(held.files))
    related = [each for each in lineages if each.find_shared(history)]
    related += [each for each in lineages if is_ours and each.head.tops[0] in record.tops]
    if not related:
        held.position = None if held.edited else _make_up(held, f"{FILE_NAME} {held.top}")
        return
    held.lineage = related[0]
    if is_ours and pruned:
        _locate_pruned(held, held.lineage.head, nesting)
    else:
        _locate_stored(held, held.lineage, nesting, raw)


def _locate_pruned(held: Held, head: Snapshot, nesting: Nesting) -> None:
    """Its files are gone from the registry, but the digests show which of them nobody has changed."""
    held.base = {path: data for path, data in held.files.items() if path not in held.edited}
    for path in held.edited:
        if _digest_nested(nesting, held.record, head, path) == held.record.files[path]:
            held.base[path] = head.files[path]
    if not held.edited:
        held.position = _make_up(held, head.unit)
    elif not _list_differing(head.files, held.files):
        held.position = head


def _locate_stored(held: Held, lineage: Lineage, nesting: Nesting, raw: Files) -> None:
    ids = {entry.id for entry in held.entries if entry.key in held.known}
    shared = lineage.find_shared(held.record.history) or lineage.find_shared([digest_files(held.files)])
    # Snapshots with the same files differ in what they pin, and so in their numbers.
    base = max(
        shared or lineage.snapshots,
        key=lambda each: (sum(m.id in ids for m in each.members.values()), each.serial),
    )
    held.base = {path: data for path, data in base.files.items() if shared or not base.is_for_tests(path)}
    # Two spellings of an import may have become one in the export.
    for path in (path for path in raw if path in base.files and held.files[path] != base.files[path]):
        for snapshot in (lineage.head, base):
            if _digest_nested(nesting, held.record, snapshot, path) == digest(raw[path]):
                held.files[path] = snapshot.files[path]
    restored = (
        {path: data for path, data in held.base.items() if base.is_inside(path)} if held.is_gone else {}
    )
    later = [each for each in lineage.snapshots if each.serial > base.serial]
    # An edit is stored only if the head has it: an older snapshot may have had it, and lost it again.
    for snapshot in (base, lineage.head) if held.edited else (base, *later):
        merged, conflicts = merge_files(held.base, snapshot.files, held.files | restored)
        if not (conflicts or held.error or _list_differing(snapshot.files, merged)):
            held.position = snapshot
            return


def _list_differing(one: Files, other: Files) -> list[str]:
    return [path for path in sorted({*one, *other}) if not is_same(one.get(path), other.get(path))]


def _digest_nested(nesting: Nesting, record: Record, snapshot: Snapshot, path: str) -> str:
    with contextlib.suppress(NestingError, KeyError):
        return digest(nesting.nest(record, snapshot, path))
    return "none"


def _make_up(held: Held, unit: str) -> Snapshot:
    members = {each.key: Member(each.key, each.version, each.path, each.names) for each in held.entries}
    return replace(held.as_snapshot(unit), members=members)

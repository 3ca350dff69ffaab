"""Rewrites an export's folder so that it holds a program, and says what that changes."""

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ...registry.compatibility.changes import diff_files
from ...registry.component import Component
from ...registry.errors import ConflictError, InputError, join_some
from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from ...registry.units.merge import is_same
from ...registry.units.program import Program
from ...registry.versions import number
from ..verifier import Verifier
from . import folders, generated, replacing
from .layout import format_import, list_stranded, make_entry, nest_unit, plan_layout
from .lineage import load_lineage
from .manifest import FILE_NAME, Entry, Record, digest, format_manifest, name_package, read_file
from .nesting import Nesting
from .proving import prove, refuse_failing, warn_of_python
from .site import Site
from .writing import FileEdit

_ATTRIBUTES = b"""\
# toolcrib: these files are lists, so git may keep the lines of both sides.
/toolcrib.json merge=union
/__init__.py merge=union
"""
_OLD_ATTRIBUTES = re.compile(
    rb"(?m)^(# toolcrib: .*|(toolcrib.json|__init__.py|tests/(conftest.py|support_\S*)) .*merge=.*)\n"
)


@dataclass(frozen=True)
class Move:
    """A change of version in an export. `old` is empty for an addition, and `new` for a removal."""

    name: str
    old: str
    new: str
    reason: str = ""


@dataclass(frozen=True)
class Shipment:
    """What an export holds, and how it changed or, after a check, would change.

    `edited` lists the files that stand in the way, and `notes` what else the user should know.
    `imports` gives, by key, the statement that imports each component.
    """

    folder: Path
    components: tuple[Component, ...]
    changes: tuple[Move, ...]
    diff: str
    requirements: tuple[str, ...]
    edited: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    imports: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def was_current(self) -> bool:
        """Whether the folder needed no change."""
        return not (self.changes or self.diff or self.edited)

    def to_json(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "components": [component.to_json() for component in self.components],
            "changes": [asdict(move) for move in self.changes],
            "diff": self.diff,
            **{key: list(getattr(self, key)) for key in ("requirements", "edited", "notes")},
        }


class Shipper:
    """Works out the folder's new files when it is made. `ship` tests and writes them.

    `asked` are the keys that the command names. Their descriptions and doubts are written afresh.
    """

    def __init__(self, store: Store, site: Site, program: Program, asked: Collection[str] = ()) -> None:
        self._store, self._site, self._program, self._asked = store, site, program, asked
        self._held = {held.position.unit: held for held in site.held if held.position}
        self._strangers = [held for held in self._held.values() if not held.lineage]
        self._check_tops()
        snapshots = list(program.snapshots.values())
        self._components = {each.unit: store.units.components(each) for each in snapshots if each.serial}
        self._moves: list[Move] = []
        entries = [entry for snapshot in snapshots for entry in self._list_entries(snapshot)]
        self._note_removals(entries)
        manifest = plan_layout(site.manifest, snapshots, entries)
        if manifest.layout != "flat":
            manifest = replace(manifest, package=name_package(site.folder))
            folders.check_package_name(manifest.package, snapshots)
        self._files: dict[str, bytes] = {}
        nesting = Nesting(manifest)
        units = {s.tops[0]: self._lay_out(nesting, manifest.units[s.tops[0]], s) for s in snapshots}
        self._manifest = replace(manifest, units=units)
        self._generated = generated.generate(self._manifest, self._files)
        conftest = generated.name_conftest(manifest)
        if conftest not in {*site.written, *site.generated} and (site.folder / conftest).exists():
            self._generated.pop(conftest, None)  # The user's own stays.

    def ship(self, verifier: Verifier, *, check: bool = False) -> Shipment:
        site, manifest = self._site, self._manifest
        self._refuse_hidden_newcomers()
        changes = self._list_changes()
        in_the_way = [
            path for path, (old, _) in changes.items() if old is not None and self._is_users(path, old)
        ]
        components = tuple(each for found in reversed(self._components.values()) for each in found)
        if not check:
            if site.obstacle:
                raise site.obstacle
            if in_the_way and not site.force:
                raise ConflictError(
                    f"{site.folder / in_the_way[0]} has lines of your own, and toolcrib writes that file.",
                    f"Nothing was written. Move them elsewhere, or `toolcrib sync {site.spelt} --force` "
                    "writes over it and keeps yours as NAME.orig.",
                )
            self._prove(verifier, components)
            writes = {path: new for path, (_, new) in (changes | self._list_bookkeeping()).items()}
            for path in in_the_way:
                backup = folders.name_backup(site.folder / path).relative_to(site.folder)
                writes[backup.as_posix()] = changes[path][0]
            if writes:
                replacing.write(site.folder, writes)
        statements = {(e.unit, e.path, e.names): format_import(manifest, e) for e in manifest.entries}
        tops = {unit: snapshot.tops[0] for unit, snapshot in self._program.snapshots.items()}
        return Shipment(
            site.folder,
            components,
            tuple(sorted(self._moves, key=lambda move: move.name)),
            diff_edits(changes),
            tuple(sorted({text for entry in manifest.entries for text in entry.requirements})),
            tuple(in_the_way if check else ()),
            tuple(self._warn(components)),
            {each.key: statements[tops[each.unit], each.path, each.names] for each in components},
        )

    def _check_tops(self) -> None:
        for held in self._strangers:
            for top in held.record.tops:
                if self._program.by_top.get(top, held.position) is not held.position:
                    problem = f"{self._site.folder} has other code as {top} than this registry."
                    raise ConflictError(problem, "Export to another folder.")
        self._program.check_tops()

    def _list_entries(self, snapshot: Snapshot) -> Iterator[Entry]:
        """A teammate may have the same code under another number. Their line stays until it changes."""
        held = self._held.get(snapshot.unit)
        if held and not snapshot.serial:
            yield from (replace(entry, chosen=entry.key in self._site.chosen) for entry in held.entries)
            return
        for component in self._components[snapshot.unit]:
            new = make_entry(snapshot, component)
            old = held.find_entry(component.path, component.name) if held else None
            old = old or next((each for each in self._site.manifest.entries if each.key == new.key), None)
            is_unmoved = held and held.position and held.position.holds(component)
            is_theirs = old and held and old.key not in held.known
            is_as_written = old and old.version == new.version and new.key not in self._asked
            if old is None:
                self._moves.append(Move(new.key, "", new.version))
            elif old.code == new.code and is_unmoved and (is_theirs or is_as_written):
                new = replace(old, unit=new.unit, path=new.path, names=new.names, module=new.module)
            elif (old.version, old.code) != (new.version, new.code):
                reason = new.reason if number(new.version) > number(old.version) else ""
                self._moves.append(Move(new.key, old.version, new.version, reason))
            yield replace(new, chosen=component.key in self._site.chosen)

    def _note_removals(self, entries: Sequence[Entry]) -> None:
        kept = {*(entry.key for entry in entries), *((entry.unit, entry.names[0]) for entry in entries)}
        for entry in self._site.manifest.entries:
            if kept.isdisjoint([entry.key, (entry.unit, entry.names[0])]):
                self._moves.append(Move(entry.key, entry.version, ""))

    def _lay_out(self, nesting: Nesting, record: Record, snapshot: Snapshot) -> Record:
        """A file that says the same as the stored one stays as the user has written it."""
        held, files = self._held.get(snapshot.unit), {}
        for path, data in snapshot.files.items():
            is_current = held and is_same(held.files.get(path), data)
            found = read_file(self._site.folder, record.place(path)) if is_current else None
            with contextlib.suppress(InputError):
                if found is not None and is_same(nesting.unnest(record, path, found), data):
                    files[record.place(path)] = found
        rest = [path for path in snapshot.files if record.place(path) not in files]
        files |= nest_unit(nesting, record, snapshot, rest)
        self._files |= files
        history, lineage = (held.record.history, held.lineage) if held else ((), None)
        if snapshot.serial:
            if not (lineage and lineage.list_marks(snapshot)):
                lineage = load_lineage(self._store, snapshot.unit)
            history = lineage.extend(history, snapshot)
        digests = {path: digest(files[record.place(path)]) for path in record.files}
        return replace(record, files=digests, history=history)

    def _refuse_hidden_newcomers(self) -> None:
        """A name that the project may import never goes to a newcomer, who would then be out of reach."""
        entries, old = self._manifest.entries, {entry.key for entry in self._site.manifest.entries}
        hidden = {name for e in entries if e.key not in old and "." not in e.key for name in e.hidden}
        for holder in entries if self._asked and self._manifest.layout == "nested" else ():
            if "." in holder.key and (names := hidden.intersection(holder.names).difference(holder.hidden)):
                raise ConflictError(
                    f"In {self._site.folder}, `{min(names)}` means {holder.key}, and a newcomer has it too.",
                    "Nothing was written. Export to another folder. If a new folder is to hold both, "
                    "import each from its module.",
                )

    def _list_changes(self) -> dict[str, FileEdit]:
        site, changes = self._site, {}
        for path in sorted({*site.written, *site.generated, *self._files, *self._generated} - {FILE_NAME}):
            found, wanted = read_file(site.folder, path), self._files.get(path, self._generated.get(path))
            if (site.folder / path).is_dir() and wanted is not None:
                raise ConflictError(
                    f"{site.folder / path} is a folder, and the export needs its place.", "Move it."
                )
            if is_same(found, wanted):
                continue
            if not (
                found and path in self._generated and generated.is_same_code(found, self._generated[path])
            ):
                changes[path] = found, wanted
        return changes

    def _is_users(self, path: str, found: bytes) -> bool:
        """Whether writing over the file would lose the user's work."""
        site = self._site
        if path in site.written:
            return path in site.dropped
        if path in site.generated:
            return generated.has_own_lines(found, [site.generated[path], self._generated.get(path, b"")])
        if not site.force:
            problem = f"{site.folder / path} is a file of your own, and the export needs its place."
            raise ConflictError(problem, "Nothing was written. Move or rename it.")
        return True

    def _prove(self, verifier: Verifier, components: Sequence[Component]) -> None:
        site, snapshots = self._site, self._program.snapshots
        by_key = {each.key: each for each in components}
        needed = [key for key in site.chosen if key in by_key]
        for key in needed:
            needed += {pin.name for pin in by_key[key].pins if pin.name in by_key}.difference(needed)
        present = {member.id for each in site.present.values() for member in each.members.values()}
        refuse_failing(by_key[key] for key in sorted(needed) if by_key[key].id not in present)
        unchanged = {each.id for each in site.present.values()}
        changed = {unit for unit, each in snapshots.items() if each.id not in unchanged}
        tops = {top for unit in changed for top in snapshots[unit].tops}
        for held in self._strangers:
            if held.list_imported() & tops:
                raise ConflictError(
                    f"{held.top} imports what would change, and is not in this registry.",
                    f"Nothing was written. Take it in with `toolcrib add {site.spelt} --update`.",
                )
        prove(verifier, self._program, self._manifest, self._files | self._generated, changed)

    def _list_bookkeeping(self) -> dict[str, FileEdit]:
        manifest, edits = self._manifest, {}
        attributes = read_file(self._site.folder, ".gitattributes")
        if manifest.layout == "nested" and b"/toolcrib.json" not in (attributes or b""):
            edits[".gitattributes"] = attributes, _ATTRIBUTES + _OLD_ATTRIBUTES.sub(b"", attributes or b"")
        # Unless its files use the folder's name, an export is the same under any.
        name = manifest.package.rpartition(".")[2].encode()
        is_named = manifest.layout != "flat" and any(name in data for data in self._files.values())
        wanted = format_manifest(manifest if is_named else replace(manifest, package=""))
        if not is_same(found := read_file(self._site.folder, FILE_NAME), wanted):
            edits[FILE_NAME] = found, wanted
        return edits

    def _warn(self, components: Sequence[Component]) -> Iterator[str]:
        if cause := warn_of_python(components):
            yield f"{cause} It may not run here: `toolcrib verify` tells."
        for each in components:
            if each.yanked:
                good = self._store.find(each.key)
                advice = f"`toolcrib history {each.key}` shows the other versions."
                if good and number(good.version) < number(each.version):
                    advice = f"To go back to {good.id}, run `toolcrib upgrade {each.key}`, and sync."
                yield f"{each.id} is yanked. {advice}"
            if each.evidence == "failing":
                yield f"{each.id} failed when last verified. `toolcrib show {each.id}` says why."
        for top in list_stranded(self._manifest, self._files):
            yield f"`import {top}` does not find it inside {self._site.folder}. In a flat export it does."
        made_up = (each for each in self._program.snapshots.values() if not each.serial)
        if unknown := [member.id for each in made_up for member in each.members.values()]:
            yield f"Not in this registry, so left as exported: {join_some(unknown)}."


def diff_edits(edits: Mapping[str, FileEdit]) -> str:
    before = {path: old for path, (old, _) in edits.items()}
    return diff_files(before, {path: new for path, (_, new) in edits.items()})

"""Rewrites an export's folder so that it holds a program, and says what that changes."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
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
from .lineage import Lineage
from .manifest import FILE_NAME, Entry, Manifest, Record, digest, format_manifest, name_package, read_file
from .nesting import Nesting
from .proving import prove, refuse_failing, warn_of_python
from .working_copy import Held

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


@dataclass
class Site:
    """A folder as it was found."""

    folder: Path
    manifest: Manifest
    held: list[Held] = field(default_factory=list)
    chosen: set[str] = field(default_factory=set)
    """The keys that were exported by name, in this registry's terms."""
    present: dict[str, Snapshot] = field(default_factory=dict)
    """The snapshots that it holds, by unit."""
    written: set[str] = field(default_factory=set)
    """The paths that toolcrib may write over, beyond those that the manifest accounts for."""
    asked: set[str] = field(default_factory=set)
    """The keys that this command names. Their descriptions and doubts are written afresh."""
    force: bool = False
    """Whether to write over the user's edits, which are then kept as NAME.orig."""

    @property
    def spelt(self) -> str:
        """The folder, for a command in a message."""
        return shlex.quote(str(self.folder))


class Shipper:
    """Works out the folder's new files when it is made. `ship` tests and writes them."""

    def __init__(self, store: Store, site: Site, program: Program) -> None:
        self._store, self._site, self._program = store, site, program
        self._held = {held.position.unit: held for held in site.held if held.position}
        self._components: dict[str, list[Component]] = {}
        self._moves: list[Move] = []
        snapshots = list(program.snapshots.values())
        self._check_tops()
        entries = [entry for snapshot in snapshots for entry in self._list_entries(snapshot)]
        self._note_removals(entries)
        self.manifest = plan_layout(site.manifest, snapshots, entries)
        if self.manifest.layout != "flat":
            self.manifest = replace(self.manifest, package=name_package(site.folder))
            folders.check_package_name(self.manifest.package, snapshots)
        self._files: dict[str, bytes] = {}
        nesting = Nesting(self.manifest)
        units = {each.tops[0]: self._lay_out(nesting, each) for each in snapshots}
        self.manifest = replace(self.manifest, units=units)
        self._generated = generated.generate(self.manifest, self._files)

    def ship(self, verifier: Verifier, *, check: bool = False) -> Shipment:
        site = self._site
        changed, in_the_way = self._list_changes()
        found = {path: read_file(site.folder, path) for path in changed}
        diff = diff_files(found, changed)
        components = tuple(
            each for unit in reversed(self._program.snapshots) for each in self._components.get(unit, ())
        )
        if not check:
            if in_the_way and not site.force:
                raise ConflictError(
                    f"{site.folder / in_the_way[0]} has lines of your own, and toolcrib writes that file.",
                    f"Nothing was written. Move them elsewhere, or `toolcrib sync {site.spelt} --force` "
                    "writes over it and keeps yours as NAME.orig.",
                )
            self._prove(verifier, components)
            kept = {path + folders.pick_backup_suffix(site.folder / path): found[path] for path in in_the_way}
            if writes := {**changed, **kept, **self._list_bookkeeping()}:
                replacing.write(site.folder, writes)
        requirements = tuple(sorted({text for entry in self.manifest.entries for text in entry.requirements}))
        entries = {(entry.unit, entry.path, entry.names): entry for entry in self.manifest.entries}
        tops = {unit: snapshot.tops[0] for unit, snapshot in self._program.snapshots.items()}
        imports = {
            each.key: format_import(self.manifest, entries[tops[each.unit], each.path, each.names])
            for each in components
        }
        moves, edited = tuple(sorted(self._moves, key=lambda move: move.name)), tuple(in_the_way) * check
        return Shipment(
            site.folder, components, moves, diff, requirements, edited, tuple(self._warn(components)), imports
        )

    def _check_tops(self) -> None:
        for held in (held for held in self._held.values() if not held.lineage):
            for top in (
                top
                for top in held.record.tops
                if self._program.by_top.get(top, held.position) is not held.position
            ):
                raise ConflictError(
                    f"{self._site.folder} has other code as {top} than this registry.",
                    "Export to another folder.",
                )
        self._program.check_tops()

    def _list_entries(self, snapshot: Snapshot) -> Iterator[Entry]:
        """A teammate may have the same code under another number. Their line stays until it changes."""
        held = self._held.get(snapshot.unit)
        if held and not snapshot.serial:
            yield from (replace(entry, chosen=entry.key in self._site.chosen) for entry in held.entries)
            return
        self._components[snapshot.unit] = self._store.units.components(snapshot)
        for component in self._components[snapshot.unit]:
            new = make_entry(snapshot, component)
            old = held.find_entry(component.path, component.name) if held else None
            old = old or next((each for each in self._site.manifest.entries if each.key == new.key), None)
            is_unmoved = held and held.position and held.position.holds(component)
            is_theirs = old and held and old.key not in held.known
            is_as_written = old and old.version == new.version and new.key not in self._site.asked
            if old and old.code == new.code and is_unmoved and (is_theirs or is_as_written):
                new = replace(old, unit=new.unit, path=new.path, names=new.names, module=new.module)
            elif old is None or (old.version, old.code) != (new.version, new.code):
                is_later = old is not None and number(new.version) > number(old.version)
                self._moves.append(
                    Move(new.key, old.version if old else "", new.version, new.reason * is_later)
                )
            yield replace(new, chosen=component.key in self._site.chosen)

    def _note_removals(self, entries: Sequence[Entry]) -> None:
        kept = {*(entry.key for entry in entries), *((entry.unit, entry.names[0]) for entry in entries)}
        gone = (
            each
            for each in self._site.manifest.entries
            if kept.isdisjoint([each.key, (each.unit, each.names[0])])
        )
        self._moves += [Move(entry.key, entry.version, "") for entry in gone]

    def _lay_out(self, nesting: Nesting, snapshot: Snapshot) -> Record:
        """A file that says the same as the stored one stays as the user has written it."""
        record, held = self.manifest.units[snapshot.tops[0]], self._held.get(snapshot.unit)
        files = {}
        for path in (
            path for path in snapshot.files if held and is_same(held.files.get(path), snapshot.files[path])
        ):
            found = read_file(self._site.folder, record.place(path))
            with contextlib.suppress(InputError):
                if found is not None and is_same(nesting.unnest(record, path, found), snapshot.files[path]):
                    files[record.place(path)] = found
        files |= nest_unit(
            nesting, record, snapshot, [path for path in snapshot.files if record.place(path) not in files]
        )
        self._files |= files
        history = held.record.history if held else ()
        if snapshot.serial and (head := self._store.units.head(snapshot.unit)):
            lineage = Lineage(self._store.units.history(snapshot.unit), head)
            history = lineage.extend(history, snapshot)
        return replace(
            record, files={path: digest(files[record.place(path)]) for path in record.files}, history=history
        )

    def _list_changes(self) -> tuple[dict[str, bytes | None], list[str]]:
        """The new content of each path that changes, and the paths where that would lose the user's work."""
        site, old = self._site, self._site.manifest
        placed = {record.place(path) for record in old.units.values() for path in record.files}
        was_generated = generated.generate(old, dict.fromkeys(placed, b"")) if old.units else {}
        conftest = generated.name_conftest(old)
        if conftest not in placed | site.written:
            if (read_file(site.folder, conftest) or generated.CONFTEST_HEADING).startswith(
                generated.CONFTEST_HEADING.rstrip()
            ):
                was_generated[conftest] = b""
            else:
                self._generated.pop(conftest, None)
        unstored = {path for held in site.held if held.is_dropped for path in held.edited}
        changed, in_the_way = {}, []
        for path in sorted(
            {*placed, *site.written, *was_generated, *self._files, *self._generated} - {FILE_NAME}
        ):
            found, wanted = read_file(site.folder, path), self._files.get(path, self._generated.get(path))
            if (site.folder / path).is_dir() and wanted is not None:
                raise ConflictError(
                    f"{site.folder / path} is a folder, and the export needs its place.", "Move it."
                )
            if is_same(found, wanted) or (
                found and path in self._generated and generated.is_same_code(found, self._generated[path])
            ):
                continue
            changed[path] = wanted
            if found is None or path in site.written:
                continue
            if path in was_generated:
                in_the_way += [path] * generated.has_own_lines(
                    found, [was_generated[path], self._generated.get(path, b"")]
                )
            elif path in unstored or (path not in placed and site.force):
                in_the_way.append(path)
            elif path not in placed:
                problem = f"{site.folder / path} is a file of your own, and the export needs its place."
                raise ConflictError(problem, "Nothing was written. Move or rename it.")
        return changed, in_the_way

    def _prove(self, verifier: Verifier, components: Sequence[Component]) -> None:
        site, snapshots = self._site, self._program.snapshots
        changed = {
            unit
            for unit, each in snapshots.items()
            if unit not in site.present or each.id != site.present[unit].id
        }
        by_key = {each.key: each for each in components}
        needed = [key for key in site.chosen if key in by_key]
        for key in needed:
            needed += {pin.name for pin in by_key[key].pins if pin.name in by_key}.difference(needed)
        arriving = (by_key[key] for key in sorted(needed))
        refuse_failing(
            each
            for each in arriving
            if not (each.unit in site.present and site.present[each.unit].holds(each))
        )
        tops = {top for unit in changed for top in snapshots[unit].tops}
        for held in (
            held for held in self._held.values() if not held.lineage and held.list_imported() & tops
        ):
            raise ConflictError(
                f"{min(held.record.tops)} imports what would change, and is not in this registry.",
                f"Nothing was written. Take it in with `toolcrib add {site.spelt} --update`.",
            )
        prove(verifier, self._program, self.manifest, self._files | self._generated, changed)

    def _list_bookkeeping(self) -> dict[str, bytes]:
        # Unless its files use the folder's name, an export is the same under any.
        name = self.manifest.package.rpartition(".")[2].encode()
        is_named = self.manifest.layout != "flat" and any(name in data for data in self._files.values())
        wanted = {
            FILE_NAME: format_manifest(self.manifest if is_named else replace(self.manifest, package=""))
        }
        attributes = read_file(self._site.folder, ".gitattributes") or b""
        if self.manifest.layout == "nested" and b"/toolcrib.json" not in attributes:
            wanted[".gitattributes"] = _ATTRIBUTES + _OLD_ATTRIBUTES.sub(b"", attributes)
        return {
            path: data
            for path, data in wanted.items()
            if not is_same(read_file(self._site.folder, path), data)
        }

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
        for top in list_stranded(self.manifest, self._files):
            yield f"`import {top}` does not find it inside {self._site.folder}. In a --flat export it does."
        unknown = [
            each.id for s in self._program.snapshots.values() if not s.serial for each in s.members.values()
        ]
        if unknown:
            yield f"Not in this registry, so left as exported: {join_some(unknown)}."

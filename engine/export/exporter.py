"""Exports: a package of components in the user's own project, and keeping it up to date."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...registry.component import Component
from ...registry.errors import ConflictError, InputError, SurroundingsError
from ...registry.package import folders, format2_writer, replacing
from ...registry.package.manifest import FILE_NAME
from ...registry.package.records import Manifest
from ...registry.versions import major, number
from ..config.paths import cache_dir
from .package import Package, prove, refuse_failing
from .pythons import refuse_newer_syntax, too_old_for
from .recording import Recorder
from .site import Site
from .whole_registry import shippable

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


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
    """

    folder: Path
    components: tuple[Component, ...]
    changes: tuple[Move, ...]
    diff: str
    requirements: tuple[str, ...]
    edited: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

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


def export(store: Store, verifier: Verifier, refs: Sequence[str], folder: Path) -> Shipment:
    """Makes `folder` a package of these components or modules, or adds them to it. None means all."""
    with _holding(folder):
        folders.check_place(folder)
        site = Site(store, folder, folders.existing(folder) or Manifest([]))
        if refs:
            asked = [store.get(ref) for ref in store.expand(refs)]
            return _ship(site, verifier, _adding(site, asked), asked)
        newest = {component.key: component for component in store.list()}
        if not newest:
            raise InputError(f"The registry at {store.location} is empty.", "There is nothing to export.")
        ids, notes = shippable(site.cache, verifier, newest)
        asked = [site.cache.get(id_) for id_ in ids]
        archived = [version.id for key in newest for version in site.cache.history(key)]
        shipment = _ship(site, verifier, _adding(site, asked), asked, archived)
        return replace(shipment, notes=(*notes, *shipment.notes))


def sync(store: Store, verifier: Verifier, folder: Path, *, check: bool = False) -> Shipment:
    """Moves each member to the newest version of its major. With `check`, nothing is run or written."""
    with _holding(folder, lock=not check):
        site = Site(store, folder, folders.opened(folder))
        if check and site.edited:
            # Until the edits are stored, there is no telling what the package will be.
            members = Package(tuple(site.members.values()), ())
            return Shipment(folder, members.members, (), "", members.requirements, tuple(site.edited))
        package = _freshened(site)
        shipment = _ship(site, verifier, package, (), check=check)
        return replace(shipment, notes=(*shipment.notes, *_news(site, package)))


def _adding(site: Site, asked: Sequence[Component]) -> Package:
    """What was there stays, since the project may import it. A mere dependency gives way if it must."""
    site.refuse_edits()
    keys = {component.key for component in asked}
    kept = [member for key, member in site.members.items() if key not in keys]
    try:
        return site.cache.package([*asked, *kept])
    except ConflictError:
        roots = [*asked, *(member for member in kept if member.key in site.chosen)]
    needed = {(member.key, major(member)) for member in site.cache.package(roots).members}
    return site.cache.package([*roots, *(each for each in kept if (each.key, major(each)) in needed)])


def _freshened(site: Site) -> Package:
    site.refuse_edits()
    roots = dict(site.members)
    while True:
        roots = {key: _compatible(site, root) for key, root in roots.items()}
        package = site.cache.package(list(roots.values()))
        if not (arrived := {each.key: each for each in package.members if each.key not in roots}):
            return package
        roots |= arrived


def _compatible(site: Site, member: Component) -> Component:
    later = site.cache.later(member)
    return next((v for v in later if major(v) == major(member) and v.evidence != "failing"), member)


def _ship(
    site: Site,
    verifier: Verifier,
    package: Package,
    asked: Sequence[Component],
    archived: Sequence[str] = (),
    *,
    check: bool = False,
) -> Shipment:
    folder = site.folder
    folders.check_place(folder, package.contents)
    refuse_newer_syntax(package.contents)
    site.refuse_losses(package)
    site.refuse_new_meanings(package)
    named = {*archived, *(each.id for each in asked)}
    recorder = Recorder(site.cache, site.manifest, site.twins, named, is_backup=bool(archived))
    package = recorder.as_shipped(package)
    old, new = site.written(), folders.contents(package.contents)
    written = {*site.manifest.files, *old}
    edited = folders.foreign(folder, site.manifest.files, old, new)
    changed = folders.changes(folder, written, new)
    moves = _moves(site, package)
    diff = folders.diff(folder, changed)
    if not check:
        if edited:
            raise folders.refusal(folder, written, edited)
        if moves or changed or site.manifest.edits:
            _prove(site, verifier, package)
        records = recorder.records(package, site.chosen | {each.key for each in asked}, archived)
        beside = {FILE_NAME: format2_writer.dumps(records), **folders.attributes(folder)}
        if writes := {**changed, **folders.changes(folder, (), beside)}:
            replacing.write(folder, writes)
    notes = tuple(_warnings(site, package, asked))
    return Shipment(folder, package.members, moves, diff, package.requirements, tuple(edited), notes)


def _prove(site: Site, verifier: Verifier, package: Package) -> None:
    held = {member.id for member in site.members.values()}
    arriving = [member for member in package.members if member.id not in held]
    refuse_failing(member for member in arriving if site.cache.stored(member.id))
    subjects = {member.key: member for member in package.mixed}
    for member in arriving:
        old = site.members.get(member.key)
        # The registry has pruned the exported version, so only its tests can say that this one follows it.
        if old and major(old) == major(member) and not site.cache.stored(old.id):
            subjects[member.key] = replace(member, suites=member.suites + old.suites)
    strangers = [each for each in package.contents if each.requirements and not site.cache.stored(each.id)]
    if subjects and strangers:
        raise ConflictError(
            f"Tests must run on {strangers[0].id}, which has requirements and is not in this registry.",
            f"Nothing was written or installed. Run `toolcrib add {site.folder}` first.",
        )
    prove(verifier, package, list(subjects.values()))


def _moves(site: Site, package: Package) -> tuple[Move, ...]:
    new = {member.key: member for member in package.members}
    moves = []
    for key in sorted({*site.members, *new}):
        before, after = site.members.get(key), new.get(key)
        if before is None or after is None:
            moves.append(Move(key, before.version if before else "", after.version if after else ""))
        elif before.id != after.id or site.manifest.packaged[key].revised:
            label = site.manifest.packaged[key].component.version
            is_later = number(after.version) > number(label)
            moves.append(Move(key, label, after.version, after.reason if is_later else ""))
    return tuple(moves)


def _news(site: Site, package: Package) -> Iterator[str]:
    """The later versions that a sync does not take."""
    for member in package.members:
        later = site.cache.later(member)
        if later and major(later[0]) != major(member):
            yield (
                f"{later[0].id} is a new major version ({later[0].reason.removeprefix('major: ')}). "
                f"To move to it, export {member.key} again."
            )
        if failing := [version.id for version in later if major(version) == major(member)]:
            yield f"{failing[0]} was passed over: its last verification failed."


def _warnings(site: Site, package: Package, asked: Sequence[Component]) -> Iterator[str]:
    ids = {member.key: member.id for member in package.members}
    for component in asked:
        if ids[component.key] != component.id:
            yield f"{ids[component.key]} stands in for {component.id}, as another member needs it."
    if cause := too_old_for(package.members):
        yield f"{cause} It may not run here: `toolcrib verify` tells."
    unknown = [member.id for member in package.members if not site.cache.stored(member.id)]
    for member in package.members:
        if member.yanked:
            yield f"{member.id} is yanked. `toolcrib history {member.key}` shows the other versions."
        if member.evidence == "failing" and member.id not in unknown:
            yield f"{member.id} failed when last verified. `toolcrib show {member.id}` says why."
    if unknown:
        more = f" and {len(unknown) - 5} more" if len(unknown) > 5 else ""
        yield f"Not in this registry, so left as exported: {', '.join(unknown[:5])}{more}."


@contextmanager
def _holding(folder: Path, *, lock: bool = True) -> Iterator[None]:
    """One writer at a time. The lock is kept outside the user's project."""
    with ExitStack() as held:
        try:
            if lock:
                _lock(folder, held)
                replacing.recover(folder)
            yield
        except OSError as error:
            raise folders.unwritable(folder, error) from None


def _lock(folder: Path, held: ExitStack) -> None:
    from filelock import FileLock

    # Folders share 16 locks. The files are never removed, and the service exports to a new folder each time.
    key = hashlib.sha256(os.fsencode(os.path.realpath(folder))).hexdigest()[0]
    path = cache_dir() / "exports" / f"{key}.lock"
    try:
        held.enter_context(FileLock(path))
    except OSError as error:
        raise SurroundingsError(
            f"The lock {path} cannot be taken: {error.strerror or error}.",
            "Nothing was written. Make that folder writable, or name another with TOOLCRIB_HOME.",
        ) from None

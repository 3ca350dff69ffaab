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
from ...registry.package import conftest_text, folders, manifest, replacing
from ...registry.package.manifest import FILE_NAME, Manifest
from ...registry.package.render import render
from ...registry.versions import major
from ..config.paths import cache_dir
from .package import Package, VersionCache, prove, refuse_failing
from .pythons import refuse_newer_syntax, too_old_for
from .whole_registry import shippable

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier

_NOTHING = Manifest((), (), (), {}, {})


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
    """Makes `folder` a package of these components, or adds them to it. With none, it takes the registry."""
    with _holding(folder):
        folders.check_place(folder)
        site = _Site(store, verifier, folder, folders.existing(folder) or _NOTHING)
        if refs:
            asked = [store.get(ref) for ref in refs]
            return site.ship(site.adding(asked), asked)
        newest = {component.name: component for component in store.list()}
        if not newest:
            raise InputError(f"The registry at {store.location} is empty.", "There is nothing to export.")
        ids, notes = shippable(site.cache, verifier, newest)
        asked = [site.cache.get(id_) for id_ in ids]
        archived = [version.id for name in newest for version in site.cache.history(name)]
        shipment = site.ship(site.adding(asked), asked, archived)
        return replace(shipment, notes=(*notes, *shipment.notes))


def sync(store: Store, verifier: Verifier, folder: Path, *, check: bool = False) -> Shipment:
    """Moves each member to the newest version of its major. With `check`, nothing is run or written."""
    with _holding(folder, lock=not check):
        if not (folder / FILE_NAME).is_file():
            raise InputError(
                f"{folder} is not an export: it has no {FILE_NAME}.",
                "Name a folder that `toolcrib export` wrote.",
            )
        site = _Site(store, verifier, folder, manifest.read(folder / FILE_NAME))
        package = site.freshened()
        shipment = site.ship(package, (), check=check)
        return replace(shipment, notes=(*shipment.notes, *site.news(package)))


class _Site:
    """An export's folder, as it was found."""

    def __init__(self, store: Store, verifier: Verifier, folder: Path, old: Manifest) -> None:
        self.cache = VersionCache(store, old.versions)
        self._verifier = verifier
        self._folder = folder
        self._old = old
        for id_, version in old.versions.items():
            if self.cache.get(id_).hash != version.hash:
                raise ConflictError(
                    f"{id_} in {folder} is other code than {id_} in the registry at {store.location}.",
                    "Nothing was written. Name its own registry with --db, or export to a new folder.",
                )
        self._members = {old.versions[id_].name: self.cache.get(id_) for id_ in old.members}
        self._chosen = {old.versions[id_].name for id_ in old.chosen}

    def adding(self, asked: Sequence[Component]) -> Package:
        """What was there stays, since the project may import it. A mere dependency gives way if it must."""
        names = {component.name for component in asked}
        kept = [member for name, member in self._members.items() if name not in names]
        try:
            return self.cache.package([*asked, *kept])
        except ConflictError:
            roots = [*asked, *(member for member in kept if member.name in self._chosen)]
        needed = {(member.name, major(member)) for member in self.cache.package(roots).members}
        return self.cache.package([*roots, *(each for each in kept if (each.name, major(each)) in needed)])

    def freshened(self) -> Package:
        roots = dict(self._members)
        while True:
            roots = {name: self._compatible(root) for name, root in roots.items()}
            package = self.cache.package(list(roots.values()))
            if not (arrived := {each.name: each for each in package.members if each.name not in roots}):
                return package
            roots |= arrived

    def ship(
        self, package: Package, asked: Sequence[Component], archived: Sequence[str] = (), check: bool = False
    ) -> Shipment:
        folders.check_place(self._folder, package.contents)
        refuse_newer_syntax(package.contents)
        files = render(package.contents)
        if any(member.suites for member in package.members):
            files[conftest_text.PATH] = conftest_text.conftest(package.members)
        edited = folders.edited(self._folder, self._old.files, files)
        changed = folders.changes(self._folder, self._old.files, files)
        moves = self._moves(package)
        diff = folders.diff(self._folder, changed)
        if not check:
            if edited:
                raise folders.refusal(self._folder, self._old.files, edited)
            if moves or changed:
                self._prove(package)
            record = manifest.dumps(self._manifest(package, asked, archived, files))
            if writes := {**changed, **folders.changes(self._folder, (), {FILE_NAME: record})}:
                replacing.write(self._folder, writes)
        notes = tuple(self._warnings(package, asked))
        return Shipment(
            self._folder, package.members, moves, diff, package.requirements, tuple(edited), notes
        )

    def news(self, package: Package) -> Iterator[str]:
        """The later versions that a sync does not take."""
        for member in package.members:
            later = self.cache.later(member)
            if later and major(later[0]) != major(member):
                yield (
                    f"{later[0].id} is a new major version ({later[0].reason.removeprefix('major: ')}). "
                    f"To move to it, export {member.name} again."
                )
            if failing := [version.id for version in later if major(version) == major(member)]:
                yield f"{failing[0]} was passed over: its last verification failed."

    def _compatible(self, member: Component) -> Component:
        later = self.cache.later(member)
        return next((v for v in later if major(v) == major(member) and v.evidence != "failing"), member)

    def _prove(self, package: Package) -> None:
        arriving = [member for member in package.members if member.id not in self._old.members]
        refuse_failing(member for member in arriving if self.cache.stored(member.id))
        subjects = {member.name: member for member in package.mixed}
        for member in arriving:
            old = self._members.get(member.name)
            # The registry lacks the exported version, so only its tests can say that this one follows it.
            if old and major(old) == major(member) and not self.cache.stored(old.id):
                subjects[member.name] = replace(member, suites=member.suites + old.suites)
        strangers = [
            each for each in package.contents if each.requirements and not self.cache.stored(each.id)
        ]
        if subjects and strangers:
            raise ConflictError(
                f"Tests must run on {strangers[0].id}, which has requirements and is not in this registry.",
                f"Nothing was written or installed. Run `toolcrib add {self._folder}` first.",
            )
        prove(self._verifier, package, list(subjects.values()))

    def _moves(self, package: Package) -> tuple[Move, ...]:
        new = {member.name: member for member in package.members}
        moves = []
        for name in sorted({*self._members, *new}):
            before, after = (side[name].version if name in side else "" for side in (self._members, new))
            if before != after:
                is_later = before and after and new[name] in self.cache.later(self._members[name])
                moves.append(Move(name, before, after, new[name].reason if is_later else ""))
        return tuple(moves)

    def _manifest(
        self, package: Package, asked: Sequence[Component], archived: Sequence[str], files: dict[str, str]
    ) -> Manifest:
        chosen = self._chosen | {component.name for component in asked}
        members = tuple(member.id for member in package.members)
        kept = tuple({*self._old.archived, *archived})
        return Manifest(
            chosen=tuple(member.id for member in package.members if member.name in chosen),
            members=members,
            archived=kept,
            versions=self.cache.reach([*members, *kept]),
            files={path: folders.digest(text) for path, text in files.items()},
        )

    def _warnings(self, package: Package, asked: Sequence[Component]) -> Iterator[str]:
        ids = {member.name: member.id for member in package.members}
        for component in asked:
            if ids[component.name] != component.id:
                yield f"{ids[component.name]} stands in for {component.id}, as another member needs it."
        if cause := too_old_for(package.members):
            yield f"{cause} It may not run here: `toolcrib verify` tells."
        unknown = [member.id for member in package.members if not self.cache.stored(member.id)]
        for member in package.members:
            if member.yanked:
                yield f"{member.id} is yanked. `toolcrib history {member.name}` shows the other versions."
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

"""An export's folder as it was found, and what stands in the way of rewriting it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.errors import ConflictError, InputError
from ...registry.package import folders
from ...registry.package.fronts import holders
from ...registry.package.manifest import FILE_NAME
from ...registry.package.records import Manifest, Record
from .package import Package, VersionCache
from .twins import Twins

if TYPE_CHECKING:
    from ...registry.store.store import Store


class Site:
    """`members` are in this registry's terms, by key. `edited` lists the files with edits that it lacks."""

    def __init__(self, store: Store, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        registry = VersionCache(store)
        self.twins = Twins(registry, manifest)
        self.members: dict[str, Component] = {}
        self._location = store.location
        brought: dict[str, Component] = {}
        for record in sorted(manifest.records, key=lambda record: record.is_packaged):
            if not self.twins.twin(record):
                component = self.twins.translated(record)
                brought[component.id] = component
        self.cache = registry.bringing(brought)
        unstored = [key for key, record in manifest.packaged.items() if self._is_unstored_edit(record)]
        self.edited = sorted({path for key in unstored for path in manifest.edits[key] or [FILE_NAME]})
        for key, record in manifest.packaged.items():
            if not unstored and not self.twins.twin(record):
                self._check_stranger(record)
            if record.place == "member":
                self.members[key] = self.cache.get(f"{key}@{self.twins.version(record)}")

    @property
    def chosen(self) -> set[str]:
        return {key for key, record in self.manifest.packaged.items() if record.chosen}

    def written(self) -> folders.Files:
        """The package's paths, and what the files that list its components may say."""
        replaced = [each for each in self.manifest.records if each.place == "replaced"]
        as_exported = {each.key: each for each in replaced if each.key in self.manifest.edits}
        components = []
        for record in (self.manifest.packaged | as_exported).values():
            source = (self.twins.twin(record) or record.component).source_code
            is_helper = self.manifest.packaged[record.key].place == "helper"
            suites = () if is_helper else record.component.suites
            components.append(replace(record.component, source_code=source, suites=suites))
        return folders.contents(components) if components else {}

    def refuse_edits(self) -> None:
        if self.edited:
            raise folders.refusal(self.folder, self.edited, self.edited)

    def refuse_losses(self, package: Package) -> None:
        """A version or a test that only the folder has must not be written over."""
        ids = {each.id for each in package.contents}
        for key, record in self.manifest.packaged.items():
            if f"{key}@{self.twins.version(record)}" in ids or self.twins.was_pruned(record):
                continue
            if not self.twins.twin(record):
                raise self._add_first(f"{record.component.id} in {self.folder} is not in")
            if self.twins.new_suites(record):
                raise self._add_first(f"{record.component.id} in {self.folder} has tests that are not in")

    def refuse_new_meanings(self, package: Package) -> None:
        """The project may import any name that the folder offers, so no namesake may displace one."""
        before = holders([record.component for record in self.manifest.packaged.values()])
        after = holders(package.contents)
        for member in package.members:
            for name in member.names:
                was_meant = name in before and before[name].key == member.key and member.key in self.members
                if was_meant and after.get(name) is not member:
                    rival = next(e for e in package.contents if name in e.names and e.key != member.key)
                    raise ConflictError(
                        f"In {self.folder}, `{name}` means {member.ref(name)}, and {rival.id} has that name.",
                        "Nothing was written. Export to another folder. If a new folder is to hold both, "
                        "import each from its module.",
                    )

    def _is_unstored_edit(self, record: Record) -> bool:
        if record.key in self.manifest.unreadable:
            return True
        return record.revised and (not self.twins.twin(record) or bool(self.twins.new_suites(record)))

    def _check_stranger(self, record: Record) -> None:
        """The registry lacks it, so the folder must have all of it, under numbers that mean nothing else."""
        if not record.whole:
            raise InputError(
                f"A file of {record.component.id} is missing from {self.folder}, and the registry at "
                f"{self._location} does not have that version.",
                "Nothing was written. Restore the file from version control.",
            )
        for each in (record, *self.manifest.targets(record)):
            id_ = f"{each.key}@{self.twins.version(each)}"
            if not self.twins.twin(each) and self.cache.stored(id_):
                raise self._add_first(f"{each.component.id} in {self.folder} is other code than {id_} in")

    def _add_first(self, problem: str) -> ConflictError:
        return ConflictError(
            f"{problem} the registry at {self._location}.",
            f"Nothing was written. Take it in with `toolcrib add {self.folder} --update`, "
            "or name its own registry with --db.",
        )

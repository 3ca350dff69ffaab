"""Compares an old export with a registry, which may have given its versions other numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from ...migrations import old_versions
from ...migrations.lone_units import LoneUnit, convert
from ...migrations.old_manifests import Record
from ...migrations.old_packages import Package
from ...migrations.old_versions import Version, digest_code
from ...registry.compatibility.changes import compare
from ...registry.component import Component, Doubt, Pin
from ...registry.errors import InputError
from ...registry.snapshot import Snapshot
from ...registry.source.signatures import definition, kind_of, signature
from ...registry.store.store import Store
from ...registry.units.merge import merge_files
from ...registry.versions import major, number


class Holdings:
    """`records` has each version of the export once, by key and number. The registry is read only once."""

    def __init__(self, store: Store, package: Package) -> None:
        self._store, self.package = store, package
        self._by_mark = {
            (each.version.id, each.code): each for each in (*package.records, *package.current.values())
        }
        self.records = sorted(
            self._by_mark.values(), key=lambda each: (each.version.key, number(each.version.version))
        )
        self.history = cache(lambda key: [each for each in store.history(key) if each.key == key])
        self.convert = cache(lambda record: convert(record.version, self._lookup))
        self.find_stored = cache(self._find_stored)

    def is_current(self, record: Record) -> bool:
        """Whether it is what the package's files hold."""
        return self.package.current.get(record.version.key) is record

    def is_edited(self, record: Record) -> bool:
        return self.is_current(record) and record.path in self.package.edits.get(record.version.key, ())

    def find_target(self, pin: old_versions.Pin) -> Record:
        """Where an edit has overwritten the pinned code, the pin leads to the edit."""
        found = self._by_mark.get((pin.id, pin.code))
        is_usable = found and (found.version.source_code or self._list_same_code(found))
        if target := (found if is_usable else None) or self.package.current.get(pin.name) or found:
            return target
        raise InputError(
            f"The export needs {pin.id}, and does not hold it.", "Restore it from version control."
        )

    def describe(self, record: Record) -> Component:
        """The record as a component, with this registry's numbers in its pins. It has no tests yet."""
        version = record.version
        module, _, name = version.key.rpartition(".")
        try:
            node = definition(version.source_code, name)
        except SyntaxError as error:
            message = f"The export's {version.id} is not valid in this version of Python ({error.msg})."
            raise InputError(
                message, "Run toolcrib on the Python that exported it, or a newer one."
            ) from None
        except IndexError:
            message = f"The export's {version.id} no longer defines {name}."
            raise InputError(
                message, f"Undo that in {record.path}, or add the new code as a file of its own."
            ) from None
        targets = [(pin, self.find_target(pin)) for pin in version.pins]
        pins = (
            Pin(pin.name, (self.find_stored(each) or each.version).version, pin.names)
            for pin, each in targets
        )
        facts = {
            name: getattr(version, name)
            for name in ("description", "source_code", "names", "version", "module")
        }
        facts |= {name: getattr(record, name) for name in ("request", "reason", "model", "yanked")}
        return Component(
            name,
            kind_of(node),
            signature(node),
            pins=tuple(pins),
            requirements=version.requirements,
            doubts=read_doubts(record),
            qualified=bool(module),
            **facts,
        )

    def was_pruned(self, record: Record) -> bool:
        hash_ = self._store.pruned(record.version.key).get(record.version.version)
        return bool(hash_ and record.version.source_code) and hash_ == self.describe(record).hash

    def find_predecessor(self, record: Record) -> Component | None:
        """The newest stored version of the record's major."""
        wanted = number(record.version.version).major
        peers = [
            each for each in self.history(record.version.key) if major(each) == wanted and not each.yanked
        ]
        return peers[-1] if peers else None

    def is_related(self, key: str) -> bool:
        """Whether the registry's component and the export's have had some code in common."""
        family = [each for each in self.records if each.version.key == key]
        lineage = {code for each in family for code in (each.code, *each.ancestors)}
        return any(map(self.find_stored, family)) or not lineage.isdisjoint(map(_digest, self.history(key)))

    def merge(self, record: Record, stored: Component) -> bytes | None:
        """The stored version's file with the record's changes, or None if they cannot be merged."""
        key, unit = record.version.key, self.convert(record)
        theirs, ours = {unit.path: unit.files[unit.path]}, {stored.path: self._read_file(stored)}
        bases = [each for each in self.history(key) if _digest(each) in record.ancestors]
        if stored.path != unit.path or (not bases and self._store.pruned(key) and ours != theirs):
            return None
        base = {unit.path: self._read_file(bases[-1])} if bases else ours
        merged, conflicts = merge_files(base, ours, theirs)
        return None if conflicts else merged[unit.path]

    def list_obstacles(self) -> dict[Record, str]:
        """For each new version that cannot be stored under the export's number, the reason."""
        lacking = [each for each in self.records if not self.find_stored(each)]
        ids: dict[str, Record] = {
            each.version.id: each for each in sorted(lacking, key=self.is_current) if not self.is_edited(each)
        }
        found = {each: why for each in lacking if (why := self._find_obstacle(each))}
        found |= {
            each: "The export has other code under its id."
            for each in lacking
            if each not in found and ids[each.version.id] is not each
        }
        while blocked := {
            each: f"It needs {pin.id}, which cannot keep that id."
            for each in lacking
            if each not in found
            for pin in each.version.all_pins
            if self.find_target(pin) in found
        }:
            found |= blocked
        return found

    def list_new_tests(self, record: Record) -> list[str]:
        """The test files of the converted unit that no stored snapshot of the component has."""
        key, unit = record.version.key, self.convert(record)
        snapshots = [self._store.units.snapshot(each.snapshot) for each in self.history(key)]
        new = [
            suite["path"]
            for suite in unit.suites
            if suite["tests"] and not has_tests(snapshots, unit, suite["path"])
        ]
        earlier = self._store.units.history(unit.version.unit) if new else []
        return [path for path in new if not has_tests(earlier, unit, path)]

    def _lookup(self, pin: old_versions.Pin) -> Version:
        target = self.find_target(pin)
        same = self._list_same_code(target)
        stored = next((each for each in same if number(each.version) >= number(target.version.version)), None)
        return replace(target.version, import_name=stored.import_name) if stored else target.version

    def _list_same_code(self, record: Record) -> list[Component]:
        pinned = {pin.name for pin in record.version.pins}
        same = (each for each in self.history(record.version.key) if _digest(each) == record.code)
        return [each for each in same if {pin.name for pin in each.pins} == pinned]

    def _find_stored(self, record: Record) -> Component | None:
        """The stored version with its code, and if possible with its number or the next higher one."""
        version, history = record.version, self.history(record.version.key)
        same = self._list_same_code(record)
        if not same and version.source_code:
            # A changeset reads `source_code` from the file again, and that file may be a merge.
            same = [each for each in history if self.merge(record, each) == self._read_file(each)]
        if later := [each for each in same if number(each.version) >= number(version.version)]:
            return later[-1] if self.is_edited(record) else later[0]
        if self.is_edited(record):
            # To go back to earlier code is an edit too.
            return same[-1] if same and same[-1] is history[-1] else None
        if not version.source_code and self.is_current(record):
            return self.find_predecessor(record)
        return same[-1] if same and any(each.version == version.version for each in history) else None

    def _read_file(self, stored: Component) -> bytes:
        return self._store.units.snapshot(stored.snapshot).files[stored.path]

    def _find_obstacle(self, record: Record) -> str:
        version, history = record.version, self.history(record.version.key)
        if self.is_edited(record) or not version.source_code:
            return "An edit or a merge has changed it."
        if self.was_pruned(record):
            return ""
        if version.version in {*self._store.pruned(version.key), *(each.version for each in history)}:
            return f"This registry has other code under the id {version.id}."
        if history and not self.is_related(version.key):
            return f"This registry has {history[-1].id}, and nothing shows that it is the same component."
        if (last := self.find_predecessor(record)) is None or record.yanked:
            return ""
        if number(last.version) > number(version.version):
            return f"This registry has gone on to {last.id} without it." if self.is_current(record) else ""
        held = (self.find_stored(each) for each in self.records if each.version.key == version.key)
        if _digest(last) not in (record.code, *record.ancestors) and last not in held:
            return f"It was made without {last.id}."
        if self._store.units.snapshot(last.snapshot).module and _digest(last) != record.code:
            return f"It is part of {last.path} here."
        if (change := compare(last, self.describe(record))[0]).bump == "major":
            return f"By its number it can stand in for {last.id}, but {change.text}."
        return ""


def read_doubts(record: Record) -> tuple[Doubt, ...]:
    return tuple(dict.fromkeys(Doubt(**vars(each)) for each in record.doubts))


def has_tests(snapshots: Sequence[Snapshot], unit: LoneUnit, path: str) -> bool:
    """Whether one of the snapshots has all that this test file and its support files hold."""
    wanted = [read_lines(unit.files[name]) for name in (path, *list_support(unit, path))]
    for snapshot in snapshots:
        present = [read_lines(data) for name, data in snapshot.files.items() if snapshot.is_for_tests(name)]
        if any(wanted[0] <= lines for lines in present) and all(lines in present for lines in wanted[1:]):
            return True
    return False


def list_support(unit: LoneUnit, path: str) -> Iterator[str]:
    tests = {suite["path"] for suite in unit.suites}
    return (name for name in unit.files if "/" in path and "/" in name and name not in tests)


def read_lines(data: bytes) -> set[bytes]:
    """Without imports, which depend on the unit that each component lies in."""
    return {line for line in data.splitlines() if not line.startswith((b"from ", b"import "))}


def _digest(component: Component) -> str:
    return digest_code(component.source_code, component.requirements)

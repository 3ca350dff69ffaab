"""Reads an export of manifest format 1 or 2 in today's terms: as a backup to restore, and a working copy.

Each component becomes a unit of its own, with the files that the migration of a registry gives it.
"""

import re
import shlex
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...migrations import old_manifests, old_versions
from ...migrations.lone_units import convert
from ...migrations.old_manifests import Line
from ...registry.component import Component, Doubt, Pin, Suite
from ...registry.errors import ConflictError, InputError
from ...registry.snapshot import Revision, Snapshot
from ...registry.source.parsing import check_file
from ...registry.source.signatures import definition, kind_of, signature
from ...registry.store.store import Store
from ...registry.user_files import read_text
from ...registry.versions import major, number
from ..admission.numbering import as_member
from .backup import make_archive
from .layout import make_entry, make_record
from .lineage import load_lineage
from .manifest import Entry, Manifest, Pairs, catch_damage, name_package
from .nesting import Nesting
from .old_suites import join_tests, name_stored_tests, name_tests
from .site import Site
from .working_copy import Held, locate

# Besides the components' names, the generated files of these formats had no other words than these.
_GENERATED_WORDS = """
    __all__ __live__ __test__ _file _name _place str contextlib suppress with AttributeError TypeError
    False mark collect_ignore_glob
"""


class OldExport:
    def __init__(self, store: Store, folder: Path, pairs: Pairs) -> None:
        self._store, self._folder = store, folder
        with catch_damage(folder):
            lines = old_manifests.read_lines(folder, pairs)
        self._by_id = {each.version.id: each for each in lines}
        # After a merge, several lines may claim one file. The last is the one that the file agrees with.
        self._claims: dict[str, list[Line]] = {}
        for line in sorted(lines, key=lambda each: bool(each.version.source_code)):
            if line.digests:
                self._claims.setdefault(line.version.key, []).append(line)
        self._members = [claims[-1] for claims in self._claims.values()]
        self._written = {path for line in lines for path in line.digests}
        self._edited = old_manifests.list_edited(folder, lines)
        self._unstored: set[str] = set()
        for path in (path for path in sorted(self._edited) if path.endswith(".py")):
            check_file(read_text(folder / path), str(folder / path))

    def read_archive(self) -> tuple[list[Revision], set[str]]:
        """As `backup.read_archive`. An export that is no backup brings only components that are new here."""
        stored = {id_: found for id_, line in self._by_id.items() if (found := self._find_stored(line))}
        # A later version from a backup would leave behind the tests that only this registry has.
        ahead = {each.key for each in stored.values() if self._has_own_tests(each)}
        lines = [
            line
            for id_, line in self._by_id.items()
            if line.version.source_code
            and (
                id_ in stored
                or (line.archived and line.version.key not in ahead)
                or not self._store.taken(line.version.key)
            )
        ]
        ids = {line.version.id: uuid.uuid4().hex for line in lines}
        ids |= {id_: found.snapshot for id_, found in stored.items()}
        revisions, parents = [], {}
        for line in lines:
            revisions.append(self._make_revision(line, ids, parents.get(line.version.key, "")))
            parents[line.version.key] = ids[line.version.id]
        heads = {line.version.key: ids[line.version.id] for line in sorted(lines, key=lambda e: not e.yanked)}
        return revisions, set(heads.values())

    def read_site(self) -> Site:
        held = list(map(self._read_unit, self._claims.values()))
        # Of two namesakes, the later entry counts as the meaning of the bare name.
        entries = sorted((each.entries[0] for each in held), key=lambda entry: "." not in entry.key)
        archived = [line for line in self._by_id.values() if line.archived]
        archive = make_archive(self._store) if archived else {}
        manifest = Manifest("nested", name_package(self._folder), {}, tuple(entries), archive)
        site = Site(self._folder, manifest, held, set(self._written), self._list_generated())
        read = {place for each in held for place in each.old_places.values()}
        site.dropped = self._unstored | (self._edited - read)
        for line in (each for each in archived if each.version.source_code and not each.digests):
            if not (self._find_stored(line) or self._was_pruned(line)):
                site.obstacle = ConflictError(
                    f"{self._folder} is a backup with {line.version.id}, which this registry lacks.",
                    f"Nothing was written. Restore it with `toolcrib add {shlex.quote(str(self._folder))}`. "
                    "If that leaves it out, keep the backup: it can be added to a new registry.",
                )
        return site

    def _make_revision(self, line: Line, ids: dict[str, str], parent: str) -> Revision:
        """`ids` gives each version's snapshot. One that imports a version with none is never restored."""
        suites = tuple(each for each in line.version.suites if each.code)
        unit = convert(replace(line.version, suites=suites), self._find_pinned)
        node = definition(line.version.source_code, line.version.names[0])
        tests = tuple(
            Suite(
                unit.files[s["path"]].decode(),
                s["author"],
                path=s["path"],
                tests=s["tests"],
                lines=s["lines"],
            )
            for s in unit.suites
        )
        component = replace(self._describe(line), kind=kind_of(node), signature=signature(node), suites=tests)
        snapshot = Snapshot(
            line.version.unit,
            files=unit.files,
            imports={name: ids.get(each.id, "") for name, each in unit.imports.items()},
            test_imports={name: ids.get(each.id, "") for name, each in unit.test_imports.items()},
            members={component.key: as_member(component)},
            parent=parent,
            id=ids[line.version.id],
            **unit.facts,
        )
        return Revision(snapshot, (component,))

    def _read_unit(self, claims: Sequence[Line]) -> Held:
        store, line, suites = self._store, claims[-1], self._read_suites(claims)
        key, name = line.version.key, line.version.unit
        unit = convert(replace(line.version, suites=tuple(suites.values())), self._find_pinned)
        tests = {new["path"]: old for new, old in zip(unit.suites, suites, strict=True)}
        places = {path: f"tests/{path.partition('/')[2]}" for path in unit.files if "/support_" in path}
        places[unit.path] = line.path
        edited = [path for path, place in (places | tests).items() if place in self._edited]
        if not (line.version.source_code or unit.path in edited or store.taken(key)):
            self._refuse_missing(line)

        base = self._find_base(claims)
        start = store.units.snapshot(base.snapshot) if base else Snapshot(name, **unit.facts)
        snapshot, taken = join_tests(start, unit, edited)
        snapshot = replace(snapshot, requirements=line.version.requirements)
        places |= {new: tests[path] for path, new in taken.items()}
        edited = [path for path, place in places.items() if place in self._edited]
        if unit.path in edited:
            snapshot.files[unit.path] = self._read_edited_code(line)
        elif line.version.source_code and not (base and _digest(base) == line.code):
            snapshot.files[unit.path] = unit.files[unit.path]

        entry = self._make_entry(snapshot, claims)
        if unit.path in edited and not base:
            # The export's number stands for the code as it was.
            entry = replace(entry, version=str(number(entry.version).bump_patch()), reason="")
        history = load_lineage(store, name).list_marks(start) if base else ()
        # With no digests, an edited test is not taken for one that this user has typed.
        record = replace(make_record(snapshot), history=history, files=dict.fromkeys(snapshot.files, ""))
        held = Held(record, [entry], snapshot.files, edited, places)
        locate(store, held, Nesting(Manifest("flat", "")), snapshot.files)

        heirs = [e for e in store.history(key) if major(e) == number(entry.version).major and not e.yanked]
        if not edited and heirs and (self._was_pruned(line) or self._find_in_module(line)):
            # It goes on with the newest of its major. With no code, its line is written afresh.
            held.entries = [replace(entry, code="")]
            held.position = store.units.snapshot(heirs[-1].snapshot)
            held.lineage = load_lineage(store, heirs[-1].unit)
            known = name_stored_tests(held.position)
            self._unstored.update(old for new, old in tests.items() if name_tests([unit.files[new]]) - known)
        elif not held.lineage:
            # Its files cannot stay as they are, so the registry must have it first.
            held.position = None
            if store.taken(key):
                held.error = ConflictError(
                    f"{self._folder / line.path} has no ancestor in common with the stored {key}.",
                    "Move it out of the folder, and run this again. Or add the export to a new registry.",
                )
        return held

    def _refuse_missing(self, line: Line) -> None:
        """Nobody has the code of this member, so nothing that needs it can be stored."""
        for user in (each for each in self._members if (self._folder / each.path).exists()):
            if any(pin.name == line.version.key for pin in user.version.pins):
                problem = f"{self._folder / line.path} is missing, and {user.version.key} needs it."
                raise InputError(problem, "Restore it from version control.")

    def _make_entry(self, snapshot: Snapshot, claims: Sequence[Line]) -> Entry:
        """A teammate's doubts stay in the manifest, even about a version that is stored here."""
        line = claims[-1]
        entry = make_entry(snapshot, self._find_stored(line) or self._describe(line))
        theirs = [doubt for each in claims if each.code == line.code for doubt in self._describe(each).doubts]
        doubts = {doubt.topic: doubt for doubt in (*entry.doubts, *theirs)}
        return replace(entry, chosen=any(each.chosen for each in claims), doubts=tuple(doubts.values()))

    def _read_suites(self, claims: Sequence[Line]) -> dict[str, old_versions.Suite]:
        """By path in the folder. An edited file may use any member that it mentions."""
        suites = {}
        for line in claims:
            for path, suite in zip(line.suite_paths, line.version.suites, strict=True):
                if path in self._edited:
                    code = read_text(self._folder / path)
                    words = set(re.findall(r"\w+", code))
                    used = (e.version for e in self._members if words & {e.path[:-3], *e.version.names})
                    pins = tuple(old_versions.Pin(each.key, each.version, each.names) for each in used)
                    suites[path] = replace(suite, code=code, pins=pins)
                elif suite.code:
                    suites[path] = suite
        return suites

    def _read_edited_code(self, line: Line) -> bytes:
        units = {each.path[:-3]: self._place_version(each).unit for each in self._members}
        text = read_text(self._folder / line.path)
        return re.sub(r"(?<=\bfrom )\.(\w+)", lambda found: units.get(found[1], found[0]), text).encode()

    def _list_generated(self) -> dict[str, bytes]:
        """The files that list the members, each with all the words that toolcrib may have written there."""
        paths = {"__init__.py", "py.typed", "tests/__init__.py", "tests/conftest.py"}
        words = [_GENERATED_WORDS]
        for line in self._members:
            words += [line.path, line.version.module, *line.version.names]
            parts = line.version.module.split(".") if line.version.module else []
            paths |= {"/".join([*parts[:end], "__init__.py"]) for end in range(1, len(parts) + 1)}
        return dict.fromkeys(paths, " ".join(words).encode())

    def _describe(self, line: Line) -> Component:
        """The version as a component, less what only its code and its tests can tell."""
        version = line.version
        pins = (Pin(pin.name, (self._find_pinned(pin) or pin).version, pin.names) for pin in version.pins)
        return Component(
            version.names[0],
            "function",
            "",
            version.description,
            version.source_code,
            version.names,
            version.version,
            tuple(pins),
            version.requirements,
            model=line.model,
            request=line.request,
            reason=line.reason,
            yanked=line.yanked,
            doubts=tuple(Doubt(**vars(each)) for each in line.doubts),
            module=version.module,
            qualified="." in version.key,
            unit=version.unit,
            path=f"{version.unit}.py",
        )

    def _find_pinned(self, pin: old_versions.Pin) -> old_versions.Version | None:
        """Where a merge has dropped the pinned version, the package's own stands in."""
        line = self._by_id.get(pin.id) or self._claims.get(pin.name, [None])[-1]
        return self._place_version(line) if line else None

    def _place_version(self, line: Line) -> old_versions.Version:
        """The version, with the module that others must import it from."""
        found = self._find_in_module(line)
        return replace(line.version, import_name=found.import_name) if found else line.version

    def _find_in_module(self, line: Line) -> Component | None:
        """The stored version with its code, where the registry has that only as part of a module."""
        same = [each for each in self._store.history(line.version.key) if _digest(each) == line.code]
        return same[-1] if same and all(each.unit != line.version.unit for each in same) else None

    def _has_own_tests(self, stored: Component) -> bool:
        """Whether the export lacks a test of this stored version."""
        versions = (each.version for each in self._by_id.values() if each.version.key == stored.key)
        theirs = name_tests(suite.code.encode(errors="replace") for each in versions for suite in each.suites)
        return bool(name_stored_tests(self._store.units.snapshot(stored.snapshot)) - theirs)

    def _find_base(self, claims: Sequence[Line]) -> Component | None:
        """The stored version that the member's file is, or else the latest that it comes from."""
        line, codes = claims[-1], {code for each in claims for code in (each.code, *each.ancestors)}
        history = reversed(self._store.history(line.version.key))
        return max(
            (each for each in history if each.unit == line.version.unit and _digest(each) in codes),
            key=lambda each: (_digest(each) == line.code, each.id == line.version.id),
            default=None,
        )

    def _find_stored(self, line: Line) -> Component | None:
        """The stored version with its id and its code."""
        found = self._find_base([line])
        return found if found and (found.id, _digest(found)) == (line.version.id, line.code) else None

    def _was_pruned(self, line: Line) -> bool:
        return self._store.pruned(line.version.key).get(line.version.version) == self._describe(line).hash


def _digest(component: Component) -> str:
    return old_versions.digest_code(component.source_code, component.requirements)

"""Stores what an old export holds and the registry lacks. All of it is verified again."""

import re
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from posixpath import dirname

from ...migrations.old_manifests import Record
from ...migrations.old_packages import Package
from ...migrations.old_tests import list_tests
from ...migrations.old_versions import Pin
from ...registry.component import Author, Suite
from ...registry.errors import ConflictError
from ...registry.graph import dependencies_first
from ...registry.snapshot import Revision, Snapshot
from ...registry.store.store import Store
from ...registry.versions import number
from ..admission.changeset import Changeset, Edit
from ..admission.commit import apply
from ..admission.numbering import as_member
from ..admission.placing import latest
from ..events import Listener
from ..export.backup import restore
from ..export.old_exports import read_old_export
from ..export.old_holdings import Holdings, has_tests, list_support, read_doubts, read_lines
from ..export.trust import refuse_requirements
from ..results import Failure, Result, delivered
from ..verifier import Verifier
from .reading import Request


def add_old_export(store: Store, verifier: Verifier, request: Request, listener: Listener) -> Result:
    package = read_old_export(path := Path(request.source))
    if package.edits and not request.update:
        edited = path / min(min(package.edits.values()))
        raise ConflictError(
            f"{edited} was edited, so it is no longer the version that the export names.",
            "Pass --update to store the edit as the next version.",
        )
    return _Intake(store, verifier, package, request, listener).add()


class _Intake:
    """Unless the tests are `mine`, those that the manifest calls a user's are stored as the export's."""

    def __init__(
        self, store: Store, verifier: Verifier, package: Package, request: Request, listener: Listener
    ) -> None:
        self._store, self._verifier, self._request, self._listener = store, verifier, request, listener
        self._holdings = Holdings(store, package)

    def add(self) -> Result:
        """A version keeps the export's number if it can. Only with `update` is one numbered afresh."""
        holdings = self._holdings
        known = [each for each in holdings.records if holdings.find_stored(each)]
        lacking = [each for each in holdings.records if not holdings.find_stored(each)]
        obstacles = holdings.list_obstacles()
        afresh = [each for each in obstacles if holdings.is_current(each)]
        refusals = list(map(self._refuse_requirements, lacking))
        refusals += [self._refuse_afresh(each, obstacles[each]) for each in afresh]
        if failures := tuple(filter(None, refusals)):
            return Result(failures=failures)
        hint = "It stays in the backup, which you can add to another registry with --db."
        history = [each for each in obstacles if each.archived and each.place == "apart"]
        results = [Result(skipped=tuple(Failure(each.version.id, obstacles[each], hint) for each in history))]
        if numbered := [each for each in lacking if each not in obstacles]:
            results.append(self._restore(numbered))
        if afresh and results[-1].ok:
            self._holdings = Holdings(self._store, holdings.package)
            results.append(self._apply(partial(self._list_edits, afresh), self._request.retire))
        self._holdings = Holdings(self._store, holdings.package)
        results += map(self._add_tests, known)
        components = {each.id: each for result in reversed(results) for each in result.components}
        failures = tuple(each for result in results for each in result.failures)
        skipped = tuple(each for result in results for each in result.skipped)
        return Result(
            tuple(sorted(components.values(), key=lambda each: (each.key, number(each.version)))),
            failures,
            skipped,
        )

    def _refuse_requirements(self, record: Record) -> Failure | None:
        trusted = {text for each in self._holdings.history(record.version.key) for text in each.requirements}
        return refuse_requirements(
            record.version.id, record.version.requirements, trusted, self._request.requirements
        )

    def _refuse_afresh(self, record: Record, obstacle: str) -> Failure | None:
        id_, stored = record.version.id, latest(self._store, record.version.key)
        if not record.version.source_code:
            reason = f"{record.path} is missing or was edited, and this registry does not have its code."
            return Failure(id_, reason, "Restore the file, or add the folder itself with --update.")
        if stored and self._holdings.merge(record, stored) is None:
            reason = f"{record.path} cannot be merged with {stored.id}, which has changed here too."
            hint = "Move the file out of the folder, add and sync the folder, and make its change again."
            return Failure(id_, reason, hint)
        hint = "Pass --update to store it as the next version, or add it to another registry with --db."
        return None if self._request.update else Failure(id_, obstacle, hint)

    def _restore(self, records: Sequence[Record]) -> Result:
        """One that follows a stored version of its major is held to that one's tests too."""
        ids = {record: uuid.uuid4().hex for record in records}
        revisions, parents, candidates = [], {}, {}
        for record in records:
            component, last = self._holdings.describe(record), self._holdings.find_predecessor(record)
            unit = component.home[0]
            is_next = last and last.unit == unit and number(last.version) < number(component.version)
            base = self._store.units.snapshot(last.snapshot) if last and is_next else None
            snapshot = self._lay_out(record, base, ids)
            component = replace(component, unit=unit, path=component.home[1], suites=_list_suites(snapshot))
            members = {component.key: as_member(component)}
            snapshot = replace(
                snapshot, id=ids[record], parent=parents.get(unit, snapshot.parent), members=members
            )
            revisions.append(Revision(snapshot, (component,)))
            parents[unit] = snapshot.id
            stored = (each for each in self._holdings.history(component.key) if each.unit == unit)
            rivals = candidates.setdefault(unit, [(not e.yanked, number(e.version), "") for e in stored])
            rivals.append((not component.yanked, number(component.version), snapshot.id))
        heads = {max(rivals)[2] for rivals in candidates.values()} - {""}
        return restore(self._store, self._verifier, revisions, heads, self._listener)

    def _list_edits(self, records: Sequence[Record]) -> list[Edit]:
        """What stands on them in the folder follows them here, as it has run on their new code there."""
        holdings, edits, ordered = self._holdings, {}, {}
        for record in records:
            key, draft = record.version.key, replace(holdings.describe(record), yanked=False)
            if holdings.is_edited(record):
                # An edit is other code than the number that it replaces, and it is the user's.
                number_ = str(number(draft.version).bump_patch())
                draft = replace(draft, version=number_, model="", reason="", doubts=())
            stored = latest(self._store, key)
            base = self._store.units.snapshot(stored.snapshot) if stored else None
            snapshot = self._lay_out(record, base, {})
            if base and stored:
                # A pin that this registry has moved on does not go back.
                load, ours = self._store.units.snapshot, base.imports
                imports = {
                    unit: max(load(id_), load(ours.get(unit) or id_), key=lambda each: each.serial).id
                    for unit, id_ in snapshot.imports.items()
                }
                merged = holdings.merge(record, stored) or snapshot.files[stored.path]
                snapshot = snapshot.edit(files=snapshot.files | {stored.path: merged}, imports=imports)
            edits[snapshot.unit], ordered[key] = Edit(snapshot, (draft,), only_drafts=not stored), draft
        others = filter(
            None, (latest(self._store, key) for key in holdings.package.current if key not in ordered)
        )
        for each in dependencies_first(ordered | {each.key: each for each in others}, lenient=True):
            unit = each.home[0]
            if unit in edits:
                edits[unit] = edits.pop(unit)
            elif (head := self._store.units.head(unit)) and not edits.keys().isdisjoint(head.imports):
                edits[unit] = Edit(head.edit())
        return list(edits.values())

    def _add_tests(self, record: Record) -> Result:
        """Gives the registry the tests and the doubts that only the export has of a stored version."""
        holdings, units = self._holdings, self._store.units
        stored, new_tests = holdings.find_stored(record), holdings.list_new_tests(record)
        assert stored
        topics = {doubt.topic for doubt in stored.doubts}
        if stored.verification and (doubts := [d for d in read_doubts(record) if d.topic not in topics]):
            stored = self._store.record(stored.id, stored.verification, doubts=doubts)
        reused = Result((delivered(stored, "reused"),))
        if not new_tests and not (
            self._request.mine and any(suite.author == "export" for suite in stored.suites)
        ):
            return reused
        # The package's tests go to the version that a sync brings.
        owner = (holdings.is_current(record) and holdings.find_predecessor(record)) or stored

        def list_edits() -> list[Edit]:
            base, head = units.snapshot(self._store.get(owner.id).snapshot), units.head(owner.unit)
            snapshot = self._with_tests(base.edit(), record, {}, owner.import_name, new_tests)
            return [Edit(snapshot, is_branch=head is None or head.id != base.id)]

        return self._apply(list_edits, ())

    def _apply(self, list_edits: Callable[[], list[Edit]], retire: Sequence[str]) -> Result:
        def make() -> Changeset:
            return Changeset(tuple(list_edits()), update=True, retire=tuple(retire))

        return apply(self._store, self._verifier, make, self._listener)

    def _lay_out(self, record: Record, base: Snapshot | None, ids: Mapping[Record, str]) -> Snapshot:
        """The record's files, with the `base`'s tests. `ids` are of the snapshots stored together with it."""
        unit, name = self._holdings.convert(record), record.version.unit
        snapshot = base.edit() if base else Snapshot(name, (name,), authors={unit.path: "model"})
        snapshot = snapshot.edit(
            files=snapshot.files | {unit.path: unit.files[unit.path]},
            requirements=record.version.requirements,
            imports=self._link(record.version.pins, ids),
        )
        return self._with_tests(snapshot, record, ids, name, [suite["path"] for suite in unit.suites])

    def _with_tests(
        self,
        snapshot: Snapshot,
        record: Record,
        ids: Mapping[Record, str],
        import_name: str,
        paths: Collection[str],
    ) -> Snapshot:
        """A file takes the place of one that it only adds lines to. Otherwise it goes beside the others."""
        unit = self._holdings.convert(record)
        files, authors, test_paths = dict(snapshot.files), dict(snapshot.authors), set(snapshot.test_paths)
        for suite in unit.suites:
            path: str = suite["path"]
            data = re.sub(
                rb"\b(from|import) %s\b" % record.version.unit.encode(),
                rb"\1 " + import_name.encode(),
                unit.files[path],
            )
            author: Author = (
                "model" if suite["author"] == "model" else "user" if self._request.mine else "export"
            )
            beside = [
                each
                for each in snapshot.test_paths
                if dirname(each) == dirname(path) and each in snapshot.authors
            ]
            same = [each for each in beside if read_lines(snapshot.files[each]) <= read_lines(data)]
            authors |= {each: "user" for each in same if author == "user" and authors[each] == "export"}
            if path not in paths or has_tests([snapshot], unit, path):
                continue
            names = (path if n == 1 else f"{path[:-3]}_{n}.py" for n in count(1))
            place = next((each for each in same if authors[each] == author), "") or next(
                n for n in names if n not in files
            )
            files |= {name: unit.files[name] for name in list_support(unit, path)} | {place: data}
            authors[place] = author
            test_paths.add(place)
        pins = [pin for suite in record.version.suites for pin in suite.pins]
        links = self._link(sorted(pins, key=lambda pin: number(pin.version)), ids) | snapshot.test_imports
        links = {name: id_ for name, id_ in links.items() if name not in (snapshot.unit, *snapshot.imports)}
        return snapshot.edit(
            files=files, authors=authors, test_paths=tuple(sorted(test_paths)), test_imports=links
        )

    def _link(self, pins: Iterable[Pin], ids: Mapping[Record, str]) -> dict[str, str]:
        """A unit that is numbered afresh is left out, as `check` finds it in the changeset."""
        links = {}
        for target in map(self._holdings.find_target, pins):
            if stored := self._holdings.find_stored(target):
                links[stored.unit] = stored.snapshot
            elif target in ids:
                links[target.version.unit] = ids[target]
        return links


def _list_suites(snapshot: Snapshot) -> tuple[Suite, ...]:
    """In a unit of one component, every test is about that one."""
    suites = []
    for path in snapshot.test_paths:
        text, by_author = snapshot.text(path), {}
        for test in list_tests(snapshot.files[path]):
            by_author.setdefault(snapshot.author_of(f"{path}::{test}"), []).append(test)
        lines = ((1, text.count("\n") + 1),)
        suites += [
            Suite(text, author, path=path, tests=tuple(tests), lines=lines)
            for author, tests in by_author.items()
        ]
    return tuple(suites)

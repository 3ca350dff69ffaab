"""`add` of an export: takes in what its folder has and the registry lacks."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ...registry.component import DRAFT, Component
from ...registry.errors import ConflictError, InputError
from ...registry.requirements import merge_requirements
from ...registry.snapshot import Snapshot
from ...registry.source.parsing import check_file
from ...registry.store.store import Store
from ...registry.units.index import read_modules
from ...registry.units.merge import merge_files
from ..admission.changeset import Changeset, Edit
from ..admission.check import check
from ..admission.commit import apply, commit
from ..admission.placing import choose_unit, latest, refuse_clash
from ..admission.revising import RefusedError
from ..events import Listener
from ..export import backup, exporter, folders, trust
from ..export.layout import digest_source
from ..export.manifest import Entry, Manifest, name_top, read_manifest, report_damage
from ..export.nesting import list_imported
from ..export.old_exports import is_old_export
from ..export.working_copy import Held, as_snapshot, read_units
from ..results import Delivered, Failure, Result, delivered
from ..verifier import Verifier
from .new_files import adopt_new_files
from .reading import Request
from .takeover import take_over


def add_export(store: Store, verifier: Verifier, request: Request, listener: Listener) -> Result:
    """The source is an export's folder or its manifest. With `update`, the folder is synced afterwards."""
    path, update = Path(request.source), request.update
    folder = path if path.is_dir() else path.parent
    if is_old_export(path):
        from .from_old_export import add_old_export

        result = add_old_export(store, verifier, request, listener)
        if update and result.ok and path.is_dir():
            exporter.sync(store, verifier, folder)
        return result
    with folders.hold(folder, lock=update):
        folders.check_is_export(folder)
        manifest = read_manifest(folder)
        restored = _restore(store, verifier, folder, manifest, request, listener)
        if restored.failures and not restored.components:
            return restored
        intake = _Intake(store, verifier, folder, manifest, request)
        try:
            result = apply(store, verifier, intake.make_changeset, listener)
        except RefusedError as refusal:
            result = Result(failures=refusal.failures)
        is_stored = result.ok or bool(result.components)
        if is_stored and request.mine:
            result = replace(result, components=result.components + intake.claim_tests(listener))
        result = (
            intake.complete(restored, result)
            if is_stored
            else replace(result, components=restored.components)
        )
        return intake.refresh(result) if update and is_stored else result


def _restore(
    store: Store, verifier: Verifier, folder: Path, manifest: Manifest, request: Request, listener: Listener
) -> Result:
    try:
        revisions, heads = backup.read_archive(manifest.archive, mine=request.mine)
    except (ValueError, TypeError, KeyError, AttributeError, SyntaxError) as error:
        raise report_damage(folder, error) from None
    if not (missing := backup.pick_missing(store, revisions)):
        return Result()
    wanted = sorted({text for each in missing for text in each.snapshot.requirements})
    trusted = {
        text
        for each in missing
        if (head := store.units.head(each.snapshot.unit))
        for text in head.requirements
    }
    if refusal := trust.refuse_requirements(str(folder), wanted, trusted, request.requirements):
        return Result(failures=(refusal,))
    return backup.restore(store, verifier, missing, heads, listener)


class _Intake:
    """Turns a working copy into a changeset. Its units go by the names that the manifest gives them."""

    def __init__(
        self, store: Store, verifier: Verifier, folder: Path, manifest: Manifest, request: Request
    ) -> None:
        self._store, self._folder, self._request = store, folder, request
        self._verifier, self._written = verifier, manifest
        self._manifest, self._skipped = adopt_new_files(folder, manifest)
        self._units: dict[str, Held] = {}
        self._edits: dict[str, Edit] = {}

    def make_changeset(self) -> Changeset:
        update = self._request.update
        self._units, self._edits = read_units(self._store, self._folder, self._manifest), {}
        present = {name: held for name, held in self._units.items() if not held.is_gone}
        changed: set[str] = set()
        news = [held for held in present.values() if not held.position]
        if not update and (edited := [held for held in news if held.edited or not held.is_ahead]):
            path = (edited[0].edited or list(map(edited[0].record.place, edited[0].changed_paths)))[0]
            problem = f"{self._folder / path} was edited, and the registry does not have that."
            raise ConflictError(problem, "Pass --update to store the edit as the next version.")
        for name in _sort_units(present):
            held = present[name]
            head = held.lineage.head if held.lineage else None
            if head is None or held.position is None:
                self._check_files(held)
                self._edits[name] = self._continue_lone(held, self._make_edit(held, head))
                changed.update(held.record.tops)
            elif any(changed & list_imported(path, head.files[path]) for path in head.code_paths):
                # It is verified again, on the new versions of what it imports.
                snapshot = head.edit()
                drafts = tuple(self._list_drafts(held, snapshot, head))
                self._edits[name] = Edit(snapshot, drafts, allows_namesakes=True)
                changed.update(held.record.tops)
        return Changeset(tuple(self._edits.values()), update or bool(news), self._request.retire)

    def claim_tests(self, listener: Listener) -> tuple[Delivered, ...]:
        """Makes the export's tests that were stored earlier the user's. Each unit keeps its pins."""
        claimed = []
        for unit in (held.lineage.head.unit for held in self._units.values() if held.lineage):
            head = self._store.units.head(unit)
            if head and "export" in head.authors.values():
                changeset = Changeset((Edit(head.edit(authors=trust.claim_tests(head))),))
                claimed += commit(
                    self._store, check(self._store, self._verifier, changeset, listener)
                ).components
        return tuple(claimed)

    def complete(self, restored: Result, result: Result) -> Result:
        """The result, with the members that the registry had already."""
        found = {each.id: each for each in (*result.components, *restored.components)}
        for name, held in self._units.items():
            if name not in self._edits and held.position and held.position.serial:
                components = self._store.units.components(held.position)
                found |= {each.id: delivered(each, "reused") for each in components if each.id not in found}
        return Result(
            tuple(found.values()), restored.failures + result.failures, (*self._skipped, *result.skipped)
        )

    def refresh(self, result: Result) -> Result:
        """Syncs the folder. What was taken from it is now in its units' heads."""
        written = dict(self._written.units)
        for name, held in self._units.items():
            edit = self._edits.get(name)
            if edit and (not held.lineage or not held.position or held.position.id == edit.snapshot.parent):
                held.position = self._store.units.head(edit.snapshot.unit)
            elif held.is_gone:
                # It leaves the export. Of its tests, those that were edited stay as the user's own files.
                files = [path for path in held.record.files if held.record.place(path) not in held.edited]
                held.position, written[name] = None, replace(held.record, files=dict.fromkeys(files, ""))
        units = read_units(self._store, self._folder, self._manifest)
        for name, held in self._units.items():
            held.lineage = held.lineage or units[name].lineage
        site = exporter.make_site(
            self._folder, replace(self._written, units=written), list(self._units.values())
        )
        site.written = {
            each.record.place(path) for each in site.held if not each.is_gone for path in each.record.files
        }
        try:
            exporter.update(self._store, self._verifier, site)
        except InputError as error:
            failure = Failure(
                str(self._folder),
                f"Its code is stored, but it could not be synced. {error.message}",
                error.hint,
            )
            return replace(result, failures=(*result.failures, failure))
        return result

    def _check_files(self, held: Held) -> None:
        for path in held.changed_paths:
            file = self._folder / held.record.place(path)
            text = held.files.get(path, b"").decode(errors="replace")
            if marker := re.search(r"(?m)^<{7}( .*)?$", text):
                line = text.count("\n", 0, marker.start()) + 1
                raise InputError(
                    f"{file}, line {line}: a merge has left conflict markers.",
                    "Settle the conflict, and run this again.",
                )
            if path.endswith(".py") and (
                path in held.record.test_paths or held.record.place(path) in held.edited
            ):
                check_file(as_snapshot(held, "").text(path), str(file))
        if held.error:
            raise held.error

    def _make_edit(self, held: Held, head: Snapshot | None) -> Edit:
        top = next(iter(held.record.tops))
        snapshot = as_snapshot(held, head.unit if head else choose_unit(self._store, top))
        if refusal := trust.refuse_requirements(
            top, snapshot.requirements, head.requirements if head else (), self._request.requirements
        ):
            raise RefusedError(refusal)
        if head:
            snapshot = self._merge(held, head, snapshot)
        # What the user has typed into this folder is theirs. A file that git has merged has no digest.
        typed = [
            path
            for path, found in held.record.files.items()
            if found and held.record.place(path) in held.edited
        ]
        snapshot = replace(snapshot, authors=trust.assign_authors(snapshot, head, typed if head else ()))
        imported = held.list_imported()
        links = {}
        for other in (
            other
            for other in self._units.values()
            if other is not held and imported.intersection(other.record.tops)
        ):
            if other.lineage and other.position and other.position.serial:
                old = snapshot.imports.get(other.position.unit)
                if not old or self._store.units.snapshot(old).serial < other.position.serial:
                    links[other.position.unit] = other.position.id
        snapshot = replace(
            snapshot,
            authors=trust.claim_tests(snapshot) if self._request.mine else snapshot.authors,
            imports=snapshot.imports | links,
            requirements=merge_requirements(
                self._request.requirements if held.edited else (), snapshot.requirements
            ),
        )
        drafts = tuple(self._list_drafts(held, snapshot, head))
        is_as_listed = not head and not held.edited and len(drafts) == len(held.entries)
        return Edit(snapshot, drafts, only_drafts=is_as_listed, allows_namesakes=True)

    def _continue_lone(self, held: Held, edit: Edit) -> Edit:
        """Lone components that move into the unit with other code must pass their old tests."""
        codes = {entry.key: entry.code for entry in held.entries}
        holders = filter(None, (latest(self._store, each.key) for each in edit.drafts if each.key in codes))
        moving = (old for old in holders if old.unit != edit.snapshot.unit and self._is_lone(old))
        if not (olds := [old for old in moving if digest_source(old) != codes[old.key]]):
            return edit
        if not self._request.update:
            raise refuse_clash(olds)
        staged = {each.snapshot.unit: each.snapshot for each in self._edits.values()}
        moved = take_over(self._store, self._verifier, edit, olds, staged, self._request.retire)
        return replace(moved, drafts=edit.drafts)

    def _is_lone(self, component: Component) -> bool:
        return not self._store.units.snapshot(component.snapshot).module

    def _merge(self, held: Held, head: Snapshot, theirs: Snapshot) -> Snapshot:
        files, conflicts = merge_files(held.base, head.files, theirs.files)
        shared = held.lineage.find_shared(held.record.history) if held.lineage else []
        if conflicts and shared and shared[0].serial > head.serial:
            # The edit mends the very lines that were yanked.
            files = theirs.files
        elif conflicts:
            raise RefusedError(
                Failure(
                    str(self._folder / held.record.place(conflicts[0])),
                    "Nothing was stored: the registry has a newer change of the same lines.",
                    f"`toolcrib sync {shlex.quote(str(self._folder))} --force` brings the registry's "
                    "version, and keeps yours beside it as NAME.orig. Then make your edit again.",
                )
            )
        is_renamed = not any(name_top(path) in head.tops for path in files)
        return head.edit(
            files=files,
            tops=theirs.tops if is_renamed else head.tops,
            module=theirs.module if is_renamed else head.module,
            test_paths=tuple(sorted({*head.test_paths, *theirs.test_paths}.intersection(files))),
            data_paths=tuple(sorted({*head.data_paths, *theirs.data_paths}.intersection(files))),
            authors=theirs.authors,
            requirements=merge_requirements(theirs.requirements, head.requirements),
        )

    def _list_drafts(self, held: Held, snapshot: Snapshot, head: Snapshot | None) -> Iterator[Component]:
        """What the manifest says of the definitions that are new to the registry, with their numbers."""
        modules = read_modules(snapshot)
        members = {(each.path, each.names[0]): each.key for each in head.members.values()} if head else {}
        strays = [entry for other in self._units.values() if other.is_gone for entry in other.entries]
        for entry in (*held.entries, *strays):
            name = entry.names[0]
            homes = [path for path, module in modules.items() if name in module.defined]
            path = entry.path if entry.path in homes else homes[0] if homes and entry in strays else ""
            key = members.get((path, name)) or (
                path and self._choose_key(entry, snapshot, is_stray=entry in strays)
            )
            if key and not ((path, name) in members and entry.key in held.known):
                yield Component(
                    name,
                    "function",
                    "",
                    entry.description,
                    "",
                    entry.names,
                    version=DRAFT if entry.key in held.known else entry.version,
                    requirements=tuple(text for text in entry.requirements if text in snapshot.requirements),
                    model=entry.model,
                    reason=entry.reason,
                    doubts=entry.doubts,
                    module=key.rpartition(".")[0] or entry.module,
                    qualified="." in key,
                    unit=snapshot.unit,
                    path=path,
                )

    def _choose_key(self, entry: Entry, snapshot: Snapshot, *, is_stray: bool) -> str:
        """Its own, unless another component has it here. One that was alone in its file may move."""
        for key in dict.fromkeys([entry.key, f"{entry.module}.{entry.names[0]}".lstrip(".")]):
            holder = latest(self._store, key)
            if holder is None or holder.unit == snapshot.unit or is_stray:
                return key
            is_same_module = bool(entry.module) and holder.module == entry.module
            codes = map(digest_source, self._store.history(key))
            if self._is_lone(holder) and (is_same_module or entry.code in codes):
                return key
            if holder.module == entry.module or not entry.module:
                reason = f"This registry has other code as {holder.id}, with no ancestor in common."
                hint = "Rename it in the folder, or add the export to another registry with --db."
                raise RefusedError(Failure(f"{entry.key}@{entry.version}", reason, hint))
        return ""


def _sort_units(units: dict[str, Held]) -> list[str]:
    """Each after those that its code imports."""
    owners = {top: name for name, held in units.items() for top in held.record.tops}
    needs = {}
    for name, held in units.items():
        tops = {
            top for path in as_snapshot(held, "").code_paths for top in list_imported(path, held.files[path])
        }
        needs[name] = sorted({owners[top] for top in tops if top in owners} - {name})
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        raise InputError(
            f"These modules import each other: {', '.join(error.args[1][1:])}.",
            "Move what they share into one of them.",
        ) from None

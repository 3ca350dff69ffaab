"""Turns the units that an export's folder holds into a changeset."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from ...registry.component import DRAFT, Component
from ...registry.errors import ConflictError, InputError
from ...registry.requirements import merge_requirements
from ...registry.snapshot import Snapshot
from ...registry.source.parsing import check_file
from ...registry.store.store import Store
from ...registry.units.index import read_modules
from ...registry.units.merge import merge_files
from ..admission.changeset import Changeset, Edit
from ..admission.placing import choose_unit, latest, refuse_clash
from ..admission.revising import RefusedError
from ..export import trust
from ..export.layout import digest_source
from ..export.manifest import Entry, name_top
from ..export.nesting import list_imported
from ..export.site import Site
from ..export.working_copy import Held
from ..results import Failure
from ..verifier import Verifier
from .reading import Request
from .takeover import take_over


class Intake:
    """`site` and `edits` are those of the last changeset that it made."""

    site: Site
    edits: dict[Held, Edit]

    def __init__(self, store: Store, verifier: Verifier, request: Request) -> None:
        self._store, self._verifier, self._request = store, verifier, request

    def make_changeset(self, site: Site) -> Changeset:
        self.site, self.edits = site, {}
        present = [held for held in site.held if not held.is_gone]
        news = [held for held in present if not held.position]
        for held in news:
            if not self._request.update and (held.edited or held.is_stale):
                path = site.folder / held.list_unstored()[0]
                problem = f"{path} was edited, and the registry does not have that."
                raise ConflictError(problem, "Pass --update to store the edit as the next version.")
        changed: set[str] = set()
        for held in _sort_units(present):
            head = held.lineage.head if held.lineage else None
            if head is None or held.position is None:
                self._check_files(held)
                if head and (successor := self._find_successor(head)):
                    raise RefusedError(self._explain_moved(held, successor))
                self.edits[held] = self._continue_lone(held, self._make_edit(held, head))
            elif changed & _list_needs(head) and not self._find_successor(head):
                # It is verified again, on the new versions of what it imports.
                drafts = tuple(self._list_drafts(held, head, head))
                self.edits[held] = Edit(head.edit(), drafts, allows_namesakes=True)
            changed.update(held.record.tops if held in self.edits else ())
        return Changeset(tuple(self.edits.values()), self._request.update or bool(news), self._request.retire)

    def _check_files(self, held: Held) -> None:
        for path in held.changed_paths:
            file = self.site.folder / held.place(path)
            text = held.files.get(path, b"").decode(errors="replace")
            if marker := re.search(r"(?m)^<{7}( .*)?$", text):
                line = text.count("\n", 0, marker.start()) + 1
                problem = f"{file}, line {line}: a merge has left conflict markers."
                raise InputError(problem, "Settle the conflict, and run this again.")
            if path.endswith(".py") and path in (*held.record.test_paths, *held.edited):
                check_file(held.as_snapshot("").text(path), str(file))
        if held.error:
            raise held.error

    def _find_successor(self, head: Snapshot) -> Component | None:
        """The version that continues a lone unit in another file. A change of the unit would undo it."""
        newest = (self._store.find(key) for key in head.members if not head.module)
        return next((each for each in newest if each and each.unit != head.unit), None)

    def _explain_moved(self, held: Held, successor: Component) -> Failure:
        reason = f"Nothing was stored: in this registry, {successor.id} is now part of {successor.path}."
        return Failure(str(self.site.folder / held.list_unstored()[0]), reason, self._advise_force())

    def _advise_force(self) -> str:
        return (
            f"`toolcrib sync {self.site.spelt} --force` brings the registry's version, and keeps yours "
            "beside it as NAME.orig. Then make your edit again."
        )

    def _make_edit(self, held: Held, head: Snapshot | None) -> Edit:
        given = self._request.requirements
        snapshot = held.as_snapshot(head.unit if head else choose_unit(self._store, held.top))
        trusted = head.requirements if head else ()
        if refusal := trust.refuse_requirements(held.top, snapshot.requirements, trusted, given):
            raise RefusedError(refusal)
        if head:
            snapshot = self._merge(held, head, snapshot)
        # What the user has typed into this folder is theirs. A file that git has merged has no digest.
        typed = [path for path in held.edited if head and held.record.files[path]]
        snapshot = replace(snapshot, authors=trust.assign_authors(snapshot, head, typed))
        snapshot = replace(
            snapshot,
            authors=trust.claim_tests(snapshot) if self._request.mine else snapshot.authors,
            imports=self._link(held, snapshot),
            requirements=merge_requirements(given if held.edited else (), snapshot.requirements),
        )
        drafts = tuple(self._list_drafts(held, snapshot, head))
        is_as_listed = not head and not held.edited and len(drafts) == len(held.entries)
        return Edit(snapshot, drafts, only_drafts=is_as_listed, allows_namesakes=True)

    def _link(self, held: Held, snapshot: Snapshot) -> dict[str, str]:
        """Its imports, raised to the stored snapshots that it has run on in the folder."""
        links, imported = dict(snapshot.imports), held.list_imported()
        for other in self.site.held:
            found = other.position
            if other is not held and found and found.serial and imported.intersection(other.record.tops):
                old = links.get(found.unit)
                if not old or self._store.units.snapshot(old).serial < found.serial:
                    links[found.unit] = found.id
        return links

    def _continue_lone(self, held: Held, edit: Edit) -> Edit:
        """Lone components that move into the unit with other code must pass their old tests."""
        codes = {entry.key: entry.code for entry in held.entries}
        holders = filter(None, (latest(self._store, each.key) for each in edit.drafts if each.key in codes))
        moving = (old for old in holders if old.unit != edit.snapshot.unit and self._is_lone(old))
        if not (olds := [old for old in moving if digest_source(old) != codes[old.key]]):
            return edit
        if not self._request.update:
            raise refuse_clash(olds)
        staged = {each.snapshot.unit: each.snapshot for each in self.edits.values()}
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
            reason = "Nothing was stored: the registry has a newer change of the same lines."
            file = self.site.folder / held.place(conflicts[0])
            raise RefusedError(Failure(str(file), reason, self._advise_force()))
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
        strays = [entry for other in self.site.held if other.is_gone for entry in other.entries]
        for entry in (*held.entries, *strays):
            name, is_stray = entry.names[0], entry in strays
            homes = [path for path, module in modules.items() if name in module.defined]
            path = entry.path if entry.path in homes else homes[0] if homes and is_stray else ""
            if not path or ((path, name) in members and entry.key in held.known):
                continue
            if key := members.get((path, name)) or self._choose_key(entry, snapshot, is_stray=is_stray):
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
                raise RefusedError(Failure(entry.id, reason, hint))
        return ""


def _list_needs(snapshot: Snapshot) -> set[str]:
    """The top-level modules that its code imports."""
    return {top for path in snapshot.code_paths for top in list_imported(path, snapshot.files[path])}


def _sort_units(units: Sequence[Held]) -> list[Held]:
    """Each after those that its code imports."""
    owners = {top: held for held in units for top in held.record.tops}
    needs = {held: sorted(_list_needs(held.as_snapshot("")) - {*held.record.tops}) for held in units}
    graph = {held: [owners[top] for top in tops if top in owners] for held, tops in needs.items()}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        problem = f"These modules import each other: {', '.join(held.top for held in error.args[1][1:])}."
        raise InputError(problem, "Move what they share into one of them.") from None

"""Turns incoming files into an edit: a new unit, the next snapshot of a stored one, or a splice into it."""

from collections.abc import Collection
from dataclasses import replace

from ...registry.requirements import merge_requirements
from ...registry.snapshot import Snapshot
from ...registry.source import syntax
from ...registry.store.store import Store
from ...registry.units.merge import is_same
from ...registry.units.splice import splice
from ...registry.units.test_files import add_tests
from ..admission.changeset import Edit
from ..admission.placing import choose_unit, list_groups
from ..results import Failure
from ..verifier import Verifier
from .binding import Binder
from .copies import list_copies, merge_with_head, record_copy
from .inputs import read_code
from .reading import Incoming, Request
from .takeover import take_over
from .targets import find_target


class Editor:
    """`staged` are the units that come before this one in the changeset. `notes` are for the user."""

    def __init__(
        self,
        store: Store,
        verifier: Verifier,
        request: Request,
        incoming: Incoming,
        staged: dict[str, Snapshot],
    ) -> None:
        self._store, self._verifier, self._staged = store, verifier, staged
        self._request, self._incoming = request, incoming
        self._chosen_module = "" if incoming.is_sibling else request.module
        self._target = target = find_target(store, request, incoming)
        earlier = [each for old in (*target.takes, target.head) if old for each in old.requirements]
        self._requirements = merge_requirements(request.requirements, earlier)
        tops = {top for each in (*staged.values(), incoming.snapshot) for top in each.tops}
        root = None if incoming.is_text else incoming.found.root
        self._binder = Binder(store, tops | verifier.provided_modules(self._requirements), root)
        self.notes: list[Failure] = []

    def make_edit(self) -> Edit:
        """Raises RefusedError if a component that it takes over fails its old tests."""
        request, target = self._request, self._target
        snapshot = self._binder.bind_code(self._incoming.snapshot)
        edit = (
            self._splice(snapshot, target.head)
            if target.head and target.splice_into
            else self._replace(snapshot)
        )
        snapshot = edit.snapshot.edit(requirements=self._requirements)
        if request.update:
            # It is linked afresh, to the newest of what it imports.
            snapshot = snapshot.edit(imports={}, test_imports={})
        is_apart = (
            self._chosen_module or target.has_stranger or self._incoming.is_sibling or snapshot.code_paths[1:]
        )
        allows_namesakes = bool(is_apart or (target.head and request.update))
        edit = replace(edit, snapshot=self._add_loose_tests(snapshot), allows_namesakes=allows_namesakes)
        if not target.takes:
            return edit
        retire = request.retire if request.update else None
        return take_over(self._store, self._verifier, edit, target.takes, self._staged, retire)

    def _replace(self, snapshot: Snapshot) -> Edit:
        """The files as a new unit, or as the next snapshot of theirs."""
        head, found, brought = self._target.head, self._incoming.found, list(snapshot.files)
        if not found.is_folder and (path := f"{snapshot.tops[0]}.py") in snapshot.files:
            snapshot = self._binder.bind_tests(snapshot, path, snapshot.test_paths, self._request.author)
        unit = head.unit if head else choose_unit(self._store, snapshot.module or snapshot.tops[0])
        copy, lost = (None, []) if self._incoming.is_text else record_copy(self._store, found, snapshot, unit)
        snapshot = self._merge(snapshot, head, lost) if head else self._name(self._catch_up(snapshot), unit)
        return Edit(self._sign(snapshot, brought), copy=copy)

    def _catch_up(self, snapshot: Snapshot) -> Snapshot:
        """Files that were added one by one, and now become one unit, keep what was stored for them since."""
        taken = {each.unit for each in self._target.takes}
        for copy, head in list_copies(self._store, self._incoming.found.root, snapshot.tops):
            if head.unit in taken:
                merged = merge_with_head(snapshot, head, copy.files, (), copy).files
                snapshot = replace(snapshot, files={p: merged.get(p, d) for p, d in snapshot.files.items()})
        return snapshot

    def _name(self, snapshot: Snapshot, unit: str) -> Snapshot:
        """A new unit's module is named after its file, unless another unit goes on under that name."""
        wanted = snapshot.module
        is_heir = any(each.unit == wanted for each in self._target.takes)
        if self._chosen_module or is_heir or wanted in ("", unit):
            return replace(snapshot, unit=unit)
        reason = f"Another file was added as the module {wanted}, so this one is the module {unit}."
        hint = f"If it is a newer copy of that file, pass --module {wanted} --update."
        self.notes.append(Failure(wanted, reason, hint if self._target.has_stranger else ""))
        return replace(snapshot, unit=unit, module=unit)

    def _merge(self, snapshot: Snapshot, head: Snapshot, lost: list[str]) -> Snapshot:
        found, copy = self._incoming.found, self._target.copy
        base = copy.files if copy else self._target.base or head.files
        if found.is_folder:
            lost = [
                *lost,
                *(path for path in base if head.is_inside(path) and not (found.root / path).exists()),
            ]
        merged = merge_with_head(snapshot, head, base, lost, copy)
        reason = "The stored file has newer changes, which this one lacks. They were kept."
        behind = (path for path, data in snapshot.files.items() if not is_same(merged.files.get(path), data))
        self.notes += [Failure(path, reason) for path in behind]
        return merged

    def _splice(self, snapshot: Snapshot, head: Snapshot) -> Edit:
        """The definitions of one file, in the place of their namesakes in a stored one."""
        path, [own] = self._target.splice_into, snapshot.code_paths
        names = [name for _, group in list_groups(snapshot, None) for name in group]
        olds = [
            each for each in self._store.units.components(head) if each.path == path and each.name in names
        ]
        old_source = "\n\n".join(each.source_code for each in olds)
        text = splice(head.text(path), snapshot.text(own), names, old_source, local=head.tops)
        beside = {name: data for name, data in snapshot.files.items() if name != own}
        tests = [name for name in snapshot.test_paths if name != own]
        merged = head.with_text(path, text)
        merged = merged.edit(
            files=merged.files | beside, test_paths=tuple(sorted({*head.test_paths, *tests}))
        )
        merged = self._binder.bind_tests(merged, path, tests, self._request.author, snapshot.tops[0])
        return Edit(self._sign(merged, beside))

    def _add_loose_tests(self, snapshot: Snapshot) -> Snapshot:
        """Gives a file to tests that came as text, or to the assertions of a module with no other tests."""
        incoming, author = self._incoming, self._request.author
        tests = None if incoming.is_sibling else self._request.tests
        path = self._target.splice_into or incoming.snapshot.code_paths[0]
        if isinstance(tests, str):
            text = read_code(tests, "tests")[0]
            syntax.check_file(text, "tests")
            return add_tests(
                snapshot, path, self._binder.read_suite(snapshot, path, text, author), snapshot.tops
            )
        if tests is None and not snapshot.test_paths and not incoming.found.is_folder:
            return self._binder.add_inner_checks(snapshot, path, author)
        return snapshot

    def _sign(self, snapshot: Snapshot, paths: Collection[str]) -> Snapshot:
        """Records who wrote the tests in these files. A model's single tests stay the model's."""
        author = self._request.author
        kept = {
            test: by
            for test, by in snapshot.authors.items()
            if test.partition("::")[0] not in paths or (by == "model" and "::" in test)
        }
        signed = [path for path in paths if path.endswith(".py") and author != "user"]
        return snapshot.edit(authors=kept | dict.fromkeys(signed, author))

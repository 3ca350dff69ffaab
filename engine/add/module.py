"""`add`: a user's file or package is stored as it is, with its tests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...registry.component import Author, check_module
from ...registry.errors import InputError
from ...registry.naming import module_name
from ...registry.snapshot import Snapshot
from ...registry.source import syntax
from ...registry.units.splice import splice
from ...registry.units.test_files import add_tests
from ..admission.changeset import Changeset, Edit
from ..admission.commit import apply
from ..admission.linking import merge_requirements
from ..admission.placing import choose_unit, list_groups
from ..results import Failure, Result
from . import layout
from .binding import Binder
from .collecting import Found, collect_code, collect_tests
from .git_ignore import ignored_file
from .inputs import Text, read_code
from .takeover import take_over
from .targets import Target, find_target, merge_with_head, record_copy

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..events import Listener
    from ..verifier import Verifier


def add(
    store: Store,
    verifier: Verifier,
    source: Text,
    *,
    tests: Text | None = None,
    update: bool = False,
    retire: Sequence[str] = (),
    requirements: Sequence[str] = (),
    author: Author = "user",
    module: str = "",
    mine: bool = False,
    listener: Listener = lambda event: None,
) -> Result:
    """Stores the files, and a component for each public definition with what its tests show of it."""
    retire = (retire,) if isinstance(retire, str) else tuple(retire)
    requirements = [requirements] if isinstance(requirements, str) else requirements
    if not isinstance(source, str) and _is_export(Path(source)):
        from .from_export import add_export

        if tests is not None or module:
            message = f"{source} is taken for an export, which brings its own tests and modules."
            raise InputError(message, "Name a Python file, or leave out --tests and --module.")
        return add_export(
            store,
            verifier,
            Path(source),
            listener,
            requirements=requirements,
            update=update,
            retire=retire,
            mine=mine,
        )
    if retire and not update:
        raise InputError("--retire applies to an update.", "Pass --update too.")
    if module:
        check_module(module)
    verifier.warm(merge_requirements(requirements, ()))
    adding = _Adding(store, verifier, source, tests, requirements, author, module, retire if update else None)
    try:
        result = apply(store, verifier, adding.make_changeset, listener)
    except _RefusedError as refusal:
        return Result(failures=(refusal.failure,))
    files = tuple(adding.files) if result.components else ()
    return replace(
        result,
        failures=(*result.failures, *adding.unreadable),
        skipped=(*result.skipped, *adding.notes),
        files=files,
    )


class _RefusedError(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class _Adding:
    """`retire` is None unless it is an update. `files` are those that are taken from the disk."""

    def __init__(
        self,
        store: Store,
        verifier: Verifier,
        source: Text,
        tests: Text | None,
        requirements: Sequence[str],
        author: Author,
        module: str,
        retire: tuple[str, ...] | None,
    ) -> None:
        self._store, self._verifier = store, verifier
        self._source, self._tests, self._requirements = source, tests, requirements
        self._author: Author = author
        self._module, self._retire = module, retire
        self.notes: list[Failure] = []
        self.unreadable: list[Failure] = []
        self.files: list[str] = []

    def make_changeset(self) -> Changeset:
        self.notes, self.unreadable, self.files = [], [], []
        edits: dict[str, Edit] = {}
        units = [None] if isinstance(self._source, str) else collect_code(Path(self._source))
        tops = {top for found in units if found for top in found.tops}
        for found in units:
            edit = self._make_edit(found, tops, edits, is_named=found is units[-1])
            edits[edit.snapshot.unit] = edit
        must_pass = self._author == "model"
        return Changeset(tuple(edits.values()), self._retire is not None, self._retire or (), must_pass)

    def _make_edit(
        self, found: Found | None, tops: set[str], earlier: dict[str, Edit], *, is_named: bool
    ) -> Edit:
        """`is_named` tells the source itself from a module beside it that it imports."""
        store, chosen = self._store, self._module if is_named else ""
        given = self._verifier.provided_modules(merge_requirements(self._requirements, ()))
        snapshot = self._read(found, tops, Binder(store, given), is_named=is_named)
        snapshot = replace(snapshot, module=chosen or (snapshot.tops[0] if found else ""))
        target = find_target(store, snapshot, found, is_chosen=bool(chosen), update=self._retire is not None)
        before = (
            target.head.requirements if target.head else [r for old in target.takes for r in old.requirements]
        )
        requirements = merge_requirements(self._requirements, before)
        binder = Binder(
            store, {*self._verifier.provided_modules(requirements), *tops}, found.root if found else None
        )
        snapshot = binder.bind_code(snapshot)
        edit = (
            self._splice(snapshot, target, binder)
            if target.splice_into
            else self._replace(snapshot, target, binder, found, chosen)
        )
        snapshot = edit.snapshot.edit(requirements=requirements)
        if self._retire is not None:
            # An update is verified with the newest of what it imports.
            snapshot = snapshot.edit(imports={}, test_imports={})
        path = target.splice_into or snapshot.code_paths[0]
        if isinstance(self._tests, str) and is_named:
            text = read_code(self._tests, "tests")[0]
            syntax.check_file(text, "tests")
            snapshot = add_tests(
                snapshot, path, binder.read_suite(snapshot, path, text, self._author), snapshot.tops
            )
        elif self._tests is None and not snapshot.test_paths and not (found and found.is_folder):
            snapshot = binder.add_inner_checks(snapshot, path, self._author)
        is_apart = bool(chosen or target.stranger or not is_named or len(snapshot.code_paths) > 1)
        edit = replace(
            edit,
            snapshot=snapshot,
            allows_namesakes=is_apart or bool(target.head and self._retire is not None),
        )
        if not target.takes:
            return edit
        staged = {unit: each.snapshot for unit, each in earlier.items()}
        taken = take_over(store, self._verifier, edit, target.takes, staged, self._retire)
        if isinstance(taken, Failure):
            raise _RefusedError(taken)
        return taken

    def _read(self, found: Found | None, tops: set[str], binder: Binder, *, is_named: bool) -> Snapshot:
        source = self._source
        on_disk = found or Found(Path.cwd(), ("source",))
        text = ""
        if found is None:
            text = read_code(source, "source")[0]
            syntax.check_file(text, "source")
            draft = Snapshot("", ("source",), {"source.py": text.encode(errors="surrogatepass")})
            names = [names[0] for _, names in list_groups(draft, None)]
            on_disk.tops = (self._module.replace(".", "_") or module_name(names[-1] if names else "source"),)

        def is_unit(top: str) -> bool:
            return top not in on_disk.tops and (top in tops or bool(top and self._store.units.named(top)))

        if is_named and not isinstance(self._tests, str) and (self._tests is not None or on_disk.is_folder):
            collect_tests(on_disk, Path(self._tests or source), is_unit, is_source=self._tests is None)
        snapshot = on_disk.read()
        snapshot = snapshot if found else snapshot.with_text(f"{on_disk.tops[0]}.py", binder.bind_names(text))
        self.files += map(layout.shown, on_disk.places.values())
        self.notes += [ignored_file(layout.shown(path)) for path in sorted(on_disk.ignored)]
        for path in snapshot.code_paths:
            try:
                syntax.check_file(snapshot.text(path), layout.shown(on_disk.places.get(path, Path(path))))
            except InputError as error:
                self.unreadable.append(Failure(path, error.message, error.hint))
        if is_named and not list_groups(snapshot, None):
            raise self._refuse_empty()
        return snapshot

    def _replace(
        self, snapshot: Snapshot, target: Target, binder: Binder, found: Found | None, chosen: str
    ) -> Edit:
        """The files as a new unit, or as the next snapshot of theirs."""
        head, brought = target.head, list(snapshot.files)
        modules = [path for path in snapshot.code_paths if path.removesuffix(".py") in snapshot.tops[:1]]
        if modules and not (found and found.is_folder):
            snapshot = binder.bind_tests(snapshot, modules[0], snapshot.test_paths, self._author)
        unit = head.unit if head else choose_unit(self._store, snapshot.module or snapshot.tops[0])
        copy, gone = record_copy(self._store, found, snapshot, unit) if found else (None, [])
        if head:
            base = head.files if target.base is None else target.base
            gone += [
                path
                for path in base
                if found and found.is_folder and head.is_inside(path) and not (found.root / path).exists()
            ]
            merged = merge_with_head(snapshot, head, base, gone)
            for path in (path for path in brought if merged.files.get(path) != snapshot.files[path]):
                self.notes.append(
                    Failure(path, "The stored file has changes that this one lacks. They were kept.")
                )
            snapshot = merged
        else:
            snapshot = replace(snapshot, unit=unit, module=chosen or (snapshot.module and unit))
        if target.stranger and unit != snapshot.tops[0]:
            reason = f"The module {target.stranger} is another project's, so this is the module {unit}."
            self.notes.append(
                Failure(
                    target.stranger, reason, f"To update that one, pass --module {target.stranger} --update."
                )
            )
        return Edit(self._sign(snapshot, brought), copy=copy)

    def _splice(self, snapshot: Snapshot, target: Target, binder: Binder) -> Edit:
        """The definitions of one file, in the place of their namesakes in a stored one."""
        head, path, [own] = target.head or snapshot, target.splice_into, snapshot.code_paths
        names = [name for _, group in list_groups(snapshot, None) for name in group]
        olds = [
            each.source_code
            for each in self._store.units.components(head)
            if each.path == path and each.name in names
        ]
        text = splice(head.text(path), snapshot.text(own), names, "\n\n".join(olds), local=head.tops)
        beside = {name: data for name, data in snapshot.files.items() if name != own}
        tests = [name for name in snapshot.test_paths if name != own]
        merged = head.with_text(path, text)
        merged = merged.edit(
            files=merged.files | beside, test_paths=tuple(sorted({*head.test_paths, *tests}))
        )
        return Edit(
            self._sign(binder.bind_tests(merged, path, tests, self._author, snapshot.tops[0]), list(beside))
        )

    def _sign(self, snapshot: Snapshot, paths: Sequence[str]) -> Snapshot:
        """Records who wrote the tests in the files that were brought."""
        kept = {
            test: author
            for test, author in snapshot.authors.items()
            if test.partition("::")[0] not in paths or (author == "model" and "::" in test)
        }
        signed = [path for path in paths if path.endswith(".py") and self._author != "user"]
        return snapshot.edit(authors=kept | dict.fromkeys(signed, self._author))

    def _refuse_empty(self) -> InputError:
        source = self._source
        for failure in self.unreadable:
            return InputError(failure.reason, failure.hint)
        hint = "Check that it is the right file."
        if isinstance(source, str) and source.strip().endswith(".py"):
            hint = "A str is taken as code: pass a Path."
        elif not isinstance(source, str) and Path(source).name == "__init__.py":
            hint = "To add the whole package, name its folder."
        return InputError(
            f"{'source' if isinstance(source, str) else source} has no public function, class or constant.",
            hint,
        )


def _is_export(path: Path) -> bool:
    return layout.is_export(path) if path.is_dir() else path.suffix in (".json", ".toml")

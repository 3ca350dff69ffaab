"""Moves stored components into the file that now defines them, with their numbers and their old tests."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...registry.compatibility.changes import Change
from ...registry.component import DRAFT, Component
from ...registry.errors import ConflictError
from ...registry.snapshot import Snapshot, module_of
from ...registry.source.rewrite import fingerprint
from ...registry.store.store import Store
from ...registry.units.index import Indexed, index
from ...registry.units.program import Program, assemble
from ...registry.units.test_files import add_tests
from ...registry.versions import number
from ..admission.changeset import Edit
from ..admission.linking import link
from ..admission.old_tests import names_test, refuse_failing, reread
from ..admission.placing import list_groups, name_module
from ..admission.revising import RefusedError
from ..verifier import Verifier
from ..verifier.results import IMPORT, Case
from .binding import describe_file

_GONE = "ImportError: cannot import name"


def take_over(
    store: Store,
    verifier: Verifier,
    edit: Edit,
    olds: Sequence[Component],
    staged: dict[str, Snapshot],
    retire: Sequence[str] | None,
) -> Edit:
    """The edit, with the `olds` among its drafts. `retire` is None unless their code may change."""
    snapshot = link(store, edit.snapshot, staged, verifier.provided_modules(edit.snapshot.requirements))
    by_id = {each.id: each for each in staged.values()}
    program = assemble(lambda id_: by_id.get(id_) or store.units.snapshot(id_), [snapshot])
    entries = index(program, snapshot, list_groups(snapshot, None))
    found = {}
    for old in olds:
        namesakes = [each for each in entries if each.names[0] == old.name]
        found[old.key] = max(namesakes, key=lambda each: name_module(snapshot, each.path) == old.module)
    moves = {old.home: found[old.key].path for old in olds}
    drafts, changes, result = [], {}, edit.snapshot
    for old in olds:
        entry, left = found[old.key], {}
        is_same = fingerprint(old) == fingerprint(replace(old, source_code=entry.source))
        drafts.append(_make_draft(old, snapshot, entry, is_same=is_same))
        # The tests of a module that was added before come again with it.
        has_own_tests = edit.snapshot.test_paths and old.module == drafts[-1].module
        if retire is not None and not is_same and not old.yanked:
            _refuse_stale(store, old, entry)
            trial = _forward(store, program, old, moves | {old.home: entry.path})
            failed = [
                case for case in verifier.run_unit(trial, old.unit, doctests=False).cases if case.failed
            ]
            # Format 3 joined modules that import each other, and its tests took the names of all from one.
            failed = [case for case in failed if not (has_own_tests and _GONE in case.report)]
            left = _list_outdated(old, failed, retire)
            changes[old.key] = tuple(Change("major", why) for why in left.values())
        if not has_own_tests and not old.yanked:
            result = _copy_tests(store, result, entry.path, old, left)
    return replace(edit, snapshot=result, drafts=tuple(drafts), changes=changes)


def _list_outdated(old: Component, failed: Sequence[Case], retire: Sequence[str]) -> dict[str, str]:
    """Why each failing test stays behind, by its id. Raises RefusedError if one is a user's, and binds."""
    left, refusing = {}, []
    for suite in old.suites:
        cases = [case for case in failed if case.path == suite.path]
        for test in suite.tests:
            case = next((each for each in cases if each.name == IMPORT or names_test(each.name, test)), None)
            if case and any(names_test(name, test) for name in retire):
                left[f"{suite.path}::{test}"] = f"the test `{test}` was retired"
            elif case and suite.author == "model":
                left[f"{suite.path}::{test}"] = f"the old test `{test}` fails"
            elif case:
                refusing.append((test, case.report))
    if refusing:
        raise RefusedError(refuse_failing(old, refusing))
    return left


def _refuse_stale(store: Store, old: Component, entry: Indexed) -> None:
    """There is no base to merge from, but the code of an earlier version would undo the later ones."""
    code = fingerprint(replace(old, source_code=entry.source))
    versions = (each for each in store.history(old.key) if number(each.version) < number(old.version))
    if earlier := next((each for each in versions if fingerprint(each) == code), None):
        raise ConflictError(
            f"{entry.path} is stale: it has the code of {earlier.id}, and {old.id} is newer.",
            f"Nothing was stored. Make the change that `toolcrib diff {earlier.id} {old.id}` shows in "
            f"your file, or drop it with `toolcrib yank {old.id}`.",
        )


def _make_draft(old: Component, snapshot: Snapshot, entry: Indexed, *, is_same: bool) -> Component:
    return replace(
        old,
        version=DRAFT,
        unit=snapshot.unit,
        path=entry.path,
        module=old.module if old.qualified else name_module(snapshot, entry.path) or old.module,
        names=entry.names,
        verification=None,
        description="",
        doubts=(),
        model=old.model if is_same else "",
    )


def _copy_tests(
    store: Store, snapshot: Snapshot, path: str, old: Component, left: Collection[str]
) -> Snapshot:
    """Adds the old component's tests, less those that are `left` behind, as tests of the file at `path`."""
    for suite in old.suites:
        if kept := [test for test in suite.tests if f"{suite.path}::{test}" not in left]:
            file = reread(old, suite)
            file = file.only([test for test in file.tests if test in kept] or list(file.tests))
            moved = file.suite(describe_file(snapshot, path), store.find)
            snapshot = add_tests(snapshot, path, moved, snapshot.tops)
    return snapshot


def _forward(store: Store, program: Program, old: Component, moves: dict[tuple[str, str], str]) -> Program:
    """A program in which each old file passes everything on to its new one, so that no state is split."""
    before = assemble(store.units.snapshot, [store.units.snapshot(old.snapshot)], tested=[old.unit])
    shells: dict[str, Snapshot] = {}
    for (unit, old_path), path in moves.items():
        if unit in before.snapshots:
            alias = "import importlib, sys\n"
            alias += f"sys.modules[__name__] = importlib.import_module({module_of(path)!r})"
            shells[unit] = shells.get(unit, before.snapshots[unit]).with_text(old_path, alias)
    # Where the new files have the old ones' names, only the old tests are left.
    for unit, shell in shells.items():
        if not program.by_top.keys().isdisjoint(shell.tops):
            tests = {path: data for path, data in shell.files.items() if not shell.is_inside(path)}
            shells[unit] = replace(shell, files=tests, tops=(f"_old_{unit}",))
    others = {
        unit: each for unit, each in before.snapshots.items() if program.by_top.keys().isdisjoint(each.tops)
    }
    return Program(others | program.snapshots | shells)

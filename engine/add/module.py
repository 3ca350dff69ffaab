"""`add`: a user's file or package is stored as it is, with its tests."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...registry.component import Author, check_module
from ...registry.errors import InputError
from ...registry.requirements import merge_requirements
from ...registry.store.store import Store
from ..admission.changeset import Changeset, Edit
from ..admission.commit import apply
from ..admission.revising import RefusedError
from ..events import Listener, Progress
from ..results import Failure, Result
from ..verifier import Verifier
from . import layout
from .binding import Binder
from .editing import Editor
from .git_ignore import ignored_file
from .inputs import Text
from .reading import Request, read_units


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
    is_export = not isinstance(source, str) and _is_export(Path(source))
    if is_export and (tests is not None or module):
        message = f"{source} is taken for an export, which brings its own tests and modules."
        raise InputError(message, "Name a Python file, or leave out --tests and --module.")
    if retire and not update:
        raise InputError("--retire applies to an update.", "Pass --update too.")
    if module:
        check_module(module)
    requirements = merge_requirements(requirements, ())
    request = Request(source, tests, update, retire, requirements, author, module, mine)
    if is_export:
        from .from_export import add_export  # It loads pydantic, which plain files do not need.

        return add_export(store, verifier, request, listener)
    try:
        return _add_files(store, verifier, request, listener)
    except RefusedError as refusal:
        return Result(failures=refusal.failures)


def _add_files(store: Store, verifier: Verifier, request: Request, listener: Listener) -> Result:
    verifier.warm(request.requirements)
    if not isinstance(request.source, str) and Path(request.source).is_dir():
        listener(Progress(f"Reading {request.source}", 0, None, "files"))
    units = read_units(store, request, Binder(store, verifier.provided_modules(request.requirements)))
    notes: list[Failure] = []

    def make_changeset() -> Changeset:
        edits: list[Edit] = []
        notes.clear()
        for unit in units:
            editor = Editor(
                store, verifier, request, unit, {each.snapshot.unit: each.snapshot for each in edits}
            )
            edits.append(editor.make_edit())
            notes.extend(editor.notes)
        return Changeset(tuple(edits), request.update, request.retire, must_pass=request.author == "model")

    result = apply(store, verifier, make_changeset, listener)
    ignored = sorted(layout.shown(path) for unit in units for path in unit.found.ignored)
    taken = sorted(layout.shown(path) for unit in units for path in unit.found.places.values())
    return replace(
        result,
        failures=(*result.failures, *(failure for unit in units for failure in unit.list_unreadable())),
        skipped=(*result.skipped, *map(ignored_file, ignored), *(notes if result.components else ())),
        files=tuple(taken) if result.components else (),
    )


def _is_export(path: Path) -> bool:
    return layout.is_export(path) if path.is_dir() else path.suffix in (".json", ".toml")

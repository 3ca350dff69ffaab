"""`test`: writes tests for the user's files, or for what is stored."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import dirname, join
from typing import Any

from ..engine.admission.changeset import Changeset, Edit
from ..engine.admission.commit import apply
from ..engine.generate.budget import Budget
from ..engine.models.client import Cancelled, ModelClient
from ..engine.project.patch import Patch
from ..engine.results import Failure, Result
from ..engine.testgen.rendering import place_file
from ..engine.testgen.results import Recorded
from ..engine.testgen.writer import write_tests
from ..registry.compatibility.changes import diff_files
from ..registry.component import Component
from ..registry.errors import InputError
from ..registry.snapshot import Snapshot
from ..registry.source import syntax
from ..registry.units.program import Program, assemble
from .services import Services

# For the first tests of a project whose code is in src/, and which may not be installed.
_FIND_SRC = """import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[{depth}] / "src"))
"""


@dataclass(frozen=True)
class Tested(Result):
    """What was recorded for each of the `modules`. For a path, `patch.write()` writes the files."""

    __test__ = False

    modules: tuple[Recorded, ...] = ()
    diff: str = ""
    patch: Patch | None = None

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"modules": [each.to_json() for each in self.modules], "diff": self.diff}


def cover_files(
    services: Services, path: Path, requirements: Sequence[str], client: ModelClient | None
) -> Tested:
    options: dict[str, Any] = {
        "client": client,
        "budget": Budget.of(services.settings),
        "listener": services.listener,
    }
    with services.open_project(path, requirements=requirements) as (project, verifier):
        snapshot, modules = project.snapshot, []
        options["old_run"] = verifier.run_unit(
            Program({snapshot.unit: snapshot}), snapshot.unit, doctests=False, trace=True
        )
        is_apart = project.import_root != project.folder
        # pytest finds a module in a folder such as scripts/ only from a test file beside it.
        at_root = is_apart and project.import_root.name != "src"

        def locate(name: str) -> Path:
            return project.import_root / name if at_root else project.locate(name)

        for each in (each for each in project.focus if not each.endswith("__main__.py")):
            name = place_file(snapshot, each, at_root=at_root, is_taken=lambda name: locate(name).exists())
            program = Program({snapshot.unit: snapshot})
            modules.append(write_tests(verifier, program, snapshot.unit, each, test_path=name, **options))
            snapshot = modules[-1].apply(snapshot)
        new = sorted(snapshot.files.keys() - project.snapshot.files.keys())
        if new and is_apart and not at_root and not project.snapshot.test_paths:
            conftest = join(dirname(new[0]), "conftest.py")
            if not locate(conftest).exists():
                snapshot = snapshot.with_text(conftest, _FIND_SRC.format(depth=conftest.count("/")))
        patch = replace(project, places={name: locate(name) for name in new} | project.places).make_patch(
            snapshot.files
        )
    return Tested(failures=_list_failures(modules), modules=tuple(modules), diff=patch.diff, patch=patch)


def cover_stored(
    services: Services,
    ref: str,
    client: ModelClient | None,
    *,
    dry_run: bool = False,
    cancelled: Callable[[], bool] = lambda: False,
) -> Tested:
    """Stores the tests, and each suspected bug as a doubt. Progress goes to the client's listener, if any."""
    store, listener = services.store, client.listener if client else services.listener
    options: dict[str, Any] = {"client": client, "budget": Budget.of(services.settings), "listener": listener}
    groups: dict[tuple[str, str], list[Component]] = {}
    for component in map(store.get, store.expand([ref])):
        groups.setdefault(component.home, []).append(component)
    edits: dict[str, Edit] = {}
    modules, diff = [], ""
    for (unit, path), components in groups.items():
        head = store.units.head(unit)
        if not head or not all(map(head.holds, components)):
            raise InputError(f"{ref} is not the newest version.", "Name it without a version.")
        edit = edits.get(unit) or Edit(head, only_drafts=True)
        program = assemble(store.units.snapshot, [edit.snapshot], tested=[unit])
        lines = _find_lines(head, path, components)
        modules.append(found := write_tests(services.verifier, program, unit, path, lines=lines, **options))
        if cancelled():
            raise Cancelled
        drafts = tuple(_attach_suspects(each, found) for each in components)
        if found.files or found.suspects:
            edits[unit] = replace(edit, snapshot=found.apply(edit.snapshot), drafts=edit.drafts + drafts)
        diff += diff_files(edit.snapshot.files, found.apply(edit.snapshot).files)
    result = Result()
    if edits and not dry_run:
        result = apply(store, services.verifier, lambda: Changeset(tuple(edits.values())), listener)
    keys = {each.key for components in groups.values() for each in components}
    stored = tuple(each for each in result.components if each.key in keys)
    return Tested(stored, (*_list_failures(modules), *result.failures), modules=tuple(modules), diff=diff)


def _find_lines(snapshot: Snapshot, path: str, components: Sequence[Component]) -> set[int]:
    """Those of the components, and of all that they use in their file."""
    statements = syntax.statements(snapshot.text(path), outlined=True)
    used = syntax.reachable(statements, (name for each in components for name in each.names))
    return {line for each in used for line in range(each.first, each.last + 1)}


def _attach_suspects(component: Component, found: Recorded) -> Component:
    doubts = tuple(each for each in found.suspects if component.name in re.findall(r"\w+", each.call))
    return replace(component, suites=(), doubts=doubts, verification=None)


def _list_failures(modules: Sequence[Recorded]) -> tuple[Failure, ...]:
    return tuple(
        Failure(each.module, " ".join(each.notes) or "It got no test.") for each in modules if not each.ok
    )

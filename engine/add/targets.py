"""Decides which stored unit some files are, if any, and merges them with what was stored since they were read."""

from __future__ import annotations

import difflib
import os
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.errors import ConflictError
from ...registry.snapshot import Snapshot, WorkingCopy
from ...registry.units.merge import count_changes, merge_files
from ..admission.placing import latest, list_groups, name_module
from . import layout
from .collecting import Found

if TYPE_CHECKING:
    from ...registry.store.store import Store


@dataclass(frozen=True)
class Target:
    """`head` is the unit that the files go on from, and `base` what they held when they were last in step.

    With `splice_into`, they are only some definitions for that file of the unit. Without a `head` they are a new
    unit, to which the components in `takes` move. `stranger` is another project's module of the same name.
    """

    head: Snapshot | None = None
    base: dict[str, bytes] | None = None
    splice_into: str = ""
    takes: tuple[Component, ...] = ()
    stranger: str = ""


def find_target(
    store: Store, snapshot: Snapshot, found: Found | None, *, is_chosen: bool, update: bool
) -> Target:
    """`found` is None for code that came as text. `is_chosen` says that the user named `snapshot.module`."""
    copy = found and store.units.copy_at(str(found.location))
    head = copy and store.units.head(copy.unit)
    if copy and head and (not is_chosen or head.module == snapshot.module):
        return Target(head, copy.files)
    holders = _list_holders(store, snapshot, is_chosen=is_chosen, update=update)
    strangers = {
        each.unit for each in holders if found and not is_chosen and _is_elsewhere(store, each.unit, found)
    }
    holders = [each for each in holders if each.unit not in strangers]
    names = {name for _, group in list_groups(snapshot, None) for name in group}
    heads = [
        head for unit in dict.fromkeys(each.unit for each in holders) if (head := store.units.head(unit))
    ]
    for head in heads:
        is_copy = bool(store.units.copies(head.unit)) and found is not None
        if head.tops == snapshot.tops and (
            is_copy or (found and found.is_folder) or _is_covered(store, head, names)
        ):
            return Target(head, None if is_chosen or not found else _find_closest(store, head, snapshot))
    uncovered = [head for head in heads if not _is_covered(store, head, names)]
    homes = {each.home for each in holders}
    if len(snapshot.code_paths) == len(homes) == len(heads) == 1 and (uncovered or not found):
        return Target(heads[0], splice_into=holders[0].path)
    takes = tuple(each for each in holders if all(each.unit != head.unit for head in uncovered))
    return Target(takes=takes, stranger=min(strangers, default=""))


def merge_with_head(
    snapshot: Snapshot, head: Snapshot, base: dict[str, bytes], gone: Iterable[str]
) -> Snapshot:
    """The head with the edits that the files have had since `base`. A file that was not read is as it was."""
    deleted = set(gone) - snapshot.files.keys()
    ours = {path: data for path, data in (base | snapshot.files).items() if path not in deleted}
    files, conflicts = merge_files(base, ours, head.files)
    if conflicts:
        path = conflicts[0]
        sides = (each.get(path, b"").decode(errors="replace").splitlines() for each in (base, head.files))
        change = "\n".join(list(difflib.unified_diff(*sides, lineterm="", n=1))[2:40])
        raise ConflictError(
            f"{path} was edited where the stored one has changed since it was added from here:\n{change}",
            "Nothing was stored. Make those lines as they are stored and add it again; then edit them. "
            "Or yank the versions that have that change.",
        )
    test_paths = {*snapshot.test_paths, *(path for path in head.test_paths if path not in snapshot.files)}
    return head.edit(
        files=files,
        tops=tuple(dict.fromkeys((*head.tops, *snapshot.tops))),
        test_paths=tuple(sorted(test_paths & files.keys())),
        data_paths=tuple(sorted({*head.data_paths, *snapshot.data_paths} & files.keys())),
        pytest_settings=snapshot.pytest_settings if snapshot.test_paths else head.pytest_settings,
    )


def record_copy(store: Store, found: Found, snapshot: Snapshot, unit: str) -> tuple[WorkingCopy, list[str]]:
    """The working copy as it is now, and the paths of the files that it had before and has lost."""
    before = store.units.copy_at(str(found.location))
    before = before if before and before.unit == unit else WorkingCopy(str(found.location), unit)
    gone = [
        path
        for path, place in before.places.items()
        if not os.path.isfile(place) or Path(place) in found.ignored
    ]
    places = {path: place for path, place in before.places.items() if path not in gone}
    places |= {path: str(place) for path, place in found.places.items()}
    files = {path: data for path, data in (before.files | snapshot.files).items() if path in places}
    return replace(before, project=_identify_project(found), files=files, places=places), gone


def _list_holders(store: Store, snapshot: Snapshot, *, is_chosen: bool, update: bool) -> list[Component]:
    """The stored components that the definitions may be new versions of.

    Another module's constant or untested function, such as `logger` or `main`, is a mere namesake.
    """
    holders = []
    for path, names in list_groups(snapshot, None):
        module = name_module(snapshot, path)
        own = (module and latest(store, f"{module}.{names[0]}")) or None
        bare = own or store.find(names[0]) or latest(store, names[0])
        if bare is None or bare.name != names[0]:
            continue
        may_continue = not bare.module or (
            not is_chosen
            and not snapshot.code_paths[1:]
            and bare.kind != "constant"
            and bare.evidence != "untested"
        )
        head = store.units.head(bare.unit)
        if (
            own
            or bare.module == module
            or may_continue
            or (not is_chosen and head and head.tops == snapshot.tops)
        ):
            is_adopted = (
                not is_chosen or bare.module or update or bare.source_code.strip() in snapshot.text(path)
            )
            holders += [bare] if is_adopted else []
    return holders


def _is_covered(store: Store, head: Snapshot, names: set[str]) -> bool:
    """Whether the names leave nothing of the unit."""
    missing = (member for member in head.members.values() if member.names[0] not in names)
    return not any((found := store.find(member.key)) and found.unit == head.unit for member in missing)


def _is_elsewhere(store: Store, unit: str, found: Found) -> bool:
    """Whether the unit was added from another project, which is still there."""
    copies = [copy for copy in store.units.copies(unit) if any(map(os.path.isfile, copy.places.values()))]
    project, here = _identify_project(found), layout.project_root(found.root)
    folders = (Path(next(iter(copy.places.values()))).parent for copy in copies)
    is_near = any(layout.project_root(folder) == here for folder in folders)
    is_same_file = any(Path(copy.location).name == found.location.name for copy in copies)
    is_clone = bool(project) and any(copy.project == project for copy in copies)
    return bool(copies) and not is_clone and (is_same_file or not is_near)


def _identify_project(found: Found) -> str:
    """The repository's first commit, and the unit's path in it: the same in every clone."""
    if not any(os.path.exists(folder / ".git") for folder in (found.root, *found.root.parents)):
        return ""
    answers: list[str] = []
    for command in (["rev-list", "--max-parents=0", "HEAD"], ["rev-parse", "--show-prefix"]):
        done = subprocess.run(
            ["git", *command], cwd=found.root, capture_output=True, text=True, errors="replace"
        )
        answers.append(done.stdout.strip().rpartition("\n")[2])
    return f"{answers[0]}:{answers[1]}{found.tops[0]}" if answers[0] else ""


def _find_closest(store: Store, head: Snapshot, snapshot: Snapshot) -> dict[str, bytes]:
    """For a copy that was never added: the stored files that it is most like, which it is taken to come from."""

    def measure(old: Snapshot) -> tuple[int, int]:
        changes = sum(count_changes(old.files.get(path, b""), data) for path, data in snapshot.files.items())
        return changes, -old.serial

    history: Sequence[Snapshot] = [
        each for each in store.units.history(head.unit) if each.serial <= head.serial
    ]
    return min(history, key=measure).files

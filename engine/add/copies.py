"""Working copies: where on disk units were added from, and how edits there join what is stored."""

import difflib
import os
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path

from ...registry.errors import ConflictError
from ...registry.snapshot import Snapshot, WorkingCopy
from ...registry.store.store import Store
from ...registry.units.merge import count_changes, merge_files
from ...registry.units.test_files import list_tests, remove_tests
from . import layout
from .collecting import Found


def list_copies(store: Store, root: Path, tops: Iterable[str]) -> list[tuple[WorkingCopy, Snapshot]]:
    """The working copies in `root` that have these modules, with their units' heads, the newest first."""
    heads = {head.unit: head for top in tops for head in store.units.named(top)}
    places = {str(root / top) for head in heads.values() for top in head.tops}
    copies = filter(None, map(store.units.copy_at, places))
    return sorted(
        ((each, heads[each.unit]) for each in copies if each.unit in heads), key=lambda m: -m[1].serial
    )


def find_copy(store: Store, found: Found) -> tuple[WorkingCopy, Snapshot] | None:
    """The working copy that these files are, with its unit's head. None if they join several."""
    matches = list_copies(store, found.root, found.tops)
    known = {top for _, head in matches for top in head.tops}.intersection(found.tops)
    return matches[0] if matches and known.issubset(matches[0][1].tops) else None


def list_test_files(store: Store, found: Found) -> list[Path]:
    """The user's test files that were added with this working copy before, and are not found already."""
    if not (match := find_copy(store, found)):
        return []
    copy, head = match
    places = {path: Path(place) for path, place in copy.places.items() if path not in found.test_paths}
    return [
        place
        for path, place in places.items()
        # One that was renamed or deleted elsewhere may have been edited here.
        if path in head.test_paths or (path not in head.files and layout.is_test_file(place))
        if head.author_of(path) == "user" and head.is_for_tests(path) and place.is_file()
    ]


def record_copy(store: Store, found: Found, snapshot: Snapshot, unit: str) -> tuple[WorkingCopy, list[str]]:
    """The working copy as it is now, and the paths of the files that it had before and has lost."""
    match = find_copy(store, found)
    before = (
        match[0] if match and match[0].unit == unit else WorkingCopy(str(found.root / found.tops[0]), unit)
    )
    places = {
        path: place
        for path, place in before.places.items()
        if os.path.isfile(place) and Path(place) not in found.ignored
    }
    lost = [path for path in before.places if path not in places]
    places |= {path: str(place) for path, place in found.places.items()}
    files = {path: data for path, data in (before.files | snapshot.files).items() if path in places}
    return replace(before, project=_identify_project(found), files=files, places=places), lost


def is_another_projects(store: Store, unit: str, found: Found) -> bool:
    """Whether the unit was added from another project, which is still there. A clone is the same project."""
    copies = [copy for copy in store.units.copies(unit) if any(map(os.path.isfile, copy.places.values()))]
    if not copies or _identify_project(found) in filter(None, (copy.project for copy in copies)):
        return False
    locations = [Path(copy.location) for copy in copies]
    is_namesake = any(each.name == found.tops[0] and each.parent != found.root for each in locations)
    return is_namesake or layout.project_root(found.root) not in (
        layout.project_root(e.parent) for e in locations
    )


def find_closest(store: Store, head: Snapshot, snapshot: Snapshot) -> dict[str, bytes]:
    """A copy that was never added is taken to come from the stored files that it is most like."""

    def measure(old: Snapshot) -> tuple[int, int]:
        changes = sum(count_changes(old.files.get(path, b""), data) for path, data in snapshot.files.items())
        return changes, -old.serial

    return min(
        (each for each in store.units.history(head.unit) if each.serial <= head.serial), key=measure
    ).files


def merge_with_head(
    snapshot: Snapshot, head: Snapshot, base: dict[str, bytes], lost: Iterable[str], copy: WorkingCopy | None
) -> Snapshot:
    """The head with the edits that the files have had since `base`. A file that was not read is as it was.

    `copy` is None if the files were never added from where they are.
    """
    for path in set(snapshot.test_paths).intersection(head.test_paths).difference(base):
        head = _make_way(head, path, snapshot)
    deleted = set(lost) - snapshot.files.keys()
    ours = {path: data for path, data in (base | snapshot.files).items() if path not in deleted}
    files, conflicts = merge_files(base, ours, head.files)
    if conflicts:
        path = conflicts[0]
        was, now = (each.get(path, b"").decode(errors="replace").splitlines() for each in (base, head.files))
        change = "\n".join(list(difflib.unified_diff(was, now, lineterm="", n=1))[2:40])
        hint = "Make that change in your file and add it; then edit those lines again."
        if copy:
            places = (copy.location, f"{copy.location}.py", os.path.dirname(copy.location))
            place = shlex.quote(layout.shown(Path(next(filter(os.path.exists, places)))))
            hint = f"`toolcrib sync {place} --force` brings the stored file, and keeps yours as NAME.orig."
        raise ConflictError(
            f"{path} is stale: it was edited where the stored file has changed too.\n{change}",
            f"Nothing was stored. {hint}",
        )
    test_paths = {*snapshot.test_paths, *(path for path in head.test_paths if path not in snapshot.files)}
    tops = dict.fromkeys((*head.tops, *snapshot.tops))
    return head.edit(
        files=files,
        tops=tuple(tops),
        test_paths=tuple(sorted(test_paths & files.keys())),
        data_paths=tuple(sorted({*head.data_paths, *snapshot.data_paths} & files.keys())),
        pytest_settings=snapshot.pytest_settings if snapshot.test_paths else head.pytest_settings,
    )


def _make_way(head: Snapshot, path: str, snapshot: Snapshot) -> Snapshot:
    """Renames a test file that toolcrib made, if the user brings their own. Only its other tests stay."""
    if not any(test.startswith(f"{path}::") for test in head.authors):
        return head
    names = (f"{path.removesuffix('.py')}_{n}.py" for n in count(2))
    free = next(name for name in names if name not in head.files and name not in snapshot.files)

    def move(name: str) -> str:
        return free + name.removeprefix(path) if name.partition("::")[0] == path else name

    head = head.edit(
        files={move(name): data for name, data in head.files.items()},
        test_paths=tuple(map(move, head.test_paths)),
        authors={move(test): author for test, author in head.authors.items()},
    )
    return remove_tests(head, [f"{free}::{name}" for name in list_tests(snapshot.text(path))])


def _identify_project(found: Found) -> str:
    """The repository's first commit, and the unit's path in it: the same in every clone."""
    if not any(os.path.exists(folder / ".git") for folder in (found.root, *found.root.parents)):
        return ""

    def ask_git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=found.root, capture_output=True)
        return done.stdout.decode(errors="replace").strip().rpartition("\n")[2]

    commit = ask_git("rev-list", "--max-parents=0", "HEAD")
    return commit and f"{commit}:{ask_git('rev-parse', '--show-prefix')}{found.tops[0]}"

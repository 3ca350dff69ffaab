"""`sync` for the place that code was added from: stored changes are merged into the user's own files."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from posixpath import basename, dirname

from ...registry.errors import ConflictError
from ...registry.snapshot import Revision, Snapshot, WorkingCopy
from ...registry.store.store import Store
from ...registry.units.merge import is_same, merge_files
from .folders import name_backup
from .nesting import list_imported
from .shipping import Shipment, diff_edits
from .writing import FileEdit, write_files


def find_origins(store: Store, path: Path) -> list[tuple[WorkingCopy, Snapshot]]:
    """The working copies in a folder, or the one that has this file, each with its unit's head."""
    whole = Path(os.path.abspath(path))
    if whole.is_file():
        copies = store.units.copies_under(str(whole.parent))
        present = [each for each in copies if str(whole) in each.places.values()]
    else:
        copies = store.units.copies_under(str(whole))
        inside = (each for each in copies if Path(each.location).is_relative_to(whole))
        present = [each for each in inside if any(map(os.path.isfile, each.places.values()))]
    return [(copy, head) for copy in present if (head := store.units.head(copy.unit))]


def sync_origins(
    store: Store, path: Path, origins: Sequence[tuple[WorkingCopy, Snapshot]], *, check: bool, force: bool
) -> Shipment:
    """Edits that are not stored yet stay. With `force`, a file in conflict is kept as NAME.orig."""
    writes: dict[Path, FileEdit] = {}
    revisions = []
    for copy, head in origins:
        places = {name: _find_place(copy, name) for name in {*copy.files, *head.files}}
        found = {name: place.read_bytes() for name, place in places.items() if place.is_file()}
        merged, conflicts = merge_files(copy.files, found, head.files)
        if conflicts and not force:
            raise ConflictError(
                f"{os.path.relpath(places[conflicts[0]])} was edited where the stored file has changed too.",
                f"Nothing was written. `toolcrib sync {shlex.quote(str(path))} --force` brings the stored "
                "file, and keeps yours as NAME.orig.",
            )
        merged = {name: head.files.get(name) if name in conflicts else merged.get(name) for name in places}
        changed = {name: data for name, data in merged.items() if not is_same(data, found.get(name))}
        # A test file that only toolcrib made comes along with a change, and is none by itself.
        if any(name in copy.files or not head.is_for_tests(name) for name in changed):
            _check_imports(store, copy, head, found, changed)
            writes |= {name_backup(places[name]): (None, found[name]) for name in found.keys() & conflicts}
            writes |= {places[name]: (found.get(name), data) for name, data in changed.items()}
            kept = {name: str(places[name]) for name in head.files}
            revisions.append(Revision(head, copy=replace(copy, files=head.files, places=kept)))
    if revisions and not check:
        write_files(writes)
        store.put(revisions)
    components = tuple(each for _, head in origins for each in store.units.components(head))
    diff = diff_edits({os.path.relpath(place): edit for place, edit in writes.items()})
    return Shipment(path, components, (), diff, ())


def _find_place(copy: WorkingCopy, name: str) -> Path:
    """A new file goes beside the others of its folder."""
    siblings = (place for other, place in copy.places.items() if dirname(other) == dirname(name))
    if name not in copy.places and (sibling := next(siblings, None)):
        return Path(sibling).with_name(basename(name))
    return Path(copy.places.get(name) or Path(copy.location).parent / name)


def _check_imports(
    store: Store,
    copy: WorkingCopy,
    head: Snapshot,
    found: Mapping[str, bytes],
    changed: Mapping[str, bytes | None],
) -> None:
    """A change may call a stored component that the user's project does not have."""
    root = Path(copy.location).parent
    others = {
        top for id_ in (head.test_imports | head.imports).values() for top in store.units.snapshot(id_).tops
    }
    for name, data in changed.items():
        fresh = list_imported(name, data or b"") - list_imported(name, found.get(name, b""))
        for top in sorted(fresh & others):
            if not ((root / top).is_dir() or (root / f"{top}.py").is_file()):
                raise ConflictError(
                    f"{name} now imports the stored {top.strip('_')}, which is not in {root}.",
                    f"Nothing was written. For both: toolcrib export {head.module} --flat --to NEW",
                )

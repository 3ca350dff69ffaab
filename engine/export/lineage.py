"""How two registries know a unit as the same: by the states of its files that both have seen.

A state's mark is a digest of the files. When an edit is undone, the returning state gets a count as well, so
that it is not taken for a stale copy.
"""

from collections.abc import Mapping, Sequence

from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from .manifest import digest


def digest_files(files: Mapping[str, bytes]) -> str:
    return digest(ascii(sorted((path, digest(data)) for path, data in files.items())).encode())


class Lineage:
    """A unit's stored snapshots, oldest first, with their marks."""

    def __init__(self, snapshots: Sequence[Snapshot], head: Snapshot) -> None:
        self.snapshots, self.head = snapshots, head
        self._marks: dict[str, tuple[str, ...]] = {}
        for snapshot in snapshots:
            marks, state = self._marks.get(snapshot.parent, ()), digest_files(snapshot.files)
            if not (marks and marks[-1].startswith(state)):
                count = sum(mark.startswith(state) for mark in marks)
                marks += (f"{state}~{count + 1}" if count else state,)
            self._marks[snapshot.id] = marks

    def list_marks(self, snapshot: Snapshot) -> tuple[str, ...]:
        """Those of its ancestors, and last its own."""
        return self._marks.get(snapshot.id, ())

    def find_shared(self, history: Sequence[str]) -> list[Snapshot]:
        """The snapshots of the latest state that is in an export's history."""
        marks = {snapshot: self.list_marks(snapshot)[-1] for snapshot in self.snapshots}
        shared = [snapshot for snapshot, mark in marks.items() if mark in history]
        return [snapshot for snapshot in shared if marks[snapshot] == marks[shared[-1]]]

    def extend(self, history: Sequence[str], shipped: Snapshot) -> tuple[str, ...]:
        """An export's history once it holds `shipped`. Going back forgets the later states."""
        own = self.list_marks(shipped)
        later = {self.list_marks(each)[-1] for each in self.snapshots if each.serial > shipped.serial}
        ahead = later.union(self.list_marks(self.head)).difference(own)
        return tuple(dict.fromkeys([*(mark for mark in history if mark not in ahead), *own]))


def load_lineage(store: Store, unit: str) -> Lineage:
    snapshots = store.units.history(unit)
    return Lineage(snapshots, store.units.head(unit) or snapshots[-1])

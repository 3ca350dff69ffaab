"""What the test writer hands back."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ...registry.component import Doubt
from ...registry.snapshot import Snapshot


@dataclass(frozen=True)
class Score:
    """Tests have `reached` so many of the `total` lines and branches, and `caught` so many `mutants`."""

    reached: int = 0
    total: int = 0
    caught: int = 0
    mutants: int = 0

    def __str__(self) -> str:
        faults = f"{self.caught} of {self.mutants} deliberate faults"
        return f"{self.reached} of {self.total} lines and branches, and catch {faults}"


@dataclass(frozen=True)
class Recorded:
    """The new tests of one module. `files` holds their text by path, and is empty if nothing was gained.

    `missed` are the lines that no test reaches yet. `suspects` are calls that look like bugs, and that no
    test records. `notes` say why some code got no test.
    """

    module: str
    files: dict[str, str] = field(default_factory=dict)
    tests: int = 0
    before: Score = Score()
    after: Score = Score()
    missed: tuple[int, ...] = ()
    suspects: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the module has tests now, or needs none."""
        return bool(self.after.reached) or not (self.after.total or self.notes)

    def apply(self, snapshot: Snapshot) -> Snapshot:
        for path, text in self.files.items():
            paths = {*snapshot.test_paths, path} if text else snapshot.test_paths
            snapshot = snapshot.with_text(path, text).edit(test_paths=tuple(sorted(paths)))
        return snapshot

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"files": list(self.files)}

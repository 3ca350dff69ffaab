"""An export's folder as a command finds it: its units, and which of its files toolcrib may write over."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ...registry.errors import ConflictError
from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from .generated import CONFTEST_HEADING, generate, name_conftest
from .manifest import Manifest, read_file
from .working_copy import Held, read_units


@dataclass
class Site:
    folder: Path
    manifest: Manifest
    held: list[Held] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    """The paths of the units' files."""
    generated: dict[str, bytes] = field(default_factory=dict)
    """The files that toolcrib writes itself, with what it wrote there."""
    obstacle: ConflictError | None = None
    """Why nothing may be written, whatever the units hold."""
    force: bool = False
    """Whether to write over the user's files, which are then kept as NAME.orig."""
    dropped: set[str] = field(default_factory=set)
    """The paths whose edits are to be written over, though the registry lacks them."""
    present: dict[str, Snapshot] = field(init=False)
    """The snapshots that it holds, by unit."""
    chosen: set[str] = field(init=False)
    """The keys that were exported by name, in this registry's terms."""

    def __post_init__(self) -> None:
        self.take_stock()

    @property
    def spelt(self) -> str:
        """The folder, for a command in a message."""
        return shlex.quote(str(self.folder))

    def take_stock(self) -> None:
        """Works out `present` and `chosen` from the units' positions and entries."""
        placed = [(each, each.position) for each in self.held if each.position]
        self.present = {position.unit: position for _, position in placed}
        self.chosen = {key for each, position in placed for key in each.list_chosen(position)}

    def list_unstored(self) -> list[str]:
        """The paths that hold something which the registry lacks."""
        return sorted({path for each in self.held if not each.position for path in each.list_unstored()})

    def drop_edits(self) -> None:
        """Each edited unit is taken to be at its head. The next edit then cannot conflict with that."""
        self.force = True
        for each in self.held:
            if each.lineage and not each.position:
                each.position = each.lineage.head
                self.dropped.update(map(each.place, each.changed_paths))
        self.take_stock()


def read_site(store: Store, folder: Path, manifest: Manifest, adopted: Manifest | None = None) -> Site:
    """`adopted` is the manifest with the user's new files in its records."""
    written = _list_places([manifest, adopted or manifest])
    generated = generate(manifest, dict.fromkeys(written, b""))
    conftest = name_conftest(manifest)
    if conftest not in written and (read_file(folder, conftest) or b"").startswith(CONFTEST_HEADING.rstrip()):
        generated[conftest] = b""
    return Site(folder, manifest, read_units(store, folder, adopted or manifest), written, generated)


def _list_places(manifests: Iterable[Manifest]) -> set[str]:
    return {
        record.place(path) for each in manifests for record in each.units.values() for path in record.files
    }

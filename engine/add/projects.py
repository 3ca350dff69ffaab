"""Keeps projects apart in the registry that they share when they have none of their own.

For each module that `add` stored there, a file in the data folder holds the project that it came from.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ...registry.errors import ConflictError
from ..config.paths import data_dir
from . import layout

if TYPE_CHECKING:
    from ...registry.store.store import Store


def claim_modules(store: Store, source: Path, modules: Iterable[str]) -> None:
    """Records that these modules belong to `source`'s project. Raises ConflictError if another has one."""
    if Path(store.location) != data_dir() / "registry.db":
        return
    project = layout.project_root(layout.full(source if source.is_dir() else source.parent)).resolve()
    records = [data_dir() / "projects" / module for module in sorted(set(modules)) if module]
    for record in filter(Path.is_file, records):
        owner = Path(os.fsdecode(record.read_bytes()))
        if owner != project and owner.is_dir() and store.count(module=record.name):
            raise ConflictError(
                f"The module {record.name} in your shared registry belongs to the project in {owner}.",
                "Nothing was stored. Run `toolcrib init` to give this project a registry of its own, "
                "and add it again. To change that project's code, add it from there.",
            )
    for record in records:
        record.parent.mkdir(exist_ok=True)
        record.write_bytes(os.fsencode(project))

"""`add` of an export: reads it, and hands its versions to admission."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import InvalidRequirement, Requirement

from ...registry.errors import ConflictError, InputError
from ...registry.package import folders, manifest
from ...registry.package.records import Manifest
from ..admission.exported import admit_export
from ..events import Listener
from ..results import Result

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


def add_export(
    store: Store,
    verifier: Verifier,
    path: Path,
    listener: Listener,
    *,
    requirements: Sequence[str] = (),
    update: bool = False,
    retire: Sequence[str] = (),
    mine: bool = False,
) -> Result:
    """`path` is an export's folder, or its manifest to pass over edits. `requirements` may be installed."""
    if retire and not update:
        raise InputError("--retire applies to an update.", "Pass --update too.")
    allowed = [_requirement(text) for text in requirements]
    found = _with_edits(path, update) if path.is_dir() else manifest.read(path, with_edits=False)
    return admit_export(
        store, verifier, found, listener, allowed=allowed, update=update, retire=retire, mine=mine
    )


def _with_edits(folder: Path, update: bool) -> Manifest:
    found = folders.opened(folder)
    edited = [path for paths in found.edits.values() for path in paths]
    if edited and not update:
        raise ConflictError(
            f"{folder / edited[0]} was edited, so it is no longer the version that the export names.",
            "Pass --update to store the edit as the next version.",
        )
    for error in found.unreadable.values():
        raise error
    return found


def _requirement(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{text!r} is not a requirement.", "Write it like numpy or 'numpy>=2'.") from None

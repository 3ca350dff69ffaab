"""`add` of an export: reads it, and hands its versions to admission."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import InvalidRequirement, Requirement

from ...registry.errors import ConflictError, InputError
from ...registry.package import folders, manifest
from ...registry.package.manifest import FILE_NAME, Manifest
from ..admission.numbered import admit_numbered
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
) -> Result:
    """`path` is an export's folder or its manifest. Only the `requirements` given here may be installed."""
    versions = _read(path).versions
    allowed = [_requirement(text) for text in requirements]
    return admit_numbered(store, verifier, versions, listener, allowed=allowed, update=update)


def _read(path: Path) -> Manifest:
    if not path.is_dir():
        return manifest.read(path)
    if not (path / FILE_NAME).is_file():
        raise InputError(
            f"{path} is not an export: it has no {FILE_NAME}.",
            "Name a Python file, or a folder that `toolcrib export` wrote.",
        )
    found = manifest.read(path / FILE_NAME)
    if edited := folders.edited(path, found.files, {}):
        raise ConflictError(
            f"{path / edited[0]} was edited, so it is no longer the version that the export names.",
            f"To take the versions as they were exported, add {path / FILE_NAME}.",
        )
    return found


def _requirement(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{text!r} is not a requirement.", "Write it like numpy or 'numpy>=2'.") from None

"""Exports and backups of manifest formats 1 and 2: adding one, and finding out whether it may be replaced."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.errors import ConflictError, InputError, join_some
from ...registry.user_files import read_text
from ...registry.versions import major, number
from .manifest import FILE_NAME

if TYPE_CHECKING:
    from ...migrations.old_packages import Package
    from ...registry.store.store import Store

_LARGEST = 1_000_000_000


@dataclass(frozen=True)
class OldExport:
    """What the folder holds, in the registry's terms."""

    members: dict[str, Component]
    """The stored version of each component in the package, by key, less those that only tests need."""
    labels: dict[str, str]
    """The number that the folder gives each of them."""
    chosen: frozenset[str]
    is_backup: bool
    written: frozenset[str]
    """The paths that toolcrib wrote, and that hold nothing which the registry lacks."""
    edited: tuple[str, ...]
    """The paths that do."""
    refusal: ConflictError | None
    """What to raise in place of replacing the folder, if that would lose something."""


def is_old_export(path: Path) -> bool:
    """`path` is a folder or its manifest."""
    path = path / FILE_NAME if path.is_dir() else path
    text = read_text(path, limit=_LARGEST) if path.is_file() else ""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return bool(re.search(r'(?m)^ {0,2}"format": [12],?$', text))
    return isinstance(data, dict) and data.get("format") in (1, 2)


def inspect_old_export(store: Store, folder: Path) -> OldExport:
    from .old_holdings import Holdings

    package = read_old_export(folder)
    holdings = Holdings(store, package)
    members, lacking = {}, {}
    for key, record in package.current.items():
        stored = holdings.find_stored(record) or (
            holdings.was_pruned(record) and holdings.find_predecessor(record)
        )
        if stored and record.place == "member":
            members[key] = stored
        if not stored or holdings.list_new_tests(record):
            tests = [path for path in record.suite_paths if (folder / path).is_file()]
            lacking[record.version.id] = package.edits.get(key) or (
                tests if stored and tests else [record.path]
            )
    for key, member in members.items():
        # Where an edit has given a dependency a new major, what stands on it was stored anew.
        if any(
            pin.name in members and major(members[pin.name]) != number(pin.version).major
            for pin in member.pins
        ):
            members[key] = holdings.find_predecessor(package.current[key]) or member
    history = [each for each in holdings.records if each.archived and each.version.source_code]
    history = [
        e
        for e in history
        if not (holdings.is_current(e) or holdings.find_stored(e) or holdings.was_pruned(e))
    ]
    lacking |= {each.version.id: [FILE_NAME] for each in history if each.version.id not in lacking}
    obstacles = holdings.list_obstacles() if history else {}
    clashing = [each.version.id for each in history if each in obstacles]
    edited = sorted({*package.edited_lists, *(path for paths in lacking.values() for path in paths)})
    written = {path for record in package.records for path in record.digests if (folder / path).is_file()}
    return OldExport(
        members,
        {key: record.version.version for key, record in package.current.items() if record.place == "member"},
        frozenset(key for key, record in package.current.items() if record.chosen),
        any(record.archived for record in package.records),
        frozenset({FILE_NAME, *package.lists, *written}.difference(edited)),
        tuple(edited),
        _refuse_replacing(folder, package, lacking, clashing),
    )


def _refuse_replacing(
    folder: Path, package: Package, lacking: Collection[str], clashing: Sequence[str]
) -> ConflictError | None:
    if clashing:
        return ConflictError(
            f"{folder} is a backup with {clashing[0]}, which this registry cannot store under that id.",
            "Nothing was written. Keep it as it is, and export to a new folder.",
        )
    if lacking:
        command = f"toolcrib add {shlex.quote(str(folder))}{' --update' if package.edits else ''}"
        return ConflictError(
            f"{folder} has code or tests that this registry lacks, of {join_some(sorted(lacking))}.",
            f"Nothing was written. Run `{command}` first.",
        )
    if package.edited_lists:
        return ConflictError(
            f"{folder / package.edited_lists[0]} was edited, and the export needs its place.",
            "Nothing was written. Move the file away, and run this again.",
        )
    return None


def read_old_export(path: Path) -> Package:
    """`path` is the folder, or its manifest to pass over edits."""
    from ...migrations.old_packages import DamagedError, EditError, read_package

    manifest = path / FILE_NAME if path.is_dir() else path
    text = read_text(manifest, limit=_LARGEST)
    if found := re.search(r"(?m)^<{7} ", text):
        line = text.count("\n", 0, found.start()) + 1
        hint = "Keep both sides: delete only the marker lines. Then run this again."
        raise InputError(f"{manifest}, line {line}: a merge has left conflict markers.", hint)
    try:
        return read_package(manifest.parent, text, with_edits=path.is_dir())
    except DamagedError as error:
        hint = "Restore it from version control, or export to a new folder."
        raise InputError(f"{manifest} is not a sound manifest: {error}.", hint) from None
    except EditError as error:
        raise InputError(*error.args) from None

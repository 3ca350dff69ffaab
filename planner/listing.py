"""Stored code as a reader wants it: whole files, the lines that no test reaches, and how to import it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..engine.export.choosing import choose_for, complete
from ..engine.export.layout import format_import, make_entry, plan_layout
from ..engine.export.manifest import Manifest
from ..engine.verifier.measures import list_missed
from ..registry.component import Component
from ..registry.errors import UnsolvedError
from ..registry.source import syntax
from ..registry.units.index import read_modules
from ..registry.units.modules import read_module
from ..registry.units.program import assemble

if TYPE_CHECKING:
    from ..engine.verifier import Verifier
    from ..registry.store.store import Store


@dataclass(frozen=True)
class SourceFile:
    """A file of a `snapshot`. `definitions` pairs each component in it with its first line, in order."""

    snapshot: str
    path: str
    text: str
    definitions: tuple[tuple[int, Component], ...]


def read_files(store: Store, ref: str) -> list[SourceFile]:
    is_component = store.expand([ref]) == [ref]
    members = [store.get(ref)] if is_component else store.members(ref.removesuffix(".*"))
    files = []
    newest_last = sorted(members, key=lambda each: store.units.snapshot(each.snapshot).serial)
    for (_, path), member in sorted({each.home: each for each in newest_last}.items()):
        snapshot = store.units.snapshot(member.snapshot)
        text = snapshot.text(path)
        try:
            starts = {name: syntax.first_line(node) for name, node in read_module(text).defined.items()}
        except SyntaxError:  # It was written for a newer Python.
            starts = {}
        held = [(starts.get(each.name, 1), each) for each in store.units.components(snapshot)]
        own = sorted((pair for pair in held if pair[1].path == path), key=lambda pair: pair[0])
        files.append(SourceFile(snapshot.id, path, text, tuple(own)))
    return files


def find_unreached(store: Store, verifier: Verifier, snapshot_id: str) -> dict[str, set[int]]:
    snapshot = store.units.snapshot(snapshot_id)
    program = assemble(store.units.snapshot, [snapshot], tested=[snapshot.unit])
    run = verifier.run_unit(program, snapshot.unit, trace=True)
    if run.limit or (not run.lines and any(case.failed for case in run.cases)):
        raise UnsolvedError("Its tests did not run to their end.", run.report)
    return {
        path: {
            line
            for node in list_missed([each.node for each in module.statements], run.lines.get(path, set()))
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
        }
        for path, module in read_modules(snapshot).items()
    }


def list_imports(store: Store, refs: Sequence[str], package: str) -> list[str]:
    asked = [store.get(ref) for ref in store.expand(refs)]
    snapshots = list(complete(store, choose_for(store, asked)).snapshots.values())
    entries = [make_entry(each, member) for each in snapshots for member in store.units.components(each)]
    manifest = plan_layout(Manifest("own", package), snapshots, entries)
    keys, names = {each.key for each in asked}, dict[str, list[str]]()
    for entry in (each for each in manifest.entries if each.key in keys):
        start, _, name = format_import(manifest, entry).rpartition(" ")
        names.setdefault(start, []).append(name)
    return [f"{start} {', '.join(sorted(found))}" for start, found in names.items()]

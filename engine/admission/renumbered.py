"""Admits what an export holds under no number that this registry can give it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.graph import dependencies_first
from ...registry.versions import number
from ..export.package import VersionCache
from ..results import Outcome, Result, delivered
from .admit import judge_together, repinned
from .judging import Entry

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


def admit_renumbered(
    store: Store,
    verifier: Verifier,
    drafts: Sequence[Component],
    lowest: Mapping[str, str],
    retire: Sequence[str],
) -> Result:
    """Stores all of the drafts or none, as an update does, but under no number below the key's `lowest`."""
    if not drafts:
        return Result()
    ordered = dependencies_first({draft.key: draft for draft in drafts})
    entries, failures = judge_together(store, verifier, ordered, update=True, retire=retire)
    if failures:
        return Result(failures=failures)
    versions = _raised(VersionCache(store), entries, lowest)
    subjects = [repinned(entry.subject, versions) for entry in entries]
    stored = store.put([replace(each, version=versions.get(each.key, each.version)) for each in subjects])
    pairs = zip(stored, entries, strict=True)
    return Result(tuple(delivered(each, _outcome(each, entry)) for each, entry in pairs))


def _raised(cache: VersionCache, entries: Sequence[Entry], lowest: Mapping[str, str]) -> dict[str, str]:
    """The new number of each key whose computed one will not do."""
    raised: dict[str, str] = {}
    for entry in entries:
        key, computed = entry.subject.key, entry.subject.version
        gets_new_pins = entry.outcome == "reused" and any(pin.name in raised for pin in entry.subject.pins)
        if gets_new_pins or number(computed) < number(lowest[key]):
            raised[key] = _unused(cache, key, max(computed, lowest[key], key=number))
    return raised


def _unused(cache: VersionCache, key: str, version: str) -> str:
    used = {*cache.pruned(key), *(each.version for each in cache.history(key))}
    while version in used:
        version = str(number(version).bump_patch())
    return version


def _outcome(stored: Component, entry: Entry) -> Outcome:
    has_new_number = stored.id != entry.subject.id
    return "updated" if entry.outcome == "reused" and has_new_number else entry.outcome

"""Finds the versions of an export in a registry that may have numbered them otherwise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from ...registry.component import Component, Pin, Suite
from ...registry.errors import ConflictError
from ...registry.package.records import Manifest, Record, code_of
from ...registry.versions import major, number
from .package import VersionCache


class Twins:
    """A record's twin is the stored version that has its code, on the same dependencies or later ones.

    A twin's number is never below the export's, since `add` sees to that. So the numbers in an export only
    rise, and two registries that sync it in turn come to rest. `ordered` has dependencies first.
    """

    def __init__(self, cache: VersionCache, manifest: Manifest) -> None:
        self._cache = cache
        self._manifest = manifest
        self._twins: dict[Record, Component] = {}
        self._pruned: dict[Record, str] = {}
        self.ordered = _dependencies_first(manifest)
        self._outdated: set[Record] = set()
        for record in self.ordered:
            if record.revised or any(self._has_moved(record, pin) for pin in record.component.pins):
                self._outdated.add(record)
            if twin := self._find(record):
                self._twins[record] = twin
            elif version := self._pruned_number(record):
                self._pruned[record] = version

    def twin(self, record: Record) -> Component | None:
        return self._twins.get(record)

    def was_pruned(self, record: Record) -> bool:
        return record in self._pruned

    def is_outdated(self, record: Record) -> bool:
        """Whether an edit or a merge has changed it or what it stands on, and so outdated its number."""
        return record in self._outdated

    def version(self, record: Record) -> str:
        """This registry's number for it, or else the export's."""
        twin = self.twin(record)
        return twin.version if twin else self._pruned.get(record, record.component.version)

    def translated(self, record: Record, version: Callable[[Record], str] | None = None) -> Component:
        """The record's component with this registry's numbers, or with those that `version` gives."""
        version = version or self.version

        def moved(pins: Sequence[Pin]) -> tuple[Pin, ...]:
            pairs = [(pin, self._manifest.target(record, pin)) for pin in pins]
            return tuple(replace(pin, version=version(target)) if target else pin for pin, target in pairs)

        component = record.component
        suites = tuple(replace(suite, pins=moved(suite.pins)) for suite in component.suites if suite.code)
        return replace(component, version=version(record), pins=moved(component.pins), suites=suites)

    def new_suites(self, record: Record) -> tuple[Suite, ...]:
        """The record's tests that no stored version of the component has."""
        known = {unpinned(suite) for each in self._cache.history(record.key) for suite in each.suites}
        return tuple(suite for suite in self.translated(record).suites if unpinned(suite) not in known)

    def _has_moved(self, record: Record, pin: Pin) -> bool:
        target = self._manifest.target(record, pin)
        return target is None or target.mark != record.mark_of(pin) or target in self._outdated

    def _find(self, record: Record) -> Component | None:
        history = self._cache.history(record.key)
        codes = [code_of(each) for each in history]
        label = record.component.version
        for each, code in zip(history, codes, strict=True):
            is_exact = (each.version, code) == (label, record.code)
            if is_exact and (record.place == "replaced" or self._stands_on(each, record)):
                return each
        # Code that returns after other code is news, so it is not taken for its own first appearance.
        start = max((codes.index(code) for code in record.ancestors if code in codes), default=0)
        same = [each for each, code in list(zip(history, codes, strict=True))[start:] if code == record.code]
        for each in same:
            if number(each.version) >= number(label) and self._stands_on(each, record):
                return each
        return same[-1] if same and record.is_packaged and self._has_moved_on(same[-1], record) else None

    def _has_moved_on(self, known: Component, record: Record) -> bool:
        """Then the export has only new numbers for code that this registry has already changed."""
        later = [each for each in self._cache.later(known) if major(each) == major(known)]
        return bool(later) and code_of(later[0]) != record.code

    def _stands_on(self, stored: Component, record: Record) -> bool:
        pinned = {pin.name: pin for pin in stored.pins}
        if pinned.keys() != {pin.name for pin in record.component.pins}:
            return False
        for pin in record.component.pins:
            target = self._manifest.target(record, pin)
            if target and not self._serves(self._cache.get(pinned[pin.name].id), target):
                return False
        return True

    def _serves(self, pinned: Component, target: Record) -> bool:
        if twin := self.twin(target):
            return major(pinned) == major(twin) and number(pinned.version) >= number(twin.version)
        # Where a superseded version could not be stored, `add` pinned the one in the package.
        packaged = self._manifest.packaged.get(target.key)
        return packaged is not None and target.place == "apart" and code_of(pinned) == packaged.code

    def _pruned_number(self, record: Record) -> str:
        if not record.whole or record.revised:
            return ""
        wanted = self.translated(record).hash
        found = [version for version, hash_ in self._cache.pruned(record.key).items() if hash_ == wanted]
        label = record.component.version
        return min((each for each in found if number(each) >= number(label)), key=number, default="")


def unpinned(suite: Suite) -> Suite:
    """What is the same of a suite in every registry."""
    return replace(suite, pins=(), author=suite.exported_author)


def _dependencies_first(manifest: Manifest) -> list[Record]:
    needs: dict[Record, list[Record]] = {}
    for record in manifest.records:
        targets = [manifest.target(record, pin) for pin in record.component.pins]
        needs[record] = [target for target in targets if target]
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        chain = " -> ".join(record.key for record in reversed(error.args[1]))
        raise ConflictError(
            f"The export's components depend on each other in a cycle: {chain}.",
            "Edit one of their files so that it does not import the other.",
        ) from None

"""Admits an export. Each version is already stored, or keeps its number, or is numbered afresh."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from ...registry.component import DRAFT, Component, Suite
from ...registry.package.records import Manifest, Record, code_of, every_pin
from ...registry.versions import major, number
from ..events import Listener
from ..export.package import VersionCache
from ..export.twins import Twins, unpinned
from ..results import Delivered, Failure, Result, delivered
from .admit import check_retired, merge_suites, repinned
from .export_gate import Gate
from .numbered import admit_numbered, needs_failed
from .renumbered import admit_renumbered

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


def admit_export(
    store: Store,
    verifier: Verifier,
    manifest: Manifest,
    listener: Listener,
    *,
    allowed: Sequence[Requirement],
    update: bool,
    retire: Sequence[str],
    mine: bool,
) -> Result:
    """Verifies what the registry lacks. Only with `update` is anything numbered afresh.

    A test that the manifest calls a user's is stored as the export's, unless the user says it is `mine`.
    """
    check_retired(store, list(manifest.packaged), retire)
    cache = VersionCache(store)
    intake = _Intake(cache, manifest, Gate(store, cache, manifest, allowed, update), update, mine)
    kept = admit_numbered(store, verifier, intake.numbered(), intake.refused, listener)
    drafts, blocked = intake.drafts({failure.name for failure in kept.failures})
    afresh = admit_renumbered(store, verifier, drafts, intake.lowest(), retire)
    arrived = (*kept.components, *afresh.components)
    components = {each.id: each for each in (*intake.reused, *arrived)}
    skipped = (*intake.skipped, *intake.passed_by(arrived))
    return Result(tuple(components.values()), (*kept.failures, *blocked, *afresh.failures), skipped)


class _Intake:
    """Sorts an export's records by what is to become of them. `cache` keeps the registry as it was."""

    def __init__(self, cache: VersionCache, manifest: Manifest, gate: Gate, update: bool, mine: bool) -> None:
        self._cache = cache
        self._manifest = manifest
        self._twins = Twins(cache, manifest)
        self._update = update
        self._mine = mine
        self.reused: list[Delivered] = []
        self.refused: list[Failure] = []
        self.skipped: list[Failure] = []
        self._numbered: dict[str, Record] = {}
        self._afresh: dict[Record, None] = {}
        self._left_out: set[Record] = set()
        for record in self._twins.ordered:
            twin = self._twins.twin(record)
            if record.place == "replaced":
                if twin is None:
                    self._left_out.add(record)
            elif twin:
                self._sort_known(record, twin)
            elif failure := gate.refusal(record):
                self.refused.append(failure)
            else:
                self._sort_new(record)
        self._follow_test_pins()

    def numbered(self) -> dict[str, Component]:
        return {id_: self._in_our_terms(record) for id_, record in self._numbered.items()}

    def drafts(self, failed: set[str]) -> tuple[list[Component], list[Failure]]:
        """The drafts to number afresh, or why they cannot be: some of them need a `failed` id."""
        drafts = [self._on_our_pins(self._in_our_terms(record)) for record in self._afresh]
        blocked = []
        for record, draft in zip(self._afresh, drafts, strict=True):
            if needed := [pin.id for pin in every_pin(draft) if pin.id in failed]:
                blocked.append(needs_failed(record.component.id, needed[0]))
        if blocked:
            names = {failure.name for failure in blocked}
            others = [each.component.id for each in self._afresh if each.component.id not in names]
            reason = f"It is stored together with {blocked[0].name}, or not at all."
            return [], [*blocked, *(Failure(id_, reason) for id_ in others)]
        return drafts, []

    def lowest(self) -> dict[str, str]:
        """An edit or a merge is other code than the number that it replaces."""
        lowest = {}
        for record in self._afresh:
            label = number(record.component.version)
            lowest[record.key] = str(label.bump_patch() if record.revised else label)
        return lowest

    def passed_by(self, arrived: Sequence[Delivered]) -> Iterator[Failure]:
        """The user's own changes that the export was made without, and that are no longer the newest."""
        for each in arrived:
            record = self._manifest.packaged.get(each.key)
            is_new = each.outcome == "updated" and record and record.code == code_of(each)
            if is_new and record and record.ancestors and (own := self._diverged(record)):
                reason = f"The export was made without this change, and {each.id} now follows it."
                hint = f"`toolcrib diff {own.id} {each.id}` shows what to bring over."
                yield Failure(own.id, reason, hint)

    def _sort_known(self, record: Record, twin: Component) -> None:
        brought = self._with_authors(record.key, [suite for suite in record.component.suites if suite.code])
        has_new_tests = merge_suites(twin.suites, brought) != twin.suites
        topics = {doubt.topic for doubt in twin.doubts}
        has_new_doubts = any(doubt.topic not in topics for doubt in record.component.doubts)
        if has_new_tests or has_new_doubts or twin.evidence == "failing":
            self._numbered[twin.id] = record
        else:
            self.reused.append(delivered(twin, "reused"))

    def _sort_new(self, record: Record) -> None:
        id_ = record.component.id
        if not record.whole and record.is_packaged:
            reason = "Its files are missing or were edited, and this registry does not have it."
            self.refused.append(Failure(id_, reason, "Restore them, or add the folder with --update."))
        elif not (obstacle := self._obstacle(record)):
            self._numbered[f"{record.key}@{self._twins.version(record)}"] = record
        else:
            self._cannot_keep(record, obstacle)

    def _cannot_keep(self, record: Record, obstacle: str) -> None:
        id_ = record.component.id
        if not record.is_packaged and record.key in self._manifest.packaged:
            self._left_out.add(record)
            if record.archived:
                self.skipped.append(Failure(id_, f"{obstacle} It stays in the export's history."))
        elif record.is_packaged and self._update:
            self._afresh[record] = None
        else:
            hint = "Pass --update to number it afresh." if record.is_packaged else "Add it with another --db."
            self.refused.append(Failure(id_, obstacle, hint))

    def _obstacle(self, record: Record) -> str:
        """Why it cannot have the export's number here."""
        component = record.component
        if record.revised or not record.whole:
            return "An edit or a merge has changed it."
        for pin in component.pins:
            target = self._manifest.target(record, pin)
            is_replaced = target is None or target.mark != record.mark_of(pin)
            if is_replaced or target in self._afresh or target in self._left_out:
                return f"It needs {pin.id}, which cannot be stored under that id."
        if self._twins.was_pruned(record):
            return ""
        if self._cache.stored(component.id) or component.version in self._cache.pruned(record.key):
            return f"This registry has other code under the id {component.id}."
        if not record.is_packaged:
            return ""
        if later := [each for each in self._cache.later(component) if major(each) == major(component)]:
            return f"This registry has gone on to {later[0].id} without it."
        own = self._diverged(record)
        return f"It was made without {own.id}." if own and self._update else ""

    def _follow_test_pins(self) -> None:
        """Tests that need a version with no number yet must wait for it."""
        while waiting := [id_ for id_, each in self._numbered.items() if self._needs_draft(each)]:
            for id_ in waiting:
                self._cannot_keep(self._numbered.pop(id_), "It needs a version that is numbered afresh.")

    def _needs_draft(self, record: Record) -> bool:
        return any(self._version(target) == DRAFT for target in self._manifest.targets(record))

    def _diverged(self, record: Record) -> Component | None:
        """The newest version of the record's major, if the record does not descend from its code."""
        history = self._cache.history(record.key)
        peers = [each for each in history if major(each) == major(record.component) and not each.yanked]
        return peers[-1] if peers and code_of(peers[-1]) not in (record.code, *record.ancestors) else None

    def _version(self, record: Record) -> str:
        if record in self._left_out:
            record = self._manifest.packaged[record.key]
        return DRAFT if record in self._afresh else self._twins.version(record)

    def _in_our_terms(self, record: Record) -> Component:
        component = self._twins.translated(record, self._version)
        component = replace(component, suites=self._with_authors(record.key, component.suites))
        if twin := self._twins.twin(record):
            brought = {"version": component.version, "suites": component.suites, "doubts": component.doubts}
            return replace(twin, verification=None, **brought)
        return component

    def _with_authors(self, key: str, suites: Sequence[Suite]) -> tuple[Suite, ...]:
        """Anyone can write "user" in a manifest, so only the tests that the user has stored stay theirs."""
        stored = (suite for version in self._cache.history(key) for suite in version.suites)
        own = {unpinned(suite) for suite in stored if suite.author == "user"}
        return tuple(
            suite
            if suite.author == "model" or self._mine or unpinned(suite) in own
            else replace(suite, author="export")
            for suite in suites
        )

    def _on_our_pins(self, draft: Component) -> Component:
        """A pin that this registry has already moved on does not go back."""
        history = self._cache.history(draft.key)
        ours = {pin.name: pin.version for pin in history[-1].pins} if history else {}
        higher = {}
        for pin in draft.pins:
            theirs, own = number(pin.version), number(ours.get(pin.name, pin.version))
            if own.major == theirs.major and own > theirs:
                higher[pin.name] = str(own)
        return replace(repinned(draft, higher), yanked=False)

"""What the next manifest says. Whatever the export already holds keeps the number that it has there."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ...registry.component import Component, Pin, Suite
from ...registry.package.records import Manifest, Place, Record, code_of, every_pin
from ...registry.source.syntax import statements
from ...registry.versions import number
from .package import Package, VersionCache, strip_task
from .twins import Twins, unpinned


class Recorder:
    """`asked` are the ids that this command exports by name: their doubts are the registry's alone.

    Only a backup keeps the text of tasks.
    """

    def __init__(
        self, cache: VersionCache, old: Manifest, twins: Twins, asked: Collection[str], *, is_backup: bool
    ) -> None:
        self._cache = cache
        self._old = old
        self._twins = twins
        self._asked = asked
        self._is_backup = is_backup or any(record.archived for record in old.records)
        self._held: dict[str, Record] = {}
        for record in sorted(old.records, key=lambda record: record.is_packaged):
            if self._is_usable(record):
                self._held[f"{record.key}@{twins.version(record)}"] = record

    def as_shipped(self, package: Package) -> Package:
        """With the folder's wording and its order of tests, so that teammates write the same files."""
        members = tuple(self._with_folders_tests(self._worded(each)) for each in package.members)
        return Package(members, tuple(map(self._worded, package.helpers)))

    def records(self, package: Package, chosen: Collection[str], archived: Iterable[str]) -> list[Record]:
        kept = [each for each in self._old.records if each.archived]
        archived = {*archived, *(id_ for id_, held in self._held.items() if held.archived)}
        for record in kept:
            if (stored := self._cache.stored(record.component.id)) and code_of(stored) == record.code:
                archived.add(stored.id)
        found = [self._record(each, "member") for each in package.members]
        found += [self._record(each, "helper") for each in package.helpers]
        ids = [each.id for each in (*package.members, *package.helpers)]
        waiting = [pin.id for each in (*package.members, *package.helpers) for pin in every_pin(each)]
        waiting += sorted(archived)
        seen = set(ids)
        while waiting:
            if (id_ := waiting.pop()) not in seen:
                seen.add(id_)
                ids.append(id_)
                found.append(self._record(self._worded(self._cache.get(id_)), "apart"))
                waiting += (pin.id for pin in every_pin(self._cache.get(id_)))
        by_mark: dict[str, Record] = {}
        for id_, record in zip(ids, found, strict=True):
            is_chosen = record.place == "member" and record.key in chosen
            by_mark.setdefault(record.mark, replace(record, chosen=is_chosen, archived=id_ in archived))
        self._keep(kept, by_mark)
        return list(by_mark.values())

    def _keep(self, waiting: list[Record], by_mark: dict[str, Record]) -> None:
        """Another registry's history stays in a backup, even under numbers that mean other code here."""
        while waiting:
            record = waiting.pop()
            if record.whole and record.mark not in by_mark and not self._twins.twin(record):
                by_mark[record.mark] = replace(record, place="apart", chosen=False)
                waiting += self._old.targets(record)

    def _is_usable(self, record: Record) -> bool:
        """Whether it speaks for the version that has its id in this registry's terms."""
        if record.revised:
            return False
        if twin := self._twins.twin(record):
            is_current = record.place != "replaced" and not self._twins.is_outdated(record)
            return is_current or twin.version == record.component.version
        if not record.whole or record.place == "replaced":
            return False
        return record.is_packaged or not self._cache.stored(f"{record.key}@{self._twins.version(record)}")

    def _worded(self, component: Component) -> Component:
        component = self._with_folders_words(component)
        return component if self._is_backup else strip_task(component)

    def _with_folders_words(self, component: Component) -> Component:
        held = self._held.get(component.id)
        if held is None or not held.component.source_code:
            return component
        there = held.component
        words = {key: getattr(there, key) for key in ("description", "request", "reason", "model")}
        if component.request and not there.request:
            words |= {"description": component.description, "request": component.request}
        component = replace(component, module=there.module or component.module, **words)
        if component.id in self._asked:
            return component
        doubts = {doubt.topic: doubt for doubt in (*component.doubts, *there.doubts)}
        return replace(component, doubts=tuple(doubts.values()), yanked=component.yanked or there.yanked)

    def _with_folders_tests(self, member: Component) -> Component:
        record = self._old.packaged.get(member.key)
        if record is None or record.place != "member" or not (record.whole or record.revised):
            return member
        there = self._twins.translated(record).suites
        own = {unpinned(suite): suite for suite in member.suites}
        is_same_version = self._twins.version(record) == member.version
        suites = []
        for suite in there:
            if unpinned(suite) in own:
                suites.append(own.pop(unpinned(suite)))
            elif is_same_version:
                suites.append(suite)
        suites += [suite for suite in own.values() if not any(_replaces(kept, suite) for kept in suites)]
        return replace(member, suites=tuple(suites))

    def _record(self, component: Component, place: Place) -> Record:
        links: dict[str, str] = {}

        def labelled(pins: Iterable[Pin]) -> tuple[Pin, ...]:
            found = []
            for pin in pins:
                found.append(replace(pin, version=self._label(pin.id)))
                links[found[-1].id] = code_of(self._cache.get(pin.id))
            return tuple(found)

        suites = tuple(replace(suite, pins=labelled(suite.pins)) for suite in component.suites)
        there = replace(
            component, version=self._label(component.id), pins=labelled(component.pins), suites=suites
        )
        return Record(there, code_of(component), place, links, self._ancestors(component))

    def _label(self, id_: str) -> str:
        return self._held[id_].component.version if id_ in self._held else id_.partition("@")[2]

    def _ancestors(self, component: Component) -> tuple[str, ...]:
        held = self._held.get(component.id)
        if held and held.ancestors:
            return held.ancestors
        codes = []
        before = self._old.packaged.get(component.key)
        if before and number(self._twins.version(before)) <= number(component.version):
            codes += [*before.ancestors, before.code]
        for each in self._cache.history(component.key):
            if number(each.version) < number(component.version):
                codes.append(code_of(each))
        own = code_of(component)
        return tuple(code for code in dict.fromkeys(codes) if code != own)


def _replaces(suite: Suite, other: Suite) -> bool:
    """Whether `suite` is `other` after someone added a test to its file, or edited a support file."""

    def parts(each: Suite) -> set[str | tuple[str, str]]:
        texts = {statement.text(each.code) for statement in statements(each.code)}
        return {*texts, *(("file", file.path) for file in each.files)}

    return suite.exported_author == other.exported_author and parts(suite) >= parts(other)

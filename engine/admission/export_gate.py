"""What can be said against a version of an export before any of it runs."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ...registry.package.records import Manifest, Record, code_of
from ...registry.versions import number
from ..export.package import VersionCache
from ..results import Failure

if TYPE_CHECKING:
    from ...registry.store.store import Store

_FIRST = "1.0.0"


class Gate:
    """Only the `allowed` packages may be installed, and those that the component already requires here."""

    def __init__(
        self,
        store: Store,
        cache: VersionCache,
        manifest: Manifest,
        allowed: Sequence[Requirement],
        update: bool,
    ) -> None:
        self._store = store
        self._cache = cache
        self._allowed = allowed
        self._update = update
        self._families: dict[str, list[Record]] = {}
        for record in sorted(manifest.records, key=lambda record: number(record.component.version)):
            self._families.setdefault(record.key, []).append(record)

    def refusal(self, record: Record) -> Failure | None:
        return self._namesake(record) or self._taken_name(record) or self._requirement(record)

    def _namesake(self, record: Record) -> Failure | None:
        """Two components are the same one if they have had some code in common."""
        history, family = self._cache.history(record.key), self._families[record.key]
        lineage = {code for each in family for code in (each.code, *each.ancestors)}
        if not history or not lineage.isdisjoint(map(code_of, history)):
            return None
        id_ = record.component.id
        goes_back = any(each.ancestors or each.component.version == _FIRST for each in family)
        is_certain = goes_back and history[0].version == _FIRST and not self._cache.pruned(record.key)
        if is_certain and any(self._cache.stored(each.component.id) for each in family):
            reason = f"This registry has other code as {history[-1].id}, with no ancestor in common."
            hint = (
                "Add the export to another registry with --db. To make it your next version, "
                "add its file alone with --update."
            )
            return Failure(id_, reason, hint)
        if not self._update:
            reason = f"This registry has {history[-1].id}, and nothing shows that it is the same component."
            return Failure(id_, reason, "If it is, pass --update.")
        return None

    def _taken_name(self, record: Record) -> Failure | None:
        final = self._families[record.key][-1].component
        for name in final.names:
            owner = self._store.find(final.ref(name))
            if owner is None or owner.key == record.key:
                continue
            family = self._families.get(owner.key)
            if name in (family[-1].component if family else owner).names:
                hint = "Add the export to another registry with --db."
                return Failure(record.component.id, f"The name {name} belongs to {owner.id}.", hint)
        return None

    def _requirement(self, record: Record) -> Failure | None:
        trusted = {text for each in self._cache.history(record.key) for text in each.requirements}
        wanted = [text for text in record.component.requirements if text not in trusted]
        if unasked := [text for text in wanted if not self._allows(Requirement(text))]:
            flags = " ".join(f"--with {shlex.quote(text)}" for text in unasked)
            reason = f"It requires {', '.join(unasked)}, and an export's word is not enough to install that."
            return Failure(record.component.id, reason, f"If you trust it, pass {flags}")
        return None

    def _allows(self, wanted: Requirement) -> bool:
        """A bare name allows any release of the package, but no URL and no extras."""
        return any(
            canonicalize_name(given.name) == canonicalize_name(wanted.name)
            and given.url == wanted.url
            and given.extras >= wanted.extras
            and (not given.specifier or given.specifier == wanted.specifier)
            for given in self._allowed
        )

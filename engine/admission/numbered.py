"""Admits versions that another registry numbered. Each keeps its id, and is verified again."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import networkx
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ...registry import graph
from ...registry.compatibility.changes import compare
from ...registry.component import Component
from ...registry.errors import ConflictError
from ...registry.package.manifest import every_pin
from ...registry.versions import major, number
from ..events import Listener, Progress
from ..export.package import VersionCache
from ..results import Failure, Outcome, Result, delivered
from .doubts import with_verdict

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


def admit_numbered(
    store: Store,
    verifier: Verifier,
    versions: Mapping[str, Component],
    listener: Listener,
    *,
    allowed: Sequence[Requirement],
    update: bool,
) -> Result:
    """Takes versions by id, and stores those that pass in one transaction.

    Only the `allowed` packages may be installed. `update` lets a stored component gain versions although
    it has none in common with these.
    """
    cache = VersionCache(store, versions)
    gate = _Gate(store, cache, list(versions.values()), allowed, update)
    failures = {id_: failure for id_, each in versions.items() if (failure := gate.refusal(each))}
    needed_by = networkx.DiGraph()
    for id_, version in versions.items():
        needed_by.add_node(id_)
        needed_by.add_edges_from((pin.id, id_) for pin in every_pin(version))
    _spread(failures, needed_by)

    waiting = [each for id_, each in versions.items() if id_ not in failures]
    passed: dict[str, Component] = {}
    for done, found in enumerate(_verify(verifier, cache, waiting), 1):
        if isinstance(found, Failure):
            failures[found.name] = found
        else:
            passed[found.id] = found
        listener(Progress("Verifying", done, len(waiting), "versions"))
    _spread(failures, needed_by)

    accepted = [each for id_, each in passed.items() if id_ not in failures]
    stored = store.put(accepted) if accepted else []
    components = tuple(delivered(each, _outcome(cache, each)) for each in stored)
    return Result(components, tuple(failures[id_] for id_ in versions if id_ in failures))


class _Gate:
    """What can be said against a version before any of it runs."""

    def __init__(
        self,
        store: Store,
        cache: VersionCache,
        versions: Sequence[Component],
        allowed: Sequence[Requirement],
        update: bool,
    ) -> None:
        self._store = store
        self._cache = cache
        self._allowed = allowed
        self._update = update
        pairs = [(each, stored) for each in versions if (stored := cache.stored(each.id))]
        self._strangers = {each.name: each.id for each, stored in pairs if each.hash != stored.hash}
        self._kin = {each.name for each, _ in pairs}
        self._final = {each.name: each for each in sorted(versions, key=lambda each: number(each.version))}

    def refusal(self, version: Component) -> Failure | None:
        stored = self._cache.stored(version.id)
        if stored and stored.hash == version.hash:
            return None
        apart = "Add the export to another registry with --db."
        if clash := self._strangers.get(version.name):
            return Failure(version.id, f"This registry has other code under the id {clash}.", apart)
        history = self._cache.history(version.name)
        if history and version.name not in self._kin and not self._update:
            reason = f"This registry has {history[-1].id}, and nothing shows that it is the same component."
            return Failure(version.id, reason, "If it is, pass --update.")
        for name in self._final[version.name].names:
            owner = self._store.find(name)
            if owner and owner.name != version.name and name in self._final.get(owner.name, owner).names:
                return Failure(version.id, f"The name {name} belongs to {owner.id}.", apart)
        if unasked := [text for text in version.requirements if not self._allows(Requirement(text))]:
            flags = " ".join(f"--with {shlex.quote(text)}" for text in unasked)
            reason = f"It requires {', '.join(unasked)}, and an export's word is not enough to install that."
            return Failure(version.id, reason, f"If you trust it, pass {flags}")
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


def _spread(failures: dict[str, Failure], needed_by: networkx.DiGraph[str]) -> None:
    """A version cannot be stored without those that it pins."""
    for failed in list(failures):
        for needed, id_ in networkx.bfs_edges(needed_by, failed):
            failures.setdefault(id_, Failure(id_, f"It needs {needed}, which was not stored."))


def _verify(
    verifier: Verifier, cache: VersionCache, versions: Sequence[Component]
) -> Iterator[Component | Failure]:
    """Each version with its new verification, or why it has none."""
    conflicts: list[Failure] = []

    def jobs() -> Iterator[tuple[list[Component], Component]]:
        for version in versions:
            stored = cache.stored(version.id) or version
            suites = tuple(dict.fromkeys(stored.suites + version.suites))
            subject = replace(stored, suites=suites, doubts=version.doubts)
            try:
                yield _closure(cache, subject), subject
            except ConflictError as error:
                conflicts.append(Failure(version.id, error.message))

    for subject, verdict in verifier.check_each(jobs()):
        if not verdict.passed:
            yield Failure(subject.id, verdict.report)
        elif why := _breaks(verifier, cache, subject):
            yield Failure(
                subject.id, why, "Add its code with `toolcrib add FILE --update`, to have it numbered here."
            )
        else:
            yield with_verdict(subject, verdict)
    yield from conflicts


def _closure(cache: VersionCache, subject: Component) -> list[Component]:
    def fetch(ids: Collection[str]) -> list[Component]:
        return [cache.get(id_) for id_ in ids]

    return graph.closure([subject], [subject.id], fetch, tests=True)


def _breaks(verifier: Verifier, cache: VersionCache, version: Component) -> str:
    """Why its number would mislead here: within a major, a later version must suit the same callers."""
    if cache.stored(version.id):
        return ""
    peers = [
        each for each in cache.history(version.name) if major(each) == major(version) and not each.yanked
    ]
    lower = [each for each in peers if number(each.version) < number(version.version)]
    higher = peers[len(lower) :]
    for old, new in pairwise([*lower[-1:], version, *higher[:1]]):
        if (change := compare(old, new)[0]).bump == "major":
            return f"By its number {new.id} can stand in for {old.id}, but {change.text}."
        subject = replace(new, suites=old.suites)
        if not (run := verifier.run(_closure(cache, subject), [subject])).passed:
            return f"By its number {new.id} can stand in for {old.id}, but fails its tests:\n{run.report}"
    return ""


def _outcome(cache: VersionCache, version: Component) -> Outcome:
    """The cache still remembers the registry as it was before."""
    if cache.stored(version.id):
        return "reused"
    return "updated" if cache.history(version.name) else "created"

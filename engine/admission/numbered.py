"""Admits versions under the numbers that another registry gave them. Each is verified again."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import networkx

from ...registry import graph
from ...registry.compatibility.changes import compare
from ...registry.component import Component
from ...registry.errors import ConflictError
from ...registry.package.records import every_pin
from ...registry.versions import major, number
from ..events import Listener, Progress
from ..export.package import VersionCache
from ..results import Failure, Outcome, Result, delivered
from .admit import merge_suites
from .doubts import with_verdict

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


def admit_numbered(
    store: Store,
    verifier: Verifier,
    versions: Mapping[str, Component],
    refused: Sequence[Failure],
    listener: Listener,
) -> Result:
    """Takes versions by id, and stores those that pass in one transaction. None may need a `refused` id."""
    cache = VersionCache(store, versions)
    failures = {failure.name: failure for failure in refused}
    needed_by = networkx.DiGraph()
    needed_by.add_nodes_from(failures)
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
    return Result(components, tuple(failures.values()))


def needs_failed(id_: str, needed: str) -> Failure:
    return Failure(id_, f"It needs {needed}, which was not stored.")


def _spread(failures: dict[str, Failure], needed_by: networkx.DiGraph[str]) -> None:
    """A version cannot be stored without those that it pins."""
    for failed in list(failures):
        for needed, id_ in networkx.bfs_edges(needed_by, failed):
            failures.setdefault(id_, needs_failed(id_, needed))


def _verify(
    verifier: Verifier, cache: VersionCache, versions: Sequence[Component]
) -> Iterator[Component | Failure]:
    """Each version with its new verification, or why it has none."""
    conflicts: list[Failure] = []

    def jobs() -> Iterator[tuple[list[Component], Component]]:
        for version in versions:
            stored = cache.stored(version.id) or version
            suites = merge_suites(stored.suites, version.suites)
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
    peers = [each for each in cache.history(version.key) if major(each) == major(version) and not each.yanked]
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
    return "updated" if cache.history(version.key) else "created"

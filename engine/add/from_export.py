"""Adds an export to a registry, with its ids, tests and authorship. Every version is verified again."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import networkx
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ...registry import graph
from ...registry.compatibility.changes import compare
from ...registry.component import Component
from ...registry.errors import ConflictError, InputError
from ...registry.package import folders, manifest
from ...registry.package.manifest import FILE_NAME, Manifest, every_pin
from ...registry.versions import major, number
from ..admission.doubts import with_verdict
from ..events import Listener, Progress
from ..export.package import VersionCache
from ..results import Failure, Outcome, Result, delivered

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
    """`path` is an export's folder or its manifest. What passes is stored, in one transaction.

    Only the `requirements` given here may be installed. `update` lets a stored component gain versions
    from an export that has none in common with it.
    """
    versions = _read(path).versions
    cache = VersionCache(store, versions)
    gate = _Gate(store, cache, list(versions.values()), [_requirement(text) for text in requirements], update)
    failures = {id_: failure for id_, each in versions.items() if (failure := gate.refusal(each))}
    pins = networkx.DiGraph((pin.id, id_) for id_, each in versions.items() for pin in every_pin(each))
    pins.add_nodes_from(versions)
    _spread(failures, pins)

    waiting = [each for id_, each in versions.items() if id_ not in failures]
    passed: dict[str, Component] = {}
    for done, found in enumerate(_verify(verifier, cache, waiting), 1):
        if isinstance(found, Failure):
            failures[found.name] = found
        else:
            passed[found.id] = found
        listener(Progress("Verifying", done, len(waiting), "versions"))
    _spread(failures, pins)

    accepted = [each for id_, each in passed.items() if id_ not in failures]
    stored = store.put(accepted) if accepted else []
    components = tuple(delivered(each, _outcome(cache, each)) for each in stored)
    return Result(components, tuple(failures[id_] for id_ in versions if id_ in failures))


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


def _requirement(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{text!r} is not a requirement.", "Write it like numpy or 'numpy>=2'.") from None


def _spread(failures: dict[str, Failure], pins: networkx.DiGraph[str]) -> None:
    """A version cannot be stored without those that it pins."""
    waiting = list(failures)
    for needed in waiting:
        for id_ in pins.successors(needed):
            if id_ not in failures:
                failures[id_] = Failure(id_, f"It needs {needed}, which was not stored.")
                waiting.append(id_)


def _verify(
    verifier: Verifier, cache: VersionCache, versions: Sequence[Component]
) -> Iterator[Component | Failure]:
    """Each version with its new verification, or why it has none."""
    conflicts: list[Failure] = []

    def jobs() -> Iterator[tuple[list[Component], Component]]:
        for version in versions:
            stored = cache.stored(version.id) or version
            subject = replace(stored, suites=tuple(dict.fromkeys(stored.suites + version.suites)))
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
    pairs = [(old, version) for old in lower[-1:]] + [(version, new) for new in peers[len(lower) :][:1]]
    for old, new in pairs:
        if (change := compare(old, new)[0]).bump == "major":
            return f"By its number {new.id} can stand in for {old.id}, but {change.text}."
        subject = replace(new, suites=old.suites)
        if not (run := verifier.run(_closure(cache, subject), [subject])).passed:
            return f"By its number {new.id} can stand in for {old.id}, but fails its tests:\n{run.report}"
    return ""


def _outcome(cache: VersionCache, version: Component) -> Outcome:
    """The cache still remembers the registry as it was before."""
    return "reused" if cache.stored(version.id) else "updated" if cache.history(version.name) else "created"

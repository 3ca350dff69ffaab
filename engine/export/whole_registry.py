"""Exporting a whole registry. The manifest keeps every version; the package holds what works together."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.versions import major
from .package import VersionCache
from .pythons import refuse_newer_syntax

if TYPE_CHECKING:
    from ..verifier import Verifier


def shippable(
    cache: VersionCache, verifier: Verifier, newest: Mapping[str, Component]
) -> tuple[list[str], list[str]]:
    """The ids of those `newest` versions that can share a package, and why each of the others cannot."""
    refuse_newer_syntax(newest.values())
    reasons = {name: why for name, each in newest.items() if (why := _obstacle(cache, each, newest))}
    while True:
        reasons |= _dependents_of(reasons, newest)
        roots = [each for name, each in newest.items() if name not in reasons]
        broken = _failing_together(cache, verifier, roots)
        if not broken:
            break
        reasons |= dict.fromkeys(broken, "its tests fail on the newest versions of what it needs")
    notes = [
        f"{newest[name].id} is kept in the manifest only: {why}." for name, why in sorted(reasons.items())
    ]
    return [root.id for root in roots], notes


def _dependents_of(left_out: Collection[str], newest: Mapping[str, Component]) -> dict[str, str]:
    """The other names that must be left out with these, each with its reason."""
    import networkx

    dependents = networkx.DiGraph()
    dependents.add_nodes_from(newest)
    for name, component in newest.items():
        dependents.add_edges_from((pin.name, name) for pin in component.pins)
    reasons: dict[str, str] = {}
    for start in sorted(left_out):
        for needed, name in networkx.bfs_edges(dependents, start):
            if name not in left_out:
                reasons.setdefault(name, f"it needs {needed}")
    return reasons


def _failing_together(cache: VersionCache, verifier: Verifier, roots: Sequence[Component]) -> set[str]:
    package = cache.package(roots)
    mixed = package.mixed
    cases = verifier.run(package.contents, mixed).cases if mixed else ()
    owners = {case.owner.partition("@")[0] for case in cases if case.failed}
    return owners & {root.key for root in roots}


def _obstacle(cache: VersionCache, component: Component, newest: Mapping[str, Component]) -> str:
    if component.evidence == "failing":
        return "its last verification failed"
    for pin in component.pins:
        if pin.name in newest and major(cache.get(pin.id)) != major(newest[pin.name]):
            return f"it needs {pin.id}, and the package has {newest[pin.name].id}"
    return ""

"""Exporting a whole registry. The manifest keeps every version; the package holds what works together."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...registry import graph
from ...registry.component import Component
from ...registry.versions import major
from .package import VersionCache

if TYPE_CHECKING:
    from ..verifier import Verifier


def shippable(
    cache: VersionCache, verifier: Verifier, newest: Mapping[str, Component]
) -> tuple[list[str], list[str]]:
    """The ids of those `newest` versions that can share a package, and why each of the others cannot."""
    reasons = {name: why for name, each in newest.items() if (why := _obstacle(cache, each, newest))}
    while True:
        for each in graph.dependencies_first(newest, lenient=True):
            if lacking := [pin.name for pin in each.pins if pin.name in reasons]:
                reasons.setdefault(each.name, f"it needs {lacking[0]}")
        roots = [each for name, each in newest.items() if name not in reasons]
        package = cache.package(roots)
        cases = verifier.run(package.contents, package.mixed).cases if package.mixed else ()
        owners = {case.owner.partition("@")[0] for case in cases if case.failed}
        if not (broken := owners & {root.name for root in roots}):
            return [root.id for root in roots], [
                f"{newest[name].id} is kept in the manifest only: {why}."
                for name, why in sorted(reasons.items())
            ]
        reasons |= dict.fromkeys(broken, "its tests fail on the newest versions of what it needs")


def _obstacle(cache: VersionCache, component: Component, newest: Mapping[str, Component]) -> str:
    if component.evidence == "failing":
        return "its last verification failed"
    for pin in component.pins:
        if pin.name in newest and major(cache.get(pin.id)) != major(newest[pin.name]):
            return f"it needs {pin.id}, and the package has {newest[pin.name].id}"
    return ""

"""What goes into a package, and the proof that it works together."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import TYPE_CHECKING

from ...registry import graph
from ...registry.component import Component, Suite
from ...registry.errors import ConflictError
from ...registry.package.records import every_pin
from ...registry.package.texts import summary
from ...registry.versions import major, number
from .pythons import too_old_for

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


class UnverifiedError(ConflictError):
    """Nothing was shipped, because tests fail."""


@dataclass(frozen=True)
class Package:
    """`members` come dependencies first. `helpers` are there only for the members' tests."""

    members: tuple[Component, ...]
    helpers: tuple[Component, ...]

    @property
    def contents(self) -> list[Component]:
        return [*self.members, *(replace(helper, suites=()) for helper in self.helpers)]

    @property
    def requirements(self) -> tuple[str, ...]:
        return tuple(sorted({text for each in self.contents for text in each.requirements}))

    @property
    def mixed(self) -> list[Component]:
        """The members whose code or tests stand on another version than the one that they pin."""
        import networkx

        present = {each.id for each in self.contents}
        dependents = networkx.DiGraph()
        for each in self.contents:
            dependents.add_edges_from((id_, each.id) for id_ in each.dependencies)
        displaced = [id_ for id_ in dependents if id_ not in present]
        sound = present.difference(*networkx.bfs_layers(dependents, displaced))
        return [each for each in self.members if not sound.issuperset(pin.id for pin in every_pin(each))]


class VersionCache:
    """The versions in a registry, and those that an export `brought`. The registry's copy is preferred."""

    def __init__(self, store: Store, brought: Mapping[str, Component] = MappingProxyType({})) -> None:
        self._store = store
        self._brought = brought
        self._histories: dict[str, list[Component]] = {}

    def history(self, key: str) -> list[Component]:
        """The stored versions of the component with this very key, oldest first."""
        if key not in self._histories:
            self._histories[key] = [each for each in self._store.history(key) if each.key == key]
        return self._histories[key]

    def pruned(self, key: str) -> Mapping[str, str]:
        """The hash of each version that the registry once had."""
        return self._store.pruned(key)

    def bringing(self, brought: Mapping[str, Component]) -> VersionCache:
        """The same view of the registry, with these versions beside it."""
        other = VersionCache(self._store, brought)
        other._histories = self._histories
        return other

    def stored(self, id_: str) -> Component | None:
        return next((each for each in self.history(id_.partition("@")[0]) if each.id == id_), None)

    def get(self, id_: str) -> Component:
        return self.stored(id_) or self._brought[id_]

    def later(self, component: Component) -> list[Component]:
        """The unyanked versions above this one, newest first."""
        versions = reversed(self.history(component.key))
        return [v for v in versions if not v.yanked and number(v.version) > number(component.version)]

    def package(self, roots: Sequence[Component]) -> Package:
        size = len(graph.closure(roots, (), self._fetch, tests=False))
        contents = graph.closure(roots, (), self._fetch, tests=True)
        majors = {each.key: major(each) for each in contents}

        def fits(suite: Suite) -> bool:
            """A test that was written against another major says nothing about this package."""
            return all(majors.get(pin.name) in (None, number(pin.version)[0]) for pin in suite.pins)

        members = (replace(each, suites=tuple(filter(fits, each.suites))) for each in contents[:size])
        return Package(tuple(members), tuple(contents[size:]))

    def _fetch(self, ids: Collection[str]) -> list[Component]:
        return [self.get(id_) for id_ in ids]


def strip_task(component: Component) -> Component:
    """Drops the task that asked for it, which may be private, and a description that may be made from it."""
    if not (component.request or component.model):
        return component
    return replace(component, request="", description=summary(component.source_code, component.name))


def refuse_failing(components: Iterable[Component]) -> None:
    if failing := [component.id for component in components if component.evidence == "failing"]:
        raise UnverifiedError(
            f"Nothing was written: {', '.join(failing)} failed when last verified.",
            f"See why with `toolcrib show {failing[0]}`. Then store a fix, or run `toolcrib verify` again.",
        )


def prove(verifier: Verifier, package: Package, subjects: Sequence[Component]) -> None:
    """Runs the subjects' tests on the package as it will be shipped."""
    if not subjects or (run := verifier.run(package.contents, subjects)).passed:
        return
    versions = {each.key: each.id for each in package.contents}
    swaps = set()
    for each in package.contents:
        for pin in every_pin(each):
            if versions.get(pin.name, pin.id) != pin.id:
                swaps.add(f"{versions[pin.name]} in place of {pin.id}")
    mix = ", ".join(sorted(swaps)) or "these versions"
    hint = "Update the component whose test fails, yank the version that breaks it, or ship them apart."
    if cause := too_old_for(package.contents):
        hint = f"{cause} Try that Python first."
    raise UnverifiedError(f"Nothing was written: a test fails with {mix}.\n{run.report}", hint)

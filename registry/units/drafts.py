"""Splices drafts into the units that they belong to."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from ..component import DRAFT, Component, Pin
from ..errors import ConflictError
from ..requirements import merge_requirements
from ..snapshot import Snapshot
from ..source import syntax
from ..source.imports import Imported, add_imports, read_imports, remove_imports
from .doctests import find_doctests
from .splice import arrange, splice
from .test_files import add_tests

if TYPE_CHECKING:
    from ..store.store import Store


class Drafting:
    """`edited` holds the snapshots that the drafts make, by unit. Without a store there are only drafts."""

    def __init__(self, store: Store | None, closure: Sequence[Component]) -> None:
        self._store = store
        self._closure = {member.key: member for member in closure}
        self.edited: dict[str, Snapshot] = {}
        for draft in closure:
            if draft.version == DRAFT:
                self.edited.setdefault(draft.home[0], self._start(draft))
        for draft in closure:
            if draft.version == DRAFT:
                self._splice(draft)

    def open(self, component: Component) -> Snapshot:
        """The snapshot in which the component is being edited."""
        unit = component.home[0]
        if unit not in self.edited:
            self.edited[unit] = self.load(component.snapshot)
        return self.edited[unit]

    def list_edited(self) -> list[Snapshot]:
        """Each after those that it imports."""
        needs = {unit: each.imports.keys() & self.edited.keys() for unit, each in self.edited.items()}
        try:
            return [self.edited[unit] for unit in TopologicalSorter(needs).static_order()]
        except CycleError as error:
            problem = f"The files of {' and '.join(error.args[1][1:])} would import each other."
            raise ConflictError(problem, "Keep the definitions that use each other in one module.") from None

    def arrange(self, draft: Component, layout: str) -> None:
        """Gives the draft's file the order, the docstring and the comments of the `layout`."""
        unit, path = draft.home
        snapshot = self.edited[unit]
        text = arrange(snapshot.text(path), layout, self._list_local(snapshot))
        self.edited[unit] = snapshot.with_text(path, text)

    def add_suites(self, owner: Component) -> None:
        """Adds the owner's unstored tests to its unit's test file."""
        unit, path = owner.home
        for suite in (suite for suite in owner.suites if not suite.path):
            snapshot = self.link(self.open(owner), suite.pins, for_tests=True)
            with_tests = add_tests(snapshot, path, suite, self._list_local(snapshot))
            self.edited[unit] = self.edited[unit] if with_tests is snapshot else with_tests

    def link(self, snapshot: Snapshot, pins: Sequence[Pin], *, for_tests: bool = False) -> Snapshot:
        """Makes the snapshot import the units of these pins, in the pinned versions."""
        imports = {"imports": dict(snapshot.imports), "test_imports": dict(snapshot.test_imports)}
        for target in (self._closure[pin.name] for pin in pins if pin.name in self._closure):
            unit = target.home[0]
            if unit == snapshot.unit or (for_tests and unit in snapshot.imports):
                continue
            links = imports["test_imports" if for_tests else "imports"]
            before = snapshot.test_imports if for_tests else snapshot.imports
            if unit in self.edited and not self.edited[unit].serial:
                links[unit] = self.edited[unit].id
            elif unit not in before or not self.load(before[unit]).holds(target):
                rival = links[unit] if links.get(unit) != before.get(unit) else target.snapshot
                links[unit] = max(target.snapshot, rival, key=lambda id_: self.load(id_).serial)
        is_same = list(imports.values()) == [snapshot.imports, snapshot.test_imports]
        return snapshot if is_same else snapshot.edit(**imports)

    def _start(self, draft: Component) -> Snapshot:
        unit, path = draft.home
        head = self._store.units.head(unit) if self._store else None
        module = draft.module if draft.unit else ""
        return head.edit() if head else Snapshot(unit, (path.removesuffix(".py"),), module=module)

    def _splice(self, draft: Component) -> None:
        unit, path = draft.home
        snapshot = self.link(self.edited[unit], draft.pins)
        member = snapshot.members.get(draft.key)
        old = self._store.get(member.id).source_code if member and self._store else ""
        local = self._list_local(snapshot)
        elsewhere = (
            snapshot.files[other] for other in snapshot.files if other != path and other.endswith(".py")
        )
        words = set(re.findall(r"\w+", b" ".join(elsewhere).decode(errors="replace"))) if old else set()
        # Another file may take a private helper from this one, but has its own imports.
        words -= {each.bound for each in read_imports(syntax.outline(old).body)}
        words -= {name for pin in member.pins for name in pin.bound} if member else set()
        text = splice(
            snapshot.text(path), draft.source_code, draft.names, old, local=local, used_elsewhere=words
        )
        text = self._import_pins(text, draft, local)
        requirements = merge_requirements(draft.requirements, snapshot.requirements)
        before = {name: each.examples for name, each in find_doctests(path, snapshot.text(path)).items()}
        fresh = [
            name for name, each in find_doctests(path, text).items() if each.examples != before.get(name)
        ]
        authors = snapshot.authors | dict.fromkeys(
            (f"{path}::{name}" for name in fresh if draft.model), "model"
        )
        self.edited[unit] = snapshot.with_text(path, text).edit(requirements=requirements, authors=authors)

    def _import_pins(self, text: str, draft: Component, local: Mapping[str, str]) -> str:
        """A name may be imported already, from the unit that had it before it moved."""
        body, free = syntax.outline(text).body, syntax.free_names(draft.source_code)
        present = {each.bound: each.resolve(draft.home[1]) for each in read_imports(body)}
        unbound = syntax.free_names(text)
        has_star = any(isinstance(node, ast.ImportFrom) and node.names[0].name == "*" for node in body)
        wanted = []
        for pin in draft.pins:
            target = self._closure.get(pin.name)
            if target is None or target.home == draft.home:
                continue
            for name, bound in zip(pin.exported, pin.bound, strict=True):
                source_unit = local.get(present.get(bound, "").partition(".")[0], target.home[0])
                is_missing = bound in unbound and not (has_star and draft.snapshot)
                if bound in free and (is_missing or source_unit != target.home[0]):
                    wanted.append(Imported(target.import_name, name, "" if bound == name else bound))
        return add_imports(remove_imports(text, {each.bound for each in wanted}), wanted, local)

    def _list_local(self, snapshot: Snapshot) -> dict[str, str]:
        """The unit of each top-level module that the snapshot has or imports."""
        links = snapshot.test_imports | snapshot.imports
        others = [self.edited.get(unit) or self.load(id_) for unit, id_ in links.items()]
        return {top: each.unit for each in (*others, snapshot) for top in each.tops}

    def load(self, id_: str) -> Snapshot:
        if self._store is None:
            raise LookupError("A stored component needs its registry.")
        return self._store.units.snapshot(id_)

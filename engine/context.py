"""The user's own modules, read and never run: what a step may build on, though it is not stored yet."""

import ast
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ..registry import contracts, source
from ..registry.imports import missing_modules, trimmed
from ..registry.interface import definition
from ..registry.records import DRAFT, Component, Suite
from ..registry.split import drafts, split
from ..registry.store import Store
from ..registry.testfile import TestFile
from .adding import unfit
from .allotting import inner_tests
from .intake import latest, repinned, unchanged
from .results import Failure

Module = tuple[str, str]
"""A file's name and its text."""

_OUTLINE = """\
import inspect


def parameters(kind, name):
    member = inspect.getattr_static(kind, name)
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    return sorted(inspect.signature(function).parameters)


def test_declares_its_methods():
"""


class Context:
    """`members` come dependencies first. One that is stored with the same code appears as that version."""

    def __init__(self, store: Store, modules: Sequence[Module] = (), provided: Collection[str] = ()) -> None:
        self._store, self._provided = store, provided
        self._by_name: dict[str, Component] = {}
        self._homes: dict[str, str] = {}
        self._files: list[TestFile] = []
        self._imports = ""
        for filename, text in modules:
            module = split(text, filename)
            made = drafts(module.parts, self._lookup, provided)
            same = unchanged(made, {each.name: old for each in made if (old := latest(store, each.name))})
            for each in made:
                member = store.get(f"{each.name}@{same[each.name]}") if each.name in same else each
                self._by_name |= dict.fromkeys(each.names, repinned(member, same))
                self._homes[each.name] = filename
            self._files += inner_tests(text, module, "user", "", provided)[0]
            self._imports += module.imports

    @property
    def members(self) -> list[Component]:
        return list({member.name: member for member in self._by_name.values()}.values())

    def find(self, name: str) -> Component | None:
        return self._by_name.get(name)

    def imports(self, names: Collection[str]) -> list[str]:
        """The lines by which the user's modules import these names, where the sandbox has them too."""
        lines = (trimmed(statement, self._imports, names) for statement in source.statements(self._imports))
        return [line for line in lines if line and not missing_modules(line, self._provided)]

    def unstored(self, roots: Iterable[Component]) -> list[Component]:
        """The members that the roots and their tests need, and that are not stored."""
        wanted = {pin.name for root in roots for s in (root, *root.suites) for pin in s.pins}
        for member in reversed(self.members):
            wanted |= {pin.name for pin in member.pins} if member.name in wanted else set()
        return [member for member in self.members if member.name in wanted and member.version == DRAFT]

    def obstacle(self, members: Iterable[Component]) -> Failure | None:
        """Why one of these cannot be stored, whatever its tests show."""
        for member in (member for member in members if member.version == DRAFT):
            if failure := unfit(member, self._provided):
                return self.blame(failure)
            if self._store.taken(member.name):
                reason = "The registry has other code under this name."
                hint = f"Run `toolcrib add {self._homes[member.name]} --update` first, or rename it."
                return self.blame(Failure(member.name, reason, hint))
        return None

    def blame(self, failure: Failure) -> Failure:
        """A failure of a member, told as that of the step that needs it."""
        if failure.name not in self._homes:
            return failure
        home = self._homes[failure.name]
        hint = failure.hint or f"Give it a doctest, or add it first: toolcrib add {home} --tests FILE"
        return Failure(failure.name, f"{failure.name} from {home} cannot be stored. {failure.reason}", hint)

    def tested(self, subject: Component, files: Sequence[TestFile]) -> list[Component]:
        """What must be stored with the subject, each with its own tests or else with those of the subject."""
        members = self.unstored([subject])
        known = {name for member in members for name in member.names}

        def lookup(name: str) -> Component | None:
            return subject if name in subject.names else self._lookup(name)

        def suites(member: Component) -> tuple[Suite, ...]:
            own = [
                file.only(tests)
                for file in self._files
                if (
                    tests := [
                        t for t, needs in file.tests.items() if {*member.names} & needs and needs <= known
                    ]
                )
            ]
            chosen = own or self._outline(member) or files
            return tuple(file.suite(member, lookup) for file in chosen)

        return [
            replace(member, suites=suites(member), requirements=self._needs(member, subject))
            for member in members
        ]

    def _needs(self, member: Component, subject: Component) -> tuple[str, ...]:
        return subject.requirements if source.imported_modules(member.source_code) & {*self._provided} else ()

    def _outline(self, member: Component) -> list[TestFile]:
        """An interface does nothing that a test could see, so its test is of what it declares."""

        def classes(name: str) -> ast.stmt | None:
            owner = self._lookup(name)
            return owner and definition(owner.source_code, name)

        lines = [
            f"    assert parameters({member.name}, {name!r}) == {contracts.parameter_names(method)!r}\n"
            for name, method in contracts.promised(classes(member.name), classes).items()
        ]
        return [TestFile.read(_OUTLINE + "".join(lines), "model", subjects=member.names)] if lines else []

    def _lookup(self, name: str) -> Component | None:
        return self._by_name.get(name) or self._store.find(name)

"""What a change is to, and what the user's new tests say about the old ones. No model is called."""

import ast
from collections.abc import Sequence

from ...engine.add.user_modules import UserModules
from ...engine.admission.old_tests import check_retired, holds_test, reread
from ...engine.admission.placing import latest
from ...engine.admission.proposals import dependents_of, list_sharers
from ...engine.call.probes import expectations
from ...engine.verifier import Verifier
from ...registry.component import DRAFT, Component
from ...registry.errors import InputError
from ...registry.graph import dependencies_first
from ...registry.store.store import Store
from ...registry.suites.testfile import TestFile
from ..plans.request import Request


class Target:
    """Raises InputError for whatever is wrong with the request.

    `members` is the component, or those of the module. `affected` adds those that share a helper with
    them, and the dependents of both, dependencies first.
    `tests` are the request's, unless they are given: a stub brings its own.
    """

    def __init__(
        self, store: Store, verifier: Verifier, request: Request, tests: Sequence[TestFile] | None = None
    ) -> None:
        self._store, self._retire = store, request.retire
        # A name whose versions are all yanked can still be given a new one.
        named = latest(store, request.change)
        self.members = [named] if named else [store.get(ref) for ref in store.expand([request.change])]
        for member in self.members:
            if (latest(store, member.key) or member).id != member.id:
                hint = f"Name {member.key} without a version."
                raise InputError(f"A change follows the newest version, and {member.id} is not that.", hint)
        starts = [*self.members, *list_sharers(store, self.members)]
        ordered = dependencies_first(dependents_of(store, starts), lenient=True)
        # A function may handle a type that it does not pin.
        self.affected = sorted(ordered, key=lambda each: each.kind != "type" or bool(each.pins))
        check_retired(self.affected, request.retire)
        wanted = (*(each for member in self.members for each in member.requirements), *request.requirements)
        self.requirements = tuple(dict.fromkeys(wanted))
        self.modules = verifier.provided_modules(self.requirements) if wanted else frozenset()
        subjects = {name for each in self.affected for name in each.names}
        self.tests = request.test_files(subjects, self.modules) if tests is None else tests
        self.context = UserModules(store, request.context, self.modules, self.members[0].names)
        is_failing = any(member.evidence == "failing" for member in self.members)
        if not (request.words or self.tests or is_failing):
            raise InputError("Nothing says what to change.", "Say it in words, or give an --example.")
        unknown = sorted(name for file in self.tests for name in file.needs if not self.find(name))
        if unknown and len(self.members) == 1:
            raise InputError(
                f"The tests use {unknown[0]}, which is not stored.", "Build it first, or correct the name."
            )

    def find(self, name: str) -> Component | None:
        affected = next((each for each in self.affected if name in each.names), None)
        return affected or self.context.find(name) or self._store.find(name)

    def beneath(self, names: frozenset[str]) -> set[str]:
        """These names, and those of all that their stored versions stand on."""
        stored = [found for found in map(self.find, names) if found and found.version != DRAFT]
        members = [member for found in stored for member in self._store.closure([found])]
        return {*names, *(name for member in members for name in member.names)}

    def retiring(self, old: Component) -> list[str]:
        """The tests to retire that plainly mean this component's. Many may have a `test_example_1`."""
        others = [each for each in self.affected if each.key != old.key]
        is_named = [member.key for member in self.members] == [old.key]
        return [name for name in self._retire if is_named or not any(holds_test(e, name) for e in others)]


def contradicted(old: Component, tests: Sequence[TestFile]) -> list[str]:
    """The stored tests that want another value from a call than the new ones do. No code can pass both."""
    wanted = {call: value for file in tests for call, value in _expected(file.code, old)}
    found = []
    for file in (reread(old, suite) for suite in old.suites):
        for test in file.tests:
            if any(wanted.get(call, value) != value for call, value in _expected(file.body(test), old)):
                found.append(test)
    return found


def _expected(code: str, component: Component) -> list[tuple[str, str]]:
    pairs = [pair for name in component.names for pair in expectations(code, name)]
    # A variable may hold another value in each test.
    fixed = [
        (call, value)
        for call, value in pairs
        if all(n[0].isupper() for n in _names(call) - {*component.names})
    ]
    return [(ast.unparse(call), ast.unparse(value)) for call, value in fixed]


def _names(call: ast.Call) -> set[str]:
    return {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}

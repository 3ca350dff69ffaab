"""Runs a version's old tests against its new code, and decides which of them go with it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...registry.component import Component, Suite
from ...registry.source.syntax import imported_modules
from ...registry.suites.support import Support
from ...registry.suites.testfile import TestFile

if TYPE_CHECKING:
    from ..verifier import Verifier

Closure = Callable[[Component], list[Component]]
"""Gives all that a subject and its tests need."""

_STANDS_IN_FOR = {"user": ("user", "export", "model"), "export": ("export", "model"), "model": ("model",)}
"""For each author, whose copy of the same test a new one replaces."""


@dataclass(frozen=True)
class Carried:
    """`left` says why each test stays behind.

    `refusing` pairs the user's failing tests with their reports, and `outdated` does so for the model's.
    """

    suites: tuple[Suite, ...] = ()
    left: tuple[str, ...] = ()
    refusing: tuple[tuple[str, str], ...] = ()
    outdated: tuple[tuple[str, str], ...] = ()


def carry(
    verifier: Verifier, closure: Closure, old: Component, draft: Component, retire: Sequence[str]
) -> Carried:
    trials = [
        (_Old(verifier, closure, draft, suite, file), tests)
        for suite, file, tests in _not_brought(old, draft)
    ]
    failures = [trial.failing(tests) for trial, tests in trials]
    # Several suites may use one name. If one such test fails, that is the one that the user means.
    spent = {name for name in retire for failing in failures for test in failing if names_test(name, test)}
    suites, left, refusing, outdated = [], [], [], []
    for (trial, tests), failing in zip(trials, failures, strict=True):
        kept = []
        for test in tests:
            if any(names_test(name, test) and (test in failing or name not in spent) for name in retire):
                left.append(f"the test `{test}` was retired")
            elif test not in failing:
                kept.append(test)
            elif trial.suite.author != "model":
                refusing.append((test, failing[test]))
            else:
                left.append(f"the old test `{test}` fails")
                outdated.append((test, failing[test]))
        if kept:
            suites.append(trial.bound(kept))
    return Carried(tuple(suites), tuple(left), tuple(refusing), tuple(outdated))


def retires(old: Component, draft: Component, retire: Sequence[str]) -> bool:
    """Whether one of the old tests would be left behind."""
    remaining = _not_brought(old, draft) if retire else []
    return any(names_test(name, test) for *_, tests in remaining for test in tests for name in retire)


def holds_test(component: Component, name: str) -> bool:
    return any(names_test(name, test) for test in test_names(component))


def test_names(component: Component) -> list[str]:
    return list(dict.fromkeys(test for suite in component.suites for test in reread(component, suite).tests))


def names_test(name: str, test: str) -> bool:
    """Whether `name` means `test`: by its class, by its own name, or as pytest prints it."""
    wanted = [part for part in name.partition("[")[0].split("::") if not part.endswith(".py")]
    parts = test.split("::")
    return bool(wanted) and (wanted in (parts[:1], parts[-1:]) or wanted[: len(parts)] == parts)


def reread(owner: Component, suite: Suite) -> TestFile:
    """A stored suite reaches components by relative imports only, so every other module is a library."""
    file = TestFile.read(suite.code, suite.author, provided=imported_modules(suite.code))
    subjects = frozenset(owner.names).union(*(pin.exported for pin in suite.pins))
    return replace(file, subjects=subjects, support=Support.of(suite))


def _not_brought(old: Component, draft: Component) -> list[tuple[Suite, TestFile, list[str]]]:
    """Each old suite's tests, less those that the draft brings again word for word."""
    brought = set()
    for suite in draft.suites:
        file = reread(draft, suite)
        for test in file.tests:
            brought |= {(author, file.body(test)) for author in _STANDS_IN_FOR[file.author]}
    remaining = []
    for suite in old.suites:
        file = reread(old, suite)
        tests = [test for test in file.tests if (suite.author, file.body(test)) not in brought]
        remaining.append((suite, file, tests))
    return remaining


@dataclass(frozen=True)
class _Old:
    """An old suite, on trial against the draft."""

    verifier: Verifier
    closure: Closure
    draft: Component
    suite: Suite
    file: TestFile

    def bound(self, tests: Collection[str]) -> Suite:
        members = {member.key: member for member in self.closure(replace(self.draft, suites=(self.suite,)))}
        offered = {key: member for key, member in members.items() if member.qualified}
        for pin in (*self.draft.pins, *self.suite.pins):
            if pin.name in members:
                offered |= dict.fromkeys(pin.exported, members[pin.name])
        for member in members.values():
            for name in member.names:
                # A name may have moved to another member, but a namesake does not take it over.
                pinned = offered.get(name)
                if pinned is None or name not in pinned.names:
                    offered[name] = member
        offered |= dict.fromkeys(self.draft.names, self.draft)
        return replace(self.file.only(tests).suite(self.draft, offered.get), files=self.suite.files)

    def failing(self, tests: Sequence[str]) -> dict[str, str]:
        """The report of each of these tests that fails."""
        if not tests:
            return {}
        subject = replace(self.draft, suites=(self.bound(tests),))
        failed = [case for case in self.verifier.run(self.closure(subject), [subject]).cases if case.failed]
        owners = [next((test for test in tests if names_test(case.name, test)), "") for case in failed]
        if all(owners):
            return {test: case.report for test, case in zip(owners, failed, strict=True)}
        if len(tests) == 1:
            return {tests[0]: failed[0].report}
        # The file did not import, so only a run of its own tells about each test.
        return {name: report for test in tests for name, report in self.failing([test]).items()}

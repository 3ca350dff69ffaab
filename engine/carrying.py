"""Runs a version's old tests against its new code, and decides which of them go with it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..registry.records import Component, Suite
from ..registry.source import imported_modules
from ..registry.testfile import TestFile

if TYPE_CHECKING:
    from .verifier import Verifier

Closure = Callable[[Component], list[Component]]
"""Gives all that a subject and its tests need."""


@dataclass(frozen=True)
class Carried:
    """`left` says why each test stays behind. `refusing` maps the user's failing tests to their reports."""

    suites: tuple[Suite, ...] = ()
    left: tuple[str, ...] = ()
    refusing: tuple[tuple[str, str], ...] = ()


def carry(
    verifier: Verifier, closure: Closure, old: Component, draft: Component, retire: Sequence[str]
) -> Carried:
    """A test that the draft brings again, word for word, is not carried twice."""
    files = [(suite, reread(suite)) for suite in old.suites]
    brought = {(new.author, new.body(test)) for new in map(reread, draft.suites) for test in new.tests}
    trials = []
    for suite, file in files:
        tests = [
            test
            for test in file.tests
            if not {(suite.author, file.body(test)), ("user", file.body(test))} & brought
        ]
        trials.append((suite, file, tests, _failing(verifier, closure, draft, suite, file, tests)))
    # Several suites may use one name. If one such test fails, that is the one that the user means.
    spent = {name for name in retire for *_, failing in trials for test in failing if names_test(name, test)}
    suites, left, refusing = [], [], []
    for suite, file, tests, failing in trials:
        kept = []
        for test in tests:
            if any(names_test(name, test) and (test in failing or name not in spent) for name in retire):
                left.append(f"the test `{test}` was retired")
            elif test not in failing:
                kept.append(test)
            elif suite.author == "user":
                refusing.append((test, failing[test]))
            else:
                left.append(f"the old test `{test}` fails")
        suites += [_part(suite, file, kept, draft, closure)] if kept else []
    return Carried(tuple(suites), tuple(left), tuple(refusing))


def names_test(name: str, test: str) -> bool:
    """Whether the user's `name` means `test`: by its class, its own name, or as pytest prints it."""
    wanted = [part for part in name.partition("[")[0].split("::") if not part.endswith(".py")]
    parts = test.split("::")
    return bool(wanted) and wanted in (parts, parts[:1], parts[-1:])


def reread(suite: Suite) -> TestFile:
    """A stored suite reaches components by relative imports only, so every other module is a library."""
    return TestFile.read(suite.code, suite.author, provided=imported_modules(suite.code))


def _failing(
    verifier: Verifier, closure: Closure, draft: Component, suite: Suite, file: TestFile, tests: Sequence[str]
) -> dict[str, str]:
    if not tests:
        return {}
    subject = replace(draft, suites=(_part(suite, file, tests, draft, closure),))
    run = verifier.run(closure(subject), [subject])
    failed = [case for case in run.cases if not case.passed and not case.skipped]
    if run.passed or (run.cases and not failed and not run.limit):
        return {}
    found = {
        test: case.report
        for case in failed
        for test in tests
        if names_test(test, case.name.partition("[")[0])
    }
    if found and not run.limit:
        return found
    if len(tests) == 1:
        return {tests[0]: run.report}
    # The file did not import, or hit a limit: only a run of its own tells about each test.
    return {
        k: v for test in tests for k, v in _failing(verifier, closure, draft, suite, file, [test]).items()
    }


def _part(suite: Suite, file: TestFile, tests: Sequence[str], draft: Component, closure: Closure) -> Suite:
    """These tests of an old suite, bound to the new code."""
    members = closure(replace(draft, suites=(suite,)))
    offered = {name: member for member in members for name in member.names}
    bound = file.only(tests).suite(draft, offered.get)
    return (
        replace(bound, code=suite.code)
        if len(tests) == len(file.tests) and file.needs <= offered.keys()
        else bound
    )

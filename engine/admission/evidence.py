"""Gives each component the tests that reach it, and says what one traced run of them shows."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from ...registry.component import Author, Component, Suite, Verification
from ...registry.errors import InputError
from ...registry.snapshot import Snapshot
from ...registry.suites.examples import doctest_tests
from ...registry.units.doctests import find_doctests
from ...registry.units.index import Indexed, Place
from ...registry.units.test_files import index_tests
from ...registry.user_files import pick_lines
from ..verifier import Case, TestRun
from ..verifier.measures import share_run
from ..verifier.results import IMPORT, report_failures
from .reach import Reach, find_reaches

_BORROWED = 5
"""A component with no test of its own is shown with so many of those that reach it."""


class Evidence:
    """`earlier` is what the tests that were not run again reach, by id."""

    def __init__(
        self, snapshot: Snapshot, entries: Sequence[Indexed], run: TestRun, earlier: Mapping[str, Reach]
    ) -> None:
        self._snapshot, self._run = snapshot, run
        self._cases: dict[str, list[Case]] = {}
        for case in (case for case in run.cases if case.name != IMPORT):
            self._cases.setdefault(case.id, []).append(case)
        usable = {id_: cases for id_, cases in self._cases.items() if _says_something(cases)}
        self.reaches = find_reaches(snapshot, entries, usable, earlier)
        self._tests: dict[Place, tuple[list[str], list[str]]] = {entry.place: ([], []) for entry in entries}
        for id_, reach in self.reaches.items():
            for at, places in enumerate((reach.owners, reach.others)):
                for place in filter(self._tests.__contains__, places):
                    self._tests[place][at].append(id_)
        self._split = cache(lambda path: snapshot.text(path).split("\n"))

    def list_suites(self, entry: Indexed) -> tuple[Suite, ...]:
        """One for each test file and author."""
        own, indirect = map(set, self._tests[entry.place])
        shown = own or set(sorted(indirect)[:_BORROWED])
        groups: dict[tuple[str, Author], list[str]] = {}
        for id_ in sorted(own | indirect):
            groups.setdefault((id_.partition("::")[0], self._snapshot.author_of(id_)), []).append(id_)
        suites = []
        for (path, author), ids in groups.items():
            tests, others = _pick_names(ids, own), _pick_names(ids, indirect)
            suite = Suite("", author, path=path, tests=tests, indirect=others)
            suites.append(self._add_excerpt(suite, _pick_names(ids, shown)))
        return tuple(suites)

    def verify(self, entry: Indexed, blank: Verification, old: Verification | None) -> Verification:
        """What the run says of the component. `old` speaks for its tests that were not run again."""
        own, indirect = self._tests[entry.place]
        cases = [case for id_ in (*own, *indirect) for case in self._cases.get(id_, ()) if not case.skipped]
        unrun = [id_ for id_ in (*own, *indirect) if id_ not in self._cases]
        if failed := [case for case in cases if case.failed]:
            return replace(blank, tests=len(cases) + len(unrun), report=report_failures(failed))
        by_user = any(_has_check(case) and self._snapshot.author_of(case.id) == "user" for case in cases)
        if unrun and old:
            return replace(
                old, tests=len(cases) + len(unrun), user_tested=old.user_tested or by_user, at=blank.at
            )
        parts = [
            ([each.node for each in found], self._run.lines.get(path, set()))
            for path, found in entry.statements.items()
        ]
        coverage = share_run(parts) if cases else None
        return replace(blank, passed=True, user_tested=by_user, tests=len(cases), coverage=coverage)

    def _add_excerpt(self, suite: Suite, tests: Sequence[str]) -> Suite:
        """Doctests are written out as functions, which is the form that prompts and probes read."""
        text = self._snapshot.text(suite.path)
        doctests, parts = find_doctests(suite.path, text), []
        for test in filter(doctests.__contains__, tests):
            with contextlib.suppress(InputError):
                name = f"{test.rpartition('.')[2].strip('_')}_doc"
                parts.append(doctest_tests(doctests[test].docstring, name=name))
        written = [test for test in tests if test not in doctests]
        lines = index_tests(text).find_lines(written) if written else ()
        code = pick_lines(self._split(suite.path), lines) if lines else ""
        return replace(suite, code="\n\n".join(filter(None, [code, *parts])), lines=() if parts else lines)


def read_reaches(components: Iterable[tuple[Place, Component]]) -> dict[str, Reach]:
    """What each stored test reaches, by id."""
    found: dict[str, tuple[set[Place], set[Place]]] = {}
    for place, component in components:
        for suite in component.suites:
            for at, tests in enumerate((suite.tests, suite.indirect)):
                for test in tests:
                    found.setdefault(f"{suite.path}::{test}", (set(), set()))[at].add(place)
    return {id_: Reach(frozenset(owners), frozenset(others)) for id_, (owners, others) in found.items()}


def _pick_names(ids: Sequence[str], among: set[str]) -> tuple[str, ...]:
    return tuple(id_.partition("::")[2] for id_ in ids if id_ in among)


def _has_check(case: Case) -> bool:
    """A doctest, whose name is dotted, always checks what it shows."""
    return case.checked or "." in case.test


def _says_something(cases: Sequence[Case]) -> bool:
    return not any(case.unable for case in cases) and not all(case.skipped for case in cases)

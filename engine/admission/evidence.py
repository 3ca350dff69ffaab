"""Works out which tests reach which component, from one traced run of a unit's tests."""

import contextlib
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...registry.component import Component, Suite, Verification
from ...registry.errors import InputError
from ...registry.snapshot import Snapshot
from ...registry.source.syntax import Function
from ...registry.suites.examples import doctest_tests
from ...registry.units.doctests import find_doctests
from ...registry.units.index import Indexed, Place
from ...registry.units.test_files import index_tests
from ...registry.user_files import pick_lines
from ..verifier import Case, TestRun
from ..verifier.measures import share_run
from ..verifier.results import IMPORT, report_failures

_BORROWED = 5
"""A component with no test of its own is shown with so many of those that reach it."""


@dataclass(frozen=True)
class Reach:
    """What one test reaches. It is about its `owners`, which take the blame if it fails."""

    owners: frozenset[Place]
    others: frozenset[Place] = frozenset()


class Evidence:
    """`earlier` is what the tests that were not run again reach, by id."""

    def __init__(
        self, snapshot: Snapshot, entries: Sequence[Indexed], run: TestRun, earlier: Mapping[str, Reach]
    ) -> None:
        self._snapshot, self._run = snapshot, run
        self._entries = {entry.place: entry for entry in entries}
        self._below: dict[Place, frozenset[Place]] = {}
        self._named: dict[str, list[Place]] = {}
        self._spans: dict[str, dict[int, list[Place]]] = {}
        for entry in entries:
            needs = [need for need in entry.needs if need in self._below]
            self._below[entry.place] = frozenset(needs).union(*(self._below[need] for need in needs))
            for name in entry.names:
                self._named.setdefault(name, []).append(entry.place)
            for statement in (each for each in entry.statements[entry.path] if each.binds & {*entry.names}):
                spans = self._spans.setdefault(entry.path, {})
                spans.setdefault(statement.first, []).append(entry.place)
                spans.setdefault(statement.last + 1, [])
        self._starts = {path: sorted(spans) for path, spans in self._spans.items()}
        self.cases: dict[str, list[Case]] = {}
        for case in (case for case in run.cases if case.name != IMPORT):
            self.cases.setdefault(case.id, []).append(case)
        usable = {id_: cases for id_, cases in self.cases.items() if _says_something(cases)}
        self.reaches = {**earlier, **{id_: self._trace(id_, cases) for id_, cases in usable.items()}}
        self._tests: dict[Place, tuple[list[str], list[str]]] = {place: ([], []) for place in self._entries}
        for id_, reach in self.reaches.items():
            for at, places in enumerate((reach.owners, reach.others)):
                for place in places & self._entries.keys():
                    self._tests[place][at].append(id_)

    def list_suites(self, entry: Indexed) -> tuple[Suite, ...]:
        own, indirect = self._tests[entry.place]
        shown = set(own or indirect[:_BORROWED])
        groups: dict[tuple[str, str], list[str]] = {}
        for id_ in sorted((*own, *indirect)):
            groups.setdefault((id_.partition("::")[0], self._snapshot.author_of(id_)), []).append(id_)
        suites = []
        for (path, _), ids in groups.items():
            names = [
                [id_.partition("::")[2] for id_ in ids if id_ in kind]
                for kind in ({*own}, {*indirect}, shown)
            ]
            suite = Suite(
                "",
                self._snapshot.author_of(ids[0]),
                path=path,
                tests=tuple(names[0]),
                indirect=tuple(names[1]),
            )
            suites.append(self._excerpt(suite, names[2]))
        return tuple(suites)

    def verify(self, entry: Indexed, blank: Verification, old: Verification | None) -> Verification:
        """What the run says of the component. `old` speaks for its tests that were not run again."""
        own, indirect = self._tests[entry.place]
        cases = [case for id_ in (*own, *indirect) for case in self.cases.get(id_, ()) if not case.skipped]
        unrun = [id_ for id_ in (*own, *indirect) if id_ not in self.cases]
        if failed := [case for case in cases if case.failed]:
            return replace(blank, tests=len(cases) + len(unrun), report=report_failures(failed))
        by_user = any(
            self._is_checked(case) and self._snapshot.author_of(case.id) == "user" for case in cases
        )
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

    def _is_checked(self, case: Case) -> bool:
        return case.checked or "." in case.test

    def _trace(self, id_: str, cases: Sequence[Case]) -> Reach:
        """Constants and records run no code of their own, so they are reached by being mentioned."""
        entered = {
            (place, name)
            for case in cases
            for path, line, name in case.entered
            for place in self._find(path, line)
        }
        ran = {place for place, _ in entered}
        named = {place for word in self._find_words(id_) for place in self._named.get(word, ())}
        # Of namesakes, one that ran is the one that is meant.
        named -= {place for place in named - ran if not ran.isdisjoint(self._named[place[2]])}
        is_failure = any(case.failed for case in cases)
        used = {
            place
            for place in named.union(*(self._below[each] for each in ran | named))
            if self._is_passive(place)
        }
        reached = ran | used | (named if is_failure and not ran else set())
        direct = (reached & named) or reached
        active = {place for place, name in entered if not name.startswith("__")}
        direct = (direct & active) or direct
        owners = frozenset(direct.difference(*(self._below[each] for each in direct)))
        return Reach(owners, frozenset() if is_failure else frozenset(reached - owners))

    def _is_passive(self, place: Place) -> bool:
        return not isinstance(self._entries[place].node, Function)

    def _find(self, path: str, line: int) -> list[Place]:
        starts = self._starts.get(path, [])
        at = bisect_right(starts, line)
        return self._spans[path][starts[at - 1]] if at else []

    def _find_words(self, id_: str) -> set[str]:
        path, _, test = id_.partition("::")
        if examples := find_doctests(path, self._snapshot.text(path)).get(test):
            return examples.words
        return index_tests(self._snapshot.text(path)).find_words(test)

    def _excerpt(self, suite: Suite, tests: Sequence[str]) -> Suite:
        """Doctests are written out as functions, which is the form that prompts and probes read."""
        text = self._snapshot.text(suite.path)
        doctests, parts = find_doctests(suite.path, text), []
        for test in (test for test in tests if test in doctests):
            with contextlib.suppress(InputError):
                parts.append(
                    doctest_tests(doctests[test].docstring, name=f"{test.rpartition('.')[2].strip('_')}_doc")
                )
        lines = (
            index_tests(text).find_lines(written)
            if (written := [t for t in tests if t not in doctests])
            else ()
        )
        code = pick_lines(text.split("\n"), lines) if lines else ""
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


def _says_something(cases: Sequence[Case]) -> bool:
    return not any(case.unable for case in cases) and not all(case.skipped for case in cases)

"""A step's candidates and tests. Every test, whichever reply brought it, is run against every candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...registry.component import Component, Suite
from ...registry.errors import Advice
from ...registry.source.rewrite import fingerprint
from ...registry.suites.testfile import TestFile
from ..call.outcomes import answers_of, comparable
from ..call.probes import probes_for
from ..verifier import Case, Verifier
from . import vote
from .reuse import THOROUGH, strength_of
from .scope import Scope
from .vote import Behaviour, TestId

_VERDICTS = ("", "AssertionError", "Failed")
_FLAWED = 3
"""After so many passing candidates that all have a flaw, the flaw is taken to be meant."""


@dataclass(eq=False)
class Candidate:
    """A draft, and what the tests and probes have shown of it.

    One with a `refusal` is never stored. One with a `flaw` is stored only if no other passes.
    """

    draft: Component
    left_out: tuple[str, ...] = ()
    refusal: str = ""
    flaw: str = ""
    hint: str = ""
    advice: tuple[Advice, ...] = ()
    user_passes: int = 0
    user_failures: list[Case] = field(default_factory=list)
    passes: set[TestId] = field(default_factory=set)
    model_failures: dict[TestId, Case] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    files_run: int = 0
    given_run: int = 0

    @property
    def agrees_with(self) -> frozenset[TestId]:
        """The model's tests that it passes or nearly does. Their rounding must not favour rounded code."""
        return frozenset(self.passes).union(test for test, case in self.model_failures.items() if case.near)

    @property
    def crash(self) -> str:
        """What is wrong if it can pass none of the model's tests, and not for the values that they expect."""
        crashes = (case for case in self.model_failures.values() if case.error not in _VERDICTS)
        return "" if self.passes else next((case.report for case in crashes), "")

    @property
    def report(self) -> str:
        failed = self.user_failures or list(self.model_failures.values())
        return self.refusal or "\n".join(dict.fromkeys(case.report for case in failed[:3])) or self.flaw


@dataclass(frozen=True)
class Attempt:
    """One reply. Without a `candidate` it could not be used, and `problem` says why."""

    ending: str
    candidate: Candidate | None = None
    problem: str = ""
    garbled: bool = False

    @property
    def report(self) -> str:
        return self.problem or (self.candidate.report if self.candidate else "")


class Candidates:
    """`given` are the user's tests, and `files` the model's. Of those, `unable` cannot run in the sandbox."""

    def __init__(
        self, verifier: Verifier, scope: Scope, given: Sequence[TestFile], files: Sequence[TestFile] = ()
    ) -> None:
        self._verifier, self._scope = verifier, scope
        self.given, self.files = list(given), list(files)
        self.unable: dict[TestId, Case] = {}
        self.all: list[Candidate] = []
        # A few examples cannot overrule the tests of the task's requirements. An answer of the user's can.
        self._too_few = len(given) if files and strength_of(given) < THOROUGH else 0

    @property
    def model_tests(self) -> list[TestId]:
        tests = [(number, test) for number, file in enumerate(self.files) for test in file.tests]
        return [test for test in tests if test not in self.unable]

    def add(self, candidate: Candidate, tests: TestFile | None = None) -> None:
        self.all.append(candidate)
        self.add_tests([tests] if tests else [])

    def add_tests(self, files: Sequence[TestFile]) -> None:
        self.files += [file for file in files if file not in self.files]
        self.passers()

    def passes_a_file(self, candidate: Candidate) -> bool:
        """Whether it passes all the tests of one of the model's replies."""
        return vote.passes_a_file(candidate.agrees_with, self.model_tests)

    def forget_model_tests(self) -> None:
        """For when the verifier has found that they prove nothing."""
        self.files.clear()
        self.unable.clear()
        for candidate in self.all:
            candidate.passes, candidate.model_failures, candidate.files_run = set(), {}, 0

    def passers(self) -> list[Candidate]:
        """The candidates that pass all of the user's tests and were not refused."""
        for candidate in self.all:
            self._run(candidate)
        return [candidate for candidate in self.all if not candidate.user_failures and not candidate.refusal]

    def leader(self, *, final: bool = False) -> Candidate | None:
        """The candidate that has earned its place so far. With `final`, no better one can be waited for."""
        passers = self.passers()
        rivals = [candidate for candidate in passers if not candidate.flaw]
        if not rivals and (final or len(passers) >= _FLAWED):
            rivals = passers
        behaviours = self._behaviours(rivals)
        chosen = vote.by_own_tests(behaviours, self.model_tests, final=final)
        if chosen is None and len(self.given) > (self._too_few if self.model_tests else 0):
            chosen = vote.by_given_tests(behaviours)
        if chosen is None:
            return None
        # Of those that behave alike, the best calls stored code.
        equals = [
            each
            for each, seen in zip(rivals, behaviours, strict=True)
            if vote.alike(seen, behaviours[chosen])
        ]
        return min([rivals[chosen], *equals], key=lambda each: not each.draft.pins)

    def is_confirmed(self, leader: Candidate) -> bool:
        """Whether a further candidate could tell nothing about this one."""
        if not self._ballot():
            return not leader.model_failures or not self.given
        passers = self.passers()
        behaviours = self._behaviours(passers)
        return vote.is_confirmed(behaviours[passers.index(leader)], behaviours, others=1)

    def best(self) -> Candidate | None:
        """The nearest miss, and of equals the latest."""
        return max(reversed(self.all), key=lambda each: (each.user_passes, len(each.passes)), default=None)

    def proven(self, candidate: Candidate) -> list[TestFile]:
        """The user's tests, and those of the model's that the candidate passes, each once."""
        return [*self.given, *self.picked(candidate.passes)]

    def picked(self, tests: set[TestId]) -> list[TestFile]:
        files, seen = [], set()
        for number, file in enumerate(self.files):
            bodies = {file.body(test): test for test in file.tests if (number, test) in tests}
            if fresh := [test for body, test in bodies.items() if body not in seen]:
                files.append(file.only(fresh))
            seen.update(bodies)
        return files

    def calls(self) -> list[str]:
        """The probes: calls in the style of those in the tests."""
        tests = [file.code for file in (*self.given, *self.files)]
        return probes_for(self.all[0].draft, tests) if self.all else []

    def answers(self, candidate: Candidate, calls: Sequence[str]) -> list[str]:
        if fresh := [call for call in calls if call not in candidate.answers]:
            closure = self._scope.closure(
                replace(candidate.draft, suites=self._suites(candidate.draft, [*self.given, *self.files]))
            )
            found = answers_of(self._verifier, closure, candidate.draft, fresh)
            candidate.answers.update(zip(fresh, found, strict=True))
        return [candidate.answers[call] for call in calls]

    def _ballot(self) -> list[str]:
        """The probes that count in the vote. Those of a class are too like its tests to add an opinion."""
        return self.calls() if self.all[0].draft.kind == "function" else []

    def _behaviours(self, candidates: Sequence[Candidate]) -> list[Behaviour]:
        calls = self._ballot() if len(candidates) > 1 else []
        return [
            Behaviour(
                fingerprint(each.draft),
                each.agrees_with,
                tuple(map(comparable, self.answers(each, calls))),
            )
            for each in candidates
        ]

    def _run(self, candidate: Candidate) -> None:
        if given := self.given[candidate.given_run :]:
            cases = self._cases(candidate.draft, given, quick=False)
            candidate.user_failures += [case for case in cases if case.failed]
            candidate.user_passes += sum(case.passed for case in cases)
        first = candidate.files_run
        if self.files[first:] and not candidate.user_failures:
            cases = self._cases(candidate.draft, self.files[first:], quick=True)
            for number, test in self.model_tests:
                if number >= first:
                    self._record(candidate, (number, test), [c for c in cases if c.suite == number - first])
        candidate.given_run, candidate.files_run = len(self.given), len(self.files)

    def _record(self, candidate: Candidate, test: TestId, of_file: Sequence[Case]) -> None:
        own = [case for case in of_file if _belongs(case.name, test[1])]
        # A file that cannot be imported has one case, which speaks for all of its tests.
        failed = [case for case in own or of_file[:1] if not case.passed]
        if failed and failed[0].error == "sandbox":
            self.unable[test] = failed[0]
        elif failed:
            candidate.model_failures[test] = failed[0]
        elif own:
            candidate.passes.add(test)

    def _suites(self, draft: Component, files: Sequence[TestFile]) -> tuple[Suite, ...]:
        return tuple(file.suite(draft, self._scope.lookup) for file in files)

    def _cases(self, draft: Component, files: Sequence[TestFile], *, quick: bool) -> Sequence[Case]:
        subject = replace(draft, suites=self._suites(draft, files))
        return self._verifier.run(self._scope.closure(subject), [subject], quick=quick).cases


def _belongs(case: str, test: str) -> bool:
    return case == test or case.startswith((f"{test}[", f"{test}::"))

"""A step's candidates and tests. Every test, whichever reply brought it, is run against every candidate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ...registry.component import Component
from ...registry.source.binding import Lookup
from ...registry.source.rewrite import fingerprint
from ...registry.suites.testfile import TestFile
from ..verifier import Case, Verifier
from . import vote
from .probes import probes
from .vote import Behaviour, TestId


@dataclass(eq=False)
class Candidate:
    """A draft, and what the tests and probes have shown of it."""

    draft: Component
    given_passed: int = 0
    user_failures: list[Case] = field(default_factory=list)
    model_failures: dict[TestId, Case] = field(default_factory=dict)
    passes: set[TestId] = field(default_factory=set)
    answers: dict[str, str | None] = field(default_factory=dict)
    files_run: int = 0
    given_run: int = 0
    refusal: str = ""

    @property
    def report(self) -> str:
        failed = self.user_failures or list(self.model_failures.values())
        return self.refusal or "\n".join(dict.fromkeys(case.report for case in failed[:2]))


@dataclass(frozen=True)
class Attempt:
    """One reply. Without a `candidate` it could not be used, and `problem` says why."""

    number: int
    ending: str
    candidate: Candidate | None = None
    problem: str = ""
    garbled: bool = False


class Candidates:
    def __init__(
        self,
        verifier: Verifier,
        closure: Callable[[Component], Sequence[Component]],
        lookup: Lookup,
        given: Sequence[TestFile],
    ) -> None:
        self._verifier, self._closure, self._lookup = verifier, closure, lookup
        self.given = list(given)
        self.files: list[TestFile] = []
        self.candidates: list[Candidate] = []

    @property
    def model_tests(self) -> list[TestId]:
        return [(number, test) for number, file in enumerate(self.files) for test in file.tests]

    def add(self, draft: Component, tests: TestFile | None = None) -> Candidate:
        self.candidates.append(Candidate(draft))
        if tests and tests not in self.files:
            self.files.append(tests)
        return self.candidates[-1]

    def forget_tests(self) -> None:
        """Drops the model's tests, which the verifier found to prove nothing."""
        self.files.clear()
        self.candidates[:] = [Candidate(c.draft, refusal=c.refusal) for c in self.candidates]

    def passers(self) -> list[Candidate]:
        """The candidates that pass all of the given tests and were not refused."""
        for candidate in self.candidates:
            self._run(candidate)
        return [
            candidate
            for candidate in self.candidates
            if not candidate.user_failures and not candidate.refusal
        ]

    def choose(self, *, final: bool) -> Candidate | None:
        """The candidate to store. Unless `final`, a lone pass waits for a second opinion."""
        passers = self.passers()
        behaviours = self.behaviours(passers)
        if self.given:
            chosen = vote.by_given_tests(behaviours, final=final or not self._probes())
        else:
            chosen = vote.by_own_tests(behaviours, self.model_tests)
        if chosen is None:
            return None
        # Of those that behave alike, one that calls stored code is better than one that does the work again.
        equals = [
            c for c, seen in zip(passers, behaviours, strict=True) if vote.alike(seen, behaviours[chosen])
        ]
        return next((c for c in [passers[chosen], *equals] if c.draft.pins), passers[chosen])

    def best(self) -> Candidate | None:
        return max(self.candidates, key=lambda c: (c.given_passed, len(c.passes)), default=None)

    def dispute(self) -> tuple[str, list[str]] | None:
        """The shortest call on which the passing candidates give different answers, and those answers."""
        passers = self.passers()
        self.behaviours(passers)
        for call in sorted(self._probes(), key=len):
            answers = list(
                dict.fromkeys(filter(None, (candidate.answers.get(call) for candidate in passers)))
            )
            if len(answers) > 1:
                return call, answers
        return None

    def proven(self, candidate: Candidate) -> list[TestFile]:
        """The given tests, and those of the model's that the candidate passes, each once."""
        files, seen = list(self.given), set()
        for number, file in enumerate(self.files):
            bodies = {file.body(test): test for test in file.tests if (number, test) in candidate.passes}
            if fresh := [test for body, test in bodies.items() if body not in seen]:
                files.append(file.only(fresh))
            seen.update(bodies)
        return files

    def behaviours(self, candidates: Sequence[Candidate]) -> list[Behaviour]:
        calls = self._probes() if len(candidates) > 1 else []
        for candidate in candidates:
            if fresh := [call for call in calls if call not in candidate.answers]:
                values = self._verifier.evaluate(self._closure(candidate.draft), fresh, quick=True)
                candidate.answers |= {
                    call: v.text if v.ok else None for call, v in zip(fresh, values, strict=True)
                }
        return [
            Behaviour(fingerprint(c.draft), frozenset(c.passes), tuple(c.answers[call] for call in calls))
            for c in candidates
        ]

    def _probes(self) -> list[str]:
        if not self.candidates or self.candidates[0].draft.kind != "function":
            return []
        return probes([file.code for file in self.given or self.files], self.candidates[0].draft.name)

    def _run(self, candidate: Candidate) -> None:
        if given := self.given[candidate.given_run :]:
            cases = self._cases(candidate.draft, given, quick=False)
            candidate.user_failures += [case for case in cases if not case.passed and not case.skipped]
            candidate.given_passed += sum(case.passed for case in cases)
        if (files := self.files[candidate.files_run :]) and not candidate.user_failures:
            cases = self._cases(candidate.draft, files, quick=True)
            for number, test in (claim for claim in self.model_tests if claim[0] >= candidate.files_run):
                of_file = [case for case in cases if case.suite == number - candidate.files_run]
                own = [case for case in of_file if _belongs(case.name, test)] or of_file[:1]
                if failed := [case for case in own if not case.passed]:
                    candidate.model_failures[number, test] = failed[0]
                elif own and _belongs(own[0].name, test):
                    candidate.passes.add((number, test))
        candidate.given_run, candidate.files_run = len(self.given), len(self.files)

    def _cases(self, draft: Component, files: Sequence[TestFile], *, quick: bool) -> Sequence[Case]:
        subject = replace(draft, suites=tuple(file.suite(draft, self._lookup) for file in files))
        return self._verifier.run(self._closure(subject), [subject], quick=quick).cases


def _belongs(case: str, test: str) -> bool:
    return case == test or case.startswith((f"{test}[", f"{test}::"))

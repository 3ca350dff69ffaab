"""One step: ask, mend, verify, and ask again until a candidate has earned its place."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from ..registry import source
from ..registry.drafts import draft as bind
from ..registry.errors import ConflictError, InputError, ModelError
from ..registry.examples import example_tests
from ..registry.records import Component
from ..registry.testfile import TestFile
from .asking import Asker
from .brief import Brief, Budget
from .events import Listener, Notice
from .intake import admit
from .mending import aliased, documented, make_draft, renamed, shape
from .model_tests import model_tests
from .models import Reply
from .pool import Candidate, Pool
from .relevance import Finder
from .replies import UnusableError, read_component
from .results import Delivered, Failure
from .reuse import adopt, telling
from .tactics import Move, Prompter
from .verifier import Verifier
from .wording import say

Choose = Callable[[str, Sequence[str]], str | None]
"""Is given a question and some answers. Returns one of them, another, or None to leave it open."""


@dataclass(frozen=True)
class Bench:
    """What the steps of a run work with. Each asker has a model; later ones are tried when earlier ones fail."""

    finder: Finder
    verifier: Verifier
    askers: tuple[Asker, ...]
    budget: Budget
    listener: Listener
    run: int
    choose: Choose | None = None
    new: bool = False
    retire: tuple[str, ...] = ()


class Step:
    def __init__(self, bench: Bench, brief: Brief) -> None:
        self._bench, self._brief, self._store = bench, brief, bench.finder.store
        current = brief.current
        needed = [*brief.needed, *(self._store.get(pin.id) for pin in (current.pins if current else ()))]
        related = [c for c in bench.finder.related(brief.task) if not self._is_rival(c)]
        offer = [c for c in bench.finder.together(needed, related) if not set(c.names) & set(brief.names)]
        self._offered = {name: member for member in offer for name in member.names}
        self._prompter = Prompter(brief, offer, {c.name for c in needed}, bench.listener)
        self._pool = Pool(bench.verifier, self._closure, self._lookup, brief.tests)
        self._names = brief.names
        self._description = current.description if current else ""
        self._numbers = count(1)
        self._last_report = self._hint = ""
        self._questions = 2

    def build(self) -> Delivered | Failure:
        self._bench.verifier.warm(self._brief.requirements)
        for number, asker in enumerate(self._bench.askers):
            if number:
                self._bench.listener(Notice(f"Trying the fallback model, {asker.connect().name}."))
            if done := self._attempts(asker):
                return done
        best = self._pool.best()
        reason = (best and best.report) or self._last_report
        code = best.draft.source_code if best else ""
        return Failure(self._names[0] if self._names else self._brief.label, reason, self._advice(), code)

    def _attempts(self, asker: Asker) -> Delivered | None:
        budget, started = self._bench.budget, time.monotonic()
        move, left, tokens = Move(wants_tests=not self._brief.tests), budget.attempts, 0
        while left:
            number, prompt = next(self._numbers), self._prompter.prompt(move, asker.connect().context)
            try:
                reply = asker.ask(prompt, self._brief.label, number)
            except ModelError:
                # A second opinion is not worth losing a candidate that has passed.
                if done := self._settle(asker, final=True):
                    return done
                raise
            tokens += reply.tokens_out
            left = 0 if tokens >= budget.tokens or time.monotonic() - started >= budget.seconds else left - 1
            candidate, report = self._take(reply)
            if self._brief.tests and self._pool.passers():
                left = min(left, budget.second_opinions - self._opinions_had())
            done = self._settle(asker, final=left <= 0)
            report = self._last_report = (candidate and candidate.report) or report
            asker.report(self._brief.label, number, prompt, reply, not report, report)
            if done or left <= 0:
                return done
            move = self._next_move(move, candidate, report)
        return None

    def _take(self, reply: Reply) -> tuple[Candidate | None, str]:
        """Puts the reply's code and tests in the pool, or says why they cannot be used."""
        self._prompter.ran_out(reply.ending)
        try:
            fields = read_component(reply)
            self._description = self._description or _one_line(fields.get("description", ""))
            draft, own = make_draft(
                fields, self._brief, self._names, self._offered.get, self._bench.finder.usable
            )
            self._closure(draft)
        except (UnusableError, ConflictError) as error:
            return None, str(error)
        if not self._names:
            # Later candidates must answer to the same tests.
            self._names, self._prompter.define = draft.names[:1], draft.signature
        text = fields.get("test_code") or fields["source_code"]
        tests = model_tests(text, draft, own, self._lookup, self._brief.modules)
        candidate = self._pool.add(draft, tests)
        self._pool.passers()
        return candidate, "" if self._pool.given or self._pool.files else say(
            "step.no_tests", name=draft.name
        )

    def _settle(self, asker: Asker, *, final: bool) -> Delivered | None:
        """Stores the candidate that the pool chooses, if the verifier's whole verdict agrees."""
        self._consult()
        while chosen := self._pool.choose(final=final):
            outcome = self._keep(chosen, asker.connect().name)
            if isinstance(outcome, Delivered):
                self._remark(chosen, outcome)
                return outcome
            chosen.refusal, self._hint = outcome.reason, outcome.hint
            if not self._pool.given:
                self._pool.forget_tests()
        return None

    def _next_move(self, last: Move, candidate: Candidate | None, report: str) -> Move:
        """Repairs where the fault is certainly the code's, and otherwise draws afresh."""
        pool = self._pool
        tried = len(pool.candidates)
        wants_tests = not pool.given and (not pool.files or tried % 2 == 0)
        if candidate is None or not (pool.given or pool.files or candidate.refusal):
            return Move(wants_tests, "" if last.report == report else report)
        earlier = [shape(other.draft) for other in pool.candidates[:-1]]
        if report and earlier[-1:] == [shape(candidate.draft)] and not last.code:
            return Move(not pool.given, stuck=not last.stuck)
        crashed = (
            any(case.error != "AssertionError" for case in candidate.doubts.values()) and not candidate.passes
        )
        # A small model seldom mends a wrong value, so repairs take only every eighth turn unless they gain ground.
        gained = last.code and candidate is pool.best() and shape(candidate.draft) not in earlier
        if (
            candidate.refusal
            or (candidate.faults and (tried % 8 == 1 or gained))
            or (crashed and not last.code)
        ):
            return Move(not pool.given, report, candidate.draft.source_code)
        return Move(wants_tests)

    def _keep(self, candidate: Candidate, model: str) -> Delivered | Failure:
        bench, brief, files = self._bench, self._brief, self._pool.proven(candidate)
        draft, step = candidate.draft, (bench.run, brief.label)
        while True:
            twin = None if brief.current else self._store.find(draft.name)
            if twin and (shape(twin) == shape(draft) or (not bench.new and telling(files) >= 3)):
                tested = replace(brief, names=draft.names, tests=tuple(files))
                if found := adopt(bench.finder, bench.verifier, twin, tested, step):
                    return found
            alias = {draft.name: self._free_name(draft.name)}
            subject = self._finished(draft, alias[draft.name], model)
            subject = replace(
                subject, suites=tuple(aliased(f, alias).suite(subject, self._lookup) for f in files)
            )
            try:
                return admit(
                    self._store,
                    bench.verifier,
                    subject,
                    update=bool(brief.current),
                    retire=bench.retire,
                    step=step,
                )
            except ConflictError:
                # Only a name that another run took meanwhile is worth another round.
                if self._free_name(draft.name) == subject.name:
                    raise

    def _finished(self, draft: Component, name: str, model: str) -> Component:
        if name != draft.name:
            again = bind(renamed(draft.source_code, draft.name, name), [name, *draft.names[1:]], self._lookup)
            draft = replace(again, pins=draft.pins, requirements=draft.requirements)
        description = self._description or _one_line(self._brief.task)
        return replace(documented(draft, description), model=model, request=self._brief.request)

    def _free_name(self, name: str) -> str:
        """A name gains a version only on purpose, so unrelated code with a taken name gets a number."""
        if self._brief.current or not self._store.taken(name):
            return name
        names = (f"{name}{'' if name[0].isupper() and not name.isupper() else '_'}{n}" for n in count(2))
        return next(other for other in names if not self._store.taken(other))

    def _consult(self) -> None:
        """Shows the user an input on which passing candidates differ. The answer becomes a test."""
        if not (
            self._bench.choose and self._questions and self._pool.given and (found := self._pool.dispute())
        ):
            return
        call, answers = found
        answer = self._bench.choose(f"Two candidates pass your tests but differ. What is {call}?", answers)
        self._questions = self._questions - 1 if answer else 0
        try:
            tests = example_tests([f"{call} == {answer}"]).replace(
                "test_example_1", f"test_answer_{2 - self._questions}"
            )
            self._pool.given += [TestFile.read(tests, "user", subjects=self._names)] if answer else []
        except InputError as error:
            self._bench.listener(Notice(error.message))

    def _remark(self, chosen: Candidate, stored: Delivered) -> None:
        notes = []
        if stored.outcome == "created" and stored.name != chosen.draft.name:
            notes.append(f"The name {chosen.draft.name} is taken by other code, so this is {stored.name}.")
        if chosen.doubts and not self._pool.given:
            lines = "; ".join(case.report.split("\n")[0] for case in list(chosen.doubts.values())[:3])
            notes.append(
                f"Left out {len(chosen.doubts)} of the model's tests, which the evidence is against: {lines}"
            )
        if self._pool.given and (found := self._pool.dispute()) and (answer := chosen.answers.get(found[0])):
            notes.append(
                f"Your tests leave {found[0]} open: this gives {answer[:80]}, another candidate did not."
            )
        inside = {
            s.node.name
            for s in source.statements(stored.source_code)
            if isinstance(s.node, source.Definition)
        }
        if clashes := sorted(name for name in inside - set(stored.names) if self._store.find(name)):
            notes.append(f"{stored.name} has a private {', '.join(clashes)} of its own, not the stored one.")
        for text in notes:
            self._bench.listener(Notice(text))

    def _opinions_had(self) -> int:
        return len(self._pool.candidates) - 1 - self._pool.candidates.index(self._pool.passers()[0])

    def _is_rival(self, component: Component) -> bool:
        """Whether building on it would defeat the request: it is being replaced, or depends on what is."""
        if self._bench.new and self._store.by_request(self._brief.request) == component:
            return True
        replaced = {*self._brief.names}
        return any(replaced & set(member.names) for member in self._store.closure([component]))

    def _lookup(self, name: str) -> Component | None:
        return self._offered.get(name) or self._store.find(name)

    def _closure(self, draft: Component) -> list[Component]:
        return self._store.closure([draft], tests=True)

    def _advice(self) -> str:
        if self._hint:
            return self._hint
        more = "try harder with --effort high, or use a larger model with --model."
        if self._brief.tests:
            return f"Say more in the task, {more}"
        return f'The model\'s own tests may be what is wrong. Give --example "f(2) == 4" or --tests, {more}'


def _one_line(text: str) -> str:
    line = " ".join(text.partition(">>>")[0].split())
    line = re.sub(r"(?i)^(create|write|make|implement) an? (python )?function (that|which) ", "", line)
    return (line[:1].upper() + line[1:200]) + "..." * (len(line) > 200)

"""One step: ask, mend, verify, and ask again until a candidate has earned its place."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from ..registry import source
from ..registry.errors import ConflictError, InputError, ModelError
from ..registry.examples import example_tests
from ..registry.testfile import TestFile
from .asking import Asker
from .bench import Bench
from .brief import Brief
from .events import Notice
from .keeping import keep, one_line
from .mending import is_garbled, make_draft
from .model_tests import model_tests
from .models import Reply
from .offer import Offer
from .pool import Candidate, Pool
from .replies import UnusableError, read_component
from .results import Delivered, Failure
from .tactics import Move, Prompter, next_move
from .wording import say

_JSON_REPLIES = 5
"""After so many, fenced code is asked for: it is shorter, and leads the model to other programs."""


class Step:
    def __init__(self, bench: Bench, brief: Brief) -> None:
        self._bench, self._brief = bench, brief
        self._offer = offer = Offer(bench, brief)
        self._prompter = Prompter(brief, offer.members, offer.required, bench.listener)
        self._pool = Pool(bench.verifier, offer.closure, offer.lookup, brief.tests)
        self._names = brief.names
        self._description = brief.current.description if brief.current else ""
        self._description = one_line(brief.task) if brief.signature else self._description
        self._numbers = count(1)
        self._last_report = self._hint = ""
        self._questions = 2
        self._chosen: Candidate | None = None

    def build(self) -> Delivered | Failure:
        context = self._brief.context
        if obstacle := context.obstacle([*self._brief.needed, *context.unstored(self._brief.needed)]):
            return obstacle
        self._bench.verifier.warm(self._brief.requirements)
        for number, asker in enumerate(self._bench.askers):
            if number:
                self._bench.listener(Notice(f"Trying the fallback model, {asker.connect().name}."))
            if done := self._attempts(asker):
                for text in self._remarks(done) if isinstance(done, Delivered) else ():
                    self._bench.listener(Notice(text))
                return done
        best = self._pool.best()
        reason = (best and best.report) or self._last_report
        code = best.draft.source_code if best else ""
        return Failure(self._names[0] if self._names else self._brief.label, reason, self._advice(), code)

    def _attempts(self, asker: Asker) -> Delivered | Failure | None:
        budget, started, pool = self._bench.budget, time.monotonic(), self._pool
        move, left, tokens = Move(wants_tests=not self._brief.tests), budget.attempts, 0
        self._prompter.fenced, asked = False, count()
        while left:
            self._prompter.fenced |= next(asked) >= _JSON_REPLIES
            number, prompt = next(self._numbers), self._prompter.prompt(move, asker.connect().context)
            try:
                reply = asker.ask(prompt, self._brief.label, number)
            except ModelError:
                # A second opinion is not worth losing a candidate that has passed.
                if done := self._settle(final=True):
                    return done
                raise
            tokens += reply.tokens_out
            left = 0 if tokens >= budget.tokens or time.monotonic() - started >= budget.seconds else left - 1
            candidate, report = self._take(reply, asker.connect().name)
            if self._brief.tests and (passers := pool.passers()):
                had = len(pool.candidates) - 1 - pool.candidates.index(passers[0])
                left = min(left, budget.second_opinions - had)
            done = self._settle(final=left <= 0)
            agrees = done and candidate and self._chosen and candidate.passes == self._chosen.passes
            if candidate and not (agrees and not candidate.faults and not candidate.refusal):
                report = candidate.report or report
            self._last_report = report
            asker.report(self._brief.label, number, prompt, reply, not report, report)
            if done or left <= 0:
                return done
            if not report and pool.passers() == [candidate]:
                self._bench.listener(
                    Notice("  A few tests can let wrong code by, so a second opinion follows.")
                )
            if report and number > 1:
                self._prompter.narrow()
            move = next_move(pool, move, candidate, report, small=asker.connect().small)
        return None

    def _take(self, reply: Reply, model: str) -> tuple[Candidate | None, str]:
        """Puts the reply's code and tests in the pool, or says why they cannot be used."""
        offer, pool = self._offer, self._pool
        self._prompter.ran_out(reply.ending)
        self._prompter.fenced |= reply.ending == "repeating"
        try:
            fields = read_component(reply)
            # JSON's grammar forbids `\w`, so a model that does not double backslashes cannot write a regex.
            self._prompter.fenced |= is_garbled(fields["source_code"])
            self._description = self._description or one_line(fields.get("description", ""))
            draft, own = make_draft(fields, self._brief, self._names, offer.shown, self._bench.finder.usable)
            offer.closure(draft)
        except (UnusableError, ConflictError) as error:
            return None, str(error)
        if not self._names:
            # Later candidates must answer to the same tests.
            self._names, self._prompter.define = draft.names[:1], draft.signature
        text = fields.get("test_code") or fields["source_code"]
        tests = model_tests(text, draft, own, offer.lookup, self._brief.modules)
        candidate = pool.add(replace(draft, model=model), tests)
        pool.passers()
        return candidate, "" if pool.given or pool.files else say("step.no_tests", name=draft.name)

    def _settle(self, *, final: bool) -> Delivered | Failure | None:
        """Stores the candidate that the pool chooses, if the verifier's whole verdict agrees."""
        self._consult()
        while chosen := self._pool.choose(final=final):
            draft = replace(chosen.draft, description=self._description)
            outcome = keep(self._bench, self._brief, self._offer, draft, self._pool.proven(chosen))
            # Another attempt cannot mend a definition of the user's.
            if isinstance(outcome, Delivered) or self._brief.context.find(outcome.name):
                self._chosen = chosen
                return outcome
            chosen.refusal, self._hint = outcome.reason, outcome.hint
            if not self._pool.given:
                self._pool.forget_tests()
        return None

    def _consult(self) -> None:
        """Shows the user an input on which passing candidates differ. The answer becomes a test."""
        choose, pool = self._bench.choose, self._pool
        if not (choose and self._questions and pool.given and (found := pool.dispute())):
            return
        call, answers = found
        answer = choose(f"Two candidates pass your tests but differ. What is {call}?", answers)
        self._questions = self._questions - 1 if answer else 0
        if not answer:
            return
        try:
            tests = example_tests([f"{call} == {answer}"])
        except InputError as error:
            self._bench.listener(Notice(error.message))
            return
        tests = tests.replace("test_example_1", f"test_answer_{2 - self._questions}")
        pool.given.append(TestFile.read(tests, "user", subjects=self._names))

    def _remarks(self, stored: Delivered) -> Iterator[str]:
        chosen, pool = self._chosen, self._pool
        assert chosen
        if stored.outcome == "created" and stored.name != chosen.draft.name:
            yield f"The name {chosen.draft.name} is taken by other code, so this is {stored.name}."
        if chosen.doubts and not pool.given:
            lines = "; ".join(case.report.split("\n")[0] for case in list(chosen.doubts.values())[:3])
            yield f"Left out {len(chosen.doubts)} of the model's tests, as likely wrong: {lines}"
        if pool.given and (found := pool.dispute()) and (answer := chosen.answers.get(found[0])):
            yield f"Your tests leave {found[0]} open: this gives {answer[:80]}, another candidate did not."
        found = source.statements(stored.source_code)
        inside = {s.node.name for s in found if isinstance(s.node, source.Definition)} - set(stored.names)
        if clashes := sorted(filter(self._bench.finder.store.find, inside)):
            yield f"{stored.name} has a private {', '.join(clashes)} of its own, not the stored one."

    def _advice(self) -> str:
        if self._hint:
            return self._hint
        more = "try harder with --effort high, or use a larger model with --model."
        if self._brief.tests:
            return f"Say more in the task, {more}"
        return f'The model\'s own tests may be what is wrong. Give --example "f(2) == 4" or --tests, {more}'

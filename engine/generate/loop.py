"""One step: ask, mend, verify, and ask again until a candidate has earned its place."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from ...registry.errors import ConflictError, InputError, ModelError
from ...registry.source import syntax
from ...registry.suites.examples import example_tests
from ...registry.suites.testfile import TestFile
from ..events import Notice
from ..models import Reply
from ..models.client import ModelClient
from ..replies.model_tests import model_tests
from ..replies.reading import UnusableReplyError, read_component
from ..replies.repair import is_garbled
from ..results import Delivered, Failure
from ..templates.text import render_template
from .candidates import Candidate, Candidates
from .commit import commit, one_line
from .drafting import make_draft
from .environment import StepEnvironment
from .scope import Scope
from .spec import StepSpec
from .strategy import NextRequest, Prompter, next_move

_JSON_REPLIES = 5
"""After so many, fenced code is asked for: it is shorter, and leads the model to other programs."""


class Step:
    def __init__(self, env: StepEnvironment, spec: StepSpec) -> None:
        self._env, self._spec = env, spec
        self._scope = scope = Scope(env, spec)
        self._prompter = Prompter(spec, scope.members, scope.required, env.listener)
        self._pool = Candidates(env.verifier, scope.closure, scope.lookup, spec.tests)
        self._names = spec.names
        self._description = spec.current.description if spec.current else ""
        self._description = one_line(spec.task) if spec.signature else self._description
        self._numbers = count(1)
        self._last_report = self._hint = ""
        self._questions = 2
        self._chosen: Candidate | None = None

    def build(self) -> Delivered | Failure:
        context = self._spec.context
        if obstacle := context.obstacle([*self._spec.needed, *context.unstored(self._spec.needed)]):
            return obstacle
        self._env.verifier.warm(self._spec.requirements)
        for number, client in enumerate(self._env.clients):
            if number:
                self._env.listener(Notice(f"Trying the fallback model, {client.connect().name}."))
            if done := self._attempts(client):
                for text in self._remarks(done) if isinstance(done, Delivered) else ():
                    self._env.listener(Notice(text))
                return done
        best = self._pool.best()
        reason = (best and best.report) or self._last_report
        code = best.draft.source_code if best else ""
        return Failure(self._names[0] if self._names else self._spec.label, reason, self._advice(), code)

    def _attempts(self, client: ModelClient) -> Delivered | Failure | None:
        budget, started, pool = self._env.budget, time.monotonic(), self._pool
        move, left, tokens = NextRequest(wants_tests=not self._spec.tests), budget.attempts, 0
        self._prompter.fenced, asked = False, count()
        while left:
            self._prompter.fenced |= next(asked) >= _JSON_REPLIES
            number, prompt = next(self._numbers), self._prompter.prompt(move, client.connect().context)
            try:
                reply = client.ask(prompt, self._spec.label, number)
            except ModelError:
                # A second opinion is not worth losing a candidate that has passed.
                if done := self._settle(final=True):
                    return done
                raise
            tokens += reply.tokens_out
            left = 0 if tokens >= budget.tokens or time.monotonic() - started >= budget.seconds else left - 1
            candidate, report = self._take(reply, client.connect().name)
            if self._spec.tests and (passers := pool.passers()):
                had = len(pool.candidates) - 1 - pool.candidates.index(passers[0])
                left = min(left, budget.second_opinions - had)
            done = self._settle(final=left <= 0)
            agrees = done and candidate and self._chosen and candidate.passes == self._chosen.passes
            if candidate and not (agrees and not candidate.faults and not candidate.refusal):
                report = candidate.report or report
            self._last_report = report
            client.report(self._spec.label, number, prompt, reply, not report, report)
            if done or left <= 0:
                return done
            if not report and pool.passers() == [candidate]:
                self._env.listener(
                    Notice("  A few tests can let wrong code by, so a second opinion follows.")
                )
            if report and number > 1:
                self._prompter.narrow()
            move = next_move(pool, move, candidate, report, small=not client.connect().profile.repairs)
        return None

    def _take(self, reply: Reply, model: str) -> tuple[Candidate | None, str]:
        """Puts the reply's code and tests in the pool, or says why they cannot be used."""
        scope, pool = self._scope, self._pool
        self._prompter.ran_out(reply.ending)
        self._prompter.fenced |= reply.ending == "repeating"
        try:
            fields = read_component(reply)
            # JSON's grammar forbids `\w`, so a model that does not double backslashes cannot write a regex.
            self._prompter.fenced |= is_garbled(fields["source_code"])
            self._description = self._description or one_line(fields.get("description", ""))
            draft, own = make_draft(fields, self._spec, self._names, scope.shown, self._env.finder.usable)
            scope.closure(draft)
        except (UnusableReplyError, ConflictError) as error:
            return None, str(error)
        if not self._names:
            # Later candidates must answer to the same tests.
            self._names, self._prompter.define = draft.names[:1], draft.signature
        text = fields.get("test_code") or fields["source_code"]
        tests = model_tests(text, draft, own, scope.lookup, self._spec.modules)
        candidate = pool.add(replace(draft, model=model), tests)
        pool.passers()
        return candidate, "" if pool.given or pool.files else render_template(
            "step.no_tests", name=draft.name
        )

    def _settle(self, *, final: bool) -> Delivered | Failure | None:
        """Stores the candidate that the pool chooses, if the verifier's whole verdict agrees."""
        self._consult()
        while chosen := self._pool.choose(final=final):
            draft = replace(chosen.draft, description=self._description)
            outcome = commit(self._env, self._spec, self._scope, draft, self._pool.proven(chosen))
            # Another attempt cannot mend a definition of the user's.
            if isinstance(outcome, Delivered) or self._spec.context.find(outcome.name):
                self._chosen = chosen
                return outcome
            chosen.refusal, self._hint = outcome.reason, outcome.hint
            if not self._pool.given:
                self._pool.forget_tests()
        return None

    def _consult(self) -> None:
        """Shows the user an input on which passing candidates differ. The answer becomes a test."""
        choose, pool = self._env.choose, self._pool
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
            self._env.listener(Notice(error.message))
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
        found = syntax.statements(stored.source_code)
        inside = {s.node.name for s in found if isinstance(s.node, syntax.Definition)} - set(stored.names)
        if clashes := sorted(filter(self._env.finder.store.find, inside)):
            yield f"{stored.name} has a private {', '.join(clashes)} of its own, not the stored one."

    def _advice(self) -> str:
        if self._hint:
            return self._hint
        more = "try harder with --effort high, or use a larger model with --model."
        if self._spec.tests:
            return f"Say more in the task, {more}"
        return f'The model\'s own tests may be what is wrong. Give --example "f(2) == 4" or --tests, {more}'

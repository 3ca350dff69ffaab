"""One step: ask, mend, verify, and ask again until a candidate has earned its place."""

from dataclasses import replace
from itertools import count

from ...registry.errors import ConflictError, ModelError
from ..events import Notice
from ..models import Reply
from ..models.client import ModelClient
from ..replies.model_tests import model_tests
from ..replies.reading import UnusableReplyError, read_component
from ..replies.repair import is_garbled
from ..results import Delivered, Failure
from ..templates.text import render_template
from .budget import Spending
from .candidates import Attempt, Candidate, Candidates
from .commit import commit, one_line, remarks
from .drafting import make_draft
from .environment import StepEnvironment
from .prompt import StepPrompt
from .questions import Questions
from .scope import Scope
from .spec import StepSpec
from .strategy import Strategy


class Step:
    """Asks a model for candidates until one passes and is stored, or the budget is spent."""

    def __init__(self, env: StepEnvironment, spec: StepSpec) -> None:
        self._env, self._spec = env, spec
        self._scope = scope = Scope(env, spec)
        self._prompt = StepPrompt(spec, scope, env.listener)
        self._candidates = Candidates(env.verifier, scope.closure, scope.lookup, spec.tests)
        self._strategy = Strategy(spec, self._prompt, self._candidates)
        self._questions = Questions(env)
        self._names = spec.names
        self._description = spec.current.description if spec.current else ""
        self._description = one_line(spec.task) if spec.signature else self._description
        self._numbers = count(1)
        self._last_report = self._hint = ""
        self._chosen: Candidate | None = None

    def build(self) -> Delivered | Failure:
        context = self._spec.context
        if obstacle := context.obstacle([*self._spec.needed, *context.unstored(self._spec.needed)]):
            return obstacle
        self._env.verifier.warm(self._spec.requirements)
        for client in self._env.clients:
            if client is not self._env.clients[0]:
                self._env.listener(Notice(f"Trying the fallback model, {client.connect().name}."))
            if outcome := self._try(client):
                if isinstance(outcome, Delivered) and self._chosen:
                    for text in remarks(self._env, outcome, self._chosen, self._candidates):
                        self._env.listener(Notice(text))
                return outcome
        return self._failure()

    def _try(self, client: ModelClient) -> Delivered | Failure | None:
        spending = Spending(self._env.budget)
        self._strategy.begin(client.connect())
        while True:
            number, prompt = next(self._numbers), self._strategy.next_prompt()
            try:
                reply = client.ask(prompt, self._spec.label, number)
            except ModelError:
                if outcome := self._store_winner(final=True):  # A pass outlives the server.
                    return outcome
                raise
            spending.charge(reply.tokens_out)
            attempt = self._test(number, reply, client.connect().name)
            if self._spec.tests and (passers := self._candidates.passers()):
                spending.confirm_only(self._candidates.candidates[::-1].index(passers[0]))
            outcome = self._store_winner(final=spending.is_over)
            self._last_report = report = self._report(attempt, stored=bool(outcome))
            client.report(self._spec.label, number, prompt, reply, not report, report)
            if outcome or spending.is_over:
                return outcome
            if not report and self._candidates.passers() == [attempt.candidate]:
                self._env.listener(
                    Notice("  A few tests can let wrong code by, so a second opinion follows.")
                )
            self._strategy.learn(attempt, report)

    def _test(self, number: int, reply: Reply, model: str) -> Attempt:
        """Adds the reply's code and tests to the candidates, or says why they cannot be used."""
        scope, pool, garbled = self._scope, self._candidates, False
        try:
            fields = read_component(reply)
            garbled = is_garbled(fields["source_code"])
            self._description = self._description or one_line(fields.get("description", ""))
            draft, own = make_draft(fields, self._spec, self._names, scope.shown, self._env.finder.usable)
            scope.closure(draft)
        except (UnusableReplyError, ConflictError) as error:
            return Attempt(number, reply.ending, None, str(error), garbled)
        if not self._names:
            # Later candidates must answer to the same tests.
            self._names, self._prompt.define = draft.names[:1], draft.signature
        text = fields.get("test_code") or fields["source_code"]
        tests = model_tests(text, draft, own, scope.lookup, self._spec.modules)
        candidate = pool.add(replace(draft, model=model), tests)
        pool.passers()
        problem = "" if pool.given or pool.files else render_template("step.no_tests", name=draft.name)
        return Attempt(number, reply.ending, candidate, problem, garbled)

    def _store_winner(self, *, final: bool) -> Delivered | Failure | None:
        """Stores the best candidate, if one has earned it and the verifier's whole verdict agrees."""
        pool = self._candidates
        self._questions.settle_dispute(pool)
        while chosen := pool.choose(final=final):
            draft = replace(chosen.draft, description=self._description)
            outcome = commit(self._env, self._spec, self._scope, draft, pool.proven(chosen))
            # Another attempt cannot mend a definition of the user's.
            if isinstance(outcome, Delivered) or self._spec.context.find(outcome.name):
                self._chosen = chosen
                return outcome
            chosen.refusal, self._hint = outcome.reason, outcome.hint
            if not pool.given:
                pool.forget_tests()
        return None

    def _report(self, attempt: Attempt, *, stored: bool) -> str:
        """What is wrong with the attempt. Tests that the winner has overruled do not count against it."""
        candidate = attempt.candidate
        if candidate is None:
            return attempt.problem
        agrees = stored and self._chosen and candidate.passes == self._chosen.passes
        if agrees and not candidate.user_failures and not candidate.refusal:
            return attempt.problem
        return candidate.report or attempt.problem

    def _failure(self) -> Failure:
        best = self._candidates.best()
        reason = (best and best.report) or self._last_report
        code = best.draft.source_code if best else ""
        return Failure(self._names[0] if self._names else self._spec.label, reason, self._advice(), code)

    def _advice(self) -> str:
        if self._hint:
            return self._hint
        more = "try harder with --effort high, or use a larger model with --model."
        if self._spec.tests:
            return f"Say more in the task, {more}"
        return f'The model\'s own tests may be what is wrong. Give --example "f(2) == 4" or --tests, {more}'

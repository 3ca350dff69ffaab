"""One step: ask, verify, and ask again until a candidate has earned its place."""

from dataclasses import replace
from itertools import count

from ...registry.component import Component
from ...registry.errors import ConflictError, ModelError
from ..events import Notice
from ..models import Reply
from ..models.client import ModelClient
from ..replies.model_tests import tests_for_draft
from ..replies.reading import GarbledReplyError, UnusableReplyError, read_component
from ..replies.repair import is_garbled
from ..results import Delivered, Failure
from ..templates.text import render_template
from . import doubts
from .budget import Spending
from .candidates import Attempt, Candidate, Candidates
from .commit import commit, placed, remarks
from .drafting import make_draft
from .environment import StepEnvironment
from .failure import failure, is_blocked
from .plain_types import shape_test
from .prompt import StepPrompt
from .questions import Questions
from .reuse import THOROUGH, strength_of
from .scope import Scope
from .screening import screen
from .spec import FirstDraft, StepSpec
from .strategy import Strategy


class Step:
    """Asks a model for candidates until one passes and is committed, or the budget is spent."""

    def __init__(self, env: StepEnvironment, spec: StepSpec) -> None:
        self._env, self._spec = env, spec
        self._scope = Scope(env, spec)
        self._pool = Candidates(env.verifier, self._scope, spec.tests, spec.model_tests)
        self._questions = Questions(env, spec)
        self._numbers = count(1)
        self._description = ""
        self._last = Attempt("stop")
        self._chosen: Candidate | None = None

    def build(self) -> Delivered | Failure:
        spec, context = self._spec, self._spec.context
        if obstacle := context.obstacle([*spec.needed, *context.unstored(spec.needed)]):
            return obstacle
        self._env.verifier.warm(spec.requirements)
        if spec.first and (outcome := self._try_first(spec.first)):
            return outcome
        for client in self._env.clients:
            if client is not self._env.clients[0]:
                self._env.listener(Notice(f"Trying the fallback model, {client.connect().name}."))
            if outcome := self._try(client):
                return outcome
        return failure(spec, self._pool, self._last)

    def _try_first(self, first: FirstDraft) -> Delivered | Failure | None:
        pool, spending = self._pool, Spending(self._env.budget)
        self._last = self._test({"source_code": first.code}, first.model)
        if self._spec.model_tests and (draft := self._last.candidate) in pool.passers():
            if not pool.passes_a_file(draft):
                # Drawing until something passes would find code that shares a wrong test's mistake.
                pool.add_tests(self._spec.other_tests())
            elif not draft.flaw and (self._spec.goal or self._spec.tests):
                # Tests written without sight of the code say more than the code written again.
                spending.credit(opinions=2)
        if self._last.report:
            self._env.listener(Notice(f"  The first draft fails: {self._last.report.splitlines()[0]}"))
        return self._store_winner(spending)

    def _try(self, client: ModelClient) -> Delivered | Failure | None:
        model, spending = client.connect(), Spending(self._env.budget, is_judged=bool(self._spec.tests))
        prompts = StepPrompt(self._env, self._spec, self._scope, model.profile)
        strategy = Strategy(self._spec, prompts, self._pool, model)
        if self._last.candidate:
            strategy.consider(self._last)
        while not (spending.is_over() or strategy.out_of_room or is_blocked(self._pool)):
            number, prompt, confirming = (
                next(self._numbers),
                strategy.next_prompt(),
                bool(self._pool.leader()),
            )
            try:
                reply = client.ask(prompt, self._spec.label, number)
                spending.charge(reply.tokens_out, confirming=confirming)
                if self._spec.opening and not self._pool.all:
                    self._spec.opening.read(client, prompt, reply)
                self._last = self._read(reply, model.name, fenced=strategy.fenced)
                client.report(
                    self._spec.label, number, prompt, reply, not self._last.report, self._last.report
                )
                if self._spec.model_tests and self._pool.passers():
                    spending.stop_cheap_draws()
                if outcome := self._store_winner(spending):
                    return outcome
                strategy.learn(self._last)
            except ModelError:
                if outcome := self._store_winner(None):  # A pass outlives the server.
                    return outcome
                raise
        return None

    def _read(self, reply: Reply, model: str, *, fenced: bool) -> Attempt:
        try:
            fields = read_component(reply, fenced=fenced)
        except UnusableReplyError as error:
            return Attempt(reply.ending, problem=str(error), garbled=isinstance(error, GarbledReplyError))
        self._description = self._description or fields.get("description", "")
        return replace(
            self._test(fields, model), ending=reply.ending, garbled=is_garbled(fields["source_code"])
        )

    def _test(self, fields: dict[str, str], model: str) -> Attempt:
        """Adds the code and its tests to the candidates, or says why they cannot be used."""
        env, spec, scope, pool = self._env, self._spec, self._scope, self._pool
        names = spec.names or (pool.all[0].draft.names[:1] if pool.all else ())
        try:
            drafted = make_draft(fields, spec, names, scope.shown, scope.usable)
            draft = placed(env, spec, replace(drafted.component, model=model))
            scope.closure(draft)
        except (UnusableReplyError, ConflictError) as error:
            return Attempt("stop", problem=str(error))
        text = fields.get("test_code") or fields["source_code"]
        tests = tests_for_draft(text, draft, drafted.own_name, scope.lookup, spec.modules)
        file, left_out = tests.file, tests.left_out
        shape = shape_test(draft) if spec.goal or (spec.current and not spec.tests) else None
        if shape and spec.goal and spec.current:
            # A revised plain type is proven by its users' tests.
            file, left_out = shape, ()
        candidate = Candidate(draft, (*drafted.left_out, *left_out))
        screen(candidate, env, spec)
        pool.add(candidate, file or shape)
        untested = not (pool.given or pool.files or candidate.refusal)
        return Attempt(
            "stop", candidate, render_template("step.no_tests", name=draft.name) if untested else ""
        )

    def _store_winner(self, spending: Spending | None) -> Delivered | Failure | None:
        """Commits the leader, once no further reply is worth having. Without `spending`, none can be had."""
        pool = self._pool
        leader = pool.leader()
        final = spending is None or spending.is_over(confirming=bool(leader))
        if not final and not (leader and (pool.is_confirmed(leader) or strength_of(pool.given) >= THOROUGH)):
            return None
        while (shown := pool.leader(final=True) or self._undecided()) and self._questions.ask(pool, shown):
            if spending and not pool.passers():
                spending.allow(2)
        while chosen := pool.leader(final=final):
            outcome = commit(self._env, self._spec, self._scope, self._finished(chosen), pool.proven(chosen))
            # Another attempt cannot mend a definition of the user's.
            if isinstance(outcome, Delivered) or self._spec.context.find(outcome.name):
                self._chosen = chosen
                for text in remarks(self._env, self._spec, outcome, chosen):
                    self._env.listener(Notice(text))
                return outcome
            chosen.refusal, chosen.hint, chosen.advice = outcome.reason, outcome.hint, outcome.advice
            self._env.listener(Notice(f"  The verifier refused it: {outcome.reason}"))
            pool.forget_model_tests()
        return None

    def _undecided(self) -> Candidate | None:
        """Where the model's tests cannot choose, the user's answers still can."""
        return max(self._pool.passers(), key=lambda candidate: len(candidate.passes), default=None)

    def _finished(self, chosen: Candidate) -> Component:
        found = doubts.on_record(
            self._pool, chosen, self._questions.answered, strict=bool(self._spec.model_tests)
        )
        return replace(chosen.draft, description=self._description, doubts=found)

    def unmet(self) -> Component | None:
        """After `build`: the best draft, with just the tests that it fails. The fault may lie below it."""
        best = self._chosen or self._pool.best()
        if best is None or best.refusal or (self._chosen and self._pool.passes_a_file(best)):
            return None
        files = self._pool.given if best.user_failures else self._pool.picked(set(best.model_failures))
        suites = tuple(file.suite(best.draft, self._scope.lookup) for file in files)
        return replace(best.draft, suites=suites) if suites else None

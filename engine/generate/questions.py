"""Asks the user what only they can know: the result of a call. Each answer becomes a test of theirs."""

from functools import partial

from ...registry.component import Doubt
from ...registry.errors import InputError
from ...registry.suites.testfile import TestFile
from ..call.answers import answer_as_test, can_be_asked, question_about, unconfirmed
from ..events import Choose, Listener, Notice, Question
from . import doubts
from .candidates import Candidate, Candidates
from .environment import StepEnvironment
from .spec import StepSpec

MOST = 3


def _ask_about(doubt: Doubt, choose: Choose, listener: Listener) -> str | None:
    """A test that holds the user's answer, or None if they leave it open. The code's comes first."""
    why = "Candidates differ. " if doubt.kind == "open" and doubt.others else ""
    question = Question(why + question_about(doubt.call), default=doubt.answer)
    for _ in range(3):
        answer = (choose(question, list(dict.fromkeys([doubt.answer, *doubt.others]))) or "").strip()
        if not answer:
            return None
        try:
            return answer_as_test(doubt, answer)
        except InputError as error:
            listener(Notice(str(error)))
    return None


class Questions:
    """Those of one step. `answered` holds the calls that the user has settled."""

    def __init__(self, env: StepEnvironment, spec: StepSpec) -> None:
        self._env, self._spec = env, spec
        self._left = MOST
        # The user's own tests have said enough. In a module, three for every step would be a chore.
        self._confirmations = 0 if spec.tests or spec.current else 1 if spec.goal else MOST
        self._asked: set[str] = set()
        self.answered: set[str] = set()

    def ask(self, pool: Candidates, chosen: Candidate) -> bool:
        """Asks the most telling question, if one is left. Says whether the user's tests have grown."""
        choose = self._env.choose
        while choose and self._left and (doubt := self._next(pool, chosen)):
            self._asked.add(doubt.call)
            self._left -= 1
            if test := _ask_about(doubt, choose, self._env.listener):
                self.answered.add(doubt.call)
                subjects = {
                    *chosen.draft.names,
                    *(n for file in (*pool.given, *pool.files) for n in file.needs),
                }
                pool.given.append(TestFile.read(test, "user", subjects=subjects))
                return True
        return False

    def _next(self, pool: Candidates, chosen: Candidate) -> Doubt | None:
        found = [*doubts.disputes(pool, chosen), *doubts.overruled(pool, chosen)]
        # A failing test of a requirement is about the task's own words, so it comes first.
        found.sort(key=lambda doubt: bool(self._spec.model_tests) and doubt.kind != "overruled")
        if len(self._asked) < self._confirmations:
            found += unconfirmed(pool.calls(), partial(pool.answers, chosen))
        fresh = (doubt for doubt in found if doubt.call and doubt.call not in self._asked)
        return next((doubt for doubt in fresh if can_be_asked(doubt.call, doubt.answer)), None)

"""Asks the user what only they can know."""

from ...registry.errors import InputError
from ...registry.suites.examples import example_tests
from ...registry.suites.testfile import TestFile
from ..events import Notice
from .candidates import Candidates
from .environment import StepEnvironment


class Questions:
    def __init__(self, env: StepEnvironment) -> None:
        self._env = env
        self._left = 2

    def settle_dispute(self, pool: Candidates) -> None:
        """Shows the user an input on which passing candidates differ. The answer becomes a test."""
        choose = self._env.choose
        if not (choose and self._left and pool.given and (found := pool.dispute())):
            return
        call, answers = found
        answer = choose(f"Two candidates pass your tests but differ. What is {call}?", answers)
        self._left = self._left - 1 if answer else 0
        if not answer:
            return
        try:
            tests = example_tests([f"{call} == {answer}"])
        except InputError as error:
            self._env.listener(Notice(error.message))
            return
        tests = tests.replace("test_example_1", f"test_answer_{2 - self._left}")
        pool.given.append(TestFile.read(tests, "user", subjects=pool.candidates[0].draft.names))

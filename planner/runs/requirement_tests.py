"""Which tests were written for which of a plan's requirements."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...engine.events import Notice
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.questions import MOST
from ...engine.generate.whole_module import Outline, read_module_tests
from ...engine.generate.written import list_words
from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.suites.examples import example_tests
from ...registry.suites.testfile import TestFile
from ..plans.plan import Plan, PlanStep
from ..plans.quotes import list_unquoted
from .specs import StepSpecs


class RequirementTests:
    """`listed` has each requirement with its step, by number. Words that none quotes may have no step.

    `tests` has a file for each reply that tested it, and `answers` the examples that the user gave.
    """

    def __init__(self, env: StepEnvironment, specs: StepSpecs, plan: Plan) -> None:
        self._env, self._specs, self._plan = env, specs, plan
        listed: list[tuple[PlanStep | None, str]] = [(s, text) for s in plan.steps for text in s.requirements]
        # A model names the module that it plans, even if none of its quotes could be used.
        is_quoting = plan.has_requirements or (plan.module and specs.request.planning != "given")
        for text in list_unquoted(plan) if is_quoting else ():
            named = [step for step in plan.steps if step.name in list_words(text)]
            listed.append((named[0] if len(named) == 1 else None, text))
        self.listed = dict(enumerate(listed, 1))
        self.tests: dict[int, list[TestFile]] = defaultdict(list)
        self.answers: list[TestFile] = []
        self._questions_left = MOST

    def list_wanted(self, made: Mapping[str, Component], only: PlanStep | None = None) -> dict[int, str]:
        """What to ask tests for: the requirements, and each step that has neither one nor a user's test."""
        checks = (check for each in made.values() for check in each.checks)
        passed = {check.requirement for check in checks if check.verdict == "passed"}
        tested = {*made, *(name for file in self._specs.tests for name in file.needs)}
        steps = self._plan.steps if self._plan.steps[1:] else ()
        bare = [
            (step, step.description) for step in steps if not step.requirements and step.name not in tested
        ]
        return {
            number: " ".join(f"{step.name}: {text}".removesuffix(": ").split()) if step else text
            for number, (step, text) in enumerate([*self.listed.values(), *bare], 1)
            if text not in passed and (only is None or step == only)
        }

    def read(self, text: str, outline: Outline, asked: Sequence[int]) -> TestFile | None:
        """A test is named after its requirement's place among those `asked`, which a stored file drops."""
        numbers: dict[str, int] = {}

        def rename(match: re.Match[str]) -> str:
            name = f"test_{match[2] or 'requirement'}"
            while name in numbers:
                name += "_too"
            numbers[name] = dict(enumerate(asked, 1)).get(int(match[1]), 0)
            return f"def {name}("

        text = re.sub(r"\bdef test_(\d{1,4})(?:_(\w+))?\(", rename, text)
        file = read_module_tests(self._env, outline, text, [step.name for step in self._plan.steps])
        found: dict[int, list[str]] = defaultdict(list)
        for test in file.tests if file else ():
            # A test of independent asserts has been split into several, numbered at the end.
            name = test.rpartition("::")[2]
            number = numbers.get(name) or numbers.get(re.sub(r"_\d+$", "", name), 0)
            found[number if len(asked) != 1 else asked[0]].append(test)
        for number, tests in found.items():
            self.tests[number] += [file.trimmed(tests)] if file else []
        return file

    def ask_user(self, made: Mapping[str, Component]) -> None:
        """Asks for an example of each requirement that has no test."""
        choose, names = self._env.choose, [step.name for step in self._plan.steps]
        for number in sorted(self.listed.keys() & self.list_wanted(made)):
            text = self.listed[number][1]
            while choose and self._questions_left and not self.tests[number]:
                self._questions_left -= 1
                question = f'No test checks "{text}". Give an example, such as {names[-1]}(...) == ...'
                if not (answer := (choose(question, []) or "").strip()):
                    break
                try:
                    code = example_tests([answer]).replace("test_example_1", f"test_your_example_{number}")
                    file = TestFile.read(code, "user", subjects=names)
                    if unknown := sorted(
                        n for n in file.needs - {*names} if not self._specs.wanted.exists(n)
                    ):
                        raise InputError(f"No step builds `{unknown[0]}`.", "Put text in quotes.")
                except InputError as error:
                    self._env.listener(Notice(str(error)))
                    continue
                self.tests[number].append(file)
                self.answers.append(file)

"""What a run asks for once, on behalf of all its steps: the module's first draft, and its tests."""

import threading
from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import partial

from ...engine.generate import whole_module
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.prompt import as_header
from ...engine.generate.reuse import stored_for
from ...engine.generate.spec import FirstDraft, StepSpec
from ...engine.generate.whole_module import DRAFT, TESTS, Outline
from ...engine.generate.written import find_ignored_header, list_headers
from ...engine.templates.text import render_template
from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.signatures import signature
from ...registry.suites.testfile import TestFile
from ..plans.due_tests import due_at
from ..plans.from_draft import list_definitions
from ..plans.plan import Plan, PlanStep
from .requirement_tests import RequirementTests
from .specs import StepSpecs


class WholeModule:
    """Neither is asked for until a step needs it, so a run that reuses everything calls no model.

    `code` and `tests` are those that came with the plan.
    """

    def __init__(
        self,
        env: StepEnvironment,
        specs: StepSpecs,
        plan: Plan,
        tried: Counter[str],
        code: str = "",
        tests: str = "",
    ) -> None:
        self._env, self._specs, self._plan, self._tried = env, specs, plan, tried
        self._code, self._first_tests = code, tests
        self._lock = threading.Lock()
        self._drafts: dict[str, FirstDraft] | None = None
        self._layout = ""
        self._tests: list[TestFile] | None = None
        self.requirements = RequirementTests(env, specs, plan)

    def prepared(self, step: PlanStep, spec: StepSpec, made: Mapping[str, Component]) -> StepSpec:
        """The spec with the step's part of the draft, and the module's tests that can first run there."""
        with self._lock:
            if self._drafts is None:
                self._drafts = self._ask_for_draft(made, spec.module)
        first = self._drafts.get(step.name)
        # The draft may know better than the plan what a step calls.
        called = syntax.reads(syntax.parse(first.code)) & made.keys() if first else set()
        needed = {each.key: each for each in (*spec.needed, *(made[name] for name in sorted(called)))}
        model_tests = self.tests_of(step, made)
        return replace(
            spec,
            first=first and self._specs.as_stored(first, made),
            layout=self._layout,
            needed=tuple(needed.values()),
            tests=(
                *spec.tests,
                *due_at(step, self._plan, self.requirements.answers, made, self._list_unbuilt(step, made)),
            ),
            model_tests=model_tests,
            other_tests=partial(self.tests_of, step, made, again=1),
        )

    def tests_of(self, step: PlanStep, made: Mapping[str, Component], again: int = 0) -> tuple[TestFile, ...]:
        with self._lock:
            if again:
                files = self._ask_for_tests(made, self._tried[TESTS] + again, step)
            elif self._tests is None:
                files = self._tests = self._ask_for_tests(made, self._tried[TESTS])
                self.requirements.ask_user(made)
            else:
                files = self._tests
        return due_at(step, self._plan, files, made, self._list_unbuilt(step, made))

    def _list_unbuilt(self, step: PlanStep, made: Mapping[str, Component]) -> set[str]:
        return {other.name for other in self._plan.steps} - {step.name, *made}

    def _ask_for_draft(self, made: Mapping[str, Component], module: str) -> dict[str, FirstDraft]:
        """A draft that was written before the plan is taken if it has every step."""
        code, (first, *others) = self._code, self._plan.steps
        if not others:
            return {first.name: FirstDraft(code, self._env.clients[0].connect().name)} if code else {}
        outline = self._outline(made)
        defined = {name for each in syntax.statements(code) for name in each.binds}
        if len(outline.lines) > 1 and not defined >= outline.lines.keys():
            # Beside its header, a rule is less often skipped.
            steps = [self._with_header(step) for step in self._plan.steps if step.name in outline.lines]
            outline = replace(outline, lines={step.name: _describe(step, "") for step in steps})
            reply = whole_module.ask(self._env, outline, DRAFT, self._tried[DRAFT])
            code = (reply and whole_module.read_draft(reply)) or code
        # A file that is there already keeps its own layout.
        self._layout = code if module and not self._env.finder.store.members(module) else ""
        return whole_module.split_draft(self._env, code, outline.lines) if code else {}

    def _ask_for_tests(
        self, made: Mapping[str, Component], tried: int, only: PlanStep | None = None
    ) -> list[TestFile]:
        """One request, and another for the requirements that the first left without a test."""
        if not (wanted := self.requirements.list_wanted(made, only)):
            return []
        outline, files = self._outline(made), []
        for again in range(1 if only else 2):
            if not wanted:
                break
            text, self._first_tests, asked = self._first_tests, "", [*wanted]
            if text:
                # Those that came with the plan know only its quotes.
                asked = asked[: sum(len(step.requirements) for step in self._plan.steps)]
            else:
                text = whole_module.ask_for_tests(
                    self._env, replace(outline, requirements=[*wanted.values()]), tried + again
                )
            if not (file := self.requirements.read(text, outline, asked)):
                break
            files.append(file)
            wanted = {
                n: wanted[n]
                for n in self.requirements.listed
                if n in wanted and not self.requirements.tests[n]
            }
        return files

    def _outline(self, made: Mapping[str, Component]) -> Outline:
        lines, existing, modules = {}, {each.name: each for each in made.values()}, frozenset()
        for step in (step for step in self._plan.steps if step.label not in made):
            spec = self._specs.spec(step, self._plan, made)
            if found := not self._env.new and stored_for(
                self._env.finder.store, spec.request, spec.signature
            ):
                existing[found.name] = found
                continue
            lines[step.name], modules = _describe(self._with_header(step), self._plan.task), spec.modules
            existing |= {component.name: component for component in spec.needed}
        shown = [component for name, component in existing.items() if name not in lines]
        return Outline(self._plan.task, lines, shown, self._specs.tests, modules)

    def _with_header(self, step: PlanStep) -> PlanStep:
        """The plan's, the draft's or the task's. A draft's result type would lead its tester astray."""
        first = (self._drafts or {}).get(step.name)
        written = list_headers(self._plan.task).get(step.name)
        drafted = list_definitions(first.code).get(step.name) if first else None
        if drafted and not (
            isinstance(drafted, syntax.Function) and find_ignored_header(self._plan.task, drafted)
        ):
            written = [drafted]
        if step.signature or not written:
            return step
        node = copy(written[0])
        if isinstance(node, syntax.Function):
            node.returns = None
        return replace(step, signature=signature(node))


def _describe(step: PlanStep, known: str) -> str:
    """Its header, and its words but for those that are `known`."""
    line = as_header(step.signature or step.name)
    if not step.signature and step.description.startswith(f"{step.name}:"):
        line, step = step.description, replace(step, description="")
    if calls := [name for name in step.dependencies if name[0].islower()]:
        line = render_template("module.calls", line=line, names=", ".join(calls))
    notes = [note for note in (step.description, *step.requirements) if note not in known]
    return "\n    ".join([line, *(row for note in notes for row in note.split("\n"))])

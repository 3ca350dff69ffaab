"""What a run asks for once, on behalf of all its steps: the module's first draft, and its tests."""

import re
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ...engine.generate import whole_module
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.prompt import as_header
from ...engine.generate.reuse import stored_for
from ...engine.generate.spec import FirstDraft, StepSpec
from ...engine.generate.whole_module import DRAFT, TESTS, Outline
from ...engine.templates.text import render_template
from ...registry.component import Component
from ...registry.source import syntax
from ...registry.suites.testfile import TestFile
from ..plans.due_tests import due_at
from ..plans.plan import Plan, PlanStep
from .specs import StepSpecs


class WholeModule:
    """Neither is asked for until a step needs it, so a run that reuses everything calls no model."""

    def __init__(self, env: StepEnvironment, specs: StepSpecs, plan: Plan, tried: Counter[str]) -> None:
        self._env, self._specs, self._plan, self._tried = env, specs, plan, tried
        self._lock = threading.Lock()
        self._drafts: dict[str, FirstDraft] | None = None
        self._layout = ""
        self._tested: Outline | None = None
        self._tests: dict[int, list[TestFile]] = {}

    def prepared(self, step: PlanStep, spec: StepSpec, made: Mapping[str, Component]) -> StepSpec:
        """The spec with the step's part of the draft, and the module's tests that can first run there."""
        with self._lock:
            if self._drafts is None:
                self._drafts = self._ask_for_draft(self._outline(made), spec.module)
        first = self._drafts.get(step.name)
        # The draft may know better than the plan what a step calls.
        called = syntax.reads(syntax.parse(first.code)) & made.keys() if first else set()
        needed = {each.key: each for each in (*spec.needed, *(made[name] for name in sorted(called)))}
        return replace(
            spec,
            first=first and self._specs.as_stored(first, made),
            layout=self._layout,
            needed=tuple(needed.values()),
            model_tests=self.tests_of(step, made),
            other_tests=partial(self.tests_of, step, made, again=1),
        )

    def tests_of(self, step: PlanStep, made: Mapping[str, Component], again: int = 0) -> tuple[TestFile, ...]:
        with self._lock:
            self._tested = self._tested or self._outline(made)
            if again not in self._tests:
                self._tests[again] = self._ask_for_tests(self._tested, self._tried[TESTS] + again)
        unbuilt = {other.name for other in self._plan.steps} - {step.name, *made}
        return due_at(step, self._plan, self._tests[again], made, without=unbuilt)

    def _ask_for_draft(self, outline: Outline, module: str) -> dict[str, FirstDraft]:
        reply = len(outline.lines) > 1 and whole_module.ask(self._env, outline, DRAFT, self._tried[DRAFT])
        code = whole_module.read_draft(reply) if reply else ""
        # A file that is there already keeps its own layout.
        self._layout = code if module and not self._env.finder.store.members(module) else ""
        return whole_module.split_draft(self._env, code, outline.lines) if code else {}

    def _ask_for_tests(self, outline: Outline, tried: int) -> list[TestFile]:
        """One request, and another for any step that the first left without a test."""
        files: list[TestFile] = []
        for _ in range(2 if len(self._plan.steps) > 1 else 0):
            tested = {name for file in files or outline.tests for name in file.needs}
            untested = {name: texts for name, texts in outline.promises.items() if name not in tested}
            if not untested:
                break
            asked = replace(outline, promises=untested) if files else outline
            reply = whole_module.ask(self._env, asked, TESTS, tried)
            if not (tests := reply and whole_module.module_tests(self._env, outline, reply)):
                break
            files.append(tests)
        return files

    def _outline(self, made: Mapping[str, Component]) -> Outline:
        lines, promises, existing, modules = {}, {}, {}, frozenset()
        for step in (step for step in self._plan.steps if step.label not in made):
            spec = self._specs.spec(step, self._plan, made)
            if found := not self._env.new and stored_for(
                self._env.finder.store, spec.request, spec.signature
            ):
                existing[found.name] = found
                continue
            lines[step.name], modules = _line(step, spec, self._plan.task), spec.modules
            if not _only_holds_data(step):
                promises[step.name] = _promises(step)
            existing |= {component.name: component for component in spec.needed}
        shown = [component for name, component in existing.items() if name not in lines]
        return Outline(self._plan.task, lines, promises, shown, self._specs.tests, modules)


def _line(step: PlanStep, spec: StepSpec, task: str) -> str:
    line = as_header(step.signature or step.name)
    if step.name[:1].isupper() and not line.startswith("class "):
        is_record = _only_holds_data(step) and ":" in line and not step.name.endswith("Error")
        line = f"@dataclass class {line}" if is_record else f"class {line}"
    if spec.must_call:
        line = render_template("module.calls", line=line, names=", ".join(spec.must_call))
    said = all(sentence.rstrip(".") in task for sentence in step.description.split(". "))
    return line if said else "\n    ".join([line, *step.description.split("\n")])


def _only_holds_data(step: PlanStep) -> bool:
    """Whether it is a type of which the plan names fields or a base, and no method."""
    has_methods = re.search(r"[a-z]\(|\bmethods?\b|\bcan\b", step.description) or step.signature.endswith(
        "()"
    )
    return step.name[:1].isupper() and bool(step.signature) and not has_methods


def _promises(step: PlanStep) -> list[str]:
    """A closing label, such as "(a parsing function)", promises nothing."""
    prose = re.sub(r"(?<=\.) \(\w+( \w+){0,3}\)$", "", step.description.partition(">>>")[0])
    prose = re.sub(rf"^{step.name}\(.*?\),? (which |and \w+\(.*?\) )?", "", prose)
    parts = re.split(r"[.;]\s+|,\s+(?:and|or)\s+(?=\w+\s+\w+\s+\w)|,\s+(?=[a-z]+(?:s|ing) \w+ )", prose)
    return [" ".join(part.split()).rstrip(".") for part in parts if part.strip()][:6]

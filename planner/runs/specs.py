"""A request read against the registry: which steps it needs, and what each is to be held to."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from ...engine.add.user_modules import UserModules
from ...engine.events import Notice
from ...engine.generate.spec import FirstDraft, StepSpec
from ...engine.models.client import ModelClient
from ...engine.retrieval.finder import Finder
from ...engine.verifier import Verifier
from ...registry.component import Component
from ...registry.errors import Advice, InputError
from ...registry.source.abstract import read_header
from ...registry.source.rewrite import renamed
from ...registry.source.syntax import reads
from ...registry.suites.examples import doctest_tests
from ...registry.suites.testfile import TestFile
from ..plans import task_wording
from ..plans.design import Wanted, with_steps_for
from ..plans.due_tests import aliases, due_at, waiting
from ..plans.from_model import ask_for_steps
from ..plans.plan import Plan, PlanStep, is_name, ordered, plan_from_json
from ..plans.request import ChangeMeantError, Request, change_command


class StepSpecs:
    """Raises InputError, without calling a model, for whatever is wrong with the request."""

    def __init__(self, finder: Finder, verifier: Verifier, request: Request, plan: Plan | None) -> None:
        self._finder, self._store, self.request = finder, finder.store, request
        if request.reuse:
            self._store.get(request.reuse)
        self._requirements = tuple(dict.fromkeys(request.requirements))
        self._modules = verifier.provided_modules(self._requirements) if self._requirements else frozenset()
        given = plan.steps if plan and request.planning == "given" else ()
        if packages := task_wording.named_packages(request.task, self._modules):
            flags = " ".join(f"--with {package}" for package in packages)
            message = f"The task asks for {', '.join(packages)}, and no package is used without your word."
            hint = f'Pass {flags}, or say "without {packages[0]}" in the task.'
            raise InputError(message, hint).advising(Advice("allow", tuple(packages)))
        self._check_not_a_change()
        self._planned = {step.name for step in given if step.name}
        self._context = self._read_context()
        subjects = {
            *(s.name for s in given),
            *(name for member in self._context.members for name in member.names),
            request.stated_name,
        }
        subjects.discard("")
        self._files = request.test_files(subjects, self._modules)
        for step in given:
            self._files += self._doctests(step, subjects) if step.description != request.task else []
        self._files += self._context.tests_of(self._planned, request.author) if self._planned else []
        self._tested = sorted({name for file in self._files for name in file.needs})
        self._missing = self._list_missing()
        headers = [header for step in given if (header := read_header(step.signature))]
        self._context.check_imported({*self._missing}.union(*map(reads, headers)) - subjects)
        if self._files and not self._tested:
            raise InputError(
                "The tests do not use anything that could be built.", "Call the component in them."
            )
        if private := [name for name in self._missing if not is_name(name)]:
            raise InputError(f"The tests use `{private[0]}`, which is private.", "Test public names only.")
        if given and given[0].name:
            self._check(given)

    @property
    def tests(self) -> list[TestFile]:
        """The user's tests, examples and doctests."""
        return self._files

    def plan(self, client: ModelClient) -> Plan:
        request = self.request
        if request.reuse or request.planning == "none":
            return self.one_step()
        if earlier := self._earlier_plan():
            return (
                replace(earlier, steps=ordered(with_steps_for(self._missing, earlier.steps)))
                if len(earlier.steps) > 1
                else earlier
            )
        known = not request.new and self._store.by_request(request.task)
        if (known or task_wording.is_one_thing(request.task)) and len(self._missing) < 2:
            return self.one_step()
        steps = ask_for_steps(self._finder, client, Wanted(request.task, self._missing, self._files))
        if not steps:
            client.listener(Notice("The model gave no usable plan, so the task is taken as it stands."))
        return (
            Plan(request.task, steps)
            if len(steps) > 1
            else self.one_step(steps[0].dependencies if steps else ())
        )

    def named(self, plan: Plan) -> Plan:
        """A lone step that has no name takes the one that the request gives."""
        first, *others = plan.steps
        return plan if others or first.name else replace(plan, steps=(replace(first, name=self._subject()),))

    def awaited_by(self, step: PlanStep, plan: Plan) -> list[str]:
        """What it depends on, and what the user's tests of it need."""
        needs = {name for file in due_at(step, plan, self._files) for name in file.needs}
        return [*step.dependencies, *sorted(needs - {step.name})]

    def unstored(self, roots: Sequence[Component]) -> list[Component]:
        return self._read_context().unstored(roots)

    def as_stored(self, first: FirstDraft, made: Mapping[str, Component]) -> FirstDraft | None:
        """The draft, calling finished steps by the names that they were stored under."""
        try:
            for name, stored in aliases(made).items():
                first = replace(first, code=renamed(first.code, name, stored))
        except NameError:
            return None
        return first

    def spec(self, step: PlanStep, plan: Plan, made: Mapping[str, Component]) -> StepSpec:
        """`made` holds the components of finished steps, which may have been stored under other names."""
        alone = len(plan.steps) == 1
        names = tuple(
            dict.fromkeys(filter(None, [step.name, *(filter(is_name, self._missing) if alone else ())]))
        )
        alias = aliases(made)
        tests = due_at(step, plan, self._files, made)
        wanted = [*step.dependencies, *sorted(name for file in tests for name in file.needs)]
        # Earlier steps may have stored some of the user's definitions.
        context = self._read_context()
        wanted += [word for word in re.findall(r"\w+", step.key) if context.find(word)]
        wanted += re.findall(r"\b[A-Z]\w+", step.signature)
        needed = self._finder.mentioned(step.description)
        needed += [
            made.get(n) or context.find(n) or self._known_stored(n) or self._store.find(n)
            for n in wanted
            if n not in names
        ]
        unique = {c.key: c for c in needed if c and not set(c.names) & set(names)}
        request = step.key if alone or step.signature else f"{plan.task}\n{step.name}: {step.description}"
        # The step that implements an interface is described by the task.
        is_stub = self.request.task.startswith("Stubs: ") and not (
            plan.task and plan.task in step.description
        )
        return StepSpec(
            label=step.label,
            task=step.description,
            request=request,
            context=context,
            names=names,
            signature=re.sub(r"(?<=.)\b[A-Z]\w*", lambda word: alias.get(word[0], word[0]), step.signature),
            goal="" if alone or plan.task == step.description else plan.task,
            tests=tests,
            later_tests=waiting(step, plan, self._files),
            needed=tuple(unique.values()),
            requirements=self._requirements,
            modules=self._modules,
            module=self.request.module or ("" if alone else self._module_of(plan)),
            module_chosen=bool(self.request.module),
            must_call=() if alone else self._must_call(step, alias),
            docstring=step.description if is_stub else "",
        )

    def insists_on(self, name: str) -> bool:
        """Whether the user chose this name, so that another one would not do."""
        written = {self.request.stated_name, *task_wording.written_signatures(self.request.task)}
        return name in self._tested or name in written or self.request.planning == "given"

    def _module_of(self, plan: Plan) -> str:
        """A file of stubs gives its name. Else the task does, or failing that its last step."""
        stem = PurePath(self.request.context[-1][0]).stem if self._has_stubs else ""
        return (
            stem if is_name(stem) else task_wording.module_name(plan.task)
        ) or f"{plan.steps[-1].name.lower()}_module"

    @property
    def _has_stubs(self) -> bool:
        """Stubs come as a given plan, with the rest of their file as the last context."""
        return self.request.planning == "given" and bool(self.request.context)

    def _check_not_a_change(self) -> None:
        request = self.request
        if request.reuse or request.new or request.planning == "given":
            return
        for name in task_wording.to_be_fixed(request.task):
            if stored := self._known_stored(name):
                hint = f"To change it: {change_command(stored.key, request)}\nFor something new, pass --new."
                raise ChangeMeantError(f"This task is about {stored.id}, which is stored.", hint, stored.key)

    def _list_missing(self) -> list[str]:
        """The tested names to build. A new function's tests may use the types of another module."""
        missing = [
            name for name in self._tested if not (self._context.find(name) or self._known_stored(name))
        ]
        functions = [name for name in missing if name[0].islower()]
        wanted = {*functions, self.request.stated_name, *self._planned}
        return [name for name in missing if name in wanted or not (functions and self._store.find(name))]

    def _known_stored(self, name: str) -> Component | None:
        module = self.request.module
        return self._store.find(f"{module}.{name}" if module else name)

    def _must_call(self, step: PlanStep, alias: Mapping[str, str]) -> tuple[str, ...]:
        # Stubs depend on what their docstrings merely mention.
        if self._has_stubs:
            return ()
        functions = [name for name in step.dependencies if name[0].islower()]
        return tuple(alias.get(name, name) for name in functions)

    def _earlier_plan(self) -> Plan | None:
        """That of a finished run for the same task, give or take a comma."""
        request, runs = self.request, self._store.runs
        if request.new:
            return None
        alike = (
            run for run in runs.recent(100, "done", None) if task_wording.same_words(run.task, request.task)
        )
        earlier = runs.finished(request.key) or next(alike, None)
        if not (earlier and earlier.plan) or Request.from_json(earlier.request).planning != "auto":
            return None
        plan = plan_from_json(earlier.plan)
        if len(plan.steps) > 1:
            return plan
        if earlier.request.get("update") or len(self._missing) > 1:
            return None
        return replace(plan, steps=tuple(replace(step, name=self._subject()) for step in plan.steps))

    def _read_context(self) -> UserModules:
        return UserModules(self._store, self.request.context, self._modules, self._planned)

    def _doctests(self, step: PlanStep, subjects: Collection[str]) -> list[TestFile]:
        prints = task_wording.says_it_prints(step.description) or step.signature.endswith("-> None")
        try:
            code = doctest_tests(step.description, name=step.label, prints=prints)
            return [self._context.read_tests(code, self.request.author, subjects, "doctests")] if code else []
        except InputError as error:
            raise InputError(f"{step.label}: {error.message}", error.hint) from error

    def _known(self, name: str) -> Component | None:
        return self._context.find(name) or self._known_stored(name) or self._store.find(name)

    def one_step(self, dependencies: tuple[str, ...] = ()) -> Plan:
        return Plan(self.request.task, (PlanStep(self._subject(), self.request.task, dependencies),))

    def _subject(self) -> str:
        stated = self.request.stated_name
        tested = [name for name in self._tested if not self._context.find(name)]
        if stated in tested or not tested:
            return stated
        if self._missing:
            return max(self._missing, key=lambda name: name[0].islower())
        closure = self._store.closure([self._store.get(name) for name in tested])
        return next(name for member in reversed(closure) for name in member.names if name in tested)

    def _check(self, steps: Sequence[PlanStep]) -> None:
        planned = {step.name for step in steps}
        for step in steps:
            for name in step.dependencies:
                if name not in planned and not self._known(name):
                    message = f"The step {step.name} depends on {name}, which is neither a step nor stored."
                    raise InputError(message, "Add a step for it, or remove the dependency.")
        if unplanned := [name for name in self._missing if name not in planned]:
            raise InputError(f"The tests use {unplanned[0]}, which no step builds.", "Add a step for it.")

"""A request read against the registry: which steps it needs, and what each is to be held to."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ...engine.add.user_modules import UserModules
from ...engine.admission.admit import check_retired, latest
from ...engine.events import Notice
from ...engine.generate.spec import StepSpec
from ...engine.models.client import ModelClient
from ...engine.retrieval.finder import Finder
from ...engine.verifier import Verifier
from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.source.abstract import read_header
from ...registry.source.syntax import reads
from ...registry.suites.examples import doctest_tests
from ...registry.suites.testfile import TestFile, aliased
from ..plans.from_model import ask_for_steps, with_steps_for
from ..plans.plan import Plan, PlanStep, is_name, ordered, plan_from_json
from ..plans.request import Request, says_it_prints


class StepSpecs:
    """Raises InputError, without calling a model, for whatever is wrong with the request."""

    def __init__(self, finder: Finder, verifier: Verifier, request: Request, plan: Plan | None) -> None:
        self._finder, self._store, self.request = finder, finder.store, request
        self.current = self._newest(request.update) if request.update else None
        check_retired(self._store, [self.current.name] if self.current else [], request.retire)
        requirements = (*(self.current.requirements if self.current else ()), *request.requirements)
        self._requirements = tuple(dict.fromkeys(requirements))
        self._modules = verifier.provided_modules(self._requirements) if self._requirements else frozenset()
        given = plan.steps if plan and request.planning == "given" else ()
        self._planned = {step.name for step in given if step.name}
        self._context = self._read_context()
        subjects = {
            *(s.name for s in given),
            *(self.current.names if self.current else ()),
            *(name for member in self._context.members for name in member.names),
            request.stated_name,
        }
        subjects.discard("")
        self._files = request.test_files(subjects, self._modules)
        for step in given:
            self._files += self._doctests(step, subjects) if step.description != request.task else []
        self._files += self._context.tests_of(self._planned, request.author) if self._planned else []
        self._tested = sorted({name for file in self._files for name in file.needs})
        self._missing = [name for name in self._tested if not self._known(name)]
        headers = [header for step in given if (header := read_header(step.signature))]
        self._context.check_imported({*self._missing}.union(*map(reads, headers)) - subjects)
        if self._files and not self._tested:
            raise InputError(
                "The tests do not use anything that could be built.", "Call the component in them."
            )
        if private := [name for name in self._missing if not is_name(name) and not self.current]:
            raise InputError(f"The tests use `{private[0]}`, which is private.", "Test public names only.")
        if given and given[0].name:
            self._check(given)

    def plan(self, client: ModelClient) -> Plan:
        request = self.request
        if self.current or request.planning == "none":
            return self._one_step()
        earlier = None if request.new else self._store.runs.finished(request.key)
        if earlier and earlier.plan and len(steps := plan_from_json(earlier.plan).steps) > 1:
            return self.arranged(Plan(request.task, with_steps_for(self._missing, steps)))
        settled = request.is_one_thing or (not request.new and self._store.by_request(request.task))
        if settled and len(self._missing) < 2:
            return self._one_step()
        steps = ask_for_steps(self._finder, client, request.task, self._missing)
        if not steps:
            client.listener(Notice("The model gave no usable plan, so the task is taken as it stands."))
        if len(steps) < 2 and len(self._missing) < 2:
            return self._one_step(steps[0].dependencies if steps else ())
        return self.arranged(Plan(request.task, with_steps_for(self._missing, steps)))

    def arranged(self, plan: Plan) -> Plan:
        """The plan, with each step also waiting for the others that its tests need."""
        if len(plan.steps) == 1:
            name = plan.steps[0].name or self._subject()
            return replace(plan, steps=(replace(plan.steps[0], name=name),))
        steps = []
        for step in plan.steps:
            needs = {name for file in self.tests_of(step, plan) for name in file.needs}
            steps.append(replace(step, dependencies=(*step.dependencies, *sorted(needs))))
        return replace(plan, steps=ordered(steps))

    def tests_of(self, step: PlanStep, plan: Plan, *, later: bool = False) -> tuple[TestFile, ...]:
        """The tests that can first run at this step; with `later`, those that use it but must wait."""
        order = {other.name: at for at, other in enumerate(plan.steps)}

        def belongs(needs: frozenset[str]) -> bool:
            due = max((order[name] for name in needs if name in order), default=len(order) - 1)
            return step.name in needs and due > order[step.name] if later else due == order[step.name]

        picks = [
            (file, [test for test, needs in file.tests.items() if belongs(needs)]) for file in self._files
        ]
        return tuple(file.only(tests) for file, tests in picks if tests)

    def spec(self, step: PlanStep, plan: Plan, made: Mapping[str, Component]) -> StepSpec:
        """`made` holds the components of finished steps, which may have been stored under other names."""
        alone = len(plan.steps) == 1
        names = tuple(
            dict.fromkeys(filter(None, [step.name, *(filter(is_name, self._missing) if alone else ())]))
        )
        alias = {name: c.name for name, c in made.items() if name not in c.names and name != step.name}
        tests = tuple(aliased(file, alias) for file in self.tests_of(step, plan))
        wanted = [*step.dependencies, *sorted(name for file in tests for name in file.needs)]
        # Earlier steps may have stored some of the user's definitions.
        context = self._read_context()
        wanted += [word for word in re.findall(r"\w+", step.key) if context.find(word)]
        wanted += re.findall(r"\b[A-Z]\w+", step.signature)
        needed = self._finder.mentioned(step.description)
        needed += [made.get(n) or context.find(n) or self._store.find(n) for n in wanted if n not in names]
        unique = {c.name: c for c in needed if c and not set(c.names) & set(names)}
        request = step.key if alone or step.signature else f"{plan.task}\n{step.name}: {step.description}"
        return StepSpec(
            label=step.label,
            task=step.description,
            request=f"{self.current.name}: {request}" if self.current and not step.signature else request,
            context=context,
            names=tuple(dict.fromkeys((*self.current.names, *names))) if self.current else names,
            signature=step.signature,
            goal="" if alone or plan.task == step.description else plan.task,
            tests=tests,
            later_tests=self.tests_of(step, plan, later=True),
            needed=tuple(unique.values()),
            current=self.current,
            requirements=self._requirements,
            modules=self._modules,
        )

    def insists_on(self, name: str) -> bool:
        """Whether the user chose this name, so that another one would not do."""
        return name in self._tested or name == self.request.stated_name or self.request.planning == "given"

    def _newest(self, reference: str) -> Component | None:
        """A name whose versions are all yanked can still be given a new one."""
        return latest(self._store, reference) or latest(self._store, self._store.get(reference).name)

    def _read_context(self) -> UserModules:
        return UserModules(self._store, self.request.context, self._modules, self._planned)

    def _doctests(self, step: PlanStep, subjects: Collection[str]) -> list[TestFile]:
        prints = says_it_prints(step.description) or step.signature.endswith("-> None")
        try:
            code = doctest_tests(step.description, name=step.label, prints=prints)
            return [self._context.read_tests(code, self.request.author, subjects, "doctests")] if code else []
        except InputError as error:
            raise InputError(f"{step.label}: {error.message}", error.hint) from error

    def _known(self, name: str) -> Component | None:
        return self._context.find(name) or self._store.find(name)

    def _one_step(self, dependencies: tuple[str, ...] = ()) -> Plan:
        return Plan(self.request.task, (PlanStep(self._subject(), self.request.task, dependencies),))

    def _subject(self) -> str:
        if self.current:
            return self.current.name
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

"""A request read against the registry: which steps it needs, and what each is to be held to."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from ...engine.add.user_modules import UserModules
from ...engine.events import Listener, Notice
from ...engine.generate.reuse import THOROUGH, strength_of
from ...engine.generate.spec import FirstDraft, StepSpec
from ...engine.generate.written import list_code_names, list_headers, list_words
from ...engine.models.client import ModelClient
from ...engine.retrieval.finder import Finder
from ...engine.verifier import Verifier
from ...registry.component import Component
from ...registry.errors import Advice, InputError, UnsolvedError
from ...registry.source import syntax
from ...registry.source.abstract import read_header
from ...registry.source.rewrite import renamed
from ...registry.source.syntax import called_name, last_name, reads
from ...registry.suites.examples import doctest_tests
from ...registry.suites.testfile import TestFile
from ..plans.due_tests import aliases, due_at, waiting
from ..plans.from_model import ask_for_design
from ..plans.from_reply import Design, Wanted
from ..plans.plan import Plan, PlanStep, is_name, plan_from_json
from ..plans.request import ChangeMeantError, Request, change_command, mentions_print


class NoPlanError(UnsolvedError):
    """The model was told the faults of its plans, and did not mend them."""


class StepSpecs:
    """Raises InputError, without calling a model, for whatever is wrong with the request."""

    def __init__(self, finder: Finder, verifier: Verifier, request: Request, plan: Plan | None) -> None:
        self._finder, self._store, self.request = finder, finder.store, request
        if request.reuse:
            self._store.get(request.reuse)
        self._requirements = tuple(dict.fromkeys(request.requirements))
        self._modules = verifier.provided_modules(self._requirements) if self._requirements else frozenset()
        given = plan.steps if plan and request.planning == "given" else ()
        self._planned = {step.name for step in given if step.name}
        self._context = self._read_context()
        subjects = {
            *(s.name for s in given),
            *(name for member in self._context.members for name in member.names),
            *list_headers(request.task),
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
        else:
            self._check_arguments()
        self.edited: set[str] = set()
        """The steps of a model's plan whose signatures the user has changed."""

    @property
    def tests(self) -> list[TestFile]:
        """The user's tests, examples and doctests."""
        return self._files

    @property
    def wanted(self) -> Wanted:
        packages = {*self._modules, *self._requirements}
        names = [] if self.request.planning == "none" else self._missing
        return Wanted(self.request.task, names, self._known, self._files, packages)

    def plan(self, client: ModelClient, *fallbacks: ModelClient, tried: int = 0) -> Plan:
        if known := self.find_plan():
            return known
        design = ask_for_design(self._finder, client, self.wanted, tried=tried)
        if design.plan is None and fallbacks and not (design.packages or design.changes):
            return self.plan(*fallbacks, tried=tried)
        return self.follow(design, client.listener)

    def find_plan(self) -> Plan | None:
        """The plan for a request that needs no model to read it."""
        request = self.request
        if earlier := not request.reuse and request.planning == "auto" and self._earlier_plan():
            return earlier
        is_known = not request.new and self._store.by_request(request.task) and len(self._missing) < 2
        return self.one_step() if request.reuse or is_known else None

    @property
    def may_be_stored(self) -> bool:
        """Whether one stored component could be all that is asked for."""
        unknown, subject = self._list_unknown(), self._subject()
        return self.request.planning == "none" or len(unknown | {subject} if subject else unknown) < 2

    @property
    def needs_plan(self) -> bool:
        """Whether the request names several things to build, and its tests leave much of them open."""
        is_open = self.request.planning == "auto" and strength_of(self._files) < THOROUGH
        return is_open and len(self._list_unknown()) > 1

    def _list_unknown(self) -> set[str]:
        """A header may be that of a method of the stored class that the tests use."""
        sources = " ".join(found.source_code for name in self._tested if (found := self._known(name)))
        written = list_headers(self.request.task).keys() - list_words(sources)
        return {*self._missing, *(name for name in written if not self._known(name))}

    def check_intent(self, design: Design) -> None:
        """Stops for what only the user can decide."""
        request = self.request
        if design.packages:
            flags = " ".join(f"--with {package}" for package in design.packages)
            message = (
                f"The task asks for {', '.join(design.packages)}, and no package is used without your word."
            )
            hint = f'Pass {flags}, or say "with the standard library only" in the task.'
            raise InputError(message, hint).advising(Advice("allow", design.packages))
        if stored := design.changes and not request.new and self._known_stored(design.changes):
            hint = f"To change it: {change_command(stored.key, request)}\nFor something new, pass --new."
            raise ChangeMeantError(f"This task is about {stored.id}, which is stored.", hint, stored.key)

    def follow(self, design: Design, listener: Listener) -> Plan:
        """The design's plan, if it can be carried out."""
        self.check_intent(design)
        plan, faults = design.plan, " ".join(dict.fromkeys(design.faults + design.slips))
        if plan is None:
            hint = "Try again, write a plan for --plan, or pass --no-plan to build one component."
            error = NoPlanError(f"The model gave no usable plan. {faults}", hint)
            raise error.advising(Advice("say_more"), Advice("larger_model"))
        if faults:
            listener(Notice(f"The plan is adjusted for these faults: {faults}"))
        if self.request.planning != "none":
            return plan
        first, *others = plan.steps
        if others or self._subject() not in ("", first.name):
            listener(Notice("The plan is not of one step for what the tests use, so it is not followed."))
            return self.one_step()
        return plan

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
        is_planned = self.request.planning != "given"
        words = "\n".join(filter(None, [step.description, *step.requirements]))
        if alone and (is_planned or not words):
            words = plan.task
        elif alone and step.requirements:
            words = "\n".join(
                [plan.task, *(line for line in words.split("\n") if line not in plan.task)]
            ).strip()
        wanted += [word for word in sorted(list_words(f"{step.signature} {words}")) if context.find(word)]
        wanted += re.findall(r"\b[A-Z]\w+", step.signature)
        needed = self._finder.mentioned(words)
        needed += [
            made.get(n) or context.find(n) or self._known_stored(n) or self._store.find(n)
            for n in wanted
            if n not in names
        ]
        unique = {c.key: c for c in needed if c and not set(c.names) & set(names)}
        binds = not is_planned or step.name in self.edited
        if alone and (is_planned or step.requirements):
            request = words
        elif alone or (step.signature and not step.requirements):
            request = step.key or plan.task
        else:
            request = f"{plan.task}\n{step.name}: {words}"
        header = re.sub(r"(?<=.)\b[A-Z]\w*", lambda word: alias.get(word[0], word[0]), step.signature)
        # The step that implements an interface is described by the task.
        is_stub = self.request.task.startswith("Stubs: ") and not (
            plan.task and plan.task in step.description
        )
        return StepSpec(
            label=step.label,
            task=words,
            request=request,
            context=context,
            names=names,
            signature=header if binds else "",
            header=header,
            goal="" if alone or plan.task == words else plan.task,
            tests=tests,
            later_tests=waiting(step, plan, self._files),
            needed=tuple(unique.values()),
            requirements=self._requirements,
            modules=self._modules,
            module=self.request.module or ("" if alone else self._name_module(plan, made)),
            module_chosen=bool(self.request.module),
            docstring=step.description if is_stub else "",
        )

    def insists_on(self, name: str) -> bool:
        """Whether the user chose this name, so that another one would not do."""
        is_written = name in list_code_names(self.request.task)
        return name in self._tested or is_written or self.request.planning == "given"

    def _name_module(self, plan: Plan, made: Mapping[str, Component]) -> str:
        """After the plan, the stubs' file, a step that this run has made, or the user's tests' import."""
        stem = PurePath(self.request.context[-1][0]).stem if self._has_stubs else ""
        ours = (each.module for each in made.values() if getattr(each, "outcome", "") == "created")
        imports = re.findall(rf"from (\w+) import [\w\s,(]*\b{plan.steps[-1].name}\b", self.request.tests)
        names = [plan.module, stem if is_name(stem) else "", *ours, *filter(is_name, imports)]
        return next(filter(None, names), f"{plan.steps[-1].name.lower()}_module")

    @property
    def _has_stubs(self) -> bool:
        """Stubs come as a given plan, with the rest of their file as the last context."""
        return self.request.planning == "given" and bool(self.request.context)

    def _check_arguments(self) -> None:
        """In `greet(Bob)`, the quotes were most likely forgotten."""
        examples = [file for file in self._files if file.filename == "--example"]
        nodes = [node for file in examples for node in ast.walk(syntax.parse_unchecked(file.code))]
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        passed = {each for call in calls for each in call.args}
        used = {last_name(node) for node in nodes if isinstance(node, ast.expr) and node not in passed}
        caught = {last_name(each) for call in calls if called_name(call) == "raises" for each in call.args}
        for name in (
            ({*self._missing} & {last_name(each) for each in passed})
            - used
            - caught
            - list_words(self.request.task)
        ):
            if len(self._missing) > 1:
                hint = f'If it is text, write "{name}" in quotes. If it is to be built, name it in the task.'
                raise InputError(f"The tests pass `{name}` as an argument. What is it?", hint)

    def _list_missing(self) -> list[str]:
        """The tested names to build. A new function's tests may use the types of another module."""
        missing = [
            name for name in self._tested if not (self._context.find(name) or self._known_stored(name))
        ]
        functions = [name for name in missing if name[0].islower()]
        wanted = {*functions, *list_headers(self.request.task), *self._planned}
        return [name for name in missing if name in wanted or not (functions and self._store.find(name))]

    def _known_stored(self, name: str) -> Component | None:
        module = self.request.module
        return self._store.find(f"{module}.{name}" if module else name)

    def _earlier_plan(self) -> Plan | None:
        """That of a finished run for the same task, give or take a comma."""
        request, runs = self.request, self._store.runs
        if request.new:
            return None
        words = _split_words(request.task)
        alike = (run for run in runs.recent(100, "done", None) if _split_words(run.task) == words)
        earlier = runs.finished(request.key) or next(alike, None)
        if not (earlier and earlier.plan) or Request.from_json(earlier.request).planning != "auto":
            return None
        plan = plan_from_json(earlier.plan)
        first, *others = plan.steps
        if others:
            return plan if {*self._missing} <= {step.name for step in plan.steps} else None
        if earlier.request.get("update") or len(self._missing) > 1:
            return None
        return replace(self.one_step(first.dependencies), task=plan.task)

    def _read_context(self) -> UserModules:
        return UserModules(self._store, self.request.context, self._modules, self._planned)

    def _doctests(self, step: PlanStep, subjects: Collection[str]) -> list[TestFile]:
        prints = mentions_print(step.description) or step.signature.endswith("-> None")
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
        tested = [name for name in self._tested if not self._context.find(name)]
        if not tested:
            return ""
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


def _split_words(task: str) -> list[str]:
    """Equal for tasks that differ only in spacing, in punctuation between clauses, or in a first capital."""
    return re.sub(r"(?<=[^\W\d]|\))[,;.!](?=\s|$)", " ", task[:1].lower() + task[1:]).split()

"""The whole policy of reuse: when a stored component may stand for what a step asks. No model is called."""

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...registry.component import Component
from ...registry.source.abstract import has_signature
from ...registry.source.rewrite import fingerprint
from ...registry.source.signatures import definition
from ...registry.source.syntax import Function, called_name, parameters
from ...registry.store.store import Store
from ...registry.suites.testfile import TestFile, aliased
from ..admission.admit import attach
from ..events import Notice
from ..results import Delivered
from ..retrieval.finder import Finder, about, keywords, named_by
from .environment import StepEnvironment
from .plain_types import shape_test
from .spec import StepSpec

TRIED = 12
"""How many stored components are run against one request's tests."""

CONVINCING = 8
"""How telling tests must be before a component of another name may pass for the one asked for."""


def stored_for(store: Store, request: str, signature: str = "") -> Component | None:
    """What was stored for these very words, if it still passes and has this signature."""
    found = store.by_request(request)
    if found is None or found.evidence == "failing":
        return None
    return found if not signature or has_signature(found.source_code, found.name, signature) else None


def namesake_of(store: Store, spec: StepSpec, name: str) -> Component | None:
    """What has this name already. In a module that the user chose, another module's does not count."""
    return store.find(f"{spec.module}.{name}" if spec.module_chosen else name)


def reuse(env: StepEnvironment, spec: StepSpec) -> Delivered | None:
    """What was stored for the same request, or passes the user's tests; either way they are run first."""
    for component in _prospects(env.finder, spec):
        belongs = component.module == spec.module or not spec.module_chosen
        if found := belongs and adopt(env, spec, component):
            return found
    return None


def is_about(spec: StepSpec, namesake: Component) -> bool:
    """The planner was shown what exists, so a step of the same name and subject means that component."""
    return bool(keywords(f"{spec.goal} {spec.task}") & about(namesake))


def reuse_namesake(
    env: StepEnvironment, spec: StepSpec, namesake: Component, fresh_tests: Callable[[], Sequence[TestFile]]
) -> Delivered | None:
    """A name proves nothing about a requirement that has changed, so new words call for new tests."""
    if spec.signature and not has_signature(namesake.source_code, namesake.name, spec.signature):
        return None
    said = keywords(spec.task) & keywords(spec.goal or spec.task)
    if said <= keywords(f"{namesake.request} {namesake.source_code}"):
        return adopt(env, spec, namesake)
    tests = fresh_tests()
    if not tests and not (spec.signature and shape_test(namesake)):
        return None
    return adopt(env, replace(spec, tests=(*spec.tests, *tests)), namesake)


def reuse_twin(
    env: StepEnvironment, spec: StepSpec, draft: Component, files: Sequence[TestFile]
) -> Delivered | None:
    """A stored component of the draft's name that passes the draft's tests. Another run may have built it."""
    twin = None if spec.current else namesake_of(env.finder.store, spec, draft.name)
    if twin is None:
        return None
    may_do = not env.new and (spec.signature or strength_of(files) >= 3)
    if not may_do and fingerprint(twin) != fingerprint(draft):
        return None
    return adopt(env, replace(spec, names=draft.names, tests=tuple(files)), twin)


def offer_similar(env: StepEnvironment, spec: StepSpec) -> Delivered | None:
    """Offers the closest search hits, or only mentions them when nobody is there to answer."""
    needed = {component.name for component in spec.needed}
    similar = [hit for hit in env.finder.related(spec.task, 3) if hit.name not in needed]
    if not similar:
        return None
    if env.choose and not spec.tests:
        options = {f"{hit.id}  {hit.signature}  {hit.description}": hit for hit in similar}
        picked = options.get(env.choose("Is one of these what you want?", list(options)) or "")
        return picked and adopt(env, spec, picked)
    env.listener(Notice("Similar, and already stored: " + ", ".join(hit.id for hit in similar)))
    return None


def adopt(env: StepEnvironment, spec: StepSpec, component: Component) -> Delivered | None:
    """Finishes the step with a stored component, if it passes the step's tests."""
    finder, verifier = env.finder, env.verifier
    alias = {name: component.name for name in spec.names[:1] if name not in component.names}
    if component.evidence == "failing" or not set(spec.names[1:]) <= set(component.names):
        return None
    if spec.signature and not has_signature(component.source_code, component.name, spec.signature):
        return None

    def lookup(name: str) -> Component | None:
        return namesake_of(finder.store, spec, name) or finder.store.find(name)

    if any(not lookup(name) for file in spec.tests for name in file.needs - {*spec.names}):
        return None
    suites = tuple(aliased(file, alias).suite(component, lookup) for file in spec.tests)
    if suites:
        trial = replace(component, suites=suites)
        closure = finder.store.closure([trial], tests=True)
        closure = [trial if member.key == trial.key else member for member in closure]
        verdict = verifier.check(closure, trial, measure=False)
        proves = verdict.verification.user_tested or suites[0].author == "model" or not alias
        if not verdict.passed or not proves:
            return None
    found = attach(finder.store, verifier, component, suites, step=(env.run, spec.label))
    if not isinstance(found, Delivered):
        return None
    finder.store.remember(found.id, spec.request)
    return found


def strength_of(files: Sequence[TestFile]) -> int:
    """Roughly how unlikely other code is to pass by chance: `square(2) == 4` holds for `double` too."""
    score = 0
    for node in (node for file in files for node in ast.walk(ast.parse(file.code))):
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare):
            got, wanted = ast.unparse(node.test.left), ast.unparse(node.test.comparators[0])
            plain = wanted in ("True", "False", "None", "0", "''", "[]", "{}") or wanted in got
            score += 1 if plain else 3 if len(wanted) < 2 else 6 if len(wanted) < 5 else 8
        elif isinstance(node, ast.Assert):
            score += 1
        elif isinstance(node, ast.Attribute) and node.attr.startswith("assert"):
            score += 3
    return score


def _prospects(finder: Finder, spec: StepSpec) -> Iterator[Component]:
    same = finder.store.by_request(spec.request)
    if spec.current:
        yield from [same] if same and same.request == spec.request and same.id == spec.current.id else []
        return
    if same:
        yield same
    if not spec.tests or not spec.names:
        return
    # In a module, a few tests may not cover all that is asked of a step: see `reuse_namesake`.
    if not spec.goal and (namesake := namesake_of(finder.store, spec, spec.names[0])):
        yield namesake
    if spec.signature:
        return
    strength, needed = strength_of(spec.tests), {component.name for component in spec.needed}
    words = f"{spec.task} {spec.names[0]}"
    others = finder.hits(words, TRIED)
    if strength >= CONVINCING:
        # The same thing may be asked for in wholly other words.
        others += finder.store.list(limit=TRIED * 20)
    fitting = {
        other.name: other
        for other in others
        if other.name not in {*needed, *spec.names}
        and strength + 6 * named_by(other, words) >= CONVINCING
        and _takes_the_calls(other, spec)
    }
    yield from list(fitting.values())[:TRIED]


def _takes_the_calls(component: Component, spec: StepSpec) -> bool:
    node = definition(component.source_code, component.name)
    if not isinstance(node, Function):
        return component.kind == "type" and spec.names[0][0].isupper()
    return takes_the_calls(node, spec.names[0], spec.tests)


def takes_the_calls(function: Function, name: str, tests: Sequence[TestFile]) -> bool:
    """Whether it has as many parameters as the tests give arguments to `name`."""
    taken = parameters(function.args)
    least = sum(parameter.is_required for parameter in taken)
    most = math.inf if function.args.vararg or function.args.kwarg else len(taken)
    calls = (node for file in tests for node in ast.walk(ast.parse(file.code)) if isinstance(node, ast.Call))
    return all(
        least <= len(call.args) + len(call.keywords) <= most for call in calls if called_name(call) == name
    )

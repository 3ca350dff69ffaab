"""The whole policy of reuse: when a stored component may stand for what a step asks. It calls no model."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...registry.component import Component, Suite
from ...registry.source import syntax
from ...registry.source.abstract import has_signature
from ...registry.source.rewrite import fingerprint
from ...registry.source.signatures import definition
from ...registry.source.syntax import Function, called_name, parameters
from ...registry.store.store import Store
from ...registry.suites.testfile import TestFile, aliased
from ..admission.admit import attach
from ..call.outcomes import VARIES, answers_of
from ..call.probes import probes_for
from ..events import Notice
from ..results import Delivered
from ..retrieval.finder import Finder, about, keywords, named_by
from ..verifier import Verifier
from .environment import StepEnvironment
from .plain_types import shape_test
from .scope import Scope
from .spec import StepSpec

TRIED = 12
"""How many stored components are run against one request's tests."""

CONVINCING = 8
"""How telling tests must be before components of other names are tried on them."""

THOROUGH = 30
"""With user's tests of this strength, about five exact values, a second opinion seldom finds anything."""


def stored_for(store: Store, request: str, signature: str = "") -> Component | None:
    """What was stored for these very words, if it still passes and has this signature."""
    found = store.by_request(request)
    if found is None or not found.is_proven:
        return None
    return found if not signature or has_signature(found.source_code, found.name, signature) else None


def namesake_of(store: Store, spec: StepSpec, name: str) -> Component | None:
    """What has this name already. In a module that the user chose, another module's does not count."""
    return store.find(f"{spec.module}.{name}" if spec.module_chosen else name)


def reuse(env: StepEnvironment, spec: StepSpec) -> Delivered | None:
    """What was stored for the same request, or has the name and passes the user's tests."""
    for component in _find_by_request_or_name(env.finder.store, spec):
        if found := adopt(env, spec, component):
            return found
    return None


def find_fitting(finder: Finder, verifier: Verifier, spec: StepSpec) -> list[Component]:
    """Components of other names that pass the user's tests, unless `reuse` will finish the step.

    That is too little to take one: `n // 3` gives the signs of 5, -3 and 0.
    """

    def passes(component: Component) -> bool:
        return _run_tests(finder.store, verifier, spec, component) is not None

    if not spec.tests or not spec.names or spec.signature:
        return []
    if any(map(passes, _find_by_request_or_name(finder.store, spec))):
        return []
    return list(filter(passes, _find_other_names(finder, spec)))


def is_about(spec: StepSpec, namesake: Component) -> bool:
    """The planner was shown what exists, so a step of the same name and subject means that component."""
    return bool(keywords(f"{spec.goal} {spec.task}") & about(namesake))


def fits_header(component: Component, spec: StepSpec) -> bool:
    """The user's signature binds. Of the plan's, only a class's fields do: a function's tests will tell."""
    wanted = spec.signature or (spec.header if component.kind == "type" else "")
    return not wanted or has_signature(component.source_code, component.name, wanted)


def reuse_namesake(
    env: StepEnvironment, spec: StepSpec, namesake: Component, fresh_tests: Callable[[], Sequence[TestFile]]
) -> Delivered | None:
    """A name proves nothing about a requirement that has changed, so new words call for new tests."""
    if not fits_header(namesake, spec):
        return None
    # What a model adds to the task's words is worded anew each time.
    said = keywords(spec.task) & keywords(spec.task if spec.signature else spec.goal or spec.task)
    own_words = namesake.request.rpartition(f"\n{namesake.name}: ")[2]
    if said and said <= keywords(f"{own_words} {namesake.source_code}"):
        return adopt(env, spec, namesake)
    tests = fresh_tests()
    if not tests and not (spec.header and shape_test(namesake)):
        return None
    return adopt(env, replace(spec, tests=(*spec.tests, *tests)), namesake)


def reuse_twin(
    env: StepEnvironment, spec: StepSpec, scope: Scope, draft: Component, files: Sequence[TestFile]
) -> Delivered | None:
    """A stored component that makes the draft needless.

    It has the draft's name and passes its tests, as when another run has just built it. Or it is one of
    those that fit the user's tests, and answers every probe as the draft does.
    """

    def compare(stored: Component) -> list[tuple[str, str]]:
        calls = probes_for(draft, [file.code for file in files])
        subject = replace(draft, suites=tuple(file.suite(draft, scope.lookup) for file in files))
        ours = answers_of(env.verifier, scope.closure(subject), draft, calls)
        calls = [re.sub(rf"\b{draft.name}\(", f"{stored.name}(", call) for call in calls]
        theirs = answers_of(env.verifier, env.finder.store.closure([stored], tests=True), stored, calls)
        return list(zip(ours, theirs, strict=True))

    for stored in spec.fitting:
        answers = compare(stored)
        # Probes that all get one answer, such as None, cannot tell two functions apart.
        is_same = len(set(answers)) > 1 and all(ours == theirs != VARIES for ours, theirs in answers)
        if found := is_same and adopt(env, spec, stored):
            env.listener(Notice(f"{found.id} answers {len(answers)} calls as the new {draft.name} does."))
            return found
    twin = None if spec.current else namesake_of(env.finder.store, spec, draft.name)
    if twin is None:
        return None
    if fingerprint(twin) != fingerprint(draft):
        if env.new or not (spec.signature or strength_of(files) >= 3):
            return None
        # A name that the model chose says nothing about what the user wants.
        if not (spec.tests or spec.signature) and any(ours != theirs for ours, theirs in compare(twin)):
            return None
    return adopt(env, replace(spec, names=draft.names, tests=tuple(files)), twin)


def offer(env: StepEnvironment, spec: StepSpec, components: Sequence[Component]) -> Delivered | None:
    """Finishes the step with the one that the user picks, if someone is there and picks one."""
    if not env.choose or not components:
        return None
    options = {f"{each.id}  {each.signature}  {each.description}": each for each in components}
    fits = "Stored code of another name passes your tests. " if spec.tests else ""
    picked = options.get(env.choose(f"{fits}Is one of these what you want?", list(options)) or "")
    return picked and adopt(env, spec, picked)


def offer_similar(env: StepEnvironment, spec: StepSpec) -> Delivered | None:
    """Offers the closest search hits, or only mentions them when nobody is there to answer."""
    needed = {component.name for component in spec.needed}
    similar = [hit for hit in env.finder.related(spec.task, 3) if hit.name not in needed]
    if env.choose and not spec.tests:
        return offer(env, spec, similar)
    if similar:
        env.listener(Notice("Similar, and already stored: " + ", ".join(hit.id for hit in similar)))
    return None


def adopt(env: StepEnvironment, spec: StepSpec, component: Component) -> Delivered | None:
    """Finishes the step with a stored component, if it passes the step's tests."""
    store = env.finder.store
    suites = _run_tests(store, env.verifier, spec, component)
    if suites is None:
        return None
    found = attach(store, env.verifier, component, suites, step=(env.run, spec.label))
    if not isinstance(found, Delivered):
        return None
    store.remember(found.id, spec.request)
    return found


def _run_tests(
    store: Store, verifier: Verifier, spec: StepSpec, component: Component
) -> tuple[Suite, ...] | None:
    """The step's tests, bound to a stored component. None unless it passes them and has the signature."""
    alias = {name: component.name for name in spec.names[:1] if name not in component.names}
    is_vouched_for = component.is_proven or any(file.author == "user" for file in spec.tests)
    if (
        component.evidence == "failing"
        or not is_vouched_for
        or not set(spec.names[1:]) <= set(component.names)
    ):
        return None
    if spec.signature and not has_signature(component.source_code, component.name, spec.signature):
        return None

    def lookup(name: str) -> Component | None:
        return namesake_of(store, spec, name) or store.find(name)

    if any(not lookup(name) for file in spec.tests for name in file.needs - {*spec.names}):
        return None
    suites = tuple(aliased(file, alias).suite(component, lookup) for file in spec.tests)
    if suites:
        trial = replace(component, suites=suites)
        closure = store.closure([trial], tests=True)
        closure = [trial if member.key == trial.key else member for member in closure]
        verdict = verifier.check(closure, trial, measure=False)
        proves = verdict.verification.user_tested or suites[0].author == "model" or not alias
        if not verdict.passed or not proves:
            return None
    return suites


def strength_of(files: Sequence[TestFile]) -> int:
    """Roughly how unlikely other code is to pass by chance: `square(2) == 4` holds for `double` too."""
    score = 0
    for node in (node for file in files for node in ast.walk(syntax.parse_unchecked(file.code))):
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare):
            got, wanted = ast.unparse(node.test.left), ast.unparse(node.test.comparators[0])
            plain = wanted in ("True", "False", "None", "0", "''", "[]", "{}") or wanted in got
            score += 1 if plain else 3 if len(wanted) < 2 else 6 if len(wanted) < 5 else 8
        elif isinstance(node, ast.Assert):
            score += 1
        elif isinstance(node, ast.Attribute) and node.attr.startswith("assert"):
            score += 3
    return score


def _find_by_request_or_name(store: Store, spec: StepSpec) -> Iterator[Component]:
    same = store.by_request(spec.request)
    if same and _is_in_module(same, spec):
        # The same words with examples of a name that its tests have never used are another request.
        is_renamed = spec.tests and spec.names and not spec.goal and spec.names[0] not in same.names
        if not is_renamed or re.search(rf"\b{spec.names[0]}\b", same.test_code):
            yield same
    # In a module, a few tests may not cover all that is asked of a step: see `reuse_namesake`.
    if spec.tests and spec.names and not spec.goal:
        namesake = namesake_of(store, spec, spec.names[0])
        if namesake and _is_in_module(namesake, spec):
            yield namesake


def _is_in_module(component: Component, spec: StepSpec) -> bool:
    return component.module == spec.module or not spec.module_chosen


def _find_other_names(finder: Finder, spec: StepSpec) -> list[Component]:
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
        and other.is_proven
        and _is_in_module(other, spec)
        and _takes_the_calls(other, spec)
    }
    return list(fitting.values())[:TRIED]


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
    calls = (
        node
        for file in tests
        for node in ast.walk(syntax.parse_unchecked(file.code))
        if isinstance(node, ast.Call)
    )
    return all(
        least <= len(call.args) + len(call.keywords) <= most for call in calls if called_name(call) == name
    )

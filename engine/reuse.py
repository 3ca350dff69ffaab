"""Looks for a stored component that already does what a step asks, without a model."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..registry.interface import definition
from ..registry.records import Component
from ..registry.source import Function
from ..registry.testfile import TestFile
from .brief import Brief
from .holding import keeps
from .intake import attach
from .mending import aliased
from .relevance import Finder, named_by
from .results import Delivered
from .verifier import Verifier

TRIED = 12
"""How many stored components are run against one request's tests."""

CONVINCING = 8
"""How telling tests must be before a component of another name may pass for the one asked for."""


def reuse(finder: Finder, verifier: Verifier, brief: Brief, step: tuple[int, str]) -> Delivered | None:
    """What was stored for the same request, or passes the user's tests; either way they are run first."""
    for component in _prospects(finder, brief):
        if found := adopt(finder, verifier, component, brief, step):
            return found
    return None


def adopt(
    finder: Finder, verifier: Verifier, component: Component, brief: Brief, step: tuple[int, str]
) -> Delivered | None:
    """Finishes the step with a stored component, if it passes the step's tests."""
    alias = {name: component.name for name in brief.names[:1] if name not in component.names}
    if component.evidence == "failing" or not set(brief.names[1:]) <= set(component.names):
        return None
    if brief.signature and not keeps(component.source_code, component.name, brief.signature):
        return None
    if any(not finder.store.find(name) for file in brief.tests for name in file.needs - {*brief.names}):
        return None
    suites = tuple(aliased(file, alias).suite(component, finder.store.find) for file in brief.tests)
    if suites:
        trial = replace(component, suites=suites)
        closure = finder.store.closure([trial], tests=True)
        closure = [trial if member.name == trial.name else member for member in closure]
        verdict = verifier.check(closure, trial, measure=False)
        proves = verdict.verification.user_tested or suites[0].author == "model" or not alias
        if not verdict.passed or not proves:
            return None
    found = attach(finder.store, verifier, component, suites, step=step)
    if not isinstance(found, Delivered):
        return None
    finder.store.remember(found.id, brief.request)
    return found


def telling(files: Sequence[TestFile]) -> int:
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


def _prospects(finder: Finder, brief: Brief) -> Iterator[Component]:
    same = finder.store.by_request(brief.request)
    if brief.current:
        yield from [same] if same and same.request == brief.request and same.id == brief.current.id else []
        return
    if same:
        yield same
    if not brief.tests or not brief.names:
        return
    if namesake := finder.store.find(brief.names[0]):
        yield namesake
    if brief.signature:
        return
    strength, needed = telling(brief.tests), {component.name for component in brief.needed}
    words = f"{brief.task} {brief.names[0]}"
    others = finder.hits(words, TRIED)
    if strength >= CONVINCING:
        # The same thing may be asked for in wholly other words.
        others += finder.store.list(limit=TRIED * 20)
    fitting = {
        other.name: other
        for other in others
        if other.name not in {*needed, *brief.names}
        and strength + 6 * named_by(other, words) >= CONVINCING
        and _takes_the_calls(other, brief)
    }
    yield from list(fitting.values())[:TRIED]


def _takes_the_calls(component: Component, brief: Brief) -> bool:
    node = definition(component.source_code, component.name)
    if not isinstance(node, Function):
        return component.kind == "type" and brief.names[0][0].isupper()
    most = len(node.args.posonlyargs + node.args.args)
    counts = [
        len(call.args) + len(call.keywords)
        for file in brief.tests
        for call in ast.walk(ast.parse(file.code))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == brief.names[0]
    ]
    open_ended = bool(node.args.vararg or node.args.kwarg or node.args.kwonlyargs)
    return all(most - len(node.args.defaults) <= count and (count <= most or open_ended) for count in counts)

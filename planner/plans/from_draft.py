"""What a first draft shows of its task: whether it needs a plan, and the steps that its code has."""

import ast
from collections.abc import Collection

from ...engine.generate.reuse import THOROUGH, strength_of
from ...engine.generate.written import list_headers, list_words
from ...engine.replies.trimming import without_demos
from ...registry.source import syntax
from .from_reply import Wanted
from .plan import CycleError, Plan, PlanStep, is_name, ordered


def list_definitions(code: str) -> dict[str, syntax.Definition]:
    nodes = (each.node for each in without_demos(code))
    return {node.name: node for node in nodes if isinstance(node, syntax.Definition) and is_name(node.name)}


def needs_plan(code: str, wanted: Wanted) -> bool:
    """It needs none if it is one function, or if the user's tests are thorough and reach all of it."""
    defined, words = list_definitions(code), list_words(wanted.task)
    own = {name for name in defined if name in wanted.names or not wanted.exists(name)}
    if not own:
        return not words.isdisjoint(defined)  # It may be meant as a change.
    roots = wanted.names or sorted(own)[: len(own) == 1]
    reached = {name for each in syntax.reachable(syntax.statements(code), roots) for name in each.binds}
    known = {getattr(node, "name", "") for node in ast.walk(syntax.parse(code))} | {*wanted.names}
    skipped = [name for name in list_headers(wanted.task) if name not in known and not wanted.exists(name)]
    if strength_of(wanted.tests) >= THOROUGH:
        return bool(words & {*skipped, *(own - reached)})
    has_class = any(isinstance(defined[name], ast.ClassDef) for name in own)
    return bool(skipped or own - reached or has_class or len({*roots, *(own & words)}) != 1)


def read_steps(code: str, task: str, names: Collection[str]) -> Plan | None:
    """A step for each of the `names`. None if they call each other in a circle."""
    found, defined = syntax.statements(code), list(list_definitions(code))
    steps = []
    for name in sorted(names, key=lambda name: defined.index(name) if name in defined else len(defined)):
        own = [each for each in found if name in each.binds or each.binds.isdisjoint(names)]
        used = {word for each in syntax.reachable(own, [name]) for word in each.reads}
        steps.append(PlanStep(name, "", tuple(sorted(used.intersection(names) - {name}))))
    try:
        return Plan(task, ordered(steps))
    except CycleError:
        return None

"""A run's table of requirements: the verdict of each one's tests on the code that was stored."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...engine.admission.admit import as_draft
from ...engine.generate.environment import StepEnvironment
from ...engine.verifier import standins
from ...registry.component import Check, Component, Doubt
from ...registry.source import syntax
from ...registry.suites.testfile import TestFile, aliased
from ..plans.due_tests import aliases
from ..plans.plan import Plan
from .requirement_tests import RequirementTests


def record_checks(
    env: StepEnvironment, plan: Plan, requirements: RequirementTests, made: Mapping[str, Component]
) -> None:
    """Gives each finished step its part of the table, and a doubt for each row that has not passed."""
    store, last = env.finder.store, plan.steps[-1]
    unbuilt = {step.name for step in plan.steps} - made.keys()
    rows: dict[str, dict[str, list[TestFile]]] = {}
    for number, (step, text) in requirements.listed.items():
        files = [file for file in requirements.tests[number] if file.needs.isdisjoint(unbuilt)]
        tested = [each for each in plan.steps if any(each.name in file.needs for file in files)]
        rows.setdefault((step or [last, *tested][-1]).name, {})[text] = files
    for name in rows.keys() & made.keys():
        component = store.get(made[name].id)
        earlier = {check.requirement: check for check in component.checks}
        due = {text: files for text, files in rows[name].items() if files or text not in earlier}
        if checks := _run_checks(env, component, due, made):
            doubts = {
                check: Doubt("open", f'No test has confirmed: "{check.requirement}"') for check in checks
            }
            table = tuple((earlier | {check.requirement: check for check in checks}).values())
            store.record_checks(component.id, table, [doubts[c] for c in checks if c.verdict != "passed"])
            store.settle(component.id, [doubts[check] for check in checks if check.verdict == "passed"])


def _run_checks(
    env: StepEnvironment,
    component: Component,
    rows: Mapping[str, Sequence[TestFile]],
    made: Mapping[str, Component],
) -> list[Check]:
    """A test counts only if it can fail: it does once the definition is hollow, or it watches an argument."""
    store = env.finder.store
    files = [(text, file) for text, files in rows.items() for file in files]
    by_name = {name: each for each in made.values() for name in each.names}
    suites = tuple(
        aliased(file, aliases(made)).suite(component, lambda name: by_name.get(name) or store.find(name))
        for _, file in files
    )

    def list_failing(source: str) -> set[int]:
        subject = replace(as_draft(component, {}), source_code=source, suites=suites)
        cases = env.verifier.run(store.closure([subject], tests=True), [subject]).cases if suites else ()
        return {case.suite for case in cases if not case.passed}

    source = component.source_code
    failing = list_failing(source)
    hollow = standins.hollow(source, syntax.parse(source), component.names)
    noticing = list_failing(hollow)
    if len(noticing) < len(files):
        # None is a right answer to some calls.
        noticing |= list_failing(hollow.replace("return None", "return object()"))
    checks = []
    for text in rows:
        own = [(at, file) for at, (other, file) in enumerate(files) if other == text]
        failed = [file for at, file in own if at in failing]
        counting = [f for at, f in own if at not in failing and (at in noticing or _watches(f, component))]
        verdict = "passed" if counting else "failed" if failed else "unchecked"
        checks.append(
            Check(text, tuple(test for file in (counting or failed)[:1] for test in file.tests), verdict)
        )
    return checks


def _watches(file: TestFile, component: Component) -> bool:
    """Whether it asserts on a variable that it has handed to the component, as "changes nothing" needs."""
    nodes = list(ast.walk(syntax.parse(file.code)))
    calls = (
        node for node in nodes if isinstance(node, ast.Call) and syntax.called_name(node) == component.name
    )
    handed = {each.id for call in calls for each in call.args if isinstance(each, ast.Name)}
    claims = [
        node.test.left
        for node in nodes
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare)
    ]
    return any(
        handed & (read := syntax.reads(ast.Expr(claim))) and component.name not in read for claim in claims
    )

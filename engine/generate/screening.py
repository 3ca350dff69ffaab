"""What can be said against a candidate apart from its own tests."""

import ast
import shlex
from dataclasses import replace

from ...registry.component import DRAFT, Component
from ...registry.errors import Advice
from ...registry.source import syntax
from ...registry.source.rewrite import fingerprint
from ...registry.source.signatures import definition, stub
from ...registry.versions import number
from ..admission.old_tests import carry
from ..templates.text import render_template
from .candidates import Candidate
from .carry_over import lost_methods
from .environment import StepEnvironment
from .memorised import is_memorised
from .scope import Scope
from .spec import StepSpec
from .written import find_ignored_header


def screen(candidate: Candidate, env: StepEnvironment, spec: StepSpec, scope: Scope) -> None:
    """Gives the candidate its refusal or its flaw, if it has one."""
    draft = candidate.draft
    node = definition(draft.source_code, draft.name)
    if spec.goal and isinstance(node, syntax.Function) and (header := find_ignored_header(spec.goal, node)):
        candidate.flaw = render_template("step.wrong_signature", signature=header)
    if is_memorised(draft, [file.code for file in spec.tests], spec.task):
        candidate.refusal = render_template("step.memorised")
        candidate.hint = "If those are all the cases that there are, list them in the task."
        candidate.advice = (Advice("say_more"),)
    elif spec.current and is_unchanged(draft, spec.current) and not _has_moved(draft, spec.current, spec):
        candidate.refusal, candidate.unchanged = render_template("step.unchanged"), True
        candidate.hint = "Nothing changed. Give an --example that the stored code fails."
        candidate.advice = (Advice("give_tests"),)
    elif spec.current:
        candidate.edits = len({*spec.current.source_code.split("\n")} ^ {*draft.source_code.split("\n")})
        _run_old_tests(candidate, env, spec.current, scope, proposes=spec.proposes)
        lost = [
            name
            for name in lost_methods(spec.current.source_code, draft.source_code)
            if name not in spec.task
        ]
        if lost and not candidate.flaw:
            candidate.flaw = render_template("step.lost_method", name=lost[0])
    if spec.serves and not candidate.refusal:
        closure = env.finder.store.closure([draft, *spec.serves], tests=True)
        candidate.refusal = env.verifier.run(closure, spec.serves).report


def is_unchanged(draft: Component, old: Component) -> bool:
    """A docstring that the model left out is no change, as the stored one is kept."""
    if old.yanked or fingerprint(draft) != fingerprint(old) or _interface(draft) != _interface(old):
        return False
    before, now = _origins(old), _origins(draft)
    same_imports = all(before[name] == now[name] for name in before.keys() & now.keys())
    return same_imports and _docstrings(draft) <= _docstrings(old)


def _has_moved(draft: Component, old: Component, spec: StepSpec) -> bool:
    """A change re-pins within a major as a matter of course, so only another major counts there."""
    if not spec.proposes:
        return draft.pins != old.pins
    majors = {pin.name: number(pin.version).major for pin in old.pins}
    stored = [pin for pin in draft.pins if pin.version != DRAFT and pin.name in majors]
    return any(number(pin.version).major != majors[pin.name] for pin in stored)


def _interface(component: Component) -> str:
    return stub(replace(component, description=""))


def _origins(component: Component) -> dict[str, tuple[str | None, str]]:
    """Where each imported name comes from."""
    imports = [node for node in syntax.parse(component.source_code).body if isinstance(node, syntax.Import)]
    return {
        alias.asname or alias.name: (node.module if isinstance(node, ast.ImportFrom) else None, alias.name)
        for node in imports
        for alias in node.names
    }


def _docstrings(component: Component) -> set[str]:
    nodes = ast.walk(syntax.parse(component.source_code))
    return {ast.get_docstring(node) or "" for node in nodes if isinstance(node, syntax.Definition)} - {""}


def _run_old_tests(
    candidate: Candidate, env: StepEnvironment, old: Component, scope: Scope, *, proposes: bool
) -> None:
    if old.yanked:
        return
    carried = carry(env.verifier, scope.closure, old, replace(candidate.draft, suites=()), env.retire)
    if carried.refusing:
        tests = dict(carried.refusing)
        report = render_template("step.old_user_tests", report="\n".join([*tests.values()][:3]))
        candidate.refusal, candidate.flaw = ("", report) if proposes else (report, "")
        candidate.conflicts = len(tests)
        flags = " ".join(f"--retire {shlex.quote(test)}" for test in tests)
        candidate.hint = f"If the change is meant, pass {flags}"
        candidate.advice = (Advice("retire", tuple(tests)),)
    elif carried.outdated:
        report = "\n".join(report for _, report in carried.outdated[:3])
        candidate.flaw = render_template("step.old_tests", report=report)

"""What can be said against a candidate apart from its own tests."""

import ast
import shlex
from dataclasses import replace

from ...registry.component import Component
from ...registry.errors import Advice
from ...registry.source import syntax
from ...registry.source.rewrite import fingerprint
from ..admission.old_tests import carry
from ..templates.text import render_template
from .candidates import Candidate
from .carry_over import lost_methods
from .environment import StepEnvironment
from .memorised import is_memorised
from .scope import Scope
from .spec import StepSpec


def screen(candidate: Candidate, env: StepEnvironment, spec: StepSpec, scope: Scope) -> None:
    """Gives the candidate its refusal or its flaw, if it has one."""
    draft = candidate.draft
    called = {name for pin in draft.pins for name in pin.names}
    if uncalled := [name for name in spec.must_call if name not in called]:
        candidate.flaw = render_template("step.uncalled", name=draft.name, other=uncalled[0])
    if is_memorised(draft, [file.code for file in spec.tests], spec.task):
        candidate.refusal = render_template("step.memorised")
        candidate.hint = "If those are all the cases that there are, list them in the task."
        candidate.advice = (Advice("say_more"),)
    elif (
        spec.current
        and is_unchanged(draft, spec.current)
        and (spec.proposes or draft.pins == spec.current.pins)
    ):
        candidate.refusal, candidate.unchanged = render_template("step.unchanged"), True
        candidate.hint = "Nothing changed. Give an --example that the stored code fails."
        candidate.advice = (Advice("give_tests"),)
    elif spec.current:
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
    same_code = (fingerprint(draft), draft.signature) == (fingerprint(old), old.signature)
    return same_code and not old.yanked and _docstrings(draft) <= _docstrings(old)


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

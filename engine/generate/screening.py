"""Why a candidate must not be stored, or should give way to a better one, whatever its own tests say."""

from ...registry.errors import Advice
from ...registry.source.rewrite import fingerprint
from ...registry.source.signatures import definition
from ...registry.source.syntax import Function
from ..templates.text import render_template
from .candidates import Candidate
from .environment import StepEnvironment
from .memorised import is_memorised
from .spec import StepSpec
from .written import find_ignored_header


def screen(candidate: Candidate, env: StepEnvironment, spec: StepSpec) -> None:
    """Gives the candidate its refusal or its flaw, if it has one."""
    draft, old = candidate.draft, spec.current
    node = definition(draft.source_code, draft.name)
    if spec.goal and isinstance(node, Function) and (header := find_ignored_header(spec.goal, node)):
        candidate.flaw = render_template("step.wrong_signature", signature=header)
    if is_memorised(draft, [file.code for file in spec.tests], f"{spec.goal}\n{spec.task}"):
        candidate.refusal = render_template("step.memorised")
        candidate.hint = "If those are all the cases that there are, list them in the task."
        candidate.advice = (Advice("say_more"),)
    elif old and (fingerprint(draft), draft.signature, draft.pins) == (
        fingerprint(old),
        old.signature,
        old.pins,
    ):
        candidate.refusal = render_template("step.unchanged")
    elif spec.serves:
        closure = env.finder.store.closure([draft, *spec.serves], tests=True)
        candidate.refusal = env.verifier.run(closure, spec.serves).report

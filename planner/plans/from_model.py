"""Asks the model for a plan, and sends its faults back."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...engine.events import Notice
from ...engine.generate.prompt import object_schema, test_excerpts
from ...engine.models import Prompt, Reply
from ...engine.models.client import ModelClient
from ...engine.models.protocol import Messages, size
from ...engine.replies.reading import UnusableReplyError, read_json
from ...engine.retrieval.finder import Finder
from ...engine.templates.text import render_template, template
from .from_reply import Design, Wanted, read_design
from .plan import MAX_STEPS
from .quotes import list_unquoted, split_quotes

_ATTEMPTS = 3
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_STEP = {"signature": _TEXT, "requirements": _TEXTS, "description": _TEXT, "dependencies": _TEXTS}
_PLAN = {"module": _TEXT, "subject": _TEXT, "packages": _TEXTS, "changes": _TEXT}
_STEPS = {
    "type": "array",
    "maxItems": MAX_STEPS,
    "items": {"type": "object", "properties": _STEP | {"name": _TEXT}},
}
_ACCEPTED = {"type": "object", "properties": _PLAN | {"steps": _STEPS}, "required": ["steps"]}
"""A reply may leave out what it has nothing to say about."""


def make_schema(*code_fields: str, step: Mapping[str, Any] = _STEP) -> dict[str, Any]:
    """The schema that is sent. The `code_fields` follow the plan."""
    steps = {"type": "array", "minItems": 1, "items": object_schema(step)}
    return object_schema(_PLAN | {"steps": steps} | dict.fromkeys(code_fields, _TEXT))


def ask_for_design(
    finder: Finder,
    client: ModelClient,
    wanted: Wanted,
    first: tuple[Prompt, Reply] | None = None,
    tried: int = 0,
) -> Design:
    """The design that covers most of the task. `first` is a request that has been answered already.

    So many plans were `tried` for the same request before, and are not drawn again.
    """
    designs: list[Design] = []
    correction: Messages = ()
    for attempt in range(1, _ATTEMPTS + 1):
        if first and attempt == 1:
            prompt, reply = first
        else:
            prompt = _make_prompt(finder, client, wanted, correction, attempt)
            prompt = replace(prompt, seed=tried + attempt, temperature=0.7 if tried + attempt > 1 else 0.0)
            reply = client.ask(prompt, "plan", attempt)
        try:
            design = read_design(read_json(reply, _ACCEPTED), wanted)
        except UnusableReplyError as error:
            design = Design(None, (str(error),))
        if design.plan and client.connect().profile.terse:
            # A slip is not worth a whole plan from a slow model, which would make others.
            design, told = replace(design, plan=split_quotes(design.plan)), design.faults
        else:
            told = design.faults + design.slips
        report = "\n".join(dict.fromkeys(told))
        client.report("plan", attempt, prompt, reply, not report, report)
        if not report or design.packages or design.changes:
            return design
        designs.append(design)
        if sum(each.plan is not None for each in designs) > 1:
            break
        refused = (("assistant", reply.text),) if reply.ending == "stop" else ()
        correction = (*refused, ("user", render_template("plan.mend", report=report)))
        if not client.connect().profile.repair_turns:
            # Shown its plan, a weak model copies it.
            correction = (("user", render_template("plan.avoid", report=report)),)
    usable = [
        (len(list_unquoted(d.plan)), len(d.faults), len(d.slips), -at)
        for at, d in enumerate(designs)
        if d.plan
    ]
    return designs[-min(usable)[-1]] if usable else designs[-1]


def _make_prompt(
    finder: Finder, client: ModelClient, wanted: Wanted, correction: Messages, attempt: int
) -> Prompt:
    related = [*finder.mentioned(wanted.task), *finder.related(wanted.task, 8)]
    shown = list({component.name: component for component in related}.values())
    model = client.connect()
    opening: Messages = (("system", render_template("plan.system")),)
    names = [step.name for step in wanted.drafted]
    fields = {"name": {"enum": names}, "requirements": _TEXTS} if names else _STEP
    if model.profile.terse:
        example = template("plan")["drafted" if names else "designed"]
        system = render_template("plan.system_terse", steps=example["steps"])
        opening = (("system", system), ("user", example["task"]), ("assistant", json.dumps(example["reply"])))
    excerpts = [line for file in wanted.tests for line in test_excerpts(file.code, wanted.task)][:20]
    while True:
        existing = "; ".join(component.signature for component in shown)
        sections = [
            render_template("plan.existing", components=existing) if shown else "",
            wanted.task,
            render_template("step.must_pass", tests="\n".join(excerpts)) if excerpts and not names else "",
            render_template("plan.names", names=", ".join(names)) if names else "",
        ]
        turns = correction if correction[1:] else ()
        sections += [text for _, text in correction if not turns]
        messages = (*opening, ("user", "\n\n".join(filter(None, sections))), *turns)
        room = min(model.context - size(messages), model.profile.room * attempt)
        if room >= 256 or not (shown or excerpts):
            return Prompt(messages, make_schema(step=fields), max(room, 256))
        if shown:
            client.listener(
                Notice(f"The model's context has no room to show the planner {shown.pop().name}.")
            )
        else:
            excerpts.pop()

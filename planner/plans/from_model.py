"""Asks the model to design a module."""

import json
from typing import Any

from ...engine.events import Notice
from ...engine.generate.prompt import test_excerpts
from ...engine.models import Prompt
from ...engine.models.client import ModelClient
from ...engine.models.protocol import Messages, size
from ...engine.replies.reading import UnusableReplyError, read_json
from ...engine.retrieval.finder import Finder
from ...engine.templates.text import render_template, template
from ...registry.component import Component
from .design import Design, Wanted, design
from .plan import STEP_SCHEMA, CycleError, PlanStep

ATTEMPTS = 3
_MOST_STEPS = 30
_ACCEPTED = {
    "type": "object",
    "properties": {
        "steps": {
            "type": "array",
            "maxItems": 50,
            "items": {
                "type": "object",
                "properties": STEP_SCHEMA["properties"] | {"description": {"type": "string"}},
            },
        }
    },
    "required": ["steps"],
}


def ask_for_steps(finder: Finder, client: ModelClient, wanted: Wanted) -> tuple[PlanStep, ...]:
    """The model's design, mended where that needs no model. Without a usable one, what the user named."""
    related = [*finder.mentioned(wanted.task), *finder.related(wanted.task, 8)]
    shown = list({component.name: component for component in related}.values())
    stored = [name for component in shown for name in component.names]
    best, correction = Design(()), ()
    for attempt in range(1, ATTEMPTS + 1):
        prompt = _prompt(client, wanted, shown, correction, attempt)
        reply = client.ask(prompt, "plan", attempt)
        had_one, found = bool(best.steps), Design(())
        try:
            found = design(read_json(reply, _ACCEPTED)["steps"], wanted, stored)
            if found.steps and (not had_one or len(found.faults) < len(best.faults)):
                best = found
            report = " ".join(found.faults) if found.steps else render_template("plan.empty")
        except UnusableReplyError as error:
            report = str(error)
        except CycleError as error:
            report = render_template("plan.cycle", names=error.names)
        client.report("plan", attempt, prompt, reply, not report, report)
        # A clause that seems to have no step may only be worded otherwise, so that is worth one more try.
        if not report or (had_one and found.steps):
            break
        if had_one:
            continue  # This reply held no design, so the faults of the earlier one are still to be answered.
        refused = (("assistant", reply.text),) if reply.ending == "stop" else ()
        correction = (*refused, ("user", render_template("plan.mend", report=report)))
    return best.steps or design([], wanted, stored).steps


def _prompt(
    client: ModelClient, wanted: Wanted, shown: list[Component], correction: Messages, attempt: int
) -> Prompt:
    model = client.connect()
    # A weak model would only say again, and worse, what a task that spells out its interface has said.
    spelt_out = model.profile.terse and bool(wanted.signatures)
    fields = ["signature", "dependencies"] if spelt_out else ["signature", "description", "dependencies"]
    example = template("plan")["spelt_out" if spelt_out else "loose"]
    parts = {key: "" if spelt_out else template("plan")[key] for key in ("description", "data_first")}
    system = render_template("plan.system", **parts)
    excerpts = [line for file in wanted.tests for line in test_excerpts(file.code, wanted.task)][:20]
    while True:
        existing = "; ".join(component.signature for component in shown)
        sections = [
            render_template("plan.existing", components=existing) if shown else "",
            wanted.task,
            render_template("step.must_pass", tests="\n".join(excerpts)) if excerpts else "",
        ]
        messages = (
            ("system", system),
            ("user", example["task"]),
            ("assistant", json.dumps({"steps": example["steps"]})),
            ("user", "\n\n".join(filter(None, sections))),
            *correction,
        )
        room = min(model.context - size(messages), model.profile.room * attempt)
        if room >= 256 or not (shown or excerpts):
            return Prompt(
                messages,
                _schema(fields),
                max(room, 256),
                (0.0, 0.2, 0.7)[attempt - 1],
                attempt,
            )
        if shown:
            client.listener(
                Notice(f"The model's context has no room to show the planner {shown.pop().name}.")
            )
        else:
            excerpts.pop()


def _schema(fields: list[str]) -> dict[str, Any]:
    properties: dict[str, Any] = {field: {"type": "string"} for field in fields}
    properties["dependencies"] = {"type": "array", "items": {"type": "string"}, "maxItems": _MOST_STEPS}
    step = {"type": "object", "properties": properties, "required": fields, "additionalProperties": False}
    steps = {"type": "array", "minItems": 1, "maxItems": _MOST_STEPS, "items": step}
    return {
        "type": "object",
        "properties": {"steps": steps},
        "required": ["steps"],
        "additionalProperties": False,
    }

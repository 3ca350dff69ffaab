"""Gets a plan from the model, and mends what it can without asking again."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from ...engine.events import Notice
from ...engine.models import Prompt
from ...engine.models.client import ModelClient
from ...engine.models.protocol import size
from ...engine.replies.reading import UnusableReplyError, read_json
from ...engine.retrieval.finder import Finder
from ...engine.templates.text import render_template, template
from ...registry.component import Component
from .plan import STEP_SCHEMA, CycleError, PlanStep, is_name, ordered

ATTEMPTS = 3
MOST_STEPS = 12

_SENT = {
    "type": "object",
    "properties": {
        "steps": {
            "type": "array",
            "minItems": 1,
            "maxItems": MOST_STEPS,
            "items": {
                "type": "object",
                "properties": {
                    "name": {"type": "string", "pattern": "^[A-Za-z][A-Za-z0-9_]*$"},
                    "description": {"type": "string"},
                    "dependencies": {"type": "array", "items": {"type": "string"}, "maxItems": MOST_STEPS},
                },
                "required": ["name", "description", "dependencies"],
                "additionalProperties": False,
            },
        }
    },
    "required": ["steps"],
    "additionalProperties": False,
}
_ACCEPTED = {
    "type": "object",
    "properties": {"steps": {"type": "array", "maxItems": 50, "items": STEP_SCHEMA}},
    "required": ["steps"],
}
_CHORE_NAME = (
    r"(?i)^(test_.*|((write|add|run|create)_?)?(unit_?)?"
    r"(tests?|testing|docs|documentation|readme|main|setup))$"
)
_CHORE_TEXT = (
    r"(?i)^(write|add|run|create|install|set up)\b.{0,12}\b(tests|documentation|readme|dependencies)\b"
)


def ask_for_steps(
    finder: Finder, client: ModelClient, task: str, names: Collection[str]
) -> tuple[PlanStep, ...]:
    """The model's steps for what is not stored yet, or none if it gives no usable plan."""
    shown = list({c.name: c for c in [*finder.mentioned(task), *finder.related(task, 8)]}.values())
    report = ""
    for attempt in range(1, ATTEMPTS + 1):
        prompt = _prompt(client, task, names, shown, report, attempt)
        reply = client.ask(prompt, "plan", attempt)
        steps: tuple[PlanStep, ...] = ()
        try:
            steps, report = _mended(read_json(reply, _ACCEPTED)["steps"], names, shown), ""
        except UnusableReplyError as error:
            report = str(error)
        except CycleError as error:
            report = render_template("plan.cycle", names=error.names)
        client.report("plan", attempt, prompt, reply, not report, report)
        if steps:
            return steps
    return ()


def with_steps_for(names: Collection[str], steps: Sequence[PlanStep]) -> tuple[PlanStep, ...]:
    """Adds a step for each name that has none. Such a function may use any of the plan's types."""
    missing = sorted(set(names) - {step.name for step in steps})
    types = [name for name in missing if name[0].isupper()]
    known = (*(step.name for step in steps if step.name[0].isupper()), *types)
    added = [PlanStep(name, render_template("plan.type_step", name=name)) for name in types]
    added += [
        PlanStep(name, render_template("plan.function_step", name=name), known)
        for name in missing
        if name not in types
    ]
    return ordered([*steps, *added])


def _prompt(
    client: ModelClient, task: str, names: Collection[str], shown: list[Component], report: str, attempt: int
) -> Prompt:
    context = client.connect().context
    while True:
        sections = [
            render_template("plan.existing", components="; ".join(c.signature for c in shown))
            if shown
            else "",
            task,
            render_template("plan.names", names=", ".join(sorted(names))) if names else "",
            render_template("plan.mend", report=report) if report else "",
        ]
        messages = (
            ("system", render_template("plan.system")),
            ("user", render_template("plan.example_task")),
            ("assistant", json.dumps(template("plan")["example_reply"])),
            ("user", "\n\n".join(filter(None, sections))),
        )
        room = min(context - size(messages), 768 * attempt)
        if room >= 256 or not shown:
            return Prompt(messages, _SENT, max(room, 256), 0.0 if attempt == 1 else 0.7, attempt)
        client.listener(Notice(f"The model's context has no room to show the planner {shown.pop().name}."))


def _mended(
    raw: list[dict[str, Any]], names: Collection[str], shown: Sequence[Component]
) -> tuple[PlanStep, ...]:
    stored = [name for component in shown for name in component.names]
    spelled = {_bare(name): name for name in [*stored, *names]}

    def spelling(name: str) -> str:
        name = re.sub(r"\W+", "_", name.partition("(")[0].partition("@")[0].strip()).strip("_")
        return name if name in (*stored, *names) else spelled.setdefault(_bare(name), name)

    steps = []
    for item in raw:
        name, text = spelling(item["name"]), item["description"].strip()
        chore = (
            re.search(_CHORE_NAME, name) or re.search(_CHORE_TEXT, text) or name.lower().endswith("module")
        )
        if name in names or (is_name(name) and not chore):
            steps.append(PlanStep(name, text, tuple(item.get("dependencies", ()))))
    if not steps:
        raise UnusableReplyError(render_template("plan.empty"))
    known = [*(step.name for step in steps), *stored]
    for at, step in enumerate(steps):
        # A small model often describes a function of two types and lists neither.
        words = {_bare(word).removesuffix("s") for word in re.findall(r"\w+", step.description)}
        implied = [n for n in known if n[0].isupper() and _bare(n) in words and step.name[0].islower()]
        implied = [n for n in implied if not any(s.name == n and step.name in s.dependencies for s in steps)]
        needs = [name for name in map(spelling, step.dependencies) if name in known]
        steps[at] = replace(step, dependencies=(*needs, *implied))
    return ordered(steps)


def _bare(name: str) -> str:
    return name.replace("_", "").lower()

"""Plans a change to a module: which members change, and which are added. The others stay."""

import re
from collections.abc import Collection, Sequence

from ...engine.generate.prompt import test_excerpts
from ...engine.models import Prompt
from ...engine.models.client import ModelClient
from ...engine.models.protocol import size
from ...engine.replies.reading import UnusableReplyError, read_json
from ...engine.templates.text import render_template
from ...registry.component import Component
from ...registry.source.signatures import stub
from ...registry.suites.testfile import TestFile
from ..plans.plan import PlanStep, is_name

_ATTEMPTS = 3
_STEP = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "description": {"type": "string"}},
    "required": ["name", "description"],
}
_SCHEMA = {
    "type": "object",
    "properties": {"steps": {"type": "array", "minItems": 1, "maxItems": 30, "items": _STEP}},
    "required": ["steps"],
}


def ask_for_members(
    client: ModelClient, members: Sequence[Component], text: str, tests: Sequence[TestFile]
) -> tuple[PlanStep, ...]:
    """Empty if the model gives no usable answer."""
    model = client.connect()
    excerpts = [line for file in tests for line in test_excerpts(file.code, text)][:20]
    asked = [text, render_template("step.must_pass", tests="\n".join(excerpts)) if excerpts else ""]
    # The code itself says best where a change belongs, if there is room for it.
    for shown in ([member.source_code for member in members], list(map(stub, members))):
        request = "\n\n".join(filter(None, [render_template("change.module", code="\n".join(shown)), *asked]))
        messages = (("system", render_template("change.members")), ("user", request))
        if size(messages) < model.context // 2:
            break
    room = max(min(model.profile.room, model.context - size(messages)), 256)
    names = {name for member in members for name in member.names}
    for attempt in range(1, _ATTEMPTS + 1):
        prompt = Prompt(messages, _SCHEMA, room, 0.0 if attempt == 1 else 0.7, attempt)
        reply, steps = client.ask(prompt, "plan", attempt), {}
        try:
            for item in read_json(reply, _SCHEMA)["steps"]:
                name = _member_meant(item["name"], item["description"], names, steps)
                steps[name] = f"{steps.get(name, '')} {item['description']}".strip() or text
            steps = {name: words for name, words in steps.items() if is_name(name)}
            report = "" if steps else render_template("plan.empty")
        except UnusableReplyError as error:
            report = str(error)
        client.report("plan", attempt, prompt, reply, not report, report)
        if steps:
            return tuple(PlanStep(name, words) for name, words in steps.items())
    return ()


def _member_meant(given: str, words: str, members: set[str], planned: Collection[str]) -> str:
    """A method belongs to its class. A name that is merely repeated gives way to the one in the words."""
    name, is_method, _ = given.partition("(")[0].strip().partition(".")
    named = members.intersection(re.findall(r"\w+", words))
    return named.pop() if name in planned and not is_method and len(named) == 1 else name

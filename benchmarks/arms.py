"""The ways of getting code from a model that the product is compared with. Each gives code, or None."""

import json
import re

from cached import CachedModel
from tasks import Task, bare, passes, run_tests

from toolcrib.engine.generate.prompt import reply_schema
from toolcrib.engine.models import Prompt
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.component import Component, Suite

_OPENING = (
    ("system", "You are an expert Python programmer. Answer with one fenced code block, with no docstring."),
    ("user", "Create a function that gives the initials of a full name."),
    (
        "assistant",
        '```python\ndef initials(full_name: str) -> str:\n    result = ""\n'
        "    for word in full_name.split():\n        result += word[0].upper()\n    return result\n```",
    ),
)
_FIELDS = ("name", "kind", "signature", "description", "source_code", "test_code", "dependencies")
_PRELUDE = "from typing import *\n"


def plain(task: Task, model: CachedModel, verifier: Verifier, budget: int) -> str | None:
    """One prompt, and nothing is checked."""
    return _draw(task, model, 1)


def draws(task: Task, model: CachedModel, verifier: Verifier, budget: int) -> str | None:
    """The first fresh draw that passes the user's examples, until `budget` tokens are written."""
    while model.cost["tokens_out"] < budget and len(model.replies) < 100:
        code = _draw(task, model, len(model.replies) + 1)
        if not task.examples or passes(verifier, bare(task.name, code), task.name, task.examples)[0]:
            return code
    return None


def obvious(task: Task, model: CachedModel, verifier: Verifier, budget: int) -> str | None:
    """Seven JSON fields, accepted by the model's own tests, with the error pasted into the chat once."""
    system = f"Write a Python component with pytest tests. Answer with JSON: {', '.join(_FIELDS)}."
    messages = (("system", system), ("user", _asked(task)))
    for _ in range(2):
        reply = model.complete(Prompt(messages, reply_schema(_FIELDS), 512))
        try:
            fields = json.loads(reply.text)
        except ValueError:
            report = "The answer is not whole JSON."
        else:
            code, tests = _PRELUDE + fields["source_code"], fields["test_code"]
            ending = "" if "def test" in tests else "\ndef test_asserts_above(): pass\n"
            suite = Suite(f"from .. import {task.name}\n{tests}\n{ending}", "user")
            subject = Component(task.name, "function", "", "", code, (task.name,), suites=(suite,))
            passed, report = run_tests(verifier, [subject])
            if passed:
                return code
        messages += (("assistant", reply.text), ("user", f"The tests failed:\n{report}\nFix it."))
    return None


def _draw(task: Task, model: CachedModel, number: int) -> str:
    prompt = Prompt((*_OPENING, ("user", _asked(task))), None, 512, 0.7 if number > 1 else 0.0, number)
    text = model.complete(prompt).text
    fenced = re.search(r"```\w*\n(.*?)(?:```|\Z)", text, re.DOTALL)
    return _PRELUDE + (fenced[1] if fenced else text)


def _asked(task: Task) -> str:
    return task.text if task.name + "(" in task.text else f"{task.text}\nIt must pass:\n{task.examples}"

"""The ways of getting code from a model that the product is compared with. Each gives a closure."""

import json
import re

import httpx
from harness import Trial
from tasks import bare, passes

from toolcrib.engine.config.settings import Settings
from toolcrib.planner import Component

_OPENING = (
    ("system", "You are an expert Python programmer. Answer with one fenced code block, with no docstring."),
    ("user", "Create a function that gives the initials of a full name."),
    (
        "assistant",
        '```python\ndef initials(full_name: str) -> str:\n    result = ""\n'
        "    for word in full_name.split():\n        result += word[0].upper()\n    return result\n```",
    ),
)
_PRELUDE = "from typing import *\n"
_MOST_DRAWS = 100


def plain(trial: Trial, host: str, room: int = 512) -> list[Component]:
    """One prompt, and nothing is checked."""
    return _draw(trial, host, 1, room)[0]


def draws(trial: Trial, host: str, budget: int) -> list[Component]:
    """The first fresh draw that passes the user's examples. None is begun after `budget` tokens."""
    task = trial.task
    for number in range(1, _MOST_DRAWS + 1):
        closure, tokens = _draw(trial, host, number, 512)
        if not task.examples or passes(trial.verifier, closure, task.name, task.examples)[0]:
            return closure
        budget -= tokens
        if budget <= 0:
            break
    return []


def _draw(trial: Trial, host: str, number: int, room: int) -> tuple[list[Component], int]:
    task = trial.task
    shows_a_call = task.name and f"{task.name}(" in task.text
    asked = task.text if shows_a_call or not task.examples else f"{task.text}\nIt must pass:\n{task.examples}"
    request = {
        "model": trial.options.model,
        "messages": [{"role": role, "content": text} for role, text in (*_OPENING, ("user", asked))],
        "options": {
            "num_ctx": Settings.context,
            "num_predict": room,
            "temperature": 0.7 if number > 1 else 0.0,
            "seed": number,
            "repeat_penalty": 1.0,
        },
    }
    response = httpx.post(f"{host}/api/chat", json=request, timeout=None, trust_env=False).raise_for_status()
    lines = [json.loads(line) for line in response.content.splitlines()]
    if not lines or not lines[-1].get("done"):
        raise SystemExit(f"The model's reply to {task.id} broke off: {lines[-1:]}. Run again to resume.")
    text = "".join(line["message"]["content"] for line in lines)
    fenced = re.search(r"```\w*\n(.*?)(?:```|\Z)", text, re.DOTALL)
    return bare(_PRELUDE + (fenced[1] if fenced else text)), lines[-1]["eval_count"]

"""The simple way, which the product is compared with: fresh draws from one prompt. It gives a closure."""

import contextlib
import json
import re
from typing import Any

import httpx
from harness import Trial
from loopback import Json, serve
from proxy import Proxy
from tasks import bare

from toolcrib.planner import Component, SurroundingsError

_PRELUDE = "from typing import *\n"
_MOST_DRAWS = 100


def draws(trial: Trial, host: str, most: int = _MOST_DRAWS, **given: Any) -> list[Component]:
    """The first draw that passes the user's tests, until the host refuses. With `most` 1, nothing is checked.

    The prompt is the one that the product gives a weak model for a task that is not split.
    """
    request = _overhear_first_request(trial, given)
    for seed in range(1, most + 1):
        options = request["options"] | {"temperature": 0.8 if seed > 1 else 0.0, "seed": seed}
        if (code := ask(host, request | {"options": options})) is None:
            break
        if most == 1 or trial.passes(bare(code), trial.task.examples)[0]:
            return bare(code)
    return []


def ask(host: str, request: Json) -> str | None:
    """The code in the reply, or None once the budget is spent."""
    response = httpx.post(f"{host}/api/chat", json=request, timeout=None, trust_env=False)
    if response.is_error:
        return None
    lines = [json.loads(line) for line in response.content.splitlines()]
    if not lines or not lines[-1].get("done"):
        raise SystemExit(f"The model's reply broke off: {lines[-1:]}. Run again to resume.")
    text = "".join(line["message"]["content"] for line in lines)
    with contextlib.suppress(ValueError):
        return _PRELUDE + json.loads(text, strict=False)["source_code"]
    fenced = re.search(r"```\w*\n(.*?)(?:```|\Z)", text, re.DOTALL)
    return _PRELUDE + (fenced[1] if fenced else text)


def vary(trial: Trial, host: str, **given: Any) -> list[Component]:
    """The first draw, unchecked, with one part of a weak model's prompt switched off."""
    request = _overhear_first_request(trial, given)
    system, task, answer, asked = request["messages"]
    if trial.arm == "no-example":
        request["messages"] = [system, asked]
    else:
        system["content"] = system["content"].replace("fenced code block", 'JSON object, with "source_code"')
        answer["content"] = json.dumps({"source_code": answer["content"][len("```python\n") : -len("\n```")]})
        fields = {"properties": {"source_code": {"type": "string"}}, "required": ["source_code"]}
        request |= {"messages": [system, task, answer, asked], "format": {"type": "object", **fields}}
    return bare(ask(host, request) or "")


def _overhear_first_request(trial: Trial, given: Json) -> Json:
    proxy = Proxy(trial.options.host, trial.options.cache, budget=0)
    with serve(proxy.answer) as host, trial.crib(host) as crib, contextlib.suppress(SurroundingsError):
        crib.build(trial.task.text, plan=False, **given)
    return proxy.refused[0]

"""Finds results that contradict a docstring. Code compares its `>>>` examples; a model reads its prose."""

import ast
import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...registry.source import syntax
from ..generate.budget import Spending
from ..models import Prompt
from ..models.client import ModelClient
from ..models.protocol import estimate_tokens
from ..replies.reading import UnusableReplyError, read_json
from ..templates.text import render_template
from ..verifier.confined.checks import VALUE
from .recordings import Recording
from .subjects import Subject

_CONTRADICTION = {
    "type": "object",
    "properties": {"quote": {"type": "string"}, "result": {"type": "integer"}},
    "required": ["quote", "result"],
    "additionalProperties": False,
}
_SCHEMA = {
    "type": "object",
    "properties": {"contradictions": {"type": "array", "items": _CONTRADICTION}},
    "required": ["contradictions"],
    "additionalProperties": False,
}


def contradicts_example(recording: Recording) -> bool:
    claim, got = recording.script.claim, read_value(recording.steps[-1].checks.get(VALUE, ""))
    return bool(got) and (claim.startswith("Traceback") or read_value(claim) not in ([], got))


def read_value(source: str) -> list[object]:
    """A list of the literal's value, with its floats rounded. Empty if it is no literal."""
    with contextlib.suppress(SyntaxError, ValueError, TypeError):
        tree = syntax.parse_expression(re.sub(r"pytest\.approx(?=\()", "", source))
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, float):
                node.value = float(f"{node.value:.6g}")
        return [ast.literal_eval(tree)]
    return []


def find_contradictions(
    client: ModelClient, spending: Spending, subjects: Mapping[str, Subject], chosen: Sequence[Recording]
) -> Iterator[tuple[Recording, str]]:
    """Each recording as far as the step that is ruled out, with the docstring's words.

    The model must quote those, and they must be there. A weak model is not asked: it would only guess.
    """
    results: list[Recording] = []
    sections = [
        _write_section(subjects[name], [each for each in chosen if each.name == name], results)
        for name in dict.fromkeys(each.name for each in chosen if subjects[each.name].docstrings)
    ]
    if not sections or (model := client.connect()).profile.terse:
        return
    for attempt, listing in enumerate(_pack(sections, model.context // 2), 1):
        spending.allow(1)
        if spending.is_over():
            return
        messages = (("user", render_template("tests.docstrings", listing=listing)),)
        prompt = Prompt(messages, _SCHEMA, min(model.profile.room, model.context // 4))
        reply = client.ask(prompt, "docstrings", attempt)
        spending.charge(reply.tokens_out, confirming=False)
        try:
            claims, problem = read_json(reply, _SCHEMA)["contradictions"], ""
        except UnusableReplyError as error:
            claims, problem = [], str(error)
        client.report("docstrings", attempt, prompt, reply, not problem, problem)
        for claim in (each for each in claims if 0 < each["result"] <= len(results)):
            recording, quote = results[int(claim["result"]) - 1], " ".join(claim["quote"].split())
            texts = subjects[recording.name].docstrings.values()
            if " " in quote and any(quote in " ".join(text.split()) for text in texts):
                yield recording, quote


def _write_section(subject: Subject, recordings: Sequence[Recording], results: list[Recording]) -> str:
    """Adds each step that checks something to `results`, and numbers it by its place there."""
    lines = [f'{head}\n"""{text}"""' for head, text in subject.docstrings.items()]
    for recording in recordings:
        for at, step in enumerate(recording.steps, 1):
            if step.checks:
                results.append(replace(recording, steps=recording.steps[:at]))
                lines.append(f"{len(results)}. {results[-1].call} {step.describe()}")
    return "\n".join(lines)


def _pack(sections: Sequence[str], tokens: int) -> list[str]:
    """As few listings as hold the sections. One that is too long by itself is left out."""
    listings: list[str] = []
    for section in (each for each in sections if estimate_tokens(each) <= tokens):
        if listings and estimate_tokens(listings[-1] + section) <= tokens:
            listings[-1] += f"\n\n{section}"
        else:
            listings.append(section)
    return listings

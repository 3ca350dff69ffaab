"""Shares a task's own words among the steps of its plan."""

import re
from collections.abc import Sequence

from ...engine.retrieval.finder import keywords
from ...registry.search.words import terms
from .plan import PlanStep

_TITLE = re.compile(
    r"(?i)^[^.:;]*\b(?:module|library|package|toolkit|helpers|utilities)\b"
    r"[^.:;]*?(?=[.:;]|$|,? (?:where|with|in which|that)\b)[.:;,]?\s*"
)
_SENTENCE_END = re.compile(r"(?<=[^\s.]{2}[.!?])\s+|(?<=\s\w\.)\s+|\n\s*(?:[-*]|\d+\.)\s+|\n\s*\n")
_TYPE_WORDS = re.compile(r"(?i)\b(?:types?|class(?:es)?|records?|enums?|exceptions?|errors?)\b")


def clauses(task: str, steps: Sequence[PlanStep]) -> list[str]:
    """The sentences after the title. One that lists parts is cut into those parts."""
    prose = re.sub(r"(?ms)^\s*>>>.*?(?:\n\s*\n|\Z)", "\n\n", task)
    title = _TITLE.match(prose)
    if title and any(_is_written(step.name, title[0]) for step in steps):
        title = None
    sentences = _SENTENCE_END.split(prose[title.end() :] if title else prose)
    names = "|".join(re.escape(step.name) for step in steps)
    found = []
    for number, sentence in enumerate(sentences):
        is_bare_list = (
            number == 0 and title and ":" in title[0] and not re.search(rf"\b(?:{names})\(", sentence)
        )
        part_begins = rf",\s+(?:and\s+)?(?=(?:{names})(?:\(| (?:with|has|is)\b))"
        found += re.split(
            r",\s*(?:and\s+)?|\s+and\s+(?=\S+$|an? )" if is_bare_list else part_begins, sentence
        )
    return [" ".join(clause.split()) for clause in found if clause.strip(" .")]


def owners(found: Sequence[str], steps: Sequence[PlanStep]) -> list[list[str]]:
    """The names of the steps that each clause is about. Empty where no step answers to it."""
    introduced: set[str] = set()
    result = []
    for clause in found:
        written = [step.name for step in steps if _is_written(step.name, clause)]
        opening = [name for name in written if re.match(rf"\W*(?:(?:The|An?) )?`?{name}\b", clause)]
        fresh = [name for name in written if name not in introduced]
        introduced.update(written)
        goes_on = result and re.match(r"(?i)(?:it|its|this|otherwise)\b", clause)
        own = (
            [*result[-1], *fresh] if goes_on else [*opening, *fresh] or written or _by_meaning(clause, steps)
        )
        result.append(list(dict.fromkeys(own)))
    return result


def _is_written(name: str, text: str) -> bool:
    """A plain word counts as a name only where it is written as code."""
    is_plain_word = name.islower() and "_" not in name
    return re.search(rf"`{name}\b|\b{name}\(" if is_plain_word else rf"\b{name}\b", text) is not None


def _by_meaning(clause: str, steps: Sequence[PlanStep]) -> list[str]:
    types = [step for step in steps if step.name[0].isupper()]
    about_types = bool(_TYPE_WORDS.search(clause) and types)
    rivals = types if about_types else steps
    by_name = {step.name: len({*terms(clause)} & {*terms(step.name)}) for step in rivals}
    by_words = {step.name: len(keywords(clause) & keywords(step.key)) for step in rivals}
    for shared in (by_name, by_words):
        if most := max(shared.values(), default=0):
            return [name for name, count in shared.items() if count == most]
    return [step.name for step in types] if about_types else []

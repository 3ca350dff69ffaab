"""Finds a plan's quotes in the task, and the words of the task that it leaves out."""

import re
import unicodedata
from dataclasses import replace

from .plan import Plan

_LEAST_LETTERS = 15
"""Fewer between two quotes only join them, as "and it also" does."""
_LONGEST = 300
_PUNCTUATION = " .,;:。、；，"


def find_quote(task: str, quote: str) -> re.Match[str] | None:
    """Case, spacing and punctuation may differ, and a word at either end. Signs such as `<` may not."""
    pieces = re.findall(r"\w+|[<>=+*/%#-]", unicodedata.normalize("NFC", quote))
    if not pieces or len(quote) > 2 * len(task):
        return None
    task = unicodedata.normalize("NFC", task)
    for kept in (pieces, *((pieces[1:], pieces[:-1]) if len(pieces) > 4 else ())):
        if found := re.search(r"[^\w<>=]*".join(map(re.escape, kept)), task, re.IGNORECASE):
            return found
    return None


def list_unquoted(plan: Plan) -> list[str]:
    """The stretches of the task that no requirement quotes. Doctests are tests already."""
    task = unicodedata.normalize("NFC", plan.task)
    quotes = [plan.subject, *(quote for step in plan.steps for quote in step.requirements)]
    spans = [found.span() for quote in quotes if (found := find_quote(task, quote))]
    spans += [found.span() for found in re.finditer(r"(?m)^ *>>>.*(\n.+)*", task)]
    gaps, covered = [], 0
    for start, end in [*sorted(spans), (len(task), 0)]:
        gaps.append(task[covered:start])
        covered = max(covered, end)
    names = "|".join(re.escape(step.name) for step in plan.steps)
    telling = [
        gap for gap in gaps if _count_letters(re.sub(rf"({names})(\(.*?\))?", "", gap)) >= _LEAST_LETTERS
    ]
    return [" ".join(gap.split()).strip(_PUNCTUATION)[:_LONGEST] for gap in telling]


def split_quotes(plan: Plan) -> Plan:
    """Cuts each quote at its punctuation, so that a model which quotes whole sentences tests each clause."""

    def split(quote: str) -> list[str]:
        clauses = [""]
        for piece in re.split(r"(?<=[,;.] )(?![^()]*\))|(?<=[、。；，])", quote):
            is_long = min(_count_letters(clauses[-1]), _count_letters(piece)) >= _LEAST_LETTERS
            clauses[-1:] = [clauses[-1], piece] if is_long else [clauses[-1] + piece]
        return [clause.rstrip(_PUNCTUATION) for clause in clauses]

    steps = (
        replace(s, requirements=tuple(c for quote in s.requirements for c in split(quote)))
        for s in plan.steps
    )
    return replace(plan, steps=tuple(steps))


def _count_letters(text: str) -> int:
    """A Chinese or Japanese character says about as much as three letters."""
    return sum(3 if unicodedata.east_asian_width(each) == "W" else 1 for each in text if each.isalnum())

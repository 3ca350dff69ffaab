"""Finds a plan's quotes in the task, and the words of the task that it leaves out."""

import re
import unicodedata
from dataclasses import replace

from .plan import Plan

_LEAST_LETTERS = 12
"""Fewer between two quotes only join them, as "and it also" does."""
_PUNCTUATION = " .,;:。、；，"
_SIGNS = "<>=+*/%#-"
_CLAUSE_END = re.compile(r"(?<=[,;.] )(?![^()]{0,80}\))|(?<=[、。；，])")


def find_quote(task: str, quote: str) -> re.Match[str] | None:
    """Case, spacing and punctuation may differ, and a word at either end. Signs such as `<` may not."""
    pieces = re.findall(rf"\w+|[{_SIGNS}]", unicodedata.normalize("NFC", quote))
    if not pieces or len(quote) > 2 * len(task):
        return None
    task = unicodedata.normalize("NFC", task)
    for kept in (pieces, *((pieces[1:], pieces[:-1]) if len(pieces) > 4 else ())):
        if found := re.search(rf"[^\w{_SIGNS}]*".join(map(re.escape, kept)) + r"(\(?\))*", task, re.I):
            return found
    return None


def list_unquoted(plan: Plan) -> list[str]:
    """The clauses of the task that no requirement quotes. Doctests are tests already."""
    task = unicodedata.normalize("NFC", plan.task)
    subject = _CLAUSE_END.split(plan.subject.partition(":")[0])[0]
    quotes = [subject, *(quote for step in plan.steps for quote in step.requirements)]
    spans = [found.span() for quote in quotes if (found := find_quote(task, quote))]
    spans += [found.span() for found in re.finditer(r"(?m)^ *>>>.*(\n *(>>>|\.\.\.).*)*(\n.+)?", task)]
    gaps, covered = [], 0
    for start, end in [*sorted(spans), (len(task), 0)]:
        gaps.append(" ".join(task[covered:start].split()))
        covered = max(covered, end)
    header = rf"(?:{'|'.join(re.escape(step.name) for step in plan.steps)})(?:\([^()]*\))?"
    # A gap tends to end with the name that the next quote is about.
    gaps = [re.sub(rf"(?<=[.;,:] ){header}\W*$", "", gap) for gap in gaps]
    clauses = (clause for gap in gaps for clause in _split(gap))
    return [each for each in clauses if _count_letters(re.sub(header, "", each)) >= _LEAST_LETTERS]


def split_quotes(plan: Plan) -> Plan:
    """Cuts each quote at its punctuation, so that a model which quotes whole sentences tests each clause."""
    steps = (
        replace(s, requirements=tuple(c for quote in s.requirements for c in _split(quote)))
        for s in plan.steps
    )
    return replace(plan, steps=tuple(steps))


def _split(text: str) -> list[str]:
    clauses = [""]
    for piece in _CLAUSE_END.split(text):
        is_long = min(_count_letters(clauses[-1][-200:]), _count_letters(piece)) > _LEAST_LETTERS + 2
        clauses[-1:] = [clauses[-1], piece] if is_long else [clauses[-1] + piece]
    return [clause.strip(_PUNCTUATION) for clause in clauses]


def _count_letters(text: str) -> int:
    """A Chinese or Japanese character says about as much as three letters."""
    return sum(3 if unicodedata.east_asian_width(each) == "W" else 1 for each in text if each.isalnum())

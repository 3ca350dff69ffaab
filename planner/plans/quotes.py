"""Finds a plan's quotes in the task, and the words of the task that it leaves out."""

import re
import unicodedata

from .plan import Plan

_LEAST_LETTERS = 15
"""Fewer between two quotes only join them, as "and it also" does."""
_LONGEST = 300


def find_quote(task: str, quote: str) -> re.Match[str] | None:
    """Case, spacing and punctuation may differ. Signs such as `<` and `-` may not."""
    pieces = re.findall(r"\w+|[<>=+*/%#-]", unicodedata.normalize("NFC", quote))
    if not pieces or len(quote) > 2 * len(task):
        return None
    pattern = r"[^\w<>=]*".join(map(re.escape, pieces))
    return re.search(pattern, unicodedata.normalize("NFC", task), re.IGNORECASE)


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
    return [" ".join(gap.split()).strip(" .,;:。、")[:_LONGEST] for gap in telling]


def _count_letters(text: str) -> int:
    """A Chinese or Japanese character says about as much as three letters."""
    return sum(3 if unicodedata.east_asian_width(each) == "W" else 1 for each in text if each.isalnum())

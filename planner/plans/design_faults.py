"""What can be seen to be wrong with a design before any code is written."""

import ast
import re
from collections.abc import Collection, Sequence

from ...engine.templates.text import render_template
from ...registry.source.abstract import read_header
from ...registry.source.stdlib import import_for
from ...registry.source.syntax import BUILTINS, Function, parameters, reads
from .plan import PlanStep

_CHANGES = re.compile(r"(?i)(?:transfer|move|update|change|modifie|store|remove|delete|insert|register)s\b")
_UNCHANGEABLE = {"str", "int", "float", "bool", "Decimal"}


def faults(steps: Sequence[PlanStep], unanswered: Sequence[str], undefined: Sequence[str]) -> tuple[str, ...]:
    """`unanswered` are the clauses of the task that have no step, and `undefined` such types."""
    return (
        *(render_template("plan.unanswered", clause=clause) for clause in unanswered),
        *(render_template("plan.undefined", name=name) for name in undefined),
        *(render_template("plan.powerless", name=step.name) for step in steps if _is_powerless(step)),
    )


def undefined_types(steps: Sequence[PlanStep], stored: Collection[str]) -> list[str]:
    headers = [header for step in steps if (header := read_header(step.signature))]
    unknown = set().union(*map(reads, headers)) - {*(step.name for step in steps), *stored, *BUILTINS}
    # One letter is a type variable.
    return sorted(name for name in unknown if name[0].isupper() and name[1:] and not import_for(name, ""))


def _is_powerless(step: PlanStep) -> bool:
    """Said to change something, yet it is given nothing that can change and gives no changed value back."""
    header = read_header(step.signature)
    if not isinstance(header, Function) or step.name[0].isupper() or not _CHANGES.match(step.description):
        return False
    given = {ast.unparse(each.annotation) if each.annotation else "" for each in parameters(header.args)}
    gives_it_back = header.returns is not None and ast.unparse(header.returns) in given
    about_files = re.search(r"(?i)\b(?:file|folder|director|path)", step.key)
    return given <= _UNCHANGEABLE and not gives_it_back and not about_files

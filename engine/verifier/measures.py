"""How thorough passing tests are. These figures go on record, and refuse nothing."""

import ast
from collections.abc import Iterable
from dataclasses import replace

from ...registry.component import Verification
from ...registry.source import syntax
from .confined.tracing import lacks_else, list_blocks
from .mutants import mutants
from .trial import Trial

_MOST_MUTANTS, _FEWEST_MUTANTS = 20, 4


def add_measures(record: Verification, trial: Trial) -> Verification:
    """With coverage, and the mutants tried and killed. Slow tests meet fewer."""
    statements = _list_own_statements(trial)
    if trial.lines is None:
        trial.trace(trial.conditions)
    coverage = None if trial.lines is None else share_run([(statements, trial.lines)])
    sources = mutants(trial.source, statements, trial.count_affordable_runs(_FEWEST_MUTANTS, _MOST_MUTANTS))
    killed = [bool(trial.find_failure(source, trial.suites, grace=0.03)) for _, source in sources]
    return replace(record, coverage=coverage, mutants=len(killed), mutants_killed=sum(killed))


def share_run(parts: Iterable[tuple[Iterable[ast.stmt], set[int]]]) -> float:
    """Takes top-level statements with the lines of their file that ran. Only what is in functions counts."""
    ran = [each.lineno in seen for statements, seen in parts for each in list_missed(statements, set())]
    return sum(ran) / len(ran) if ran else 1.0


def list_missed(statements: Iterable[ast.stmt], ran: set[int]) -> list[ast.stmt]:
    """The statements inside these that count for coverage, and did not run."""
    inner = (statement for _, block in list_blocks(statements) for statement in block)
    return [each for each in inner if _is_worth_counting(each) and each.lineno not in ran]


def list_goals(statements: Iterable[ast.stmt]) -> set[int]:
    """What a traced run's `lines` hold if it takes every line and branch of these statements."""
    counted = list_missed(statements, set())
    return {each.lineno for each in counted} | {-each.lineno for each in counted if lacks_else(each)}


def _list_own_statements(trial: Trial) -> list[ast.stmt]:
    """Those of the file that are the subject's or its helpers'."""
    own = trial.subject.source_code
    names = {name for each in syntax.statements(own, outlined=True) for name in each.binds}
    pairs = zip(trial.tree.body, syntax.statements(trial.source, outlined=True), strict=True)
    return [node for node, each in pairs if each.binds & names or each.text(trial.source) in own]


def _is_worth_counting(node: ast.stmt) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Global() | ast.Nonlocal() | ast.Try():
            return False
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return False
    return True

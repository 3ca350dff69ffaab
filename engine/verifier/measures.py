"""How thorough passing tests are. These figures go on record, and refuse nothing."""

import ast
from collections.abc import Iterable

from .confined.tracing import lacks_else, list_blocks
from .gates import Trial
from .mutants import mutants
from .suite_run import SuiteRunner

_MOST_MUTANTS, _FEWEST_MUTANTS = 20, 4


def coverage(trial: Trial) -> float | None:
    """It has a run of its own, so that the verdict is on code with no probes in it."""
    run = SuiteRunner(trial.payload, trial.suites, first_failure=True, trace=[trial.path]).run(trial.server)
    return None if run.failures else share_run([(trial.statements, run.lines.get(trial.path, set()))])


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


def mutation_score(trial: Trial) -> tuple[int, int]:
    """How many mutants were tried, and how many the tests killed. Slow tests meet fewer."""
    sources = mutants(trial.source, trial.statements, trial.affordable_runs(_FEWEST_MUTANTS, _MOST_MUTANTS))
    killed = [bool(trial.against(source, trial.suites, grace=0.03).failures) for _, source in sources]
    return len(killed), sum(killed)


def _is_worth_counting(node: ast.stmt) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Global() | ast.Nonlocal() | ast.Try():
            return False
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return False
    return True

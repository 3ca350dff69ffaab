"""How thorough passing tests are. These figures go on record, and refuse nothing."""

import ast
from collections.abc import Iterable

from ...registry.source.syntax import Function
from .gates import Trial
from .mutants import mutants
from .suite_run import SuiteRunner

_MOST_MUTANTS, _FEWEST_MUTANTS = 20, 4


def coverage(trial: Trial) -> float | None:
    """Tracing is slow, so it has a run of its own."""
    run = SuiteRunner(trial.payload, trial.suites, first_failure=True, trace=[trial.path]).run(trial.server)
    return None if run.failures else share_run([(trial.statements, run.lines.get(trial.path, set()))])


def share_run(parts: Iterable[tuple[Iterable[ast.stmt], set[int]]]) -> float:
    """Takes top-level statements with the lines of their file that ran. Only what is in functions counts."""
    ran = []
    for statements, seen in parts:
        functions = (node for top in statements for node in ast.walk(top) if isinstance(node, Function))
        inside = {node for each in functions for line in each.body for node in ast.walk(line)}
        spans = (_own_lines(node) for node in inside if isinstance(node, ast.stmt))
        ran += [not seen.isdisjoint(span) for span in spans if span]
    return sum(ran) / len(ran) if ran else 1.0


def mutation_score(trial: Trial) -> tuple[int, int]:
    """How many mutants were tried, and how many the tests killed. Slow tests meet fewer."""
    sources = mutants(trial.source, trial.statements, trial.affordable_runs(_FEWEST_MUTANTS, _MOST_MUTANTS))
    killed = [bool(trial.against(source, trial.suites, grace=0.03).failures) for source in sources]
    return len(killed), sum(killed)


def _own_lines(node: ast.stmt) -> range:
    """Empty for a statement that does nothing worth counting."""
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Global() | ast.Nonlocal() | ast.Try():
            return range(0)
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return range(0)
    body = getattr(node, "body", None)
    end = max(body[0].lineno - 1, node.lineno) if body else node.end_lineno or node.lineno
    return range(node.lineno, end + 1)

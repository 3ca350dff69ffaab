"""How thorough passing tests are. These figures go on record, and refuse nothing."""

import ast

from ...registry.source.syntax import outline
from .gates import Trial
from .mutants import mutants
from .suite_run import SuiteRunner

_MOST_MUTANTS, _FEWEST_MUTANTS = 20, 4


def coverage(trial: Trial) -> float | None:
    """The share of the subject's statements that ran. Tracing is slow, so it has a run of its own."""
    run = SuiteRunner(trial.payload, trial.suites, first_failure=True, trace=trial.path).run(trial.server)
    lines = run.found.get("lines")
    if not isinstance(lines, list):
        return None
    seen = {line for line in lines if isinstance(line, int)}
    spans = [_own_lines(node) for node in ast.walk(outline(trial.source)) if isinstance(node, ast.stmt)]
    ran = [not seen.isdisjoint(span) for span in spans if span]
    return sum(ran) / len(ran) if ran else 1.0


def mutation_score(trial: Trial) -> tuple[int, int]:
    """How many mutants were tried, and how many the tests killed. Slow tests meet fewer."""
    sources = mutants(trial.source, trial.tree, trial.affordable_runs(_FEWEST_MUTANTS, _MOST_MUTANTS))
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

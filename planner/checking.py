"""Checks an edit, of stored code or of a project's files. Nothing is stored, not even a run."""

from pathlib import Path

from ..engine.admission.selection import set_aside
from ..engine.results import Failure
from ..registry.source.syntax import one_per_line, parse_file
from ..registry.units.program import Program
from .change.edit import Edit
from .change.revise import operate
from .change.target import Target
from .plans.request import Request
from .projects.results import Impact
from .services import Services


def check_edit(services: Services, ref: str, source: str, tests: str) -> Impact | Failure:
    parse_file(source, "source")
    parse_file(tests, "tests")
    target = Target(services.store, services.verifier, Request("An edit", change=ref, words="An edit"))
    revised = operate(services.verifier, target.make_goal(), Edit(one_per_line(source), one_per_line(tests)))
    if isinstance(revised, Failure):
        return revised
    broken = tuple(Failure(each.test, each.report) for each in revised.outdated)
    return Impact(revised.effects.changes, revised.effects.comparisons, broken, revised.excused)


def run_tests(services: Services, path: Path) -> tuple[Failure, ...]:
    with services.open_project(path) as (project, verifier):
        snapshot = project.snapshot
        run = set_aside(snapshot, verifier.run_unit(Program({snapshot.unit: snapshot}), snapshot.unit))[0]
    return tuple({case.id: Failure(case.id, case.report) for case in run.cases if case.failed}.values())

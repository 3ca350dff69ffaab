"""Runs the tests of a project as it is now."""

from pathlib import Path

from ..engine.admission.selection import set_aside
from ..engine.results import Failure
from ..registry.units.program import Program
from .services import Services


def run_tests(services: Services, path: Path) -> tuple[Failure, ...]:
    with services.open_project(path) as (project, verifier):
        snapshot = project.snapshot
        run = set_aside(snapshot, verifier.run_unit(Program({snapshot.unit: snapshot}), snapshot.unit))[0]
    return tuple({case.id: Failure(case.id, case.report) for case in run.cases if case.failed}.values())

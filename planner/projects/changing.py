"""Works out a change to the files of a user's project. The registry keeps only the run's history."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from ...engine.add.inputs import Text
from ...engine.events import RunStarted
from ...engine.generate.budget import Budget
from ...engine.generate.environment import StepEnvironment
from ...engine.models.client import Cancelled, ModelClient
from ...engine.project.patch import Patch
from ...engine.project.reading import Project
from ...engine.results import Failure, Result
from ...engine.verifier import Verifier
from ...registry.component import Author
from ...registry.errors import InputError
from ...registry.units.index import read_modules
from ...registry.units.program import Program
from ..change.edit import Edit
from ..change.goal import Goal, Revised
from ..change.revise import operate, revise
from ..plans.from_arguments import read_change
from ..plans.request import Request
from ..runs.event_log import recording
from ..runs.ownership import claim
from ..services import Services
from .results import Impact, ProjectChange


def change_files(
    services: Services,
    path: Path,
    text: str,
    tests: Text | None,
    examples: Sequence[str],
    retire: Sequence[str],
    requirements: Sequence[str],
    author: Author,
    *,
    is_addition: bool = False,
) -> ProjectChange:
    """An addition is new code for the file at `path`, which need not exist."""
    file, code = (Path(tests), None) if isinstance(tests, PathLike) else (None, tests)
    request = replace(read_change(str(path), text, code, examples, requirements, retire), author=author)
    if is_addition and not request.words:
        raise InputError("The task is empty.", 'Say what to build, such as "Add foreign_key(name)".')
    opened = services.open_project(path, file, request.requirements, may_be_new=is_addition)
    with opened as (project, verifier):
        modules = read_modules(project.snapshot)
        subjects = {name for each in project.focus if each in modules for name in modules[each].defined}
        provided = verifier.provided_modules(request.requirements) | {*project.snapshot.tops}
        goal = replace(
            _make_goal(project),
            retire=request.retire,
            words=request.words,
            wanted=project.given_tests,
            adds=is_addition,
            tests=tuple(request.test_files(subjects, provided)),
        )
        return _record_run(services, verifier, request, project, goal)


def edit_files(services: Services, path: Path, edit: Edit, requirements: Sequence[str]) -> ProjectChange:
    """Renames or removes definitions, with no model. The tests of what is removed are no conflict."""
    with services.open_project(path, None, requirements) as (project, verifier):
        return replace(_describe(project, operate(verifier, _make_goal(project), edit)), conflicts=())


def _make_goal(project: Project) -> Goal:
    unit, paths = project.snapshot.unit, project.focus
    is_whole = paths[1:] and list(paths) == project.snapshot.code_paths
    return Goal(Program({unit: project.snapshot}), (unit,), paths=() if is_whole else paths)


def _record_run(
    services: Services, verifier: Verifier, request: Request, project: Project, goal: Goal
) -> ProjectChange:
    """Asks the model within a run, so that `toolcrib runs` shows each prompt and reply."""
    runs, settings = services.store.runs, services.settings
    run = runs.start(request.task, request.to_json() | {"project": str(project.root)})
    claim(runs, runs.get(run), force=False)
    tell = recording(runs, run, services.listener)
    clients = tuple(
        ModelClient(partial(services.model, name), tell, lambda: runs.get(run).cancel_requested)
        for name in dict.fromkeys(["", settings.fallback_model])
    )
    env = StepEnvironment(services.finder, verifier, clients, Budget.of(settings), tell, run)
    result, status = ProjectChange(run=run), "cancelled"
    try:
        tell(RunStarted(run, request.task))
        result = replace(_describe(project, revise(replace(env, style=settings.style), goal)), run=run)
        status = "done" if result.ok else "failed"
    except Cancelled:
        result = replace(result, failures=(Failure(f"run {run}", "It was cancelled."),))
    except Exception:
        services.forget_models()
        status = "error"
        raise
    finally:
        runs.update(run, status=status, result=Result(failures=result.failures, run=run).to_json())
    return result


def _describe(project: Project, revised: Revised | Failure) -> ProjectChange:
    if isinstance(revised, Failure):
        return ProjectChange(failures=(revised,), patch=Patch(project.root))
    return ProjectChange(
        patch=project.make_patch(revised.program.snapshots[project.snapshot.unit].files),
        impact=Impact.of(revised.effects, excused=revised.excused),
        outdated=tuple(revised.outdated.values()),
        conflicts=revised.conflicts,
    )

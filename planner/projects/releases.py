"""Compares two releases of a package, each a folder or a git revision, with no model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ...engine.admission.selection import set_aside
from ...engine.call.differences import compare_files
from ...engine.events import Notice, Progress
from ...engine.project.reading import find_folders, read_project
from ...engine.project.revisions import check_out
from ...engine.results import Failure
from ...engine.verifier import TestRun, Verifier
from ...registry.compatibility.changes import Change
from ...registry.errors import InputError
from ...registry.snapshot import Snapshot, find_module, module_of
from ...registry.source.parsing import check_syntax
from ...registry.units.index import read_modules
from ...registry.units.program import Program
from ..change.bench import check_importable
from ..services import Services
from .results import Impact

Release = str | PathLike[str]


def compare_releases(
    services: Services, old: Release, new: Release, within: Path, requirements: Sequence[str]
) -> Impact:
    if within.is_absolute() and any(Path(each).is_dir() and each != "." for each in (old, new)):
        raise InputError(f"{within} cannot be a place in each release.", "Give a relative path, such as src.")
    # The virtual environment is on disk, and in no revision.
    home = next((Path(each, within) for each in (new, old) if Path(each).is_dir()), within)
    with services.open_sandbox(home, requirements) as verifier:
        (before, named), (after, named_now) = (
            _read_release(each, within, requirements) for each in (old, new)
        )
        named |= named_now
        if set(before.tops).isdisjoint(after.tops):
            raise InputError(
                f"{old} has {', '.join(before.tops)} and {new} has {', '.join(after.tops)}.",
                "Name two releases of one package.",
            )
        after = replace(after, unit=before.unit, module=before.module)
        before, after = _match_layout(before, after), _match_layout(after, before)
        for one, other in ((after, before), (before, after)):
            # A module that cannot be parsed would pass for an empty one.
            for path in (path for path in one.code_paths if one.files[path] != other.files.get(path)):
                check_syntax(one.text(path), path)
        services.listener(Progress("Running the old tests on both", 0, None, "tests"))
        was, now = (_run_tests(verifier, each) for each in (before, _with_old_tests(after, before)))
        check_importable(was.cases)
        if not any(case.passed for case in was.cases):
            services.listener(
                Notice(f"{old} has no test that passes here, so little is known of its behaviour.")
            )
        programs = Program({before.unit: before}), Program({before.unit: after})
        reached = (lambda _, path: was.lines.get(path, ())), (lambda _, path: now.lines.get(path, ()))
        effects = compare_files(verifier, *programs, (before.unit,), reached, tops=named)
    failing = {(case.path, case.name): case.id for case in was.cases if case.failed}
    fresh = (case for case in now.cases if case.failed and (case.path, case.name) not in failing)
    fresh = (case for case in fresh if not _tests_other_code(before, case.path, named))
    broken = tuple({case.id: Failure(case.id, case.report) for case in fresh}.values())
    lost = {name: why for name, why in _list_lost_imports(before, after) if name.partition(".")[0] in named}
    effects = replace(effects, changes=effects.changes | lost)
    return Impact.of(effects, broken, tuple(dict.fromkeys(failing.values())))


def _read_release(release: Release, within: Path, requirements: Sequence[str]) -> tuple[Snapshot, set[str]]:
    """The whole project, and those of its top-level modules and packages that are `within`."""
    with _open_release(release, within) as path:
        if not path.exists():
            raise InputError(f"{release} has no {within}.", "Name a path that both releases have.")
        project = read_project(path)
        named = {module_of(each).partition(".")[0] for each in project.focus}
        return project.snapshot.edit(requirements=tuple(requirements)), named


def _tests_other_code(snapshot: Snapshot, path: str, named: set[str]) -> bool:
    """Whether the test file names some of the project's modules, and none leads to one that is compared."""
    files, reached = [path] if path in snapshot.files else [], set[str]()
    for file in files:
        fresh = {*snapshot.tops, *named}.intersection(re.findall(r"\w+", snapshot.text(file))) - reached
        reached |= fresh
        files += [each for each in snapshot.code_paths if module_of(each).partition(".")[0] in fresh]
    return bool(reached) and reached.isdisjoint(named)


@contextmanager
def _open_release(release: Release, within: Path) -> Iterator[Path]:
    if Path(release).is_dir():
        yield Path(release, within)
    else:
        root = find_folders(within)[1]
        with check_out(str(release), root) as copy:
            yield copy / within.resolve().relative_to(root)


def _match_layout(snapshot: Snapshot, other: Snapshot) -> Snapshot:
    """`shop.py` and `shop/__init__.py` are one module to those who import it."""
    packages = (top for top in snapshot.tops if f"{top}/__init__.py" in other.files)
    moves = {f"{top}.py": f"{top}/__init__.py" for top in packages}
    files = {moves.get(path, path): data for path, data in snapshot.files.items()}
    return replace(snapshot, files=files, test_paths=tuple(moves.get(x, x) for x in snapshot.test_paths))


def _list_lost_imports(old: Snapshot, new: Snapshot) -> Iterator[tuple[str, tuple[Change, ...]]]:
    """The public modules that are gone, and the names that a package no longer takes from its modules."""
    modules = read_modules(new)
    for path, module in read_modules(old).items():
        name = module_of(path)
        if "._" in f".{name}":
            continue
        if not (kept := find_module(new.files, name)):
            yield name, (Change("major", "the module was removed"),)
        elif path.endswith("/__init__.py") and (now := modules.get(kept)) and "*" not in now.imports:
            for bound, imports in module.imports.items():
                is_own = any(x.name and x.resolve(path).partition(".")[0] in old.tops for x in imports)
                is_offered = bound in now.imports | now.makers or "__getattr__" in now.makers
                is_module = find_module(new.files, f"{name}.{bound}")
                if is_own and bound[0].isalpha() and not (is_offered or is_module):
                    yield f"{name}.{bound}", (Change("major", "it can no longer be imported from there"),)


def _with_old_tests(new: Snapshot, old: Snapshot) -> Snapshot:
    files = {path: data for path, data in new.files.items() if not new.is_for_tests(path)}
    files |= {path: data for path, data in old.files.items() if old.is_for_tests(path)}
    test_paths = tuple(path for path in old.test_paths if path in files)
    return replace(new, files=files, test_paths=test_paths, pytest_settings=old.pytest_settings)


def _run_tests(verifier: Verifier, snapshot: Snapshot) -> TestRun:
    """A doctest changes with its code, so the old ones cannot be held against the new code."""
    run = verifier.run_unit(Program({snapshot.unit: snapshot}), snapshot.unit, doctests=False, trace=True)
    return set_aside(snapshot, run)[0]

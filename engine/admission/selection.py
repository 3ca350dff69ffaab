"""Chooses the tests that an edit can have affected, and says which of those that ran do not count."""

import ast
import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...registry.errors import Advice, InputError
from ...registry.snapshot import Snapshot
from ...registry.source import syntax
from ...registry.source.syntax import Definition, Function
from ...registry.suites.normalize import is_test, is_test_class
from ...registry.units.doctests import find_doctests
from ...registry.units.index import Indexed, Place, read_modules
from ..results import Failure
from ..verifier import Case, TestRun
from ..verifier.results import IMPORT, SANDBOX
from .reach import Reach


def select_tests(
    base: Snapshot,
    new: Snapshot,
    old_entries: Iterable[Indexed],
    entries: Sequence[Indexed],
    changed: Collection[Place],
    reaches: Mapping[str, Reach],
) -> set[str] | None:
    """The ids of the tests to run again, or None for all. Only an edit inside components can be narrowed."""
    edited = {path for path in {*base.files, *new.files} if base.files.get(path) != new.files.get(path)}
    facts = ("imports", "test_imports", "requirements", "pytest_settings", "test_paths", "authors")
    is_code_alone = edited <= {*base.code_paths} & {*new.code_paths} - {*new.test_paths}
    if not is_code_alone or any(getattr(base, fact) != getattr(new, fact) for fact in facts):
        return None
    old_entries = list(old_entries)
    if _list_loose(base, old_entries, edited) != _list_loose(new, entries, edited):
        return None
    unreached = set(changed).difference(*(each.places for each in reaches.values()))
    is_untraceable = any(each.place in unreached and not _is_lone_function(each) for each in old_entries)
    if is_untraceable or any(id_.endswith(IMPORT) for id_ in base.not_passing):
        return None
    tests = {id_ for id_, reach in reaches.items() if not reach.places.isdisjoint(changed)}
    for path in edited:
        before = {name: each.docstring for name, each in find_doctests(path, base.text(path)).items()}
        found = find_doctests(path, new.text(path)).items()
        tests |= {f"{path}::{name}" for name, each in found if before.get(name) != each.docstring}
    return tests | set(base.not_passing)


def _is_lone_function(entry: Indexed) -> bool:
    """Whether a trace shows every test that rests on it. A test may use a constant or a helper unseen."""
    return isinstance(entry.node, Function) and len(entry.list_statements()) == 1


def set_aside(snapshot: Snapshot, run: TestRun) -> tuple[TestRun, list[Failure]]:
    """The run without the doctests that do not count, and the tests that did not run, with the reasons.

    A doctest that a model put into a docstring counts only if it passes. In a package that has tests and
    does not tell pytest to run its doctests, one that fails is taken for an illustration.
    """
    is_package = any("/" in path for path in snapshot.code_paths)
    has_tests = is_package and any(map(snapshot.is_for_tests, snapshot.test_paths))
    illustrates = has_tests and "--doctest-modules" not in snapshot.pytest_settings.get("addopts", "")
    kept, notes = [], {}
    for case in (_excuse(snapshot, case) for case in run.cases):
        is_doctest = case.path not in snapshot.test_paths
        if is_doctest and case.failed and snapshot.author_of(case.id) == "model":
            continue
        if is_doctest and case.failed and illustrates:
            reason = f"This doctest fails, and does not count.\n{case.report}"
            notes[case.id] = Failure(_name_case(case), reason)
            continue
        kept.append(case)
        if case.unable:
            notes[case.id] = explain_unable(case)
        elif case.skipped and case.report.startswith("it ended"):
            notes[case.id] = Failure(_name_case(case), f"This test does not count: {case.report}.")
    return replace(run, cases=tuple(kept)), [*notes.values(), *_list_hidden(snapshot)]


def _excuse(snapshot: Snapshot, case: Case) -> Case:
    """A unit has no `src` folder, so a test that opens the code by such a path says nothing of it."""
    is_missed = case.error == "FileNotFoundError" and any(f"src/{x}" in case.report for x in snapshot.tops)
    report = "This test cannot run here: it opens the code by its path in `src`."
    return replace(case, error=SANDBOX, report=report) if is_missed and case.name != IMPORT else case


def _name_case(case: Case) -> str:
    return case.path if case.name == IMPORT else case.id


def explain_unable(case: Case) -> Failure:
    name = _name_case(case)
    if case.missing:
        reason = f"It imports `{case.missing}`, which is not available."
        hint = "If that is a package, name it with --with. If it is your own module, add it first."
        return Failure(name, reason, hint, advice=(Advice("allow", (case.missing,)),))
    if case.error == "FixtureLookupError":
        missing = case.report.rpartition("there is ")[2].partition("\n")[0]
        reason = f"This test cannot run here: there is {missing}."
        return Failure(
            name, reason, "If a pytest plugin has it, name that with --with.", advice=(Advice("allow"),)
        )
    return Failure(name, next(line for line in case.report.split("\n") if "cannot run here" in line))


def _list_hidden(snapshot: Snapshot) -> Iterator[Failure]:
    """Of several tests with one name, Python keeps only the last."""
    for path in snapshot.test_paths:
        with contextlib.suppress(SyntaxError, InputError):
            tree = syntax.outline(snapshot.text(path))
            for scope in (tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))):
                definitions = (node for node in scope.body if isinstance(node, Definition))
                tests = [node for node in definitions if is_test(node) or is_test_class(node)]
                last = {node.name: node for node in tests}
                for node in (node for node in tests if node is not last[node.name]):
                    reason = f"The one on line {node.lineno} never runs: a later one has the same name."
                    yield Failure(f"{path}::{node.name}", reason, "Rename one of them.")


def _list_loose(
    snapshot: Snapshot, entries: Iterable[Indexed], paths: Collection[str]
) -> list[tuple[str, str]]:
    """The statements of these files that no component reaches."""
    reached = {(path, each.first) for entry in entries for path, each in entry.list_statements()}
    modules = read_modules(snapshot)
    return [
        (path, each.text(modules[path].text))
        for path in sorted(modules.keys() & paths)
        for each in modules[path].statements
        if (path, each.first) not in reached
    ]

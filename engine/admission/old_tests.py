"""Runs a unit's old tests against its new code, and finds tests by the names that people give them."""

import ast
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...registry.component import Component, Suite
from ...registry.errors import Advice, InputError
from ...registry.snapshot import Snapshot
from ...registry.source import syntax
from ...registry.suites.testfile import TestFile
from ...registry.units.index import read_modules
from ...registry.units.program import Program
from ..results import Failure
from ..verifier import Verifier
from ..verifier.results import IMPORT, Case, TestRun


def find_regressions(
    verifier: Verifier, program: Program, base: Snapshot, run: TestRun, tests: Collection[str]
) -> dict[str, Case]:
    """Those of the base's `tests` that passed, and fail on the new code, by id. `run` is of the new tests."""
    new = program.snapshots[base.unit]
    cases = list(run.cases)
    written = [id_ for id_ in tests if base.is_for_tests(id_.partition("::")[0])]
    if written and _edits_tests(base, new):
        trial = verifier.run_unit(program.with_snapshot(_with_old_tests(base, new)), base.unit, written)
        # If the old file cannot even be imported, names have gone, which the interface shows.
        cases = [case for case in cases if not base.is_for_tests(case.path)]
        cases += [case for case in trial.cases if case.name != IMPORT]
    failed, found = {case.id: case for case in reversed(cases) if case.failed}, {}
    for id_ in (id_ for id_ in tests if id_ not in base.not_passing):
        if case := failed.get(id_) or failed.get(f"{id_.partition('::')[0]}::{IMPORT}"):
            found[id_] = case
    return found


def refuse_failing(old: Component, refusing: Sequence[tuple[str, str]]) -> Failure:
    is_users = all(suite.author == "user" for suite in old.suites if refusing[0][0] in suite.tests)
    whose, tests = "Your" if is_users else "The", tuple(dict(refusing))
    reports = [f"{whose} test {test} of {old.id} fails on the new code:\n{why}" for test, why in refusing]
    more = [f"And {len(reports) - 3} more."] if len(reports) > 3 else []
    hint = "If the change is meant, pass " + " ".join(f"--retire {shlex.quote(test)}" for test in tests)
    return Failure(old.key, "\n".join(reports[:3] + more), hint, advice=(Advice("retire", tests),))


def check_retired(components: Collection[Component], retire: Sequence[str]) -> None:
    """Refuses to retire a test that none of these components has, which is most likely a typo."""
    tests = list(dict.fromkeys(test for each in components for test in list_tests(each))) if retire else []
    for name in retire:
        if not any(names_test(name, test) for test in tests):
            hint = f"The stored tests are {', '.join(tests[:20])}." if tests else "It has no stored test."
            raise InputError(f"There is no stored test named {name} to retire.", hint)


def list_tests(component: Component) -> list[str]:
    return [test for suite in component.suites for test in suite.tests]


def names_test(name: str, test: str) -> bool:
    """Whether `name` means `test`: by its class, by its own name, or as pytest prints it."""
    wanted = [part for part in name.partition("[")[0].split("::") if not part.endswith(".py")]
    parts = test.split("::")
    return bool(wanted) and (wanted in (parts[:1], parts[-1:]) or wanted[: len(parts)] == parts)


def reread(owner: Component, suite: Suite) -> TestFile:
    """A suite in the form that a step works with. What it imports from the owner's unit means components."""
    own = {owner.import_name.partition(".")[0], ""}
    libraries = {name for name in syntax.imported_modules(suite.code) - own if not name.startswith("_")}
    return replace(
        TestFile.read(suite.code, suite.author, provided=libraries), subjects=frozenset(owner.names)
    )


def _edits_tests(base: Snapshot, new: Snapshot) -> bool:
    """Whether the tests were changed by more than adding to them."""

    def read(snapshot: Snapshot, path: str) -> set[str]:
        return {ast.dump(node) for node in syntax.outline(snapshot.text(path)).body}

    for path in filter(base.is_for_tests, base.files):
        if base.files[path] != new.files.get(path):
            try:
                if not path.endswith(".py") or not read(base, path) <= read(new, path):
                    return True
            except (SyntaxError, InputError):
                return True
    return False


def _with_old_tests(base: Snapshot, new: Snapshot) -> Snapshot:
    """The new code under the old tests. What it no longer defines is None, so their imports still work."""
    code = {path: data for path, data in new.files.items() if not new.is_for_tests(path)}
    mixed = replace(new, files=base.files | code, test_paths=base.test_paths)
    now = read_modules(new)
    for path, module in read_modules(base).items():
        if path in now and (gone := module.defined.keys() - {*now[path].makers, *now[path].imports}):
            mixed = mixed.with_text(path, f"{new.text(path)}\n{' = '.join(sorted(gone))} = None\n")
    return mixed

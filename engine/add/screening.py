"""Finds the tests of a package that fail through no fault of its code: they cannot run as they are stored."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...registry.component import Component
from ..admission.old_tests import names_test
from ..results import Failure
from ..verifier import Verifier
from ..verifier.results import Case
from ..verifier.suite_run import IMPORT, SANDBOX
from .assign_tests import OwnedTest, by_file

_ABOUT_MODULES = re.compile(
    r"__module__|__package__|\breload\(|\bsys\.modules\b|\bgetmembers\(|\bimport_module\("
)


@dataclass(frozen=True)
class Setback:
    """Why a batch was not stored: drafts that failed, or tests that must be left out."""

    failures: tuple[Failure, ...] = ()
    set_aside: Mapping[OwnedTest, Failure] = field(default_factory=dict)


def screen(
    verifier: Verifier,
    closure: Sequence[Component],
    drafts: Sequence[Component],
    tests: Mapping[str, Sequence[OwnedTest]],
    packages: Collection[str],
) -> Setback:
    """Each draft's suites are made of its `tests`. `packages` are the names that the code was imported by."""
    failed = [case for case in verifier.run(closure, drafts).cases if case.failed]
    set_aside = {}
    for case in failed:
        for claim in by_file(tests[case.owner])[case.suite]:
            is_concerned = case.name == IMPORT or names_test(case.name, claim.name)
            if is_concerned and (reason := _excuse(case, claim, packages)):
                set_aside[claim] = Failure(claim.label, reason)
    if set_aside or len(drafts) == 1:
        return Setback(set_aside=set_aside)
    # Admission would find these too, but only after measuring all the others.
    suspects = [(closure, draft) for draft in drafts if any(case.owner == draft.key for case in failed)]
    verdicts = verifier.check_each(suspects, measure=False)
    return Setback(
        tuple(Failure(draft.key, verdict.report) for draft, verdict in verdicts if not verdict.passed)
    )


def _excuse(case: Case, claim: OwnedTest, packages: Collection[str]) -> str:
    if case.error == SANDBOX:
        return "This test needs what the sandbox refuses: a process, the network or another folder."
    if case.error == "FixtureLookupError":
        return "This test needs a fixture that no conftest.py defines. The sandbox loads no pytest plugins."
    body = claim.file.body(claim.name)
    names_package = any(re.search(rf"'{package}[.']", body) for package in packages)
    inspects = any(
        re.search(rf"\b{alias}\.__(?!name__ \+)|\b(dir|vars)\({alias}\)", body)
        for alias in claim.file.modules
    )
    if _ABOUT_MODULES.search(body) or inspects or (names_package and case.error == "ModuleNotFoundError"):
        return "This test looks at the package's modules, which splitting changes, and fails."
    return ""

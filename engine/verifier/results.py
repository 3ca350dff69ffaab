"""What the verifier hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...registry.component import Doubt, Verification

LIMITS = ("time", "memory", "output", "scratch")
SANDBOX = "sandbox"
IMPORT = "<import>"
"""The name of the case that stands for a file which could not be collected."""

_REPORTED_FAILURES = 3


@dataclass(frozen=True)
class Case:
    """One test's outcome. `suite` is an index into its owner's suites.

    A skipped test has not `passed`. `error` is the name of an exception's type or of a limit, or
    "sandbox" for a test that cannot run here, as it needs what the sandbox refuses.
    It is `near` if it failed on two floats that differ only by rounding.
    """

    owner: str
    suite: int
    name: str
    passed: bool
    skipped: bool = False
    report: str = ""
    error: str = ""
    near: bool = False
    path: str = ""
    origin: str = ""
    """The same for failures that have one cause."""
    missing: str = ""
    """The module that it failed to import, if that is none of the program's."""
    checked: bool = False
    """Whether it reached an assertion, and hid none that failed."""
    swallowed: str = ""
    """The report of a failed assertion that it hid."""
    always_equal: bool = False
    """Whether it compared a value that claims to equal everything."""
    pinned: bool = False
    """Whether it wanted an exact value, and got None."""
    entered: tuple[tuple[str, int, str], ...] = field(default=(), repr=False)
    """In a traced run: the path, first line and name of each function that it entered."""

    @property
    def failed(self) -> bool:
        return not self.passed and not self.skipped

    @property
    def test(self) -> str:
        """Its name without parameters."""
        return self.name.partition("[")[0]

    @property
    def id(self) -> str:
        return f"{self.path}::{self.test}"

    @property
    def unable(self) -> bool:
        """Whether it failed for want of something that the sandbox lacks, which says nothing of the code."""
        return self.error in (SANDBOX, "FixtureLookupError") or bool(self.missing)


@dataclass(frozen=True)
class TestRun:
    """It has `passed` if some test did and none failed. `limit` is time, memory, output, scratch or empty.

    In a traced run, `lines` are those that ran, by path. They hold -n if the `if` or the loop at line n
    has no `else`, and the run went where that would be.
    """

    __test__ = False

    cases: tuple[Case, ...]
    passed: bool
    report: str = ""
    limit: str = ""
    lines: Mapping[str, set[int]] = field(default_factory=dict, repr=False)
    seconds: float = 0
    cpu_seconds: float = 0
    returned: Any = field(default=None, repr=False)
    """What the functions that were to be recorded gave, in the child's own words."""

    @property
    def failures(self) -> list[Case]:
        return [case for case in self.cases if case.failed]


def summarize(cases: Sequence[Case], **measured: Any) -> TestRun:
    failures = [case for case in cases if case.failed]
    limit = next((case.error for case in failures if case.error in LIMITS), "")
    passed = not failures and any(case.passed for case in cases)
    idle = "Every test was skipped." if cases else "No test was found: name each one test_..."
    report = "" if passed else report_failures(failures) or idle
    return TestRun(tuple(cases), passed, report, limit, **measured)


def report_failures(failures: Sequence[Case]) -> str:
    """A few failures in full. Those that end in the same exception on the same line are told once."""
    distinct: dict[str, Case] = {}
    for case in failures:
        distinct.setdefault(case.origin, case)
    # No repair helps a test that cannot run, so it must not be crowded out.
    shown = sorted(distinct.values(), key=lambda case: case.error != SANDBOX)[:_REPORTED_FAILURES]
    blocks = [
        f"{((case.name == IMPORT and case.path) or case.name)[:80]}: " + case.report.replace("\n", "\n  ")
        for case in shown
    ]
    if more := len(failures) - len(shown):
        blocks.append(f"({more} more failed)")
    return "\n".join(blocks)


@dataclass(frozen=True)
class Verdict:
    """`fault` is empty, "code", "tests" (the model's prove too little, or are flaky), "sandbox" (some test
    cannot run here) or the name of a limit. `doubts` says why the user's own code passes only sometimes.
    """

    verification: Verification
    cases: tuple[Case, ...] = ()
    fault: str = ""
    doubts: tuple[Doubt, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verification.passed

    @property
    def report(self) -> str:
        return self.verification.report


@dataclass(frozen=True)
class Value:
    """The result of an expression: as `text` that is the same on every run, and as `data` for JSON.

    If it is not `ok`, `error` names the exception's type or the limit, and `where` is the component's line.
    """

    ok: bool
    text: str
    error: str = ""
    data: object = None
    output: str = ""
    where: str = ""

"""What the verifier hands back."""

from dataclasses import dataclass

from ...registry.component import Doubt, Verification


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

    @property
    def failed(self) -> bool:
        return not self.passed and not self.skipped


@dataclass(frozen=True)
class TestRun:
    """It has `passed` if some test did and none failed. `limit` is time, memory, output, scratch or empty."""

    __test__ = False

    cases: tuple[Case, ...]
    passed: bool
    report: str = ""
    limit: str = ""


@dataclass(frozen=True)
class Verdict:
    """`fault` is empty, "code", "tests" (the model's prove too little, or pass by luck), "sandbox" (some test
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

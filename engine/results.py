"""What a job hands back."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from ..registry.component import Component
from ..registry.errors import Advice

Outcome = Literal["created", "updated", "reused"]


@dataclass(frozen=True)
class Delivered(Component):
    """A stored component, and what the job did to get it."""

    outcome: Outcome = "created"

    def to_json(self, *, full: bool = False) -> dict[str, Any]:
        return super().to_json(full=full) | {"outcome": self.outcome, "reason": self.reason}


def delivered(component: Component, outcome: Outcome) -> Delivered:
    return Delivered(**{**vars(component), "outcome": outcome})


@dataclass(frozen=True)
class Failure:
    """What was not stored, or is stored as failing: why, the best code that was tried, and what to try.

    `hint` says that in the words of the command line, and `advice` as data.
    """

    name: str
    reason: str
    hint: str = ""
    source_code: str = ""
    advice: tuple[Advice, ...] = ()


@dataclass(frozen=True)
class Result:
    """`skipped` was left out without being a failure, such as a test that cannot run in the sandbox.

    `files` are those that were taken from the disk.
    """

    components: tuple[Delivered, ...] = ()
    failures: tuple[Failure, ...] = ()
    skipped: tuple[Failure, ...] = ()
    run: int | None = None
    files: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.failures

    def to_json(self) -> dict[str, Any]:
        return {
            "components": [component.to_json() for component in self.components],
            "failures": [asdict(failure) for failure in self.failures],
            "skipped": [asdict(failure) for failure in self.skipped],
            "run": self.run,
            "files": list(self.files),
        }

"""What every child is given: a rendered closure, its environment and its limits."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.package.render import render, suite_paths
from ...registry.source.syntax import parse, quietly
from ..events import Listener
from ..sandbox import environments, scratch
from ..sandbox.process import MAX_OUTPUT, StoppedError
from ..sandbox.wire import Message

LIMITS = ("time", "memory", "output", "scratch")


@dataclass(frozen=True)
class Seconds:
    """A time limit: on computing, and on the clock for code that sleeps."""

    cpu: float
    wall: float

    def at_most(self, cpu: float, wall: float) -> "Seconds":
        return Seconds(min(self.cpu, cpu), min(self.wall, wall))

    @property
    def pair(self) -> list[float]:
        return [self.cpu, self.wall]

    @property
    def patience(self) -> float:
        """How long to wait from outside: the child's own timer goes first, as it can name the line."""
        return self.wall + 2


@dataclass(frozen=True)
class Conditions:
    """What should make no difference to a run of tests. The hash seed is one more, but is the server's."""

    random_seed: int = 0
    seconds_ahead: int = 0
    backwards: bool = False


@dataclass(frozen=True)
class Payload:
    files: dict[str, str]
    environment: str
    provided: frozenset[str]
    seconds: Seconds
    import_seconds: Seconds
    memory_mb: int
    conditions: Conditions = Conditions()

    @classmethod
    def of(
        cls, closure: Sequence[Component], timeout: float, memory_mb: int, listener: Listener
    ) -> "Payload":
        folder = environments.ensure((r for member in closure for r in member.requirements), listener)
        seconds = Seconds(timeout, timeout)
        # A package such as pandas is slow to import, through no fault of the component.
        importing = max(timeout, 30 if folder else 2)
        files = _rendered(closure)
        # A run brings just the suites that it needs.
        for path in (path for member in closure for path in suite_paths(member)):
            files.pop(path, None)
        provided = environments.modules(folder)
        return cls(files, str(folder or ""), provided, seconds, Seconds(importing, importing), memory_mb)

    def hurried(self, cpu: float, wall: float) -> "Payload":
        importing = self.import_seconds
        if not self.environment:
            importing = importing.at_most(max(cpu, 1), max(wall, 5))
        return replace(self, seconds=self.seconds.at_most(cpu, wall), import_seconds=importing)

    def under(self, conditions: Conditions) -> "Payload":
        return replace(self, conditions=conditions)

    def with_file(self, path: str, text: str) -> "Payload":
        return replace(self, files=self.files | {path: text})

    @property
    def readable(self) -> list[str]:
        return [self.environment] if self.environment else []

    def message(self) -> Message:
        return {
            "files": self.files,
            "environment": self.environment,
            "provided": sorted(self.provided),
            "seconds": self.seconds.pair,
            "import_seconds": self.import_seconds.pair,
        }

    def problem(self, outcome: Message) -> tuple[str, str]:
        """The name and the words of what went wrong in a child's outcome; both empty if nothing did."""
        limit = outcome.get("limit")
        if limit not in LIMITS:
            return (str(outcome["error"]), str(outcome.get("text", ""))) if outcome.get("error") else ("", "")
        return str(limit), {
            "time": f"time limit: still running after {number(outcome, 'seconds') or self.seconds.cpu:g} s",
            "memory": f"memory limit: needed more than {self.memory_mb} MB",
            "output": f"output limit: printed more than {MAX_OUTPUT >> 20} MB",
            "scratch": f"scratch limit: wrote more than {scratch.MAX_BYTES >> 20} MB of files",
        }[str(limit)]


def _rendered(closure: Sequence[Component]) -> dict[str, str]:
    try:
        with quietly():
            return render(closure)
    except SyntaxError:
        for member in closure:
            _refuse_unreadable(member)
        raise


def _refuse_unreadable(component: Component) -> None:
    try:
        parse(component.source_code)
    except SyntaxError as error:
        place = f"{component.id} (line {error.lineno}: {error.msg})"
        problem = f"Python {platform.python_version()} cannot read {place}."
        cause = newer_python([component]) or "It may need a newer Python."
        raise InputError(f"{problem} {cause}", "Run toolcrib with that Python.") from None


def newer_python(closure: Sequence[Component]) -> str:
    """Says so if a member last passed on a later Python than this one."""
    for member in closure:
        record = member.verification
        if record and record.passed and _release(record.python) > _release(platform.python_version()):
            return (
                f"{member.id} was verified on Python {record.python}, and may need it: "
                f"this is Python {platform.python_version()}."
            )
    return ""


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2] if part.isdigit()]


def last_outcome(stop: StoppedError) -> Message:
    """Speaks for a child that could not."""
    return {"limit": stop.limit, "error": "exit", "text": f"the process {stop.detail}", "last": True}


def number(outcome: Message, key: str) -> float:
    value = outcome.get(key)
    return value if isinstance(value, int | float) else 0

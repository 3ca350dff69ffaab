"""What every child is given: the files of a program, its environment and its limits."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from ...registry.snapshot import Snapshot
from ...registry.units.program import Program
from ..sandbox import environments, scratch
from ..sandbox.process import MAX_OUTPUT
from ..sandbox.wire import Message
from .results import LIMITS

_DEEP = 25
"""With more units than this, they are imported from the far end, to stay inside the recursion limit."""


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
    """What should make no difference to a run of tests."""

    random_seed: int = 0
    seconds_ahead: int = 0
    backwards: bool = False
    hash_seed: int = 0


@dataclass(frozen=True)
class Payload:
    """`snapshot` is the unit under test, if there is one. `names` gives the module of each name in scope."""

    program: Program
    snapshot: Snapshot
    environment: Path | None
    seconds: Seconds
    import_seconds: Seconds
    memory_mb: int
    conditions: Conditions = Conditions()
    names: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, program: Program, unit: str, timeout: float, memory_mb: int, folder: Path | None
    ) -> "Payload":
        program.check_tops()
        seconds = Seconds(timeout, timeout)
        # A package such as pandas is slow to import, through no fault of the component.
        importing = max(timeout, 30 if folder else 2)
        snapshot = program.snapshots.get(unit) or Snapshot("", ())
        return cls(program, snapshot, folder, seconds, Seconds(importing, importing), memory_mb)

    def has_doctests(self, path: str) -> bool:
        """Those in a test file count only if the project's settings ask for them."""
        are_wanted = "--doctest-modules" in self.snapshot.pytest_settings.get("addopts", "")
        is_module = path.endswith(".py") and not path.endswith("__main__.py")
        is_code = not self.snapshot.is_for_tests(path)
        return is_module and b">>>" in self.snapshot.files[path] and (are_wanted or is_code)

    def hurried(self, cpu: float, wall: float) -> "Payload":
        importing = self.import_seconds
        if not self.environment:
            importing = importing.at_most(max(cpu, 1), max(wall, 5))
        return replace(self, seconds=self.seconds.at_most(cpu, wall), import_seconds=importing)

    def under(self, conditions: Conditions) -> "Payload":
        return replace(self, conditions=conditions)

    def with_file(self, path: str, text: str) -> "Payload":
        return replace(self, snapshot=self.snapshot.with_text(path, text))

    @property
    def readable(self) -> list[str]:
        return [str(self.environment)] if self.environment else []

    def message(self) -> Message:
        own = self.snapshot
        others = [each for each in self.program.snapshots.values() if each.unit != own.unit]
        library = {path: data for each in others for path, data in each.files.items() if each.is_inside(path)}
        lone = [top for each in reversed(others) for top in each.tops if not each.module]
        return {
            "files": {path: _encode(data) for path, data in own.files.items()},
            "library": {path: _encode(data) for path, data in library.items()},
            "tops": list(self.program.by_top),
            "preload": lone if len(lone) > _DEEP else [],
            "names": self.names,
            "test_code": [path for path in own.files if own.is_for_tests(path) or path in own.test_paths],
            "in_project": bool(own.module),
            "settings": own.pytest_settings,
            "environment": str(self.environment or ""),
            "provided": sorted(environments.modules(self.environment)),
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


@lru_cache(maxsize=256)
def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def number(outcome: Message, key: str) -> float:
    value = outcome.get(key)
    return value if isinstance(value, int | float) else 0

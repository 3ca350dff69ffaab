"""What work on a user's own files hands back."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...engine.project.patch import Patch
from ...engine.results import Failure, Result

if TYPE_CHECKING:
    from ...engine.call.comparison import Comparison, Effects
    from ...registry.compatibility.changes import Change
    from ..change.proposal import Conflict


@dataclass(frozen=True)
class Impact:
    """What a package's users will notice of an edit or a release."""

    changes: dict[str, tuple[Change, ...]] = field(default_factory=dict)
    """The reasons for a bump, gravest first, by the name of a public definition or a module."""
    comparisons: tuple[Comparison, ...] = ()
    broken: tuple[Failure, ...] = ()
    """The old tests that passed, and fail on the new code."""
    excused: tuple[str, ...] = ()
    """The ids of the tests that did not pass on the old code, and so say nothing of the new."""

    @classmethod
    def of(cls, effects: Effects, broken: tuple[Failure, ...] = (), excused: tuple[str, ...] = ()) -> Impact:
        """A call that now raises breaks some unknown user of the package, whatever the tests say."""
        from ...registry.compatibility.changes import Change

        changes = dict(effects.changes)
        for name, crash in effects.crashes.items():
            read = (each for each in changes[name] if each.seen_in != "calls")
            changes[name] = (Change("major", crash.describe(), "calls"), *read)
        return cls(changes, effects.comparisons, broken, excused)

    @property
    def bump(self) -> str:
        """ "major", "minor" or "patch". Empty if no public definition changed."""
        bumps = (change.bump for changes in self.changes.values() for change in changes)
        return "major" if self.broken else min(bumps, default="")

    def to_json(self) -> dict[str, Any]:
        return {"bump": self.bump, **asdict(self)}


@dataclass(frozen=True)
class ProjectChange(Result):
    """A change that has passed the project's tests, and is not written yet: `patch.write()` does that."""

    patch: Patch = field(default_factory=lambda: Patch(Path.cwd()))
    impact: Impact = field(default_factory=Impact)
    outdated: tuple[Conflict, ...] = ()
    """The tests that the patch removes or replaces."""
    conflicts: tuple[Conflict, ...] = ()
    """Those of them that the user has not named in `retire`. Ask before you write."""

    def to_json(self) -> dict[str, Any]:
        tests = {"outdated": list(map(asdict, self.outdated)), "conflicts": list(map(asdict, self.conflicts))}
        failures = list(map(asdict, self.failures))
        return self.patch.to_json() | self.impact.to_json() | tests | {"failures": failures, "run": self.run}

"""What a change to some files is asked to do, and what it comes to."""

from dataclasses import dataclass
from typing import NamedTuple

from ...engine.call.comparison import Difference, Effects
from ...registry.compatibility.changes import Change
from ...registry.component import Author
from ...registry.suites.testfile import TestFile
from ...registry.units.program import Program
from .proposal import Conflict


class TestId(NamedTuple):
    """`name` is `test_a` or `TestA::test_a`, or the dotted name of a doctest."""

    unit: str
    path: str
    name: str

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"

    def explain_outdated(self) -> Change:
        return Change("major", f"the old test `{self.name}` no longer holds", "tests")


@dataclass(frozen=True)
class Goal:
    """The snapshots of the `program` need no members, and need not be stored."""

    program: Program
    units: tuple[str, ...]
    """Those that may be edited, and whose tests run: the target, then its dependents."""
    words: str = ""
    paths: tuple[str, ...] = ()
    """The target's files that the user pointed at, or none for all. New code goes into the first."""
    adds: bool = False
    """Whether it asks for new code in the first of `paths`, whatever namesakes other files have."""
    names: tuple[str, ...] = ()
    """The definitions that the user pointed at, such as `total` or `Cart.add`."""
    wanted: tuple[str, ...] = ()
    """Ids or paths of the target's tests that must come to pass. If nothing else is asked: all that fail."""
    tests: tuple[TestFile, ...] = ()
    """New tests, which are added to the files and must pass."""
    retire: tuple[str, ...] = ()
    signature: str = ""
    """The header that the first of `names` must have."""
    before: Program | None = None
    """What to compare with, if the `program` has been edited already."""
    test_author: Author = "model"
    """Who wrote the tests that come with an edit."""

    @property
    def may_outdate(self) -> bool:
        """Whether it asks for new behaviour. A mere fix must pass all but recorded tests."""
        return bool(self.words or self.tests)


@dataclass(frozen=True)
class Revised:
    """The files after an edit that passes."""

    program: Program
    effects: Effects
    model: str
    outdated: dict[TestId, Conflict]
    """The tests that were removed or replaced."""
    conflicts: tuple[Conflict, ...]
    """Those of them that need the user's word: their own, unless the goal retires them."""
    excused: tuple[str, ...]
    """The ids of the tests that failed before, and still do."""
    unasked: tuple[Difference, ...]
    """Calls that had a result and now have another, though no test of the request covers them."""
    waits: bool
    """Whether a person should look at it before it is stored or written."""
    renamed: tuple[tuple[str, str], ...]
    affected: tuple[str, ...]
    """The units that were edited, or that use something that was."""

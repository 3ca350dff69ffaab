"""What two versions were seen to do differently."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...registry.compatibility.changes import Change


@dataclass(frozen=True)
class Difference:
    """`old` and `new` are in words, such as "gives 4" or "raises ValueError"."""

    call: str
    old: str
    new: str

    def describe(self) -> str:
        return f"`{self.call}` now {self.new} (before: {self.old})"


@dataclass(frozen=True)
class Comparison:
    """Of the `calls` that were tried on both versions of `name`, so many `differ`. A few are `examples`.

    `unreached` are its changed lines that no call reached, each with its path and number.
    """

    name: str
    calls: int
    differ: int
    examples: tuple[Difference, ...]
    unreached: tuple[str, ...] = ()


@dataclass(frozen=True)
class Effects:
    """What an edit of some files comes to. A definition goes by `module.name` if it has a namesake."""

    changes: dict[str, tuple[Change, ...]]
    """The reasons for a new version of each public definition, gravest first."""
    comparisons: tuple[Comparison, ...]
    differences: dict[str, list[Difference]]
    """All the calls that differ."""
    crashes: dict[str, Difference]
    """For each definition that its package offers, a call that had a result and now raises."""
    is_blind: bool
    """Whether old lines were edited or deleted though no call reached them."""

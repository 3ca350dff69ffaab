"""What two versions were seen to do differently."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Difference:
    """`old` and `new` are in words, such as "gives 4" or "raises ValueError"."""

    call: str
    old: str
    new: str


@dataclass(frozen=True)
class Comparison:
    """Of the `calls` that were tried on both versions of `name`, so many `differ`. A few are `examples`."""

    name: str
    calls: int
    differ: int
    examples: tuple[Difference, ...]

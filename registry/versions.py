"""Version numbers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from .component import Component
from .errors import InputError

if TYPE_CHECKING:
    from semver import Version

Bump = Literal["major", "minor", "patch"]

MOST_DIGITS = 9
"""Each part of a version must fit a database's integer."""


@lru_cache(maxsize=4096)
def number(version: str) -> Version:
    """Only the plain form is ours: no pre-release and no build."""
    from semver import Version

    refusal = InputError(f"{version!r} is not a version number.", "A version looks like 1.2.0.")
    try:
        parsed = Version.parse(version)
    except ValueError:
        raise refusal from None
    too_large = max(parsed.major, parsed.minor, parsed.patch) >= 10**MOST_DIGITS
    if too_large or str(parsed.finalize_version()) != version:
        raise refusal
    return parsed


def major(component: Component) -> int:
    return number(component.version).major


def forerunner(component: Component, history: Sequence[Component]) -> Component | None:
    """The version that it was made from. After a yank, one with a lower number may be the younger."""
    lower = [each for each in history if number(each.version) < number(component.version)]
    older = [each for each in reversed(lower) if each.created_at <= component.created_at]
    return max(older, key=lambda each: each.created_at, default=None)

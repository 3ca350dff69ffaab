"""Requirements on packages, as pip writes them."""

from collections.abc import Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .errors import InputError


def name_package(requirement: str) -> str:
    try:
        return canonicalize_name(Requirement(requirement).name)
    except InvalidRequirement:
        hint = 'Write it as "attrs" or "attrs>=23".'
        raise InputError(f"{requirement!r} is not a requirement.", hint) from None


def merge_requirements(given: Sequence[str], earlier: Sequence[str]) -> tuple[str, ...]:
    """An update keeps the earlier requirements, except those that are given anew."""
    return tuple(sorted({name_package(each): each for each in (*earlier, *given)}.values()))

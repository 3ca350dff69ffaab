"""Requirements on packages, as pip writes them."""

from collections.abc import Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .errors import InputError


def parse_requirement(text: str) -> Requirement:
    """Its name is the canonical one."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{text!r} is not a requirement.", "Write it like numpy or 'numpy>=2'.") from None
    requirement.name = canonicalize_name(requirement.name)
    return requirement


def name_package(requirement: str) -> str:
    return parse_requirement(requirement).name


def merge_requirements(given: Sequence[str], earlier: Sequence[str]) -> tuple[str, ...]:
    """An update keeps the earlier requirements, except those that are given anew."""
    return tuple(sorted({name_package(each): each for each in (*earlier, *given)}.values()))

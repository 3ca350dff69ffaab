"""Shares the packages that the user named among the components that import them."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ...registry.errors import InputError

if TYPE_CHECKING:
    from ..verifier import Verifier


def package(requirement: str) -> str:
    try:
        return canonicalize_name(Requirement(requirement).name)
    except InvalidRequirement:
        raise InputError(
            f"{requirement!r} is not a requirement.", 'Write it as "attrs" or "attrs>=23".'
        ) from None


def merged(given: Sequence[str], earlier: Sequence[str]) -> list[str]:
    """An update keeps the earlier requirements, except those that are given anew."""
    return sorted({package(each): each for each in (*earlier, *given)}.values())


def shares(
    verifier: Verifier, requirements: Sequence[str], given: Collection[str], imports: Mapping[str, set[str]]
) -> dict[str, tuple[str, ...]]:
    """Each component's requirements, by the modules that it and its tests import.

    A package that none of them imports, such as a driver, goes to all that import any.
    """
    foreign = {name: modules - sys.stdlib_module_names - {"", "pytest"} for name, modules in imports.items()}
    wanted = set().union(*foreign.values())
    brings = {}
    for requirement in requirements:
        brings[requirement] = {
            module for module in wanted if canonicalize_name(module) == package(requirement)
        }
    if named_otherwise := wanted.difference(*brings.values()):
        for requirement in requirements:
            brings[requirement] |= named_otherwise & verifier.provided_modules([requirement])
    unimported = {requirement for requirement in requirements if not brings[requirement]}
    result = {}
    for name, modules in foreign.items():
        own = {requirement for requirement in requirements if brings[requirement] & modules}
        if own:
            own |= unimported
        elif not any(brings.values()):
            own = unimported.intersection(given)
        result[name] = tuple(sorted(own))
    return result

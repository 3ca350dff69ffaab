"""The Python that components were verified on, beside the one that is running."""

import sys
from collections.abc import Iterable

from ...registry.component import Component
from ...registry.errors import SurroundingsError
from ...registry.source.syntax import parse

RUNNING = (sys.version_info.major, sys.version_info.minor)


def verified_on(component: Component) -> tuple[int, int]:
    """A version that only a manifest holds has no verification, and counts as this Python's."""
    if component.verification is None:
        return RUNNING
    major, minor = component.verification.python.split(".")[:2]
    return int(major), int(minor)


def dotted(python: tuple[int, int]) -> str:
    return f"{python[0]}.{python[1]}"


def too_old_for(components: Iterable[Component]) -> str:
    """A sentence on the component that was verified on the newest Python, if that is newer than this one."""
    newest = max(components, key=verified_on, default=None)
    if newest is None or verified_on(newest) <= RUNNING:
        return ""
    return f"{newest.id} was verified on Python {dotted(verified_on(newest))}, and this is {dotted(RUNNING)}."


def refuse_newer_syntax(components: Iterable[Component]) -> None:
    for component in components:
        try:
            for code in (component.source_code, *(suite.code for suite in component.suites)):
                parse(code)
        except SyntaxError as error:
            problem = f"Python {dotted(RUNNING)} cannot read {component.id} ({error.msg})."
            raise SurroundingsError(
                f"{problem} {too_old_for([component])}".strip(),
                "Nothing was written. Run toolcrib on the Python that verified it.",
            ) from None

"""Version numbers."""

from __future__ import annotations

import re
from typing import Literal

from .component import Component
from .errors import InputError

Bump = Literal["major", "minor", "patch"]


NUMBER = "(0|[1-9][0-9]{0,8})"


def number(version: str) -> tuple[int, int, int]:
    match = re.fullmatch(rf"{NUMBER}\.{NUMBER}\.{NUMBER}", version)
    if not match:
        raise InputError(f"{version!r} is not a version number.", "A version looks like 1.2.0.")
    return int(match[1]), int(match[2]), int(match[3])


def major(component: Component) -> int:
    return number(component.version)[0]

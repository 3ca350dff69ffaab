"""Whole tasks, and the Python API: `Toolcrib`, and the values and errors that it hands out."""

from ..registry.component import Component
from ..registry.errors import InputError, SurroundingsError, ToolcribError, UnsolvedError
from .crib import Toolcrib
from .decorator.implement import implement
from .plans.plan import Plan, PlanStep

__all__ = [
    "Component",
    "InputError",
    "Plan",
    "PlanStep",
    "SurroundingsError",
    "Toolcrib",
    "ToolcribError",
    "UnsolvedError",
    "implement",
]

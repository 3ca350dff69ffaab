"""Whole tasks, and the Python API: `Toolcrib`, and the values and errors that it hands out."""

from ..registry.errors import InputError, SurroundingsError, ToolcribError, UnsolvedError
from ..registry.records import Component
from .crib import Toolcrib
from .implementing import implement
from .plan import Plan, PlanStep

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

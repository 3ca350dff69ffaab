"""Whole tasks, and the Python API: `Toolcrib`, and the values and errors that it hands out."""

from ..registry.errors import InputError, SurroundingsError, ToolcribError
from ..registry.records import Component
from .crib import Toolcrib
from .plan import Plan, PlanStep

__all__ = ["Component", "InputError", "Plan", "PlanStep", "SurroundingsError", "Toolcrib", "ToolcribError"]

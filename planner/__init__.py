"""Whole tasks, and the Python API: `Toolcrib`, and the values, events and errors that it hands out."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..engine.call.comparison import Comparison, Difference
from ..engine.events import (
    Acted,
    Attempted,
    Event,
    Notice,
    Planned,
    Progress,
    RunEnded,
    RunStarted,
    StepEnded,
    StepStarted,
    Writing,
)
from ..engine.project.patch import Patch
from ..engine.results import Delivered, Failure, Result
from ..registry.component import Component, Doubt, Pin, Suite, Verification
from ..registry.errors import Advice, InputError, SurroundingsError, ToolcribError, UnsolvedError
from ..registry.store.conversations import Conversation
from ..registry.store.runs import Run
from .change.proposal import Conflict, Proposal
from .crib import Toolcrib
from .decorator.implement import implement
from .plans.plan import Plan, PlanStep
from .projects.results import Impact, ProjectChange

if TYPE_CHECKING:
    from ..engine.call.sandboxed import Returned
    from ..engine.export.shipping import Move, Shipment
    from .agent.chat import Chat
    from .testing import Tested

__all__ = [
    "Acted",
    "Advice",
    "Attempted",
    "Chat",
    "Comparison",
    "Component",
    "Conflict",
    "Conversation",
    "Delivered",
    "Difference",
    "Doubt",
    "Event",
    "Failure",
    "Impact",
    "InputError",
    "Move",
    "Notice",
    "Patch",
    "Pin",
    "Plan",
    "PlanStep",
    "Planned",
    "Progress",
    "ProjectChange",
    "Proposal",
    "Result",
    "Returned",
    "Run",
    "RunEnded",
    "RunStarted",
    "Shipment",
    "StepEnded",
    "StepStarted",
    "Suite",
    "SurroundingsError",
    "Tested",
    "Toolcrib",
    "ToolcribError",
    "UnsolvedError",
    "Verification",
    "Writing",
    "implement",
]

# These are imported on first use, so that a query starts fast.
_HOMES = {
    "Chat": ".agent.chat",
    "Move": "..engine.export.shipping",
    "Returned": "..engine.call.sandboxed",
    "Shipment": "..engine.export.shipping",
    "Tested": ".testing",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)

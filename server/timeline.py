"""A run's events, gathered by step for its page."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..engine import events


@dataclass(frozen=True)
class Attempt:
    """`code` and `tests` are empty unless the reply was well-formed."""

    serial: int
    event: events.Attempted
    code: str
    tests: str


@dataclass
class Step:
    """`state` is waiting, running, stopped, or the outcome that the step ended with."""

    name: str
    task: str = ""
    state: str = "waiting"
    component: str = ""
    reason: str = ""
    attempts: list[Attempt] = field(default_factory=list)


def timeline(stored: Sequence[tuple[int, events.Event]], status: str) -> tuple[list[Step], list[str]]:
    """The steps in order, and the run's notices."""
    steps: dict[str, Step] = {}
    notices: dict[str, None] = {}

    def step(name: str) -> Step:
        return steps.setdefault(name, Step(name))

    for serial, event in stored:
        match event:
            case events.Notice(text):
                notices[text] = None
            case events.Planned(planned):
                for name in [name for name, each in steps.items() if each.state == "waiting"]:
                    # Attempts that belong to no started step are the planner's.
                    if steps[name].attempts:
                        steps[name].state = "done"
                    else:
                        del steps[name]
                for name, task in planned:
                    step(name).task = task
            case events.StepStarted(name, task):
                step(name).task, step(name).state, step(name).reason = task, "running", ""
            case events.Attempted(name):
                step(name).attempts.append(Attempt(serial, event, *_parts(event.reply)))
            case events.StepEnded(name, outcome, component, reason):
                step(name).state, step(name).component, step(name).reason = outcome, component, reason
            case _:
                pass
    for each in steps.values():
        if each.state == "running" and status != "running":
            each.state = "stopped"
    return list(steps.values()), list(notices)


def _parts(reply: str) -> tuple[str, str]:
    try:
        fields = json.loads(reply)
    except (ValueError, RecursionError):
        return "", ""
    if not isinstance(fields, dict):
        return "", ""
    code, tests = fields.get("source_code"), fields.get("test_code")
    return code if isinstance(code, str) else "", tests if isinstance(tests, str) else ""

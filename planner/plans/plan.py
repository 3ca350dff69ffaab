"""A plan: the steps of a task, each one component, in an order that respects their dependencies."""

import json
import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ...registry.component import check_module
from ...registry.errors import InputError

FORMAT = 2
MAX_STEPS = 200

_STEP_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "description": {"type": "string"},
        "requirements": {"type": "array", "items": {"type": "string", "minLength": 1}},
        "dependencies": {"type": "array", "items": {"type": "string"}},
        "signature": {"type": "string"},
    },
    "required": ["name", "description"],
    "additionalProperties": False,
}
_SCHEMA = {
    "type": "object",
    "properties": {
        "format": {"type": "integer", "minimum": 1},
        "task": {"type": "string"},
        "module": {"type": "string"},
        "subject": {"type": "string"},
        "steps": {"type": "array", "minItems": 1, "items": _STEP_SCHEMA},
    },
    "required": ["steps"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class PlanStep:
    """`name` may be empty in a plan of one step: the model then chooses it.

    `dependencies` name other steps or stored components. A `signature` that the user gave is kept exactly.
    `requirements` quote what the task demands of it, and each gets a test.
    """

    name: str
    description: str
    dependencies: tuple[str, ...] = ()
    signature: str = ""
    requirements: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name or "component"

    @property
    def summary(self) -> str:
        return "; ".join(self.requirements) or self.description

    @property
    def key(self) -> str:
        """The wording by which a stub's component is found again."""
        return f"{self.signature}\n{self.description}".strip()


@dataclass(frozen=True)
class Plan:
    """`subject` quotes the words of the task that only say what is wanted, and so need no test."""

    task: str
    steps: tuple[PlanStep, ...]
    module: str = ""
    subject: str = ""

    @property
    def has_requirements(self) -> bool:
        return any(step.requirements for step in self.steps)

    def to_json(self) -> dict[str, Any]:
        def without_empty(fields: dict[str, Any], *optional: str) -> dict[str, Any]:
            kept = {key: value for key, value in fields.items() if value or key not in optional}
            return {key: list(value) if isinstance(value, tuple) else value for key, value in kept.items()}

        steps = [without_empty(vars(step), "signature", "requirements") for step in self.steps]
        plan = {"format": FORMAT, "task": self.task, "module": self.module, "subject": self.subject}
        return without_empty(plan, "module", "subject") | {"steps": steps}


class CycleError(InputError):
    def __init__(self, names: str) -> None:
        super().__init__(
            f"The plan's steps depend on each other in a circle: {names}.", "Remove one dependency."
        )
        self.names = names


def read_plan(text: str, filename: str) -> Plan:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        message = f"{filename}, line {error.lineno}: not valid JSON ({error.msg})."
        raise InputError(message, "`toolcrib plan` prints a plan to start from.") from error
    except RecursionError as error:
        raise InputError(f"{filename} is nested too deeply to be a plan.") from error
    except ValueError as error:
        raise InputError(f"{filename} has a number that is too long.", "Correct it.") from error
    return checked(plan_from_json(data, filename), filename)


def checked(plan: Plan, filename: str = "The plan") -> Plan:
    """Refuses what a person may have got wrong in editing a plan."""
    from ...registry.source.abstract import read_header

    texts = [plan.task, plan.subject]
    texts += [text for step in plan.steps for text in (step.key, *step.dependencies, *step.requirements)]
    if odd := re.search(r"[\0\ud800-\udfff]", "".join(texts)):
        raise InputError(f"{filename} holds \\u{ord(odd[0]):04x}, which is not text.", "Remove it.")
    if plan.module:
        check_module(plan.module)
    for step in plan.steps:
        if not (plan.task or step.key or step.requirements):
            raise InputError(f"{filename} does not say what {step.label} does.", "Give it a description.")
        header = read_header(step.signature)
        if step.signature and not (header and step.name in ("", header.name)):
            message = f"{filename}: {step.signature!r} is not a signature for the step {step.label}."
            raise InputError(message, f'Write it as "{step.label}(value: int) -> int", or leave it out.')
    return plan


def plan_from_json(data: Any, filename: str = "The plan") -> Plan:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise InputError(
            f"{filename} has format {data['format']}, newer than this release.", "Upgrade toolcrib."
        )
    if isinstance(data, dict) and isinstance(data.get("steps"), list) and len(data["steps"]) > MAX_STEPS:
        raise InputError(f"{filename} has more than {MAX_STEPS} steps.", "Split it into several plans.")
    try:
        error = best_match(Draft202012Validator(_SCHEMA).iter_errors(data))
    except RecursionError:
        raise InputError(f"{filename} is nested too deeply to be a plan.") from None
    if error:
        message = f"{filename} is not a plan: at {error.json_path}, {error.message[-200:]}."
        raise InputError(message, "`toolcrib plan` prints a plan to start from.")
    steps = [
        PlanStep(**step | {key: tuple(step.get(key, ())) for key in ("dependencies", "requirements")})
        for step in data["steps"]
    ]
    for step in steps:
        if not is_name(step.name) and (step.name or len(steps) > 1):
            raise InputError(f"{filename}: {step.name!r} is not a public Python name.", "Rename the step.")
    return Plan(data.get("task", ""), ordered(steps), data.get("module", ""), data.get("subject", ""))


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text) and not text.startswith("_")


def ordered(steps: Iterable[PlanStep]) -> tuple[PlanStep, ...]:
    """Merges steps of one name, and puts dependencies first; otherwise the order is kept."""
    merged: dict[str, PlanStep] = {}
    for step in steps:
        first = merged.get(step.name, step)
        needs = dict.fromkeys(name for name in (*first.dependencies, *step.dependencies) if name != step.name)
        more = "" if step.description in first.description else f" {step.description}"
        quotes = tuple(dict.fromkeys([*first.requirements, *step.requirements]))
        merged[step.name] = replace(
            first, description=first.description + more, dependencies=tuple(needs), requirements=quotes
        )
    if len(merged) < 2:
        return tuple(merged.values())

    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(merged)
    graph.add_edges_from((need, s.name) for s in merged.values() for need in s.dependencies if need in merged)
    if not networkx.is_directed_acyclic_graph(graph):
        circle = [edge[0] for edge in networkx.find_cycle(graph)]
        raise CycleError(" -> ".join([*circle, circle[0]]))
    return tuple(
        merged[name] for name in networkx.lexicographical_topological_sort(graph, list(merged).index)
    )

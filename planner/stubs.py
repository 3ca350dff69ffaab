"""A Python file as a task: its stubs become steps, and the rest of it is what they may build on."""

import ast
import re
from collections.abc import Collection, Sequence

from ..engine.context import Module
from ..engine.wording import say
from ..registry import contracts, source
from ..registry.errors import InputError
from ..registry.interface import signature
from ..registry.source import Definition, Function
from .plan import CycleError, Plan, PlanStep, is_name, ordered


def read_stubs(
    module: Module, context: Sequence[Module] = (), task: str = "", names: Collection[str] = ()
) -> tuple[Plan, Module]:
    """The plan, and the module without its stubs.

    An interface that nothing else in the file uses is implemented too: as `task` says, and under one of
    `names` if there is one to spare.
    """
    filename, text = module
    tree = source.parse_file(text, filename)
    everything = [node for name, other in context for node in source.parse_file(other, name).body] + tree.body
    classes = {node.name: node for node in everything if isinstance(node, ast.ClassDef)}
    stubs = {
        node.name: node for node in tree.body if isinstance(node, Definition) and _is_stub(node, classes)
    }
    steps = [_step(node, stubs) for node in stubs.values()]
    spare = sorted(name for name in names if name[0].isupper() and name not in {*classes, *stubs})
    used = {name for node in tree.body for name in source.reads(node) - {getattr(node, "name", "")}}
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.name not in used and contracts.promised(node, classes.get):
            steps += [] if node.name in stubs else [_implementation(node, task, spare)]
    if not steps:
        hint = "Write a function with only a signature and a docstring, or an abstract class or Protocol."
        raise InputError(f"{filename} has no stub to build.", hint)
    lines = text.split("\n")
    for node in stubs.values():
        # Blank lines keep the numbers of the rest right.
        first, last = source.first_line(node) - 1, node.end_lineno or node.lineno
        lines[first:last] = [""] * (last - first)
    return Plan("", _ordered(steps)), (filename, "\n".join(lines))


def only(plan: Plan, name: str) -> Plan:
    """The step for `name`, and those that it depends on."""
    wanted = {name}
    for step in reversed(plan.steps):
        wanted.update(step.dependencies if step.name in wanted else ())
    return Plan(plan.task, tuple(step for step in plan.steps if step.name in wanted))


def _is_stub(node: Definition, classes: dict[str, ast.ClassDef]) -> bool:
    if not is_name(node.name) or not contracts.is_empty(node):
        return False
    if isinstance(node, Function):
        return "overload" not in contracts.decorators(node)
    marks_only = {"Protocol", "ABC"} & {*contracts.bases(node)}
    return not marks_only and bool(contracts.promised(node, classes.get))


def _step(node: Definition, stubs: Collection[str]) -> PlanStep:
    text = ast.get_docstring(node) or f"{node.name.replace('_', ' ').capitalize()}."
    # A plain word in prose is not taken for the function of that name.
    written = re.findall(r"`(\w+)|\b(\w+)\(|\b(\w+_\w+|[A-Z]\w+)", f"{text} {signature(node)}")
    needs = {"".join(groups) for groups in written}.intersection(stubs) - {node.name}
    return PlanStep(node.name, text, tuple(sorted(needs)), signature(node))


def _implementation(interface: ast.ClassDef, task: str, spare: list[str]) -> PlanStep:
    described = re.search(rf"(?i)\b(?:an?|the) ((?:[a-z]+[ -]){{1,3}}){interface.name}\b", task)
    words = re.split(r"[ -]", described[1]) if described else ["default"]
    name = spare.pop(0) if spare else "".join(word[:1].upper() + word[1:] for word in words) + interface.name
    documented = [
        f"{member.name}: {' '.join(words.split())}"
        for member in interface.body
        if isinstance(member, Function) and (words := (ast.get_docstring(member) or "").partition(">>>")[0])
    ]
    opening = task or say("plan.implementation", name=interface.name)
    return PlanStep(name, "\n".join([opening, *documented]), (), f"class {name}({interface.name})")


def _ordered(steps: Sequence[PlanStep]) -> tuple[PlanStep, ...]:
    """Where docstrings mention each other, as an encoder's and a decoder's do, the file's order decides."""
    try:
        return ordered(steps)
    except CycleError:
        names = [step.name for step in steps]
        return tuple(
            PlanStep(s.name, s.description, tuple(n for n in s.dependencies if n in names[:at]), s.signature)
            for at, s in enumerate(steps)
        )

"""Makes a sound plan of what a model proposed. The user's names, signatures and words come first."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...engine.generate.reuse import takes_the_calls
from ...engine.templates.text import render_template
from ...registry.search.words import terms
from ...registry.source.abstract import read_header
from ...registry.source.signatures import signature
from ...registry.source.syntax import BUILTINS, Function, parameters
from ...registry.suites.testfile import TestFile
from . import clauses
from .design_faults import faults, undefined_types
from .plan import PlanStep, is_name, ordered
from .task_wording import written_signatures

_CHORE = re.compile(
    r"(?i)test_.*|.*module|((write|add|run|create)_?)?(unit_?)?(tests?|testing|docs|documentation|readme|main|setup)"
)


@dataclass(frozen=True)
class Wanted:
    """What the user asked for. The `tests` need these `names`, which nothing stored has.

    Unless the task is `binding`, it is toolcrib's own, and the model is free to add steps.
    """

    task: str
    names: Collection[str] = ()
    tests: Sequence[TestFile] = ()
    binding: bool = True

    @property
    def signatures(self) -> dict[str, str]:
        """The functions that the task spells out. Those that a class is said to have are its methods."""
        if not self.binding:
            return {}
        about_classes = re.findall(
            r"(?:^|[.:;] )(?:An? |The )?[A-Z]\w+ [^.;(]*\b(?:has|methods?)\b.*?(?=\. |$)", self.task
        )
        methods = {name for sentence in about_classes for name in written_signatures(sentence)} - {
            *self.names
        }
        return {name: text for name, text in written_signatures(self.task).items() if name not in methods}


@dataclass(frozen=True)
class Design:
    """`faults` are worded for the model. The steps can be built all the same."""

    steps: tuple[PlanStep, ...]
    faults: tuple[str, ...] = ()


def design(proposed: Sequence[dict[str, Any]], wanted: Wanted, stored: Collection[str]) -> Design:
    """Raises CycleError. With nothing `proposed`, the plan holds just what the user named."""
    binding = wanted.signatures
    required = [*sorted(wanted.names), *binding]
    spellings = {_bare(name): name for name in [*stored, *required]}
    steps = [step for item in proposed if (step := _read_step(item, spellings))]
    surplus = {step.name for step in steps if step.name not in required and _is_surplus(step, steps, wanted)}
    steps = with_steps_for(required, [step for step in steps if step.name not in surplus])
    steps = [_held_to(step, binding.get(step.name, ""), wanted.tests, surplus - BUILTINS) for step in steps]
    if not steps:
        return Design(())
    if binding:
        # These get their steps before the clauses are dealt out, so that they get the user's words too.
        steps = with_steps_for(
            [name for name in undefined_types(steps, stored) if name in wanted.task], steps
        )
    steps = _linked(steps, stored)
    if not wanted.binding:
        return Design(ordered(steps))
    found = clauses.clauses(wanted.task, steps)
    owners = clauses.owners(found, steps)
    unanswered = tuple(clause for clause, names in zip(found, owners, strict=True) if not names)
    for at, names in enumerate(owners):
        owners[at] = names or (owners[at - 1] if at else [step.name for step in steps])
    asked_for = {*required, *(name for names in owners for name in names)}
    # Where the user spelt out the interface, a helper that the model thought of is not part of it.
    kept = _with_what_they_need(asked_for, steps, by_signature_only=bool(binding)) if any(owners) else steps
    worded = [
        _worded(s, [c for c, names in zip(found, owners, strict=True) if s.name in names]) for s in kept
    ]
    worded = [_using_what_is_said(step) if step.name in binding else step for step in worded]
    undefined = undefined_types(worded, stored)
    found_faults = () if binding else faults(worded, unanswered, undefined)
    return Design(ordered(_linked(with_steps_for(undefined, worded), stored)), found_faults)


def with_steps_for(names: Collection[str], steps: Sequence[PlanStep]) -> list[PlanStep]:
    """Adds a step for each name that has none. Such a function may use any of the plan's types."""
    planned = [step.name for step in steps]
    missing = [name for name in dict.fromkeys(names) if name not in planned]
    types = tuple(name for name in [*planned, *missing] if name[:1].isupper())
    added = [
        PlanStep(name, render_template("plan.step", name=name), () if name in types else types)
        for name in missing
    ]
    return [*steps, *added]


def _read_step(item: dict[str, Any], spellings: dict[str, str]) -> PlanStep | None:
    def spelt(text: str) -> str:
        name = re.sub(
            r"\W+", "_", re.split(r"[(@:\[]", re.sub(r"^((async )?def|class|async) ", "", text))[0]
        ).strip("_")
        return name if name in spellings.values() else spellings.setdefault(_bare(name), name)

    text = item.get("signature", "").strip()
    name = spelt(item.get("name") or text)
    if not is_name(name):
        return None
    description = item.get("description", "").strip() or render_template("plan.step", name=name)
    return PlanStep(
        name, description, tuple(map(spelt, item.get("dependencies", ()))), _signature(name, text)
    )


def _signature(name: str, text: str) -> str:
    """In the form that a plan has, or empty if the model's is of no use."""
    header = read_header(text) or read_header(text.removeprefix("class "))
    if header is None or _bare(header.name) != _bare(name):
        return ""
    header.name = name
    if isinstance(header, Function) and name[0].isupper():
        # Capitals are an enum's members, or a base, rather than fields.
        has_fields = not any(parameter.name[0].isupper() for parameter in parameters(header.args))
        return f"{name}({ast.unparse(header.args)})" if has_fields else ""
    is_bare_class = isinstance(header, ast.ClassDef) and not any(
        ast.unparse(b)[0].isupper() for b in header.bases
    )
    return "" if is_bare_class else signature(header)


def _is_surplus(step: PlanStep, steps: Sequence[PlanStep], wanted: Wanted) -> bool:
    """A chore, a builtin, a field or a method taken for a function, or an empty class that nobody named."""
    fields = {
        word for other in steps if other.name[0].isupper() for word in re.findall(r"(\w+):", other.signature)
    }
    is_member = step.name in fields or step.name in written_signatures(wanted.task)
    is_empty = step.name[0].isupper() and step.signature in ("", f"{step.name}()")
    is_invented = is_empty and bool(wanted.signatures) and step.name not in wanted.task
    return bool(_CHORE.fullmatch(step.name)) or step.name in BUILTINS or is_member or is_invented


def _held_to(step: PlanStep, written: str, tests: Sequence[TestFile], gone: set[str]) -> PlanStep:
    """The step with the signature that the user wrote, and those of the model's type hints that fit it."""
    own, header = read_header(step.signature), read_header(written)
    if not isinstance(header, Function):
        fits = not isinstance(own, Function) or takes_the_calls(own, step.name, tests)
        return step if fits else replace(step, signature="")
    if isinstance(own, Function):

        def usable(hint: ast.expr | None) -> ast.expr | None:
            return hint if hint and gone.isdisjoint(re.findall(r"\w+", ast.unparse(hint))) else None

        hints = {parameter.name: usable(parameter.annotation) for parameter in parameters(own.args)}
        for argument in (node for node in ast.walk(header.args) if isinstance(node, ast.arg)):
            argument.annotation = argument.annotation or hints.get(argument.arg)
        header.returns = header.returns or usable(own.returns)
    return replace(step, signature=signature(header))


def _linked(steps: Sequence[PlanStep], stored: Collection[str]) -> list[PlanStep]:
    """Each step depends on what exists of its own list, and on the types that its signature or words name."""
    known, linked = [*(step.name for step in steps), *stored], []
    for step in steps:
        is_function = step.name[0].islower()
        words = set(re.findall(r"\w+", step.key if is_function else step.signature))
        users = {other.name for other in steps if step.name in other.dependencies}
        implied = [name for name in known if name[0].isupper() and name in words and name not in users]
        needs = dict.fromkeys(
            name for name in (*step.dependencies, *implied) if name in known and name != step.name
        )
        linked.append(replace(step, dependencies=tuple(needs)))
    return linked


def _with_what_they_need(
    names: set[str], steps: Sequence[PlanStep], *, by_signature_only: bool
) -> list[PlanStep]:
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(names)
    for step in steps:
        needs = re.findall(r"\b[A-Z]\w*", step.signature) if by_signature_only else step.dependencies
        graph.add_edges_from((step.name, name) for name in needs)
    needed = names.union(*(networkx.descendants(graph, name) for name in names))
    return [step for step in steps if step.name in needed]


def _worded(step: PlanStep, own_clauses: Sequence[str]) -> PlanStep:
    """The user's words, and the model's where the user's do not even name the step."""
    said = " ".join(clause if clause[-1] in ".!?" else f"{clause}." for clause in own_clauses)
    names_it = re.search(rf"\b{step.name}(\(| \w)", said) and len(said.split()) > 4
    placeholder = step.description == render_template("plan.step", name=step.name)
    if names_it or (said and placeholder):
        return replace(step, description=said)
    return replace(step, description=f"{step.description} ({said.rstrip('.')})" if said else step.description)


def _using_what_is_said(step: PlanStep) -> PlanStep:
    """Where the user's words tell which functions it uses, the model adds none, as each must be called."""
    functions = {name for name in step.dependencies if name[0].islower()}
    unsaid = {name for name in functions if {*terms(name)}.isdisjoint(terms(step.description))}
    if unsaid == functions:
        return step
    return replace(step, dependencies=tuple(name for name in step.dependencies if name not in unsaid))


def _bare(name: str) -> str:
    return name.replace("_", "").lower()

"""Reads a model's plan, and checks the facts in it: those that hold whatever the task's language."""

import ast
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...engine.generate.written import find_ignored_header, list_words
from ...engine.templates.text import render_template
from ...registry.source.abstract import read_header
from ...registry.source.stdlib import import_for
from ...registry.source.syntax import BUILTINS, Function, reads
from ...registry.suites.testfile import TestFile
from .plan import CycleError, Plan, PlanStep, is_name, ordered
from .quotes import find_quote


@dataclass(frozen=True)
class Wanted:
    """`names` need a step each. What `exists` needs none, and `packages` are those that the user allows.

    `drafted` are the steps of a draft that is to be kept, so that only their requirements are wanted.
    """

    task: str
    names: Sequence[str]
    exists: Callable[[str], object]
    tests: Sequence[TestFile] = ()
    packages: Collection[str] = ()
    drafted: Sequence[PlanStep] = ()


@dataclass(frozen=True)
class Design:
    """With no `plan`, the `faults` leave nothing to build. Otherwise it works around them.

    The `slips` are smaller faults, which it has been put right for.
    `packages` are asked for by the task and not allowed yet, and `changes` names stored code.
    """

    plan: Plan | None
    faults: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    changes: str = ""
    slips: tuple[str, ...] = ()


def read_design(data: Mapping[str, Any], wanted: Wanted) -> Design:
    slips: list[str] = []
    steps = _gather([_read_step(each) for each in data["steps"]], wanted, slips)
    if wanted.drafted:
        quotes = {step.name: step.requirements for step in steps}
        steps = [replace(step, requirements=quotes.get(step.name, ())) for step in wanted.drafted]
    implied = _list_implied(steps, wanted)
    steps = [*(PlanStep(name, "") for name in implied), *steps]
    names, module = [step.name for step in steps], data.get("module", "")
    changes = data.get("changes", "")
    design = Design(
        None,
        tuple(_list_fatal(steps, wanted)),
        list_unallowed(data.get("packages", ()), wanted),
        changes if changes in list_words(wanted.task) and wanted.exists(changes) else "",
    )
    if design.faults:
        return design
    faults = [render_template("plan.implied", name=name) for name in implied]
    faults += [] if is_name(module) or not module else [render_template("plan.bad_name", name=module)]
    kept = [_check_step(step, names, wanted, faults, slips) for step in steps]
    try:
        plan = Plan(wanted.task, ordered(kept), module if is_name(module) else "", data.get("subject", ""))
    except CycleError as error:
        return replace(design, faults=(render_template("plan.cycle", names=error.names),))
    return replace(design, plan=plan, faults=tuple(faults), slips=tuple(slips))


def list_unallowed(packages: Collection[str], wanted: Wanted) -> tuple[str, ...]:
    """Those that the task names, give or take a prefix as in pyyaml, and that the user has not allowed."""

    def is_named(package: str, text: str) -> bool:
        core = re.sub(r"^(python|py(?=\w{3}))|(python|\d+)$", "", re.sub(r"[\W_]", "", package))
        return bool(core and re.search(r"(?<![a-z])(py|python)?" + r"[\W_]?".join(core), text.lower()))

    names = [name for name in map(str.lower, packages) if re.fullmatch(r"[\w.-]{3,}", name)]
    foreign = [name for name in names if name.partition(".")[0] not in {*sys.stdlib_module_names, "pytest"}]
    allowed = " ".join(wanted.packages)
    return tuple(name for name in foreign if is_named(name, wanted.task) and not is_named(name, allowed))


def _read_step(data: Mapping[str, Any]) -> PlanStep:
    """`Cart.add(item)` describes the step Cart. The signature of a constant is its description too."""
    signature, description = data.get("signature", "").strip(), data.get("description", "").strip()
    signature = re.sub(r"^(@\w+\s+)+", "", signature)
    signature = re.sub(r"^class (?=\w+\(\w+:)", "", signature)
    if method := re.fullmatch(r"(?:def )?(\w+)\.(\w+\(.*)", signature):
        return PlanStep(
            method[1], f"{method[2]} {description}".strip(), (), "", tuple(data.get("requirements", ()))
        )
    header, constant = read_header(signature), re.fullmatch(r"(\w+)(\s*[:=].*)?", signature)
    name = header.name if header else constant[1] if constant else data.get("name") or signature
    if constant:
        signature, description = (
            "",
            f"{signature}  # {description}".removesuffix("  # ") if constant[2] else description,
        )
    needs = tuple(re.split(r"[.(]", each)[0].strip() for each in data.get("dependencies", ()))
    return PlanStep(name, description, needs, signature, tuple(data.get("requirements", ())))


def _gather(steps: Sequence[PlanStep], wanted: Wanted, slips: list[str]) -> list[PlanStep]:
    """One step for each name, less those that are slips."""
    gathered: dict[str, PlanStep] = {}
    for step in steps:
        if first := gathered.get(step.name):
            slips += (
                [render_template("plan.twice", name=step.name)] if step.signature and first.signature else []
            )
            words = "; ".join(filter(None, dict.fromkeys([first.description, step.description])))
            gathered[step.name] = replace(
                first, description=words, requirements=first.requirements + step.requirements
            )
        elif step.name in BUILTINS and step.name[0].isupper() and step.name not in wanted.names:
            slips.append(render_template("plan.built_in", name=step.name))
        else:
            gathered[step.name] = step
    return list(gathered.values())


def _list_implied(steps: Sequence[PlanStep], wanted: Wanted) -> list[str]:
    """The classes that the signatures use, and that nothing provides. One letter is a type variable."""
    used = {name for step in steps if (header := read_header(step.signature)) for name in reads(header)}
    classes = [
        name for name in sorted(used - {step.name for step in steps}) if name[0].isupper() and name[1:]
    ]
    return (
        []
        if wanted.packages
        else [name for name in classes if not (wanted.exists(name) or _is_standard(name))]
    )


def _is_standard(name: str) -> bool:
    return name in BUILTINS or name in sys.stdlib_module_names or bool(import_for(name, ""))


def _list_fatal(steps: Sequence[PlanStep], wanted: Wanted) -> Iterator[str]:
    names = [step.name for step in steps]
    if not steps:
        yield render_template("plan.empty")
    for step in steps:
        if not is_name(step.name):
            yield render_template("plan.bad_name", name=step.name[:80])
    yield from (render_template("plan.untested", name=name) for name in wanted.names if name not in names)


def _check_step(
    step: PlanStep, names: Collection[str], wanted: Wanted, faults: list[str], slips: list[str]
) -> PlanStep:
    """The step, less each part that is at fault. The types in its signature are dependencies too."""

    def is_ours(name: str) -> bool:
        return name in names or bool(wanted.exists(name))

    header = read_header(step.signature)
    used = sorted(reads(header) - {step.name}) if header else []
    # One letter is a type variable.
    unknown = [name for name in used if name[1:] and not (is_ours(name) or _is_standard(name))]
    if header and any(isinstance(node, ast.Slice) for node in ast.walk(header)):
        faults.append(render_template("plan.bad_hint", signature=step.signature))
        step = replace(step, signature="")
    elif unknown and not wanted.packages:
        faults.append(render_template("plan.undefined", name=unknown[0], step=step.name))
        step = replace(step, signature="")
    if isinstance(header, Function) and (written := find_ignored_header(wanted.task, header)):
        faults.append(render_template("step.wrong_signature", signature=written))
        step = replace(step, signature=written)
    for name in step.dependencies:
        if not (is_ours(name) or _is_standard(name) or name in wanted.packages):
            slips.append(render_template("plan.undefined", name=name, step=step.name))
    quotes = []
    for quote in filter(str.strip, step.requirements):
        if found := find_quote(wanted.task, quote):
            quotes.append(quote.strip() if quote.strip() in wanted.task else found[0])
        else:
            slips.append(render_template("plan.misquoted", quote=quote[:120]))
    needs = [*filter(is_ours, step.dependencies), *(name for name in used if name in names)]
    return replace(step, dependencies=tuple(needs), requirements=tuple(dict.fromkeys(quotes)))

"""Reads the texts and files that a caller gives into a request, and into a plan if they hold one."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeVar

from ...engine.add.inputs import Text, gather_tests, read_code
from ...engine.add.user_modules import Module
from ...engine.generate.written import list_code_names
from ...engine.sandbox.environments import vouch
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.suites.normalize import LIBRARIES
from ...registry.user_files import read_text
from .from_stubs import read_stubs
from .plan import Plan, checked, plan_from_json, read_plan
from .request import Request

T = TypeVar("T")


def read_request(
    task: str,
    tests: Text | None,
    examples: Sequence[str],
    requirements: Sequence[str],
    context: Sequence[Text],
    plan: bool | Plan | PathLike[str] = True,
    stubs: Text | None = None,
    update: str = "",
) -> tuple[Request, Plan | None]:
    task = re.sub(r"\r\n?", "\n", task).replace("\0", "").lstrip("\ufeff").strip()
    request = Request(task or "Stubs", examples=_several(examples), requirements=_several(requirements))
    if tests is not None:
        own = {Path(each).resolve() for each in (*_several(context), stubs) if isinstance(each, PathLike)}
        found = gather_tests(tests, (lambda path: path.resolve() in own) if own else None)
        name, code = "tests" if isinstance(tests, str) else str(tests), "\n\n".join(found["tests"].values())
        request = replace(request, tests=code, tests_name=name, gathered=found)
    modules = [_module(module, "context") for module in _several(context)]
    vouch(_several(requirements))
    given = _given(plan)
    if given and (update or stubs is not None):
        raise InputError("A plan goes with neither --update nor stubs.", "Leave out --plan.")
    if stubs is not None:
        names = _class_names(request)
        given, rest = read_stubs(_module(stubs, "stubs"), modules, task, names)
        modules.append(rest)
        steps = [replace(step, dependencies=()) for step in given.steps if step.name == update]
        if update and not steps:
            raise InputError(f"{rest[0]} has no stub named {update}.", "Name one of its stubs in --update.")
        given = Plan(task, tuple(steps) or given.steps)
        # The task's doctests count too, unless a step has them already.
        untold = ">>>" in task and not any(task in step.description for step in given.steps)
        task = f"Stubs: {', '.join(step.name for step in given.steps)}" + f"\n\n{task}" * untold
    elif given:
        labels = ", ".join(step.name for step in given.steps)
        task = task or given.task.strip() or (f"Steps: {labels}" if labels else given.steps[0].description)
    planning = "given" if given else "auto" if plan else "none"
    request = replace(request, task=task, planning=planning, context=tuple(modules))
    return replace(request, update=update, change=update, words=task) if update else request, given


def read_change(
    ref: str,
    text: str,
    tests: Text | None,
    examples: Sequence[str],
    requirements: Sequence[str],
    retire: Sequence[str],
) -> Request:
    title = f"Change {ref}"
    request, _ = read_request(text if text.strip() else title, tests, examples, requirements, (), plan=False)
    words = request.task if text.strip() else ""
    task = f"{title}: {words}" if words else title
    return replace(request, task=task, change=ref.strip(), words=words, retire=_several(retire))


def _class_names(request: Request) -> set[str]:
    """What the task or its tests may be calling an interface's implementation."""
    files = request.test_files((), LIBRARIES)
    needs = {name for file in files for name in file.needs if name[0].isupper() and name[-5:] != "Error"}
    calls = [
        node
        for file in files
        for node in ast.walk(syntax.parse_unchecked(file.code))
        if isinstance(node, ast.Call)
    ]
    called = {ast.unparse(call.func) for call in calls}
    tested = needs & called or needs & {name.rpartition(".")[2] for name in called}
    return tested or list_code_names(request.task)


def _module(given: Text, label: str) -> Module:
    text, name = read_code(given, label)
    return name, text


def _given(plan: bool | Plan | PathLike[str]) -> Plan | None:
    if isinstance(plan, Plan):
        return checked(plan_from_json(plan.to_json()))
    return None if isinstance(plan, bool) else read_plan(read_text(Path(plan)), str(plan))


def _several(values: Sequence[T]) -> tuple[T, ...]:
    """One string or path is taken as a list of one."""
    one: tuple[T, ...] = (values,)  # pyright: ignore[reportAssignmentType]
    return one if isinstance(values, str | PathLike) else tuple(values)

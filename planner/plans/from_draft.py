"""What a first draft shows of its task: whether it needs a plan, and the steps that its code has."""

import ast
import re
from collections.abc import Collection

from ...engine.generate.reuse import THOROUGH, strength_of
from ...engine.generate.written import list_code_names, list_headers, list_words
from ...engine.replies.trimming import without_demos
from ...registry.source import syntax
from .from_reply import Wanted
from .plan import CycleError, Plan, PlanStep, is_name, ordered
from .quotes import list_unquoted


def list_definitions(code: str) -> dict[str, syntax.Definition]:
    nodes = (each.node for each in without_demos(code))
    return {node.name: node for node in nodes if isinstance(node, syntax.Definition) and is_name(node.name)}


def needs_plan(code: str, wanted: Wanted) -> bool:
    """It needs none if the user's tests are thorough and reach all of it, or if it is one function.

    That must have a test of the user's, or a task of one clause, since its own tests may skip a clause.
    """
    defined, words = list_definitions(code), list_words(wanted.task)
    own = {name for name in defined if name in wanted.names or not wanted.exists(name)}
    if not own:
        return not words.isdisjoint(defined)  # It may be meant as a change.
    roots = wanted.names or sorted(own)[: len(own) == 1]
    reached = {name for each in syntax.reachable(syntax.statements(code), roots) for name in each.binds}
    known = {getattr(node, "name", "") for node in ast.walk(syntax.parse(code))} | {*wanted.names}
    skipped = [name for name in list_headers(wanted.task) if name not in known and not wanted.exists(name)]
    if strength_of(wanted.tests) >= THOROUGH:
        return bool(words & {*skipped, *(own - reached)})
    has_class = any(isinstance(defined[name], ast.ClassDef) for name in own)
    clauses = list_unquoted(Plan(wanted.task, (PlanStep(min(own), ""),)))
    if not wanted.tests and (len(clauses) > 1 or list_code_names(wanted.task) - list_words(code)):
        return True
    return bool(skipped or own - reached or has_class or len({*roots, *(own & words)}) != 1)


def list_named(code: str, wanted: Wanted) -> list[str]:
    """The draft's steps, if it has all that the task names. The user's tests may add some.

    A definition that the task does not name is a step too, unless one that it names uses it.
    Empty if only a whole plan can tell: where the design is open, or the task names stored code.
    """
    headers, words = list_headers(wanted.task), {*list_words(wanted.task), *wanted.names}
    written, statements = list_definitions(code), without_demos(code)
    is_lone = (
        not headers
        and [isinstance(node, syntax.Function) for node in written.values()] == [True]
        and {*wanted.names} <= written.keys()
        and list_code_names(wanted.task) <= list_words(code)
    )
    used = {name for each in syntax.reachable(statements, words & written.keys()) for name in each.binds}
    defined = {name: node for name, node in written.items() if name in words or name not in {*used, "main"}}
    assigned = (each for each in statements if isinstance(each.node, ast.Assign | ast.AnnAssign))
    constants = [name for each in assigned for name in sorted(each.binds & words) if name.isupper()]
    names = list(dict.fromkeys([*defined, *constants, *wanted.names]))
    methods = {
        (member.name, len(member.args.args) - 1)
        for node in defined.values()
        for member in node.body
        if isinstance(member, syntax.Function)
        and all(each.arg != node.name.lower() for each in member.args.args)  # That is a function's header.
    }
    functions = {name for name, (first, *_) in headers.items() if (name, len(first.args.args)) not in methods}
    classes = (
        set(re.findall(r"(?<=\W)[A-Z][a-z]\w+", wanted.task, re.ASCII)) - list_words(code) - syntax.BUILTINS
    )
    is_whole = is_lone or (headers and functions | classes <= {*names})
    is_new = not any(wanted.exists(name) for name in names if name not in wanted.names)
    return names if is_whole and is_new and all(map(is_name, names)) else []


def read_steps(code: str, task: str, names: Collection[str]) -> Plan | None:
    """A step for each of the `names`. None if they call each other in a circle.

    One that the code neither has nor calls comes last, and may use all before it.
    """
    found = syntax.statements(code)
    bound = [name for each in found for name in sorted(each.binds) if name in names]
    steps = []
    for name in dict.fromkeys([*bound, *names]):
        own = [each for each in found if name in each.binds or each.binds.isdisjoint(names)]
        used = {word for each in syntax.reachable(own, [name]) for word in each.reads}
        is_unknown = not any(name in each.binds | each.reads for each in found)
        needs = {step.name for step in steps} if is_unknown else used.intersection(names) - {name}
        steps.append(PlanStep(name, "", tuple(sorted(needs))))
    try:
        return Plan(task, ordered(steps))
    except CycleError:
        return None

"""A Python file as a task: its stubs become steps, and the rest of it is what they may build on."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ...engine.add.user_modules import Module
from ...engine.templates.text import render_template
from ...registry.errors import InputError
from ...registry.source import abstract, syntax
from ...registry.source.signatures import signature
from ...registry.source.syntax import Definition, Function, Statement
from ...registry.suites.normalize import is_test, is_test_class
from .plan import MAX_STEPS, Plan, PlanStep, is_name, ordered


def read_stubs(
    module: Module, context: Sequence[Module] = (), task: str = "", names: Collection[str] = ()
) -> tuple[Plan, Module]:
    """The plan, and the module without its stubs.

    An interface that nothing else in the file uses is implemented too: as `task` says, and under one of
    `names` if there is one to spare.
    """
    filename, text = module
    syntax.check_size(text, filename)
    tree = syntax.parse_file(text, filename)
    everything = [node for name, other in context for node in syntax.parse_file(other, name).body] + tree.body
    classes = {node.name: node for node in everything if isinstance(node, ast.ClassDef)}
    stubs, steps = _stubs(text, tree, classes)
    spare = sorted(name for name in names if name[0].isupper() and name not in {*classes, *stubs})
    # A test that mentions an interface does not use it.
    users = [node for node in tree.body if not is_test(node) and not is_test_class(node)]
    used = {name for node in users for name in syntax.reads(node) - {getattr(node, "name", "")}}
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.name not in used and abstract.promised(node, classes.get):
            steps += [] if node.name in stubs else [_implementation(node, task, spare)]
    if not steps:
        hint = "Write a function with only a signature and a docstring, or an abstract class or Protocol."
        raise InputError(f"{filename} has no stub to build.", f"{hint} A method cannot be a stub by itself.")
    if len(steps) > MAX_STEPS:
        raise InputError(f"{filename} has more than {MAX_STEPS} stubs.", "Split it into several files.")
    return Plan("", _ordered(steps)), (filename, abstract.without(text, tree, stubs))


def read_stub(module: Module, name: str) -> tuple[Plan, Module]:
    """Like `read_stubs`, with only the step for `name`, if there is one, and those that it needs."""
    filename, text = module
    tree = syntax.parse_file(text, filename)
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    stubs, steps = _stubs(text, tree, classes)
    wanted = _needed(name, {step.name: step for step in steps}) if name in stubs else set()
    plan = Plan("", _ordered([step for step in steps if step.name in wanted]))
    return plan, (filename, abstract.without(text, tree, stubs))


def _stubs(text: str, tree: ast.Module, classes: dict[str, ast.ClassDef]) -> tuple[set[str], list[PlanStep]]:
    last = {node.name: node for node in tree.body if isinstance(node, Definition)}
    stubs = {name: node for name, node in last.items() if _is_stub(node, classes)}
    rest = [found for found in syntax.statements(text) if not found.binds & stubs.keys()]
    return set(stubs), [_step(node, stubs, rest) for node in stubs.values()]


def _is_stub(node: Definition, classes: dict[str, ast.ClassDef]) -> bool:
    if not is_name(node.name) or not abstract.is_empty(node):
        return False
    if isinstance(node, Function):
        return "overload" not in abstract.decorators(node)
    marks_only = {"Protocol", "ABC"} & {*abstract.bases(node)}
    return not marks_only and bool(abstract.promised(node, classes.get))


def _step(node: Definition, stubs: Collection[str], rest: Sequence[Statement]) -> PlanStep:
    text = ast.get_docstring(node) or f"{node.name.replace('_', ' ').capitalize()}."
    header = signature(node)
    variables = ", ".join(map(ast.unparse, getattr(node, "type_params", ())))
    if variables and isinstance(node, ast.ClassDef):
        header = re.sub(rf"\b{node.name}\b", lambda name: f"{name[0]}[{variables}]", header, count=1)
    # A plain word in prose is not taken for the function of that name.
    written = re.findall(r"`(\w+)|\b(\w+)\(|\b(\w+_\w+|[A-Z]\w+)", f"{text} {header}")
    names = {"".join(groups) for groups in written}
    for example in re.findall(r"(?m)^\s*>>>(.*)", text):
        names.update(re.findall(r"""'[^']*'|"[^"]*"|\.?\w+(?:=(?!=))?""", example))
    # A definition that the stub uses may itself use another stub.
    names = names.union(*(found.reads for found in syntax.reachable(rest, names)))
    return PlanStep(node.name, text, tuple(sorted(names.intersection(stubs) - {node.name})), header)


def _implementation(interface: ast.ClassDef, task: str, spare: list[str]) -> PlanStep:
    described = re.search(rf"(?i)\b(?:an?|the) ((?:[a-z]+[ -]){{1,3}}){interface.name}\b", task)
    words = re.split(r"[ -]", described[1]) if described else ["default"]
    spare.sort(key=lambda name: not name.endswith(interface.name))
    name = spare.pop(0) if spare else "".join(word[:1].upper() + word[1:] for word in words) + interface.name
    documented = [
        f"{member.name}: {' '.join(words.split())}"
        for member in interface.body
        if isinstance(member, Function) and (words := (ast.get_docstring(member) or "").partition(">>>")[0])
    ]
    opening = task or render_template("plan.implementation", name=interface.name)
    opening += "\n" * (">>>" in opening)
    return PlanStep(name, "\n".join([opening, *documented]), (), f"class {name}({interface.name})")


def _ordered(steps: Sequence[PlanStep]) -> tuple[PlanStep, ...]:
    """Where docstrings mention each other, as an encoder's and a decoder's do, the file's order decides."""
    by_name = {step.name: step for step in steps}
    names, untangled = list(by_name), []
    for step in steps:
        earlier = names[: names.index(step.name)]
        needs = (n for n in step.dependencies if n in earlier or step.name not in _needed(n, by_name))
        untangled.append(replace(step, dependencies=tuple(needs)))
    return ordered(untangled)


def _needed(name: str, steps: Mapping[str, PlanStep]) -> set[str]:
    """The step, and all that it depends on."""
    found, queue = {name}, [name]
    for each in queue:
        queue += {*steps[each].dependencies} - found
        found.update(steps[each].dependencies)
    return found

"""A script with what it was seen to do, and the body of the test that says so."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...registry.source import syntax
from ..sandbox.wire import Message
from ..verifier.confined.checks import MATCH, PRINTED, RAISES, VALUE
from .inputs import name_variable
from .scripts import Script

Place = tuple[str, str, frozenset[int]]
"""A callee, the subject of a check, and the path that the call took through the code."""


@dataclass(frozen=True)
class Step:
    code: str
    lines: frozenset[int]
    checks: Mapping[str, str]
    """The source of each subject's value."""

    @cached_property
    def label(self) -> str:
        """The function, attribute or operator that it uses."""
        statement = syntax.parse_unchecked(self.code).body[0]
        match statement.value if isinstance(statement, ast.Expr | ast.Assign) else statement:
            case ast.BinOp(op=operator) | ast.UnaryOp(op=operator) | ast.Compare(ops=[operator, *_]):
                return type(operator).__name__
            case ast.Subscript():
                return "item"
            case node:
                return syntax.last_name(node) or type(statement).__name__

    @property
    def value(self) -> str:
        """The source of its result, if that was recorded whole."""
        return _APPROX.sub(r"\1", self.checks.get(VALUE, ""))

    def describe(self) -> str:
        """Such as `gives 3`, or `raises KeyError`."""
        verbs = {VALUE: "gives", RAISES: "raises", PRINTED: "prints"}
        facts = [
            f"{verbs.get(subject) or 'makes ' + subject.replace(VALUE, 'result') + ' =='} {source}"
            for subject, source in self.checks.items()
            if subject != MATCH
        ]
        return _APPROX.sub(r"\1", " and ".join(facts))

    def locate(self, subject: str) -> Place:
        return self.label, subject, self.lines

    def write(self, is_last: bool) -> Iterator[str]:
        checks, value = dict(self.checks), self.code
        if RAISES in checks:
            match = f", match={checks[MATCH]}" if MATCH in checks else ""
            value = _ASSIGNMENT.sub("", value)
            node = syntax.parse_unchecked(value).body[0]
            is_idle = isinstance(node, ast.Expr) and not syntax.called_name(node.value)
            yield f"with pytest.raises({checks[RAISES]}{match}):"
            yield f"    _ = {value}" if is_idle else f"    {value}"
            return
        if checks.get(VALUE) == "None" and value.endswith(")") and (len(checks) > 1 or not is_last):
            del checks[VALUE]
        uses = sum(VALUE in subject for subject in checks)
        is_call = uses and not value.startswith(("-", "not ")) and self.label not in _OPERATORS
        if uses > 1:
            yield f"result = {value}"
            value = "result"
        elif not uses:
            yield value
        elif not is_call and (VALUE not in checks or checks[VALUE] in _SINGLETONS):
            value = f"({value})"
        for subject, expected in checks.items():
            operator = "is" if expected in _SINGLETONS else "=="
            yield f"assert {subject.replace(VALUE, value)} {operator} {expected}"


_APPROX = re.compile(r"pytest\.approx\(([^()]*)\)")
_ASSIGNMENT = re.compile(r"^\w+ = ")
_SINGLETONS = ("None", "True", "False")
_OPERATORS = {kind.__name__ for base in (ast.operator, ast.cmpop) for kind in base.__subclasses__()}


@dataclass(frozen=True, eq=False)
class Recording:
    """`name` is the function or class that it is about. It `is_written` if a person or a model chose it."""

    name: str
    script: Script
    steps: tuple[Step, ...]
    seconds: float
    is_written: bool

    @cached_property
    def lines(self) -> frozenset[int]:
        return frozenset().union(*(step.lines for step in self.steps))

    @property
    def call(self) -> str:
        return "; ".join(step.code for step in self.steps)

    @property
    def raises(self) -> bool:
        return RAISES in self.steps[-1].checks

    @cached_property
    def body(self) -> str:
        return "\n".join(line for step in self.steps for line in step.write(step is self.steps[-1]))

    def without(self, barred: Collection[Place]) -> "Recording | None":
        """None if no check is left. Steps after the last check go too."""
        steps = [
            replace(step, checks={k: v for k, v in step.checks.items() if step.locate(k) not in barred})
            if barred
            else step
            for step in self.steps
        ]
        while steps and not steps[-1].checks.keys() - {MATCH}:
            steps.pop()
        return replace(self, steps=tuple(steps)) if steps else None


def name_arguments(
    script: Script, signatures: Mapping[str, Sequence[syntax.Parameter]], taken: Collection[str]
) -> tuple[str, ...]:
    """Its steps, with a variable for each list, dict or set that the last call is given and may change."""
    *steps, last = script.steps
    call = "[" in last or "{" in last
    match syntax.parse_unchecked(last).body if call else None:
        case [ast.Expr(ast.Call() as call)]:
            names = [each.name for each in signatures.get(syntax.called_name(call), ()) if each.is_positional]
            given = [*zip(names, call.args, strict=False), *((str(k.arg), k.value) for k in call.keywords)]
            taken = {*taken, *(step.partition(" = ")[0] for step in steps)}
            edits = [(node, name_variable(name, taken)) for name, node in given if isinstance(node, _MUTABLE)]
            steps += [f"{name} = {ast.unparse(node)}" for node, name in edits]
            last = syntax.replace(last, edits)
    return (*steps, last)


_MUTABLE = ast.List | ast.Dict | ast.Set


def read_steps(codes: Sequence[str], outcome: Message) -> list[Step]:
    """Nothing that a child sends is trusted to have the right shape."""
    try:
        return [
            Step(code, frozenset(map(int, step["lines"])), {str(k): str(v) for k, v in step["checks"]})
            for code, step in zip(codes, outcome["steps"], strict=False)
        ]
    except (LookupError, TypeError, ValueError):
        return []


def drop_idle_variables(script: Script, codes: Sequence[str], steps: list[Step]) -> list[Step]:
    """Undoes `name_arguments`, unless the call changed an argument."""
    at = len(script.steps) - 1
    names = [code.partition(" = ")[0] for code in codes[at:-1]]
    if len(steps) < len(codes):
        return steps[:at]
    if any(subject.removeprefix("len(").startswith(tuple(names)) for subject in steps[-1].checks):
        return steps
    return [*steps[:at], replace(steps[-1], code=script.steps[-1])]

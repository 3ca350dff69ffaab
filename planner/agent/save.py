"""Code that the agent ran, rewritten as a function of the files that it read, with its result as the test."""

import ast
import re
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain
from typing import Any

from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.rewrite import docstring
from ..plans.plan import is_name
from .toolbox import ToolResult
from .user_tools import RESERVED

MOST_KEPT = 100_000


def recipe(
    name: str,
    question: str,
    rounds: Sequence[Sequence[ToolResult]],
    files: Mapping[str, tuple[str, str]],
    read: Callable[[str], str],
    lent: Collection[str],
) -> tuple[str, str]:
    """The source and its test. `rounds` holds what ran for each question, and the last is to be saved."""
    if not is_name(name):
        raise InputError(f"{name!r} is not a public Python name.")
    ran = [outcome for outcome in rounds[-1] if outcome.code] if rounds else []
    if not ran or ran[-1].value == "None":
        raise InputError("The last answer did not come from code with a result, so there is nothing to save.")
    opener, foreign = _Opener(files, read), {*lent, *RESERVED} - {"result"}
    steps = [
        ast.unparse(opener.visit(syntax.parse_unchecked(each.code))) for each in chain.from_iterable(rounds)
    ]
    code = _function_body(_needed([step for step in steps if step], foreign))
    free = _inputs(code)
    if used := sorted(free & foreign):
        raise InputError(f"The steps use {used[0]}, which a stored component cannot have.")
    given = opener.texts(free)
    if sum(map(len, given.values())) + len(ran[-1].value) > MOST_KEPT:
        message = f"The test would hold more than {MOST_KEPT:,} characters of your files."
        raise InputError(message, "Ask the same of a small sample, and save that.")
    parameters = ", ".join(f"{variable}: str" for variable in given)
    body = textwrap.indent(f"{docstring(question)}\n{code}", "    ")
    function = f"def {name}({parameters}):\n{body}\n"
    call = f"{name}({', '.join(map(repr, given.values()))})"
    return function, f"def test_confirmed_result():\n{textwrap.indent(_check(call, ran[-1].value), '    ')}\n"


def _needed(steps: Sequence[str], foreign: set[str]) -> list[str]:
    """The last step, and those that made what it needs or may have changed that in place."""
    kept = [steps[-1]]
    for at in reversed(range(len(steps) - 1)):
        wanted, reads = _inputs("\n".join(kept)), _inputs(steps[at])
        shared = wanted & _made(steps[:at])
        may_change = shared and reads & {*shared, "result"} and not reads & foreign
        if wanted & _made([steps[at]]) or may_change:
            kept.insert(0, steps[at])
    return kept


def _made(steps: Sequence[str]) -> set[str]:
    return {name for step in steps for statement in syntax.statements(step) for name in statement.binds}


def _function_body(steps: Sequence[str]) -> str:
    """The steps, less the lines that only showed a result to the model."""
    lines = [ast.unparse(line) for step in steps for line in syntax.parse_unchecked(step).body]
    kept = ["return result"]
    for line in reversed(lines):
        is_unread = re.fullmatch(r"result = \w+", line) and "result" not in _inputs("\n".join(kept))
        if line != "result" and not is_unread:
            kept.insert(0, line)
    return re.sub(r"(?m)^result = (.+)\nreturn result\Z", r"return \1", "\n".join(kept))


def _check(call: str, shown: str) -> str:
    """An assertion that the call gives what was shown, which need not be Python that builds the value."""
    if shown.startswith("["):
        # An iterator is shown as a list.
        call = f"list({call})"
    try:
        ast.literal_eval(syntax.parse_expression(shown))
    except (ValueError, SyntaxError):
        if found := re.fullmatch(r"(?:Counter\(|defaultdict\(<class '\w+'>, )(\{.*\})\)", shown):
            return _check(call, found[1])
        if "{" not in shown:
            return f"assert repr({call}) == {shown!r}"
    return f"assert {call} == {shown}"


def _inputs(code: str) -> set[str]:
    """The names that are read before the code has bound them."""
    bound: set[str] = set()
    needed: set[str] = set()
    for statement in syntax.statements(re.sub(r"(?m)^return ", "", code)):
        compound = hasattr(statement.node, "body")
        needed |= statement.reads - bound - (statement.binds if compound else set())
        bound |= statement.binds
    return needed


class _Opener(ast.NodeTransformer):
    """Makes a parameter of each file that the code opens by name."""

    def __init__(self, files: Mapping[str, tuple[str, str]], read: Callable[[str], str]) -> None:
        self._files, self._read = files, read
        self._variables = {path: variable for variable, (path, _) in files.items()}

    def texts(self, wanted: Collection[str]) -> dict[str, str]:
        return {
            variable: self._files[variable][1] if variable in self._files else self._read(path)
            for path, variable in self._variables.items()
            if variable in wanted
        }

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("read_file"), [ast.Constant(str(path))]):
                form = "{}"
            case ast.Call(ast.Attribute(ast.Call(kind, [ast.Constant(str(path))]), "read_text")) if (
                ast.unparse(kind) in ("Path", "pathlib.Path")
            ):
                form = "{}"
            case ast.Call(ast.Name("open"), [ast.Constant(str(path)), *rest], keywords):
                modes = [*rest[:1], *(each.value for each in keywords if each.arg == "mode")]
                if any(ast.unparse(mode) not in ("'r'", "'rt'") for mode in modes):
                    return node
                form = "io.StringIO({})"
            case _:
                return node
        variable = self._variables.setdefault(path, f"text_{len(self._variables) + 1}")
        return syntax.parse_expression(form.format(variable))

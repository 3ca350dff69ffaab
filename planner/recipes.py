"""Code that the agent ran, rewritten as a function of the files that it read, with its result as the test."""

import ast
import re
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ..registry import source
from ..registry.errors import InputError
from ..registry.render import docstring
from .plan import is_name
from .toolbox import Outcome

MOST_KEPT = 100_000


def recipe(
    name: str,
    question: str,
    rounds: Sequence[Sequence[Outcome]],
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
    for earlier in reversed(rounds[:-1]):
        made = {n for outcome in earlier for s in source.statements(outcome.code) for n in s.binds}
        ran = [*earlier, *ran] if made & _inputs("\n".join(outcome.code for outcome in ran)) else ran
    opener = _Opener(files, read)
    body = [line for outcome in ran for line in opener.visit(ast.parse(outcome.code)).body]
    code = "\n".join(ast.unparse(line) for line in body if ast.unparse(line) != "result") + "\nreturn result"
    code = re.sub(r"(?m)^result = (.+)\nreturn result\Z", r"return \1", code)
    free = _inputs(code)
    if foreign := sorted(free & {*lent, "open", "read_file", "write_file", "find_files"}):
        raise InputError(f"The steps use {foreign[0]}, which a stored component cannot have.")
    given = {variable: text for variable, text in opener.texts.items() if variable in free}
    if sum(map(len, given.values())) + len(ran[-1].value) > MOST_KEPT:
        message = f"The test would hold more than {MOST_KEPT:,} characters of your files."
        raise InputError(message, "Ask the same of a small sample, and save that.")
    parameters = ", ".join(f"{variable}: str" for variable in given)
    function = (
        f"def {name}({parameters}):\n{textwrap.indent(f'{docstring(question)}{chr(10)}{code}', '    ')}\n"
    )
    call = f"{name}({', '.join(map(repr, given.values()))})"
    return function, f"def test_confirmed_result():\n    assert {call} == {ran[-1].value}\n"


def _inputs(code: str) -> set[str]:
    """The names that are read before the code has bound them."""
    bound: set[str] = set()
    needed: set[str] = set()
    for statement in source.statements(re.sub(r"(?m)^return ", "", code)):
        compound = hasattr(statement.node, "body")
        needed |= statement.reads - bound - (statement.binds if compound else set())
        bound |= statement.binds
    return needed


class _Opener(ast.NodeTransformer):
    """Makes a parameter of each file that the code opens by name."""

    def __init__(self, files: Mapping[str, tuple[str, str]], read: Callable[[str], str]) -> None:
        self.texts = {variable: text for variable, (_, text) in files.items()}
        self._variables = {path: variable for variable, (path, _) in files.items()}
        self._read = read

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        function, given = ast.unparse(node.func), [getattr(each, "value", None) for each in node.args]
        if function not in ("open", "read_file") or not given or given[1:] not in ([], ["r"], ["rt"]):
            return node
        if not isinstance(path := given[0], str):
            return node
        variable = self._variables.setdefault(path, f"text_{len(self._variables) + 1}")
        self.texts[variable] = self.texts[variable] if variable in self.texts else self._read(path)
        return ast.parse(f"io.StringIO({variable})" if function == "open" else variable, mode="eval").body

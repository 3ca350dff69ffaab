"""What a task writes as code. This reads Python's notation, and none of the words around it."""

import ast
import re

from ...registry.source.abstract import read_header
from ...registry.source.stdlib import import_for
from ...registry.source.syntax import BUILTINS, Function, parameters

_CALL = re.compile(r"(?<![A-Za-z0-9_.])([A-Za-z_][A-Za-z0-9_]+)\((?:[^()]|\([^()]*\))*\)")


def list_words(task: str) -> set[str]:
    """Its possible names. Japanese and Chinese set no space around them."""
    return {*re.findall(r"\w+", task), *re.findall(r"\w+", task, re.ASCII)}


def list_code_names(task: str) -> set[str]:
    """The names that cannot be prose: in backticks, before a bracket, or spelt as no word is."""
    found = re.findall(
        r"`(\w+)|\b(\w+)\(|\b([^\W_]+_\w+|[A-Z][a-z]+[A-Z]\w*)|^class (\w+)", task, re.ASCII | re.M
    )
    return {"".join(groups) for groups in found}


def list_headers(task: str) -> dict[str, list[Function]]:
    """Each `name(parameters)`, by name. A call with values is none, and nor is a line of a doctest."""
    headers: dict[str, list[Function]] = {}
    for match in _CALL.finditer(re.sub(r"(?m)^\s*(>>>|assert ).*", "", task)):
        is_standard = match[1] in BUILTINS or import_for(match[1], "")
        is_plural = match[0].endswith(("(s)", "(es)"))
        if isinstance(header := read_header(match[0]), Function) and not is_standard and not is_plural:
            headers.setdefault(match[1], []).append(header)
    return headers


def find_ignored_header(task: str, function: Function) -> str:
    """The task's header for this function, if that has other parameters. `f()` and `f(n=3)` may be calls."""

    def describe(each: Function) -> list[tuple[str, bool]]:
        return [(parameter.name, parameter.is_required) for parameter in parameters(each.args)]

    def is_kept(header: Function) -> bool:
        wanted, own = describe(header), describe(function)
        same_names = [name for name, _ in wanted] == [name for name, _ in own]
        return same_names and all(must <= may for (_, may), (_, must) in zip(wanted, own, strict=True))

    headers = list_headers(task).get(function.name, ())
    written = [header for header in headers if any(is_required for _, is_required in describe(header))]
    if not written or any(map(is_kept, written)):
        return ""
    return f"{function.name}({ast.unparse(written[0].args)})"

"""What a task writes as code. This reads Python's notation, and none of the words around it."""

import ast
import re

from ...registry.source.abstract import read_header
from ...registry.source.syntax import BUILTINS, Function, parameters

_CALL = re.compile(r"(?<![A-Za-z0-9_.])([A-Za-z_][A-Za-z0-9_]+)\((?:[^()]|\([^()]*\))*\)")


def list_words(task: str) -> set[str]:
    """Its possible names. Japanese and Chinese set no space around them."""
    return {*re.findall(r"\w+", task), *re.findall(r"\w+", task, re.ASCII)}


def list_code_names(task: str) -> set[str]:
    """The names that cannot be prose: in backticks, before a bracket, or spelt as no word is."""
    found = re.findall(r"`(\w+)|(\w+)\(|\b(\w+_\w+|[A-Z][a-z]+[A-Z]\w*)|^class (\w+)", task, re.ASCII | re.M)
    return {"".join(groups) for groups in found}


def list_headers(task: str) -> dict[str, list[Function]]:
    """Each `name(parameters)`, by name. A call with values is none, and nor is a line of a doctest."""
    headers: dict[str, list[Function]] = {}
    for match in _CALL.finditer(re.sub(r"(?m)^\s*(>>>|assert ).*", "", task)):
        if isinstance(header := read_header(match[0]), Function) and match[1] not in BUILTINS:
            headers.setdefault(match[1], []).append(header)
    return headers


def find_ignored_header(task: str, function: Function) -> str:
    """The task's header for this function, if the function has other parameters. `name()` says nothing."""

    def describe(each: Function) -> list[tuple[str, bool]]:
        return [(parameter.name, parameter.is_required) for parameter in parameters(each.args)]

    def is_kept(header: Function) -> bool:
        wanted, own = describe(header), describe(function)
        same_names = [name for name, _ in wanted] == [name for name, _ in own]
        return same_names and all(must <= may for (_, may), (_, must) in zip(wanted, own, strict=True))

    written = [header for header in list_headers(task).get(function.name, ()) if describe(header)]
    if not written or any(map(is_kept, written)):
        return ""
    return f"{function.name}({ast.unparse(written[0].args)})"

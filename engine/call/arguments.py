"""Turns the arguments of a call into source for the sandbox. Nothing here runs them."""

import ast
import inspect
import json
import keyword
import pickle
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.signatures import without_self
from ...registry.source.stdlib import VALUES
from ...registry.source.syntax import Function, Parameter
from . import conversion

Offered = Callable[[str, bool], bool]
"""Whether a name is a component's. It is also told whether the name is called or has an attribute read."""

_TYPES = (bytearray, bytes, complex, dict, float, frozenset, int, list, range, set, str, tuple)
_MODULES = ("collections", "datetime", "decimal", "fractions", "pathlib")
_HOMES = {name: module for module in _MODULES for name in VALUES[module].split()}
_KNOWN = {*_HOMES, *(each.__name__ for each in _TYPES)}
_FROM_TEXT = {
    "Decimal": "Decimal",
    "Fraction": "Fraction",
    "Path": "Path",
    "date": "date.fromisoformat",
    "datetime": "datetime.fromisoformat",
}


@dataclass(frozen=True)
class Typed:
    """An argument as it was typed on a command line, which the parameter that takes it gives a meaning."""

    text: str


def sources(
    callee: ast.stmt, args: Sequence[object], kwargs: Mapping[str, object], offered: Offered
) -> list[str]:
    """Each argument as it stands between the brackets of the call."""
    parameters = _accepted_by(callee)
    in_order = [each for each in parameters if each.is_positional]
    by_name = {each.name: each for each in parameters if each.kind in ("ordinary", "keyword-only")}
    by_kind = {each.kind: each for each in parameters}
    positional, named = [], dict(kwargs)
    for argument in args:
        name, equals, text = argument.text.partition("=") if isinstance(argument, Typed) else ("", "", "")
        slot = in_order[len(positional)] if len(positional) < len(in_order) else by_kind.get("*args")
        # `a=1` is a keyword, unless no parameter has that name and the next one takes text.
        is_text = name not in by_name and slot is not None and _types(slot) <= {"str", "None"}
        if equals and name.isidentifier() and not keyword.iskeyword(name) and not is_text:
            if name in named:
                raise InputError(f"The argument {name} is given twice.", "Give it once.")
            named[name] = Typed(text)
        else:
            positional.append(_source(argument, slot, offered))
    if not named:
        return positional
    pairs = [
        f"{name!r}: {_source(value, by_name.get(name, by_kind.get('**kwargs')), offered)}"
        for name, value in named.items()
    ]
    return [*positional, f"**{{{', '.join(pairs)}}}"]


def wrap_callee(callee: str, classes: Collection[str], tops: Collection[str]) -> str:
    """The source of a function that calls `callee` with its JSON arguments made into the annotated types.

    `classes` are those that the arguments name, and `tops` the top-level modules that hold components.
    """
    code = inspect.getsource(conversion)
    # A component may have taken the name of a builtin.
    load = f"(lambda scope: __import__('builtins').exec({code!r}, scope) or scope['converting'])({{}})"
    tagged = ", ".join(f"{name!r}: {name}" for name in classes)
    return f"{load}({callee}, {sorted(tops)!r}, {{{tagged}}})"


def find_tags(values: Sequence[object]) -> set[str]:
    """The names of the classes that JSON objects among the values say they are of."""
    return set(re.findall(rf"""{conversion.TAG}['"]\s*:\s*['"](\w+)""", repr(values)))


def _accepted_by(callee: ast.stmt) -> list[Parameter]:
    if isinstance(callee, Function):
        return syntax.parameters(callee.args)
    if isinstance(value := getattr(callee, "value", None), ast.Lambda):
        return syntax.parameters(value.args)
    fields = []
    for member in callee.body if isinstance(callee, ast.ClassDef) else ():
        if isinstance(member, Function) and member.name in ("__init__", "__new__"):
            return syntax.parameters(without_self(member.args))
        if isinstance(member, ast.AnnAssign) and "ClassVar" not in ast.unparse(member.annotation):
            fields.append(Parameter(ast.unparse(member.target), "ordinary", member.annotation))
    return fields


def _types(parameter: Parameter | None) -> set[str]:
    """The names in the union that annotates a parameter."""
    members = syntax.union_members(parameter.annotation) if parameter else []
    return {each.attr if isinstance(each, ast.Attribute) else ast.unparse(each) for each in members}


def _source(argument: object, parameter: Parameter | None, offered: Offered) -> str:
    if not isinstance(argument, Typed):
        return _object(argument)
    text, types = argument.text, _types(parameter)
    if text == "None" and "None" in types:
        return text
    wanted = next(iter(types - {"None"})) if len(types - {"None"}) == 1 else ""
    if wanted == "str":
        return repr(text)
    if expression := _expression(text, offered):
        return expression
    if wanted in _FROM_TEXT and not offered(wanted, False):
        return f"__import__({_HOMES[wanted]!r}).{_FROM_TEXT[wanted]}({text!r})"
    for read in (_literal, json.loads):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError):
            return _object(read(text))
    if wanted == "float" and text.lstrip("+-").lower() in ("inf", "nan"):
        return _object(float(text))
    return repr(text.encode() if wanted == "bytes" else text)


def _tree(text: str) -> ast.expr:
    value = syntax.parse_expression(text)
    last = text.strip().split("\n")[(value.end_lineno or 1) - 1]
    if last.encode()[value.end_col_offset :].strip(b") "):
        raise SyntaxError("`1 # one` is text, not the number")
    return value


def _literal(text: str) -> object:
    value = ast.literal_eval(_tree(text))
    return text if value is ... else value


def _expression(text: str, offered: Offered) -> str:
    """The source of `text` if it builds a value from components or well-known types, else nothing."""
    try:
        tree = _tree(text)
    except SyntaxError:
        return ""
    source, nodes = ast.unparse(tree), list(ast.walk(tree))
    heads = [node.func for node in nodes if isinstance(node, ast.Call)]
    calls = bool(heads)
    heads += [node.value for node in nodes if isinstance(node, ast.Attribute)]
    used = {head.id for head in heads if isinstance(head, ast.Name)}
    names = syntax.free_names(source)
    ours = {name for name in names if offered(name, name in used and (calls or name[0].isupper()))}
    if not names or not names - ours <= _KNOWN or not (ours or calls):
        return ""
    imports = [
        f"{name}=__import__({_HOMES[name]!r}).{name}" for name in sorted((names - ours) & _HOMES.keys())
    ]
    return f"(lambda {', '.join(imports)}: ({source}))()"


def _object(value: object) -> str:
    """Pickles go one way only: made here from the caller's own values, and opened in the sandbox."""
    try:
        return f"__import__('pickle').loads({pickle.dumps(value)!r})"
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"An argument of type {type(value).__name__} cannot be sent to the sandbox: {error}.",
            "Pass plain values, or export the component and call it directly.",
        ) from None

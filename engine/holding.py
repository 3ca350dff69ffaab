"""Holds a model's code to the signature or the interface that the user wrote."""

import ast
import copy
import re

from ..registry import contracts, source
from ..registry.drafts import Lookup
from ..registry.interface import definition, signature
from ..registry.source import Definition, Function
from .replies import UnusableError
from .wording import say

_HEADER = ("args", "returns", "type_params")


def held(code: str, name: str, wanted: str, task: str, offered: Lookup) -> str:
    """The code with the header `wanted`, if there is one. Raises UnusableError where that cannot be done."""

    def classes(base: str) -> ast.stmt | None:
        owner = offered(base)
        return owner and definition(owner.source_code, base)

    node, header = definition(code, name), read_header(wanted)
    refusal = UnusableError(say("step.wrong_signature", signature=wanted))
    if isinstance(node, ast.ClassDef) and not isinstance(header, Function):
        demanded = header.bases if header else _asked_for(task, classes)
        if {*contracts.bases(ast.ClassDef(name, demanded, [], [], []))} - {*contracts.bases(node)}:
            node.bases, node.keywords = demanded, []
            code = _rewritten(code, node)
        if member := contracts.unmet(node, classes):
            raise UnusableError(say("step.unmet", name=name, method=member))
    elif isinstance(node, Function) and isinstance(header, Function):
        if _parameters(node) != _parameters(header):
            raise refusal
        kind = type(node if contracts.streams(node, header) else header)
        changed = {key: getattr(header, key) for key in _HEADER if hasattr(header, key)}
        fitted = kind(**dict(ast.iter_fields(node)) | changed)
        if ast.dump(fitted) != ast.dump(node):
            code = _rewritten(code, node, fitted)
            try:
                source.parse(code)
            except SyntaxError:
                # The body awaits, and the header is not async, or the like.
                raise refusal from None
    elif header and not (name[0].isupper() and keeps(code, name, wanted)):
        raise refusal
    return code


def keeps(code: str, name: str, wanted: str) -> bool:
    """Whether the code has this very header. Of a class only the bases, or the parameters' names, count."""
    node, header = definition(code, name), read_header(wanted)
    if isinstance(node, ast.ClassDef) and isinstance(header, ast.ClassDef):
        return set(contracts.bases(header)) <= set(contracts.bases(node))
    if isinstance(node, ast.ClassDef) and isinstance(header, Function) and header.name == name:
        own = read_header(signature(node))
        # A constructor that is inherited cannot be seen here.
        inherited = bool(node.bases) and not isinstance(own, Function)
        return inherited or (_parameters(own) if isinstance(own, Function) else []) == _parameters(header)
    if isinstance(node, Function) and isinstance(header, Function) and contracts.streams(node, header):
        return signature(node).removeprefix("async ") == signature(header).removeprefix("async ")
    return header is not None and signature(node) == signature(header)


def read_header(wanted: str) -> Definition | None:
    """A signature such as `area(circle: Circle) -> float` or `class Lru(Cache)`, as an empty definition."""
    text = re.sub(r"^(async )?(?!class )(def )?", r"\1def ", wanted.strip().rstrip(":"), count=1)
    try:
        node = source.parse(f"{text}: ...").body[0] if wanted else None
    except SyntaxError:
        return None
    return node if isinstance(node, Definition) else None


def _asked_for(task: str, classes: contracts.Classes) -> list[ast.expr]:
    """The interface in words such as "an implementation of Cache"."""
    named = re.findall(r"(?i:implement\w*)(?: \w+){0,2}? `?([A-Z]\w+)|([A-Z]\w+)`? implementation", task)
    names = [name for pair in named for name in pair if name and contracts.promised(classes(name), classes)]
    return [ast.Name(name) for name in names[:1]]


def _rewritten(code: str, old: Definition, new: Definition | None = None) -> str:
    """Decorators lie outside a definition's span, so they stay as they are."""
    bare = copy.copy(new or old)
    bare.decorator_list = []
    return source.replace(code, [(old, ast.unparse(ast.fix_missing_locations(bare)))])


def _parameters(node: Function) -> list[str]:
    return [argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)]

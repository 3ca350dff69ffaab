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


def held(code: str, name: str, wanted: str, task: str, offered: Lookup) -> str:
    """The code with the header `wanted`, if there is one. Raises UnusableError where that cannot be done."""

    def classes(base: str) -> ast.stmt | None:
        owner = offered(base)
        return owner and definition(owner.source_code, base)

    node, header = definition(code, name), _header(wanted)
    if isinstance(node, ast.ClassDef) and not isinstance(header, Function):
        demanded = header.bases if header else _asked_for(task, classes)
        if {*contracts.bases(ast.ClassDef(name, demanded, [], [], []))} - {*contracts.bases(node)}:
            node.bases, node.keywords = demanded, []
            code = _rewritten(code, node)
        if (demanded or contracts.bases(node)) and (method := contracts.unmet(node, classes)):
            raise UnusableError(say("step.unmet", name=name, method=contracts.header(method)))
    elif isinstance(node, Function) and isinstance(header, Function):
        if _parameters(node) != _parameters(header):
            raise UnusableError(say("step.wrong_signature", signature=wanted))
        if signature(node) != signature(header):
            changed = {"args": header.args, "returns": header.returns}
            code = _rewritten(code, node, type(header)(**dict(ast.iter_fields(node)) | changed))
    elif header and not (isinstance(node, ast.ClassDef) and name[0].isupper()):
        raise UnusableError(say("step.wrong_signature", signature=wanted))
    return code


def keeps(code: str, name: str, wanted: str) -> bool:
    """Whether stored code has this very header."""
    node, header = definition(code, name), _header(wanted)
    if isinstance(node, ast.ClassDef) and isinstance(header, ast.ClassDef):
        return set(contracts.bases(header)) <= set(contracts.bases(node))
    return header is not None and signature(node) == signature(header)


def _header(wanted: str) -> Definition | None:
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

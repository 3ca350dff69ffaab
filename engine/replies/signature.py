"""Holds a model's code to the signature or the interface that the user wrote."""

import ast

from ...registry.source import abstract, syntax
from ...registry.source.abstract import declared_names, has_signature, read_header
from ...registry.source.binding import Lookup
from ...registry.source.rewrite import with_header
from ...registry.source.signatures import definition
from ...registry.source.syntax import Function
from ..templates.text import render_template
from .reading import UnusableReplyError

_HEADER = ("args", "returns", "type_params")


def force_signature(code: str, name: str, wanted: str, offered: Lookup) -> str:
    """The code with the header `wanted`, if there is one. Raises UnusableReplyError if it cannot."""

    def classes(base: str) -> ast.stmt | None:
        owner = offered(base)
        return owner and definition(owner.source_code, base)

    node, header = definition(code, name), read_header(wanted)
    refusal = UnusableReplyError(render_template("step.wrong_signature", signature=wanted))
    if isinstance(node, ast.ClassDef) and not isinstance(header, Function):
        demanded = header.bases if header else []
        wanted_bases = {syntax.last_name(base) for base in demanded}
        if not wanted_bases <= set(abstract.bases(node)) and not _is_a_kind_of(node, wanted_bases):
            if node.bases and abstract.bases(node) != ["object"]:
                raise UnusableReplyError(
                    render_template("step.wrong_base", name=name, base=min(wanted_bases))
                )
            node.bases = demanded
            code = with_header(code, node, node)
        if member := abstract.unmet(node, classes):
            raise UnusableReplyError(render_template("step.unmet", name=name, method=member))
    elif isinstance(node, Function) and isinstance(header, Function):
        if declared_names(node) != declared_names(header):
            raise refusal
        kind = type(node if abstract.streams(node, header) else header)
        changed = {key: getattr(header, key) for key in _HEADER if hasattr(header, key)}
        fitted = kind(**dict(ast.iter_fields(node)) | changed)
        if ast.dump(fitted) != ast.dump(node):
            code = with_header(code, node, fitted)
            try:
                syntax.parse(code)
            except SyntaxError:
                # The body awaits, and the header is not async, or the like.
                raise refusal from None
    elif header and not (name[0].isupper() and has_signature(code, name, wanted)):
        raise refusal
    return code


def _is_a_kind_of(node: ast.ClassDef, bases: set[str]) -> bool:
    """Whether its own base is a standard subclass of the wanted one, as ValueError is of Exception."""
    endings = {"Exception": ("Error", "Exception"), "Enum": ("Enum", "Flag")}
    return all(any(own.endswith(endings.get(base, ())) for own in abstract.bases(node)) for base in bases)

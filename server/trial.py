"""A call as it is typed on a component's page."""

import ast

from ..engine.call.probes import expectations
from ..engine.call.sandboxed import Returned
from ..planner import Toolcrib
from ..registry.component import Component
from ..registry.errors import InputError
from ..registry.source import syntax

LONGEST_CALL = 10_000


def suggestion(component: Component) -> str:
    """A call from its tests that needs none of their variables."""
    if component.kind == "constant":
        return component.name
    for suite in component.suites:
        for call, _ in expectations(suite.code, component.name):
            text = ast.unparse(call)
            others = set(syntax.free_names(text)) - {component.name}
            if len(text) <= 100 and all(name[0].isupper() and not name.isupper() for name in others):
                return text
    return f"{component.name}()"


def run(crib: Toolcrib, component: Component, text: str) -> Returned:
    hint = f"Write it as in Python, such as `{suggestion(component)}`."
    try:
        tree = syntax.parse_expression(text.strip())
    except SyntaxError as error:
        raise InputError(f"That is not a Python expression: {error.msg}.", hint) from None
    used: list[ast.AST] = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    used += [node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    used += ast.walk(tree) if component.kind == "constant" else ()
    if not any(isinstance(node, ast.Name) and node.id in component.names for node in used):
        raise InputError(f"That is not a call of {component.name}.", hint)
    return crib.evaluate(component.id, ast.unparse(tree))

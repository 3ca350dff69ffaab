"""A call as it is typed on a component's page."""

import ast
from contextlib import suppress

from ..engine.call.probes import probes
from ..engine.call.sandboxed import Returned
from ..engine.call.scripts import scripts
from ..planner import Toolcrib
from ..registry.component import Component
from ..registry.errors import InputError
from ..registry.source import syntax
from ..registry.source.signatures import definition

LONGEST_CALL = 10_000
_LONGEST_SUGGESTION = 300


def suggest_call(component: Component) -> str:
    """A call from its tests, with the steps before it. Empty if none of them stands alone."""
    if component.kind == "constant":
        return component.name
    tests, name = [suite.code for suite in component.suites], component.name
    with suppress(SyntaxError):  # It was written for a newer Python.
        for script in (*scripts(tests, name), *probes(tests, name)):
            if len(script) <= _LONGEST_SUGGESTION:
                return script
        node = definition(component.source_code, name)
        if isinstance(node, syntax.Function) and not any(x.is_required for x in syntax.parameters(node.args)):
            return f"{name}()"
    return ""


def evaluate_call(crib: Toolcrib, component: Component, text: str) -> Returned:
    try:
        last = syntax.parse(text.strip()).body[-1:]
    except SyntaxError as error:
        raise InputError(f"That is not Python: {error.msg}.", "Put text in quotes.") from None
    if not last or not isinstance(last[0], ast.Expr):
        raise InputError("That has no value to show.", f"End with a call of {component.name}.")
    return crib.evaluate(component.id, text.strip())

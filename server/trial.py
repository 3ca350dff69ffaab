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
            if len(script) <= _LONGEST_SUGGESTION and _is_trial(component, syntax.parse(script)):
                return script
        node = definition(component.source_code, name)
        if isinstance(node, syntax.Function) and not any(x.is_required for x in syntax.parameters(node.args)):
            return f"{name}()"
    return ""


def run(crib: Toolcrib, component: Component, text: str) -> Returned:
    example = suggest_call(component)
    hint = f"Write it as in Python, such as `{example}`." if example else "Write it as in Python."
    try:
        tree = syntax.parse(text.strip())
    except SyntaxError as error:
        raise InputError(f"That is not Python: {error.msg}.", hint) from None
    if not _is_trial(component, tree):
        raise InputError(f"That is not a call of {component.name}.", hint)
    return crib.evaluate(component.id, ast.unparse(tree))


def _is_trial(component: Component, tree: ast.Module) -> bool:
    """Whether it uses the component, and ends in an expression whose value can be shown."""
    used: list[ast.AST] = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    used += [node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    used += ast.walk(tree) if component.kind == "constant" else ()
    is_used = any(isinstance(node, ast.Name) and node.id in component.names for node in used)
    return is_used and isinstance(tree.body[-1], ast.Expr)

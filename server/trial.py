"""A call as it is typed on a component's page."""

import ast

from ..engine.call.arguments import Typed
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
    call = tree if isinstance(tree, ast.Call) else ast.Call(tree, [], [])
    name = ast.unparse(call.func)
    is_bare = call is not tree and component.kind != "constant"
    if name not in component.names or is_bare:
        raise InputError(f"That is not one call of {component.name}.", hint)
    kwargs = {}
    for keyword in call.keywords:
        if keyword.arg is None:
            raise InputError("Arguments cannot be unpacked here.", hint)
        kwargs[keyword.arg] = _argument(keyword.value)
    args = [_argument(node) for node in call.args]
    return crib.call(f"{component.ref(name)}@{component.version}", args, kwargs)


def _argument(node: ast.expr) -> object:
    text = ast.unparse(node)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        is_constant = isinstance(node, ast.Name) and node.id.isupper()
        if is_constant or any(isinstance(each, ast.Call | ast.Attribute) for each in ast.walk(node)):
            return Typed(text)
    raise InputError(f"`{text}` is not a plain value.", "Put text in quotes, and write numbers out.")

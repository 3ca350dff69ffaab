"""A call as it is typed on a component's page."""

import ast
from collections.abc import Iterator

from ..engine.call.sandboxed import Returned
from ..engine.call.scripts import looks
from ..planner import Toolcrib
from ..registry.component import Component
from ..registry.errors import InputError
from ..registry.source import syntax
from ..registry.source.signatures import definition
from ..registry.source.stdlib import import_for

LONGEST_CALL = 10_000
_LONGEST_SUGGESTION = 300


def suggest_call(component: Component) -> str:
    """A call from its tests, with the steps before it. Empty if none of them stands alone."""
    if component.kind == "constant":
        return component.name
    for suite in component.suites:
        for script in _list_scripts(suite.code):
            if len(script) <= _LONGEST_SUGGESTION and _is_trial(component, syntax.parse(script)):
                return script
    node = definition(component.source_code, component.name)
    needs_nothing = isinstance(node, syntax.Function) and not any(
        parameter.is_required for parameter in syntax.parameters(node.args)
    )
    return f"{component.name}()" if needs_nothing else ""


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


def _list_scripts(code: str) -> Iterator[str]:
    """What each test looks at, if that needs nothing else from its file. Those that raise come last."""
    statements = syntax.statements(code)
    local = {
        name
        for each in statements
        for name in each.binds
        if not isinstance(each.node, ast.ImportFrom) and not import_for(name, code)
    }
    functions = [node for node in ast.walk(syntax.parse(code)) if isinstance(node, ast.FunctionDef)]
    found = []
    for test in (each for each in functions if each.name.startswith("test")):
        given = {parameter.name for parameter in syntax.parameters(test.args)}
        steps = [*_read_fixtures(functions, given), *_read_first_row(test), *test.body]
        for look in looks(ast.FunctionDef(**vars(test) | {"body": steps})):
            if syntax.free_names(look.script).isdisjoint(local | given):
                found.append(look)
    yield from (look.script for look in sorted(found, key=lambda look: not look.wanted))


def _read_fixtures(functions: list[ast.FunctionDef], names: set[str]) -> Iterator[ast.stmt]:
    for function in functions:
        match function.body:
            case [*steps, ast.Return(ast.expr() as value)] if function.name in names:
                yield from (*steps, *ast.parse(f"{function.name} = {ast.unparse(value)}").body)


def _read_first_row(test: ast.FunctionDef) -> Iterator[ast.stmt]:
    """Assignments that stand in for `parametrize`."""
    for mark in test.decorator_list:
        match mark:
            case ast.Call(ast.Attribute(attr="parametrize"), [names, ast.List([row, *_])]):
                targets = ast.unparse(names).strip("()[]").replace("'", "").replace(",", " ").split()
                values = getattr(row, "elts", getattr(row, "args", ())) if targets[1:] else [row]
                for name, value in zip(targets, values, strict=False):
                    yield from ast.parse(f"{name} = {ast.unparse(value)}").body

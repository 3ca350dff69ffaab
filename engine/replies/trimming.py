"""Leaves out of a model's code only what cannot matter to it: tests, demos, and what is inert and unused."""

import ast
import sys
from collections.abc import Collection

from ...registry.source import syntax
from ...registry.source.imports import remove_imports
from ...registry.source.stdlib import import_for
from ...registry.source.syntax import Definition, Function, Import, Statement
from ...registry.suites.normalize import checks, is_test, is_test_class

_REFLECTION = {"globals", "vars", "locals", "eval", "exec"}


def without_demos(code: str, names: Collection[str] = ()) -> list[Statement]:
    """The statements that are not tests, prints or asserts, nor there only for the sake of those."""
    everything = syntax.statements(code)
    tests = {name for s in everything if _is_test(s.node) for name in s.binds}
    found = [s for s in everything if not _is_test(s.node) and not syntax.is_main_guard(s.node)]
    definitions = [s for s in found if isinstance(s.node, Definition)]
    needed = syntax.reachable(found, {*names}.union(*(s.binds for s in definitions)))
    in_use = {name for s in needed for name in s.binds | s.reads}
    state = {name for s in needed if not isinstance(s.node, Definition | Import) for name in s.binds}
    writers = {name for s in definitions if _assigned_to(s.node) & state for name in s.binds} - {*names}

    def is_idle(script: Statement) -> bool:
        return not _assigned_to(script.node) & in_use and not (names and script.reads & writers)

    scripts = [s for s in found if s not in needed and not isinstance(s.node, Import)]
    demos = [s for s in scripts if (_shows(s.node) or s.reads & tests) and is_idle(s)]
    # The variables that a demo shows, such as `account = Account()`, and what it does to them.
    setting_up = syntax.reachable(scripts, {name for s in demos for name in s.reads}) if definitions else []
    variables = {name for s in setting_up for name in s.binds}
    staging = [s for s in scripts if s not in demos and (s in setting_up or s.reads & variables)]
    if any(s.reads & state or not is_idle(s) for s in staging):
        staging = []
    return [s for s in found if s not in (*demos, *staging)]


def only_what_matters(code: str, names: Collection[str]) -> str:
    """The code that `names` need, and all that may act on them, such as a handler that registers itself."""
    found = syntax.statements(code)
    if any(s.reads & _REFLECTION for s in found) or "sys.modules" in code:
        return code
    standard = {name for s in found if _imports_standard(s.node) for name in s.binds}
    own = {name for s in found for name in s.binds} - standard

    def is_standard(name: str) -> bool:
        return name not in own and (name in standard | syntax.BUILTINS or bool(import_for(name, code)))

    acting = [s for s in found if not all(map(is_standard, _run_at_once(s)))]
    roots = {*names, "annotations"}.union(*(s.reads | s.binds for s in acting))
    needed = syntax.reachable(found, roots)
    kept = [s for s in found if s in needed or s in acting]
    return remove_imports(syntax.join(kept, code), standard - roots.union(*(s.reads for s in kept)))


def left_out(before: str, *after: str) -> list[str]:
    """The first line of each statement that is gone, apart from imports and tests."""
    kept = [statement for code in after for statement in syntax.statements(code)]
    names, texts = {name for s in kept for name in s.binds}, {ast.dump(s.node) for s in kept}
    gone = []
    for statement in syntax.statements(before):
        node = statement.node
        stays = ast.dump(node) in texts or (isinstance(node, Definition) and node.name in names)
        if not (stays or isinstance(node, Import | ast.Assert) or _is_test(node) or syntax.is_text(node)):
            gone.append(before.split("\n")[node.lineno - 1].strip()[:60])
    return gone


def _is_test(node: ast.stmt) -> bool:
    return isinstance(node, Definition) and (is_test(node) or is_test_class(node)) and checks(node)


def _shows(node: ast.stmt) -> bool:
    called = {syntax.called_name(inner) for inner in syntax.own_nodes(node)}
    return checks(node) or bool(called & {"print", "input"})


def _assigned_to(node: ast.stmt) -> set[str]:
    """The names whose items or attributes it sets, or whose methods it calls for their effect."""
    targets = [n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store)]
    targets = [n for n in targets if not isinstance(n, ast.Name)]
    for inner in ast.walk(node):
        match inner:
            case ast.Expr(ast.Call(func=ast.Attribute(value=owner))):
                targets.append(owner)
    return {n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)}


def _imports_standard(node: ast.stmt) -> bool:
    return isinstance(node, Import) and syntax.imported_modules(ast.unparse(node)) <= sys.stdlib_module_names


def _run_at_once(statement: Statement) -> set[str]:
    """The names that it may run, or hand to a call, on import. "" stands for one made for its effect."""
    node = statement.node
    if isinstance(node, Import):
        return set() if statement.binds else {""}
    if isinstance(node, Function):
        parts = node.decorator_list
    elif isinstance(node, ast.ClassDef):
        parts = [*node.decorator_list, *node.bases, *node.keywords]
    elif isinstance(node, ast.Assign | ast.AnnAssign) and not _assigned_to(node):
        parts = [inner for inner in ast.walk(node) if isinstance(inner, ast.Call)]
    else:
        return set() if syntax.is_text(node) else {""}
    return {n.id for part in parts for n in ast.walk(part) if isinstance(n, ast.Name)}

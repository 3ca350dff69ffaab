"""Gives pytest the checks that stand outside any test. Their order and their variables stay as written."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence

from ..source import syntax
from ..source.syntax import Definition, Function, Import, Statement
from .normalize import checks, is_test, is_test_class

_RUNNER = re.compile(r"(doctest|unittest|pytest)\.(main|testmod)|sys\.path\.\w+")


def collectable(code: str, pasted: Collection[str]) -> str:
    """Wraps the checks outside any test. Drops runners, demos and definitions of the `pasted` names."""
    found = syntax.statements(code)
    found_own = [s for s in found if not (isinstance(s.node, Definition) and s.node.name in pasted)]
    checkers = _checkers(found_own)
    blocks = []
    for statement in found:
        node = statement.node
        if isinstance(node, ast.If) and syntax.is_main_guard(node) and _is_check(statement, checkers):
            blocks.append((node, ast.unparse(ast.Module(node.body, []))))
    if blocks:
        return collectable(syntax.replace(code, blocks), pasted)

    useful = _without_scaffolding(found_own, checkers)
    script = [s for s in useful if _is_script(s.node)]
    checking = [s for s in script if _is_check(s, checkers)]
    moved = _movable(useful, script, checking) if checking else []
    if checking and not moved and not any(_defines_tests(s.node) for s in useful):
        moved = [s for s in useful if not isinstance(s.node, Import)]
    if not moved:
        return code if len(useful) == len(found) else syntax.join(useful, code)
    independent = moved == checking == script and not any(s.binds for s in moved)
    groups = [[s] for s in moved] if independent else [moved]
    taken = {name for s in found for name in s.binds}
    names = (name for n in itertools.count(1) if (name := f"test_statement_{n}") not in taken)
    tests = [_test(name, group) for group, name in zip(groups, names, strict=False)]
    rest = syntax.join([s for s in useful if s not in moved], code)
    return "\n\n".join(filter(None, [rest, *tests]))


def _movable(
    useful: Sequence[Statement], script: Sequence[Statement], checking: Sequence[Statement]
) -> list[Statement]:
    """The part of the script that can go into a test, while the variables that functions use stay global.

    It is empty if that would change what some statement sees.
    """
    definitions = [s for s in useful if s not in script]
    bindings = Counter(name for s in useful if not isinstance(s.node, Import) for name in s.binds)
    used = {name for s in script for name in s.reads}
    if any(bindings[name] > 1 for s in definitions for name in s.binds & used):
        return []
    read = {name for s in definitions for name in s.reads}
    shared = [s for s in syntax.reachable(useful, read) if s in script]
    if not shared:
        return list(script)
    start = script.index(checking[0])
    hoisted = [s for s in script[start:] if s in shared]
    moved = [s for s in script[start:] if s not in shared]
    staying = {name for s in (*script[:start], *hoisted) for name in s.binds}
    variables = {name for s in script for name in s.binds}
    for statement in hoisted:
        if (
            statement in checking
            or statement.reads & variables
            or any(bindings[n] > 1 for n in statement.binds)
        ):
            return []
    for statement in moved:
        if statement.binds & staying or (statement not in checking and statement.reads & staying):
            return []
    return moved


def _test(name: str, body: Sequence[Statement]) -> str:
    lines = [statement.node for statement in body]
    if rebound := sorted({each for line in lines for each in syntax.declared_global(line)}):
        lines.insert(0, ast.Global(rebound))
    return f"def {name}():\n{syntax.indented(lines)}\n"


def _checkers(found: Sequence[Statement]) -> set[str]:
    """The helpers that check something, themselves or through other helpers."""
    helpers = [s for s in found if isinstance(s.node, Definition) and not _is_collected(s.node)]
    checkers = set()
    for helper in helpers:
        reached = syntax.reachable(helpers, helper.binds)
        if any(checks(s.node) or (isinstance(s.node, Function) and _raises(s.node)) for s in reached):
            checkers |= helper.binds
    return checkers


def _is_check(statement: Statement, checkers: Collection[str]) -> bool:
    node = statement.node
    calls_checker = any(syntax.called_name(inner) in checkers for inner in ast.walk(node))
    return (
        checks(node)
        or (syntax.is_main_guard(node) and _raises(node))
        or (calls_checker and not _assigns(node))
    )


def _assigns(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign | ast.AnnAssign)


def _raises(node: ast.stmt) -> bool:
    errors = (syntax.last_name(inner.exc) for inner in ast.walk(node) if isinstance(inner, ast.Raise))
    return any(error not in ("", "SystemExit") for error in errors)


def _without_scaffolding(found: Sequence[Statement], checkers: Collection[str]) -> list[Statement]:
    script = [s for s in found if _is_script(s.node) and not syntax.is_main_guard(s.node)]
    last_check = max((s.first for s in script if _is_check(s, checkers)), default=0)
    variables = {name for s in script for name in s.binds}
    collected = {name for s in found if _is_collected(s.node) for name in s.binds}
    kept = []
    for statement in found:
        node = statement.node
        call = node.value if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
        if call and ast.unparse(call.func) in ("print", "input"):
            # `print(account.deposit(5))` is a step of the script, and not only a demo.
            has_effect = sum(isinstance(inner, ast.Call) for inner in ast.walk(call)) > 1
            is_seen = statement.first < last_check or bool(collected and statement.reads & variables)
            is_scaffolding = not (has_effect and is_seen)
        else:
            is_scaffolding = call is not None and _runs_tests(call, collected)
        if not syntax.is_main_guard(node) and (not is_scaffolding or _is_check(statement, checkers)):
            kept.append(statement)
    return kept


def _runs_tests(node: ast.expr, collected: Collection[str]) -> bool:
    """Whether it only does what pytest does anyway: finds the code, runs the tests and exits."""
    if not isinstance(node, ast.Call):
        return False
    name = ast.unparse(node.func)
    if name in ("exit", "sys.exit"):
        return all(isinstance(each, ast.Constant) or _runs_tests(each, collected) for each in node.args)
    is_bare = not node.args and not node.keywords
    return bool(_RUNNER.fullmatch(name)) or (is_bare and (name in collected or name == "main"))


def _is_collected(node: ast.stmt) -> bool:
    return is_test(node) or is_test_class(node)


def _defines_tests(node: ast.stmt) -> bool:
    return any(_is_collected(inner) for inner in ast.walk(node) if isinstance(inner, Definition))


def _is_script(node: ast.stmt) -> bool:
    return not (isinstance(node, Definition | Import) or syntax.is_text(node) or _defines_tests(node))

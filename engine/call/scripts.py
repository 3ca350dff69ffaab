"""Probes of several steps, for code with state: `jar = Jar(); jar.add(2); jar.total()`."""

import ast
import contextlib
import random
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ...registry.source import syntax
from ...registry.source.stdlib import import_for
from .variation import is_standard, varied

_VARIATIONS = 20
_ABOUT_TYPES = ("isinstance", "issubclass", "hasattr", "callable")


@dataclass(frozen=True)
class Look:
    """What a test looks at, as a `script` with the steps before it, and the value that is `wanted`."""

    script: str
    wanted: str = ""


def scripts(tests: Sequence[str], name: str, *, stateful: bool = False) -> list[str]:
    """The tests' looks that involve `name`, and variations. If `stateful`, only those after an action."""
    return list(_scripts(tuple(tests), name, stateful))


def split(script: str) -> tuple[str, str]:
    """The steps, of which a single call has none, and the expression whose value is the result."""
    body = _tree(script).body
    return (_text(body[:-1]), _text(body[-1:])) if body[1:] else ("", script)


def names_in(script: str) -> set[str]:
    return _names(_tree(script))


def looks(test: ast.FunctionDef) -> Iterator[Look]:
    """It reads as far as the test is a straight line."""
    steps: list[ast.stmt] = []
    for line in test.body:
        match line:
            case ast.Assign() | ast.AugAssign() | ast.Expr(ast.Call()):
                steps.append(line)
            case ast.With([ast.withitem(context)], [ast.Expr(seen)]) if (
                syntax.called_name(context) == "raises"
            ):
                yield Look(_ending_in(steps, seen))
                return
            case ast.Assert(claim):
                seen, wanted = _sides(claim, steps)
                yield Look(_ending_in(steps, seen), wanted)
                # A method such as `pop` changes what the later looks see.
                if steps and isinstance(seen, ast.Call) and isinstance(seen.func, ast.Attribute):
                    steps.append(ast.Expr(seen))
            case _ if not syntax.is_text(line):
                return


def _sides(claim: ast.expr, steps: Sequence[ast.stmt]) -> tuple[ast.expr, str]:
    """What is looked at, and what it must equal if the claim says so."""
    match claim:
        case ast.Compare(left, [operator], [right]) if not isinstance(operator, ast.In | ast.NotIn):
            seen, other = (left, right) if _names(_resolved(steps, left)) else (right, left)
            if isinstance(operator, ast.Eq | ast.Is):
                return seen, ast.unparse(_resolved(steps, other))
            return claim if _names(other) else seen, ""
        case ast.UnaryOp(ast.Not(), seen):
            return seen, ""
    return claim, ""


def _resolved(steps: Sequence[ast.stmt], node: ast.expr) -> ast.expr:
    """The literal that a variable such as `expected` holds, if no other step mentions it."""
    match node, [step for step in steps if not _names(step).isdisjoint(_names(node))]:
        case ast.Name(), [ast.Assign([ast.Name()], value)] if not _names(value):
            return value
    return node


def _ending_in(steps: Sequence[ast.stmt], seen: ast.expr) -> str:
    match steps, seen:
        case [*before, ast.Assign([ast.Name(assigned)], value)], ast.Name(name) if name == assigned:
            return _text([*before, ast.Expr(value)])
    return _text([*steps, ast.Expr(seen)])


@lru_cache(maxsize=16)
def _scripts(tests: tuple[str, ...], name: str, stateful: bool) -> tuple[str, ...]:
    found = dict.fromkeys(script for code in tests for script in _standing_alone(code, name))
    trees = [_tree(script) for script in found]
    seeds = [tree for tree in trees if _actions(tree) or not stateful]
    chosen = dict.fromkeys(_text(seed.body) for seed in seeds)
    chance, stock = random.Random(0), [each for seed in seeds for each in _literals(seed)]
    for _ in range(_VARIATIONS * 10):
        if not seeds or len(chosen) >= len(seeds) + _VARIATIONS:
            break
        chosen[_one_varied(chance.choice(seeds), stock, chance)] = None
    return tuple(chosen)


def _standing_alone(code: str, name: str) -> Iterator[str]:
    """The scripts that need no fixture, no helper and no module of the test's, and see nothing private."""
    local = {
        bound
        for statement in syntax.statements(code)
        if not _may_import_components(statement.node)
        for bound in statement.binds
        if not (isinstance(statement.node, syntax.Import) and import_for(bound, code))
    }
    for test in ast.walk(syntax.parse(code)):
        if isinstance(test, ast.FunctionDef) and test.name.startswith("test"):
            given = {parameter.name for parameter in syntax.parameters(test.args)}
            for look in looks(test):
                if _involves(_tree(look.script), name, barred=local | given | {"pytest"}):
                    yield look.script


def _may_import_components(node: ast.stmt) -> bool:
    """If what it imports is no component after all, the script raises NameError, which nobody counts."""
    return isinstance(node, ast.ImportFrom) and (
        bool(node.level) or (node.module or "").partition(".")[0] not in sys.stdlib_module_names
    )


def _involves(tree: ast.Module, name: str, barred: Collection[str]) -> bool:
    is_private = any(isinstance(node, ast.Attribute) and node.attr[0] == "_" for node in ast.walk(tree))
    last = tree.body[-1].value if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    is_idle = last is None or not _names(last) or syntax.called_name(last) in _ABOUT_TYPES
    return name in _names(tree) and _names(tree).isdisjoint(barred) and not (is_private or is_idle)


@dataclass(frozen=True)
class _Literal:
    """An argument. Those with the same `role` are given to the same parameter."""

    node: ast.expr
    role: tuple[str, int | str | None]
    value: Any


def _literals(tree: ast.Module) -> Iterator[_Literal]:
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        for key, node in (*enumerate(call.args), *((word.arg, word.value) for word in call.keywords)):
            with contextlib.suppress(ValueError, TypeError):
                yield _Literal(node, (syntax.called_name(call), key), ast.literal_eval(node))


def _one_varied(tree: ast.Module, stock: Sequence[_Literal], chance: random.Random) -> str:
    """With one argument changed, or one action done twice."""
    literals, actions = list(_literals(tree)), _actions(tree)
    if actions and (not literals or chance.random() < 0.3):
        at = chance.choice(actions)
        return _text([*tree.body[: at + 1], *tree.body[at:]])
    if not literals:
        return _text(tree.body)
    one = chance.choice(literals)
    peers = [each.value for each in stock if each.role == one.role and type(each.value) is type(one.value)]
    value = chance.choice(peers) if is_standard(one.role[0]) else varied(one.value, peers, chance)
    return syntax.replace(_text(tree.body), [(one.node, repr(value))]).strip()


def _actions(tree: ast.Module) -> list[int]:
    """Where the steps are that are taken for their effect."""
    return [at for at, step in enumerate(tree.body[:-1]) if isinstance(step, ast.Expr)]


def _tree(script: str) -> ast.Module:
    """Empty for what is not Python: a doubt may have come in a file that someone edited."""
    try:
        return syntax.parse(script)
    except SyntaxError:
        return ast.Module([], [])


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _text(steps: Sequence[ast.stmt]) -> str:
    return "; ".join(map(ast.unparse, steps))

"""Scripts: a call, or a few steps that end in one. They are read from docstrings, tests and replies."""

import ast
import contextlib
import doctest
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from ...registry.source import syntax

_LONGEST_SCRIPT, _LONGEST_STEP = 10, 400


@dataclass(frozen=True)
class Script:
    """Each of its `steps` is one statement. `claim` is the value that the docstring gives the last."""

    steps: tuple[str, ...]
    claim: str = ""


def list_names(code: str) -> set[str]:
    return {node.id for node in ast.walk(syntax.parse(code)) if isinstance(node, ast.Name)}


def is_literal(node: ast.AST) -> bool:
    with contextlib.suppress(ValueError, TypeError):
        ast.literal_eval(node)
        return True
    return False


def find_calls(text: str, names: Collection[str]) -> Iterator[Script]:
    """The calls with literal arguments in any text, such as a docstring or a test file."""
    for found in re.finditer(r"(\w+)\((?=(.*\)))", text):
        ends = re.finditer(r"\)", found[2][:_LONGEST_STEP]) if found[1] in names else ()
        for end in ends:
            with contextlib.suppress(SyntaxError):
                call = syntax.parse_expression(found[0] + found[2][: end.end()])
                if isinstance(call, ast.Call) and all(
                    map(is_literal, [*call.args, *(word.value for word in call.keywords)])
                ):
                    yield Script((ast.unparse(call),))
                break


def read_doctest(docstring: str, module: str) -> list[Script]:
    try:
        examples = doctest.DocTestParser().get_examples(re.sub(r"(?m)^\s*```.*", "", docstring))
    except ValueError:
        return []
    return _read_steps(((each.source, each.want) for each in examples if not each.options), module)


def read_reply(code: str, module: str) -> list[Script]:
    """Reads what it can, line by line. An assertion gives its call."""
    lines, pending = [], ""
    for line in (line.strip().removeprefix(">>> ") for line in code.split("\n")):
        for text in (pending + line, line):
            with contextlib.suppress(SyntaxError):
                syntax.parse(text)
                lines.append((text, ""))
                pending = ""
                break
        else:
            pending = "" if line.endswith(":") else f"{pending}{line}\n"
    return _read_steps(lines, module)


def _read_steps(lines: Iterable[tuple[str, str]], module: str) -> list[Script]:
    """A script for each statement, with the earlier ones that bear on its variables."""
    prefix = (
        rf"\b(?:{re.escape(module)}|{module.rpartition('.')[2]})\.(?=\w+\()|\bdatetime\.(?=date|time[dz])"
    )
    scripts, histories, steps = [], dict[str, set[int]](), []
    for source, want in lines:
        try:
            statements = syntax.parse(re.sub(prefix, "", source)).body
        except SyntaxError:
            continue
        for statement, claim in (_find_step(each, want.strip()) for each in statements):
            if not isinstance(statement, ast.Expr | ast.Assign | ast.AugAssign | ast.Delete):
                continue
            steps.append(ast.unparse(statement))
            names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            fresh = {
                n.id for n in names if isinstance(n.ctx, ast.Store) and isinstance(statement, ast.Assign)
            }
            used = {node.id for node in names if node.id not in fresh or isinstance(node.ctx, ast.Load)}
            history = {len(steps) - 1}.union(*(histories.get(name, ()) for name in used))
            histories |= dict.fromkeys(fresh | (used & histories.keys()), history)
            own = [steps[at] for at in sorted(history)]
            if fresh and isinstance(statement, ast.Assign):
                own[-1] = ast.unparse(statement.value)
            if len(own) <= _LONGEST_SCRIPT and len(steps[-1]) <= _LONGEST_STEP:
                scripts.append(Script(_inline_literals(own), claim))
    return scripts


def _find_step(statement: ast.stmt, want: str) -> tuple[ast.stmt, str]:
    match statement:
        case ast.Assert(ast.Compare(seen) | ast.UnaryOp(ast.Not(), seen) | seen):
            return ast.Expr(seen), ""
        case ast.Expr(ast.Call(ast.Name("print"), [*_, seen]) | ast.Await(seen)):
            return ast.Expr(seen), ""
        case ast.Expr(ast.Compare(ast.Call() as left, [ast.Eq()], [right])) if is_literal(right):
            return ast.Expr(left), ""
    return statement, want


def _inline_literals(steps: list[str]) -> tuple[str, ...]:
    """`items = [1]; f(items)` becomes `f([1])`, which can go into a table."""
    *setup, last = syntax.parse("\n".join(steps)).body
    values = {
        ast.unparse(s.targets[0]): s.value for s in setup if isinstance(s, ast.Assign) and is_literal(s.value)
    }
    match last:
        case ast.Expr(ast.Call(ast.Name()) as call) if setup and len(values) == len(setup):
            uses = [node for node in ast.walk(call) if isinstance(node, ast.Name) and node.id in values]
            edits = [(node, ast.unparse(values[node.id])) for node in uses]
            return (syntax.replace("\n".join(steps), edits).rpartition("\n")[2],)
    return tuple(steps)

"""Reads a model's tests. What a check demands is never changed: it is kept, or left out on record."""

import ast
import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.binding import Lookup
from ...registry.source.rewrite import renamed
from ...registry.source.syntax import Import
from ...registry.suites.normalize import checks, is_test
from ...registry.suites.testfile import TestFile, aliased
from .guessed_wording import without_guessed_wording
from .repair import parsable


@dataclass(frozen=True)
class ModelTests:
    """`left_out` names each test that cannot be run, and says why."""

    file: TestFile | None
    left_out: tuple[str, ...] = ()


def tests_for_draft(
    text: str, draft: Component, own: str, lookup: Lookup, modules: Collection[str]
) -> ModelTests:
    """The distinct tests in `text` that use the draft, which the model called `own`."""
    code, broken = _valid_statements(text)
    with contextlib.suppress(NameError):  # The tests use the right name already.
        code = renamed(code, own, draft.name)
    file = _read(code, draft.names, lookup, modules, apart=not _has_state(draft))
    if file is None:
        return ModelTests(None, broken)
    unknown = file.needs - file.subjects
    if len(unknown) == 1 and file.needs.isdisjoint(draft.names):
        file = aliased(file, dict.fromkeys(unknown, draft.name))
    return _usable(file, draft.names, broken)


def tests_for_module(
    text: str, names: Collection[str], lookup: Lookup, modules: Collection[str], said: str | None = None
) -> ModelTests:
    """The distinct tests in `text` that use some of these names, which need not exist yet.

    If the model did not see the code, `said` is what it could know of the wording of messages.
    """
    code, broken = _valid_statements(text)
    if said is not None:
        written, code = code, without_guessed_wording(code, said)
        if code != written:
            broken += ("checks on the wording of messages, as the task leaves it open",)
    file = _read(code, names, lookup, modules, apart=True)
    return _usable(file, names, broken) if file else ModelTests(None, broken)


def _read(
    code: str, names: Collection[str], lookup: Lookup, modules: Collection[str], apart: bool
) -> TestFile | None:
    mentioned = {name for statement in syntax.statements(code) for name in statement.reads | statement.binds}
    subjects = {*names, *filter(lookup, mentioned - syntax.BUILTINS)}
    try:
        file = TestFile.read(code, "model", subjects=subjects, provided=modules)
        return replace(file, code=_named_apart(file.code, apart))
    except (InputError, SyntaxError):
        return None


def _usable(file: TestFile, names: Collection[str], broken: tuple[str, ...]) -> ModelTests:
    distinct: dict[str, str] = {}
    left_out = list(broken)
    for test, needs in file.tests.items():
        if unknown := sorted(needs - file.subjects):
            left_out.append(f"{test}, as nothing defines {unknown[0]}")
        elif not needs.isdisjoint(names):
            distinct.setdefault(file.body(test), test)
    kept = file.only(list(distinct.values())) if distinct else None
    # Cut off before its first check, a file would pass any code, and outvote the tests that do check.
    is_evidence = kept and any(map(checks, syntax.parse(kept.code).body))
    return ModelTests(kept if is_evidence else None, tuple(left_out))


def _valid_statements(text: str) -> tuple[str, tuple[str, ...]]:
    """The code, less each top-level statement that is not Python, and a word on each of those."""
    try:
        return parsable(text), ()
    except SyntaxError:
        pieces = re.split(r"(?m)^(?=@|def |async def |class |assert )", text)
    valid, broken, decorators = [], [], ""
    for piece in pieces:
        if piece.startswith("@"):
            decorators += piece
            continue
        try:
            valid.append(parsable(decorators + piece))
        except SyntaxError:
            broken.append(f"`{piece.strip().splitlines()[0][:60]}`, as it is not valid Python")
        decorators = ""
    return "\n".join(valid), tuple(broken)


def _has_state(draft: Component) -> bool:
    """Whether one call may change what the next one gives."""
    for node in syntax.parse(draft.source_code).body:
        if isinstance(node, syntax.Function):
            defaults = [default for default in (*node.args.defaults, *node.args.kw_defaults) if default]
            if node.decorator_list or not all(isinstance(d, ast.Constant | ast.UnaryOp) for d in defaults):
                return True
        elif not isinstance(node, syntax.Import) and not syntax.is_text(node):
            return True
    return False


def _named_apart(code: str, apart: bool) -> str:
    """Gives every test a name of its own. With `apart`, one wrong value costs only one test."""
    taken: set[str] = set()
    variables = {name for s in syntax.statements(code) if not isinstance(s.node, Import) for name in s.binds}
    edits: list[tuple[ast.stmt | ast.expr, str]] = []
    for node in syntax.parse(code).body:
        if not isinstance(node, syntax.Function) or not is_test(node) or node.decorator_list:
            continue
        written, name = ast.unparse(node), node.name
        node.args.args = [argument for argument in node.args.args if argument.arg != "self"]
        independent = apart and _shares_nothing(node) and syntax.reads(node).isdisjoint(variables)
        bodies = [[line] for line in node.body] if independent else [node.body]
        texts = []
        for number, body in enumerate(bodies, 1):
            node.name, node.body = name if len(bodies) == 1 else f"{name}_{number}", body
            while node.name in taken:
                node.name += "_again"
            taken.add(node.name)
            texts.append(ast.unparse(node))
        if texts != [written]:
            edits.append((node, "\n\n\n".join(texts)))
    return syntax.replace(code, edits)


def _shares_nothing(test: syntax.Function) -> bool:
    """Whether it is only asserts and `raises` blocks, with no variable or fixture that could carry state."""
    if test.args.args or any(isinstance(getattr(node, "ctx", None), ast.Store) for node in ast.walk(test)):
        return False
    heads = [line.items[0].context_expr if isinstance(line, ast.With) else line for line in test.body]
    return all(isinstance(head, ast.Assert) or syntax.called_name(head) == "raises" for head in heads)

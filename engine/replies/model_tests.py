"""Reads a model's tests so that each claim stands alone: one wrong value then costs one test, not all."""

import ast
import re
from collections.abc import Collection
from dataclasses import replace

from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.binding import Lookup
from ...registry.source.rewrite import renamed
from ...registry.suites.normalize import is_test
from ...registry.suites.testfile import TestFile, aliased
from .repair import parsable

MAX_TESTS = 24


def model_tests(
    text: str, draft: Component, own: str, lookup: Lookup, modules: Collection[str]
) -> TestFile | None:
    """The distinct tests in `text` that use the draft, which the model called `own`."""
    code = renamed(_longest_valid_start(text), own, draft.name)
    found = syntax.statements(code)
    mentioned = {name for statement in found for name in statement.reads | statement.binds}
    subjects = {*draft.names, *(name for name in mentioned - syntax.BUILTINS if lookup(name))}
    try:
        whole = TestFile.read(code, "model", subjects=subjects, provided=modules)
        file = replace(whole, code=_one_claim_each(whole.code))
    except (InputError, SyntaxError):
        return None
    unknown = file.needs - subjects
    if len(unknown) == 1 and not file.needs & set(draft.names):
        file = aliased(file, dict.fromkeys(unknown, draft.name))
    usable = [test for test, needs in file.tests.items() if needs <= subjects and needs & set(draft.names)]
    distinct = {file.body(test): test for test in reversed(usable[: MAX_TESTS * 4])}
    kept = [test for test in usable if test in distinct.values()][:MAX_TESTS]
    return file.only(kept) if kept else None


def _longest_valid_start(text: str) -> str:
    lines = text.split("\n")[:200]
    while lines:
        try:
            return parsable("\n".join(lines))
        except SyntaxError as error:
            # The line of an open quote says nothing, as joining lines may have mended it.
            cut = len(lines) if "unterminated" in error.msg else error.lineno or 1
            del lines[min(cut, len(lines)) - 1 :]
    return ""


def _one_claim_each(code: str) -> str:
    """Splits tests that only build values and assert on them, and gives every test a name of its own."""
    taken: set[str] = set()
    edits: list[tuple[ast.stmt | ast.expr, str]] = []
    for node in syntax.parse(code).body:
        if not isinstance(node, syntax.Function) or not is_test(node) or node.decorator_list:
            continue
        node.args.args = [argument for argument in node.args.args if argument.arg != "self"]
        parts, name, texts = _parts([_as_meant(line) for line in node.body]), node.name, []
        for number, body in enumerate(parts, 1):
            node.name, node.body = name if len(parts) == 1 else f"{name}_{number}", body
            while node.name in taken:
                node.name += "_again"
            taken.add(node.name)
            texts.append(ast.unparse(node))
        edits.append((node, "\n\n\n".join(texts)))
    code = syntax.replace(code, edits)
    return syntax.with_imports(code, ["import pytest"] if "pytest" in syntax.free_names(code) else [])


def _as_meant(line: ast.stmt) -> ast.stmt:
    """`f(-1) == ValueError()` means that it raises, and `area == 78.54` holds if rounded or cut off."""
    if not (isinstance(line, ast.Assert) and isinstance(test := line.test, ast.Compare)):
        return line
    if len(test.ops) > 1 or not isinstance(test.ops[0], ast.Eq | ast.Is):
        return line
    got, wanted = ast.unparse(test.left), ast.unparse(test.comparators[0])
    if error := re.fullmatch(r"(\w*(?:Error|Exception))(?:\(.*\))?", wanted):
        is_call = isinstance(test.left, ast.Call) and not got.startswith("type(")
        return ast.parse(f"with pytest.raises({error[1]}):\n    {got}").body[0] if is_call else line
    if (digits := re.fullmatch(r"-?\d+\.(\d{2,})", wanted)) and isinstance(test.ops[0], ast.Eq):
        margin = f"abs=9e-{len(digits[1]) + 1}" if len(digits[1]) < 9 else "rel=1e-8"
        test.comparators = [ast.parse(f"pytest.approx({wanted}, {margin})", mode="eval").body]
    return line


def _parts(body: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Each claim with the set-up before it. Claims that call methods may change state, and stay whole."""
    claims = [
        line for line in body if isinstance(line, ast.Assert) or "raises" in ast.unparse(line).split("\n")[0]
    ]
    stateful = any(re.search(r"(?<!pytest)(?<!math)\.\w+\(", ast.unparse(line)) for line in claims)
    if not claims or body[-1] is not claims[-1] or (stateful and len(claims) < len(body)):
        return [body]
    return [[*(line for line in body[: body.index(claim)] if line not in claims), claim] for claim in claims]

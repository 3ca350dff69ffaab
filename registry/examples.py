"""Turns example lines and doctests into pytest source."""

import ast
import doctest
import re
from collections.abc import Sequence

from .errors import InputError
from .source import has_star, indented

_SHOWN = '''\
def shown(run):
    """What the interactive prompt would show."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        value = run()
    return (printed.getvalue() + ("" if value is None else repr(value))).rstrip("\\n")
'''


def example_tests(examples: Sequence[str]) -> str:
    """A test for each line such as `f(1) == 2`, `f(1) -> 2` or `f(-1) raises ValueError`."""
    return _test_file("example", [_example(text) for text in examples])


def doctest_tests(text: str, *, name: str = "doctest", prints: bool = False) -> str:
    """The doctests in a text as tests, or "" if it has none.

    Results that are literals are compared by value, so that quoting and set order do not matter,
    unless the code `prints`. Examples that share variables stay together in one test.
    """
    try:
        examples = doctest.DocTestParser().get_examples(_loosened(text))
    except ValueError as error:
        raise InputError(f"A doctest cannot be read: {error}.", "Correct it, or remove it.") from error
    checks, shares = [], False
    for example in examples:
        try:
            body = ast.parse(example.source).body
        except SyntaxError as error:
            message = f"The doctest `{example.source.strip()}` is not valid Python: {error.msg}."
            raise InputError(message, "Correct it, or remove it.") from error
        if body and not example.options.get(doctest.SKIP):
            # A call with no result is made for its effect, which later examples may rely on.
            shares |= not isinstance(body[0], ast.Expr) or not (example.want or _is_claim(body[0].value))
            checks.append(_check(example, body[0] if len(body) == 1 else None, prints))
    return _test_file(name, ["\n".join(checks)] if shares else checks)


def _example(text: str) -> str:
    line = text.strip().removeprefix(">>>").strip()
    forms = [line]
    if raised := re.fullmatch(r"(.+?)\s+raises\s+([\w.]+)", line, re.DOTALL):
        forms.append(f"with pytest.raises({raised[2]}):\n    {raised[1]}")
    for arrow in re.finditer(r"->|=>|→|➞|\n|(?<=\))\s*=(?!=)", line):
        forms.append(f"{line[: arrow.start()].strip()} == {line[arrow.end() :].strip()}")
    for form in forms:
        try:
            *setup, last = ast.parse(form).body
        except (SyntaxError, ValueError):
            continue
        if isinstance(last, ast.Expr) and not any(isinstance(node, ast.Name) for node in ast.walk(last)):
            continue
        if isinstance(last, ast.Expr):
            last = ast.Assert(last.value)
        if isinstance(last, ast.Assert | ast.With):
            return "\n".join(ast.unparse(node) for node in [*setup, last])
    raise InputError(
        f"The example {text!r} is not a Python expression that calls the component.",
        'Write it as "double(2) == 4" or "double(None) raises TypeError".',
    )


def _loosened(text: str) -> str:
    """Forgives what people type in a task: fences, and no space after the prompt."""
    text = re.sub(r"(?m)^\s*(```\w*|\"\"\"|''')\s*$", "", text)
    return re.sub(r"(?m)^(\s*>>>)(?=[A-Za-z_])", r"\1 ", text)


def _check(example: doctest.Example, node: ast.stmt | None, prints: bool) -> str:
    source = example.source.strip()
    block = indented(ast.parse(source).body)
    if example.exc_msg is not None:
        kind, _, message = example.exc_msg.strip().partition(": ")
        check = f"with pytest.raises(Exception) as caught:\n{block}\n"
        check += f"assert type(caught.value).__name__ == {kind.rstrip(':').rpartition('.')[2]!r}"
        if message and "..." not in message and not example.options.get(doctest.IGNORE_EXCEPTION_DETAIL):
            check += f"\nassert str(caught.value) == {message!r}"
        return check
    want = example.want.replace("<BLANKLINE>", "").rstrip("\n")
    if "<BLANKLINE>" in example.want and not want:
        return _shown(f"lambda: {source}", want, example) if isinstance(node, ast.Expr) else source
    if not isinstance(node, ast.Expr):
        if not want:
            return source
        return f"def statements():\n{block}\n{_shown('statements', want, example)}"
    code = ast.unparse(node.value)
    if not want:
        return f"assert {code}" if _is_claim(node.value) else ast.unparse(_compare(node.value, "None"))
    if not prints and not code.startswith("print(") and (literal := _literal(want)):
        return ast.unparse(_compare(node.value, literal))
    return _shown(f"lambda: {code}", want, example)


def _shown(runner: str, want: str, example: doctest.Example) -> str:
    if "..." in want or example.options.get(doctest.NORMALIZE_WHITESPACE):
        flags = "doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE"
        return f"assert doctest.OutputChecker().check_output({want!r}, shown({runner}), {flags})"
    return f"assert shown({runner}) == {want!r}"


def _compare(value: ast.expr, literal: str) -> ast.Assert:
    operator = ast.Is() if literal.strip() == "None" else ast.Eq()
    return ast.Assert(ast.Compare(value, [operator], [ast.parse(literal, mode="eval").body]))


def _is_claim(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare)


def _literal(want: str) -> str:
    """The literal that a result opens with; prose often follows it with no blank line."""
    lines = want.split("\n")
    for end in range(len(lines), 0, -1):
        text = "\n".join(lines[:end]).strip()
        try:
            ast.literal_eval(text)
        except (SyntaxError, ValueError, TypeError):
            continue
        return "" if "..." in text or re.search(r"(?m)^\s*[-\d'\"\[({]", "\n".join(lines[end:])) else text
    return ""


def _test_file(name: str, checks: Sequence[str]) -> str:
    stars, tests = [], []
    for n, check in enumerate(checks, 1):
        body = ast.parse(check).body
        stars += [ast.unparse(node) + "\n" for node in body if has_star(node)]
        tests.append(f"def test_{name}_{n}():\n{indented([node for node in body if not has_star(node)])}\n")
    helpers = [_SHOWN] if any("shown(" in check for check in checks) else []
    return "\n\n".join([*stars, *helpers, *tests])

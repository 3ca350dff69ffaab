"""Turns example lines and doctests into pytest source."""

import ast
import doctest
import re
from collections.abc import Iterator, Sequence

from ..errors import InputError
from ..source.stdlib import import_for
from ..source.syntax import BUILTINS, Function, has_star, indented

_SHOWN = '''\
def shown(run):
    """What the interactive prompt would show."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        value = run()
    return (printed.getvalue() + ("" if value is None else repr(value))).rstrip("\\n")
'''
_PRINTED = 'lambda: print(printed.getvalue(), end="")'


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
        problem = re.sub(r" of the \w+ for <string>", " of its text", str(error))
        hint = 'Correct it, or remove it. A docstring with a backslash must be raw: r"""..."""'
        raise InputError(f"A doctest cannot be read: {problem}.", hint) from error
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
    for form in _readings(line):
        try:
            body = ast.parse(form).body
            claims = [claim for node in body for claim in _claims(node, last=node is body[-1])]
            code = "\n".join(map(ast.unparse, claims))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        if not claims or not isinstance(claims[-1], ast.Assert | ast.With):
            continue
        if not any(isinstance(node, ast.Name) for node in ast.walk(claims[-1])):
            continue
        if word := _bare_word(code):
            hint = "Put text in quotes, and write True, False and None as Python does."
            raise InputError(f"In the example {text!r}, `{word}` is not a Python value.", hint)
        return code
    raise InputError(
        f"The example {text!r} is not a Python expression that calls the component.",
        'Write it as "double(2) == 4" or "double(None) raises TypeError".',
    )


def _readings(line: str) -> Iterator[str]:
    yield line
    if raised := re.fullmatch(r"(.+?)\s+raises\s+([\w.]+)", line, re.DOTALL):
        yield f"with pytest.raises({raised[2]}):\n    {raised[1]}"
    for arrow in re.finditer(r"->|=>|→|➞|\n|(?<=\))\s*=(?!=)", line):
        call, result = line[: arrow.start()].strip(), line[arrow.end() :].strip()
        if raised := re.fullmatch(r"(?:raises\s+)?([\w.]*(?:Error|Exception))", result):
            yield f"with pytest.raises({raised[1]}):\n    {call}"
        if call and result:
            yield f"({call}\n) == ({result}\n)"
            yield f"{call} == ({result}\n)"


def _claims(node: ast.stmt, last: bool) -> list[ast.stmt]:
    """Every comparison is asserted, and never as part of a tuple, which would hold whatever the code does."""
    if not isinstance(node, ast.Expr):
        return [node]
    if not isinstance(node.value, ast.Tuple):
        return [ast.Assert(node.value) if last or _is_claim(node.value) else node]
    first, *rest = node.value.elts or [node.value]
    if isinstance(first, ast.Compare) and all(map(_is_claim, rest)):
        return [ast.Assert(each) for each in node.value.elts]
    if isinstance(first, ast.Compare) and not any(map(_is_claim, rest)):
        first.comparators[-1] = ast.Tuple([first.comparators[-1], *rest])
        return [ast.Assert(first)]
    raise ValueError


def _bare_word(code: str) -> str:
    """A word such as `true` or `hello` in an expected result. It would be taken for a component to build."""
    nodes = list(ast.walk(ast.parse(code)))
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    bound |= {n.asname or n.name for n in nodes if isinstance(n, ast.alias)}
    results = [
        n.test.comparators[0]
        for n in nodes
        if isinstance(n, ast.Assert) and isinstance(n.test, ast.Compare) and isinstance(n.test.ops[0], ast.Eq)
    ]
    for result in results:
        inside = list(ast.walk(result))
        if not any(isinstance(n, ast.Call | ast.Attribute) for n in inside):
            words = (n.id for n in inside if isinstance(n, ast.Name) and n.id.islower())
            if odd := [w for w in words if w not in bound | BUILTINS and not import_for(w, code)]:
                return odd[0]
    return ""


def _loosened(text: str) -> str:
    """Forgives what people type in a task: fences, and no plain space after the prompt."""
    text = re.sub(r"(?m)^\s*(```\w*|\"\"\"|''')\s*$", "", text)
    text = re.sub(r"(?m)^[ \xa0]+", lambda indent: " " * len(indent[0]), text)
    return re.sub(r"(?m)^(\s*>>>)(?:\xa0|(?=[A-Za-z_]))", r"\1 ", text)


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
        if _awaits(ast.parse(source)):
            printing = "with contextlib.redirect_stdout(io.StringIO()) as printed:"
            return f"{printing}\n{block}\n{_shown(_PRINTED, want, example)}"
        return f"def statements():\n{block}\n{_shown('statements', want, example)}"
    code = ast.unparse(node.value)
    if not want:
        return f"assert {code}" if _is_claim(node.value) else ast.unparse(_compare(node.value, "None"))
    literal = "" if prints or code.startswith("print(") else _literal(want)
    if literal and not ("..." in literal and example.options.get(doctest.ELLIPSIS)):
        return ast.unparse(_compare(node.value, literal))
    if _awaits(node):
        printing = f"with contextlib.redirect_stdout(io.StringIO()) as printed:\n    awaited = {code}\n"
        return printing + _shown(f"lambda: ({_PRINTED})() or awaited", want, example)
    return _shown(f"lambda: {code}", want, example)


def _shown(runner: str, want: str, example: doctest.Example) -> str:
    # Spaces at the end of a line may be the editor's as well as the code's.
    if re.search(r"(?m)\.\.\.| $", want) or example.options.get(doctest.NORMALIZE_WHITESPACE):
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
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            continue
        # Dots inside a string are part of it, as in what a function that truncates gives.
        elided = any(getattr(node, "value", None) is ... for node in ast.walk(ast.parse(text)))
        return "" if elided or re.search(r"(?m)^\s*[-\d'\"\[({]", "\n".join(lines[end:])) else text
    return ""


def _awaits(node: ast.AST) -> bool:
    """Whether the code must stand in an async function."""
    if isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith) or getattr(node, "is_async", False):
        return True
    return not isinstance(node, Function) and any(map(_awaits, ast.iter_child_nodes(node)))


def _test_file(name: str, checks: Sequence[str]) -> str:
    stars, tests = [], []
    for n, check in enumerate(checks, 1):
        body = ast.parse(check).body
        stars += [ast.unparse(node) + "\n" for node in body if has_star(node)]
        kind = "async def" if any(map(_awaits, body)) else "def"
        tests.append(
            f"{kind} test_{name}_{n}():\n{indented([node for node in body if not has_star(node)])}\n"
        )
    helpers = [_SHOWN] if any("shown(" in check for check in checks) else []
    return "\n\n".join([*stars, *helpers, *tests])

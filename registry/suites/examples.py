"""Turns example lines and doctests into pytest source."""

import ast
import doctest
import re
from collections.abc import Iterator, Sequence

from ..errors import InputError
from ..source.stdlib import import_for
from ..source.syntax import (
    BUILTINS,
    Function,
    called_name,
    has_star,
    indented,
    parse_expression,
    parse_unchecked,
    quietly,
)

_SHOWN = '''\
def shown(run):
    """What the interactive prompt would show."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        value = run()
    return (printed.getvalue() + ("" if value is None else repr(value))).rstrip("\\n")
'''
_VERDICTS = re.compile(
    r"all|any|callable|hasattr|isinstance|issubclass|isclose|allclose|(starts|ends)with|(full)?match|search"
)
_CAPTURING = "with contextlib.redirect_stdout(io.StringIO()) as printed:"
_PRINTED = 'lambda: print(printed.getvalue(), end="")'


def example_tests(examples: Sequence[str]) -> str:
    """A test for each line such as `f(1) == 2`, `f(1) -> 2` or `f(-1) raises ValueError`."""
    return _test_file("example", [_example(text) for text in examples])


def bare_calls(examples: Sequence[str]) -> list[str]:
    """The examples that only ask for a true result. That suits `is_even(4)`, but any number but 0 is true."""
    found = []
    for text in examples:
        last = parse_unchecked(_example(text)).body[-1]
        if isinstance(last, ast.Assert) and not _expects_something(last.test):
            found.append(text)
    return found


def _expects_something(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return all(map(_expects_something, node.values))
    return _is_claim(node) or bool(_VERDICTS.fullmatch(called_name(node)))


def doctest_tests(text: str, *, name: str = "doctest", prints: bool = False, together: bool = False) -> str:
    """The doctests in a text as tests, or "" if it has none.

    Results that are literals are compared by value, so that quoting and set order do not matter,
    unless the code `prints`. Examples that share variables stay in one test, and all do if `together`.
    """
    try:
        examples = doctest.DocTestParser().get_examples(_loosened(text))
    except ValueError as error:
        problem = re.sub(r" of the \w+ for <string>", " of its text", str(error))
        hint = 'Correct it, or remove it. A docstring with a backslash must be raw: r"""..."""'
        raise InputError(f"A doctest cannot be read: {problem}.", hint) from error
    checks, shares = [], together
    for example in examples:
        try:
            body = parse_unchecked(example.source).body
        except SyntaxError as error:
            message = f"The doctest `{example.source.strip()}` is not valid Python: {error.msg}."
            raise InputError(message, "Correct it, or remove it.") from error
        if body and not example.options.get(doctest.SKIP):
            # A call with no result is made for its effect, which later examples may rely on.
            shares |= not isinstance(body[0], ast.Expr) or not (example.want or _is_claim(body[0].value))
            checks.append(_check(example, body[0] if len(body) == 1 else None, prints))
    return _test_file(name, ["\n".join(checks)] if shares and checks else checks)


def _example(text: str) -> str:
    line = text.strip().removeprefix(">>>").strip()
    for form in _readings(line):
        try:
            body = parse_unchecked(form).body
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
        return [ast.Assert(node.value) if last or _expects_something(node.value) else node]
    first, *rest = node.value.elts or [node.value]
    if isinstance(first, ast.Compare) and all(map(_is_claim, rest)):
        return [ast.Assert(each) for each in node.value.elts]
    if isinstance(first, ast.Compare) and not any(map(_is_claim, rest)):
        first.comparators[-1] = ast.Tuple([first.comparators[-1], *rest])
        return [ast.Assert(first)]
    raise ValueError


def _bare_word(code: str) -> str:
    """A word such as `true` or `hello` in an expected result. It would be taken for a component to build."""
    known, results = set(BUILTINS), []
    for node in ast.walk(parse_unchecked(code)):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                known.add(name)
            case ast.alias(name, alias):
                known.add(alias or name)
            case ast.Assert(ast.Compare(ops=[ast.Eq(), *_], comparators=[result, *_])):
                results.append(list(ast.walk(result)))
    for nodes in results:
        if any(isinstance(node, ast.Call | ast.Attribute) for node in nodes):
            continue
        for word in (node.id for node in nodes if isinstance(node, ast.Name)):
            if word.islower() and word not in known and not import_for(word, code):
                return word
    return ""


def _loosened(text: str) -> str:
    """Forgives what people type in a task: fences, and no plain space after the prompt."""
    text = re.sub(r"(?m)^\s*(```\w*|\"\"\"|''')\s*$", "", text)
    text = re.sub(r"(?m)^[ \xa0]+", lambda indent: " " * len(indent[0]), text)
    return re.sub(r"(?m)^(\s*>>>)(?:\xa0|(?=[A-Za-z_]))", r"\1 ", text)


def _check(example: doctest.Example, node: ast.stmt | None, prints: bool) -> str:
    """`node` is the example's statement, if it has just one."""
    if example.exc_msg is not None:
        return _check_error(example, example.exc_msg)
    want = example.want.replace("<BLANKLINE>", "").rstrip("\n")
    if isinstance(node, ast.Expr):
        return _check_value(example, node.value, want, prints)
    source = example.source.strip()
    if not example.want:
        return source
    block = indented(parse_unchecked(source).body)
    if _awaits(parse_unchecked(source)):
        return f"{_CAPTURING}\n{block}\n{_shown(_PRINTED, want, example)}"
    return f"def statements():\n{block}\n{_shown('statements', want, example)}"


def _check_error(example: doctest.Example, error: str) -> str:
    kind, _, message = error.strip().partition(": ")
    lines = [
        f"with pytest.raises(Exception) as caught:\n{indented(parse_unchecked(example.source).body)}",
        f"assert type(caught.value).__name__ == {kind.rstrip(':').rpartition('.')[2]!r}",
    ]
    if not message or example.options.get(doctest.IGNORE_EXCEPTION_DETAIL):
        return "\n".join(lines)
    return "\n".join([*lines, _matches("str(caught.value)", message, example)])


def _check_value(example: doctest.Example, value: ast.expr, want: str, prints: bool) -> str:
    code = ast.unparse(value)
    if not example.want:
        return f"assert {code}" if _is_claim(value) else ast.unparse(_compare(value, "None"))
    literal = "" if prints or code.startswith("print(") else _literal(want)
    if literal and not ("..." in literal and example.options.get(doctest.ELLIPSIS)):
        return ast.unparse(_compare(value, literal))
    if _awaits(value):
        shown = _shown(f"lambda: ({_PRINTED})() or awaited", want, example)
        return f"{_CAPTURING}\n    awaited = {code}\n{shown}"
    return _shown(f"lambda: {code}", want, example)


def _shown(runner: str, want: str, example: doctest.Example) -> str:
    return _matches(f"shown({runner})", want, example)


def _matches(got: str, want: str, example: doctest.Example) -> str:
    flags = []
    if "..." in want:
        flags.append("doctest.ELLIPSIS")
    # Spaces at the end of a line may be the editor's as well as the code's.
    if re.search(r"(?m) $", want) or example.options.get(doctest.NORMALIZE_WHITESPACE):
        flags.append("doctest.NORMALIZE_WHITESPACE")
    if flags:
        return f"assert doctest.OutputChecker().check_output({want!r}, {got}, {' | '.join(flags)})"
    return f"assert {got} == {want!r}"


def _compare(value: ast.expr, literal: str) -> ast.Assert:
    operator = ast.Is() if literal.strip() == "None" else ast.Eq()
    return ast.Assert(ast.Compare(value, [operator], [parse_expression(literal)]))


def _is_claim(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))


def _literal(want: str) -> str:
    """The literal that a result opens with; prose often follows it with no blank line."""
    lines = want.split("\n")
    for end in range(len(lines), 0, -1):
        text = "\n".join(lines[:end]).strip()
        try:
            with quietly():
                ast.literal_eval(text)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            continue
        # Dots inside a string are part of it, as in what a function that truncates gives.
        elided = any(getattr(node, "value", None) is ... for node in ast.walk(parse_unchecked(text)))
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
        body = parse_unchecked(check).body
        stars += [ast.unparse(node) + "\n" for node in body if has_star(node)]
        kind = "async def" if any(map(_awaits, body)) else "def"
        tests.append(
            f"{kind} test_{name}_{n}():\n{indented([node for node in body if not has_star(node)])}\n"
        )
    helpers = [_SHOWN] if any("shown(" in check for check in checks) else []
    return "\n\n".join([*stars, *helpers, *tests])

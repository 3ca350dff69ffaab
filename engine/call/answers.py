"""Which calls a person can be asked about, and how their answer becomes a test."""

import ast
import contextlib
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...registry.component import Doubt
from ...registry.errors import InputError
from ...registry.source.syntax import indented, parse, parse_expression
from ...registry.suites.examples import example_tests
from .outcomes import LEAVES, RAISES, in_words
from .scripts import names_in, split


def can_be_asked(call: str, answer: str) -> bool:
    """Whether a person could check it at a glance, and a test could hold their word."""
    if not names_in(call) or len(call) > 120 or len(answer) > 120:
        return False
    if answer.startswith(RAISES):
        # A limit is in lower case, and a name that is missing is the fault of the call.
        error = answer.removeprefix(RAISES)
        return error.isidentifier() and error[0].isupper() and error != "NameError"
    with contextlib.suppress(ValueError, SyntaxError, TypeError):
        value = parse_expression(answer.removeprefix(LEAVES))
        for _, expected in _parts("", value):
            ast.literal_eval(expected)
        can_change = isinstance(value, ast.List) and not all(isinstance(e, ast.Constant) for e in value.elts)
        return can_change or not answer.startswith(LEAVES)
    return False


def question_about(call: str) -> str:
    steps, last = split(call)
    return f"After {steps}, what is {last}?" if steps else f"What is {call}?"


def unconfirmed(probes: Sequence[str], answers: Callable[[list[str]], list[str]]) -> Iterator[Doubt]:
    """Short calls with different results, on which a mistake that the code and its tests share would show."""
    calls = sorted(probes[:40], key=len)
    # The very shortest, such as an empty list, is worth one question. Others like it come last.
    calls[1:] = sorted(calls[1:], key=lambda call: _is_as_slight(call, calls[0]))
    seen: set[str] = set()
    for call, answer in zip(calls, answers(calls), strict=True):
        if answer not in seen:
            seen.add(answer)
            yield Doubt("open", f"Nobody has confirmed that {call} {in_words(answer)}.", call, answer)


def _is_as_slight(call: str, shortest: str) -> bool:
    return len(call) <= len(shortest) + 1 or split(call)[0] == split(shortest)[0] != ""


def answer_as_test(doubt: Doubt, answer: str) -> str:
    """A test that the call gives a value, "raises" an error or "leaves" its arguments so."""
    steps, last = split(doubt.call)
    example = f"{last} {answer}" if answer.startswith(RAISES) else _example(replace(doubt, call=last), answer)
    # The name must stay apart from those of answers that were given at other times.
    name = f"test_answer_{hashlib.sha256(doubt.call.encode()).hexdigest()[:6]}"
    opening = f"{name}():\n{indented(parse(steps).body)}" if steps else f"{name}():"
    return example_tests([example]).replace("test_example_1():", opening, 1)


def _example(doubt: Doubt, answer: str) -> str:
    try:
        value = parse_expression(answer.removeprefix(LEAVES))
    except (SyntaxError, ValueError) as error:
        hint = 'Type a value, with text in quotes, or "raises ValueError".'
        raise InputError(f"{answer!r} is not a Python value.", hint) from error
    if answer.startswith(LEAVES) or doubt.answer.startswith(LEAVES):
        return "; ".join([_keeping_arguments(doubt.call), *_claims("given", value)])
    if len(claims := _claims(doubt.call, value)) == 1:
        return claims[0]
    return "; ".join([f"result = {doubt.call}", *_claims("result", value)])


def _keeping_arguments(text: str) -> str:
    call = parse_expression(text)
    assert isinstance(call, ast.Call)
    given = ast.List([*call.args, *(word.value for word in call.keywords)])
    labels = [*("" for _ in call.args), *(f"{word.arg}=" for word in call.keywords)]
    passed = ", ".join(f"{label}given[{at}]" for at, label in enumerate(labels))
    return f"given = {ast.unparse(given)}; {ast.unparse(call.func)}({passed})"


def _claims(place: str, value: ast.expr) -> list[str]:
    claims = []
    for part, expected in _parts(place, value):
        number = expected.operand if isinstance(expected, ast.UnaryOp) else expected
        is_float = isinstance(number, ast.Constant) and isinstance(number.value, float)
        text = f"pytest.approx({ast.unparse(expected)})" if is_float else ast.unparse(expected)
        claims.append(f"({part}) == {text}")
    return claims


def _parts(place: str, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    """An object is taken field by field, as it may have no `==`, and may gain a field later."""
    match value:
        case ast.Call(ast.Name(kind), [], [_, *_] as fields) if kind[0].isupper():
            yield f"type({place}).__name__", ast.Constant(kind)
            for field in fields:
                yield from _parts(f"{place}.{field.arg}", field.value)
        case ast.List(items) | ast.Tuple(items) if any(isinstance(n, ast.Call) for n in ast.walk(value)):
            yield f"len({place})", ast.Constant(len(items))
            for at, item in enumerate(items):
                yield from _parts(f"{place}[{at}]", item)
        case _:
            yield place, value

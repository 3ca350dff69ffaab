import dataclasses
from decimal import Decimal

import pytest
from parts import geometry, part

from toolcrib.engine.call.arguments import Typed
from toolcrib.registry.errors import InputError


def typed(crib, ref, *texts):
    return crib.call(ref, [Typed(text) for text in texts])


def test_typed_arguments_are_literals_json_or_text(crib):
    part(crib, "def echo(*values):\n    return values")
    meanings = {
        "-1": "-1",
        "(1, 'a')": "(1, 'a')",
        '{"a": [true, null]}': "{'a': [True, None]}",
        "'7'": "'7'",
        "hello world": "'hello world'",
        "": "''",
        "2024-10-15": "'2024-10-15'",
        "007": "'007'",
        "1 # one": "'1 # one'",
        "...": "'...'",
        "list": "'list'",
        "echo": "'echo'",
        "example.com": "'example.com'",
        "a == b": None,
        "{[1]}": "'{[1]}'",
        "open('x')": "\"open('x')\"",
        "Decimal('1.5')": "Decimal('1.5')",
        "range(3)": "range(0, 3)",
        "(" * 300: None,
    }
    expected = ", ".join(text or repr(key) for key, text in meanings.items())
    assert typed(crib, "echo", *meanings).text == f"({expected})"


def test_a_parameter_annotated_str_gets_the_text_as_typed(crib):
    part(crib, "def f(a: str, n: int, b: 'str | None' = None, *, c: str = ''):\n    return [a, n, b, c]")
    assert typed(crib, "f", "42", "42", "None", "c=[1]").value == ["42", 42, None, "[1]"]
    assert typed(crib, "f", "x=1&y=2", "b='q'", "n=3").value == ["x=1&y=2", 3, "'q'", ""]


def test_other_annotations_read_the_text_too(crib):
    part(crib, "def f(price: Decimal, day: date, raw: bytes, top: float):\n    return price, day, raw, top")
    assert (
        typed(crib, "f", "0.10", "2024-10-15", "ab", "inf").text
        == "(Decimal('0.10'), datetime.date(2024, 10, 15), b'ab', inf)"
    )


def test_the_fields_of_a_class_are_its_parameters(crib):
    part(crib, "@dataclass\nclass Tag:\n    label: str\n    weight: int")
    returned = typed(crib, "Tag", "1", "weight=1")
    assert (returned.text, returned.value) == ("Tag(label='1', weight=1)", {"label": "1", "weight": 1})


def test_an_argument_may_build_on_components(crib):
    geometry(crib)
    part(crib, "def left(points):\n    return min(point.x for point in points)")
    assert typed(crib, "distance", "Point(0, 0)", "b=Point(3, y=4)").value == 5
    assert typed(crib, "left", "[Point(2, 0), Point(1, 0)]").value == 1


def test_an_expression_runs_in_the_sandbox_only(crib, tmp_path):
    geometry(crib)
    target = tmp_path / "made"
    assert not typed(crib, "Point", f"Path({str(target)!r}).touch()", "0").ok
    assert not target.exists()


@pytest.mark.parametrize(
    ("source", "text", "value"),
    [
        ("def f():\n    return {3, 1, 2}", "{1, 2, 3}", [1, 2, 3]),
        ("def f():\n    return Decimal('1.10')", "Decimal('1.10')", "1.10"),
        ("def f():\n    yield from 'ab'", "['a', 'b']", ["a", "b"]),
        ("async def f():\n    return 1", "1", 1),
        ("f = (1, 2)", "(1, 2)", [1, 2]),
    ],
)
def test_results_are_shown_sensibly(crib, source, text, value):
    part(crib, source)
    returned = crib.call("f")
    assert (returned.ok, returned.text, returned.value) == (True, text, value)


def test_an_exception_is_a_value_and_keeps_what_was_printed(crib):
    part(crib, "def f():\n    print('so far')\n    raise ValueError('no good')")
    returned = crib.call("f")
    assert dataclasses.astuple(returned) == (False, "ValueError: no good", None, "so far\n", "ValueError")


def test_python_values_arrive_as_they_are(crib):
    part(crib, "def f(a, b):\n    return a, b")
    assert crib.call("f", ["1"], {"b": {Decimal(2)}}).text == "('1', {Decimal('2')})"
    with pytest.raises(InputError, match="cannot be sent"):
        crib.call("f", [lambda: 1, 2])


def test_any_exported_name_can_be_called(crib):
    source = "def even(n):\n    return n == 0 or odd(n - 1)\ndef odd(n):\n    return n != 0 and even(n - 1)"
    part(crib, source, names=("even", "odd"))
    assert [crib.call(ref, [3]).value for ref in ("even", "odd", "odd@1", "odd_1_0_0")] == [
        False,
        *[True] * 3,
    ]


def test_a_keyword_given_twice_is_refused(crib):
    part(crib, "def f(a):\n    return a")
    with pytest.raises(InputError, match="twice"):
        typed(crib, "f", "a=1", "a=2")

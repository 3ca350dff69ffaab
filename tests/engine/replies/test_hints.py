"""Builtin functions that a model has used as types."""

import pytest
from replies import reply

from toolcrib.engine.replies.hints import with_real_types


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("def f(x: any) -> any:\n    return any(x)\n", "def f(x: Any) -> Any:\n    return any(x)\n"),
        ("class A:\n    x: dict[str, any] | None\n", "class A:\n    x: dict[str, Any] | None\n"),
        ("def f(é: callable[[any], int]): ...\n", "def f(é: Callable[[Any], int]): ...\n"),
        ("from typing import Any\nx: any = 1\n", "from typing import Any\nx: Any = 1\n"),
    ],
)
def test_the_type_takes_the_place_of_the_function(written, meant):
    assert with_real_types(written) == meant


@pytest.mark.parametrize(
    "code",
    ["any = int\nx: any = 1\n", "class Any: ...\nx: any = 1\n", "x: Annotated[int, callable] = 1\n"],
)
def test_a_word_with_another_meaning_stays(code):
    assert with_real_types(code) == code


def test_what_is_stored_imports_the_type(open_crib, server):
    server.add(reply("def first(items: list[any]) -> any:\n    return items[0]\n"))
    [first] = open_crib(effort="low").build("The first item", examples=["first([7, 8]) == 7"]).components
    assert first.signature == "first(items: list[Any]) -> Any"
    assert first.source_code.startswith("from typing import Any\n")

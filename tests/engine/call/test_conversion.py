"""JSON arguments become the types that the annotations name."""

import pytest
from parts import geometry, part

from toolcrib.engine.call.arguments import Typed

TYPES = """\
from __future__ import annotations
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Literal, NamedTuple, Optional, Sequence, TypedDict

class Color(Enum):
    RED = 1
    BLUE = 2

class Swap(Enum):
    A = "B"
    B = "A"

class Shape(ABC):
    @abstractmethod
    def area(self): ...

@dataclass(frozen=True)
class Circle(Shape):
    size: float
    def area(self): return 3 * self.size**2

@dataclass
class Square:
    size: float
    color: Color = Color.RED

@dataclass
class Tree:
    kind: Literal["tree"]
    children: list[Tree]

class Pair(NamedTuple):
    color: Color
    count: int

class Row(TypedDict):
    day: date

class Account:
    def __init__(self, balance: Decimal):
        if balance < 0:
            raise ValueError("overdrawn")
        self.balance = balance
"""
RED, BLUE = "<Color.RED: 1>", "<Color.BLUE: 2>"
CONVERTED = [
    ("Square", {"size": 2, "color": "BLUE"}, f"Square(size=2, color={BLUE})"),
    ("Account", {"balance": 0.1}, "Account(balance=Decimal('0.1'))"),
    ("Sequence[Color]", ["RED", 2, "Color.RED"], f"[{RED}, {BLUE}, {RED}]"),
    ("dict[Color, set[Circle]]", {"1": [{"size": 1}]}, f"{{{RED}: {{Circle(size=1)}}}}"),
    ("dict[int, str]", {"1": "2"}, "{1: '2'}"),
    ("tuple[Color, Circle]", [1, {"size": 1}], f"({RED}, Circle(size=1))"),
    ("tuple[Optional[Color], ...]", [None, 1], f"(None, {RED})"),
    ("Circle | Square | None", {"size": 1, "color": 2}, f"Square(size=1, color={BLUE})"),
    ("Circle | Square", {"__type__": "Circle", "size": 1}, "Circle(size=1)"),
    ("Shape", {"__type__": "Circle", "size": 1}, "Circle(size=1)"),
    ("list[Circle] | Circle", [{"size": 1}], "[Circle(size=1)]"),
    ("Color | str", "RED", "'RED'"),
    ("Swap", "Swap.A", "<Swap.A: 'B'>"),
    ("Pair", ["RED", 2], f"Pair(color={RED}, count=2)"),
    ("Row", {"day": "2024-10-15"}, "{'day': datetime.date(2024, 10, 15)}"),
    (
        "Tree | Circle",
        {"kind": "tree", "children": [{"kind": "tree", "children": []}]},
        "Tree(kind='tree', children=[Tree(kind='tree', children=[])])",
    ),
    ("int | float", "1", "'1'"),
    ("dict", {"__type__": "Circle"}, "{'__type__': 'Circle'}"),
    ("Circle", None, "None"),
]
REFUSED = [
    ("Circle | Square", {"size": 1}, "x is ambiguous: it may be Circle(size=1) or Square(size=1"),
    ("Swap", "A", 'x is ambiguous. Write "Swap.A" or "Swap.B"'),
    ("list[Square]", [{"size": 1, "color": "PINK"}], "x[0].color: 'PINK' is no name or value of Color (RED,"),
    ("Circle", {"radius": 1}, "x: Circle takes an object with the keys size"),
    ("Circle | Color", 7, "x: Circle takes an object with the keys size, not 7; x: 7 is no name"),
    ("Shape", {"size": 1}, 'x: Shape is abstract. Add "__type__"'),
    ("Shape", {"__type__": "Square", "size": 1}, "x: 'Square' is not Shape or a subclass"),
    ("Account", {"balance": "-1"}, "x: no Account can be made of it (ValueError: overdrawn)"),
    ("tuple[Color, Color]", [1], "x: it takes 2 items, not 1"),
]


def echoes(crib, cases):
    """What comes of each case's value, in a function whose parameter has the case's annotation."""
    names = tuple(f"echo_{number}" for number in range(len(cases)))
    functions = [
        f"def {name}(x: {case[0]}):\n    return x\n" for name, case in zip(names, cases, strict=True)
    ]
    part(crib, "\n".join([TYPES, *functions]), names=names)
    return [crib.call(name, [case[1]]).text for name, case in zip(names, cases, strict=True)]


def test_json_becomes_the_annotated_type(crib):
    assert echoes(crib, CONVERTED) == [shown for _, _, shown in CONVERTED]


def test_what_is_ambiguous_or_does_not_fit_is_refused_with_its_place(crib):
    for text, (_, _, problem) in zip(echoes(crib, REFUSED), REFUSED, strict=True):
        assert text.startswith(f"TypeError: argument {problem}")


@pytest.mark.parametrize("far", [{"x": 3, "y": 4}, Typed('{"x": 3, "y": 4}')])
def test_the_type_may_be_another_component(crib, far):
    geometry(crib)
    assert crib.call("distance", [{"x": 0, "y": 0}], {"b": far}).value == 5


def test_starred_parameters_are_converted(crib):
    geometry(crib)
    part(crib, "def total(*some: Point, **more: Point):\n    return some[0].x + more['last'].x")
    assert crib.call("total", [{"x": 1, "y": 0}], {"last": {"x": 2, "y": 0}}).value == 3


def test_an_object_may_name_a_class_that_the_callee_does_not_know(crib):
    geometry(crib)
    part(crib, "def left(points):\n    return min(point.x for point in points)")
    assert crib.call("left", [[{"__type__": "Point", "x": 2, "y": 0}]]).value == 2

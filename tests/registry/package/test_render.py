import ast
from pathlib import Path

import pytest
from parts import DISTANCE, alone

from toolcrib.registry.component import Component, Pin
from toolcrib.registry.package.render import module_name, render, render_module

ON_POINT = (Pin("Point", "1.0.0", ("Point",)),)


def component(name, source, description="", pins=()):
    return Component(name, "function", "", description, source, (name,), "1.0.0", pins)


def write(files):
    Path("pack").mkdir()
    for path, text in files.items():
        Path("pack", path).write_text(text, encoding="utf-8")


def test_a_module_is_laid_out_as_pep_8_has_it():
    assert render_module(component("distance", DISTANCE, "How far.", ON_POINT)) == (
        '"""How far."""\n\nimport math\n\nfrom ._point_type import Point\n\n\n'
        "def distance(a: Point, b: Point) -> float:\n    return math.hypot(a.x - b.x, a.y - b.y)\n"
    )


def test_a_source_with_a_docstring_keeps_its_future_import_first():
    source = '"""Mine."""\nfrom __future__ import annotations\nORIGIN = Point(0, 0)\n'
    text = render_module(component("ORIGIN", source, "The origin.", ON_POINT))
    compile(text, "module", "exec")
    assert text.endswith("annotations\n\nfrom ._point_type import Point\n\nORIGIN = Point(0, 0)\n")


def test_a_description_is_not_said_twice():
    source = 'def one():\n    """Gives one."""\n    return 1\n'
    assert render_module(component("one", source, "Gives one.")) == source


def test_a_long_description_is_wrapped():
    text = render_module(component("X", "X = 1", "word " * 60))
    assert max(map(len, text.splitlines())) <= 88
    assert ast.get_docstring(ast.parse(text)).split() == ["word"] * 60


@pytest.mark.parametrize(
    "description", ['"""; raise SystemExit; """', 'ends in "', "ends in \\", "\x1b[2J<script>\0", "点 \ud800"]
)
def test_a_description_stays_text(description):
    tree = ast.parse(render_module(component("X", "X = 1", description)).encode())
    assert len(tree.body) == 2
    assert ast.get_docstring(tree, clean=False) == description


def test_names_do_not_share_a_module_on_a_case_blind_disk():
    names = ["point", "Point", "POINT", "point_type", "point_const", "pOint", "_point", "точка", "Точка"]
    assert len({module_name(name).casefold() for name in names}) == len(names)


def test_the_order_of_the_closure_does_not_matter():
    members = [component(name, f"{name} = 1") for name in ("b", "A", "c")]
    assert render(members) == render(members[::-1])


def test_a_long_chain_imports():
    members = [component("c0", "c0 = 0")]
    for n in range(1, 400):
        below = members[-1].name
        name = f"c{1000 - n}"
        members.append(component(name, f"{name} = {below} + 1", pins=(Pin(below, "1.0.0", (below,)),)))
    write(render(members))
    assert alone(f"from pack import {members[-1].name} as top; print(top)") == "399"

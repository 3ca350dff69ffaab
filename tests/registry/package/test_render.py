import ast
from dataclasses import replace
from pathlib import Path

import pytest
from parts import DISTANCE, alone

from toolcrib.engine.call.in_process import load
from toolcrib.registry.component import Component, Pin
from toolcrib.registry.package.render import module_name, render, render_module

ON_POINT = (Pin("Point", "1.0.0", ("Point",)),)


def component(name, source, description="", pins=()):
    return Component(name, "function", "", description, source, (name,), "1.0.0", pins)


def write(files):
    for path, text in files.items():
        Path("pack", path).parent.mkdir(parents=True, exist_ok=True)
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
    names += ["a.point", "A.point", "a.b.point", "a_b.point", "point__a"]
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


def member(module, name, value, *, qualified=False, pins=()):
    return replace(component(name, f"{name} = {value}", pins=pins), module=module, qualified=qualified)


def test_modules_stay_apart_where_names_meet():
    pins = (Pin("code", "1.0.0", ("code as plain",)), Pin("radio.morse.code", "1.0.0", ("code",)))
    members = [member("text", "code", 1), member("radio.morse", "code", 2, qualified=True)]
    write(render([*members, member("radio", "both", "plain, code", pins=pins)]))
    script = "import pack.text, pack.radio.morse\n"
    script += "print(pack.code, pack.text.code, pack.radio.morse.code, pack.radio.both)"
    assert alone(script) == "1 1 2 (1, 2)"


def test_the_front_has_a_namesake_only_if_it_is_the_only_one():
    first, second = (member(module, "code", repr(module), qualified=True) for module in "ab")
    assert load([first], {}).code == "a"
    assert not hasattr(load([first, second], {}), "code")


def test_a_module_does_not_hide_a_component_of_its_name():
    members = [member("slug", "slug", 1), member("slug", "other", 2), member("tests", "third", 3)]
    write(render(members))
    assert alone("from pack.slug import other; from pack import slug; print(slug, other)") == "1 2"
    assert (load(members, {}).slug, load(members, {}).third) == (1, 3)


def test_a_private_name_hides_no_file():
    package = load([member("m", "get", 1), member("m", "_get", 2), member("m", "_other", 3)], {})
    assert (package.__all__, package._get.get, package._other) == (["get"], 1, 3)


def test_a_rebound_global_stays_live():
    source = "hits = 0\n\n\ndef hit():\n    global hits\n    hits += 1\n"
    write(render([replace(component("hit", source), names=("hit", "hits"), module="meter")]))
    script = "import pack.meter; pack.hit(); pack.hit(); from pack import *\n"
    assert alone(script + "print(hits, pack.hits, pack.meter.hits, hasattr(pack, 'x'))") == "2 2 2 False"

"""A weak model's first draft may shape the plan, but never against the task."""

import pytest
from replies import asked, design, ids, step

from toolcrib.engine.generate.vote import Behaviour, by_own_tests

DOUBLE = "def double(n):\n    return 2 * n\n\n"
DOUBLES = {"double": "doubles a number"}
DOUBLE_TEST = "def test_1_doubles():\n    assert double(3) == 6\n"


@pytest.fixture
def weak(open_crib, server):
    server.whole_modules = True
    return open_crib(profile="small")


def fenced(code):
    return f"```python\n{code}```"


def quotes(**by_name):
    return design(*({"name": name, "requirements": [quote]} for name, quote in by_name.items()))


def test_a_lone_draft_does_not_hide_a_second_function(weak, server):
    upper = "def to_upper(text):\n    return text.upper()\n\n"
    server.add(
        fenced(upper),
        design(step("to_upper(text)", "to_upper shouts"), step("to_lower(text)", "to_lower whispers")),
        fenced(upper + "def to_lower(text):\n    return text.lower()\n"),
        fenced(
            "def test_1_up():\n    assert to_upper('ab') == 'AB'\n"
            "def test_2_down():\n    assert to_lower('AB') == 'ab'\n"
        ),
    )
    assert ids(weak.build("to_upper shouts, and to_lower whispers")) == ["to_upper@1.0.0", "to_lower@1.0.0"]


def test_a_function_that_the_task_only_describes_is_kept_and_a_demo_is_not(weak, server):
    server.add(
        fenced(DOUBLE + "def halve(n):\n    return n / 2\n\ndef main():\n    print(double(2))\n"),
        quotes(**DOUBLES, halve="another function halves it"),
        fenced(DOUBLE_TEST + "def test_2_halves():\n    assert halve(3) == 1.5\n"),
    )
    result = weak.build("double(n) doubles a number; another function halves it")
    assert result.ok and ids(result) == ["double@1.0.0", "halve@1.0.0"]


def test_an_imported_constant_is_no_step(weak, server):
    server.add(
        fenced(
            f"from datetime import UTC\n\n{DOUBLE}def stamp(when):\n    return when.replace(tzinfo=UTC)\n"
        ),
        quotes(**DOUBLES, stamp="sets the zone to UTC"),
        fenced(
            f"from datetime import datetime\n{DOUBLE_TEST}"
            "def test_2_zone():\n    assert stamp(datetime(2020, 1, 2)).tzname() == 'UTC'\n"
        ),
    )
    result = weak.build("double(n) doubles a number; stamp(when) sets the zone to UTC")
    assert result.ok and ids(result) == ["double@1.0.0", "stamp@1.0.0"]


def test_the_tester_sees_the_tasks_header_where_the_draft_ignores_it(weak, server):
    server.add(
        fenced(DOUBLE + "def scale(n):\n    return 2 * n\n"),
        quotes(**DOUBLES, scale="multiplies it"),
        fenced(DOUBLE_TEST + "def test_2_scales():\n    assert scale(3, 5) == 15\n"),
    )
    server.responder = lambda body: fenced("def scale(n, factor):\n    return n * factor\n")
    assert weak.build("double(n) doubles a number; scale(n, factor) multiplies it").ok
    assert "def scale(n, factor)" in asked(server, 2) and "def scale(n)" not in asked(server, 2)


def test_a_draft_under_another_name_is_not_a_second_component(weak, server):
    body = "(title):\n    return title.lower().replace(' ', '-')\n"
    server.add(fenced(f"def make_slug{body}"), design(step("slugify(title)", "Make a slug")))
    server.responder = lambda request: fenced(f"def slugify{body}")
    result = weak.build("Make a slug", examples=["slugify('Big News') == 'big-news'"])
    assert result.ok and ids(result) == ["slugify@1.0.0"]


def test_a_method_that_takes_its_own_class_does_not_stand_for_the_tasks_function(weak, server):
    box = "class Box:\n    def __init__(self, size):\n        self.size = size\n\n"
    server.add(
        fenced(box + "    def grow(self, box):\n        return box.size + 1\n"),
        design(step("Box(size)", "Box has a size"), step("grow(box)", "gives one more", on=["Box"])),
        fenced(box + "def grow(box):\n    return box.size + 1\n"),
        fenced(
            "def test_1_size():\n    assert Box(2).size == 2\n"
            "def test_2_more():\n    assert grow(Box(2)) == 3\n"
        ),
    )
    assert ids(weak.build("Box has a size; grow(box) gives one more")) == ["Box@1.0.0", "grow@1.0.0"]
    assert "The steps:" not in asked(server, 1)


def test_code_that_passes_every_test_beats_two_drafts_that_share_a_mistake():
    tests = [(0, "test_minus"), (1, "test_plus"), (1, "test_zero")]
    wrong = [Behaviour(program, frozenset(tests[1:]), ("-3", "3")) for program in ("n", "n + 0")]
    assert by_own_tests([*wrong, Behaviour("abs(n)", frozenset(tests), ("3", "4"))], tests) == 2


def test_code_that_passes_the_example_is_not_drawn_until_it_fits_a_wrong_test(open_crib, server):
    server.whole_modules = True
    code, wrong = "def size(n):\n    return abs(n)\n", "def test_2_wrong():\n    assert size(4) == 3\n"
    server.add(
        fenced(DOUBLE + code), quotes(**DOUBLES, size="drops its sign"), *[fenced(DOUBLE_TEST + wrong)] * 2
    )
    server.responder = lambda body: fenced(code)
    task = "double(n) doubles a number; size(n) drops its sign"
    result = open_crib(profile="small", effort="normal").build(task, examples=["size(-1) == 1"])
    assert [each.name for each in result.failures] == ["size"] and len(server.requests) == 4 + 5

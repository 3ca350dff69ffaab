"""A definition replaces its namesake, and every other line stays."""

import pytest

from toolcrib.registry.source.imports import Imported, add_imports, remove_imports
from toolcrib.registry.units.splice import splice

HEAD = '#!/usr/bin/env python\n"""Prices."""\n\nimport os\n\n\n'
NET = "def net(x):\n    return x  # as it is\n"
TAIL = "\n\n# Keep this.\nRATE   = 0.2\n"


def test_a_definition_replaces_its_namesake_and_brings_its_import():
    new = "def net(x):\n    return math.floor(x)\n"
    spliced = splice(HEAD + NET + TAIL, f"import math\n\n{new}", ["net"], NET)
    assert spliced == HEAD.replace("import os", "import math\nimport os") + new + TAIL


def test_a_new_definition_goes_before_the_main_guard():
    guard = '\n\nif __name__ == "__main__":\n    net(1)\n'
    assert splice(NET + guard, "ONE = 1\n", ["ONE"]) == f"{NET}\n\nONE = 1\n{guard}"


def test_the_comment_above_a_replaced_definition_stays():
    assert splice(f"# Why.\n{NET}", "def net(x):\n    return 1\n", ["net"], NET).startswith("# Why.\ndef net")


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_helper_goes_only_with_its_last_user(is_shared):
    old = "import math\n\n\ndef _cut(x):\n    return math.floor(x)\n\n\ndef net(x):\n    return _cut(x)\n"
    other = "\n\ndef gross(x):\n    return _cut(x)\n" * is_shared
    spliced = splice(old + other, NET, ["net"], old)
    assert spliced == (
        old.replace("    return _cut(x)\n", "    return x  # as it is\n") + other if other else NET
    )


def test_a_new_helper_does_not_take_over_a_name_in_the_file():
    text = "_STEP = 1\n\n\ndef up(x):\n    return x + _STEP\n"
    space = {}
    exec(splice(text, "_STEP = 10\n\n\ndef leap(x):\n    return x + _STEP\n", ["leap"]), space)
    assert (space["up"](0), space["leap"](0)) == (1, 10)


def test_a_new_import_does_not_take_over_a_name_in_the_file():
    text = "import datetime\n\n\ndef day():\n    return datetime.date(2020, 1, 2).day\n"
    new = "from datetime import datetime\n\n\ndef year():\n    return datetime(2020, 1, 2).year\n"
    space = {}
    exec(splice(text, new, ["year"]), space)
    assert (space["day"](), space["year"]()) == (2, 2020)


def test_a_type_that_a_signature_now_needs_moves_above_it():
    text = f"{NET}\n\nclass Money:\n    pass\n"
    space = {}
    exec(splice(text, "def net(x: Money):\n    return x\n", ["net"], NET), space)
    assert space["net"].__annotations__["x"] is space["Money"]


def test_sorted_imports_stay_sorted():
    text = "import os\nfrom typing import Any\n\nfrom shop import a\n\nx = 1\n"
    wanted = [Imported("typing", "Self"), Imported("attrs"), Imported("shop", "b"), Imported("os")]
    assert add_imports(text, wanted, ["shop"]) == (
        "import os\nfrom typing import Any, Self\n\nimport attrs\n\nfrom shop import a, b\n\nx = 1\n"
    )


def test_imports_in_the_users_own_order_are_not_moved():
    text = "import sys  # first\nimport os\n\nx = 1\n"
    added = add_imports(text, [Imported("math")])
    assert added.replace("import math\n", "") == text != added
    assert remove_imports(added, ["math"]) == text


def test_a_constant_follows_the_imports_after_one_blank_line():
    spliced = splice(f"import os\n\n\n{NET}", f"_RATE = 2\n\n\n{NET}", ["net"], NET)
    assert spliced == f"import os\n\n_RATE = 2\n\n\n{NET}"

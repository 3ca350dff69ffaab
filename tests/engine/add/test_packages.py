"""`add`, on packages as they lie in a repository, and on modules that import each other."""

from pathlib import Path

import pytest
from projects import DOUBLE, QUAD, TEST_DOUBLE, edit, labels, news, reasons, write

from toolcrib.planner import InputError

MEAN = 'def mean(xs):\n    """\n    >>> mean([2, 4]) == 3\n    True\n    """\n    return sum(xs) {} len(xs)\n'
REPORT = '''\
from floatstats import mean
def average(xs):
    """
    >>> float(average([2, 4]))
    3.0
    """
    return mean(xs)
'''
SHOP = {
    "pyproject.toml": "",
    "setup.py": "raise SystemExit\n",
    "conftest.py": "import pytest\nBASE = 2\n@pytest.fixture\ndef count():\n    return BASE\n",
    "src/shop/__init__.py": "from .prices import *\nfrom . import old\n",
    "src/shop/_text.py": "def _shout(text):\n    return text.upper()\ndef unused():\n    pass\n",
    "src/shop/prices.py": """\
from shop._text import _shout as _
from random import randint
def label(text):
    return _(text)
def lucky():
    return randint(1, 6)
""",
    "src/shop/old.py": "from . import prices\ndef label(text):\n    return prices.label(text) + '!'\n",
    "src/shop/words/en": "hello",
    "tests/conftest.py": """\
import pytest
BASE = 10
@pytest.fixture
def count(count):
    return count + BASE
""",
    "tests/data/names.txt": "ab",
    "tests/helpers.py": """\
from pathlib import Path
from shop import label
def first_label():
    return label((Path(__file__).parent / "data" / "names.txt").read_text())
""",
    "tests/unit/test_shop.py": """\
import os
from unittest.mock import patch
import pytest
import shop
from helpers import first_label

def test_label(count):
    assert (first_label(), count) == ("AB", 12)

def test_old_label():
    assert shop.old.label(open("tests/data/names.txt").read()) == "AB!"

@patch("shop.prices.randint", return_value=9)
def test_lucky(fake):
    assert shop.lucky() == 9

@pytest.mark.parametrize("name", os.listdir(os.path.dirname(shop.prices.__file__) + "/words"))
def test_words(name):
    assert shop.label(name)

def test_home():
    assert shop.label.__module__ == "shop.prices"

def test_speed(benchmark):
    benchmark(shop.label, "a")

def test_frame():
    import pandas
    assert shop.label(pandas.__name__)
""",
}


def test_a_repository_is_added_whole_and_again_only_where_edited(crib):
    write(SHOP, "repo")
    result = crib.add(Path("repo"))
    assert {c.key: (c.module, c.evidence) for c in result.components} == {
        "unused": ("shop._text", "untested"),
        "label": ("shop.prices", "user-tested"),
        "lucky": ("shop.prices", "user-tested"),
        "shop.old.label": ("shop.old", "user-tested"),
    }, result
    left = reasons(result.skipped)
    assert left.keys() == {"test_speed", "test_frame"}
    assert "`pandas`" in left["test_frame"] and "fixture" in left["test_speed"]
    assert {"repo/src/shop/words/en", "repo/tests/data/names.txt"} <= {*result.files}

    proofs = {c.key: c.verification for c in result.components}
    edit("repo/src/shop/old.py", "'!'", '"!"')
    again = crib.add(Path("repo/src/shop"), update=True)
    assert news(again) == ["shop.old.label@1.0.1"]
    assert all(c.verification == proofs[c.key] for c in again.components if c.outcome == "reused")


def test_modules_that_share_state_or_a_circle_keep_their_meaning(crib):
    files = {
        "ops/__init__.py": "from . import basic\n",
        "ops/table.py": "TABLE = {}\ndef register(f):\n    TABLE[f.__name__] = f\n    return f\n"
        "def run(name, x):\n    return TABLE[name](x)\n",
        "ops/basic.py": "from .table import register as op\n@op\ndef double(x):\n    return 2 * x\n",
        "ops/even.py": "from . import odd\ndef is_even(n):\n    return n == 0 or odd.is_odd(n - 1)\n",
        "ops/odd.py": "def is_odd(n):\n    from .even import is_even\n    return n != 0 and is_even(n - 1)\n",
        "ops/broken.py": "def f(:\n",
        "ops/tests/__init__.py": "",
        "ops/tests/test_ops.py": "from ..table import run\nfrom ops.even import is_even\n"
        "def test_run():\n    assert run('double', 2) == 4\n"
        "def test_even():\n    assert is_even(4) and not is_even(3)\n",
    }
    write(files)
    result = crib.add(Path("ops"))
    assert [failure.name for failure in result.failures] == ["ops/broken.py"]
    assert (crib.call("run", ["double", 4]).value, crib.call("is_odd", [3]).value) == (8, True)


def test_an_import_binds_only_to_the_module_that_it_names(crib):
    write({"mine.py": MEAN.format("//"), "report.py": REPORT})
    crib.add(Path("mine.py"))
    assert "`floatstats`" in crib.add(Path("report.py")).failures[0].reason
    write({"floatstats.py": "def mean(xs):\n    return sum(xs) / len(xs)\ndef other():\n    pass\n"})
    result = crib.add(Path("report.py"), update=True)
    assert list(labels(result)) == ["floatstats.mean", "other", "average"] and not result.skipped
    assert crib.call("mean", [[1, 2]]).value == 1
    assert crib.call("average", [[1, 2]]).value == 1.5


def test_a_patch_may_name_a_module_of_the_package(crib):
    tests = "from unittest.mock import patch\nimport games\n@patch('games.dice.randint', return_value=7)\n"
    write({"games/__init__.py": "from .dice import roll\n"})
    write({"games/dice.py": "from random import randint\ndef roll():\n    return randint(1, 6)\n"})
    write({"test_dice.py": f"{tests}def test_roll(fake):\n    assert games.roll() == 7\n"})
    assert labels(crib.add(Path("games/dice.py"), tests=Path("test_dice.py"))) == {"roll": "user-tested"}


def test_a_conftest_gives_names_to_doctests_and_no_needs_to_tests(crib):
    conftest = "import pytest\nfrom helpers import Thing\n@pytest.fixture(autouse=True)\n"
    conftest += "def for_doctests(doctest_namespace):\n    doctest_namespace['Thing'] = Thing\n"
    write({"conftest.py": conftest, "helpers.py": "class Thing:\n    size = 2\n"})
    write({"inc.py": 'def inc(x):\n    """\n    >>> inc(Thing.size)\n    3\n    """\n    return x + 1\n'})
    write({"test_inc.py": "from inc import inc\ndef test_inc():\n    assert inc(1) == 2\n"})
    result = crib.add(Path("inc.py"), tests=Path("test_inc.py"))
    assert result.ok and result.components[0].verification.tests == 2


def test_a_branch_for_another_python_may_use_what_this_one_lacks(crib):
    source = "import sys\nif sys.version_info[0] == 2:\n    _text = unicode\nelse:\n    _text = str\n"
    source += "def is_text(x):\n    return isinstance(x, _text)\n"
    assert crib.add(source, tests="assert is_text('a') and not is_text(1)").ok


def test_a_folder_of_scripts_goes_on_as_one_unit_when_it_gains_a_module(crib):
    write({"sums.py": DOUBLE, "test_sums.py": f"from sums import double\n{TEST_DOUBLE}"}, "repo")
    crib.add(Path("repo"))
    write({"repo/halves.py": "def half(n):\n    return n / 2\n"})
    assert news(crib.add(Path("repo"))) == ["half@1.0.0"]
    edit("repo/halves.py", "n / 2", "n * 0.5")
    assert news(crib.add(Path("repo/halves.py"), update=True)) == ["half@1.0.1"]
    assert {each.module for each in crib.list()} == {"halves", "sums"}


@pytest.mark.parametrize("testpaths", ["test_sums.py", "test_s*.py docs"])
def test_only_the_tests_in_the_projects_testpaths_are_taken(crib, testpaths):
    write({"sums.py": DOUBLE, "test_sums.py": f"from sums import double\n{TEST_DOUBLE}"}, "repo")
    write({"pytest.ini": f"[pytest]\ntestpaths = {testpaths}\n", "test_live.py": "assert False\n"}, "repo")
    assert crib.add(Path("repo")).files == ("repo/sums.py", "repo/test_sums.py")


def test_files_that_were_added_one_by_one_go_on_as_a_folder(crib):
    write({"sums.py": DOUBLE, "fours.py": f"from sums import double\n{QUAD}"})
    crib.add(Path("fours.py"))
    crib.add(DOUBLE.replace("n * 2", "n + n"), update=True)
    assert [each.key for each in crib.add(Path("."), update=True).components] == ["double", "quad"]
    edit("fours.py", "double(double(n))", "2 * double(n)")
    assert news(crib.add(Path("fours.py"), update=True)) == ["quad@1.0.2"]
    assert "n + n" in crib.get("double").source_code
    assert {each.module for each in crib.list()} == {"fours", "sums"}


@pytest.mark.parametrize("module", ["sums", "src.sums"])
def test_src_is_a_package_if_the_tests_import_it(crib, module):
    write(
        {"src/sums.py": DOUBLE, "tests/test_sums.py": f"from {module} import double\n{TEST_DOUBLE}"}, "repo"
    )
    write({"repo/pyproject.toml": ""})
    [double] = crib.add(Path("repo")).components
    assert (double.module, double.evidence) == (module, "user-tested")


def test_a_folder_without_modules_is_refused(crib):
    write({"empty/notes.txt": ""})
    with pytest.raises(InputError, match="has no Python module"):
        crib.add(Path("empty"))


@pytest.mark.parametrize(
    ("packages", "stored"),
    [
        (["stats"], {"stats.mean"}),
        (["stats", "tools"], {"stats.mean", "tools.mean"}),
        (["tests"], {"stats.mean", "tools.mean"}),
    ],
)
def test_a_plain_tools_folder_beside_a_package_is_passed_over(crib, packages, stored):
    write({f"repo/{name}/mean.py": MEAN.format("/") for name in ("stats", "tools")})
    write({f"repo/{name}/__init__.py": "" for name in packages})
    assert {component.module for component in crib.add(Path("repo")).components} == stored

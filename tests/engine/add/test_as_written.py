"""What is added is the program that was written, and its tests run as pytest runs them."""

from pathlib import Path

import pytest
from parts import alone, snapshot
from projects import DOUBLE, TEST_DOUBLE, add, labels, reasons, run_pytest, write
from specimens import make_wheel

from toolcrib.engine.events import Progress

SHOP = {
    "shop/__init__.py": '"""A shop."""\r\n__version__ = "2.1"\r\n__all__ = ["config"]\r\n',
    "shop/__main__.py": "from shop.prices import gross\n\nprint(gross(10))\n",
    "shop/config.py": "RATE = 0.2\n",
    "shop/coarse.py": "import decimal\n\ndecimal.getcontext().prec = 4\n",
    "shop/rates.py": "EURO = 2\n",
    "shop/logo.png": b"\x89PNG\r\n\0",
    "shop/prices.py": """\
import logging
from decimal import Decimal
from importlib import import_module
from time import time as now

from shop import config

log = logging.getLogger(__name__)


class Cart:
    def __init__(self):
        self.items = []


def gross(net):  # With tax.
    log.warning("taxed")
    return net * (1 + config.RATE)


def stamp(zone=None):
    if zone:
        import pytz

        return pytz.timezone(zone)
    return now()


def exact():
    return Decimal("12345.67") * Decimal("1.2")


def convert(amount):
    return amount * import_module("shop.rates").EURO
""",
    "shop/tests/test_prices.py": """\
from unittest import mock

from shop import config, prices


def test_setting(monkeypatch):
    monkeypatch.setattr(config, "RATE", 0.5)
    assert prices.gross(10) == 15


def test_patch():
    with mock.patch("shop.prices.now", return_value=7):
        assert prices.stamp() == 7


def test_logger(caplog):
    prices.gross(1)
    assert [record.name for record in caplog.records] == ["shop.prices"]


def test_repr():
    assert repr(prices.Cart()).startswith("<shop.prices.Cart object") and prices.Cart().items == []


def test_precision():
    assert str(prices.exact()) == "14814.804"
""",
}


def test_a_package_passes_its_tests_here_and_comes_out_as_it_went_in(crib):
    write(SHOP, "repo")
    result = crib.add(Path("repo/shop"))
    assert result.ok and not result.skipped
    found = labels(result)
    assert {found[name] for name in ("gross", "stamp", "exact", "Cart")} == {"user-tested"}
    assert found["convert"] == "untested"
    crib.export("shop", to="out/shop")
    exported = snapshot(Path("out/shop"))
    assert exported.pop("toolcrib.json") and exported == snapshot(Path("repo/shop"))
    assert run_pytest("out") == "5 passed"
    assert alone("from shop.prices import convert; print(convert(3))", "out") == "6"


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\nfilterwarnings = ["error"]\naddopts = "--cov"\n'),
        ("setup.cfg", "[tool:pytest]\nfilterwarnings =\n    error\n"),
    ],
)
def test_the_projects_pytest_settings_apply(crib, name, settings):
    write({name: settings})
    source = "import warnings\ndef double(n):\n    warnings.warn('old')\n    return n * 2\n"
    assert "UserWarning: old" in reasons(add(crib, source, TEST_DOUBLE).failures)["double"]


def test_a_conftests_hooks_run(crib):
    hook = "def pytest_collection_modifyitems(items):\n    items.pop()\n"
    write({"conftest.py": hook})
    result = add(
        crib, DOUBLE, f"from mod import double\n{TEST_DOUBLE}def test_slow():\n    assert not double(1)\n"
    )
    assert labels(result) == {"double": "user-tested"} and result.ok


def test_with_brings_a_plugin(crib, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    files = {
        "sevens.py": "import pytest\n@pytest.fixture\ndef seven():\n    return 7\n",
        "sevens-1.0.dist-info/entry_points.txt": "[pytest11]\nsevens = sevens\n",
    }
    tests = "from mod import double\ndef test_it(seven):\n    assert double(seven) == 14\n"
    without = add(crib, DOUBLE, tests)
    assert labels(without) == {"double": "untested"} and "--with" in without.skipped[0].hint
    [double] = add(crib, DOUBLE, tests, requirements=[make_wheel(tmp_path, "sevens", files)]).components
    assert (double.evidence, double.requirements) == ("user-tested", ())


def test_of_packages_that_share_a_namespace_only_the_imported_one_is_required(crib, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    units = make_wheel(tmp_path, "acme_units", {"acme/units.py": "INCH = 25"})
    fonts = make_wheel(tmp_path, "acme_fonts", {"acme/fonts.py": "SERIF = 1"})
    source = "import acme.units\ndef inches(n):\n    return n * acme.units.INCH\n"
    [inches] = add(crib, source, "assert inches(2) == 50", requirements=[units, fonts]).components
    assert (inches.evidence, inches.requirements) == ("user-tested", (units,))


def test_a_test_that_the_sandbox_cannot_run_is_listed_with_the_reason(crib):
    if crib.add(DOUBLE, tests=TEST_DOUBLE).components[0].verification.sandbox == "limits":
        pytest.skip("nothing confines the tests here")
    tests = """\
import importlib.metadata, subprocess, sys
from mod import half
def test_process():
    assert subprocess.run([sys.executable, "-V"]).returncode == half(0)
def test_version():
    assert importlib.metadata.version("mod")
def test_layout():
    assert "half" in open("src/mod.py").read() and half(2)
"""
    result = add(crib, "def half(n):\n    return n / 2\n", tests)
    left = reasons(result.skipped)
    assert result.ok and "process" in left["test_process"] and "not installed" in left["test_version"]
    assert "`src`" in left["test_layout"]


def test_a_long_run_shows_progress_and_runs_each_test_once(crib, seen):
    source = "".join(f"def add{n}(x):\n    return x + {n}\n" for n in range(30))
    tests = "".join(f"def test_{n}():\n    assert mod.add{n}(1) == {n + 1}\n" for n in range(30))
    write({"mod.py": source, "test_mod.py": f"import mod\n{tests}"}, "repo")
    result = crib.add(Path("repo"))
    assert set(labels(result).values()) == {"user-tested"}
    progress = [(each.label, each.done) for each in seen if isinstance(each, Progress)]
    assert progress[0] == ("Reading repo", 0)
    assert list(dict.fromkeys(progress[1:])) == [("Testing mod", done) for done in range(31)]
    assert not any(each.verification.mutants for each in result.components)
    assert next(crib.verify("add3")).verification.mutants


def test_a_package_may_ask_for_its_own_version_as_it_loads(crib):
    source = f"from importlib.metadata import version\n__version__ = version('my-shop')\n{DOUBLE}"
    write({"my_shop/__init__.py": source, "my_shop/__init__.py.orig": ""})
    result = crib.add(Path("my_shop"), tests=TEST_DOUBLE)
    assert labels(result) == {"double": "user-tested"} and result.files == ("my_shop/__init__.py",)

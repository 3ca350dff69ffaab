import subprocess
import sys
from dataclasses import replace
from importlib.metadata import PathDistribution
from pathlib import Path
from zipfile import Path as ZipPath
from zipfile import ZipFile

import pytest
from exports import add_files, define
from parts import PASSED, alone, snapshot

from toolcrib.registry.errors import InputError, SurroundingsError


@pytest.fixture(autouse=True)
def stored(crib):
    define(crib, "double", "n * 2", "double(2) == 4")
    define(crib, "quadruple", "double(double(n))", "quadruple(1) == 4")


def test_pip_installs_the_wheel_without_the_network(crib):
    path = crib.wheel("quadruple", name="my-tools", to="dist", version="2.1")
    assert path == Path("dist/my_tools-2.1-py3-none-any.whl")
    install = ["install", "--no-index", "--disable-pip-version-check", "--quiet", "--target", "site", path]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    assert alone("from my_tools import *; print(quadruple(2))", "site") == "8"
    crib.export("quadruple", to="tools")
    assert snapshot(Path("site/my_tools")).items() < snapshot(Path("tools")).items()


def test_the_same_components_give_the_same_bytes(crib):
    first = crib.wheel("quadruple", "double", name="tools", to="a")
    assert first.read_bytes() == crib.wheel("double", "quadruple", name="tools", to="b").read_bytes()
    assert {entry.date_time[0] for entry in ZipFile(first).infolist()} == {1980}


def test_the_wheel_requires_what_its_code_needs_and_not_what_its_tests_do(crib):
    files = {
        "forms.py": "import inflection\n\n\ndef plural(word):\n    return inflection.pluralize(word)\n",
        "test_forms.py": "import six\nfrom forms import plural\n\n\n"
        "def test_it():\n    assert plural(six.u('ox')) == 'oxen'\n",
    }
    try:
        add_files(crib, files, "forms.py", "test_forms.py", requirements=["inflection>=0.5", "six"])
    except SurroundingsError:
        pytest.skip("no package index can be reached")
    assert metadata(crib, "plural").get_all("Requires-Dist") == ["inflection>=0.5"]
    assert crib.export("plural", to="tools").requirements == ("inflection>=0.5",)
    for attempt in (
        lambda: crib.wheel("plural", name="inflection", to="."),
        lambda: crib.export("plural", to="inflection"),
    ):
        with pytest.raises(InputError, match="shadow"):
            attempt()


def test_under_its_own_name_a_package_is_its_own_bytes(crib):
    files = {
        "shop/__init__.py": "import shop.rates\n",
        "shop/rates.py": "RATE = 1\n",
        "shop/logo.bin": b"\0\xff",
    }
    add_files(crib, files, "shop")
    with pytest.raises(InputError, match="--name shop"):
        crib.wheel("shop", name="tools", to=".")
    ZipFile(crib.wheel("shop", name="shop", to=".")).extractall("site")
    assert snapshot(Path("site/shop")) == snapshot(Path("src/shop"))


def metadata(crib, ref):
    return PathDistribution(ZipPath(crib.wheel(ref, name="tools", to="."), "tools-1.0.0.dist-info/")).metadata


def test_the_wheel_claims_the_newest_python_that_a_member_was_verified_on(crib):
    assert metadata(crib, "quadruple")["Requires-Python"] == ">={}.{}".format(*sys.version_info)
    crib._store.record("double@1.0.0", replace(PASSED, python="3.14.0rc1"))
    assert metadata(crib, "quadruple")["Requires-Python"] == ">=3.14"


@pytest.mark.parametrize(
    "wrong", [{"name": "my tools"}, {"name": "../up"}, {"name": "json"}, {"name": "2x"}, {"version": "one"}]
)
def test_a_bad_name_or_version_is_refused(crib, wrong):
    with pytest.raises(InputError):
        crib.wheel("double", to="dist", **{"name": "tools"} | wrong)
    assert not Path("dist").exists()

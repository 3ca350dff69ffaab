import subprocess
import sys
from dataclasses import replace
from importlib.metadata import PathDistribution
from pathlib import Path
from zipfile import Path as ZipPath
from zipfile import ZipFile

import pytest
from parts import PASSED, alone, double, geometry, part, snapshot

from toolcrib.registry.component import Suite
from toolcrib.registry.errors import InputError


def test_pip_installs_the_wheel_without_the_network(crib):
    geometry(crib)
    path = crib.wheel("distance", name="my-tools", to="dist", version="2.1")
    assert path == Path("dist/my_tools-2.1-py3-none-any.whl")
    install = ["install", "--no-index", "--disable-pip-version-check", "--quiet", "--target", "site", path]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    assert alone("from my_tools import *; print(distance(Point(0, 0), Point(3, 4)))", "site") == "5.0"
    crib.export("distance", to="tools")
    assert snapshot(Path("site/my_tools")).items() < snapshot(Path("tools")).items()


def test_the_same_components_give_the_same_bytes(crib):
    geometry(crib)
    double(crib)
    first = crib.wheel("distance", "double", name="tools", to="a")
    assert first.read_bytes() == crib.wheel("double", "distance", name="tools", to="b").read_bytes()
    assert {entry.date_time[0] for entry in ZipFile(first).infolist()} == {1980}


def test_the_wheel_names_its_requirements(crib):
    part(crib, "import yaml\ndef load(text):\n    return yaml.safe_load(text)", requirements=("PyYAML>=6",))
    info = PathDistribution(ZipPath(crib.wheel("load", name="tools", to="."), "tools-1.0.0.dist-info/"))
    assert info.requires == ["PyYAML>=6"]
    for name in ("yaml", "pyyaml"):
        with pytest.raises(InputError, match=r"shadow|require itself"):
            crib.wheel("load", name=name, to=".")


def metadata(crib, ref):
    return PathDistribution(ZipPath(crib.wheel(ref, name="tools", to="."), "tools-1.0.0.dist-info/")).metadata


def test_the_wheel_claims_the_newest_python_that_a_member_was_verified_on(crib):
    geometry(crib)
    assert metadata(crib, "distance")["Requires-Python"] == ">=3.11"
    crib._store.record("Point@1.0.0", replace(PASSED, python="3.14.0rc1"))
    assert metadata(crib, "distance")["Requires-Python"] == ">=3.14"


@pytest.mark.parametrize(
    ("imported", "required"),
    [
        ("zoneinfo", ["tzdata"]),
        ("pandas", ["openpyxl", "tzdata"]),
        ("hypothesis", ["hypothesis", "openpyxl", "tzdata"]),
    ],
)
def test_the_wheel_leaves_out_what_is_known_to_serve_only_tests(crib, imported, required):
    plain = part(crib, f"import {imported}\ndef f(*args):\n    return {imported}")
    suite = Suite("import hypothesis, openpyxl\nfrom .. import f\ndef test_it():\n    assert f()", "user")
    requirements = ("hypothesis", "openpyxl", "pytest-mock", "tzdata")
    crib._store.put([replace(plain, version="1.0.1", suites=(suite,), requirements=requirements)])
    assert metadata(crib, "f").get_all("Requires-Dist") == required


def test_the_wheel_requires_what_the_code_may_load_by_name(crib):
    plain = part(crib, "import importlib\ndef f(name):\n    return importlib.import_module(name)")
    suite = Suite("import yaml\nfrom .. import f\ndef test_it():\n    assert f('yaml') is yaml", "user")
    crib._store.put([replace(plain, version="1.0.1", suites=(suite,), requirements=("yaml",))])
    assert metadata(crib, "f").get_all("Requires-Dist") == ["yaml"]


@pytest.mark.parametrize(
    "wrong", [{"name": "my tools"}, {"name": "../up"}, {"name": "json"}, {"name": "2x"}, {"version": "one"}]
)
def test_a_bad_name_or_version_is_refused(crib, wrong):
    double(crib)
    with pytest.raises(InputError):
        crib.wheel("double", to="dist", **{"name": "tools"} | wrong)
    assert not Path("dist").exists()

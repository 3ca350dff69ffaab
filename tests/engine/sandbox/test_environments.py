import zipfile
from dataclasses import replace

import pytest
from parts import double, part
from specimens import as_test, specimen

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.sandbox import environments
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.errors import InputError


@pytest.fixture(autouse=True)
def no_index(monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")


@pytest.fixture
def requirement(tmp_path):
    path = tmp_path / "gadget-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("gadgetry.py", "SIZE = 7")
        wheel.writestr("packaging/__init__.py", "MINE = True")
        wheel.writestr("gadget-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: gadget\nVersion: 1.0\n")
        wheel.writestr("gadget-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("gadget-1.0.dist-info/RECORD", "")
    return f"gadget @ {path.as_uri()}"


def test_a_package_goes_to_the_code_that_imports_it_by_statement_or_by_name(crib, requirement):
    source = """\
from importlib import import_module
def stated():
    import gadgetry
    return gadgetry.SIZE
def named(name):
    return import_module(name).SIZE
def plain():
    return 7
"""
    tests = "assert stated() == 7\nassert named('gadgetry') == 7\nassert plain() == 7"
    result = crib.add(source, tests=tests, requirements=[requirement])
    shares = {component.name: component.requirements for component in result.components}
    assert shares == {"stated": (requirement,), "named": (requirement,), "plain": ()}


def test_a_requirement_is_installed_once_and_only_for_those_who_name_it(requirement):
    source = "import gadgetry, packaging\ndef size(): return packaging.MINE and gadgetry.SIZE"
    subject = specimen(source, as_test("assert size() == 7"), requirements=(requirement,))
    notices = []
    with Verifier(Settings(), notices.append) as verifier:
        with pytest.raises(InputError, match="you have not named it"):
            verifier.check([subject], subject)
        environments.vouch([requirement])
        assert verifier.provided_modules([requirement]) == {"gadgetry", "packaging"}
        assert verifier.check([subject], subject, measure=False).passed
        bare = replace(subject, requirements=())
        assert "No module named 'gadgetry'" in verifier.check([bare], bare).report
        with verifier.session([]) as session:
            session.execute("n = 1")
            session.load([subject])
            assert session.execute("size() + n").data == 8
    assert len(notices) == 1


@pytest.mark.parametrize("named", [False, True])
def test_only_what_the_user_named_is_built_from_source(monkeypatch, named):
    commands = []
    monkeypatch.setattr(environments, "_run", lambda command, folder: commands.append(command) or "no wheel")
    environments.vouch(["gadget"] if named else [])
    with pytest.raises(InputError):
        environments.ensure(["Gadget"], lambda event: None)
    assert ["--only-binary" in command for command in commands] == [True, False][: 1 + named]


@pytest.mark.parametrize("bad", ["--index-url=x", "two words", "", "gadget @ file:///missing/gadget.whl"])
def test_a_bad_requirement_is_the_callers_error(shared_verifier, bad):
    with pytest.raises(InputError):
        shared_verifier.provided_modules([bad])
    assert list(environments.root().glob("*")) == []


@pytest.mark.parametrize(
    "statement",
    [
        "import sqlalchemy",
        "import toolcrib",
        "import pytest",
        "from packaging import version",
        "import importlib; importlib.import_module('pluggy')",
    ],
)
def test_what_is_installed_beside_toolcrib_is_not_importable(shared_verifier, statement):
    subject = specimen(f"def one():\n    {statement}\n    return 1", as_test("assert one() == 1"))
    assert [case.error for case in shared_verifier.run([subject], [subject]).cases] == ["ModuleNotFoundError"]


def test_verify_marks_a_component_whose_requirement_is_gone_and_goes_on(crib, tmp_path):
    gone = f"gadget @ {(tmp_path / 'gadget-1.0-py3-none-any.whl').as_uri()}"
    environments.vouch([gone])
    part(crib, "import gadgetry\ndef size(): return gadgetry.SIZE", "size() == 7", requirements=(gone,))
    double(crib)
    first, second = crib.verify()
    assert (first.evidence, second.evidence) == ("failing", "user-tested")
    assert "Could not install gadget" in first.verification.report

import importlib.util
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from parts import double, part
from specimens import as_test, make_wheel, specimen

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.sandbox import environments
from toolcrib.engine.verifier import Verifier
from toolcrib.planner import Toolcrib
from toolcrib.registry.errors import InputError, SandboxError


@pytest.fixture(autouse=True)
def no_index(monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")


@pytest.fixture
def requirement(tmp_path):
    return make_wheel(tmp_path, "gadget", {"gadgetry.py": "SIZE = 7", "packaging/__init__.py": "MINE = True"})


def test_a_package_goes_to_the_file_that_imports_it_by_statement_or_by_name(crib, requirement, tmp_path):
    files = {
        "__init__.py": "",
        "a.py": "def stated():\n    import gadgetry\n    return gadgetry.SIZE\n",
        "b.py": "from importlib import import_module\ndef named(n):\n    return import_module(n).SIZE\n",
        "c.py": "def plain():\n    return 7\n",
    }
    Path("shop").mkdir()
    for name, text in files.items():
        Path("shop", name).write_text(text)
    unnamed = make_wheel(tmp_path, "widget", {"widgetry.py": "SIZE = 8"})
    result = crib.add(Path("shop"), requirements=[requirement, unnamed])
    shares = {component.name: component.requirements for component in result.components}
    assert (requirement in shares["stated"], shares["named"], shares["plain"]) == (True, (unnamed,), ())
    assert (crib.call("stated").value, crib.call("named", ["widgetry"]).value) == (7, 8)


def test_a_requirement_is_installed_once_and_only_for_those_who_name_it(requirement):
    source = "import gadgetry, packaging\ndef size(): return packaging.MINE and gadgetry.SIZE"
    subject = specimen(source, as_test("assert size() == 7"), requirements=(requirement,))
    notices = []
    with Verifier(Settings(), notices.append) as verifier:
        with pytest.raises(SandboxError, match="not agreed"):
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


def store_user_of(crib, *requirements):
    """As in a registry that came with a clone: this user has never named the requirements."""
    part(crib, "import gadgetry\ndef size(): return gadgetry.SIZE", "size() == 7", requirements=requirements)


def test_a_cloned_registry_installs_nothing_until_it_is_allowed(crib, cli, requirement, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", ".")
    monkeypatch.setenv("PIP_USER", "1")
    store_user_of(crib, "gadget>=1")
    for command in (["call", "size"], ["verify"]):
        refused = cli(*command)
        assert refused.status == 3 and "`toolcrib allow 'gadget>=1'`" in refused.err
    assert crib.get("size").evidence == "user-tested"
    assert list(environments.root().glob("*")) == []
    assert cli("allow", "two words").status == 2
    assert cli("allow", "gadget>=1").status == 0
    assert cli("call", "size").out == "7\n"


def test_a_user_is_asked_once_for_all_registries(requirement):
    questions = []
    for name in ("first.db", "second.db"):
        with Toolcrib(name, consent=lambda question: questions.append(question) is None) as crib:
            store_user_of(crib, requirement)
            assert [each.evidence for each in crib.verify()] == ["user-tested"]
        shutil.rmtree(environments.root())
    assert len(questions) == 1 and requirement in questions[0]


def test_a_name_covers_its_releases_but_no_link_and_no_extra(requirement):
    environments.vouch(["Gadget"])
    environments.confirm(["gadget>=1,<2"], None)
    for other in (requirement, "gadget[more]", "gadgets"):
        with pytest.raises(SandboxError, match="not agreed"):
            environments.confirm([other], None)


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize(("status", "evidence"), [(503, ""), (502, ""), (429, ""), (404, "failing")])
def test_an_index_that_is_down_gives_no_verdict(crib, server, monkeypatch, installer, status, evidence):
    if installer == "uv":
        monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
        if not shutil.which("uv"):
            pytest.skip("uv is not installed")
        find_spec = importlib.util.find_spec
        monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "pip" and find_spec(name))
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    index = f"{server.url}/simple"
    pip = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index, "PIP_RETRIES": "0"}
    uv = {"UV_NO_CONFIG": "1", "UV_DEFAULT_INDEX": index, "UV_HTTP_RETRIES": "0", "UV_NO_CACHE": "1"}
    for name, value in (pip | uv).items():
        monkeypatch.setenv(name, value)
    server.routes["/simple/gadget/"] = lambda _: (status, [])
    environments.vouch(["gadget"])
    store_user_of(crib, "gadget")
    if evidence:
        assert [each.evidence for each in crib.verify()] == [evidence]
    else:
        with pytest.raises(SandboxError, match="Could not reach the package index"):
            list(crib.verify())
        assert crib.get("size").evidence == "user-tested"


def test_the_installer_is_not_taken_from_the_current_folder(requirement, tmp_path):
    (tmp_path / "pip.py").write_text("raise SystemExit(1)")
    assert "gadgetry" in environments.modules(environments.ensure([requirement], repr, lambda question: True))


@pytest.mark.parametrize("bad", ["--index-url=x", "two words", "", "gadget @ file:///missing/gadget.whl"])
def test_a_bad_requirement_is_the_callers_error(shared_verifier, bad):
    with pytest.raises(InputError):
        environments.vouch([bad])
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

"""What an export holds, in each layout, and what is not shipped."""

import json
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from exports import add_files, define, run_pytest, take, write
from parts import TOOLS, alone, fail, shipped, snapshot

from toolcrib.engine.export.proving import UnverifiedError
from toolcrib.registry.errors import ConflictError

SHOP = {
    "shop/__init__.py": '"""A shop."""\n\nfrom shop.prices import gross\n\n__version__ = "3"\n',
    "shop/__main__.py": "from shop import gross\n\nprint(gross(100))\n",
    "shop/config.py": "RATE = 0.2  # By law.\r\n",
    "shop/banner.bin": b"\xff\0\r\n",
    "shop/rounding.py": "import decimal\n\ndecimal.getcontext().prec = 4\n",
    "shop/prices.py": """\
        import logging

        from shop import config

        log = logging.getLogger(__name__)


        class Money:
            pass


        def now():
            return 1


        def gross(net):
            return net * (1 + config.RATE) * now()


        def never_tested():
            return "kept"
        """,
    "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef net():\n    return 100\n",
    "tests/helpers.py": "def near(a, b):\n    return abs(a - b) < 0.01\n",
    "tests/test_prices.py": """\
        from unittest import mock

        from helpers import near

        import shop.config
        from shop.prices import Money


        def test_gross(net):
            assert near(shop.gross(net), 120) and Money()


        def test_patched(net, monkeypatch):
            monkeypatch.setattr("shop.config.RATE", 0.5)
            with mock.patch("shop.prices.now", return_value=2):
                assert shop.gross(net) == 300
        """,
}
INVOICING = {
    "invoicing.py": "def total(amounts: list[int]) -> int:\n    return sum(amounts)\n",
    "test_invoicing.py": "from invoicing import total\n\n\ndef test_total():\n    assert total([1]) == 1\n",
}


def double(crib, body="n * 2"):
    define(crib, "double", body, "double(2) == 4")


def quadruple(crib):
    define(crib, "quadruple", "double(double(n))", "quadruple(-1) == -4")


def test_under_its_own_name_a_package_is_its_own_bytes(crib):
    add_files(crib, SHOP, "shop", "tests")
    crib.export("shop", to="out/shop")
    exported = snapshot(Path("out/shop"))
    assert json.loads(exported.pop("toolcrib.json"))["format"] == 3
    assert exported == {path.removeprefix("shop/"): data for path, data in snapshot(Path("src")).items()}
    assert "2 passed" in run_pytest("shop", cwd="out")
    pickled = alone("import pickle, shop.prices as p; print(pickle.dumps(p.Money()))", "src")
    assert alone(f"import pickle; print(type(pickle.loads({pickled})).__module__)", "out") == "shop.prices"


def test_a_flat_export_has_every_file_at_its_own_path(crib):
    add_files(crib, SHOP, "shop", "tests")
    add_files(crib, INVOICING, "invoicing.py", "test_invoicing.py")
    crib.export("shop", "invoicing", to="third-party", flat=True)
    assert snapshot(Path("third-party")) | {"toolcrib.json": b""} == snapshot(Path("src")) | {
        "toolcrib.json": b""
    }
    assert crib.sync("third-party").was_current


@pytest.mark.parametrize(("folder", "package"), [("tools", "tools.shop"), ("app/shop", "app.shop")])
def test_nested_a_package_behaves_as_the_original(crib, other, folder, package):
    add_files(crib, SHOP, "shop", "tests")
    write({"app/__init__.py": ""})
    crib.export("shop", to=folder)
    use = f"""
import decimal
from {package} import config, gross, prices, __version__, __doc__
config.RATE = 0.5
print(gross(100), prices.log.name, prices.never_tested(), __version__, __doc__, decimal.getcontext().prec)
"""
    assert alone(use) == f"150.0 {package}.prices kept 3 A shop. 28"
    assert "2 passed" in run_pytest(folder)
    take(other, folder)
    other.export("shop", to="again", flat=True)
    assert snapshot(Path("again")) | {"toolcrib.json": b""} == snapshot(Path("src")) | {"toolcrib.json": b""}


def test_a_module_is_one_file_and_one_test_file(crib):
    add_files(crib, INVOICING, "invoicing.py", "test_invoicing.py")
    crib.export("invoicing", to=TOOLS)
    bookkeeping = {"__init__.py", "py.typed", "tests/__init__.py", "toolcrib.json", ".gitattributes"}
    assert snapshot(TOOLS).keys() - bookkeeping == {"invoicing.py", "tests/test_invoicing.py"}
    assert alone("import tools; print(tools.total([1]), tools.invoicing.total([2]))") == "1 2"
    crib.export("invoicing", to="invoicing")
    assert snapshot(Path("invoicing")).keys() == {"__init__.py", "test_invoicing.py", "toolcrib.json"}
    assert "2 passed" in run_pytest("tools", "invoicing")


def test_a_package_under_its_own_name_takes_in_what_it_imports(crib):
    add_files(crib, INVOICING, "invoicing.py", "test_invoicing.py")
    till = "from invoicing import total\n\n\ndef pay(n):\n    return total([n, 1])\n"
    tests = "from till import pay\n\n\ndef test_pay():\n    assert pay(1) == 2\n"
    add_files(crib, {"b/till/__init__.py": till, "b/test_till.py": tests}, "b/till", "b/test_till.py")
    crib.export("till", to="till")
    assert alone("from till import pay; print(pay(2))") == "3"
    assert "2 passed" in run_pytest("till") and take(crib, "till") == []


@pytest.mark.parametrize(
    ("line", "test", "status", "cause"),
    [
        ("def load():\n    return __import__('importlib').import_module('kit.rates')", "", 2, "in a string"),
        ("import kit.rates", "", 2, "`import kit.rates`"),
        ("", "assert repr(Coin()).startswith('<kit.Coin')", 2, "a test fails that passed"),
    ],
)
def test_what_cannot_be_nested_is_refused_with_a_command_that_works(cli, crib, line, test, status, cause):
    files = {"kit/__init__.py": f"{line}\n\n\nclass Coin:\n    pass\n", "kit/rates.py": "RATE = 1\n"}
    files["test_kit.py"] = f"from kit import Coin\n\n\ndef test_coin():\n    assert Coin()\n    {test}\n"
    add_files(crib, files, "kit", "test_kit.py")
    refused = cli("export", "Coin", "--to", "tools")
    assert refused.status == status and cause in refused.err and not TOOLS.exists()
    assert cli(*shlex.split(refused.err.rpartition("toolcrib ")[2])).status == 0
    assert "1 passed" in run_pytest(cwd="NEW_FOLDER")
    assert crib.export("kit", to="kit").components
    assert "kept in the manifest only" in crib.export(to="backup").notes[0]


def test_importing_runs_only_what_is_needed_and_names_stay_live(crib):
    counter = "hits = 0\n\n\ndef hit():\n    global hits\n    hits += 1\n"
    add_files(crib, {"counter.py": counter}, "counter.py")
    add_files(crib, {"loud.py": "print('loud')\n\n\ndef shout():\n    return 1\n"}, "loud.py")
    crib.export("counter", "loud", to=TOOLS)
    assert alone("import tools; tools.hit(); print(tools.hits, 'shout' in dir(tools))") == "1 True"
    assert alone("from tools import *; print(shout())") == "loud\n1"


def test_a_function_and_its_module_may_share_a_name(crib):
    tests = "import slugify\n\n\ndef test_it():\n    assert slugify.slugify('A') == 'a'\n"
    files = {"slugify.py": "def slugify(text):\n    return text.lower()\n", "test_slugify.py": tests}
    add_files(crib, files, "slugify.py", "test_slugify.py")
    crib.export("slugify", to=TOOLS)
    use = "from tools.slugify import slugify as a; from tools import slugify as b; print(a is b, b('B'))"
    assert alone(use) == "True b"


def test_the_generated_files_are_clean_for_linters_and_type_checkers(crib):
    add_files(crib, INVOICING, "invoicing.py", "test_invoicing.py")
    add_files(crib, {"words.py": "def words(text: str) -> list[str]:\n    return text.split()\n"}, "words.py")
    define(crib, "a_name_that_is_long_enough_to_wrap", "n", "a_name_that_is_long_enough_to_wrap(1)")
    double(crib)
    quadruple(crib)
    crib.export("invoicing", "words", "quadruple", "a_name_that_is_long_enough_to_wrap", to=TOOLS)
    write({"use.py": "from tools import missing, total\n\ntotal('1')\n"})
    write({"pyrightconfig.json": '{"typeCheckingMode": "standard"}'})
    for tool in ("ruff", "basedpyright"):
        pytest.importorskip(tool)
    lint = subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--select=F,I", "tools"], capture_output=True
    )
    assert lint.returncode == 0, lint.stdout.decode()
    typed = subprocess.run([sys.executable, "-m", "basedpyright", "--outputjson"], capture_output=True)
    found = [
        (Path(each["file"]).name, each["rule"]) for each in json.loads(typed.stdout)["generalDiagnostics"]
    ]
    assert found == [("use.py", "reportAttributeAccessIssue"), ("use.py", "reportArgumentType")]


def test_the_same_components_give_the_same_bytes(crib, other):
    for each in (crib, other):
        double(each)
        add_files(each, INVOICING, "invoicing.py", "test_invoicing.py")
    crib.export("total", "double", to="first")
    other.export("double", to="second")
    other.export("total", to="second")
    assert snapshot(Path("first")) == snapshot(Path("second"))
    assert crib.export("double", to="first").was_current


def test_awkward_names_shadow_nothing(crib):
    assert crib.add("import json as _json\ndef json(x):\n    return _json.dumps(x)").ok
    for name in ("getattr", "import_module", "name"):
        define(crib, name, "'mine'", parameters="")
    crib.export("json", "getattr", "import_module", "name", to=TOOLS)
    use = "import tools as t; print(t.json([1]), t.getattr(), t.import_module(), t.name())"
    assert alone(use) == "[1] mine mine mine"


def test_the_tests_run_beside_the_projects_own(crib):
    double(crib)
    waits = "import pytest\n@pytest.mark.asyncio\nasync def test_it(capsys):\n    assert await later() == 1"
    assert crib.add("async def later():\n    return 1", tests=waits).ok
    saves = "from pathlib import Path\ndef save():\n    return Path('litter').write_text('x')"
    assert crib.add(saves, tests="assert save() == 1").ok
    crib.export("double", "later", "save", to=TOOLS)
    crib.export("double", to="more")
    own = "import os\ndef test_here(): assert os.path.isdir('tools')"
    write({"tests/__init__.py": "", "tests/conftest.py": "", "tests/test_double.py": own})
    for mode in ("prepend", "importlib"):
        assert "5 passed" in run_pytest("-Werror", "--strict-markers", f"--import-mode={mode}")
    assert not Path("litter").exists() and not Path("more/tests/conftest.py").exists()


def test_what_only_the_tests_need_comes_along_but_not_into_a_wheel(crib):
    double(crib)
    define(crib, "half", "n // 2", "half(double(3)) == 3")
    crib.export("half", to=TOOLS)
    assert "2 passed" in run_pytest(TOOLS)
    assert alone("import kit; print(kit.__all__)", crib.wheel("half", name="kit", to="dist")) == "['half']"


def test_a_newer_python_is_named(crib):
    double(crib)
    crib._store.record("double@1.0.0", replace(crib.get("double").verification, python="3.99.0"))
    assert "verified on Python 3.99" in crib.export("double", to=TOOLS).notes[0]


def test_a_mix_is_shipped_only_if_its_tests_pass(crib):
    double(crib)
    quadruple(crib)
    double(crib, "abs(n) * 2")
    for attempt in (
        lambda: crib.export("quadruple", "double", to=TOOLS),
        lambda: crib.wheel("quadruple", "double", name="tools", to=TOOLS),
    ):
        with pytest.raises(UnverifiedError, match=r"double@1\.0\.1 in place of double@1\.0\.0"):
            attempt()
    assert not TOOLS.exists()
    double(crib, "n + n")
    assert shipped(crib.export("quadruple", "double", to=TOOLS)) == ["double@1.0.2", "quadruple@1.0.0"]


def test_two_majors_are_refused(crib):
    double(crib)
    quadruple(crib)
    crib.export("quadruple", to=TOOLS)
    define(crib, "double", "m * 2", parameters="m")
    with pytest.raises(ConflictError, match="Two majors"):
        crib.export("double", to=TOOLS)
    assert crib.upgrade("double").ok
    assert "double@2.0.0" in shipped(crib.export("double", "quadruple", to=TOOLS))


def test_a_failing_component_is_not_shipped(crib):
    double(crib)
    quadruple(crib)
    crib.export("double", to="earlier")
    fail(crib, "double")
    for attempt in (
        lambda: crib.export("quadruple", to=TOOLS),
        lambda: crib.wheel("quadruple", name="tools", to=TOOLS),
    ):
        with pytest.raises(UnverifiedError, match=r"double@1\.0\.0 failed"):
            attempt()
    assert "failed when last verified" in crib.sync("earlier").notes[0]


def test_a_member_leaves_with_what_only_it_needed(crib):
    double(crib)
    quadruple(crib)
    add_files(crib, INVOICING, "invoicing.py", "test_invoicing.py")
    crib.export("quadruple", "invoicing", to=TOOLS)
    assert "stays" in crib.export(to=TOOLS, remove=["double"]).notes[0]
    removed = crib.export(to=TOOLS, remove=["quadruple"])
    assert [(move.name, move.new) for move in removed.changes] == [("double", ""), ("quadruple", "")]
    crib.export("invoicing", to="fresh/tools")
    assert snapshot(TOOLS) == snapshot(Path("fresh/tools"))


def test_data_stays_beside_the_module_that_reads_it(crib, other):
    code = "from pathlib import Path\n\n\ndef {}():\n"
    code += "    return (Path(__file__).parent / 'rate.txt').read_text()\n"
    add_files(crib, {"a/tolls.py": code.format("toll"), "a/rate.txt": "7"}, "a/tolls.py")
    add_files(crib, {"b/fares.py": code.format("fare"), "b/rate.txt": "9"}, "b/fares.py")
    crib.export("toll", to=TOOLS)
    assert alone("from tools import toll; print(toll())") == "7"
    with pytest.raises(ConflictError, match=r"each need a file rate\.txt"):
        crib.export("fare", to=TOOLS)
    write({TOOLS / "rate.txt": "8"})
    assert take(crib, TOOLS) == ["toll@1.0.1"] and take(other, TOOLS)
    assert other.call("toll").value == "8"


def test_a_projects_second_package_comes_along_unchanged(crib, other):
    files = {"kit/__init__.py": "ONE = 1\n", "kt/__init__.py": "__import__('kt')\nTWO = 2\n"}
    add_files(crib, files | {"pyproject.toml": "[project]\nname = 'kit'\n"}, ".")
    assert "flat export" in crib.export("ONE", to="kit").notes[0]
    assert Path("kit/kt/__init__.py").read_text() == files["kt/__init__.py"]
    assert take(other, "kit") == ["ONE@1.0.0", "TWO@1.0.0"]


def test_a_helper_folder_that_only_a_flat_export_keeps_importable_is_named(crib):
    tests = "from aids.cases import WANTED\nfrom kit import one\n\n\n"
    tests += "def test_it():\n    assert one() == WANTED\n"
    files = {"kit/__init__.py": "def one():\n    return 1\n", "aids/cases.py": "WANTED = 1\n"}
    add_files(crib, files | {"test_kit.py": tests}, "kit", "test_kit.py")
    assert "`import aids` does not find it" in crib.export("kit", to="kit").notes[0]
    assert not crib.export("kit", to=TOOLS).notes and "1 passed" in run_pytest(TOOLS)


def test_a_module_never_takes_the_place_of_a_standard_one_that_another_imports(crib):
    add_files(crib, {"a/calendar.py": "def week():\n    return 7\n"}, "a/calendar.py")
    add_files(
        crib, {"b/days.py": "import calendar\ndef leap(n):\n    return calendar.isleap(n)\n"}, "b/days.py"
    )
    crib.export("week", to=TOOLS)
    with pytest.raises(ConflictError, match="days imports Python's own calendar"):
        crib.export("leap", to=TOOLS)
    assert "manifest only" in crib.export(to="backup").notes[0]
    assert alone("from backup import leap; print(leap(2000))") == "True"

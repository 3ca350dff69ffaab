"""A unit's tests run under pytest itself: conftest files, fixtures, settings and plugins all work."""

import pytest
from specimens import make_wheel, program

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.units.program import Program

SHOP = {"shop.py": "def total(n):\n    return n * 2\n"}
GOOD = "from shop import total\ndef test_good(): assert total(2) == 4\n"
WRONG = "from shop import total\ndef test_wrong(): assert total(2) == 5\n"


@pytest.fixture
def run(shared_verifier):
    return lambda files, **settings: shared_verifier.run_unit(
        program(SHOP | files, pytest_settings=settings), "shop"
    )


def list_outcomes(run):
    return {f"{c.path}::{c.name}": c.error or ("passed" if c.passed else "skipped") for c in run.cases}


def test_conftest_files_apply_to_their_own_folders_with_their_hooks(run):
    files = {
        "conftest.py": """
            import pytest
            pytest_plugins = ["extras"]
            def pytest_addoption(parser): parser.addoption("--size", default=3)
            def pytest_configure(config): config.shop = "open"
            def pytest_generate_tests(metafunc):
                if "n" in metafunc.fixturenames: metafunc.parametrize("n", [1, 2])
            def pytest_collection_modifyitems(items):
                items[:] = [item for item in items if "dropped" not in item.name]
            @pytest.fixture
            def level(): return ["root"]
        """,
        "extras.py": "import pytest\n@pytest.fixture\ndef extra(): return 7",
        "tests/__init__.py": "",
        "tests/conftest.py": "import pytest\n@pytest.fixture\ndef level(level): return [*level, 'tests']",
        "tests/test_top.py": """
            def test_level(level): assert level == ["root", "tests"]
            def test_hooks(pytestconfig, n, extra):
                assert (pytestconfig.getoption("size"), pytestconfig.shop, extra) == (3, "open", 7)
            def test_dropped(): assert False
            def test_slow(): pass
        """,
        "tests/deep/__init__.py": "",
        "tests/deep/conftest.py": """
            import pytest
            @pytest.fixture
            def level(level): return [*level, "deep"]
            def pytest_runtest_setup(item):
                if "slow" in item.name: pytest.skip("too slow")
        """,
        "tests/deep/test_deep.py": """
            def test_level(level): assert level == ["root", "tests", "deep"]
            def test_slow(): assert False
        """,
    }
    result = run(files)
    assert list_outcomes(result) == {
        "tests/test_top.py::test_level": "passed",
        "tests/test_top.py::test_hooks[1]": "passed",
        "tests/test_top.py::test_hooks[2]": "passed",
        "tests/test_top.py::test_slow": "passed",
        "tests/deep/test_deep.py::test_level": "passed",
        "tests/deep/test_deep.py::test_slow": "skipped",
    }
    assert result.cases[-1].report == "too slow"


def test_the_built_in_fixtures_work(run):
    tests = """
        import logging, os, warnings, pytest
        def test_tmpdir(tmpdir, tmpdir_factory, tmp_path_factory):
            tmpdir.mkdir("a").join("b").write("x")
            assert tmpdir.join("a/b").read() == "x" and tmpdir_factory.mktemp("c").check(dir=True)
        def test_cache(cache):
            cache.set("shop/n", 3)
            assert cache.get("shop/n", None) == 3 and cache.mkdir("files").is_dir()
        def test_capfd(capfd):
            os.write(1, b"low")
            print("high", flush=True)
            assert capfd.readouterr().out == "lowhigh\\n"
        def test_caplog(caplog):
            with caplog.at_level(logging.DEBUG): logging.getLogger("shop").debug("oh")
            assert caplog.record_tuples == [("shop", logging.DEBUG, "oh")]
        def test_recwarn(recwarn):
            warnings.warn("old", DeprecationWarning)
            assert recwarn.pop().category is DeprecationWarning
        def test_others(record_property, doctest_namespace, request):
            record_property("a", 1)
            assert request.node.user_properties == [("a", 1)]
            assert (request.config.rootpath / "shop.py").exists()
    """
    result = run({"test_shop.py": tests})
    assert (result.report, [case.passed for case in result.cases]) == ("", [True] * 6)


def test_warning_filters_apply_from_the_settings_and_from_marks(run):
    tests = """
        import warnings, pytest
        def test_plain(): warnings.warn("old")
        @pytest.mark.filterwarnings("ignore:old")
        def test_marked(): warnings.warn("old")
        @pytest.mark.asyncio
        async def test_async(): assert True
    """
    assert [case.error for case in run({"test_shop.py": tests}).cases] == ["", "", ""]
    strict = run({"test_shop.py": tests}, filterwarnings="error", asyncio_mode="auto")
    assert [case.error for case in strict.cases] == ["UserWarning", "", ""]


def test_importorskip_skips_a_test_a_file_or_a_folder(run):
    skip = "import pytest\npytest.importorskip('nowhere')\n"
    files = {
        "test_a.py": GOOD + "def test_part(): __import__('pytest').importorskip('nowhere')",
        "test_b.py": skip + WRONG,
        "extra/conftest.py": skip,
        "extra/test_c.py": WRONG,
    }
    result = run(files)
    assert list_outcomes(result) == {
        "test_a.py::test_good": "passed",
        "test_a.py::test_part": "skipped",
        "test_b.py::<import>": "skipped",
        "extra/test_c.py::<import>": "skipped",
    }
    assert all("nowhere" in case.report for case in result.cases if case.skipped)


def test_the_importlib_mode_allows_test_files_of_one_name(run):
    files = {
        "a/test_shop.py": GOOD,
        "b/conftest.py": "import pytest\n@pytest.fixture\ndef five(): return 5",
        "b/test_shop.py": "from aid import total\ndef test_wrong(five): assert total(2) == five",
        "helpers/aid.py": "from shop import total",
    }
    good, wrong = run(files, addopts="--import-mode=importlib", pythonpath="helpers").cases
    assert (good.passed, good.checked) == (True, True)
    assert wrong.report.endswith("got 4, wanted 5")


def test_a_requirement_brings_its_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")
    plugin = {
        "till_plugin.py": "import pytest\n@pytest.fixture\ndef till(): return 4",
        "pytest_till-1.0.dist-info/entry_points.txt": "[pytest11]\ntill = till_plugin\n",
    }
    files = SHOP | {"test_shop.py": "from shop import total\ndef test_it(till): assert total(2) == till"}
    requirements = (make_wheel(tmp_path, "pytest_till", plugin),)
    with Verifier(Settings(), consent=lambda *asked: True) as verifier:
        assert verifier.run_unit(program(files, requirements=requirements), "shop").passed
        [case] = verifier.run_unit(program(files), "shop").cases
    assert case.unable
    assert "there is no fixture 'till'" in case.report


@pytest.fixture(scope="module")
def impatient():
    with Verifier(Settings(test_timeout=0.5)) as verifier:
        yield verifier


@pytest.mark.parametrize("path", ["b/test_b.py", "b/conftest.py"])
@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import time; time.sleep(99)", "time"),
        ("import ctypes; ctypes.string_at(0)", "exit"),
        ("import os; os._exit(0)", "exit"),
        ("raise SystemExit", "SystemExit"),
        ("import nowhere", "ModuleNotFoundError"),
        ("def (", "SyntaxError"),
    ],
)
def test_a_file_that_cannot_be_collected_hides_no_other(impatient, path, code, error):
    files = {"a/test_a.py": GOOD, "b/test_b.py": GOOD, "c/conftest.py": "", "c/test_c.py": WRONG, path: code}
    assert list_outcomes(impatient.run_unit(program(SHOP | files), "shop")) == {
        "a/test_a.py::test_good": "passed",
        "b/test_b.py::<import>": error,
        "c/test_c.py::test_wrong": "AssertionError",
    }


@pytest.mark.parametrize("hook", ["configure", "sessionstart", "collect_file", "collection_modifyitems"])
@pytest.mark.parametrize("action", ["raise KeyError('closed')", "pytest.exit('closed')"])
def test_a_hook_that_fails_is_reported_for_every_file(run, hook, action):
    conftest = f"import pytest\ndef pytest_{hook}(): {action}"
    cases = run({"conftest.py": conftest, "test_a.py": GOOD, "test_b.py": GOOD}).cases
    assert [(case.path, case.failed, "closed" in case.report) for case in cases] == [
        ("test_a.py", True, True),
        ("test_b.py", True, True),
    ]


def test_a_bad_setting_is_named(run):
    [case] = run({"test_a.py": GOOD}, filterwarnings="explode").cases
    assert case.failed
    assert "explode" in case.report


def test_doctests_run_in_code_and_in_tests_only_if_the_settings_ask(run):
    doc = '"""\n>>> 1 + 1\n2\n"""\n'
    files = {"shop.py": doc + SHOP["shop.py"] + "def test_port(n): return n\n", "test_a.py": doc + GOOD}
    assert set(list_outcomes(run(files))) == {"shop.py::shop", "test_a.py::test_good"}
    asked = list_outcomes(run(files, addopts="--doctest-modules"))
    assert asked == dict.fromkeys(["shop.py::shop", "test_a.py::test_a", "test_a.py::test_good"], "passed")


def test_a_test_keeps_its_place_under_a_decorator_of_the_code(run):
    files = {
        "shop.py": "def quiet(function):\n    return lambda: function()\n",
        "test_a.py": "from shop import quiet\n@quiet\ndef test_it(): assert 1 == 2",
    }
    assert list_outcomes(run(files)) == {"test_a.py::test_it": "AssertionError"}


def test_tracing_follows_threads_generators_decorators_and_fixtures(shared_verifier):
    shop = """
        import functools
        def logged(function):
            @functools.wraps(function)
            def wrapper(*arguments): return function(*arguments)
            return wrapper
        def one(): return 1
        @logged
        def two(): return 2
        def count():
            yield 0
            yield one()
        async def later(): return 3
        def unused(): return 4
    """
    tests = """
        import pytest, shop
        from concurrent.futures import ThreadPoolExecutor
        pool, numbers = ThreadPoolExecutor(1), shop.count()
        @pytest.fixture
        def made(): return shop.one()
        def test_thread(): assert pool.submit(shop.one).result() == 1
        def test_same_thread(): assert pool.submit(shop.two).result() == 2
        def test_started(): assert next(numbers) == 0
        def test_resumed(): assert next(numbers) == 1
        def test_fixture(made): assert made == 1
        async def test_async(): assert await shop.later() == 3
        def test_nothing(): assert shop.unused
    """
    result = shared_verifier.run_unit(program({"shop.py": shop, "test_shop.py": tests}), "shop", trace=True)
    assert result.passed
    assert {case.name: {name for _, _, name in case.entered} for case in result.cases} == {
        "test_thread": {"one"},
        "test_same_thread": {"wrapper", "two"},
        "test_started": {"count"},
        "test_resumed": {"count", "one"},
        "test_fixture": {"one"},
        "test_async": {"later"},
        "test_nothing": set(),
    }
    assert {10, 11} <= result.lines["shop.py"]
    assert 13 not in result.lines["shop.py"]


def test_what_is_set_up_once_counts_for_each_test_that_shares_it(shared_verifier):
    shop = "def opened(): return 1\ndef built(): return 2\ndef inner(): return 3\nTHREE = inner()\n"
    tests = """
        import pytest, shop
        TWO = shop.built()
        @pytest.fixture(scope="module")
        def one(): return shop.opened()
        def test_first(one): assert one == 1
        def test_second(one): assert one < TWO
        def test_wrong(): assert shop.THREE == 4
    """
    result = shared_verifier.run_unit(program({"shop.py": shop, "test_shop.py": tests}), "shop", trace=True)
    entered = [{name for _, _, name in case.entered} for case in result.cases]
    assert entered == [{"opened", "built"}, {"opened", "built"}, set()]


def test_tracing_changes_no_outcome(shared_verifier):
    shop = '''
        import enum
        def empty():
            """Words."""
        def make(n):
            global made
            class Colour(enum.Enum):
                """More words."""
                RED = 1
            try:
                match n:
                    case 1: made = Colour
            finally:
                return made
    '''
    tests = """
        import shop
        def test_words(): assert (shop.empty.__doc__, shop.make(1).__doc__) == ("Words.", "More words.")
        def test_bytecode(): assert shop.empty() is None and shop.empty.__code__.co_names == ()
    """
    result = shared_verifier.run_unit(program({"shop.py": shop, "test_shop.py": tests}), "shop", trace=True)
    assert result.passed
    assert [[name for _, _, name in case.entered] for case in result.cases] == [["make"], ["empty"]]


def test_a_test_file_keeps_its_encoding_and_line_ends(shared_verifier):
    snapshot = program(SHOP | {"test_shop.py": ""}).snapshots["shop"]
    snapshot.files["test_shop.py"] = b"#\r# coding: latin-1\rdef test_it():\r    assert '\xe9' == 'e'\r"
    [case] = shared_verifier.run_unit(Program({"shop": snapshot}), "shop").cases
    assert case.report == "assert 'é' == 'e'\ngot 'é', wanted 'e'"

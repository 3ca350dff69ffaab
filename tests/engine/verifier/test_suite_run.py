import subprocess
import sys
from dataclasses import replace

import pytest
from specimens import as_test, specimen
from stored import put

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.component import Suite, Verification
from toolcrib.registry.errors import InputError
from toolcrib.registry.store.store import Store

HALF = "def half(n):\n    return 1 / n if n < 1 else n // 2"


def run(verifier, tests, source=HALF, **options):
    subject = specimen(source, tests)
    return verifier.run([subject], [subject], **options)


def test_importing_the_verifier_leaves_pytest_alone():
    code = "import sys, toolcrib.engine.verifier; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("body", "report"),
    [
        ("assert half(8) == 5", "assert half(8) == 5\ngot 4, wanted 5"),
        ("assert 5 == half(8)", "assert 5 == half(8)\ngot 4, wanted 5"),
        ("n = half(8)\nassert n > 5, f'{n}!'", "assert n > 5, f'{n}!'\ngot 4, wanted > 5\n4!"),
        ("assert 3 in [half(8)]", "assert 3 in [half(8)]\ngot [4], wanted it to contain 3"),
        ("assert 5 < half(8)", "assert 5 < half(8)\ngot 4, wanted > 5"),
        ("n = half(8)\nassert n in (1, 2)", "assert n in (1, 2)\ngot 4, wanted in (1, 2)"),
        ("assert not half(8)", "assert not half(8)\ngot 4"),
        ("assert isinstance(half(8), str)", "assert isinstance(half(8), str)\ngot 4"),
        (
            "half(0)",
            "half(0)\nZeroDivisionError: division by zero\nin half: return 1 / n if n < 1 else n // 2",
        ),
        (
            "with pytest.raises(KeyError): half(2)",
            "with pytest.raises(KeyError): half(2)\nDID NOT RAISE KeyError",
        ),
    ],
)
def test_a_report_is_short_and_exact(shared_verifier, body, report):
    assert run(shared_verifier, as_test(body)).cases[0].report == report


def test_long_values_are_cut_around_their_difference(shared_verifier):
    body = "got = list(range(999))\ngot[500] = 'odd'\nassert got == list(range(999))"
    report = run(shared_verifier, as_test(body)).report
    assert "499, 'odd', 501" in report
    assert len(report) < 550


def test_one_cause_is_told_once(shared_verifier):
    report = run(shared_verifier, "".join(f"def test_{n}(): half({n} * 0)\n" for n in range(5))).report
    assert report.count("ZeroDivisionError") == 1
    assert report.endswith("(4 more failed)")


def test_no_test_hides_the_others(shared_verifier):
    tests = """
        import ctypes, os, sys
        def test_loop():
            while True:
                try: half(2)
                except BaseException: pass
        def test_one_long_operation(): sum(range(10 ** 12))
        def test_exit(): sys.exit(0)
        def test_hard_exit(): os._exit(0)
        def test_interrupt(): raise KeyboardInterrupt
        def test_crash(): ctypes.string_at(0)
        def test_memory(): bytearray(2 << 30)
        def test_output():
            while True: print("x" * 999)
        def test_recursion(): test_recursion()
        def test_good(): assert half(2) == 1
    """
    result = run(shared_verifier, tests, quick=True)
    assert [case.error for case in result.cases] == [
        *("time", "time", "SystemExit", "exit", "KeyboardInterrupt"),
        *("exit", "memory", "output", "RecursionError", ""),
    ]
    assert (result.passed, result.limit) == (False, "time")


def test_sleeping_meets_the_time_limit_and_the_line_is_named():
    subject = specimen("import time\ndef nap():\n    time.sleep(99)", as_test("assert nap() == 1"))
    with Verifier(Settings(test_timeout=0.3)) as verifier:
        verifier.warm()
        verdict = verifier.check([subject], subject)
    assert verdict.fault == "time"
    assert verdict.report.endswith("still running after 0.3 s\n  in nap: time.sleep(99)")


def test_the_usual_ways_to_write_tests_work(shared_verifier):
    tests = """
        import asyncio, logging, unittest
        from unittest import mock
        @pytest.fixture(scope="module")
        def eight(): yield 8
        @pytest.fixture
        async def loop():
            yield asyncio.get_running_loop()
        class TestA:
            @pytest.fixture
            def two(self): return 2
            @pytest.mark.parametrize("n", [1, 2])
            def test_x(self, n, eight, two): assert half(eight) == 2 * two
        def test_tools(tmp_path, capsys, monkeypatch, caplog):
            (tmp_path / "a").write_text("x")
            print("hi")
            logging.warning("oh")
            assert (capsys.readouterr().out, caplog.messages) == ("hi\\n", ["oh"])
        @mock.patch("builtins.input", return_value="4")
        def test_patch(fake): assert half(int(input())) == 2
        @pytest.mark.asyncio
        async def test_async(loop): assert asyncio.get_running_loop() is loop
        class Old(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.n = 8
            def test_good(self): self.assertEqual(half(self.n), 4)
            async def test_async_wrong(self): self.assertEqual(half(8), 5)
            def test_sub_wrong(self):
                with self.subTest(): self.assertTrue(False)
            @unittest.skip("no")
            def test_skipped(self): pass
        class Isolated(unittest.IsolatedAsyncioTestCase):
            async def test_good(self): self.assertEqual(half(8), 4)
    """
    cases = {case.name: case for case in run(shared_verifier, tests).cases}
    assert [name for name, case in cases.items() if case.failed] == [
        "Old::test_async_wrong",
        "Old::test_sub_wrong",
    ]
    assert [name for name, case in cases.items() if case.skipped] == ["Old::test_skipped"]
    assert cases["Old::test_async_wrong"].report.endswith("got 4, wanted 5")
    assert cases["TestA::test_x[1]"].passed
    assert len(cases) == 10


@pytest.mark.parametrize(
    ("broken", "error"),
    [("import nowhere", "ModuleNotFoundError"), ("def (", "SyntaxError"), ("raise SystemExit", "SystemExit")],
)
def test_a_suite_that_cannot_be_imported_is_one_case(shared_verifier, broken, error):
    good = specimen(HALF, as_test("assert half(2) == 1"))
    subject = replace(good, suites=(Suite(broken, "user"), *good.suites))
    cases = shared_verifier.run([subject], [subject]).cases
    assert [(c.owner, c.suite, c.name, c.error) for c in cases] == [
        ("half", 0, "<import>", error),
        ("half", 1, "test_it", ""),
    ]


@pytest.mark.parametrize(
    ("source", "body"),
    [
        ("def test_runner(n): return n", "assert test_runner(1) == 1"),
        ("async def test_link(): return 1", "import asyncio\nassert asyncio.run(test_link()) == 1"),
        ("class TestPlan:\n    def test_count(self, n): return n", "assert TestPlan().test_count(1) == 1"),
    ],
)
def test_a_component_named_like_a_test_is_not_collected(shared_verifier, source, body):
    result = run(shared_verifier, as_test(body), source)
    assert [(case.name, case.passed) for case in result.cases] == [("test_it", True)]


def test_coverage_and_mutants_tell_thin_tests_from_thorough(shared_verifier):
    source = "def size(n):\n    'Words.'\n    if n > 9:\n        return 'big'\n    return 'small'"
    thin = specimen(source, as_test("assert size(0) == 'small'"))
    full = specimen(source, as_test("assert [size(9), size(10)] == ['small', 'big']"))
    records = [
        verdict.verification for _, verdict in shared_verifier.check_each(([c], c) for c in (thin, full))
    ]
    assert [(r.coverage, r.mutants, r.mutants_killed) for r in records] == [(2 / 3, 5, 2), (1, 5, 5)]
    assert records[0].sandbox == shared_verifier.sandbox_name()
    quick = shared_verifier.check([thin], thin, measure=False).verification
    assert (quick.passed, quick.coverage, quick.mutants) == (True, None, 0)


def test_the_codes_warnings_stay_off_the_terminal(shared_verifier, recwarn):
    subject = specimen(HALF, as_test(r"assert half(len('\d')) == 1"))
    subject = replace(subject, source_code=HALF + "\n" + r"_PATTERN = '\d'")
    assert shared_verifier.check([subject], subject).passed
    assert not [warning for warning in recwarn if "escape" in str(warning.message)]


def test_check_each_reads_its_jobs_lazily(shared_verifier):
    subject = specimen(HALF, as_test("assert half(2) == 1"))
    endless = iter(lambda: ([subject], subject), None)
    assert next(shared_verifier.check_each(endless, measure=lambda subject: False))[1].passed


def test_got_is_the_subjects_value_on_either_side(shared_verifier):
    source = """
        import dataclasses
        @dataclasses.dataclass
        class P:
            x: int
        def make(x): return [P(x * 100)]
        def grow(rows): rows[0].x *= 100
    """
    tests = """
        import unittest
        def test_named():
            rows = make(3)
            assert rows == [P(3)]
        def test_written_first(): assert [P(3)] == make(3)
        def test_both_named():
            a, b = [P(3)], None
            b = make(3)
            assert a == b
        def test_in_place():
            rows = [P(3)]
            grow(rows)
            assert list((P(3),)) == rows
        class Old(unittest.TestCase):
            def test_it(self): self.assertEqual([P(3)], make(3))
    """
    endings = [case.report.split("\n")[-1] for case in run(shared_verifier, tests, source).cases]
    assert endings == ["got [P(x=300)], wanted [P(x=3)]"] * 5


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("import subprocess\nsubprocess.run(['true'])", "start a process"),
        ("import os\nassert os.system('true') == 0", "start a process"),
        ("import multiprocessing\nmultiprocessing.Pool(1)", "start a process"),
        ("import socket\ntry: socket.socket()\nexcept OSError: raise KeyError from None", "the network"),
        ("import importlib.metadata\nimportlib.metadata.version('half')", "not installed"),
    ],
)
def test_a_test_that_needs_what_the_sandbox_refuses_cannot_run_here(shared_verifier, body, words):
    wrong = "def test_wrong():\n    import asyncio\n    assert asyncio.run(asyncio.sleep(0, half(2))) == 5\n"
    subject = specimen(HALF, user=as_test(body) + wrong)
    verdict = shared_verifier.check([subject], subject)
    assert (verdict.passed, verdict.fault) == (False, "sandbox")
    assert [case.error for case in verdict.cases] == ["sandbox", "AssertionError"]
    assert "cannot run here" in verdict.report
    assert words in verdict.report


def test_code_from_a_newer_python_fails_with_the_cause(shared_verifier, tmp_path):
    record = Verification(True, True, 1, "3.99.0", "landlock")
    stored = replace(specimen(HALF, as_test("assert half(2) == 1")), verification=record)
    syntax = replace(stored, version="1.0.0", source_code="def half(n) => n // 2")
    library = replace(stored, version="1.0.1", source_code="import math\ndef half(n): return math.halve(n)")
    verdicts = []
    with Store(tmp_path / "registry.db") as store:
        for component in (put(store, [each])[0] for each in (syntax, library)):
            verdicts.append(shared_verifier.using(store).check([component], component))
    assert [verdict.passed for verdict in verdicts] == [False, False]
    assert all("verified on Python 3.99.0" in verdict.report for verdict in verdicts)
    assert "not in the standard library of Python 3." in verdicts[1].report
    with pytest.raises(InputError, match="may need a newer Python"):
        shared_verifier.run([], [replace(stored, source_code=syntax.source_code)])


def test_a_long_table_is_not_mutated_but_the_code_beside_it_is(shared_verifier):
    source = (
        f"import functools\n_TABLE = {list(range(2000))}\n@functools.cache\ndef at(n): return _TABLE[n + 1]"
    )
    subject = specimen(source, as_test("assert at(4) == 5"))
    record = shared_verifier.check([subject], subject).verification
    assert (record.coverage, record.mutants, record.mutants_killed) == (1, 3, 3)

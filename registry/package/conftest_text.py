"""The conftest.py of an export: it gives its own tests, and no others, what they had in the sandbox."""

import re
from collections.abc import Sequence

from ..component import Component

PATH = "tests/conftest.py"

_HEAD = '"""Runs the tests in this folder as they were run when they were verified."""\n\n'
_SCRATCH = """\
import pytest


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
"""
_MARKS = """

def pytest_configure(config):
    for mark in [
{marks}    ]:
        config.addinivalue_line("markers", mark)
"""
_ASYNC = """

@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    if inspect.iscoroutinefunction(test):
        pyfuncitem.obj = lambda **fixtures: asyncio.run(test(**fixtures))
"""
_SUPPORT = """

# These hold the tests' helpers and data, whatever their files are called.
collect_ignore_glob = ["support_*"]
"""
_BUILT_IN_MARKS = {"filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail"}


def conftest(members: Sequence[Component]) -> str:
    code = "\n".join(member.test_code for member in members)
    text = _SCRATCH
    if marks := sorted(set(re.findall(r"\bmark\.(\w+)", code)) - _BUILT_IN_MARKS):
        text += _MARKS.format(marks="".join(f'        "{mark}",\n' for mark in marks))
    if any(suite.files for member in members for suite in member.suites):
        text += _SUPPORT
    if "async def test" in code:
        text = f"import asyncio\nimport inspect\n\n{text}{_ASYNC}"
    return _HEAD + text

"""Turns the exception that failed a test into the parts of a short report."""

import contextlib
import doctest
import re

import pytest

from ...sandbox.wire import Message
from . import asserts, describe, needs, package


def describe_failure(error: BaseException) -> Message:
    error = next(iter(getattr(error, "failures", ())), error)
    if isinstance(error, doctest.DocTestFailure):
        got, wanted = (describe.clip(text.strip() or "nothing") for text in (error.got, error.example.want))
        example = f">>> {error.example.source.strip()}"
        return {"error": "AssertionError", "test": example, "text": f"got {got}, wanted {wanted}"}
    if isinstance(error, doctest.UnexpectedException):
        return describe_failure(error.exc_info[1]) | {"test": f">>> {error.example.source.strip()}"}
    is_wrapped = (
        isinstance(error, pytest.Collector.CollectError) or type(error).__name__ == "ConftestImportFailure"
    )
    if is_wrapped and error.__cause__:
        error = error.__cause__
    limit = describe.limit_behind(error)
    if limit == "memory":
        _free_locals(error)
    test, code = describe.places(error)
    found = {"test": test, "code": code, "needs": needs.behind(error)}
    if limit:
        return found | {"limit": limit}
    text = describe.headline(error)
    if explanation := vars(error).get("explanation"):
        found["test"], text = "", explanation
    elif isinstance(error, pytest.FixtureLookupError):
        text = f"there is no fixture {error.argname!r}"
    elif isinstance(error, pytest.fail.Exception):
        text = re.sub(r"<class '(?:[\w.]+\.)?(\w+)'>", r"\1", text.removeprefix("Failed: "))
    elif isinstance(error, AssertionError) and "assertEqual" in test and asserts.observed.failures:
        text = asserts.observed.failures[-1]
    elif isinstance(error, ModuleNotFoundError) and (error.name or "").partition(".")[0] not in package.tops:
        found["missing"] = error.name or ""
    return found | {"error": type(error).__name__, "text": text}


def _free_locals(error: BaseException) -> None:
    trace = error.__traceback__
    while trace:
        with contextlib.suppress(RuntimeError):
            trace.tb_frame.clear()
        trace = trace.tb_next

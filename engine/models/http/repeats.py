"""Telling that a reply has fallen into a loop, so that nobody waits for it to fill the context."""

import re

_ESCAPED_BLANK = re.compile(r"\\+[nrt]")
_TEST_NAME = re.compile(r"def test\w*")
_NUMBER = re.compile(r"\d+")
_INDENTED_LINE = re.compile(r"(?:\\n|\n) ")
_ASSERTS = 12
_WINDOW = 8000
_BLANKS = 160
_BLANK_LINES = 24
# Longer than honest repetition gets: a row of zeros, an empty board, twenty calls of roll(0).
_SPAN = 500
_LONG_BLOCK = 300
_PROBE = 24


def is_repeating(text: str) -> bool:
    """Whether `text`, which may be unfinished JSON, ends in a long run of blanks or of exact copies."""
    return _loops(text, _SPAN)


def has_surplus_tests(answer: str) -> bool:
    """Whether an unfinished JSON answer is in a long list of asserts, or one that merely counts upward.

    A weak model never ends such a list, and the finished part of its tests is kept.
    """
    tests = answer.partition('"test_code"')[2]
    if not answer.lstrip().startswith(("{", "```")) or '"description"' in tests:
        return False
    line = _NUMBER.sub("0", _INDENTED_LINE.split(tests)[-1])
    counts_upward = "assert" in line and _loops(line, _SPAN // 2)
    return counts_upward or tests.count("assert") > _ASSERTS


def _loops(text: str, least: int) -> bool:
    tail = _ESCAPED_BLANK.sub("\n", text[-_WINDOW:]).rstrip("\\")
    blanks = tail[len(tail.rstrip()) :]
    if len(blanks) >= _BLANKS or blanks.count("\n") >= _BLANK_LINES:
        return True
    tail = _TEST_NAME.sub("def test", tail)
    probe, end = tail[-_PROBE:], len(tail) - 1
    while len(tail) >= least and (start := tail.rfind(probe, 0, end)) >= 0:
        period = len(tail) - _PROBE - start
        span = max(least, period * (3 if period >= _LONG_BLOCK else 4))
        if span > len(tail):
            return False
        if tail[-span:-period] == tail[period - span :]:
            return True
        end = start + _PROBE - 1
    return False

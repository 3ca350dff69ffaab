"""A reply that is stopped once its block is closed has lost nothing."""

import pytest

from toolcrib.engine.models import Reply
from toolcrib.engine.replies.reading import read_component, read_tests

CODE = "def double(n):\n    return n * 2\n\n\n"
TESTS = "def test_double():\n    assert double(1) == 2\n    assert double(2) == 4"


@pytest.mark.parametrize(("end", "checks"), [("\n```\n\n", 2), ("\n```\nThese tests", 2), ("", 1)])
def test_the_last_check_is_lost_only_where_it_may_be_unfinished(end, checks):
    def cut_off(text):
        return Reply(f"```python\n{text}{end}", "repeating", 0, 0, 0)

    assert read_tests(cut_off(TESTS)).count("assert") == checks
    assert read_component(cut_off(CODE + TESTS))["test_code"].count("assert") == checks

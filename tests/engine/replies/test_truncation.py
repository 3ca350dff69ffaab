"""Code that a model goes on writing after it is finished."""

import json

import pytest
from replies import DOUBLE

from toolcrib.engine.replies.truncation import finished_code


def unfinished(code):
    return [json.dumps({"source_code": code})[:-2], f"```python\n{code}"]


@pytest.mark.parametrize(
    "more", ["    return", "\n    # Or", "    \n  or else", "print(", "assert d", "# Example"]
)
def test_code_is_finished_when_something_else_begins(more):
    assert [finished_code(text) for text in unfinished(DOUBLE + more)] == [DOUBLE, DOUBLE]


@pytest.mark.parametrize(
    "code",
    [
        DOUBLE,
        DOUBLE + "\n\ndef other(n):\n    n +=",
        'def f(n):\n    """Doubles, and will\n    return the result\n    at once."""\n    n',
        "def f(n):\n    return (\n    n",
        'def f(n):\n    return """\n    text',
        "def f(n):\n    return n + \\\n        1",
        "def f(n):\n  if n:\n    return 1\n  return",
        "def f(n):\n    return\n    yield",
        "class A:\n  def f(self):\n    return 1\n\n  def g",
        "# Example module\nimport re\n",
    ],
)
def test_code_that_is_still_going_is_left_to_go_on(code):
    assert [finished_code(text) for text in unfinished(code)] == [None, None]

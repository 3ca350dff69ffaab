"""What is stored is what the model wrote, and what its tests demanded."""

import json

import pytest
from replies import DOUBLE, DOUBLE_TESTS, asked, notices, reply

from toolcrib.engine.replies.trimming import only_what_matters, without_demos
from toolcrib.registry.source import syntax
from toolcrib.registry.source.rewrite import renamed

TASK = "Create a function that does it"
DISPATCH = """\
from functools import singledispatch

@singledispatch
def describe(x):
    return "thing"

@describe.register
def _(x: int):
    return "number"

@describe.register
def _(x: list):
    return "list"
"""
TABLE = """\
_OPS = {}

def _op(sign):
    return lambda function: _OPS.setdefault(sign, function)

@_op("+")
def _add(a, b):
    return a + b

def describe(x):
    return "number" if _OPS["+"](x, 1) else ""
"""
MARKDOWN = 'def describe(x):\n    text = """\n```\nnumber\n```\n"""\n    return text.split()[1]\n'


def test_an_assert_on_what_a_call_changed_stays_with_the_call(crib, server):
    code = "def move(b, x, y, n):\n    b[x] -= n\n    b[y] -= n\n    return True\n"
    test = 'b = {"a": 100, "b": 0}\nassert move(b, "a", "b", 40)\nassert b == {"a": 60, "b": 40}'
    server.responder = lambda body: reply(code, test)
    assert not crib.build(TASK).ok


def test_every_test_is_kept(crib, server):
    tests = "".join(f"assert double({n}) == {2 * n}\n" for n in range(30))
    server.add(reply(DOUBLE, f"{tests}with pytest.raises(TypeError):\n    double(None)\n"))
    assert crib.build(TASK).components[0].verification.tests == 31


def test_a_test_that_cannot_be_read_costs_only_itself_and_is_named(crib, server, seen):
    server.add(reply(DOUBLE, f"def test_torn():\n    assert double(1) ==\n{DOUBLE_TESTS}"))
    assert crib.build(TASK).components[0].verification.tests == 2
    assert "test_torn" in notices(seen)


@pytest.mark.parametrize("code", [DISPATCH, TABLE])
def test_handlers_that_register_themselves_are_stored(crib, server, code):
    server.add(reply(code))
    assert crib.build(TASK, examples=["describe(3) == 'number'"]).ok


@pytest.mark.parametrize(
    "sent",
    [
        f"```python\n{MARKDOWN}```\nThat is it.",
        f"````python\n{MARKDOWN}````",
        f"A draft:\n```python\ndef describe(x):\n    return ''\n```\nNo.\n</think>\n```python\n{MARKDOWN}```",
        {"name": "reply", "arguments": reply(MARKDOWN)},
        {"name": "reply", "arguments": json.dumps(reply(MARKDOWN))},
    ],
    ids=range(5),
)
def test_the_code_is_read_whole_however_it_is_wrapped(crib, server, sent):
    server.add(sent)
    assert (
        "```\nnumber\n```" in crib.build(TASK, examples=["describe(3) == 'number'"]).components[0].source_code
    )


def test_a_refusal_names_the_form_that_was_asked_for(open_crib, server):
    server.add("I would rather not.", f"```python\n{DOUBLE}```")
    assert open_crib(profile="medium").build(TASK, examples=["double(5) == 10"]).ok
    assert "fenced block" in asked(server) and "JSON" not in asked(server)


def test_a_binding_signature_leaves_the_body_as_it_was_written(crib, server):
    server.add(reply("def double(\n    n,\n):\n    # Twice.\n    return (n  *  2)\n", DOUBLE_TESTS))
    [double] = crib.build(stubs="def double(n: int) -> int: ...").components
    assert (
        double.signature == "double(n: int) -> int" and "# Twice.\n    return (n  *  2)" in double.source_code
    )


def test_a_class_that_a_method_returns_is_exported(crib, server):
    code = "class Entry:\n    n = 1\n\n"
    code += "class Ledger:\n    def statement(self) -> list[Entry]:\n        return [Entry()]"
    server.add(reply(code, "assert Ledger().statement()[0].n == 1"))
    assert crib.build("Create a class `Ledger`").components[0].names == ("Ledger", "Entry")


def test_renaming_changes_only_the_module_level_name():
    code = "def key(xs, o):\n    f = lambda key: key\n"
    code += "    return f'{key(xs[1:])}', sorted(xs, key=len), o.key, 'key'\n"
    assert renamed(code, "key", "rank") == code.replace("def key", "def rank").replace("{key(", "{rank(")
    with pytest.raises(NameError):
        renamed(code, "key", "xs")


@pytest.mark.parametrize(
    ("more", "stays"),
    [
        ("x = f(1)\nprint(x)\n", False),
        ("if __name__ == '__main__':\n    f(1)\n", False),
        ("def unused():\n    pass\n", False),
        ("T['a'] = print\n", True),
        ("for k in 'ab':\n    T[k] = 1\n    print(k)\n", True),
        ("T.update(b=f)\n", True),
        ("done = f(0)\n", True),
        ("decimal.getcontext().prec = 3\n", True),
    ],
)
def test_only_demos_and_inert_code_are_left_out(more, stays):
    code = f"T = {{}}\n\ndef f(n):\n    return T\n\n{more}"
    kept = only_what_matters(syntax.join(without_demos(code), code), ["f"])
    assert [line in kept for line in more.splitlines()] == [stays] * len(more.splitlines())

import pytest
from specimens import specimen

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.errors import InputError, ModelError

THINGS = specimen("""
    import dataclasses, decimal, itertools
    @dataclasses.dataclass
    class Point:
        x: int
    class Bare:
        def __init__(self): self.n = 1
    def money(): return decimal.Decimal("1.10")
    def count(): yield from itertools.count()
    async def later(): return 1
    async def drip(): yield 2
    def spin():
        while True: pass
""")


def test_values_come_as_stable_text_and_as_json(shared_verifier):
    expected = {
        "{'b', 'a', 'c'}": ("{'a', 'b', 'c'}", ["a", "b", "c"]),
        "[Point(1)]": ("[Point(x=1)]", [{"x": 1}]),
        "Bare()": ("Bare(n=1)", "Bare(n=1)"),
        "object()": ("<object object>", "<object object>"),
        "money()": ("Decimal('1.10')", "1.10"),
        "later()": ("1", 1),
        "await later() + 1": ("2", 2),
        "drip()": ("[2]", [2]),
        "{(1,): float('nan')}": ("{(1,): nan}", {"(1,)": "nan"}),
        "10 ** 5000": ("1" + "0" * 5000, hex(10**5000)),
        "'\\udc80é'": ("'\\udc80é'", "\udc80é"),
    }
    values = shared_verifier.evaluate([THINGS], list(expected))
    assert [(value.text, value.data) for value in values] == list(expected.values())


def test_one_failure_does_not_hide_the_rest(shared_verifier):
    expressions = ["spin()", "int('x')", "exit()", "1 +", "sum(range(10 ** 12))", "__import__('os')._exit(3)"]
    values = shared_verifier.evaluate([THINGS], [*expressions, "print('hi')", "count()"], quick=True)
    assert [v.error for v in values] == [
        "time",
        "ValueError",
        "SystemExit",
        "SyntaxError",
        "time",
        "exit",
        "",
        "",
    ]
    assert values[0].where == "in spin: while True: pass"
    assert values[1].text.startswith("ValueError: invalid literal")
    assert values[-2].output == "hi\n"
    assert len(values[-1].data) == 10_000


def test_a_closure_that_cannot_be_imported_fails_every_expression(shared_verifier):
    broken = specimen("import nowhere\ndef one(): return 1")
    assert [v.error for v in shared_verifier.evaluate([broken], ["one()", "one"])] == [
        "ModuleNotFoundError"
    ] * 2


def test_a_session_keeps_its_variables(shared_verifier):
    with shared_verifier.session([THINGS]) as session:
        assert session.execute("p = Point(n)\np.x + 1", {"n": 2}).data == 3
        assert session.execute("1 / 0").error == "ZeroDivisionError"
        session.load([THINGS, specimen("def ten(): return 10")])
        assert session.execute("p.x + ten()").data == 12
        assert session.execute("isinstance(p, Point)").data is True
        session.load([THINGS, specimen("def ten(): return 1e1")])
        assert session.execute("ten()").text == "10.0"
        with pytest.raises(InputError):
            session.execute("n", {"n": object()})


def test_a_session_says_when_its_variables_are_gone():
    with Verifier(Settings(test_timeout=0.3)) as verifier, verifier.session([THINGS]) as session:
        assert session.execute("n = 1\nspin()").error == "time"
        assert session.execute("n").data == 1
        killed = session.execute("sum(range(10 ** 12))")
        assert killed.error == "time"
        assert "variables are gone" in killed.text
        assert session.execute("n").error == "NameError"
        assert session.execute("Point(1).x").data == 1


def test_confined_code_can_call_lent_functions(shared_verifier):
    def nested(expression, times=1):
        return shared_verifier.evaluate([], [expression])[0].data * times

    def picky():
        raise InputError("No such thing.")

    def down():
        raise ModelError("Down.")

    with shared_verifier.session([], {"nested": nested, "picky": picky, "down": down}) as session:
        assert session.execute("nested('[1]', times=2)").data == [1, 1]
        assert session.execute("picky()").text == "RuntimeError: picky: No such thing."
        assert "missing 1 required" in session.execute("nested()").text
        with pytest.raises(ModelError):
            session.execute("down()")
        assert session.execute("1").ok

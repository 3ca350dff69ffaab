"""The bump that a change of interface calls for, and its reason."""

import pytest

from toolcrib.registry.compatibility.changes import compare, diff
from toolcrib.registry.source.binding import draft

DATA = "@dataclass\nclass C:\n    x: int\n"
ENUM = "class C(Enum):\n    A = 1\n"
PAD = "_W = 8\ndef f(s, width=_W): pass\n"
CLASS = "class C:\n    def m(self, a): pass\n"


def made(source):
    name = "C" if source.startswith(("class", "@", "C")) else "f"
    return draft(source, [name], lambda name: None)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("(text)", "(title)", "major: parameter `text` was renamed to `title`"),
        ("(a, b)", "(a)", "major: parameter `b` was removed"),
        ("(a, b)", "(b, a)", "major: parameter `a` moved from position 1 to 2"),
        ("(a)", "(a, b)", "major: required parameter `b` was added"),
        ("(a=1)", "(a)", "major: parameter `a` is now required"),
        ("(a=1)", "(a=2)", "major: the default of parameter `a` changed from `1` to `2`"),
        ("(a)", "(*, a)", "major: parameter `a` is now keyword-only"),
        ("(*r)", "(a=1, *r)", "major: parameter `a` was added before the variable arguments"),
        ("(a: int)", "(a: str)", "major: the type of parameter `a` changed from `int` to `str`"),
        ("() -> int", "() -> int | None", "major: the return type changed from `int` to `int | None`"),
        ("(a)", "(a, b=1)", "minor: optional parameter `b` was added"),
        ("(a)", "(a=1)", "minor: parameter `a` is now optional"),
        ("(*, a)", "(a)", "minor: parameter `a` is now ordinary"),
        ("(a)", "(a: int)", "minor: the type of parameter `a` is now declared as `int`"),
        ("(a: int)", "(a: int | str)", "minor: the type of parameter `a` changed from `int` to `int | str`"),
        ("(a, /)", "(b, /)", "patch: the code changed, and its interface did not"),
        ("(a: Optional[List[int]])", "(a: 'list[int] | None')", "patch: the code changed, and its inter"),
        ("(a,b)", "(a, b)", "patch: only comments or layout changed"),
    ],
)
def test_signatures(old, new, reason):
    assert str(compare(made(f"def f{old}: pass"), made(f"def f{new}: pass"))[0]).startswith(reason)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("def f(): pass", "async def f(): pass", "major: it is now async"),
        ("def f(): return []", "def f(): yield", "major: it is now a generator"),
        (CLASS, "class C: pass", "major: `C.m` was removed"),
        (CLASS, CLASS.replace("a)", "b)"), "major: parameter `a` of `C.m` was renamed to `b`"),
        (CLASS, CLASS + "    def n(self): pass", "minor: `C.n` was added"),
        (CLASS, CLASS + "    def _n(self): pass", "patch: the code changed, and its interface did not"),
        (DATA, DATA + "    y: int", "major: required parameter `y` was added"),
        (DATA, DATA + "    y: int = 0", "minor: optional parameter `y` was added"),
        (DATA, DATA.replace("dataclass", "dataclass(frozen=True)"), "major: it is now frozen"),
        (ENUM, ENUM.replace("1", "2"), "major: `C.A` changed from `1` to `2`"),
        (ENUM, ENUM + "    B = 2", "minor: `C.B` was added"),
        (PAD, PAD.replace("8", "4"), "major: the default of parameter `width` changed from `8` to `4`"),
        (PAD, PAD.replace("_W", "_WIDTH"), "patch: the code changed, and its interface did not"),
        ("C = 1", "C = 'one'", "major: the type changed from `int` to `str`"),
        ("C = 1", "C = 2", "patch: the code changed, and its interface did not"),
    ],
)
def test_definitions(old, new, reason):
    assert str(compare(made(old), made(new))[0]) == reason


def test_diff():
    assert diff(made("C = 1\n"), made("C = 2\n")).endswith("-C = 1\n+C = 2\n")
    assert diff(made("C = 1\n"), made("C = 1\n")) == ""

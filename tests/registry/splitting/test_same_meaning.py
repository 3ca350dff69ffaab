"""Hard modules give the same answer whole as they do split and rendered into a package."""

import random
from types import ModuleType

import pytest

from toolcrib.engine.call.in_process import load
from toolcrib.registry.splitting.drafting import drafts
from toolcrib.registry.splitting.split import split

SENTINEL = "def give(): return _NO\ndef knows(x): return x is _NO\n"
SAME = "m.knows(m.give())"
TOKEN = "def a(): return _T\ndef b(): return _T\n"
EQUAL = "m.a() == m.b()"
BOX = "def put(x): _box().append(x)\ndef size(): return len(_box())\n"
FILLED = "m.put(1), m.size()"

MODULES = {
    "a sentinel made in try": (
        "try:\n    from _absent import _NO\nexcept ImportError:\n    _NO = object()\n" + SENTINEL,
        SAME,
    ),
    "a sentinel class in try": (
        "try:\n    from _absent import _NO\nexcept ImportError:\n    class _NO: pass\n" + SENTINEL,
        SAME,
    ),
    "a tuple as a sentinel": ("_NO = ('no', 'value')\n" + SENTINEL, SAME),
    "a function as a sentinel": ("def _NO(): pass\n" + SENTINEL, SAME),
    "a sentinel under two names": (
        "_A = ('no', 1)\n_NO = _A\ndef give(): return _A\ndef knows(x): return x is _NO\n",
        SAME,
    ),
    "a random token": ("import uuid\n_T = str(uuid.uuid4())\n" + TOKEN, EQUAL),
    "a random token in a tuple": ("import os\n_T = tuple([os.urandom(9)])\n" + TOKEN, EQUAL),
    "a function named like a pure one": (
        "from uuid import uuid4 as compile\n_T = compile()\n" + TOKEN,
        EQUAL,
    ),
    "a random default": (
        "import os\ndef _t(x=os.urandom(9)): return x\ndef a(): return _t()\ndef b(): return _t()\n",
        EQUAL,
    ),
    "a cache": ("import functools\n@functools.cache\ndef _box(): return []\n" + BOX, FILLED),
    "a default that is filled": ("def _box(held=list()): return held\n" + BOX, FILLED),
    "a table that is handed on": ("_B = []\ndef _box(): return _B\n" + BOX, FILLED),
    "a list inside a table": ("_B = {'k': []}\ndef _box(): return _B['k']\n" + BOX, FILLED),
    "a list late in a long table": (f"_B = ({'0, ' * 300}[])\ndef _box(): return _B[-1]\n" + BOX, FILLED),
    "a slice": ("ALL = [1]\n_B = ALL[:]\ndef _box(): return _B\n" + BOX, FILLED),
    "an attribute of a function": (
        "def _f(): pass\ndef put(x): _f.x = x\ndef size(): return getattr(_f, 'x', 0)\n",
        FILLED,
    ),
    "a global with no first value": (
        "def put(x):\n    global _x\n    _x = x\ndef size(): return _x\n",
        FILLED,
    ),
    "a function that is swapped": (
        "def rule(): return 0\ndef put(x):\n    global rule\n    rule = lambda: x\n"
        "def size(): return rule()\n",
        FILLED,
    ),
    "a value between two bindings": ("R = 1\nOLD = R * 1\nR = 2\n", "m.OLD, m.R"),
    "a default between two bindings": ("R = 1\ndef a(n=R): return n\nR = 2\n", "m.a()"),
    "a call between two bindings": ("def get(): return R\nR = 1\nOLD = get()\nR = 2\n", "m.OLD, m.get()"),
    "a builtin that is replaced later": ("OLD = abs(-1)\ndef abs(x): return 9\n", "m.OLD"),
    "a size before the table grew": ("T = [1]\nN = len(T)\nT.append(2)\n", "m.N, m.T"),
    "a table filled through a parameter": ("T = {}\ndef fill(t): t['a'] = 1\nfill(T)\n", "m.T"),
    "numbers drawn in order": (
        "class Ids:\n    n = 0\n    def draw(self):\n        self.n += 1\n        return self.n\n"
        "IDS = Ids()\nZ = IDS.draw()\nA = IDS.draw()\n",
        "m.Z, m.A",
    ),
    "a seed": ("import random\nrandom.seed(1)\nZ = random.random()\nA = random.random()\n", "m.Z, m.A"),
    "a named seed": ("import random\n_S = 4\nrandom.seed(_S)\ndef a(): return random.random()\n", "m.a()"),
    "a total in a loop that prints": ("SUM = 0\nfor n in (1, 2):\n    SUM += n\n    print(n)\n", "m.SUM"),
    "a name inside eval": ("def _h(): return 3\ndef a(): return eval('_h()')\n", "m.a()"),
}


@pytest.mark.parametrize(("text", "probe"), MODULES.values(), ids=MODULES)
def test_the_package_acts_as_the_module_did(text, probe):
    whole = ModuleType("whole")
    exec(text, vars(whole))
    wanted = eval(probe, {"m": whole})
    package = load(drafts(split(text).parts, lambda name: None), {})
    assert eval(probe, {"m": package}) == wanted


@pytest.mark.parametrize(
    "constant",
    [
        "import re\n_C = re.compile('a' + 'b', re.I)",
        "from decimal import Decimal as D\n_N = 2\n_C = (D('0.1') ** _N, f'{_N}'.upper())",
        "try:\n    import tomllib as _C\nexcept ImportError:\n    _C = None",
        "_T = {'a': (1, -2)}\ndef _get(k): return _T[k]\n_C = 1",
    ],
)
def test_what_is_provably_constant_is_copied(constant):
    use = "_C, _get('a')" if "_get" in constant else "_C"
    parts = split(f"{constant}\ndef a(): return {use}\ndef b(): return {use}\n").parts
    assert [part.names for part in parts] == [("a",), ("b",)]


VALUES = ["[1]", "[*{v}]", "{v}", "{v}[:]", "{v} + {w}", "[len({v})]", "{f}()", "list({f}())", "[*{f}(), 2]"]
STEPS = ["{v} = {value}", "{v} += [3]", "{v}.append(4)", "{v}[0] = len({w})", "{f}()", "{f}().append(5)"]
BODIES = ["return {value}", "{v}.append(6); return {v}", "global {v}; {v} = {value}; return [7]"]


def random_module(chance):
    """Lists that are shared, copied, changed and bound again, as the module loads and afterwards."""
    variables, functions = ["A", "B", "_c", "_d"], []

    def fill(templates):
        words = {"v": chance.choice(variables), "w": chance.choice(variables)}
        words["f"] = chance.choice(functions) if functions else "(lambda: [0])"
        return chance.choice(templates).format(value=chance.choice(VALUES).format(**words), **words)

    lines = [f"{name} = [0]" for name in variables]
    for name in ("_e", "f", "g", "h"):
        lines += [fill(STEPS) for _ in range(chance.randrange(2))]
        lines.append(f"def {name}(): {fill(BODIES)}")
        functions.append(name)
    return "\n".join([*lines, fill(STEPS)]) + "\n"


@pytest.mark.parametrize("seed", range(4))
def test_random_modules_act_the_same_after_the_split(seed):
    chance = random.Random(seed)
    for _ in range(25):
        text = random_module(chance)
        whole = ModuleType("whole")
        exec(text, vars(whole))
        package = load(drafts(split(text).parts, lambda name: None), {})
        assert (package.A, package.B) == (whole.A, whole.B), text
        for name in "fghhgf":
            assert getattr(package, name)() == getattr(whole, name)(), text

"""Where a module is cut, and what goes with each piece. Nothing here is run."""

import time

import pytest

from toolcrib.registry.errors import InputError
from toolcrib.registry.splitting.drafting import drafts
from toolcrib.registry.splitting.split import split


def names(text):
    return [" ".join(part.names) for part in split(text).parts]


def sources(text):
    return {part.names[0]: part.source for part in split(text).parts}


CUTS = {
    "dependencies first": ("def a(): return b()\ndef b(): return C\nC = 1", ["C", "b", "a"]),
    "a circle": ("def even(n): return odd(n)\ndef odd(n): return even(n)", ["even odd"]),
    "private state": ("_s = []\ndef put(x): _s.append(x)\ndef size(): return len(_s)", ["put size"]),
    "a global": ("_n = 0\ndef tick():\n    global _n\n    _n += 1\ndef read(): return _n", ["tick read"]),
    "a private class": ("class _N: pass\ndef a(): return _N()\ndef b(x): return x is _N", ["a b"]),
    "a sentinel": ("_NO = object()\ndef a(): return _NO\ndef b(x): return x is _NO", ["a b"]),
    "a stateless helper": ("def _h(): return 1\ndef a(): return _h()\ndef b(): return _h()", ["a", "b"]),
    "an accelerated helper": (
        "def _h(): return 1\ndef a(): return _h()\ndef b(): return _h()\n"
        "try:\n    from _fast import _h\nexcept ImportError:\n    pass",
        ["a", "b"],
    ),
    "an alias": ("def right(): return 1\nfind = right", ["right find"]),
    "__all__": ("__all__ = ['a']\ndef helper(): return 1\ndef a(): return helper()", ["a"]),
    "a logger": ("import logging\nlog = logging.getLogger()\ndef a(): log.info('')", ["a"]),
    "a table filled on import": (
        "TABLE = {}\ndef register(f):\n    TABLE[f.__name__] = f\n    return f\n@register\ndef a(): pass",
        ["register a TABLE"],
    ),
    "a quoted annotation": ("def a(p: 'P'): pass\nclass P: pass", ["P", "a"]),
    "a script": ("def a(): return 1\nresult = a()\nprint(result)\nif __name__ == '__main__': a()", ["a"]),
    "a function that is no test": ("def test_runner(x): return x", ["test_runner"]),
}


@pytest.mark.parametrize(("text", "wanted"), CUTS.values(), ids=CUTS)
def test_cuts(text, wanted):
    assert names(text) == wanted


def test_a_part_keeps_its_comments_and_takes_only_its_imports():
    code = "# Why it is so.\ndef root(x):\n\treturn sqrt( x )  # spaced\n"
    found = sources(f"import os\nfrom math import pi, sqrt\n\n{code}\ndef here(): return os.sep\n")
    assert found["root"] == f"from math import sqrt\n\n\n{code}"
    assert found["here"] == "import os\n\n\ndef here(): return os.sep\n"


@pytest.mark.parametrize(
    "setup",
    [
        "def _fix(cls):\n    cls.x = 1\n_fix(A)\n",
        "def _fix():\n    for cls in [A]:\n        cls.x = 1\n_fix()\ndel _fix\n",
    ],
)
def test_a_private_call_that_sets_a_class_up_goes_with_it(setup):
    module, space = split(f"class A: pass\nclass B: pass\n{setup}"), {}
    exec(next(part.source for part in module.parts if "A" in part.names), space)
    assert (space["A"].x, len(module.parts), module.left_out) == (1, 2, ())


def test_a_licence_stays_with_every_part():
    found = sources("# Copyright 2020 A. Person\n\ndef a(): pass\n\ndef b(): pass\n")
    assert [text.count("Copyright") for text in found.values()] == [1, 1]


def test_descriptions():
    text = 'def a():\n    """First\n    line.\n\n    More."""\n\n# The limit.\nB = 1\n'
    assert [part.description for part in split(text).parts] == ["First line.", "The limit."]


def test_what_is_left_out_is_named():
    text = "def a(): pass\ndef _old(): pass\nprint(a())\n"
    text += "try:\n    from _fast import *\nexcept ImportError:\n    pass\n"
    assert [name for name, _ in split(text).left_out] == ["_old", "print(a())", "from _fast import *"]


def test_a_star_import_goes_with_those_who_may_need_it():
    module = split("from math import *\ndef a(): return tau\ndef b(): return 1\n")
    assert ["import *" in part.source for part in module.parts] == [True, False]
    assert not module.left_out


def test_a_definition_named_like_a_builtin_is_an_edge():
    made = drafts(split("def filter(x): return x\ndef a(x): return filter(x)").parts, lambda name: None)
    assert [[pin.name for pin in each.pins] for each in made] == [[], ["filter"]]


TOO_MUCH = {
    "20,000 lines": "x = 1\n" * 300_000,
    "2,000 top-level statements": "x = 1\n" * 2_001,
    "200 levels deep": "x = " + "+".join("1" * 50_000),
    "nested parentheses": "x = " + "(" * 5_000 + ")" * 5_000,
}


@pytest.mark.parametrize("limit", TOO_MUCH)
def test_past_a_limit_is_refused_quickly(limit):
    started = time.process_time()
    with pytest.raises(InputError, match=f"big.py.*{limit}"):
        split(TOO_MUCH[limit], "big.py")
    assert time.process_time() - started < 2


def test_just_inside_the_nesting_limit():
    assert names("def f(n):\n    return " + "+".join("n" * 190)) == ["f"]

"""Seeded random histories, through the public API. TOOLCRIB_TEST_SEEDS=N tries more of them."""

import contextlib
import importlib
import os
import random
import sys

import pytest

from toolcrib.planner import InputError

NAMES = ["ant", "bee", "cat", "dog"]
STEPS = 22


def definition(chance, name, known):
    """Every version returns its argument. Its parameters set the bump, and it may call any stored name."""
    others = [other for other in known if other != name]
    body = "n"
    for other in chance.sample(others, min(len(others), chance.choice([0, 1, 1, 2]))):
        body = f"{other}({body})"
    extra = chance.choice(["", "", "", ", wide=0"])
    return f"def {name}(n{extra}):\n    # {chance.random()}\n    return {body}\n"


def step(crib, chance, folder):
    known = [component.name for component in crib.list()]
    action = chance.choice(["add"] * 5 + ["upgrade", "cross", "yank", "prune", "export"]) if known else "add"
    if action == "add":
        names = chance.sample(NAMES, chance.choice([1, 1, 1, 2]))
        source = "".join(definition(chance, name, [k for k in known if k != names[0]]) for name in names)
        try:
            crib.add(source, tests="".join(f"assert {name}(7) == 7\n" for name in names), update=True)
        except InputError as error:
            assert any(cause in error.message for cause in ("cannot come along", "each other", "majors"))
    elif action == "upgrade":
        crib.upgrade()
    elif action == "cross":
        crib.upgrade(chance.choice(known))
    elif action == "yank":
        version = chance.choice(crib.history(chance.choice(known)))
        crib.yank(version.id, undo=version.yanked)
    elif action == "prune":
        crib.prune()
    else:
        # Two versions that were never meant for one package may be refused; one alone never is.
        with contextlib.suppress(InputError):
            crib.export(*chance.sample(known, min(2, len(known))), to=folder)
        if folder.exists():
            check_imports(folder)


def check_imports(folder):
    sys.path.insert(0, str(folder.parent))
    try:
        importlib.invalidate_caches()
        package = importlib.import_module(folder.name)
        assert {getattr(package, name)(7) for name in package.__all__} == {7}
    finally:
        sys.path.pop(0)
        for name in [name for name in sys.modules if name.partition(".")[0] == folder.name]:
            del sys.modules[name]


def check_closure(closure):
    before = set()
    for member in closure:
        assert member.name not in before and before.issuperset(pin.name for pin in member.pins)
        before.add(member.name)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TOOLCRIB_TEST_SEEDS", "2"))))
def test_random_histories_keep_the_invariants(crib, seed, tmp_path):
    chance, code = random.Random(seed), {}
    for number in range(STEPS):
        step(crib, chance, tmp_path / f"pair{number}")
        for version in (version for name in NAMES for version in crib.history(name)):
            facts = (version.hash, version.source_code, version.pins)
            assert code.setdefault(version.id, facts) == facts
            check_closure(crib.closure(version.id))
    assert len(code) > len(NAMES)
    for refs in [[], *([component.name] for component in crib.list())]:
        check_imports(crib.export(*refs, to=tmp_path / "_".join(["last", *refs])).folder)

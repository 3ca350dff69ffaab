"""Namesakes on their way in, and through their lives."""

from dataclasses import replace

import pytest

from toolcrib.engine.admission.admit import admit
from toolcrib.engine.admission.placing import place
from toolcrib.registry.errors import ConflictError, InputError
from toolcrib.registry.source.binding import draft
from toolcrib.registry.suites.testfile import TestFile


@pytest.fixture
def add(crib, shared_verifier):
    """Admits `def NAME(): return BODY` with a test of its result. `uses` is the reference that it imports."""
    store = crib._store

    def add_(module, name, body, result, *, chosen=True, update=False, uses=None):
        def lookup(wanted):
            return store.find(uses) if uses and uses.endswith(wanted) else None

        made = replace(draft(f"def {name}():\n    return {body}\n", [name], lookup), module=module)
        made = place(store, made, chosen=chosen)
        tests = TestFile.read(f"def test_it():\n    assert {name}() == {result!r}\n", "user", subjects=[name])
        return admit(
            store,
            shared_verifier.using(store),
            replace(made, suites=(tests.suite(made, lookup),)),
            update=update,
        )

    return add_


def test_a_clash_stops_unless_the_module_was_chosen(add):
    add("a", "code", "1", 1)
    with pytest.raises(ConflictError, match="--module"):
        add("b", "code", "2", 2, chosen=False)
    assert add("b", "code", "2", 2).id == "b.code@1.0.0"
    assert add("b", "code", "1 + 1", 2, update=True).id == "b.code@1.0.1"
    updated = add("a", "code", "2 - 1", 1, update=True)
    assert (updated.id, updated.module, updated.path) == ("code@1.0.1", "a", "a.py")
    with pytest.raises(InputError, match="module's name"):
        add("not-a-name", "code", "3", 3)


def test_a_component_without_a_module_takes_one_and_its_numbers_go_on(crib):
    source, tests = "def code():\n    return 1\n", "assert code() == 1"
    crib.add(source, tests=tests)
    [again] = crib.add(source, tests=tests, module="a").components
    assert (again.id, again.module, again.outcome) == ("code@1.0.1", "a", "updated")


def test_namesakes_are_called_verified_and_upgraded_in_one_closure(add, crib):
    add("a", "code", "1", 1)
    add("a", "relay", "code()", 1, uses="a.code")
    add("b", "code", "relay() + 1", 2, uses="relay")
    add("b", "top", "code() * 10", 20, uses="b.code")
    assert [crib.call(ref).value for ref in ("code", "a.code", "b.code", "b.code_1_0_0")] == [1, 1, 2, 2]
    assert [(each.id, each.evidence) for each in crib.verify("b")] == [
        ("b.code@1.0.0", "user-tested"),
        ("top@1.0.0", "user-tested"),
    ]
    add("a", "code", "2 - 1", 1, update=True)
    assert crib.get("relay").id == "relay@1.0.1"
    assert [each.id for each in crib.upgrade().components] == ["b.code@1.0.1", "top@1.0.1"]
    assert "b.code@1.0.0" in [each.id for each in crib.prune()]
    assert crib.call("top").value == 20

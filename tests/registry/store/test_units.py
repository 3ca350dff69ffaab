"""Units of several files and members: their snapshots, heads, working copies and pruning."""

from dataclasses import replace

import pytest
from stored import ids, part, put, sql

from toolcrib.registry.component import Suite
from toolcrib.registry.errors import OvertakenError
from toolcrib.registry.snapshot import Member, Revision, Snapshot, WorkingCopy

TESTS = b"from shop import a, b\n\n\ndef test_a():\n    a()\n\n\ndef test_b():\n    b()\n"
FILES = {"shop/__init__.py": b"# one\r\n", "shop/logo.bin": b"\0\xff", "test_shop.py": TESTS}


def revise(snapshot, *refs, files=None, **fields):
    """The next snapshot of a unit, in which these versions are new."""
    components = tuple(part(ref, module="shop", suites=()) for ref in refs)
    members = {c.key: Member(c.key, c.version, "shop/__init__.py", c.names) for c in components}
    edited = snapshot.edit(members=snapshot.members | members, files=snapshot.files | (files or {}))
    return Revision(edited, components, **{"follows": edited.parent} | fields)


@pytest.fixture
def shop(store):
    """The head of a unit with the members a and b, of which b has a test."""
    revision = revise(Snapshot("shop", ("shop",), FILES, "shop", ("test_shop.py",)), "a", "b")
    a, b = revision.components
    suite = Suite("", "user", path="test_shop.py", tests=("test_b",), lines=((1, 3), (8, 9)))
    store.put([replace(revision, components=(a, replace(b, suites=(suite,))))])
    return store.units.head("shop")


def count(location, table):
    return sql(location, f"SELECT count(*) FROM {table}")[0][0]


def test_a_snapshot_comes_back_whole(store):
    base, helper = put(store, [part("base"), part("helper")])
    given = Snapshot(
        "shop",
        ("shop", "till"),
        FILES | {"shop/naïve \udc80.txt": b""},
        "shop",
        ("test_shop.py",),
        authors={"test_shop.py::test_a": "model"},
        requirements=("attrs",),
        imports={"_base": base.snapshot},
        test_imports={"_helper": helper.snapshot},
        pytest_settings={"xfail_strict": "true"},
        not_passing=("test_shop.py::test_b",),
    )
    revision = revise(given, "a")
    store.put([revision])
    [head] = store.units.named("till")
    assert vars(replace(head)) == vars(replace(revision.snapshot, serial=head.serial))
    assert store.units.names() == ["_base", "_helper", "shop"]


def test_an_edit_stores_one_file_and_leaves_the_other_members_as_they_are(store, shop, location):
    store.put([revise(shop, "a@1.0.1", files={"shop/__init__.py": b"# two\n"})])
    head, b = store.units.head("shop"), store.get("b")
    assert count(location, "contents") == len(FILES) + 1
    assert (b.id, b.snapshot, head.parent) == ("b@1.0.0", head.id, shop.id)
    assert b.test_code == "from shop import a, b\n\n\ndef test_b():\n    b()\n"
    assert store.get("a@1.0.0").snapshot == shop.id
    assert ids(store.units.components(shop)) == ["a@1.0.0", "b@1.0.0"]
    assert [each.id for each in store.units.history("shop")] == [shop.id, head.id]


def test_an_edit_of_a_head_that_has_moved_is_refused(store, shop):
    store.put([revise(shop, "a@1.0.1")])
    for stale in (revise(shop, "b@1.0.1"), revise(Snapshot("shop", ("shop",)), "c")):
        with pytest.raises(OvertakenError, match="shop was changed"):
            store.put([stale])
    assert ids(store.list()) == ["a@1.0.1", "b@1.0.0"]


def test_a_yank_moves_the_head_back_and_its_undoing_forward(store, shop):
    store.put([revision := revise(shop, "a@1.0.1")])
    store.yank("a")
    assert store.units.head("shop").id == store.get("b").snapshot == shop.id
    store.yank("a@1.0.1", undo=True)
    assert store.units.head("shop").id == store.get("b").snapshot == revision.snapshot.id


def test_a_removed_definition_is_yanked(store, shop):
    store.put([Revision(shop.edit(members={"a": shop.members["a"]}), follows=shop.id, removed=("b",))])
    assert (ids(store.list()), store.get("b@1.0.0").yanked) == (["a@1.0.0"], True)


def test_pruning_takes_snapshots_and_bytes_that_nothing_holds(store, shop, location):
    copy = WorkingCopy("/project/shop", "shop", "origin", {"shop/logo.bin": FILES["shop/logo.bin"]})
    files = {"shop/__init__.py": b"# two\n", "shop/logo.bin": b"new"}
    store.put([revise(shop, "a@1.0.1", files=files, copy=copy)])
    assert ids(store.prunable()) == ["a@1.0.0"]
    store.prune(["a@1.0.0"])
    assert (count(location, "snapshots"), count(location, "contents")) == (1, 4)
    assert store.units.copies("shop") == [store.units.copy_at("/project/shop")] == [copy]
    with pytest.raises(OvertakenError, match="pruned"):
        store.put([revise(Snapshot("till", ("till",), imports={"shop": shop.id}), "c")])
    store.prune([store.yank("a").id, store.yank("b").id])
    assert [count(location, table) for table in ("units", "tops", "copies", "files", "contents")] == [0] * 5


def test_what_only_tests_import_is_kept_and_may_import_its_importer(store):
    put(store, [part("encode", tests=["decode@1.0.0"]), part("decode", "encode@1.0.0")])
    put(store, [part("decode@1.0.1", "encode@1.0.0")])
    assert store.prunable() == []
    put(store, [part("encode@1.0.1"), part("decode@1.0.2", "encode@1.0.1")])
    store.prune(ids(store.prunable()))
    assert ids(store.versions()) == ["encode@1.0.1", "decode@1.0.2"]

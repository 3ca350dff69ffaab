"""`sync` brings stored changes into the files that were added."""

from pathlib import Path

import pytest
from parts import snapshot
from replies import ids, reply

from toolcrib.planner import InputError

PRICES = "# Mine.\r\ndef net(x):\r\n    return x\r\n\r\n\r\ndef gross(x):\r\n    return x * 2\r\n"
TESTS = "from shop.prices import net\n\n\ndef test_net():\n    assert net(4) == 4\n"
PATH = Path("project/src/shop/prices.py")


def edit(old, new):
    PATH.write_bytes(PATH.read_bytes().replace(old.encode(), new.encode()))


@pytest.fixture
def change(crib, server):
    files = {"src/shop/__init__.py": "", "src/shop/prices.py": PRICES, "tests/test_prices.py": TESTS}
    for name, text in (files | {"pyproject.toml": ""}).items():
        Path("project", name).parent.mkdir(parents=True, exist_ok=True)
        Path("project", name).write_bytes(text.encode())
    assert crib.add(Path("project")).ok and crib.sync("project").was_current

    def change_(body="abs(x)", words=""):
        server.add(reply(f"def net(x):\n    return {body}\n"))
        assert ids(crib.accept(crib.change("net", words, examples=["net(-1) == 1"]).run))

    return change_


def test_a_change_reaches_its_file_and_unstored_edits_stay(crib, change):
    change()
    PATH.chmod(0o755)
    edit("x * 2", "2 * x")
    before = snapshot(Path("project"))
    assert "+    return abs(x)" in crib.sync("project", check=True).diff
    assert snapshot(Path("project")) == before

    crib.sync("project/src/shop")
    assert PATH.read_bytes().decode() == PRICES.replace("x\r", "abs(x)\r").replace("x * 2", "2 * x")
    assert PATH.stat().st_mode & 0o777 == 0o755
    assert "net(-1) == 1" in Path("project/tests/test_prices.py").read_text()
    assert crib.sync("project").was_current

    edit("abs(x)", "max(x, -x)")
    assert crib.add(Path("project"), update=True).ok
    assert [each.id for each in crib.list()] == ["gross@1.0.1", "net@1.0.2"]
    assert crib.sync("project").was_current


def test_a_conflict_writes_nothing_and_its_advice_loses_nothing(crib, change):
    change()
    edit("return x\r", "return +x\r")
    mine = PATH.read_bytes()
    with pytest.raises(InputError, match="sync project --force"):
        crib.sync("project")
    assert PATH.read_bytes() == mine
    crib.sync("project", force=True)
    assert b"abs(x)" in PATH.read_bytes() and PATH.with_name("prices.py.orig").read_bytes() == mine


def test_code_that_needs_another_stored_file_is_not_written(crib, change):
    crib.add("def size(x):\n    return abs(x)\n", tests="assert size(-2) == 2")
    change("size(x)", "Use `size`")
    with pytest.raises(InputError, match="imports the stored size"):
        crib.sync("project")
    assert PATH.read_bytes().decode() == PRICES


def test_a_single_file_is_synced_by_its_name(crib, server):
    Path("one.py").write_text("def one():\n    return 2\n\n\nassert one() > 0\n")
    assert crib.add(Path("one.py")).ok and crib.sync("one.py").was_current
    server.add(reply("def one():\n    return 1\n"))
    crib.accept(crib.change("one", examples=["one() == 1"]).run)
    crib.sync("one.py")
    assert Path("one.py").read_text() == "def one():\n    return 1\n\n\nassert one() > 0\n"

"""An edit alters the lines that it must, and no others."""

import pytest

from toolcrib.registry.errors import InputError
from toolcrib.registry.snapshot import Snapshot
from toolcrib.registry.units import refactoring
from toolcrib.registry.units.edits import merge_definitions
from toolcrib.registry.units.parts import find_parts, list_parts
from toolcrib.registry.units.program import Program

FILE = '''\
#!/usr/bin/env python
LIMIT = 3  # Agreed.
NAMES = {
    # Germanic.
    "de": "Hallo",  # Informal.
    "fr": "Salut",
}


class Cart(Base):
    """Holds things."""

    size = 0

    @property
    def total(self):
        """In cents."""
        # Empty carts are free.
        if not self.size:
            return 0  # Not None.
        return round(
            self.size * 2,
        )

    @total.setter
    def total(self, value):
        self.size = value


if __name__ == "__main__":
    print(LIMIT)
'''
TOTAL = """\
class Cart:
  @property
  def total(self) -> int:
    if not self.size:
      return {}
    return round(self.size*2)
"""


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ("LIMIT = 4", "3  #", "4  #"),
        (
            "NAMES = {\n    'de': 'Hallo',\n    'es': 'Hola',\n    'fr': 'Salut',\n}",
            '    "fr"',
            "    'es': 'Hola',\n    \"fr\"",
        ),
        (TOTAL.format("0"), "", ""),
        ("class Cart: ...\nLIMIT = ...", "", ""),
        (TOTAL.format("-1  # Fixed!"), "return 0", "return -1"),
        (
            "class Cart(Base):\n    def total(self): ...\n    kind = 1",
            "size = 0\n",
            "size = 0\n    kind = 1\n",
        ),
        ("class Cart:\n  @total.setter\n  def total(self, value):\n    self.size = 1", "= value", "= 1"),
        (
            "class Cart:\n  def clear(self):\n    del self.size",
            "value\n",
            "value\n\n    def clear(self):\n        del self.size\n",
        ),
        ("def f():\n    return STEP\nSTEP = 1", "}\n\n\nclass", "}\nSTEP = 1\n\n\nclass"),
    ],
)
def test_only_the_changed_lines_change(source, old, new):
    merged = merge_definitions(FILE, source, reword=False)
    assert merged.replace("def f():\n    return STEP\n\n\nif", "if") == FILE.replace(old, new)


def test_tabs_and_text_in_strings_survive():
    old = "def f(x):\n\t# Why.\n\treturn '''a\n  b'''\n"
    new = "def f(x):\n    if x:\n        # Why.\n        return '''a\n  b'''\n"
    assert (
        merge_definitions(old, new, reword=True)
        == "def f(x):\n\tif x:\n\t\t# Why.\n\t\treturn '''a\n  b'''\n"
    )


SHOP = {
    "shop/__init__.py": 'from .fees import fee, tax\n\n__all__ = ["fee", "tax"]\n',
    "shop/fees.py": "import math\n\n_RATE = 2\n\n\n"
    'def fee(n):\n    """The fee.\n\n    >>> fee(1)\n    2\n    """\n'
    "    return math.ceil(n * _RATE)\n\n\ndef tax(fee):\n    return fee\n",
    "shop/bill.py": 'from . import fees\n\n\ndef bill(n):\n    return f"fee {fees.fee(n)}"\n',
    "test_shop.py": "from shop import fee as f\n\n\ndef test_fee(monkeypatch):\n"
    "    from shop.fees import fee\n\n"
    '    monkeypatch.setattr("shop.fees.fee", f)\n    assert fee(1) == 2\n',
}


def refactor(operation, name, *more, files=SHOP):
    data = {path: text.encode() for path, text in files.items()}
    program = Program({"shop": Snapshot("shop", ("shop",), data, test_paths=("test_shop.py",))})
    found = find_parts(list_parts(program, ["shop"]), name)
    after = operation(program, ["shop"], found[0] if more else found, *more).snapshots["shop"]
    return {path: after.text(path) for path in after.files if after.text(path) != files.get(path)}


def test_a_rename_follows_imports_and_leaves_namesakes_and_prose():
    changed = refactor(refactoring.rename, "fee", "charge")
    assert changed["shop/__init__.py"] == 'from .fees import charge, tax\n\n__all__ = ["charge", "tax"]\n'
    assert changed["shop/fees.py"] == SHOP["shop/fees.py"].replace("fee(n", "charge(n").replace(
        "fee(1", "charge(1"
    )
    assert 'f"fee {fees.charge(n)}"' in changed["shop/bill.py"]
    assert changed["test_shop.py"].count("charge") == 4 and "def test_fee" in changed["test_shop.py"]
    with pytest.raises(InputError, match="already"):
        refactor(refactoring.rename, "fee", "tax")


def test_a_removal_takes_what_only_it_used_and_is_refused_while_it_is_used():
    with pytest.raises(InputError, match="still used by bill"):
        refactor(refactoring.remove, "fee")
    changed = refactor(refactoring.remove, "fee", files=SHOP | {"shop/bill.py": ""})
    assert changed["shop/fees.py"] == "def tax(fee):\n    return fee\n"
    assert changed["shop/__init__.py"] == 'from .fees import tax\n\n__all__ = ["tax"]\n'


def test_a_move_takes_its_helpers_and_imports_along():
    changed = refactor(refactoring.move, "fee", "shop.charges")
    assert changed["shop/charges.py"] == SHOP["shop/fees.py"].partition("\n\ndef tax")[0]
    assert "from .charges import fee" in changed["shop/__init__.py"]
    assert changed["shop/fees.py"].startswith("from shop.charges import fee\n\n\ndef tax")


JOB = "import subprocess\n\n\nclass Job:\n    def run(self):\n        return subprocess.run(self.add())\n\n"
JOB += "    def add(self):\n        self.line = []\n"


def test_a_method_is_not_confused_with_another_objects():
    assert (
        "subprocess.run(" in refactor(refactoring.rename, "Job.run", "go", files={"shop.py": JOB})["shop.py"]
    )


@pytest.mark.parametrize(
    ("operation", "names", "files", "why"),
    [
        (refactoring.rename, ["Job.run", "line"], {"shop.py": JOB}, "already"),
        (refactoring.remove, ["Job.add"], {"shop.py": JOB}, "used by Job.run"),
        (refactoring.remove, ["tax"], SHOP | {"run.py": "from shop import tax\n\ntax(1)\n"}, "by run.py"),
        (refactoring.move, ["fee", "shop.bill"], SHOP | {"shop/bill.py": "_RATE = 9\n"}, "its own _RATE"),
    ],
)
def test_what_would_break_untested_code_is_refused(operation, names, files, why):
    with pytest.raises(InputError, match=why):
        refactor(operation, *names, files=files)


def test_new_constants_come_after_what_they_need_and_before_what_needs_them():
    source = "def make():\n    return 2\nA = make()\nB = A + 1\ndef f(n=B):\n    return n\n"
    space = {}
    exec(merge_definitions("def f():\n    return 0\n", source, reword=True), space)
    assert space["f"]() == 3


def test_a_function_on_one_line_can_be_given_a_body():
    source = "def f():\n    return 1\n"
    assert merge_definitions("def f(): pass\n", source, reword=True) == source

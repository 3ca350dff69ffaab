"""Rules change, and definitions are renamed and removed. The replies to the three edits are model-written."""

from pathlib import Path

import pytest
from invoicing import CODE, TESTS
from replies import DOUBLE, asked, ids, reply

from toolcrib.planner import InputError
from toolcrib.registry.component import Check

NEW_RULE = {
    "outdated_tests": ["test_bulk_discount"],
    "source_code": '''\
BULK_UNITS = 50


def bulk_discount(units: int) -> Decimal:
    """The share that comes off a line: 8% from 50 units."""
    if units < 0:
        raise InvoiceError("negative units")
    return Decimal("0.08") if units >= BULK_UNITS else Decimal(0)
''',
    "test_code": """\
def test_bulk_discount():
    assert bulk_discount(49) == 0
    assert bulk_discount(50) == Decimal("0.08")


def test_bulk_line():
    assert line_total(Line("pen", 60, Decimal("10"))) == 552
""",
}
RENAME = {"rename": [{"old": "late_fee", "new": "overdue_fee"}], "source_code": ""}
NO_COUPONS = {
    "outdated_tests": ["test_coupon", "test_total_with_coupon"],
    "remove": ["coupon_discount", "COUPONS"],
    "source_code": """\
def invoice_total(lines: list[Line]) -> Decimal:
    total = sum(map(line_total, lines), Decimal(0))
    return round_money(total)
""",
}


@pytest.fixture
def invoicing(crib):
    Path("invoicing.py").write_text(CODE)
    Path("test_invoicing.py").write_text(TESTS)
    assert crib.add(Path("invoicing.py"), tests=Path("test_invoicing.py")).ok


def test_a_rule_a_name_and_a_removal_take_one_call_each(crib, server, cli, invoicing):
    server.add(NEW_RULE)
    rule = crib.change("bulk_discount", "The bulk discount starts at 50 units, and is 8%")
    [conflict] = rule.conflicts
    assert conflict.test == "test_bulk_discount" and "bulk_discount(49)" in conflict.replacement
    assert "must" not in asked(server) and not rule.accepted
    total = next(each for each in rule.versions if each.name == "invoice_total")
    assert total.version == "2.0.0" and "answers differently" in total.reason
    crib.accept(retire=[conflict.test])

    server.add(RENAME)
    assert "overdue_fee@2.0.0" in ids(crib.change("invoicing", "Rename late_fee to overdue_fee"))
    assert [each.id for each in crib.history("overdue_fee")] == ["late_fee@1.0.0", "overdue_fee@2.0.0"]

    server.add(NO_COUPONS)
    words = "Remove coupons: delete coupon_discount, and the code parameter of invoice_total"
    removal = cli(
        "change", "invoicing", words, "--yes", "--retire", "test_coupon", "--retire", "test_total_with_coupon"
    )
    assert removal.status == 0 and len(server.requests) == 3
    crib.sync("invoicing.py")
    code, tests = Path("invoicing.py").read_text(), Path("test_invoicing.py").read_text()
    assert "BULK_UNITS = 50  # Agreed with sales." in code and "# Returns are credited" in code
    assert "coupon" not in (code + tests).lower() and "late_fee(" not in code and "overdue_fee(" in tests
    assert all(each.evidence != "failing" for each in crib.list())


def test_half_a_removal_stores_nothing(open_crib, server):
    crib = open_crib(attempts=1)
    crib.add(f"{DOUBLE}\ndef quad(n):\n    return double(double(n))\n", tests="assert quad(1) == 4")
    server.add({"remove": ["double"]})
    assert "still used by quad" in crib.change("double", "Remove it").failures[0].reason
    assert crib.call("double", [2]).value == 4


def test_a_rename_and_a_removal_reach_other_units_with_no_model(crib):
    crib.add(DOUBLE, tests="assert double(2) == 4")
    crib.add("def quad(n):\n    return double(double(n))\n", tests="assert quad(1) == 4")
    assert ids(crib.rename("double", "twice")) == ["twice@2.0.0", "quad@1.0.1"]
    assert crib.get("twice").evidence == "user-tested" and crib.call("quad", [2]).value == 8
    with pytest.raises(InputError, match="still used by quad"):
        crib.remove("twice")
    assert crib.remove("quad", author="model").conflicts
    assert crib.remove("quad").accepted and [each.name for each in crib.list()] == ["twice"]


GREET = """\
def greet(name, language="en"):
    if language == "de":
        return f"Hallo {name}"
    if name.isdigit() and len(name) == 7:
        return "A number"
    return f"Hello {name}"
"""


def test_a_branch_that_a_reply_drops_is_shown_and_the_reply_that_keeps_it_wins(open_crib, server):
    crib = open_crib()
    crib.add(GREET, tests="assert greet('Al') == 'Hello Al'")
    lossy = GREET.replace('"de"', '"es"').replace("Hallo", "Hola").replace("A number", "Digits")
    example = ["greet('Al', 'es') == 'Hola Al'"]
    server.add(reply(lossy))
    waiting = crib.change("greet", "Add Spanish", examples=example)
    assert not waiting.accepted and any("'de'" in each.call for each in waiting.unasked)
    assert "as it was: return 'A number'" in waiting.comparisons[0].unreached[0]
    spanish = '    if language == "es":\n        return f"Hola {name}"\n    if name'
    server.add(reply(lossy), reply(GREET.replace("    if name", spanish)))
    proposal = open_crib(effort="normal", attempts=2).change("greet", "Add Spanish", examples=example)
    assert ids(crib.accept(proposal.run)) == ["greet@1.0.1"]
    assert crib.call("greet", ["Al", "de"]).value == "Hallo Al"


def test_an_example_about_a_dependent_binds_a_later_change_to_it(crib, server):
    crib.add("def tax(net):\n    return net // 10\n", tests="assert tax(0) == 0")
    crib.add("def gross(net):\n    return net + tax(net)\n", tests="assert gross(0) == 0")
    server.add(reply("def tax(net):\n    return net // 5\n"), reply("def gross(net):\n    return net\n"))
    crib.accept(crib.change("tax", examples=["gross(100) == 120"]).run)
    [conflict] = crib.change("gross", examples=["gross(100) == 100"]).conflicts
    assert "120" in conflict.report


def test_a_mistyped_test_is_withdrawn_with_no_model(crib, cli):
    crib.add(
        DOUBLE,
        tests="def test_two():\n    assert double(2) == 4\n\ndef test_slip():\n    assert double(5) == 7\n",
    )
    assert crib.get("double").evidence == "failing"
    assert cli("change", "double", "--retire", "test_slip", "--yes").status == 0
    assert (crib.get("double").id, crib.get("double").evidence) == ("double@1.0.0", "user-tested")


def test_a_dependents_outdated_test_is_named(crib, server):
    crib.add("def rate():\n    return 7\n", tests="assert rate() > 0")
    crib.add("def tax(n):\n    return n * rate()\n", tests="def test_tax():\n    assert tax(1) == 7\n")
    server.responder = lambda body: reply("def rate():\n    return 19\n")
    assert [each.test for each in crib.change("rate", "It is 19 now").conflicts] == ["test_tax"]
    assert len(server.requests) == 2 and "outdated_tests" in asked(server)


def test_of_a_weak_models_rewrite_only_the_fix_is_kept(open_crib, server):
    code = 'def mean(xs):\n    """The average."""\n    total = sum(xs)  # Exact.\n'
    code += "    count = len(xs)\n    return total // count\n"
    crib = open_crib(profile="medium")
    crib.add(
        f"{code}\n\ndef other():\n    return 1\n", tests="def test_mean():\n    assert mean([1, 2]) == 1.5\n"
    )
    rewrite = "def mean(xs: list) -> float:\n  total = sum(list(xs))\n"
    rewrite += "  count = len(xs)\n  return total / count # Fixed\n"
    server.add(f"```python\n{rewrite}\nprint(mean([1]))\n```")
    diff = crib.change("mean", dry_run=True).diff.split("\n")[2:]
    assert [line for line in diff if line.startswith(("+", "-"))] == [
        "-    return total // count",
        "+    return total / count",
    ]
    assert "other" not in asked(server)


def test_a_fix_is_held_to_tests_that_depend_on_it_through_a_table(open_crib, server):
    code = f"{DOUBLE}\n\nTABLE = [double(0)]\n"
    tests = "def test_table():\n    assert TABLE == [0]\n\ndef test_one():\n    assert double(1) == 3\n"
    crib = open_crib(attempts=1)
    crib.add(code, tests=tests)
    server.add(reply(DOUBLE.replace("* 2", "* 2 + 1")))
    assert "test_table" in crib.change("double").failures[0].reason


CART = """\
class Cart(dict):
    def price(self):
        return 20


def label(kind):
    return "l’an" if kind == "fr" else "x"
"""
CART_TESTS = """\
import unittest

import pytest
from cart import Cart, label

ROWS = [("a", "x")]


@pytest.mark.parametrize("kind, text", ROWS)
def test_label(kind, text):
    assert label(kind) == text


class TestCart(unittest.TestCase):
    def test_price(self):
        # For any size.
        self.assertEqual(Cart().price(), 20)
"""


def test_outdated_methods_and_tables_are_replaced_in_their_place(crib, server):
    Path("cart.py").write_text(CART)
    Path("test_cart.py").write_text(CART_TESTS)
    source = (
        'def price(self):\n    return 22\n\ndef label(kind):\n    return "l\'an" if kind == "fr" else "y"\n'
    )
    tests = 'ROWS = [("a", "y")]\n\ndef test_price(self):\n    self.assertEqual(Cart().price(), 22)\n'
    server.add({"outdated_tests": ["test_label"], "source_code": source, "test_code": tests})
    patch = crib.change_files("cart.py", "The price is 22, and the label y")
    added = [line for line in patch.to_json()["diff"].split("\n") if line.startswith("+")]
    changed = [line.strip("+ ") for line in added if not line.startswith("+++")]
    assert changed == [
        "return 22",
        'return "l\'an" if kind == "fr" else "y"',
        'ROWS = [("a", "y")]',
        "self.assertEqual(Cart().price(), 22)",
    ]
    assert {each.test for each in patch.conflicts} == {"test_label", "TestCart::test_price"}
    assert "label('fr')" in [example.call for each in patch.impact.comparisons for example in each.examples]


def test_a_missing_import_is_mended(crib, server):
    Path("spaces.py").write_text("def squeeze(text):\n    return re.sub(' +', ' ', text)\n")
    server.add(reply("import re\n"))
    assert (
        "+import re"
        in crib.change_files("spaces.py", examples=["squeeze('a  b') == 'a b'"]).to_json()["diff"]
    )


def test_a_row_that_failed_before_does_not_excuse_the_others(open_crib, server):
    rows = "@pytest.mark.parametrize('n, m', [(1, 2), (2, 5)])\n"
    rows += "def test_rows(n, m):\n    assert double(n) == m\n"
    Path("twice.py").write_text(DOUBLE)
    Path("test_twice.py").write_text(f"import pytest\nfrom twice import double\n\n{rows}")
    server.add(reply(DOUBLE.replace("n * 2", "0")))
    assert [each.test for each in open_crib(attempts=1).change_files("twice.py", "Faster").conflicts] == [
        "test_rows"
    ]


def test_the_pins_of_stored_code_are_a_models_tests(crib, server):
    crib.add(DOUBLE)
    server.add(reply(DOUBLE.replace("n * 2", "n + n")))
    [double] = crib.accept(crib.change("double", "Add, and do not multiply").run).components
    assert (double.evidence, {suite.author for suite in double.suites}) == ("self-tested", {"model"})


def test_a_changed_component_keeps_the_requirements_whose_tests_still_hold(crib, server):
    tests = "def test_zero():\n    assert double(0) == 0\n\ndef test_minus():\n    assert double(-1) == -2\n"
    crib.add(DOUBLE, tests=f"{tests}\ndef test_two():\n    assert double(2) == 4\n", author="model")
    rows = [Check(name, (f"test_{name}",), "passed") for name in ("zero", "minus")]
    crib._store.record_checks("double@1.0.0", [*rows, Check("quick", (), "unchecked")], [])
    server.add(reply(DOUBLE.replace("n * 2", "abs(n) * 2"), tests.replace("-2", "2")))
    crib.accept(crib.change("double", "Never negative").run)
    assert (crib.get("double").version, crib.get("double").checks) == ("2.0.0", (rows[0],))

"""A module of eleven parts with its tests, to make edits to. Both are model-written."""

CODE = '''\
"""Invoices."""

from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

BULK_UNITS = 100  # Agreed with sales.
COUPONS = {"WELCOME": Decimal("5.00")}


class InvoiceError(ValueError):
    """An invoice cannot be made."""


@dataclass(frozen=True)
class Line:
    name: str
    units: int
    price: Decimal


def round_money(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def bulk_discount(units: int) -> Decimal:
    """The share that comes off a line: 10% from 100 units."""
    # Returns are credited elsewhere.
    if units < 0:
        raise InvoiceError("negative units")
    return Decimal("0.10") if units >= BULK_UNITS else Decimal(0)


def line_total(line: Line) -> Decimal:
    return round_money(line.units * line.price * (1 - bulk_discount(line.units)))


def coupon_discount(code: str) -> Decimal:
    if code not in COUPONS:
        raise InvoiceError(f"no coupon {code}")
    return COUPONS[code]


def invoice_total(lines: list[Line], code: str = "") -> Decimal:
    total = sum(map(line_total, lines), Decimal(0))
    if code:
        total -= coupon_discount(code)
    return round_money(total)


def late_fee(total: Decimal, days: int) -> Decimal:
    return round_money(total * Decimal("0.02")) if days > 30 else Decimal(0)


def amount_due(lines: list[Line], days: int) -> Decimal:
    total = invoice_total(lines)
    return total + late_fee(total, days)
'''

TESTS = """\
from decimal import Decimal

import pytest
from invoicing import InvoiceError, Line, amount_due, bulk_discount, coupon_discount, invoice_total, late_fee


def test_bulk_discount():
    assert bulk_discount(99) == 0
    assert bulk_discount(100) == Decimal("0.10")


def test_negative_units():
    with pytest.raises(InvoiceError):
        bulk_discount(-1)


def test_coupon():
    assert coupon_discount("WELCOME") == 5


def test_total():
    assert invoice_total([Line("pen", 2, Decimal("10"))]) == 20


def test_total_with_coupon():
    assert invoice_total([Line("pen", 2, Decimal("10"))], "WELCOME") == 15


def test_late_fee():
    assert late_fee(Decimal(100), 31) == 2


def test_amount_due():
    assert amount_due([Line("pen", 10, Decimal("10"))], 31) == 102
"""

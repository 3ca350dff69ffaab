"""The pages take nothing for the user, and show what Python would."""

import html
import re

import pytest
from replies import DOUBLE, ids, reply

PRICE = """\
from decimal import Decimal

def gross(rate: Decimal) -> Decimal:
    return Decimal(100) * (1 + rate)
"""
SIGN = {"task": "Create a function for the sign", "examples": "sign(5) == 1\nsign(-3) == -1\nsign(0) == 0"}


def test_a_call_gives_what_python_gives(http, stocked):
    page = http.post("/components/slugify", data={"call": 'slugify(" ".join(["Big", "Cat"]))'})
    assert "big-cat" in page.text and "join-big" not in page.text


def test_an_argument_of_a_call_is_not_converted(http, crib):
    crib.add(PRICE, tests="from decimal import Decimal\nassert gross(Decimal('0.5')) == 150")
    assert "TypeError" in http.post("/components/gross", data={"call": "gross(0.05)"}).text
    assert "105.00" in http.post("/components/gross", data={"call": "gross(Decimal('0.05'))"}).text


@pytest.mark.parametrize(("button", "made"), [("Use third", "third"), ("Build a new one", "sign")])
def test_a_component_that_fits_the_examples_is_offered(http, crib, server, button, made):
    crib.add("def third(n):\n    return n // 3\n", tests="assert third(9) == 3")
    server.add(reply("def sign(n):\n    return (n > 0) - (n < 0)\n"))
    offer = http.post("/new", data=SIGN)
    assert not crib.runs()
    [address] = re.findall(f'formaction="([^"]+)">{button}<', offer.text)
    assert http.post(html.unescape(address), data=SIGN).status_code == 303
    assert ids(crib.resume(1)) == [f"{made}@1.0.0"]


@pytest.mark.parametrize("address", ["/runs/1/accept", "/api/v1/runs/1/accept"])
def test_what_a_servers_caller_accepts_is_not_taken_for_implement(http, crib, server, address):
    crib.add(DOUBLE, tests="assert double(2) == 4")
    server.add(reply(DOUBLE.replace("n * 2", "n + n"), "assert double(1) == 2"))
    crib.change("double", "Add in place of multiplying", dry_run=True)
    http.post(address)
    assert crib.get("double").version == "1.0.1" and "taken" not in crib.run(1).result

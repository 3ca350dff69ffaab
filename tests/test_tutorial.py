"""Follows docs/tutorial.md as a reader would, and compares what each command prints with the page."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent

# These replies are model-written, and are given in the order in which the tutorial asks for them.
PLAN = {
    "module": "prices",
    "subject": "A module for prices",
    "steps": [
        {
            "signature": "discount(units: int) -> float",
            "requirements": ["gives 0.1 from 100 units on, else 0", "Negative units raise ValueError"],
        },
        {
            "signature": "total(price: float, units: int) -> float",
            "requirements": ["gives the cost after the discount", "rounded to cents"],
            "dependencies": ["discount"],
        },
    ],
}
DISCOUNT = '''\
def discount(units: int) -> float:
    """The share that is taken off a bulk order."""
    if units < 0:
        raise ValueError("units must not be negative")
    return 0.1 if units >= 100 else 0.0
'''
TOTAL = '''\
def total(price: float, units: int) -> float:
    """The cost of an order after its discount, rounded to cents."""
    return round(price * units * (1 - discount(units)), 2)
'''
TESTS = """\
def test_1_bulk_discount():
    assert [discount(n) for n in (0, 99, 100)] == [0, 0, 0.1]

def test_2_negative_units():
    with pytest.raises(ValueError):
        discount(-1)

def test_3_cost():
    assert total(1.0, 200) == 180.0

def test_4_cents():
    assert total(0.333, 1) == 0.33
"""
EARLIER_DISCOUNT = {
    "outdated_tests": ["test_bulk_discount"],
    "source_code": DISCOUNT.replace("100", "50"),
    "test_code": "def test_bulk_discount():\n    assert [discount(n) for n in (0, 49, 50)] == [0, 0, 0.1]\n",
}
CHEAPER_PARCELS = {
    "source_code": '''\
def postage(grams: int) -> float:
    """What it costs to send a parcel."""
    if grams <= 0:
        raise ValueError("a parcel must weigh something")
    if grams <= 500:
        return 3.5
    if grams > 20000:
        raise ValueError("too heavy")
    return 6.0
''',
    "test_code": "def test_too_heavy():\n    with pytest.raises(ValueError):\n        postage(20001)\n",
}
REPLIES = [
    PLAN,
    {"source_code": f"{DISCOUNT}\n\n{TOTAL}"},
    {"test_code": TESTS},
    EARLIER_DISCOUNT,
    CHEAPER_PARCELS,
]


def list_steps(page):
    """Yields each command's words with the output that is shown, and `save NAME` with each file's text."""
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8")):
        if language == "python" and (file := re.match(r"# (\S+\.py)\n", block)):
            yield ["save", file[1]], block[file.end() :]
        for command in re.split(r"(?m)^\$ ", block)[1:] if language == "console" else ():
            line, _, shown = command.replace("\\\n", "").partition("\n")
            yield shlex.split(line, comments=True), shown


def is_shown(output, shown):
    """A line of three dots stands for any lines. Blanks at the end of a line do not count."""
    lines = [line.rstrip() for line in shown.strip().split("\n")]
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(f"{line}\n") for line in lines)
    return re.fullmatch(pattern, re.sub(r" +\n", "\n", output.strip() + "\n"))


def test_each_command_prints_what_the_tutorial_shows(cli, server, monkeypatch):
    for name in ("TOOLCRIB_EFFORT", "TOOLCRIB_ATTEMPTS", "VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    server.whole_modules = True
    server.add(*REPLIES)
    printed = {}
    for words, shown in list_steps(ROOT / "docs/tutorial.md"):
        match words:
            case ["save", name]:
                Path(name).write_text(shown)
            case ["mkdir", folder, "&&", "cd", _]:
                Path(folder).mkdir()
                monkeypatch.chdir(folder)
            case _:
                assert words[0] == "toolcrib"
                ran = cli(*words[1:])
                assert ran.status == 0, ran.out + ran.err
                assert is_shown(ran.out, shown), f"{shlex.join(words)} now prints:\n{ran.out}"
                printed.setdefault(tuple(words), []).append(ran.out)
    assert not server.remaining

    # Other pages quote the tutorial.
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for words, shown in list_steps(page):
            if outputs := printed.get(tuple(words)):
                assert any(is_shown(each, shown) for each in outputs), f"{page.name} misquotes {words}"

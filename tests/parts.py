"""Small working components, put straight into a registry for the tests of what reads and ships them."""

import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from toolcrib.registry.component import Verification
from toolcrib.registry.source.binding import draft
from toolcrib.registry.source.syntax import statements
from toolcrib.registry.suites.testfile import TestFile

PASSED = Verification(True, True, 1, "3.11.7", "landlock")
FAILED = replace(PASSED, passed=False, report="assert 1 == 2")
TOOLS = Path("tools")

POINT = """\
from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    x: float
    y: float
"""
DISTANCE = """\
import math


def distance(a: Point, b: Point) -> float:
    return math.hypot(a.x - b.x, a.y - b.y)
"""


def part(crib, source, check="True", version="1.0.0", *, tests="", author="user", names=(), **facts):
    """Stores the last definition in `source`, on the newest of what it needs, with one test of `check`."""
    store, source = crib._store, textwrap.dedent(source).strip("\n") + "\n"
    names = names or sorted(statements(source)[-1].binds)
    component = replace(draft(source, names, store.find), version=version, verification=PASSED, **facts)
    tests = textwrap.dedent(tests) or f"def test_it():\n    assert {check}\n"
    suite = TestFile.read(tests, author, subjects=names).suite(component, store.find)
    return store.put([replace(component, suites=(suite,))])[0]


def geometry(crib):
    part(crib, POINT, "Point(1, 2).y == 2", description="A point in the plane.")
    part(
        crib,
        DISTANCE,
        "distance(Point(0, 0), Point(3, 4)) == 5",
        description="The distance between two points.",
        request="how far apart two points are",
        model="coder:1b",
        author="model",
    )


def double(crib, body="n * 2", version="1.0.0", check="double(2) == 4", **facts):
    return part(crib, f"def double(n: int) -> int:\n    return {body}", check, version, **facts)


def quadruple(crib, check="quadruple(-1) == -4"):
    return part(crib, "def quadruple(n):\n    return double(double(n))", check)


def shipped(shipment):
    return sorted(component.id for component in shipment.components)


def fail(crib, ref):
    crib._store.record(crib.get(ref).id, FAILED)


def alone(code, *paths):
    """What `code` prints in an interpreter that has no toolcrib."""
    code = f"import sys; sys.path[:0] = {['.', *map(str, paths)]!r}\n{code}"
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

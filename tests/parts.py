"""Small working components, put straight into a registry for the tests of what reads and ships them."""

import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from toolcrib.engine.admission.numbering import as_member
from toolcrib.registry.component import Suite, Verification
from toolcrib.registry.snapshot import Revision, Snapshot
from toolcrib.registry.source.binding import draft
from toolcrib.registry.source.imports import Imported, add_imports
from toolcrib.registry.source.syntax import statements
from toolcrib.registry.suites.testfile import TestFile
from toolcrib.registry.units.drafts import Drafting
from toolcrib.registry.units.test_files import add_tests, list_tests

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
    component = replace(draft(source, names, store.find), **facts)
    tests = textwrap.dedent(tests) or f"def test_it():\n    assert {check}\n"
    suite = TestFile.read(tests, author, subjects=names).suite(component, store.find)
    unit, path = component.home
    files = Snapshot(unit, (unit,), requirements=component.requirements)
    needed = {pin.name: store.get(pin.id) for pin in (*suite.pins, *component.pins)}
    imports = [
        Imported(needed[pin.name].import_name, name, "" if bound == name else bound)
        for pin in component.pins
        for name, bound in zip(pin.exported, pin.bound, strict=True)
    ]
    drafting = Drafting(store, list(needed.values()))
    files = drafting.link(drafting.link(files, component.pins), suite.pins, for_tests=True)
    local = [unit, *(each.import_name for each in needed.values())]
    files = add_tests(
        files.with_text(path, add_imports(component.source_code, imports, local)), path, suite, local
    )
    [test_path] = files.test_paths
    suite = Suite(
        files.text(test_path), author, path=test_path, tests=tuple(list_tests(files.text(test_path)))
    )
    component = replace(component, version=version, suites=(suite,), unit=unit, path=path)
    component = replace(component, verification=component.verification or PASSED)
    parent = head.id if (head := store.units.head(unit)) else ""
    files = files.edit(members={component.key: as_member(component)}, parent=parent)
    return store.put([Revision(files, (component,), parent)])[0]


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

"""Adds real packages, and measures how much of each is stored and whether its own tests pass on the export.

A definition counts if it is a public top-level function or class that a test file names, or that has a
doctest. The package's own tests run twice, not confined: as they lie, and with every stored definition
replaced by the export's. So point this only at packages that you trust.

With no folder it times generated packages and a long literal table.
"""

import argparse
import ast
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from toolcrib.engine.add import layout
from toolcrib.engine.results import Result
from toolcrib.engine.sandbox import environments
from toolcrib.planner import Toolcrib
from toolcrib.registry.package.naming import module_name
from toolcrib.registry.source.syntax import Definition, statements

# A pytest plugin. Wherever one of the package's modules has a stored name, it gets the export's value.
SWAP = """
import importlib, json, os, sys, warnings

with warnings.catch_warnings(action="ignore"):
    swaps = []
    for module, name, exported in json.load(open(os.environ["SWAPS"])):
        original = vars(importlib.import_module(module))
        stored = vars(importlib.import_module(exported))
        if name in original and name in stored:
            swaps.append((module, name, original[name], stored[name]))
tops = {module.partition(".")[0] for module, *_ in swaps}
spaces = {name: vars(m) for name, m in list(sys.modules.items()) if name.partition(".")[0] in tops}
for home, name, old, new in swaps:
    for module, space in spaces.items():
        for key, value in list(space.items()):
            if value is old and (callable(old) or key == name):
                space[key] = new
"""


def modules(folder: Path) -> dict[str, Path]:
    root, files = layout.module_files(folder)
    return {layout.dotted_name(path, root): path for path in files}


def tested_definitions(folder: Path) -> Iterator[tuple[str, str]]:
    words = set()
    for path in filter(layout.is_test_file, layout.python_files(folder)):
        words.update(re.findall(r"\w+", path.read_text(encoding="utf-8")))
    for module, path in modules(folder).items():
        nodes = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, Definition)]
        for name, node in {node.name: node for node in nodes}.items():
            if not name.startswith("_") and (name in words or ">>>" in (ast.get_docstring(node) or "")):
                yield module, name


def holders(folder: Path, result: Result) -> dict[tuple[str, str], str]:
    """The key of the component that has each module's names. Joined modules may lend each other some."""
    binders: dict[str, list[tuple[str, str]]] = {}
    for component in result.components:
        for statement in statements(component.source_code):
            for name in (
                statement.binds if not isinstance(statement.node, ast.Import | ast.ImportFrom) else ()
            ):
                binders.setdefault(name, []).append((component.module, component.key))
    defined = {}
    for module, path in modules(folder).items():
        own = [
            s for s in statements(path.read_text(encoding="utf-8")) if "Import" not in type(s.node).__name__
        ]
        defined[module] = {name for statement in own for name in statement.binds}
    found = {}
    for module, names in defined.items():
        for name in names:
            same = [key for home, key in binders.get(name, []) if home == module]
            is_unique = sum(name in others for others in defined.values()) == 1
            if keys := same or [key for _, key in binders.get(name, []) if is_unique]:
                found[module, name] = keys[0]
    return found


def pytest_outcomes(folder: Path, paths: list[str], work: Path, *options: str) -> dict[str, str]:
    report = work / "report.xml"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "-oaddopts=", "-ofilterwarnings="]
    command += ["--continue-on-collection-errors", "--tb=line", f"--junitxml={report}", *options]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "SWAPS": str(work / "swaps.json")}
    subprocess.run([*command, str(folder)], cwd=folder, env=environment, capture_output=True)
    outcomes = {}
    for case in ElementTree.parse(report).iter("testcase"):
        kinds = {child.tag for child in case}
        outcome = "failed" if kinds & {"failure", "error"} else "skipped" if "skipped" in kinds else "passed"
        outcomes[f"{case.get('classname')}::{case.get('name')}"] = outcome
    return outcomes


def narrowed(folder: Path, only: list[str], work: Path) -> Path:
    """A copy with just these modules, and the test files that are named after them."""
    copy = Path(shutil.copytree(folder, work / folder.name))
    for path in modules(copy).values():
        if path.stem not in (*only, "__init__"):
            path.unlink()
    for path in filter(layout.is_test_file, layout.python_files(copy)):
        if not any(name in path.stem for name in only):
            path.unlink()
    return copy


def measure(folder: Path, requirements: list[str], work: Path, *, verbose: bool) -> dict[str, object]:
    with Toolcrib(work / "registry.db") as crib:
        began = time.monotonic()
        result = crib.add(folder, requirements=requirements)
        first = time.monotonic() - began
        crib.add(folder, requirements=requirements)
        again = time.monotonic() - began - first
        crib.export(to=work / "exported")
    held, tested = holders(folder, result), list(tested_definitions(folder))
    swaps = [[module, name, f"exported.{module_name(key)}"] for (module, name), key in held.items()]
    (work / "swaps.json").write_text(json.dumps(swaps))
    (work / "swap.py").write_text(SWAP)
    libraries = str(environments.ensure(requirements, lambda event: None) or work)
    paths = [str(layout.module_files(folder)[0]), str(work), libraries]
    before, after = pytest_outcomes(folder, paths, work), pytest_outcomes(folder, paths, work, "-pswap")
    passed = [test for test, outcome in before.items() if outcome == "passed"]
    now = Counter(after.get(test, "missing") for test in passed)
    shipped = Counter(pytest_outcomes(work / "exported", [libraries], work).values())
    if verbose:
        for failure in (*result.failures, *result.skipped):
            print(f"  {failure.name}: {failure.reason[:400]}", file=sys.stderr)
        print("  not stored:", [each for each in tested if each not in held], file=sys.stderr)
        print("  no longer pass:", [t for t in passed if after.get(t) != "passed"][:40], file=sys.stderr)
    return {
        "stored": f"{sum(each in held for each in tested)} of {len(tested)}",
        "components": len(result.components),
        "passed before": len(passed),
        "now fail": now["failed"],
        "now skipped or missing": now["skipped"] + now["missing"],
        "export's tests fail": f"{shipped['failed']} of {shipped.total()}",
        "add, s": round(first),
        "again, s": round(again),
    }


def generate(folder: Path, count: int) -> None:
    """Modules of five functions. Each function calls one of the first module's."""
    for name in ("made", "tests"):
        (folder / name).mkdir(parents=True)
    (folder / "made/__init__.py").touch()
    for module in range(count // 5):
        code = "from .m0 import f0\n" if module else ""
        tests = f"from made import m{module}\n"
        for n in range(5 * module, 5 * module + 5):
            code += f"def f{n}(x):\n    return {f'f0(x) + {n}' if n else 'x'}\n"
            tests += f"def test_f{n}():\n    assert m{module}.f{n}(1) == {n + 1}\n"
        (folder / f"made/m{module}.py").write_text(code)
        (folder / f"tests/test_m{module}.py").write_text(tests)


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(label: str, database: Path, source: Path | str, tests: str | None = None) -> None:
    began, cpu = time.monotonic(), cpu_seconds()
    with Toolcrib(database) as crib:
        result = crib.add(source, tests=tests, update=True)
    outcomes = dict(Counter(component.outcome for component in result.components))
    print(f"{label}: {time.monotonic() - began:.1f} s, {cpu_seconds() - cpu:.1f} s of CPU, {outcomes}")


def scale(work: Path, smallest: int, items: int) -> None:
    for count in (smallest, 10 * smallest):
        folder = work / str(count)
        generate(folder, count)
        timed(f"{count} definitions", folder / "registry.db", folder)
        edited = folder / "made/m1.py"
        edited.write_text(edited.read_text().replace("f0(x) + 5\n", "5 + f0(x)\n"))
        timed("  again, one edited", folder / "registry.db", folder)
    table = f"TABLE = {list(range(items))}\n"
    timed(f"a table of {items:,} items", work / "table.db", table, "assert TABLE[5] == 5")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a project with its tests, as an sdist unpacks")
    parser.add_argument("--only", nargs="+", default=[], metavar="MODULE", help="just these modules")
    parser.add_argument("--with", dest="requirements", action="append", default=[], metavar="REQUIREMENT")
    parser.add_argument("--verbose", action="store_true", help="say what was left out, and what fails")
    parser.add_argument("--definitions", type=int, default=20, help="in the smaller generated package")
    parser.add_argument("--items", type=int, default=100_000, help="in the literal table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        if options.folder is None:
            scale(work, options.definitions, options.items)
            return
        folder = options.folder.resolve()
        folder = narrowed(folder, options.only, work) if options.only else folder
        print(folder.name, json.dumps(measure(folder, options.requirements, work, verbose=options.verbose)))


if __name__ == "__main__":
    main()

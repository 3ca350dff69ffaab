"""Measures `add` against plain pytest, on real packages and on generated ones.

With --data, each folder there is a project as its sdist unpacks. Its tests run as they lie and again on its
export, and neither run is confined. So point this only at packages that you trust.
Without --data, it measures an update of a long module, and ten times the definitions.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from toolcrib.engine.add.layout import list_modules
from toolcrib.engine.sandbox import environments


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def compare(self, plain: "Cost", start_up: "Cost") -> str:
        wall, cpu = (self.wall - start_up.wall) / plain.wall, (self.cpu - start_up.cpu) / plain.cpu
        whole = f"{self.cpu:.1f} s of CPU against {plain.cpu:.1f} s, {self.cpu / plain.cpu:.1f}x"
        return f"{whole}; less start-up, {cpu:.1f}x the CPU and {wall:.1f}x the wall time"


def run(folder: Path, *arguments: str | Path, **variables: str) -> Cost:
    """Runs a module of Python's. Failing tests are a result; any other error ends the benchmark."""
    began, command = time.monotonic(), [sys.executable, "-B", "-m", *arguments]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | variables, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run_toolcrib(folder: Path, *arguments: str | Path) -> Cost:
    return run(folder, "toolcrib.cli", *arguments, "--db", "registry.db")


def run_pytest(folder: Path, *arguments: str, path: str = ".") -> tuple[Cost, Counter[str]]:
    """Gives the names of the tests that pass too. They leave out folders, which an export may move."""
    with tempfile.NamedTemporaryFile() as report:
        options = ["-q", "-pno:cacheprovider", "-oaddopts=", "--tb=no", "--continue-on-collection-errors"]
        options += [f"--junitxml={report.name}", *arguments]
        cost = run(folder, "pytest", *options, PYTHONPATH=path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        cases = [case.attrib for case in ElementTree.parse(report.name).iter("testcase") if not len(case)]
    return cost, Counter(f"{case['classname'].rpartition('.')[2]}::{case['name']}" for case in cases)


def measure_project(project: Path, requirements: list[str], work: Path, start_up: Cost) -> None:
    work.mkdir()
    environments.vouch(requirements)
    libraries = environments.ensure(requirements, lambda event: None) or work
    root, modules = list_modules(project)
    tops = Counter(path.relative_to(root).parts[0].removesuffix(".py") for path in modules)
    top = max(tops, key=tops.__getitem__)
    plain, before = run_pytest(project, "--ignore=docs", path=f"{root}{os.pathsep}{libraries}")
    added = run_toolcrib(work, "add", project, *(f"--with={each}" for each in requirements))
    # A project with several top-level packages keeps their names only in a flat export.
    run_toolcrib(
        work, "export", f"{top}.*", "--to", *(["out", "--flat"] if len(tops) > 1 else [f"out/{top}"])
    )
    after = run_pytest(work / "out", path=f".{os.pathsep}{libraries}")[1] if (work / "out").exists() else None
    lost = list((before - (after or Counter())).elements())
    print(
        f"{project.name}: {len(lost)} of {before.total()} tests lost", *lost[:5] if after else ["(no export)"]
    )
    print(f"  add: {added.compare(plain, start_up)}", flush=True)


def generate(folder: Path, modules: int, functions: int) -> Path:
    """A package whose functions have ten lines and one test each, and all call the first one."""
    for name in ("made", "tests"):
        (folder / name).mkdir(parents=True)
    (folder / "made/__init__.py").write_text("def first(x):\n    return x\n")
    for module in range(modules):
        code, tests = "from . import first\n", f"from made import m{module}\n"
        for n in range(functions * module, functions * (module + 1)):
            code += f'\n\ndef f{n}(x):\n    """Adds {n}."""\n    total = first(x)\n    if total < 0:\n'
            code += f"        raise ValueError(x)\n    for step in (0, {n}):\n        total += step\n"
            code += "    return total\n"
            tests += f"\n\ndef test_f{n}():\n    assert m{module}.f{n}(1) == {n + 1}\n"
        (folder / f"made/m{module}.py").write_text(code)
        (folder / f"tests/test_m{module}.py").write_text(tests)
    return folder


def measure_update(folder: Path, start_up: Cost) -> None:
    run_toolcrib(generate(folder, 1, 500), "add", ".")
    module = folder / "made/m0.py"
    module.write_text(module.read_text().replace("(0, 250)", "(250, 0)"))
    plain, _ = run_pytest(folder, "tests/test_m0.py::test_f250")
    updated = run_toolcrib(folder, "add", ".", "--update")
    print(f"an update of one function in 5,000 lines: {updated.compare(plain, start_up)}", flush=True)


def measure_growth(work: Path, start_up: Cost) -> None:
    small, large = (run_toolcrib(generate(work / str(size), size, 20), "add", ".") for size in (10, 100))
    cpu = (large.cpu - start_up.cpu) / (small.cpu - start_up.cpu)
    print(
        f"2,000 definitions against 200: {large.cpu / small.cpu:.1f}x the CPU ({cpu:.1f}x less start-up), "
        f"{large.wall / small.wall:.1f}x the wall time, {large.megabytes / small.megabytes:.1f}x the memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of projects, each with its tests")
    parser.add_argument("--only", nargs="+", default=[""], metavar="PROJECT", help="the start of their names")
    parser.add_argument("--with", dest="needs", action="append", default=[], metavar="PROJECT=REQUIREMENT")
    options = parser.parse_args()
    needs = [each.partition("=") for each in options.needs]
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        start_up = run_toolcrib(generate(work / "start-up", 1, 15), "add", ".")
        print(f"start-up, as `add` of 16 small functions: {start_up.cpu:.1f} s of CPU, {start_up.wall:.1f} s")
        if options.data is None:
            measure_update(work / "update", start_up)
            measure_growth(work, start_up)
            return
        for project in sorted(filter(Path.is_dir, options.data.resolve().iterdir())):
            if project.name.startswith(tuple(options.only)):
                requirements = [wanted for name, _, wanted in needs if project.name.startswith(name)]
                measure_project(project, requirements, work / project.name, start_up)


if __name__ == "__main__":
    main()

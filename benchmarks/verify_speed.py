"""Compares the verifier with a cold `python -m pytest`, side by side, in wall and CPU time.

The cold runs are not confined, so they run only the binary search below. MBPP's solutions run only in the
sandbox, and their verdicts are compared with that same cold run, which is nearly all start-up.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tasks import read_tasks, rows

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.component import Component, Suite
from toolcrib.registry.naming import module_name

SEARCH = """
def find(items, target):
    low, high = 0, len(items) - 1
    while low <= high:
        middle = (low + high) // 2
        if items[middle] == target:
            return middle
        if items[middle] < target:
            low = middle + 1
        else:
            high = middle - 1
    return -1
"""
CASES = {0: -1, 1: 0, 3: 1, 4: -1, 5: 2, 7: 3, 9: 4, 10: -1}


def component(name: str, source: str, asserts: list[str], imports: list[str]) -> Component:
    tests = [f"def test_{n}():\n{textwrap.indent(body, '    ')}" for n, body in enumerate(asserts)]
    suite = Suite("\n".join([*imports, f"from {module_name(name)} import {name}", *tests]) + "\n", "model")
    return Component(name, "function", "", "", source, (name,), suites=(suite,), model="benchmark")


def mbpp(folder: Path) -> Iterator[Component]:
    """The reference solutions, each with its asserts as a model's tests."""
    path = folder / "mbpp-sanitized-train.jsonl.gz"
    for row, task in zip(rows(path), read_tasks(path), strict=True):
        imports = [line for line in task.hidden.split("\n") if line.startswith("import ")]
        yield component(task.name, row["code"], row["test_list"], imports)


def cpu_seconds() -> float:
    """Of this process and all below it. Live fork servers are read from /proc, so this needs Linux."""

    def below(pid: int | str) -> float:
        total = 0.0
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                ticks = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:15]
                total += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + below(child)
        return total

    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + ended.ru_utime + ended.ru_stime + below(os.getpid())


class Timings:
    def __init__(self) -> None:
        self.samples: dict[str, list[tuple[float, float]]] = {}

    def take(self, label: str, work: Callable[[], bool], repeats: int = 1) -> None:
        """Keeps the sample if the work passed. Repeats make up for the coarse ticks of /proc."""
        cpu, wall = cpu_seconds(), time.perf_counter()
        if all(work() for _ in range(repeats)):
            sample = (time.perf_counter() - wall) / repeats, (cpu_seconds() - cpu) / repeats
            self.samples.setdefault(label, []).append(sample)

    def median(self, label: str) -> tuple[float, float]:
        wall, cpu = map(statistics.median, zip(*self.samples[label], strict=True))
        return wall, cpu


def cold(folder: Path, *, plugins: bool) -> bool:
    # With no cached bytecode the cold run would look several times slower than it is.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    variables |= {} if plugins else {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "package"]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True).returncode == 0


def measure(verifier: Verifier, folder: Path, solutions: list[Component], rounds: int) -> Timings:
    asserts = [f"assert find([1, 3, 5, 7, 9], {target}) == {place}" for target, place in CASES.items()]
    search = component("find", SEARCH, asserts, [])
    (folder / "package").mkdir()
    (folder / "package" / search.home[1]).write_text(SEARCH)
    (folder / "package" / "test_find.py").write_text(search.test_code)

    def tests() -> bool:
        return verifier.run([search], [search]).passed

    def verdict(subject: Component, whole: bool) -> bool:
        return verifier.check([subject], subject, measure=whole).passed

    timings = Timings()
    cold(folder, plugins=True)
    timings.take("first run, starting the server", tests)
    for turn in range(rounds):
        timings.take("cold pytest", partial(cold, folder, plugins=True))
        timings.take("cold pytest, no plugins", partial(cold, folder, plugins=False))
        timings.take("confined run", tests, repeats=5)
        timings.take("run and gates", partial(verdict, search, False), repeats=3)
        for solution in solutions[turn::rounds]:
            timings.take("whole verdict, median MBPP", partial(verdict, solution, True))
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds mbpp-sanitized-train.jsonl.gz")
    parser.add_argument("--every", type=int, default=1, help="take every Nth MBPP solution")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    solutions = list(mbpp(options.data))[:: options.every] if options.data else []
    with Verifier(Settings()) as verifier, tempfile.TemporaryDirectory() as folder:
        timings = measure(verifier, Path(folder), solutions, options.rounds)
        print(f"Python {sys.version.split()[0]}, {verifier.sandbox_name()}, load {os.getloadavg()[0]:.1f}")
    print("Medians. Targets: a confined run at most 0.2 cold runs, a whole verdict under 1.\n")
    print(f"{'':32}{'n':>4}{'wall ms':>9}{'CPU ms':>8}   cold runs (wall, CPU)   with no plugins")
    for label, samples in timings.samples.items():
        wall, cpu = timings.median(label)
        bases = (timings.median("cold pytest"), timings.median("cold pytest, no plugins"))
        ratios = "".join(f"{wall / base[0]:12.2f}{cpu / base[1]:6.2f}   " for base in bases)
        print(f"{label:32}{len(samples):4}{wall * 1000:9.0f}{cpu * 1000:8.0f}{ratios}".rstrip())


if __name__ == "__main__":
    main()

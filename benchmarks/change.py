"""What a change costs whose dependents need only re-pinning, beside `verify` on them, as ratios from one run.

    python benchmarks/change.py [--dependents 100]

A stand-in serves the one reply. CPU time includes the sandbox's processes, which are counted when they end,
so each job opens and closes the registry for itself.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from loopback import serve
from stand_in import StandIn

from toolcrib.planner import Toolcrib

MODEL = "stand-in"
HELPER = 'def parse_amount(text: str) -> float:\n    return float(text.replace(",", "."))\n'
FIXED = 'def parse_amount(text: str) -> float:\n    return float(text.replace(",", ""))\n'


def fill(crib: Toolcrib, count: int) -> list[str]:
    """Stores the helper and its dependents, and gives the names of those."""
    names, functions, tests = [], [], []
    for number in range(1, count + 1):
        name = f"with_fee_{number}"
        names.append(name)
        functions.append(f"def {name}(text: str) -> float:\n    return parse_amount(text) + {number}\n")
        tests.append(f"def test_{name}():\n    assert {name}('1.5') == {number + 1.5}\n")
    helper = crib.add(HELPER, tests="assert parse_amount('-23.50') == -23.5")
    dependents = crib.add("\n".join(functions), tests="\n".join(tests))
    if failures := helper.failures + dependents.failures:
        raise SystemExit(f"The registry was not filled: {failures[0].reason}")
    return names


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(open_crib: Callable[[], Toolcrib], job: Callable[[Toolcrib], int]) -> tuple[int, float, float]:
    """How many components the job gave, and its seconds of CPU and of the clock."""
    cpu, wall = cpu_seconds(), time.perf_counter()
    with open_crib() as crib:
        count = job(crib)
    return count, cpu_seconds() - cpu, time.perf_counter() - wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dependents", type=int, default=100)
    count = parser.parse_args().dependents
    model = StandIn(MODEL, [FIXED], "")
    with tempfile.TemporaryDirectory() as folder, serve(model.answer) as host:

        def open_crib() -> Toolcrib:
            # With no second opinion on the helper, any reply after the first is for a dependent.
            return Toolcrib(
                Path(folder, "registry.db"), provider="ollama", host=host, model=MODEL, effort="low"
            )

        def verify(crib: Toolcrib) -> int:
            return sum(component.evidence != "failing" for component in crib.verify(*names))

        def change(crib: Toolcrib) -> int:
            proposal = crib.change("parse_amount", examples=["parse_amount('1,234') == 1234"])
            return len(crib.accept(proposal.run).components)

        with open_crib() as crib:
            names = fill(crib, count)
            verify(crib)  # Only the first `verify` tries mutants.
        verified, verify_cpu, verify_wall = timed(open_crib, verify)
        changed, change_cpu, change_wall = timed(open_crib, change)
    if (verified, changed) != (count, count + 1):
        raise SystemExit(f"Of {count} dependents, {verified} were verified and {changed} versions stored.")
    print("| job | components | model replies | CPU seconds | seconds |\n| --- | --- | --- | --- | --- |")
    print(f"| verify | {verified} | 0 | {verify_cpu:.1f} | {verify_wall:.1f} |")
    print(f"| change | {changed} | {model.replies} | {change_cpu:.1f} | {change_wall:.1f} |")
    print(f"| change / verify | | | {change_cpu / verify_cpu:.2f} | {change_wall / verify_wall:.2f} |")


if __name__ == "__main__":
    main()

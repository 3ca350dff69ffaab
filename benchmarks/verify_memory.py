"""Peak memory of `toolcrib verify` on a small registry and on a large one, as a ratio.

    python benchmarks/verify_memory.py [--sizes 100 1000]

Memory is the proportional set size of the command, its fork servers and their children, added up, so that
a shared page counts once. It is sampled from /proc, which needs Linux.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filling import put_unchecked
from verify_speed import component

from toolcrib.registry.component import Component, Pin, Verification
from toolcrib.registry.store.store import Store

SAMPLE_SECONDS = 0.1
CHAIN = 4
# As on any stored version whose tests have not changed, `verify` keeps these figures and runs no mutants.
MEASURED = Verification(True, False, 2, "", "benchmark", coverage=1.0, mutants=3, mutants_killed=3)


def adders(size: int) -> Iterator[Component]:
    """Chains of a few components, so that closures are alike at every size."""
    for n in range(size):
        name, below = f"add_{n}", f"add_{n - 1}"
        pins = (Pin(below, "1.0.0", (below,)),) if n % CHAIN else ()
        source = f"def {name}(x):\n    return {f'{below}(x) + 1' if pins else f'x + {n}'}\n"
        made = component(name, source, [f"assert {name}({x}) == {x + n}" for x in (0, 5)], [])
        yield replace(made, version="1.0.0", pins=pins, verification=MEASURED)


def kilobytes(pid: int | str) -> int:
    """Of a process and all below it. One that ends meanwhile counts as nothing."""
    total = 0
    with suppress(OSError):
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        total += int(own[1]) if own else 0
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(kilobytes, listing.read_text().split()))
    return total


def peak_megabytes(size: int, folder: Path) -> float:
    with Store(str(folder / f"{size}.db")) as store:
        put_unchecked(store, list(adders(size)))
    command = [sys.executable, "-m", "toolcrib.cli", "verify", "--db", store.location]
    peak, started = 0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(command, stdout=output, stderr=output) as process:
            while process.poll() is None:
                peak = max(peak, kilobytes(process.pid))
                time.sleep(SAMPLE_SECONDS)
        output.seek(0)
        if f"{size:,} passed, 0 failed" not in (said := output.read()):
            sys.exit(f"verify did not pass all {size:,}:\n{said[-2000:]}")
    print(f"| {size:,} | {peak / 1024:.0f} | {time.perf_counter() - started:.0f} |", flush=True)
    return peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100, 1000])
    sizes = parser.parse_args().sizes
    print("| components | peak MB | seconds |\n" + "| --- " * 3 + "|")
    with tempfile.TemporaryDirectory() as folder:
        small, large = (peak_megabytes(size, Path(folder)) for size in sizes)
    print(f"\nPeak memory at {sizes[1]:,} is {large / small:.2f} times that at {sizes[0]:,}.")


if __name__ == "__main__":
    main()

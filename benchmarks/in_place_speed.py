"""toolcrib's own time for a one-line fix in a real package, beside one run of that package's tests.

    python benchmarks/in_place_speed.py --data inflection-0.6.1 inflection/__init__.py dasherize "'-'" "'+'"

A copy of the package gets the fault, by replacing the last OLD in a function with NEW. A stand-in then
serves the right function. The figures are medians, and CPU time includes the sandbox's processes.
"""

import argparse
import ast
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from loopback import serve
from stand_in import StandIn


def measure(folder: Path, variables: dict[str, str], *arguments: str) -> tuple[float, float]:
    """The seconds of CPU and of the clock that a module takes, which must succeed."""
    cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu, time.perf_counter() - wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="an unpacked source distribution")
    parser.add_argument("--rounds", type=int, default=3)
    for name in ("file", "function", "old", "new"):
        parser.add_argument(name)
    options = parser.parse_args()
    text = (options.data / options.file).read_text()
    node = next(node for node in ast.parse(text).body if getattr(node, "name", "") == options.function)
    right = ast.get_source_segment(text, node) or ""
    faulty = text.replace(right, options.new.join(right.rsplit(options.old, 1)))
    times: dict[str, list[tuple[float, float]]] = {"pytest": [], "toolcrib change": []}
    with tempfile.TemporaryDirectory() as scratch, serve(StandIn("stand-in", [right], "").answer) as host:
        folder = Path(shutil.copytree(options.data, Path(scratch, "project")))
        variables = {"OLLAMA_HOST": host, "TOOLCRIB_MODEL": "stand-in", "TOOLCRIB_HOME": scratch}
        variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "VIRTUAL_ENV": ""}
        for _ in range(options.rounds):
            (folder / options.file).write_text(faulty)
            times["toolcrib change"].append(
                measure(folder, variables, "toolcrib.cli", "change", options.file, "-y")
            )
            if (folder / options.file).read_text() != text:
                raise SystemExit("The file is not as it was released.")
            times["pytest"].append(measure(folder, variables, "pytest", "-q"))
    medians = {job: list(map(statistics.median, zip(*each, strict=True))) for job, each in times.items()}
    medians["ratio"] = [ours / plain for plain, ours in zip(*medians.values(), strict=True)]
    print("| job | CPU seconds | seconds |\n| --- | --- | --- |")
    for job, (cpu, wall) in medians.items():
        print(f"| {job} | {cpu:.2f} | {wall:.2f} |")


if __name__ == "__main__":
    main()

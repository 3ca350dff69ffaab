"""Seeds one-line faults in real packages, and sees whether the first prompt of `change` shows them.

    python benchmarks/faults.py PROJECT... [--faults 10] [--half tune]

A fault swaps one operator or alters one number, at random. It counts if it fails a test that passed. `change`
is told nothing but the project and those tests, and no model is called.
"""

import argparse
import ast
import random
import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.project.reading import read_project
from toolcrib.engine.verifier import Verifier
from toolcrib.planner.change.bench import Bench
from toolcrib.planner.change.goal import Goal
from toolcrib.planner.change.prompt import ChangePrompt
from toolcrib.registry.snapshot import Snapshot
from toolcrib.registry.source import syntax
from toolcrib.registry.units.program import Program

SWAPS = {
    **{
        ast.Eq: ast.NotEq,
        ast.NotEq: ast.Eq,
        ast.Lt: ast.LtE,
        ast.LtE: ast.Lt,
        ast.Gt: ast.GtE,
        ast.GtE: ast.Gt,
    },
    **{ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In},
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.And: ast.Or, ast.Or: ast.And},
}


def list_faults(snapshot: Snapshot) -> Iterator[tuple[str, ast.expr, str]]:
    """The path, the expression, and what to put in its place."""
    for path in (path for path in snapshot.code_paths if path not in snapshot.test_paths):
        for node in ast.walk(ast.parse(snapshot.text(path))):
            if not isinstance(node, ast.expr) or node.lineno != node.end_lineno:
                continue
            operator = type(getattr(node, "op", None) or getattr(node, "ops", [None])[0])
            if isinstance(node, ast.Constant) and type(node.value) is int:
                yield path, node, str(node.value + 1)
            elif operator in SWAPS:
                swapped = (
                    {"ops": [SWAPS[operator](), *node.ops[1:]]}
                    if isinstance(node, ast.Compare)
                    else {"op": SWAPS[operator]()}
                )
                yield path, node, f"({ast.unparse(type(node)(**vars(node) | swapped))})"


def measure(
    verifier: Verifier, snapshot: Snapshot, count: int, half: int
) -> Iterator[tuple[bool, bool, int]]:
    """For each fault: whether a capable and a weak model are shown it, and the former's prompt in bytes."""
    unit, faults = snapshot.unit, list(list_faults(snapshot))
    random.Random(0).shuffle(faults)
    sound = verifier.run_unit(Program({unit: snapshot}), unit, trace=True)
    passing = tuple({case.id for case in sound.cases} - {case.id for case in sound.cases if not case.passed})
    for path, node, text in faults[half::2]:
        faulty = snapshot.with_text(path, syntax.replace(snapshot.text(path), [(node, text)]))
        bench = Bench(verifier, Goal(Program({unit: faulty}), (unit,), wanted=passing))
        if bench.failing:
            prompts = [ChangePrompt(bench, terse=terse, style="", context=32768) for terse in (False, True)]
            shown = [any(x.path == path and node.lineno in x.rows for x in each.shown) for each in prompts]
            size = sum(len(text.encode()) for _, text in prompts[0].open())
            print(f"  {path}:{node.lineno} {text[:40]}: shown {shown}, {size} bytes", flush=True)
            yield shown[0], shown[1], size
            if not (count := count - 1):
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path, nargs="+", help="packages' folders, as their sdists unpack")
    parser.add_argument("--faults", type=int, default=10, help="in each project, over both halves")
    parser.add_argument("--half", nargs="+", default=["tune", "held"], choices=["tune", "held"])
    options, found = parser.parse_args(), []
    with Verifier(replace(Settings(), test_timeout=2)) as verifier:
        for project in options.projects:
            snapshot = read_project(project).snapshot
            for half in options.half:
                found += measure(verifier, snapshot, options.faults // 2, half == "held")
    capable, weak, sizes = zip(*found, strict=True)
    print(f"{len(found)} faults: {sum(capable)} shown, {sum(weak)} in the short prompt for a weak model")
    print(f"prompt: median {statistics.median(sizes):.0f} bytes, largest {max(sizes)}")


if __name__ == "__main__":
    main()

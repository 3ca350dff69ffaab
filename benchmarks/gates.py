"""Whether the gates refuse good work or accept bad work.

    python benchmarks/gates.py --data FOLDER

Each solution is checked in the sandbox, with its task's own tests counted as a model's.
"""

import argparse
import ast
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tasks import rows
from verify_speed import component, mbpp

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.verifier import Verdict, Verifier
from toolcrib.registry.component import Component
from toolcrib.registry.naming import module_name

TARGET = 0.98


def humaneval(folder: Path, solution: str) -> Iterator[Component]:
    """`solution` is the field that holds the function's body."""
    for row in rows(folder / "humanevalpack-even.jsonl.gz"):
        name = row["entry_point"]
        # Some tests call a helper from the prompt. It is not the subject, so the gates leave it whole.
        defined = [node.name for node in ast.parse(row["prompt"]).body if isinstance(node, ast.FunctionDef)]
        imports = [f"from {module_name(name)} import {other}" for other in defined if other != name]
        yield component(name, row["prompt"] + row[solution], [row["test"]], imports)


def passes_its_tests(verdict: Verdict) -> bool:
    return bool(verdict.cases) and all(case.passed for case in verdict.cases)


def tally(verifier: Verifier, label: str, solutions: Iterable[Component], *, good: bool) -> tuple[int, int]:
    """How many pass their own tests, and how many are accepted. Each surprise is named on standard error."""
    total = passing = accepted = 0
    jobs = (([each], each) for each in solutions)
    for subject, verdict in verifier.check_each(jobs, measure=lambda each: False):
        total += 1
        passing += passes_its_tests(verdict)
        accepted += verdict.passed
        if verdict.passed != good:
            what = "accepted" if verdict.passed else "refused" if passes_its_tests(verdict) else "fails"
            print(f"{subject.name} {what}: {' '.join(verdict.report.split())[:200]}", file=sys.stderr)
    print(f"| {label} | {total} | {passing} | {accepted} |", flush=True)
    return passing, accepted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--data", type=Path, required=True, help="the folder with mbpp-sanitized-train and humanevalpack-even"
    )
    parser.add_argument("--every", type=int, default=1, help="take every Nth solution")
    options = parser.parse_args()
    data = options.data

    def sample(solutions: Iterable[Component]) -> list[Component]:
        return list(solutions)[:: options.every]

    with Verifier(Settings()) as verifier:
        print(f"Python {sys.version.split()[0]}, {verifier.sandbox_name()}\n")
        print("| solutions | all | pass their tests | accepted |\n" + "| --- " * 4 + "|")
        references = [
            tally(verifier, "MBPP, reference", sample(mbpp(data)), good=True),
            tally(verifier, "HumanEval, reference", sample(humaneval(data, "canonical_solution")), good=True),
        ]
        _, wrongly = tally(
            verifier, "HumanEval, buggy", sample(humaneval(data, "buggy_solution")), good=False
        )
    passing, accepted = map(sum, zip(*references, strict=True))
    share = accepted / passing
    print(f"\nAccepted: {accepted} of {passing} references that pass, {share:.1%} (target {TARGET:.0%}).")
    print(f"Accepted: {wrongly} buggy solutions (target 0).")
    sys.exit(share < TARGET or wrongly > 0)


if __name__ == "__main__":
    main()

"""Replays a model's recorded solutions and asserts through the product's acceptance, with no model running.

What each solution does is measured in the sandbox once and cached, so a change to the judge takes a second.
"""

import argparse
import ast
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from cached import CACHE
from tasks import passes, rows

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.generate import vote
from toolcrib.engine.generate.candidates import Candidates
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.source.binding import draft
from toolcrib.registry.suites.testfile import TestFile

SOLUTIONS, ASSERTS = 10, 20


def asserts(samples: list[str], name: str) -> list[str]:
    """The distinct asserts that parse and call the function, in order."""
    found = []
    for piece in (piece for sample in samples for piece in f"assert {sample}".split("assert ")):
        try:
            found += [ast.unparse(ast.parse(f"assert {piece.strip()}").body[0])] if name in piece else []
        except (SyntaxError, ValueError):
            continue
    return list(dict.fromkeys(found))


def measure(verifier: Verifier, batch: int, task: dict[str, Any]) -> dict[str, Any]:
    name = task["entry_point"]
    lines = asserts(task["test_samples"], name)[batch * ASSERTS :][:ASSERTS]
    code = "\n".join(f"def test_{n}():\n    {line}\n" for n, line in enumerate(lines))
    tests = TestFile.read(code, "model", subjects=[name]) if lines else None
    tests = tests and tests.only([test for test, needs in tests.tests.items() if needs == {name}])
    pool = Candidates(verifier, lambda each: [each], lambda name: None, ())
    for body in task["solutions"][batch * SOLUTIONS :][:SOLUTIONS]:
        try:
            pool.add(draft(task["prompt"] + body, [name], lambda name: None), tests)
        except (SyntaxError, ValueError):
            continue
    candidates, hidden = pool.passers(), f"{task['test']}\ncheck({name})"
    return {
        "claims": pool.model_tests,
        "conduct": [[c.shape, sorted(c.passes), c.answers] for c in pool.behaviours(candidates)],
        "right": [passes(verifier, [c.draft], name, hidden)[0] for c in candidates],
    }


def outcomes(record: dict[str, Any]) -> dict[str, str]:
    conduct = [
        vote.Behaviour(shape, frozenset(map(tuple, passed)), tuple(answers))
        for shape, passed, answers in record["conduct"]
    ]
    right = record["right"]
    chosen = {
        "the first solution": 0 if right else None,
        "the product's judge": vote.by_own_tests(conduct, [tuple(claim) for claim in record["claims"]]),
        "a perfect judge": right.index(True) if any(right) else None,
    }
    return {key: "refused" if at is None else "right" if right[at] else "wrong" for key, at in chosen.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the data sets")
    parser.add_argument("--batch", type=int, default=0, help="1 takes the next 10 solutions and 20 asserts")
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    path = options.cache / f"replay-{options.batch}.measured"
    if not path.exists():
        with Verifier(Settings(test_timeout=3)) as verifier, ThreadPoolExecutor(2) as threads:
            tasks = rows(options.data / "codet-codegen16b-even.jsonl.gz")
            records = list(threads.map(partial(measure, verifier, options.batch), tasks))
        options.cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(records))
    found = [outcomes(record) for record in json.loads(path.read_text())]
    print("| policy | right | wrong | refused |\n| --- | --- | --- | --- |")
    for policy in found[0]:
        counts = Counter(each[policy] for each in found)
        print(f"| {policy} | {counts['right']} | {counts['wrong']} | {counts['refused']} |")


if __name__ == "__main__":
    main()

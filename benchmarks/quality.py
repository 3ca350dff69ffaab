"""How much right code, and how much wrong code, each way of asking a model ends up accepting."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import arms
from cached import CACHE, CachedCrib, CachedModel
from tasks import Task, bare, passes, read_tasks

from toolcrib.engine.config.settings import load_settings
from toolcrib.engine.models import Model, connect
from toolcrib.engine.verifier import Verifier
from toolcrib.planner import InputError
from toolcrib.registry.component import Component

SETS = {
    "humaneval": ("humanevalpack-even.jsonl.gz", "::3"),
    "mbpp": ("mbpp-sanitized-train.jsonl.gz", "1:168:6"),
}
ARMS = ("plain", "obvious", "draws", "product", "product-high")


@dataclass(frozen=True)
class Trial:
    model: Model
    verifier: Verifier
    cache: Path
    budget: int
    examples: bool

    def run(self, arm: str, task: Task) -> dict[str, Any]:
        model = CachedModel(self.model, self.cache)
        if arm.startswith("product"):
            closure = self._product(task, model, arm.partition("-")[2] or "normal")
        else:
            code = getattr(arms, arm)(task, model, self.verifier, self.budget)
            closure = bare(task.name, code) if code else []
        right = closure and passes(self.verifier, closure, task.name, task.hidden)[0]
        outcome = "right" if right else "wrong" if closure else "refused"
        row = {"arm": arm, "task": task.id, "outcome": outcome, "replies": len(model.replies), **model.cost}
        print(json.dumps(row), file=sys.stderr, flush=True)
        return row

    def _product(self, task: Task, model: CachedModel, effort: str) -> list[Component]:
        with (
            tempfile.TemporaryDirectory() as folder,
            CachedCrib(Path(folder, "registry.db"), model, effort=effort, token_budget=self.budget) as crib,
        ):
            try:
                result = crib.build(task.text, tests=(self.examples and task.examples) or None)
            except InputError as error:
                print(f"{task.id}: {error.message}", file=sys.stderr)
                return []
            made = [component for component in result.components if task.name in component.names]
            return crib.closure((made or result.components)[-1].id) if result.ok else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the data sets")
    parser.add_argument("--set", default="humaneval", help=f"{' or '.join(SETS)}, or a file in the folder")
    parser.add_argument("--slice", help="which tasks, such as 0:30:2; a named set has 28 by default")
    parser.add_argument("--arms", nargs="+", default=ARMS, choices=ARMS)
    parser.add_argument(
        "--budget", type=int, default=1000, help="no more is asked after so many tokens a task"
    )
    parser.add_argument("--no-examples", action="store_true", help="give the product the task's text alone")
    parser.add_argument("--model", default="")
    parser.add_argument("--jobs", type=int, default=1, help="tasks at once, for a server that batches")
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    file, picked = SETS.get(options.set, (options.set, ":"))
    bounds = [int(bound) if bound else None for bound in (options.slice or picked).split(":")]
    tasks = read_tasks(options.data / file)[slice(*bounds)]
    settings = load_settings({"parallel": options.jobs})
    with (
        connect(settings, lambda event: None, None, model=options.model) as model,
        Verifier(settings) as verifier,
        ThreadPoolExecutor(options.jobs) as threads,
    ):
        trial = Trial(model, verifier, options.cache, options.budget, not options.no_examples)
        results = {arm: list(threads.map(partial(trial.run, arm), tasks)) for arm in options.arms}
    print(f"{model.name}, {len(tasks)} tasks of {options.set}\n")
    print("| arm | right | wrong | refused | tokens in | tokens out | model minutes |\n" + "| --- " * 7 + "|")
    for arm, found in results.items():
        counts = Counter(row["outcome"] for row in found)
        cost = [sum(row[key] for row in found) for key in ("tokens_in", "tokens_out", "seconds")]
        cells = [arm, counts["right"], counts["wrong"], counts["refused"], f"{cost[0]:,}", f"{cost[1]:,}"]
        print("| " + " | ".join(map(str, cells)) + f" | {cost[2] / 60:.0f} |")


if __name__ == "__main__":
    main()

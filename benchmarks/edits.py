"""Replays a model's recorded whole-file answers to CanItEdit through `change`, with no model running.

    python benchmarks/edits.py --data canitedit.jsonl.gz --replies canitedit-replies.jsonl.gz [--half tune]

With the tests `withheld`, the simple way is that the first reply replaces the file. With the tests `given`,
it is the first reply that passes them. A definition is lost if the result lacks it, and has not said so.
"""

import argparse
import ast
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tasks import rows

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.generate.budget import Budget
from toolcrib.engine.generate.environment import StepEnvironment
from toolcrib.engine.models import Prompt, Reply
from toolcrib.engine.models.client import ModelClient
from toolcrib.engine.models.profile import ModelProfile
from toolcrib.engine.verifier import Verifier
from toolcrib.planner.change.goal import Goal, Revised
from toolcrib.planner.change.revise import revise
from toolcrib.registry.snapshot import Snapshot
from toolcrib.registry.units.program import Program

HALVES = {"both": slice(None), "tune": slice(0, None, 2), "held": slice(1, None, 2)}
# The task's checks are a script that runs among the module's own names.
TEST = "import task\n\n\ndef test_task():\n    exec({!r}, vars(task))\n"


@dataclass
class Recorded:
    """A model that gives its recorded replies in order, whatever it is asked."""

    replies: Iterator[str]
    asked: int = 0
    name, context, profile = "recorded", 32768, ModelProfile()

    def complete(self, prompt: Prompt, on_tokens: Callable[[int], None]) -> Reply:
        self.asked += 1
        return Reply(f"```python\n{next(self.replies)}\n```", "stop", 0, 0, 0)


def make_program(code: str, checks: str = "") -> Program:
    tests = {"test_task.py": TEST.format(checks).encode()} if checks else {}
    return Program(
        {"task": Snapshot("task", ("task",), {"task.py": code.encode()} | tests, "task", (*tests,))}
    )


def list_definitions(code: str) -> set[str]:
    with contextlib.suppress(SyntaxError):
        tops = [node for node in ast.parse(code).body if hasattr(node, "name")]
        members = [(top, each) for top in tops if isinstance(top, ast.ClassDef) for each in top.body]
        return {top.name for top in tops} | {f"{a.name}.{b.name}" for a, b in members if hasattr(b, "name")}
    return set()


def attempt(
    verifier: Verifier, task: dict[str, Any], replies: list[dict[str, Any]], arm: str
) -> Counter[str]:
    model, is_given = Recorded(iter(each["code"] for each in replies)), arm == "given"
    budget = Budget(len(replies), 2, float("inf"), float("inf"))
    client = ModelClient(lambda: model, lambda event: None)
    env = StepEnvironment(None, verifier, (client,), budget, lambda event: None, 0)  # pyright: ignore
    program = make_program(task["before"], task["tests"] * is_given)
    revised = revise(
        env, Goal(program, ("task",), task["instruction"], ("task.py",), wanted=("test_task.py",) * is_given)
    )
    code = (
        revised.program.snapshots["task"].text("task.py") if isinstance(revised, Revised) else task["before"]
    )
    said = {old for old, _ in revised.renamed} if isinstance(revised, Revised) else set()
    simple = next((each for each in replies if each["passed"] or not is_given), replies[0])
    lost = list_definitions(task["before"]) - list_definitions(code)
    return Counter(
        tasks=1,
        simple_right=simple["passed"],
        simple_lost=bool(list_definitions(task["before"]) - list_definitions(simple["code"])),
        right=verifier.run_unit(make_program(code, task["tests"]), "task", doctests=False).passed,
        lost=any(name.partition(".")[0] not in said for name in lost),
        replies=model.asked,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--replies", type=Path, required=True)
    parser.add_argument("--model", default="Qwen2.5-Coder-7B-Instruct")
    parser.add_argument("--instruction", default="descriptive", choices=["descriptive", "lazy"])
    parser.add_argument("--half", default="both", choices=HALVES, help="every other task")
    parser.add_argument("--arms", nargs="+", default=["withheld", "given"], choices=["withheld", "given"])
    options = parser.parse_args()
    wanted = (options.model, options.instruction)
    recorded = {
        row["id"]: row["replies"]
        for row in rows(options.replies)
        if (row["model"], row["instruction"]) == wanted
    }
    with Verifier(Settings()) as verifier:
        for arm in options.arms:
            total: Counter[str] = Counter()
            for task in list(rows(options.data))[HALVES[options.half]]:
                task["instruction"] = task[f"instruction_{options.instruction}"]
                total.update(found := attempt(verifier, task, recorded[task["id"]], arm))
                if found["right"] != found["simple_right"]:
                    print(f"  {task['id']}: {'gained' if found['right'] else 'lost'}", flush=True)
            print(f"{arm}: {', '.join(f'{name} {count:d}' for name, count in total.items())}", flush=True)


if __name__ == "__main__":
    main()

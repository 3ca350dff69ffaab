"""Builds small modules unattended, each from a paragraph and one example, and judges them by hidden checks.

The data is TOML: a table for each module, with its `task`, `example` and `hidden` checks.
A module counts as refused if any of its steps is unfinished.
"""

import tomllib

import arms
import harness
from loopback import Json
from tasks import Task


def attempt(trial: harness.Trial, host: str) -> Json:
    if trial.arm == "plain":
        return trial.judge(arms.plain(trial, host, room=1024))
    with trial.crib(host, token_budget=trial.options.budget) as crib:
        closure, failure = harness.build(crib, trial.task.text, examples=[trial.task.examples])
        return trial.judge(closure, crib) | failure


def main() -> None:
    parser = harness.flags(__doc__, ("plain", "product"))
    parser.add_argument("--budget", type=int, help="the product's token_budget, if not its default")
    options = harness.with_model(parser)
    tasks = []
    for name, module in tomllib.loads(options.data.read_text(encoding="utf-8")).items():
        tasks.append(Task(name, "", module["task"], module["example"], f"import pytest\n{module['hidden']}"))
    rows = harness.run(tasks, options, harness.metered(attempt))
    harness.print_table(rows, options, ("wrong_with_doubt", *harness.COSTS))


if __name__ == "__main__":
    main()

"""Builds small modules unattended, and judges them by hidden checks. An unfinished one counts as refused.

The data is TOML, with a table of `task`, `example` and `hidden` checks for each module. Or it is Exercism's
exercises, whose own tests are both given and the judge.
"""

import tomllib
from pathlib import Path

import arms
import harness
from loopback import Json
from tasks import Task, rows

_LONGEST_EXERCISE = 2000


def attempt(trial: harness.Trial, host: str) -> Json:
    task = trial.task
    given = {"tests": task.examples} if task.examples == task.hidden else {"examples": [task.examples]}
    if trial.arm == "draws":
        return trial.judge(arms.draws(trial, host, **given))
    with trial.crib(host) as crib:
        closure, failure = harness.build(crib, task.text, **given)
        return trial.judge(closure, crib) | failure


def read_modules(path: Path) -> list[Task]:
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    return [Task(name, "", each["task"], each["example"], each["hidden"]) for name, each in tables.items()]


def read_exercises(path: Path) -> list[Task]:
    """The first 20 whose instructions are short enough for a slow machine to read."""
    short = [row for row in rows(path) if len(row["instructions"]) < _LONGEST_EXERCISE][:20]
    return [Task(row["id"], "", row["instructions"], row["tests"], row["tests"]) for row in short]


def main() -> None:
    options = harness.with_model(harness.flags(__doc__, ("product", "draws")), budget=2000)
    tasks = (read_modules if options.data.suffix == ".toml" else read_exercises)(options.data)
    found = harness.run(tasks, options, harness.metered(attempt))
    harness.print_table(found, options, ("wrong_without_doubt", "right_with_doubt", *harness.COSTS))


if __name__ == "__main__":
    main()

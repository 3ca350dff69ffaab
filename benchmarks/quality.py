"""How much right code, and how much wrong code, each way of asking a model ends up accepting."""

import json
from dataclasses import replace

import arms
import harness
from loopback import Json
from tasks import read_tasks

from toolcrib.engine.models import profile

SETS = {
    "all": lambda tasks: tasks,
    "humaneval": lambda tasks: tasks[::3],
    "humaneval-fresh": lambda tasks: [tasks[1], *tasks[2::3]],
    "mbpp": lambda tasks: tasks[1:168:6],
}


def attempt(trial: harness.Trial, host: str) -> Json:
    task, given = trial.task, {"tests": trial.task.examples or None}
    if trial.arm in ("json", "no-example"):
        return trial.judge(arms.vary(trial, host, **given))
    if trial.arm in ("plain", "draws"):
        most = 100 if trial.arm == "draws" and task.examples else 1
        return trial.judge(arms.draws(trial, host, most, **given))
    with trial.crib(host, **trial.options.settings) as crib:
        closure, failure = harness.build(crib, task.text, **given)
        return trial.judge(closure, crib) | failure


def main() -> None:
    parser = harness.flags(__doc__, ("product", "draws", "plain", "json", "no-example"))
    parser.set_defaults(arms=("product", "draws"))
    parser.add_argument("--set", default="all", choices=SETS, help="28 tasks of the file, or all")
    parser.add_argument("--no-examples", action="store_true", help="give each arm the task's text alone")
    parser.add_argument("--profile", type=json.loads, default={}, help='such as {"repair_turns": 2}')
    parser.add_argument("--settings", type=json.loads, default={}, help='such as {"effort": "low"}')
    options = harness.with_model(parser, budget=1000)
    profile.SMALL = replace(profile.SMALL, **options.profile)
    tasks = SETS[options.set](read_tasks(options.data))
    if options.no_examples:
        tasks = [replace(task, examples="") for task in tasks]
    harness.print_table(harness.run(tasks, options, harness.metered(attempt)), options, harness.COSTS)


if __name__ == "__main__":
    main()

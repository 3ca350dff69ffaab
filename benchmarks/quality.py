"""How much right code, and how much wrong code, each way of asking a model ends up accepting."""

from dataclasses import replace

import arms
import harness
from loopback import Json
from tasks import read_tasks

SETS = {
    "all": lambda tasks: tasks,
    "humaneval": lambda tasks: tasks[::3],
    "humaneval-fresh": lambda tasks: [tasks[1], *tasks[2::3]],
    "mbpp": lambda tasks: tasks[1:168:6],
}


def attempt(trial: harness.Trial, host: str) -> Json:
    task, budget = trial.task, trial.options.budget
    if trial.arm == "plain":
        return trial.judge(arms.plain(trial, host))
    if trial.arm == "draws":
        return trial.judge(arms.draws(trial, host, budget))
    effort = "high" if trial.arm == "product-high" else "normal"
    with trial.crib(host, effort=effort, token_budget=budget) as crib:
        closure, failure = harness.build(crib, task.text, tests=task.examples or None)
        return trial.judge(closure, crib) | failure


def main() -> None:
    parser = harness.flags(__doc__, ("plain", "draws", "product", "product-high"))
    parser.set_defaults(arms=("plain", "draws", "product"))
    parser.add_argument("--set", default="all", choices=SETS, help="28 tasks of the file, or all")
    parser.add_argument("--budget", type=int, default=1000, help="tokens a task, for draws and the product")
    parser.add_argument("--no-examples", action="store_true", help="give each arm the task's text alone")
    options = harness.with_model(parser)
    tasks = SETS[options.set](read_tasks(options.data))
    if options.no_examples:
        tasks = [replace(task, examples="") for task in tasks]
    harness.print_table(harness.run(tasks, options, harness.metered(attempt)), options, harness.COSTS)


if __name__ == "__main__":
    main()

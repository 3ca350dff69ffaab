"""Mends one-line bugs in place from their failing tests, beside drawing the whole file again until they pass.

    python benchmarks/in_place.py --data quixbugs-even.jsonl.gz --slice 1::2

Each arm asks again until the tests pass or it has written --tokens tokens. A fix counts as `confined` if
nothing outside the faulty function differs, and `lines` counts the lines that its diff adds and removes.
"""

import ast
import re
import tempfile
from itertools import count
from pathlib import Path

import harness
from harness import Trial
from loopback import Json
from tasks import Task, rows

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.models import Prompt, connect
from toolcrib.engine.verifier import TestRun, Verifier
from toolcrib.registry.compatibility.changes import diff_files
from toolcrib.registry.snapshot import Snapshot
from toolcrib.registry.units.program import Program

SETTINGS = {"test_timeout": 2, "effort": "low", "attempts": 16}
ASK = (
    "This file has a bug:\n```python\n{code}```\nIts tests fail:\n{report}\n\n"
    "Answer with the whole file, corrected, in one fenced code block and with no explanation."
)


def run_tests(verifier: Verifier, task: Task, code: str) -> TestRun:
    tests = f"test_{task.name}.py"
    files = {f"{task.name}.py": code.encode(), tests: task.hidden.encode()}
    snapshot = Snapshot(task.name, (task.name,), files, task.name, (tests,))
    return verifier.run_unit(Program({task.name: snapshot}), task.name)


def mend_in_place(trial: Trial, host: str, verifier: Verifier) -> str:
    task = trial.task
    with tempfile.TemporaryDirectory() as folder:
        path, tests = Path(folder, f"{task.name}.py"), Path(folder, f"test_{task.name}.py")
        path.write_text(task.text)
        tests.write_text(task.hidden)
        with trial.crib(host, token_budget=trial.options.tokens, **SETTINGS) as crib:
            crib.change_files(path, tests=tests).patch.write()
        return path.read_text()


def redraw(trial: Trial, host: str, verifier: Verifier) -> str:
    task, spent = trial.task, 0
    words = ASK.format(code=task.text, report=run_tests(verifier, task, task.text).report)
    settings = Settings(provider="ollama", host=host, model=trial.options.model)
    with connect(settings, lambda event: None, None) as model:
        for seed in count():
            prompt = Prompt((("user", words),), None, 400, 0.8 if seed else 0, seed, _find_block)
            reply = model.complete(prompt, lambda tokens: None)
            if (code := _find_block(reply.text)) and run_tests(verifier, task, code).passed:
                return code
            if (spent := spent + reply.tokens_out) >= trial.options.tokens:
                break
    return task.text


def _find_block(text: str) -> str:
    """The first whole block of code. The reply is cut off there, so that prose after it costs nothing."""
    return found[1] if (found := re.search(r"```\w*\n(.*?)```", text, re.DOTALL)) else ""


def _list_outside(code: str, name: str) -> list[str]:
    lines = code.splitlines()
    for node in reversed(ast.parse(code).body):
        if getattr(node, "name", "") == name:
            del lines[node.lineno - 1 : node.end_lineno]
    return lines


def main() -> None:
    arms = {"in-place": mend_in_place, "redraws": redraw}
    parser = harness.flags(__doc__, list(arms))
    parser.add_argument("--tokens", type=int, default=300, help="no reply is begun once so many are written")
    options = harness.with_model(parser)
    tasks = [Task(row["id"], row["id"], row["buggy"], "", row["tests"]) for row in rows(options.data)]
    with Verifier(Settings(test_timeout=SETTINGS["test_timeout"])) as verifier:

        def attempt(trial: Trial, host: str) -> Json:
            task, code = trial.task, arms[trial.arm](trial, host, verifier)
            if code == task.text:
                return {"outcome": "refused"}
            diff = diff_files({"f": task.text.encode()}, {"f": code.encode()}).splitlines()[2:]
            return {
                "outcome": "right" if run_tests(verifier, task, code).passed else "wrong",
                "confined": _list_outside(code, task.name) == _list_outside(task.text, task.name),
                "lines": sum(line[0] in "+-" for line in diff),
            }

        results = harness.run(tasks, options, harness.metered(attempt))
    harness.print_table(results, options, ["confined", "lines", "replies", *harness.COSTS])


if __name__ == "__main__":
    main()

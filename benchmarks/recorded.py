"""Replays a model's recorded HumanEval solutions and asserts through the product, with no model running.

The arms: the `first` solution; the product `unattended`, with no examples; with the user's `examples`; and
with no examples but a `user` who answers its questions from the reference solution.
"""

import argparse
import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import harness
from loopback import Json, serve
from stand_in import StandIn
from tasks import Task, bare, examples_of, rows

from toolcrib.engine.verifier import Verifier

HALVES = {"both": slice(None), "tune": slice(0, None, 2), "held": slice(1, None, 2)}
_AGREES = """
import copy, json, pytest
reference = {{}}
exec({reference!r}, reference)
for arguments in json.loads({inputs!r}):
    wanted = reference[{name!r}](*copy.deepcopy(arguments))
    got = {name}(*arguments)
    floats = wanted if isinstance(wanted, list | tuple) else [wanted]
    if floats and all(isinstance(each, float) for each in floats):
        wanted = pytest.approx(wanted, abs={tolerance!r})
    assert got == wanted
"""


@dataclass(frozen=True)
class Recording(Task):
    """`reference` is the right solution. It raises AssertionError on input that the task does not allow."""

    solutions: tuple[str, ...]
    model_tests: str
    reference: str


class SimulatedUser:
    """Says what the reference solution gives for a call, and leaves every other question open."""

    def __init__(self, verifier: Verifier, reference: str, most_answers: int) -> None:
        self._verifier, self._reference, self._most_answers = verifier, bare(reference), most_answers
        self.asked = self.answered = 0

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        call = re.search(r"What is (.+)\?\s*\Z", question)
        if not call:
            return None
        self.asked += 1
        if self.answered >= self._most_answers:
            return None
        (value,) = self._verifier.evaluate(self._reference, [f"repr({call[1]})"])
        hit_a_limit = value.error.islower()
        if hit_a_limit or value.error in ("AssertionError", "NameError", "SyntaxError"):
            return None
        self.answered += 1
        return str(value.data) if value.ok else f"raises {value.error}"


def without_examples(prompt: str, name: str) -> str:
    """The signature, and the docstring up to its first example."""
    function = next(node for node in ast.parse(prompt).body if getattr(node, "name", "") == name)
    assert isinstance(function, ast.FunctionDef)
    words = re.split(rf"(?i)>>>|(for )?examples?\b|\b{name} ?\(", ast.get_docstring(function) or "")[0]
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"Write a Python function `{name}({ast.unparse(function.args)}){returns}`.\n{words.strip()}"


def as_tests(asserts: Sequence[str]) -> str:
    tests = []
    for number, line in enumerate(asserts, 1):
        test = f"def test_{number}():\n    {line}\n"
        try:
            ast.parse(test)
        except SyntaxError:
            continue
        tests.append(test)
    return "\n".join(tests)


def read_recordings(options: argparse.Namespace) -> list[Recording]:
    """The tasks that have enough solutions, asserts, examples and harder inputs."""
    harder = {row["task_id"]: row for row in rows(options.plus)}
    recordings = []
    for row in rows(options.data):
        name, plus = row["entry_point"], harder.get(row["task_id"])
        solutions = tuple(row["solutions"].get(options.model, ())[: options.solutions])
        asserts = row["asserts"].get(options.asserts)
        if not (plus and asserts and len(solutions) == options.solutions and examples_of(row)):
            continue
        agrees = _AGREES.format(
            name=name,
            reference=plus["prompt"] + plus["canonical_solution"],
            inputs=json.dumps(plus["plus_input"]),
            tolerance=plus["atol"] or 1e-6,
        )
        text, hidden = without_examples(row["prompt"], name), f"{row['test']}\n{agrees}"
        reference = plus["prompt"] + plus["contract"] + plus["canonical_solution"]
        recordings.append(
            Recording(
                row["task_id"], name, text, examples_of(row), hidden, solutions, as_tests(asserts), reference
            )
        )
    return recordings


def attempt(trial: harness.Trial) -> Json:
    task = trial.task
    assert isinstance(task, Recording)
    if trial.arm == "first":
        return trial.judge(bare(task.solutions[0]))
    # The solutions copy the task's doctests, which would hand the examples to the arms that have none.
    solutions = [solution.replace(">>> ", "") for solution in task.solutions]
    model = StandIn(trial.options.model, solutions, task.model_tests)
    user = SimulatedUser(trial.verifier, task.reference, trial.options.answers)
    choose = user.choose if trial.arm == "user" else None
    tests = task.examples if trial.arm == "examples" else None
    with serve(model.answer) as host, trial.crib(host, choose=choose) as crib:
        closure, failure = harness.build(crib, task.text, tests=tests, plan=False)
        row = trial.judge(closure, crib) | failure
    return row | {"replies": model.replies, "asked": user.asked, "answered": user.answered}


def main() -> None:
    parser = harness.flags(__doc__, ("first", "unattended", "examples", "user"))
    parser.add_argument("--plus", type=Path, required=True, help="the file of HumanEval+ inputs")
    parser.add_argument("--model", default="llama-3.1-8b", help="whose solutions are replayed")
    parser.add_argument("--solutions", type=int, default=5, help="how many of them")
    parser.add_argument("--asserts", default="gpt-3.5", help="whose asserts stand for the model's tests")
    parser.add_argument("--answers", type=int, default=3, help="the most that the user answers for a task")
    parser.add_argument("--half", default="both", choices=HALVES, help="every other task")
    options = parser.parse_args()
    found = harness.run(read_recordings(options)[HALVES[options.half]], options, attempt)
    columns = ("right_without_doubt", "wrong_without_doubt", "replies", "asked", "answered")
    harness.print_table(found, options, columns)


if __name__ == "__main__":
    main()

"""Builds the second task of a pair with the first one stored, and in an empty registry at the same budget."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

import harness
from loopback import Json
from tasks import Task, rows, with_imports

from toolcrib.planner import Component, Toolcrib


@dataclass(frozen=True)
class Pair(Task):
    """The second task, with the reference solution and the tests of the first."""

    base_name: str
    base_code: str
    base_tests: str


def read_pair(row: Json) -> Pair:
    checks = ast.parse(row["test"]).body
    first = next((at for at, node in enumerate(checks) if isinstance(node, ast.Assert)), len(checks))
    example = "\n".join(map(ast.unparse, checks[: first + 1]))
    words, function = _read(row["prompt"] + row["solution"], row["name"])
    text = f"Write a Python function `{function.name}({ast.unparse(function.args)})`. {words}"
    base_code = row["base_prompt"] + row["base_solution"]
    words, base = _read(base_code, row["base_name"])
    if not ast.get_docstring(base):
        # MBPP says in a comment what the function is for, where a user would have a docstring.
        base.body.insert(0, ast.Expr(ast.Constant(words)))
        others = [node for node in ast.parse(base_code).body if node.lineno != base.lineno]
        base_code = "\n".join(map(ast.unparse, [*others, base]))
    return Pair(
        row["task_id"],
        row["name"],
        text,
        with_imports(example),
        with_imports(row["test"]),
        row["base_name"],
        base_code,
        with_imports(row["base_test"]),
    )


def _read(code: str, name: str) -> tuple[str, ast.FunctionDef]:
    """The unindented comments, and the function of that name."""
    comments = [line.lstrip("# ") for line in code.splitlines() if line.startswith("#")]
    functions = {node.name: node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)}
    return " ".join(comments), functions[name]


def store_base(crib: Toolcrib, pair: Pair) -> bool:
    result = crib.add(pair.base_code, tests=pair.base_tests)
    return any(pair.base_name in component.names for component in result.components)


def calls(closure: Sequence[Component], name: str) -> bool:
    """Whether a component takes `name` from another. A copy of its code does not count."""
    return any(name in pin.names for component in closure for pin in component.pins)


def attempt(trial: harness.Trial, host: str) -> Json:
    pair = trial.task
    assert isinstance(pair, Pair)
    with trial.crib(host, token_budget=trial.options.budget) as crib:
        has_first = trial.arm == "stored" and store_base(crib, pair)
        closure, failure = harness.build(crib, pair.text, tests=pair.examples)
        reuse = {"first_stored": has_first, "calls_first": has_first and calls(closure, pair.base_name)}
        return trial.judge(closure, crib) | failure | reuse


def main() -> None:
    parser = harness.flags(__doc__, ("stored", "empty"))
    parser.add_argument("--pairs", type=int, default=20, help="how many, spread evenly over the file")
    parser.add_argument("--budget", type=int, default=1000, help="tokens a task, in either arm")
    options = harness.with_model(parser)
    usable = [row for row in rows(options.data) if row["calls_base"]]
    count = min(options.pairs, len(usable))
    pairs = [read_pair(usable[number * len(usable) // count]) for number in range(count)]
    found = harness.run(pairs, options, harness.metered(attempt))
    harness.print_table(found, options, ("first_stored", "calls_first", *harness.COSTS))
    if built := [row for row in found if row["first_stored"] and row["outcome"] != "refused"]:
        share = sum(row["calls_first"] for row in built) / len(built)
        print(f"\nOf the {len(built)} results built beside the first task, {share:.0%} call it.")


if __name__ == "__main__":
    main()

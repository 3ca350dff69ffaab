"""Reads HumanEval- and MBPP-format tasks, and judges code by their hidden tests, in the sandbox."""

import ast
import gzip
import json
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolcrib.engine.verifier import Verifier
from toolcrib.registry.component import Component, Suite


@dataclass(frozen=True)
class Task:
    """`text` and `examples` are what a user would give. `hidden` calls the function by `name`."""

    id: str
    name: str
    text: str
    examples: str
    hidden: str


def rows(path: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
        yield from map(json.loads, lines)


def read_tasks(path: Path) -> list[Task]:
    return [_humaneval(row) if "entry_point" in row else _mbpp(row) for row in rows(path)]


def passes(verifier: Verifier, closure: Sequence[Component], name: str, checks: str) -> tuple[bool, str]:
    """Whether the last of the closure passes the checks, which call it `name`, and if not, why."""
    subject = closure[-1]
    exported = name if name in subject.names else subject.name
    code = f"from .. import {exported} as {name}\n\ndef test_it():\n{textwrap.indent(checks, '    ')}\n"
    subject = Component(**vars(subject) | {"suites": (Suite(code, "user"),)})
    return run_tests(verifier, [*closure[:-1], subject])


def run_tests(verifier: Verifier, closure: Sequence[Component]) -> tuple[bool, str]:
    """Whether the last of the closure passes its own tests, and if not, why. Its code need not parse."""
    try:
        run = verifier.run(closure, [closure[-1]])
    except SyntaxError as error:
        return False, f"SyntaxError: {error}"
    return run.passed, run.report


def bare(name: str, code: str) -> list[Component]:
    """A closure of code that has had none of the product's care."""
    return [Component(name, "function", "", "", code, (name,))]


def _humaneval(row: dict[str, Any]) -> Task:
    name = row["entry_point"]
    check = next((n for n in ast.parse(row["example_test"]).body if isinstance(n, ast.FunctionDef)), None)
    examples = "\n".join(map(ast.unparse, check.body)) if check else ""
    examples = examples.replace("candidate(", f"{name}(")
    return Task(row["task_id"], name, row["instruction"], examples if name in examples else "", row["test"])


def _mbpp(row: dict[str, Any]) -> Task:
    """The first assert is the user's example; all of them judge."""
    asserts = row["test_list"]
    used = {node.id for line in asserts for node in ast.walk(ast.parse(line)) if isinstance(node, ast.Name)}
    defined = [node.name for node in ast.parse(row["code"]).body if isinstance(node, ast.FunctionDef)]
    name = next(name for name in defined if name in used)
    imports = [f"import {module}" for module in sorted(used & sys.stdlib_module_names - {name})]
    example, hidden = "\n".join([*imports, asserts[0]]), "\n".join([*imports, *asserts])
    return Task(f"MBPP/{row['task_id']}", name, row["prompt"], example, hidden)

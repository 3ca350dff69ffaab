"""Reads HumanEval- and MBPP-format tasks, and judges code by their hidden tests, in the sandbox."""

import ast
import gzip
import json
import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toolcrib.engine.verifier import Verifier
from toolcrib.planner import Component, InputError, Suite
from toolcrib.registry.suites.testfile import TestFile


@dataclass(frozen=True)
class Task:
    """`text` and `examples` are what a user would give. `hidden` calls it `name`, which a module lacks."""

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
    """Whether the checks pass with the closure's names in scope, and if not, why. The code need not parse.

    If nothing is called `name`, the last component stands for it.
    """
    subject = closure[-1]
    imports = [f"from {each.import_name} import {', '.join(each.names)}\n" for each in closure]
    if name and not any(name in each.names for each in closure):
        imports.append(f"from {subject.import_name} import {subject.name} as {name}\n")
    if "unittest" in checks:
        # A whole test file, whose imports of the subject are replaced.
        code = "".join(imports) + TestFile.read(checks, "user").code
    else:
        checks = f"assert {checks}" if "assert" not in checks else checks
        code = f"import pytest\n{''.join(imports)}\ndef test_it():\n{textwrap.indent(checks, '    ')}\n"
    subject = replace(subject, suites=(Suite(code, "user"),))
    try:
        run = verifier.run([*closure[:-1], subject], [subject])
    except InputError as error:
        return False, error.message
    return run.passed, run.report


def bare(code: str) -> list[Component]:
    """A closure of code that has had none of the product's care. It exports its definitions."""
    defined = re.findall(r"^(?:def |class |(?=[A-Z_]+ = ))(\w+)", code, re.MULTILINE)
    names = tuple(dict.fromkeys(reversed(defined))) or ("nothing",)
    return [Component(names[0], "function", "", "", code, names)]


def with_imports(checks: str) -> str:
    """Data sets use modules such as `math` in their checks without importing them."""
    used = set(re.findall(r"(?<![\w.])(\w+)\.\w+\(", checks))
    return "\n".join([*(f"import {module}" for module in sorted(used & sys.stdlib_module_names)), checks])


def examples_of(row: dict[str, Any]) -> str:
    """A HumanEval task's examples as plain asserts, or "" if it has none."""
    name = row["entry_point"]
    check = next((n for n in ast.parse(row["example_test"]).body if isinstance(n, ast.FunctionDef)), None)
    examples = "\n".join(map(ast.unparse, check.body)) if check else ""
    examples = examples.replace("candidate(", f"{name}(")
    return examples if name in examples else ""


def _humaneval(row: dict[str, Any]) -> Task:
    return Task(row["task_id"], row["entry_point"], row["instruction"], examples_of(row), row["test"])


def _mbpp(row: dict[str, Any]) -> Task:
    """The first assert is the user's example; all of them judge."""
    asserts = row["test_list"]
    used = {node.id for line in asserts for node in ast.walk(ast.parse(line)) if isinstance(node, ast.Name)}
    defined = [node.name for node in ast.parse(row["code"]).body if isinstance(node, ast.FunctionDef)]
    name = next(name for name in defined if name in used)
    imports = [f"import {module}" for module in sorted(used & sys.stdlib_module_names - {name})]
    example, hidden = "\n".join([*imports, asserts[0]]), "\n".join([*imports, *asserts])
    return Task(f"MBPP/{row['task_id']}", name, row["prompt"], example, hidden)

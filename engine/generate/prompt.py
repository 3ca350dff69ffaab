"""The prompt of a step: what never changes first, so that the server's prefix cache is hit."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

from ..models.protocol import Messages
from ..templates.text import render_template, template


def reply_schema(fields: Sequence[str]) -> dict[str, Any]:
    """The schema that is sent. It alone says which fields are wanted, so the prompt's text stays the same."""
    properties = {field: {"type": "string"} for field in fields}
    return {
        "type": "object",
        "properties": properties,
        "required": list(fields),
        "additionalProperties": False,
    }


def example_for(task: str, name: str) -> str:
    """Which worked example suits the step. Shown only a function, a small model cannot write a class."""
    things = r"(?i)\b(function|constant|class|enum|exception|data ?class|type|record|struct)\b"
    first = next(iter(re.findall(things, task)), "").lower()
    is_type = name[0].isupper() and not name.isupper() if name else first not in ("", "function", "constant")
    if not is_type:
        return "function"
    return "record" if first.startswith(("data", "type", "record", "struct")) else "class"


def step_messages(sections: Sequence[str], kind: str, *, tests: bool, fenced: bool = False) -> Messages:
    """A model that has seen tests in the example writes some anyway, so without `tests` it sees none."""
    example = template("step")["examples"][kind]
    stubs = [render_template("step.existing", stubs=example["stubs"])] if "stubs" in example else []
    fields = ["source_code", *["test_code"] * tests, "description"]
    if fenced:
        system = render_template(
            "step.fenced", tests=f" {render_template('step.fenced_tests')}" if tests else ""
        )
        answer = "```python\n" + "\n\n".join(example[field] for field in fields[:-1]) + "\n```"
    else:
        system = render_template(
            "step.system", tests=f"\n{render_template('step.tests_field')}" if tests else ""
        )
        answer = json.dumps({field: example[field] for field in fields})
    return (
        ("system", system),
        ("user", "\n\n".join([*stubs, example["task"]])),
        ("assistant", answer),
        ("user", "\n\n".join(section for section in sections if section)),
    )


def test_excerpts(code: str, task: str) -> list[str]:
    """What a test file demands, in few tokens: without imports, messages, or what the task already says."""
    said = _squeezed(task)
    excerpts: list[str] = []
    for node in ast.parse(code).body:
        if isinstance(node, ast.Import | ast.ImportFrom) or _is_text(node):
            continue
        for inner in ast.walk(node):
            if isinstance(inner, ast.Assert):
                inner.msg = None
        plain = ast.unparse(node).startswith("def test")
        if (
            plain
            and isinstance(node, ast.FunctionDef)
            and all(isinstance(line, ast.Assert) for line in node.body)
        ):
            asserts = [line for line in node.body if isinstance(line, ast.Assert)]
            excerpts += [ast.unparse(line) for line in asserts if not _already_said(line.test, said)]
        else:
            excerpts.append(ast.unparse(node))
    return list(dict.fromkeys(excerpts))


def _already_said(test: ast.expr, said: str) -> bool:
    sides = [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
    pattern = ".{0,12}".join(re.escape(_squeezed(ast.unparse(side))) for side in sides if not _is_none(side))
    return isinstance(test, ast.Constant) or re.search(pattern, said) is not None


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text).replace('"', "'")

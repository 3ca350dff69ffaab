"""The prompt of a step: what never changes first, so that the server's prefix cache is hit."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

from ...registry.errors import InputError
from ...registry.source.signatures import stub
from ..events import Listener, Notice
from ..models.protocol import Messages, size
from ..templates.text import render_template, template
from .scope import Scope
from .spec import StepSpec


class StepPrompt:
    """The messages of one step. What the scope does not require may be left out to make room.

    With `fenced` they ask for a block of code in place of JSON. `define` is what must be defined, once known.
    """

    def __init__(self, spec: StepSpec, scope: Scope, listener: Listener) -> None:
        self._spec, self._listener = spec, listener
        self._shown, self._required = list(scope.members), scope.required
        files = (*spec.tests, *spec.later_tests)
        self._excerpts = [excerpt for file in files for excerpt in test_excerpts(file.code, spec.task)]
        self._kind = example_for(spec.task, spec.names[0] if spec.names else "")
        self.fenced = False
        self.define = spec.signature or ", ".join(spec.names)

    def narrow(self) -> None:
        """Stops showing what is merely related, because a small model takes it for the task."""
        needed = set(self._required)
        for member in reversed(self._shown):
            needed |= {pin.name for pin in member.pins} if member.name in needed else set()
        self._shown = [member for member in self._shown if member.name in needed]

    def fit(self, limit: int) -> None:
        """Leaves out what can be spared until the prompt fits, and says so."""
        left_out, hidden = [], 0
        while size(self.messages()) > limit:
            depended_on = {pin.name for member in self._shown for pin in member.pins}
            optional = [member for member in self._shown if member.name not in self._required]
            if optional:
                member = next((m for m in reversed(optional) if m.name not in depended_on), optional[0])
                self._shown.remove(member)
                left_out.append(member.name)
            elif self._excerpts:
                surplus = max(len(self._excerpts) // 8, 1)
                del self._excerpts[-surplus:]
                hidden += surplus
            else:
                message = "The task and what it needs do not fit the model's context."
                raise InputError(message, "Shorten or split the task, or raise the `context` setting.")
        if left_out:
            self._listener(Notice(f"The model's context has no room for: {', '.join(left_out)}."))
        if hidden:
            self._listener(
                Notice(f"The model's context has no room for {hidden} of the tests; they still run.")
            )

    def messages(self, *tail: str) -> Messages:
        spec = self._spec
        sections = [
            render_template("step.goal", goal=spec.goal) if spec.goal else "",
            render_template("step.existing", stubs="\n\n".join(map(stub, self._shown)))
            if self._shown
            else "",
            render_template("step.packages", modules=", ".join(sorted(spec.modules)[:12]))
            if spec.modules
            else "",
            render_template("step.current", code=spec.current.source_code.strip()) if spec.current else "",
            spec.task,
            render_template("step.must_pass", tests="\n".join(self._excerpts)) if self._excerpts else "",
        ]
        known = not spec.goal and self.define in "".join(sections[3:])
        header = re.sub(r"^(async )?(?=[a-z_]\w*\()", r"\1def ", self.define)
        define = "" if known or not self.define else render_template("step.define", signature=header)
        kind = "dependent" if self._shown and self._kind == "function" else self._kind
        return step_messages([*sections, define, *tail], kind, tests=not spec.tests, fenced=self.fenced)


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

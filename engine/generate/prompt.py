"""The prompt of a step: what never changes first, so that the server's prefix cache is hit."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

from ...registry.errors import InputError
from ...registry.source.signatures import stub
from ...registry.source.syntax import is_text
from ..events import Notice
from ..models.profile import ModelProfile
from ..models.protocol import Messages, size
from ..templates.text import render_template, template
from .environment import StepEnvironment
from .scope import Scope
from .spec import StepSpec


class StepPrompt:
    """The messages of one step. What the scope does not require may be left out to make room.

    With `fenced` they ask for a block of code in place of JSON. `define` is what must be defined, once known.
    """

    def __init__(self, env: StepEnvironment, spec: StepSpec, scope: Scope, profile: ModelProfile) -> None:
        self._spec, self._listener, self._terse = spec, env.listener, profile.terse
        self._style = style_of(env)
        self._shown, self._required, self._closest = list(scope.members), scope.required, scope.closest
        files = (*spec.tests, *spec.later_tests)
        self._excerpts = [excerpt for file in files for excerpt in test_excerpts(file.code, spec.task)]
        self._kind = example_for(spec.task, spec.names[0] if spec.names else "")
        self.fenced = self.with_tests = self.hides_current = False
        self.define = spec.signature or ", ".join(spec.names)

    def narrow(self) -> None:
        """Stops showing what is merely related, because a small model takes it for the task."""
        needed = set(self._required)
        for member in reversed(self._shown):
            needed |= {pin.name for pin in member.pins} if member.key in needed else set()
        self._shown = [member for member in self._shown if member.key in needed]

    def fit(self, limit: int) -> None:
        """Leaves out what can be spared until the prompt fits, and says so."""
        left_out, hidden = [], 0
        while size(self.messages()) > limit:
            depended_on = {pin.name for member in self._shown for pin in member.pins}
            optional = [member for member in self._shown if member.key not in self._required]
            if optional:
                member = next((m for m in reversed(optional) if m.key not in depended_on), optional[0])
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
        stubs = "\n\n".join(stub(member, documented=not self._terse) for member in self._shown)
        background = [
            _section("step.goal", goal=spec.goal),
            _section("step.existing", stubs=stubs),
            _section("step.packages", modules=", ".join(sorted(spec.modules)[:12])),
        ]
        wanted = [
            self._current(),
            spec.task,
            _section("step.must_pass", tests="\n".join(self._excerpts)),
        ]
        if spec.goal or self.define not in "".join(wanted):
            wanted.append(_section("step.define", signature=as_header(self.define)))
        wanted.append(_section("step.must_call", names=", ".join(spec.must_call)))
        if self._closest and self._closest in self._shown:
            wanted.append(render_template("step.build_on", name=self._closest.name))
        if self.with_tests and self.fenced:
            wanted.append(render_template("step.with_new_tests" if spec.current else "step.with_tests"))
        request = "\n\n".join(filter(None, [*background, *wanted, *tail]))
        return (*self._opening(), ("user", request))

    def _current(self) -> str:
        current = self._spec.current
        if current and self.hides_current:
            return render_template("step.afresh", stub=stub(current, documented=True))
        return _section("step.current", code=current.source_code.strip() if current else "")

    def _opening(self) -> Messages:
        """A weak model gets a worked example. Having seen tests in it, it writes some, wanted or not."""
        form, file = "fenced" if self.fenced else "json", "terse" if self._terse else "step"
        tests = template(file)[f"{form}_tests"] if self.with_tests else ""
        system = ("system", render_template(f"{file}.{form}", tests=tests) + self._style)
        if not self._terse:
            return (system,)
        example = template("terse")["examples"][
            "dependent" if self._shown and self._kind == "function" else self._kind
        ]
        task = "\n\n".join(
            filter(None, [_section("step.existing", stubs=example.get("stubs", "")), example["task"]])
        )
        code = {field: example[field] for field in ("source_code", "test_code")[: 1 + self.with_tests]}
        if self.fenced:
            answer = "```python\n" + "\n\n".join(code.values()) + "\n```"
        else:
            answer = json.dumps(code | {"description": example["description"]})
        return system, ("user", task), ("assistant", answer)


def style_of(env: StepEnvironment) -> str:
    return f"\n{render_template('step.style', style=env.style)}" if env.style else ""


def as_header(signature: str) -> str:
    return re.sub(r"^(async )?(?=[a-z_]\w*\()", r"\1def ", signature)


def _section(key: str, **values: str) -> str:
    """Empty if there is nothing to say."""
    return render_template(key, **values) if all(values.values()) else ""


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


def test_excerpts(code: str, task: str) -> list[str]:
    """What a test file demands, in few tokens: without imports, messages, or what the task already says."""
    said = _squeezed(task)
    excerpts: list[str] = []
    for node in ast.parse(code).body:
        if isinstance(node, ast.Import | ast.ImportFrom) or is_text(node):
            continue
        asserts = [inner for inner in ast.walk(node) if isinstance(inner, ast.Assert)]
        for line in asserts:
            line.msg = None
        if (
            isinstance(node, ast.FunctionDef)
            and ast.unparse(node).startswith("def test")
            and node.body == asserts
        ):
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


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text).replace('"', "'")

"""The prompt of a step: what never changes first, so that the server's prefix cache is hit."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.signatures import stub
from ...registry.source.syntax import is_text
from ...registry.suites.normalize import is_test_class
from ..events import Notice
from ..models.profile import ModelProfile
from ..models.protocol import Messages, size
from ..templates.text import render_template, template
from .environment import StepEnvironment
from .scope import Scope
from .spec import Opening, StepSpec

_TERSE_TESTS = 900
"""A weak model is shown so many characters of the user's tests. It reads slowly, and is lost in more."""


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
        if profile.terse:
            self._excerpts = _thin_out(self._excerpts, _TERSE_TESTS)
        self.fenced = self.with_tests = False
        self.opening: Opening | None = None
        self.define = spec.header or spec.signature or ", ".join(spec.names)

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
            spec.goal,
            _section("step.existing", stubs=stubs),
            _section("step.packages", modules=", ".join(sorted(spec.modules)[:12])),
        ]
        wanted = [
            _section("step.current", code=spec.current.source_code.strip() if spec.current else ""),
            _section("step.part", signature=as_header(self.define)) if spec.goal else "",
            spec.task,
            _section("step.must_pass", tests="\n".join(self._excerpts)),
        ]
        names = [self.define] if "(" in self.define else self.define.split(", ")
        if not spec.goal and not all(name in "".join(wanted) for name in names):
            wanted.append(_section("step.define", signature=as_header(self.define)))
        if self._closest and self._closest in self._shown:
            wanted.append(render_template("step.build_on", name=self._closest.name))
        if self.with_tests and self.fenced:
            wanted.append(render_template("step.with_new_tests" if spec.current else "step.with_tests"))
        request = "\n\n".join(filter(None, [*background, *wanted, *tail]))
        return (*self._open(), ("user", request))

    def _open(self) -> Messages:
        """A weak model gets a worked example. Having seen tests in it, it writes some, wanted or not."""
        if self.opening:
            return (("system", self.opening.system + self._style),)
        form, file = "fenced" if self.fenced else "json", "terse" if self._terse else "step"
        tests = template(file)[f"{form}_tests"] if self.with_tests else ""
        is_function = [name[0].islower() for name in self._spec.names] == [True]
        kind = "part" if self._spec.goal else "dependent" if self._shown else "function"
        example = template("terse")["examples"][kind if is_function else "any"]
        notes = render_template("terse.restated" if "goal" in example else "terse.bare")
        system = ("system", render_template(f"{file}.{form}", tests=tests, notes=notes) + self._style)
        if not self._terse:
            return (system,)
        task = [
            example.get("goal"),
            _section("step.existing", stubs=example.get("stubs", "")),
            example["task"],
        ]
        code = "\n\n".join(example[field] for field in ("source_code", "test_code")[: 1 + self.with_tests])
        return system, ("user", "\n\n".join(filter(None, task))), ("assistant", f"```python\n{code}\n```")


def style_of(env: StepEnvironment) -> str:
    return f"\n{render_template('step.style', style=env.style)}" if env.style else ""


def as_header(signature: str) -> str:
    return re.sub(r"^(async )?(?=[a-z_]\w*\()", r"\1def ", signature)


def _section(key: str, **values: str) -> str:
    """Empty if there is nothing to say."""
    return render_template(key, **values) if all(values.values()) else ""


def reply_schema(fields: Sequence[str]) -> dict[str, Any]:
    """The schema that is sent. It alone says which fields are wanted, so the prompt's text stays the same."""
    return object_schema({field: {"type": "string"} for field in fields})


def object_schema(properties: Mapping[str, Any]) -> dict[str, Any]:
    """An object with all of these properties, and no other."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _thin_out(excerpts: list[str], characters: int) -> list[str]:
    """As many as fit, spread evenly, since later tests are of other things."""
    for stride in range(1, len(excerpts)):
        if sum(map(len, excerpts[::stride])) <= characters:
            return excerpts[::stride]
    return excerpts[:1]


def test_excerpts(code: str, task: str) -> list[str]:
    """What a test file demands, in few tokens: without imports, messages, or what the task already says."""
    said = _squeezed(task)
    excerpts: list[str] = []
    nodes = syntax.parse_unchecked(code).body
    for node in (each for top in nodes for each in _unfold(top)):
        if isinstance(node, ast.Import | ast.ImportFrom) or is_text(node):
            continue
        asserts = [inner for inner in ast.walk(node) if isinstance(inner, ast.Assert)]
        for line in asserts:
            line.msg = None
        if not isinstance(node, ast.FunctionDef) or not ast.unparse(node).startswith("def test"):
            excerpts.append(ast.unparse(node))
        elif node.body == asserts:
            excerpts += [ast.unparse(line) for line in asserts if not _already_said(line.test, said)]
        elif [each.arg for each in node.args.args] == ["self"]:
            excerpts.append("\n".join(map(ast.unparse, node.body)))
        else:
            excerpts.append(ast.unparse(node))
    return list(dict.fromkeys(excerpts))


def _unfold(node: ast.stmt) -> list[ast.stmt]:
    return node.body if isinstance(node, ast.ClassDef) and is_test_class(node) else [node]


def _already_said(test: ast.expr, said: str) -> bool:
    sides = [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
    pattern = ".{0,12}".join(re.escape(_squeezed(ast.unparse(side))) for side in sides if not _is_none(side))
    return isinstance(test, ast.Constant) or re.search(pattern, said) is not None


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text).replace('"', "'")

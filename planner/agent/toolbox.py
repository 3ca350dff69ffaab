"""Carries out the agent's actions. Whatever goes wrong with one is its result, for the model to read."""

import ast
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...engine.models.client import Cancelled
from ...engine.replies.repair import parsable
from ...engine.results import Result
from ...engine.retrieval.finder import Finder, about, keywords
from ...engine.templates.text import render_template
from ...engine.verifier import Verifier
from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.signatures import signature
from ...registry.source.stdlib import import_for
from .user_tools import Lent
from .workspace import Workspace

SHOWN = 600
"""How many characters of a result the model sees. The whole of it stays in the sandbox."""

_WRITING = re.compile(r"(?i)\b(write|save|put|store)\b.*\b(to|in|into|as)\b.*\w\.[a-z]")


@dataclass(frozen=True)
class ToolResult:
    """If code ran, `code` is that code, and `value` is the text of its last expression."""

    ok: bool
    text: str
    code: str = ""
    value: str = ""
    is_definition: bool = False
    found_nothing: bool = False


@dataclass
class Toolbox:
    """`functions` are the components that the model was told of, and `files` the texts in its variables."""

    finder: Finder
    verifier: Verifier
    workspace: Workspace
    lent: Mapping[str, Lent]
    build: Callable[[str], Result]
    is_late: Callable[[], bool]
    functions: dict[str, Component] = field(default_factory=dict)
    files: dict[str, tuple[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        space = self.workspace
        own = {"read_file": space.read, "write_file": self._write, "find_files": space.find}
        own["file_size"] = space.size
        self._borrowed = {name: self._timely(function) for name, function in {**self.lent, **own}.items()}
        self._session = self.verifier.session([], self._borrowed)
        self._loaded: dict[str, Component] = {}
        self._variables = set(self._borrowed)
        self._recalled: list[str] = []
        self._question = ""
        self._unsent: dict[str, str] = {}
        self._written: list[str] = []

    def close(self) -> None:
        self._session.close()

    def introduce(self, question: str) -> tuple[str, set[str]]:
        """What the model should know for this question, and the tools that are no way to begin it."""
        paths, whole = self._named(question), question
        told, self._recalled = dict.fromkeys([*self._recalled, *paths]), []
        files = [self._guarded(self._read_file, path=path, shown=SHOWN // 4).text for path in told]
        self._question = question[:300]
        for path in paths:
            question, self._question = question.replace(path, ""), self._question.replace(path, "the text")
        # A small model calls whatever is listed, so one word in common is not enough.
        least = min(len(asked := keywords(question)), 2)
        stored = [each for each in self.finder.related(question) if len(asked & about(each)) >= least]
        stored = [*self.finder.mentioned(question), *stored]
        lines = [*(lent.summary for lent in self.lent.values()), *self._offer(stored)]
        functions = (
            render_template("agent.functions", lines="\n".join(lines))
            if lines
            else render_template("agent.no_functions")
        )
        meant = any(len(asked & keywords(lent.summary)) >= max(least, 1) for lent in self.lent.values())
        barred = {"answer"} if paths or meant else set()
        if _WRITING.search(whole):
            how = render_template("agent.deriving") if paths else render_template("agent.writing")
            return "\n".join([*files, functions, how]), barred | {"build"}
        return "\n".join([*files, functions]), barred

    def recall(self, question: str) -> None:
        """The files that an earlier question named are read again for the next one."""
        self._recalled += self._named(question)

    def act(self, action: Mapping[str, Any]) -> ToolResult:
        arguments = {key: value for key, value in action.items() if key != "tool"}
        return self._guarded(getattr(self, f"_{action['tool']}"), **arguments)

    def _named(self, question: str) -> list[str]:
        quoted = re.findall(r"[\"'`“‘]([^\"'`”’]+)", question)
        words = [word.strip("\"'`“”‘’()[],;:?!").rstrip(".?") for word in question.split()[:200]]
        return list(dict.fromkeys(filter(self.workspace.has, [*quoted, *words])))[:8]

    def _timely(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The sandbox's clock stops during a call out of it, so a loop of them could outlast the limit."""

        def call(*args: Any, **kwargs: Any) -> Any:
            if self.is_late():
                raise Cancelled
            return function(*args, **kwargs)

        return call

    def _guarded(self, tool: Callable[..., ToolResult], **arguments: Any) -> ToolResult:
        try:
            return tool(**arguments)
        except InputError as error:
            return ToolResult(False, render_template("agent.error", problem=str(error)))

    def _search(self, text: str) -> ToolResult:
        lines = self._offer([hit for hit in self.finder.hits(text, 5) if hit.evidence != "failing"])
        if not lines:
            return ToolResult(True, render_template("agent.no_hits"), found_nothing=True)
        return ToolResult(True, render_template("agent.functions", lines="\n".join(lines)))

    def _build(self, task: str) -> ToolResult:
        result = self.build(
            render_template("agent.on_text", task=task, question=self._question) if self.files else task
        )
        if not result.ok:
            # The run's events say why. A small model that is shown the failing test tries to run it.
            variables = (
                render_template("agent.on_variables", names=", ".join(self.files)) if self.files else ""
            )
            return ToolResult(False, render_template("agent.not_built", variables=variables))
        return ToolResult(
            True, render_template("agent.functions", lines="\n".join(self._offer(list(result.components))))
        )

    def _call(self, name: str, arguments: str) -> ToolResult:
        given = arguments.strip()
        if given.startswith(f"{name}("):
            return self._python(given)
        if not re.search("[\"']", given):
            given = ",".join(map(self._quoted, given.split(",")))
        return self._python(f"{name}({given})")

    def _quoted(self, argument: str) -> str:
        """Models leave the quotes off, so a plain word or path that names nothing is taken as text."""
        found = re.fullmatch(r"(\s*(?:\w+\s*=\s*)?)(([^\W\d]\w*)[\w./ -]*?)\s*", argument)
        if not found or found[3] in {
            *self._variables,
            *syntax.BUILTINS,
            "True",
            "False",
            "None",
            "not",
            "lambda",
        }:
            return argument
        is_known = self.finder.usable(found[3]) or found[2].startswith("math.")
        return argument if is_known else f"{found[1]}{found[2]!r}"

    def _find_files(self, pattern: str) -> ToolResult:
        outcome = self._python(f"find_files({pattern or '*'!r})")
        return replace(outcome, found_nothing=outcome.value == "[]")

    def _read_file(self, path: str, shown: int = 3 * SHOWN) -> ToolResult:
        text, name = self.workspace.read(path), re.sub(r"\W", "_", path.rpartition("/")[2], flags=re.ASCII)
        name = name if name[0].isalpha() and "_" in name else f"file_{name}"
        while self.files.get(name, (path,))[0] != path:
            name += "_2"
        self.files[name], self._unsent[name] = (path, text), text
        self._variables.add(name)
        start = repr(text[:shown]) + "..." * (len(text) > shown)
        return ToolResult(True, render_template("agent.file", name=name, path=path, start=start))

    def _write_file(self, path: str, content: str) -> ToolResult:
        if content.strip() in self._variables - self._borrowed.keys():
            return self._python(f"write_file({path!r}, str({content.strip()}))")
        return ToolResult(True, self._write(path, content))

    def _write(self, path: str, text: str | list[str]) -> str:
        """Code may swallow a refusal, so the model is told of each write regardless."""
        if isinstance(text, list) and all(isinstance(line, str) for line in text):
            text = "".join(line.removesuffix("\n") + "\n" for line in text)
        if not isinstance(path, str) or not isinstance(text, str):
            raise InputError("write_file takes a path, and a text or a list of lines.")
        try:
            self._written.append(self.workspace.write(path, text))
        except InputError as error:
            self._written.append(str(error))
            raise
        for name, (known, _) in self.files.items():
            if os.path.normpath(known) == os.path.normpath(path):
                self.files[name], self._unsent[name] = (known, text), text
        return self._written[-1]

    def _python(self, code: str) -> ToolResult:
        code = self._bound(_with_result(code))
        self._written.clear()
        unsent, self._unsent, is_alive = self._unsent, {}, False
        try:
            value = self._session.execute(code, unsent)
            is_alive = "variables are gone" not in value.text
        finally:
            # A process that ends takes its variables along, but the files can be given again.
            self._unsent |= {name: text for name, (_, text) in self.files.items() if not is_alive}
        printed = [_clipped(value.output.strip(), SHOWN)] if value.output.strip() else []
        if not value.ok:
            return ToolResult(
                False,
                "\n".join([*printed, render_template("agent.error", problem=_clipped(value.text, SHOWN))]),
            )
        self._variables.update(name for statement in syntax.statements(code) for name in statement.binds)
        last = syntax.parse(code).body[-1:]
        if last and isinstance(last[0], syntax.Function):
            text = render_template("agent.defined", signature=signature(last[0]))
            return ToolResult(True, text, code, value.text, is_definition=True)
        shown = [] if value.text == "None" and (printed or self._written) else [_clipped(value.text, SHOWN)]
        notes = [note for note in self._written if note not in value.text]
        return ToolResult(
            True,
            render_template("agent.result", text="\n".join([*printed, *notes, *shown])),
            code,
            value.text,
        )

    def _bound(self, code: str) -> str:
        """Brings in the components and the standard modules that the code uses without importing."""
        lines = []
        for name in sorted(syntax.free_names(code) - syntax.BUILTINS - self._variables):
            line = None if name in self.functions else import_for(name, code)
            if not line and (component := self.functions.get(name) or self.finder.usable(name)):
                loaded = self._loaded | {component.name: component}
                self._session.load(self.finder.store.closure(list(loaded.values())))
                self._loaded = loaded
            lines += [line] if line else []
        return syntax.with_imports(code, lines)

    def _offer(self, components: list[Component]) -> list[str]:
        fresh = {component.name: component for component in components if component.name not in self.lent}
        self.functions |= fresh
        return [
            f"{each.signature}  # {each.description[:160]}".removesuffix("  # ") for each in fresh.values()
        ]


def _with_result(code: str) -> str:
    """The code, ending in a line that keeps its result in `result` and one that shows it."""
    try:
        body = syntax.parse(parsable(code)).body
    except SyntaxError as error:
        raise InputError(f"SyntaxError: {error.msg}: {(error.text or '').strip()[:120]}") from None
    last = body[-1] if body else None
    if isinstance(last, ast.Expr | ast.Return) and (value := last.value):
        printing = isinstance(value, ast.Call) and ast.unparse(value.func) == "print" and len(value.args) == 1
        value = value.args[0] if printing and isinstance(value, ast.Call) else value
        body[-1:] = ast.parse(f"result = ({ast.unparse(value)})\nresult").body
    elif last and not isinstance(last, syntax.Definition):
        # After an assignment it is that variable, and after a loop the one that the loop filled.
        assigned = [ast.unparse(line.targets[0]) for line in body if isinstance(line, ast.Assign)]
        touched = {node.id for node in ast.walk(last) if isinstance(node, ast.Name)}
        for name in [name for name in assigned if name in touched][-1:]:
            body += ast.parse(f"result = {name}\nresult").body
    return "\n".join(map(ast.unparse, body))


def _clipped(text: str, room: int) -> str:
    return (
        text
        if len(text) <= room
        else text[:room] + render_template("agent.clipped", count=f"{len(text) - room:,}")
    )

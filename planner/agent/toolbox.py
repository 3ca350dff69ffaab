"""Carries out the agent's actions. Whatever goes wrong with one is its result, for the model to read."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...engine.models.client import Cancelled
from ...engine.results import Result
from ...engine.retrieval.finder import Finder, about, keywords
from ...engine.templates.text import render_template
from ...engine.verifier import Verifier
from ...engine.verifier.results import Value
from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.signatures import signature
from ...registry.source.stdlib import import_for
from . import snippets
from .allowances import GUIDED, Allowances
from .open_files import OpenFiles
from .user_tools import Lent
from .workspace import Workspace

_TEXT_FILE = re.compile(r"[\w./-]*\w\.(txt|md|csv|tsv|json|toml|ya?ml|html|xml|log|py)")


@dataclass(frozen=True)
class ToolResult:
    """If code ran, `code` is that code, and `value` is the text of its last expression.

    `useless_next` are the tools that a weak model is kept from in its next turn.
    """

    ok: bool
    text: str
    code: str = ""
    value: str = ""
    useless_next: tuple[str, ...] = ()
    found_nothing: bool = False


@dataclass
class Toolbox:
    """`functions` are the components that the model was told of."""

    finder: Finder
    verifier: Verifier
    workspace: Workspace
    lent: Mapping[str, Lent]
    build: Callable[[str], Result]
    is_late: Callable[[], bool]
    functions: dict[str, Component] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.files = OpenFiles(self.workspace)
        own = {
            "read_file": self.files.read,
            "write_file": self._write_from_code,
            "find_files": self.workspace.find,
            "file_size": self.workspace.size,
        }
        self._borrowed = {name: self._timely(function) for name, function in {**self.lent, **own}.items()}
        self._session = self.verifier.session([], self._borrowed)
        self._loaded: dict[str, Component] = {}
        self._variables = set(self._borrowed)
        self._recalled: list[str] = []
        self._question = ""
        self._allowances = GUIDED
        self._executions = 0
        self._written: list[str] = []

    def close(self) -> None:
        self._session.close()

    def introduce(self, question: str, allowances: Allowances) -> tuple[str, set[str]]:
        """What the model should know for this question, and the tools that are no way to begin it."""
        self._allowances = allowances
        self.files.typed.clear()
        paths = self._allow_named(question)
        lines = []
        for path in dict.fromkeys([*self._recalled, *paths]):
            lines.append(self._guarded(self._open, path=path, shown=allowances.named_file).text)
        self._recalled = []
        topic, self._question = question, question[:300]
        for path in paths:
            topic, self._question = topic.replace(path, ""), self._question.replace(path, "the text")
        asked = keywords(topic)
        least = min(len(asked), 2)
        related = self.finder.related(topic)
        if allowances.is_guided:
            # A weak model calls whatever is listed, so one word in common is not enough.
            related = [each for each in related if len(asked & about(each)) >= least]
        summaries = [lent.summary for lent in self.lent.values()]
        offered = self._offer([*self.finder.mentioned(topic), *related])
        lines.append(_listing([*summaries, *offered]))

        means_lent = any(len(asked & keywords(summary)) >= max(least, 1) for summary in summaries)
        barred = {"answer"} if paths or means_lent else set()
        if allowances.is_guided and self._names_new_file(question):
            lines.append(render_template("agent.deriving" if paths else "agent.writing"))
            barred.add("build")
        return "\n".join(lines), barred

    def recall(self, question: str) -> None:
        """The files that an earlier question named are read again for the next one."""
        self._recalled += self._allow_named(question)

    def act(self, action: Mapping[str, Any]) -> ToolResult:
        arguments = {key: value for key, value in action.items() if key != "tool"}
        result = self._guarded(getattr(self, f"_{action['tool']}"), **arguments)
        return replace(result, useless_next=("build", "answer")) if action["tool"] == "build" else result

    def _allow_named(self, question: str) -> list[str]:
        """Lets what the question names be read, and gives the first few files of it."""
        self.workspace.allow(words := _list_words(question))
        return list(dict.fromkeys(filter(self.workspace.has, words)))[:8]

    def _names_new_file(self, question: str) -> bool:
        """A word may be part of a quoted name with spaces in it."""
        words = _list_words(question)
        existing = " ".join(filter(self.workspace.has, words))
        return any(_TEXT_FILE.fullmatch(word) and word not in existing for word in words)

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
        lines = self._offer([hit for hit in self.finder.hits(text, 5) if hit.is_proven])
        if not lines:
            return ToolResult(True, render_template("agent.no_hits"), found_nothing=True)
        return ToolResult(True, _listing(lines))

    def _build(self, task: str) -> ToolResult:
        is_guided, names = self._allowances.is_guided, ", ".join(self.files.variables)
        if is_guided and names:
            task = render_template("agent.on_text", task=task, question=self._question)
        result = self.build(task)
        if result.ok:
            return ToolResult(True, _listing(self._offer(list(result.components))))
        if is_guided:
            # The run's events say why. A weak model that is shown the failing test tries to run it.
            variables = render_template("agent.on_variables", names=names) if names else ""
            return ToolResult(False, render_template("agent.not_built", variables=variables))
        reasons = "\n".join(failure.reason for failure in result.failures)
        return ToolResult(False, render_template("agent.build_failed", reasons=self._cut(reasons)))

    def _call(self, name: str, arguments: str) -> ToolResult:
        given = arguments.strip()
        if given.startswith(f"{name}("):
            return self._python(given)
        if self._allowances.is_guided:
            given = snippets.with_quotes(given, self._is_known)
        return self._python(f"{name}({given})")

    def _is_known(self, name: str) -> bool:
        return name in self._variables or bool(self.finder.usable(name))

    def _find_files(self, pattern: str) -> ToolResult:
        outcome = self._python(f"find_files({pattern or '*'!r})")
        return replace(outcome, found_nothing=outcome.value == "[]")

    def _read_file(self, path: str) -> ToolResult:
        return self._open(path, self._allowances.read_file)

    def _open(self, path: str, shown: int) -> ToolResult:
        line = self.files.open(path, shown)
        self._variables.update(self.files.variables)
        return ToolResult(True, line)

    def _write_file(self, path: str, content: str) -> ToolResult:
        if content.strip() in self._variables - self._borrowed.keys():
            return self._python(f"write_file({path!r}, str({content.strip()}))")
        return ToolResult(True, self.files.write(path, content, is_typed=True))

    def _write_from_code(self, path: str, text: str | list[str]) -> str:
        """Code may swallow a refusal, so the model is told of each write regardless."""
        if isinstance(text, list) and all(isinstance(line, str) for line in text):
            text = "".join(line.removesuffix("\n") + "\n" for line in text)
        if not isinstance(path, str) or not isinstance(text, str):
            raise InputError("write_file takes a path, and a text or a list of lines.")
        try:
            self._written.append(self.files.write(path, text, is_typed=False))
        except InputError as error:
            self._written.append(str(error))
            raise
        return self._written[-1]

    def _python(self, code: str) -> ToolResult:
        code = self._bound(snippets.with_result(code))
        self.files.typed.update(snippets.literals(code))
        self._written.clear()
        value = self._execute(code)
        lines = [self._cut(value.output.strip())] if value.output.strip() else []
        if not value.ok:
            lines.append(render_template("agent.error", problem=self._cut(value.text)))
            return ToolResult(False, "\n".join(lines))
        statements = syntax.statements(code)
        for statement in statements:
            self._variables.update(statement.binds)
        if statements and isinstance(last := statements[-1].node, syntax.Function):
            text = render_template("agent.defined", signature=signature(last))
            return ToolResult(True, text, code, value.text, useless_next=("answer",))
        is_told = value.text == "None" and bool(lines or self._written)
        lines += [note for note in self._written if note not in value.text]
        if not is_told:
            lines.append(self._cut(value.text))
        return ToolResult(True, render_template("agent.result", text="\n".join(lines)), code, value.text)

    def _execute(self, code: str) -> Value:
        """A process that ends takes its variables along, but the files can be given again."""
        self._executions += 1
        variables = {**self.files.unsent, "_execution": self._executions}
        self.files.unsent = {}
        is_alive = False
        try:
            value = self._session.execute(code, variables)
            is_alive = value.ok or self._session.execute("_execution").text == str(self._executions)
            return value
        finally:
            if not is_alive:
                self.files.resend()

    def _bound(self, code: str) -> str:
        """Brings in the components and the standard modules that the code uses without importing."""
        lines = []
        for name in sorted(syntax.free_names(code) - syntax.BUILTINS - self._variables):
            line = None if name in self.functions else import_for(name, code)
            if not line and (component := self.functions.get(name) or self.finder.usable(name)):
                loaded = self._loaded | {component.name: component}
                self._session.load(self.finder.store.closure(list(loaded.values())))
                self._loaded = loaded
            if line:
                lines.append(line)
        return syntax.with_imports(code, lines)

    def _offer(self, components: list[Component]) -> list[str]:
        fresh = {component.name: component for component in components if component.name not in self.lent}
        self.functions |= fresh
        shown = self._allowances.description
        return [
            f"{each.signature}  # {each.description[:shown]}".removesuffix("  # ") for each in fresh.values()
        ]

    def _cut(self, text: str) -> str:
        shown = self._allowances.result
        if len(text) <= shown:
            return text
        return text[:shown] + render_template("agent.clipped", count=f"{len(text) - shown:,}")


def _list_words(question: str) -> list[str]:
    """What is in quotes, and then each word without its punctuation."""
    quoted = re.findall(r"[\"'`“‘]([^\"'`”’]+)", question)
    return [*quoted, *(word.strip("\"'`“”‘’()[],;:?!").rstrip(".?") for word in question.split()[:200])]


def _listing(functions: list[str]) -> str:
    if not functions:
        return render_template("agent.no_functions")
    return render_template("agent.functions", lines="\n".join(functions))

"""Two requests about a whole module: a first draft of all its steps, and tests that use them together."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.signatures import stub
from ...registry.suites.testfile import TestFile
from ..events import Notice
from ..models import Prompt, Reply
from ..models.protocol import Messages, size
from ..replies.model_tests import tests_for_module
from ..replies.reading import UnusableReplyError, read_component, read_tests
from ..replies.repair import parsable
from ..replies.trimming import left_out, only_what_matters, without_demos
from ..replies.truncation import finished_code, tests_are_over
from ..templates.text import render_template, template
from .environment import StepEnvironment
from .prompt import reply_schema, style_of, test_excerpts
from .spec import FirstDraft

DRAFT, TESTS = "module draft", "module tests"
"""What these requests are called in a run's events."""


@dataclass(frozen=True)
class Outline:
    """A module as the model is shown it. `lines` has one for each step that is still to be built.

    `requirements` are those to write tests for.
    """

    task: str
    lines: Mapping[str, str]
    existing: Sequence[Component]
    tests: Sequence[TestFile]
    modules: Collection[str]
    requirements: Sequence[str] = ()


def read_draft(reply: Reply) -> str:
    """Empty if the reply has no code that can be used."""
    try:
        return syntax.one_per_line(parsable(read_component(reply, fenced=True)["source_code"]))
    except (UnusableReplyError, SyntaxError):
        return ""


def split_draft(env: StepEnvironment, code: str, names: Collection[str]) -> dict[str, FirstDraft]:
    """Each step's part of the draft, with the helpers that it needs. In the file, they share those again."""
    found, model = without_demos(code, names), env.clients[0].connect().name
    drafts = {}
    for name in names:
        own = [s for s in found if isinstance(s.node, syntax.Import) or not s.binds & {*names} - {name}]
        if any(name in s.binds and not isinstance(s.node, syntax.Import) for s in own):
            drafts[name] = FirstDraft(only_what_matters(syntax.join(own, code), [name]), model)
    if drafts and (gone := left_out(code, *(each.code for each in drafts.values()))):
        env.listener(Notice(f"Left out of the module's draft: {'; '.join(gone)}"))
    return drafts


def ask_for_tests(env: StepEnvironment, outline: Outline, tried: int) -> str:
    reply = ask(env, outline, TESTS, tried)
    return read_tests(reply) if reply else ""


def read_module_tests(
    env: StepEnvironment, outline: Outline, text: str, names: Collection[str]
) -> TestFile | None:
    shown = [outline.task, *outline.lines.values(), *(file.code for file in outline.tests)]
    said = "\n".join([*shown, *(member.source_code for member in outline.existing)])
    found = tests_for_module(text, names, env.finder.usable, outline.modules, said)
    if found.left_out:
        env.listener(Notice(f"Left out of the module's tests: {'; '.join(found.left_out)}."))
    return found.file


def ask(env: StepEnvironment, outline: Outline, what: str, tried: int) -> Reply | None:
    """Asks for the DRAFT or the TESTS. None if the context has no room for a whole module."""
    client = env.clients[0]
    model = client.connect()
    key, terse = "source_code" if what == DRAFT else "test_code", model.profile.terse
    messages, parts = _messages(env, outline, key, terse=terse), len(outline.requirements or outline.lines)
    # A weak model that is asked for a test or two may go on until its room is spent.
    least = 320 if what == TESTS and model.profile.cuts_overruns else model.profile.room
    room = min(max(least, 160 * parts), model.context - size(messages))
    if room < 60 * parts:
        return None
    enough = (finished_code if what == DRAFT else tests_are_over) if model.profile.cuts_overruns else None
    prompt = Prompt(
        messages, None if terse else reply_schema([key]), room, 0.7 if tried else 0.0, tried + 1, enough
    )
    reply = client.ask(prompt, what, 1)
    client.report(what, 1, prompt, reply, True, "")
    return reply


def _messages(env: StepEnvironment, outline: Outline, key: str, *, terse: bool) -> Messages:
    form = render_template("module.fenced") if terse else render_template("module.json", field=key)
    system = render_template(f"module.{key}{'_terse' if terse else ''}", form=form)
    stubs = "\n\n".join(stub(member, documented=not terse) for member in outline.existing)
    excerpts = [line for file in outline.tests for line in test_excerpts(file.code, outline.task)][:30]
    # Words under a header look like a docstring, so a weak model writes the code again ahead of its tests.
    lines = [
        line.replace("\n    ", "  # ", 1).replace("\n    ", "; ") if terse else line
        for line in outline.lines.values()
    ]
    if terse:
        # Left to itself it writes records with no `==`, which its tests then compare.
        lines = [
            re.sub(r"^(?=[A-Z]\w*(?<!Error)(?<!Exception)\(\w+:)", "@dataclass class ", line)
            for line in lines
        ]
    sections = [
        outline.task,
        render_template("step.existing", stubs=stubs) if stubs else "",
        render_template("step.packages", modules=", ".join(sorted(outline.modules)[:12]))
        if outline.modules
        else "",
        render_template("step.must_pass", tests="\n".join(excerpts)) if excerpts else "",
    ]
    listed = "\n".join(f"{number}. {text}" for number, text in enumerate(outline.requirements, 1))
    example = template("module")["example"]

    def list_endings(lines: str, requirements: str) -> list[str]:
        is_weak_tester = terse and key == "test_code"
        return [
            lines and render_template("module.imported" if is_weak_tester else "module.outline", lines=lines),
            render_template("module.requirements", lines=requirements) if key == "test_code" else "",
            render_template("module.begin") if is_weak_tester else "",
        ]

    sections += list_endings("\n".join(lines), listed)
    shown_task = "\n\n".join(
        filter(None, [example["task"], *list_endings(example["outline"], example["requirements"])])
    )
    shown = (("user", shown_task), ("assistant", f"```python\n{example[key]}\n```")) if terse else ()
    return (("system", system + style_of(env)), *shown, ("user", "\n\n".join(filter(None, sections))))

"""The agent's loop: one action a turn, until it answers or reaches a limit."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from ...engine.add.module import add
from ...engine.events import Acted, Consent, Notice
from ...engine.models import Prompt, Reply
from ...engine.models.client import Cancelled, ModelClient
from ...engine.replies.reading import UnusableReplyError
from ...engine.results import Result
from ...engine.templates.text import render_template
from ...registry.errors import InputError, UnsolvedError
from ..plans.request import MAX_TASK, Request
from ..runs import lifecycle, ownership
from ..services import Services
from . import asks_an_agent
from .actions import TOOLS, Actions
from .allowances import allowances_for
from .course import Course, Response
from .save import recipe
from .toolbox import Toolbox, ToolResult
from .transcript import Exchange, fitted, instructions, recalled
from .user_tools import Tools, lend
from .workspace import Workspace


class Chat:
    """A conversation with the agent, from `Toolcrib.chat`. `id` is None until the first question."""

    def __init__(
        self,
        services: Services,
        conversation: int | None,
        tools: Tools,
        allow: Sequence[str],
        approve: Consent | None,
        folder: Path,
    ) -> None:
        allowed = {allow} if isinstance(allow, str) else set(allow)
        if unknown := sorted(allowed - TOOLS.keys()):
            raise InputError(f"There is no tool named {unknown[0]}.", "Only write_file needs to be allowed.")
        self.id, self._services, self._stored = conversation, services, services.store.conversations
        self._exchanges = [] if conversation is None else recalled(self._stored.turns(conversation))
        self._rounds: list[list[ToolResult]] = []
        self._deadline, self._left_out, self._busy = 0.0, "", threading.Lock()

        def approved(question: str) -> bool:
            if "write_file" in allowed or not approve:
                services.listener(Notice(f"{question} {'yes' if 'write_file' in allowed else 'no'}"))
                return "write_file" in allowed
            asked = time.monotonic()
            agreed = approve(question)
            self._deadline += time.monotonic() - asked
            return agreed

        workspace = Workspace(folder, approved)
        self._toolbox = Toolbox(
            services.finder, services.verifier, workspace, lend(tools), self._build, self._is_late
        )
        for exchange in self._exchanges[-3:]:
            self._toolbox.recall(exchange.question)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the sandboxed process that holds the variables. The conversation stays stored."""
        self._toolbox.close()

    @asks_an_agent
    def ask(self, question: str, *, returns: Any = str) -> Any:
        """The answer, as a valid `returns`. Raises UnsolvedError at the limit of steps or of time."""
        question = question.replace("\0", "").strip()
        if not question or len(question) > MAX_TASK:
            raise InputError(f"A question needs between 1 and {MAX_TASK:,} characters.")
        actions, settings = Actions(returns), self._services.settings
        if not self._busy.acquire(blocking=False):
            raise InputError("This conversation is busy with another question.", "Start a second one.")
        try:
            self._services.model()
            self._deadline = time.monotonic() + settings.ask_seconds
            return self._answer(question, actions)
        except Cancelled:
            message = f"There was no answer within {settings.ask_seconds:g} seconds."
            raise UnsolvedError(message, "Ask for less at once, or raise `ask_seconds`.") from None
        finally:
            self._busy.release()

    def save(self, name: str, *, confirm: Consent | None = None) -> Result:
        """Stores the code behind the last answer as a function, with the result that it gave as your test.

        Calling this vouches for that result, unless `confirm` is given, which is then shown both.
        """
        box, question = self._toolbox, self._exchanges[-1].question if self._exchanges else ""
        code, test = recipe(name, question, self._rounds, box.files.variables, box.workspace.read, box.lent)
        value = next(outcome.value for outcome in reversed(self._rounds[-1]) if outcome.code)
        kept = "Its test will hold the text of the files that it read, and is exported with it."
        if confirm and not confirm(f"{code}\n{kept}\nIt gave {value[:600]}. Is that right?"):
            raise InputError("The result was not confirmed, so nothing was saved.")
        services = self._services
        return add(services.store, services.verifier, code, tests=test, listener=services.listener)

    def _answer(self, question: str, actions: Actions) -> Any:
        steps = self._services.settings.ask_steps
        client = ModelClient(self._services.model, self._services.listener, self._is_late)
        course = self._begin(question, actions)
        for number in range(1, steps + 2):
            is_last = number > steps
            tools = {"answer"} if is_last else course.tools
            reply = client.ask(self._prompt(actions, tools, course, number), "agent", number)
            action = None
            try:
                action = actions.read(reply)
                has_grounds = any(result.ok for result in self._rounds[-1])
                if is_last and not (action["tool"] == "answer" and has_grounds):
                    break
                if action["tool"] == "answer":
                    return self._accept(action, actions)
                response = Response(reply, action, self._act(action))
            except UnusableReplyError as error:
                refusal = ToolResult(False, render_template("agent.error", problem=str(error)))
                response = Response(reply, None, refusal)
            self._report(reply, action, response.result)
            found_nothing = {result.found_nothing for result in self._rounds[-1]} == {True}
            course.note(response, found_nothing=found_nothing)
        raise course.out_of_steps(steps)

    def _begin(self, question: str, actions: Actions) -> Course:
        model = self._services.model()
        allowances = allowances_for(model)
        introduction, at_first = self._toolbox.introduce(question, allowances)
        parts = [introduction, render_template("agent.question", question=question), actions.form]
        self._exchanges.append(Exchange(question, "\n".join(filter(None, parts))))
        self._rounds.append([])
        self._record("question", text=question)
        return Course(allowances.is_guided, at_first, allowances.room, most_room=model.context // 3)

    def _prompt(self, actions: Actions, tools: set[str], course: Course, seed: int) -> Prompt:
        start = instructions(is_guided=course.is_guided)
        messages, left_out = fitted(start, self._exchanges, self._services.model().context - course.room)
        if left_out and left_out != self._left_out:
            self._services.listener(Notice(f"The model's context has no room for {left_out}."))
        if left_out:
            self._toolbox.files.seen.clear()
        self._left_out = left_out
        functions = [*self._toolbox.lent, *self._toolbox.functions]
        return Prompt(messages, actions.schema(tools, functions), course.room, course.temperature, seed)

    def _accept(self, action: dict[str, Any], actions: Actions) -> Any:
        value = actions.value(action["value"])
        self._exchanges[-1].answer = _as_said(action)
        self._record("answer", action=action)
        return value

    def _act(self, action: dict[str, Any]) -> ToolResult:
        steps, said = self._exchanges[-1].steps, _as_said(action)
        earlier = [result for step, result in steps if step == said]
        # After another step the same call may well give something new, but not for ever.
        if len(earlier) > 1 or (earlier and steps[-1][0] == said):
            text = render_template("agent.repeated", result=earlier[0])
            return ToolResult(False, text, useless_next=(action["tool"],))
        result = self._toolbox.act(action)
        self._rounds[-1].append(result)
        return result

    def _report(self, reply: Reply, action: dict[str, Any] | None, result: ToolResult) -> None:
        """Tells the model, the stored conversation and the listener of a step."""
        said = _as_said(action) if action else reply.text[:200]
        # Some servers refuse a conversation that holds an empty message.
        self._exchanges[-1].steps.append(
            (said if said.strip() else render_template("agent.nothing"), result.text)
        )
        action = action or {"tool": "reply"}
        self._record("action", action=action, result=result.text, ok=result.ok)
        detail = ", ".join(str(value) for key, value in action.items() if key != "tool")
        self._services.listener(Acted(action["tool"], detail, result.text, result.ok))

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def _build(self, task: str) -> Result:
        run = lifecycle.queue(
            self._services, Request(task.replace("\0", "").strip(), planning="none", author="model"), None
        )
        seconds = max(self._deadline - time.monotonic(), 0)
        timer = threading.Timer(seconds, ownership.cancel, [self._services.store.runs, run])
        timer.start()
        try:
            return lifecycle.carry_out(self._services, run)
        finally:
            timer.cancel()

    def _record(self, role: str, **data: Any) -> None:
        if self.id is None:
            self.id = self._stored.start(data["text"][:200], str(self._toolbox.workspace.folder))
        self._stored.append(self.id, role, data)


def _as_said(action: dict[str, Any]) -> str:
    return json.dumps(action, ensure_ascii=False)

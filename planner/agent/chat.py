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
from ...engine.models import Prompt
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
from .save import recipe
from .toolbox import Toolbox, ToolResult
from .transcript import Exchange, fitted, recalled
from .user_tools import Tools, lend
from .workspace import Workspace

_ROOM = 512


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
        code, test = recipe(name, question, self._rounds, box.files, box.workspace.read, box.lent)
        value = next(outcome.value for outcome in reversed(self._rounds[-1]) if outcome.code)
        if confirm and not confirm(f"{code}\nIt gave {value[:600]}. Is that right?"):
            raise InputError("The result was not confirmed, so nothing was saved.")
        services = self._services
        return add(services.store, services.verifier, code, tests=test, listener=services.listener)

    def _answer(self, question: str, actions: Actions) -> Any:
        services, steps = self._services, self._services.settings.ask_steps
        introduction, at_first = self._toolbox.introduce(question)
        opening = "\n".join(
            filter(None, [introduction, render_template("agent.question", question=question), actions.form])
        )
        self._exchanges.append(exchange := Exchange(question, opening))
        self._rounds.append([])
        self._record("question", text=question)
        client = ModelClient(services.model, services.listener, self._is_late)
        # A small model would sooner guess than look.
        bars_tools = services.model().profile.bars_tools
        barred, room, troubles = at_first, _ROOM, 0
        for number in range(1, steps + 2):
            tools = {"answer"} if number > steps else TOOLS.keys() - (barred if bars_tools else set())
            prompt = self._prompt(actions, tools, room, troubles, number)
            reply = client.ask(prompt, "agent", number)
            room *= 2 if reply.ending == "length" else 1
            said, action = reply.text[:200], {"tool": "reply"}
            try:
                action = actions.read(reply)
                said = json.dumps(action, ensure_ascii=False)
                if action["tool"] == "answer":
                    if number > steps and not any(outcome.ok for outcome in self._rounds[-1]):
                        break
                    value, exchange.answer = actions.value(action["value"]), said
                    self._record("answer", action=action)
                    return value
                if number > steps:
                    break
                outcome, barred = self._act(action, said, exchange)
            except UnusableReplyError as error:
                outcome = ToolResult(False, render_template("agent.error", problem=str(error)))
            troubles = 0 if outcome.ok else troubles + 1
            in_vain = {each.found_nothing for each in self._rounds[-1]} == {True}
            if number == troubles == 1 or (in_vain and number < 3):
                barred = barred | at_first
            exchange.steps.append((said, outcome.text))
            self._record("action", action=action, result=outcome.text, ok=outcome.ok)
            detail = ", ".join(str(value) for key, value in action.items() if key != "tool")
            services.listener(Acted(action["tool"], detail, outcome.text, outcome.ok))
        raise UnsolvedError(
            f"There was no answer within {steps} steps.", "Ask for less, or raise `ask_steps`."
        )

    def _act(self, action: dict[str, Any], said: str, exchange: Exchange) -> tuple[ToolResult, set[str]]:
        """The outcome, and the tools that are of no use next."""
        tool, earlier = action["tool"], [step for step, _ in exchange.steps]
        # After another step the same call may well give something new, but not for ever.
        if earlier[-1:] == [said] or earlier.count(said) > 1:
            before = exchange.steps[earlier.index(said)][1]
            return ToolResult(False, render_template("agent.repeated", result=before)), {tool}
        outcome = self._toolbox.act(action)
        self._rounds[-1].append(outcome)
        if tool == "build":
            return outcome, {"build", "answer"}
        return outcome, {"answer"} if outcome.is_definition else set()

    def _prompt(self, actions: Actions, tools: Any, room: int, troubles: int, seed: int) -> Prompt:
        context = self._services.model().context
        room = min(room, context // 3)
        messages, left_out = fitted(self._exchanges, context - room)
        if left_out and left_out != self._left_out:
            self._services.listener(Notice(f"The model's context has no room for {left_out}."))
        self._left_out = left_out
        functions = [*self._toolbox.lent, *self._toolbox.functions]
        return Prompt(messages, actions.schema(tools, functions), room, min(0.4 * troubles, 0.8), seed)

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

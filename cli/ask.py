"""The agent: one question, or a chat."""

from __future__ import annotations

import contextlib
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer

from ..planner import InputError, Toolcrib, ToolcribError
from .dialogue import agrees
from .options import Db, Json, ModelName, attended, open_crib
from .output import command, format_time, note, show, show_json
from .progress import Display, headline
from .results import describe

if TYPE_CHECKING:
    from ..engine.results import Result
    from ..planner.agent.chat import Chat

Question = Annotated[str | None, typer.Argument(help="Leave it out for a chat.", show_default=False)]

_HELP = "/save NAME stores the steps behind the last answer, and /quit leaves."
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def ask(
    question: Question = None,
    go_on: Annotated[
        bool, typer.Option("--continue", "-c", help="Continue this folder's last chat.")
    ] = False,
    conversation: Annotated[int | None, typer.Option(metavar="N", help="Continue this chat.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the last 20 chats.")] = False,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Approve a tool in advance: write_file.")
    ] = None,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Store the steps as a component.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="The most tool calls.", show_default="8")] = None,
    model: ModelName = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Agree to downloads, and vouch for --save. Allows no write.")
    ] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Answer a question with the registry and this folder's files, building the tools that are missing."""
    if save and (question is None or not (yes or attended())):
        raise InputError("--save needs a question, and someone to confirm its result.", "Or pass --yes.")
    from ..planner.plans.plan import is_name

    if save is not None and not is_name(save):
        raise InputError(f"{save!r} is not a public Python name.", "Give --save one such as count_words.")
    with open_crib(db, yes=yes, model=model, ask_steps=steps) as crib:
        if listing:
            return _list(crib, as_json)
        number = _find_last(crib) if go_on and conversation is None else conversation
        with crib.chat(number, allow=allow or (), approve=_approve if attended() else None) as chat:
            if question is None:
                _converse(chat, as_json)
            else:
                _answer(chat, question, save, yes, as_json)


def _answer(chat: Chat, question: str, save: str | None, yes: bool, as_json: bool) -> None:
    Display.current.acted.clear()
    answer, saved = chat.ask(question), None
    Display.current.clear()
    if not as_json:
        show(answer)
    try:
        saved = chat.save(save, confirm=None if yes else agrees) if save else None
    finally:
        # The answer stands even if it cannot be saved.
        if as_json:
            data = {"answer": answer, "conversation": chat.id, "steps": [*map(vars, Display.current.acted)]}
            show_json(data | ({"saved": saved.to_json()} if saved else {}))
    if saved and not as_json:
        _describe(saved)
    if saved and not saved.ok:
        raise typer.Exit(1)


def _converse(chat: Chat, as_json: bool) -> None:
    """Reads a question a line. Off a terminal, the first error ends it."""
    if attended():
        note(f"Ask away. {_HELP}", "dim")
    try:
        while (line := _next_line()) not in (None, "/quit", "/exit"):
            try:
                if line:
                    _obey(chat, line, as_json)
            except (ToolcribError, KeyboardInterrupt) as error:
                if not attended():
                    raise
                Display.current.clear()
                note(str(error) or "Stopped.", "red")
    finally:
        if chat.id is not None:
            note(f"To continue: {command()} ask --conversation {chat.id}", "dim")


def _obey(chat: Chat, line: str, as_json: bool) -> None:
    match line.split():
        case ["/save", name]:
            if not attended():
                raise InputError("/save needs someone to confirm the result.", "Use --save NAME --yes.")
            saved = chat.save(name, confirm=agrees)
            if as_json:
                show_json({"saved": saved.to_json()})
            else:
                _describe(saved)
        case [word, *rest] if word == "/save" or (word[0] == "/" and word[1:].isalpha() and not rest):
            note(_HELP)
        case _:
            _answer(chat, line, None, False, as_json)


def _next_line() -> str | None:
    if not attended():
        line = sys.stdin.readline() if sys.stdin else ""
        return line.strip() if line else None
    try:
        if not sys.stdout.isatty():
            # `input` would put its prompt among the answers.
            print("> ", end="", file=sys.stderr, flush=True)
            return input().strip()
        with contextlib.suppress(ImportError):
            import_module("readline")  # It gives `input` line editing and a history.
        return input("> ").strip()
    except (EOFError, KeyboardInterrupt) as error:
        note("")
        if isinstance(error, KeyboardInterrupt):
            raise
        return None


def _describe(saved: Result) -> None:
    Display.current.clear()
    describe(saved)


def _approve(question: str) -> bool:
    *diff, last = question.split("\n")
    Display.current.clear()
    for line in diff:
        note(line, _DIFF_STYLES.get(line[:1], ""))
    return agrees(last)


def _find_last(crib: Toolcrib) -> int:
    here = crib.conversations(limit=1, folder=".")
    if not here:
        raise InputError("There is no earlier chat in this folder.", "Leave out --continue.")
    return here[0].id


def _list(crib: Toolcrib, as_json: bool) -> None:
    found = crib.conversations()
    if as_json:
        show_json([vars(each) for each in found])
        return
    if not found:
        note("No chats yet.")
    for each in found:
        when = (f"{format_time(each.updated_at)}  ", "dim")
        show((f"{each.id:>4}  ", "bold"), when, headline(each.title, 70))


COMMANDS = {"ask": ask}

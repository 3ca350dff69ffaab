"""The agent: one question, or a chat."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..engine import events
from ..planner import InputError, Toolcrib, UnsolvedError
from .options import Db, Json, ModelName, attended, open_crib
from .output import command, note, show, show_json
from .progress import Display, headline
from .results import describe

if TYPE_CHECKING:
    from ..planner.chat import Chat

Question = Annotated[str | None, typer.Argument(help="Leave it out for a chat.", show_default=False)]


def ask(
    question: Question = None,
    go_on: Annotated[
        bool, typer.Option("--continue", "-c", help="Continue this folder's last chat.")
    ] = False,
    conversation: Annotated[int | None, typer.Option(metavar="N", help="Continue this chat.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the stored chats.")] = False,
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
    with open_crib(db, yes=yes, model=model, ask_steps=steps) as crib:
        if listing:
            _list(crib, as_json)
            return
        number = _last(crib) if go_on and conversation is None else conversation
        with crib.chat(number, allow=allow or (), approve=_confirm if attended() else None) as chat:
            if question is None:
                _converse(chat, as_json)
                return
            answer = chat.ask(question)
            if not as_json:
                _print(answer)
            saved = chat.save(save, confirm=None if yes else _confirm) if save else None
            if as_json:
                show_json(_data(chat, answer) | ({"saved": saved.to_json()} if saved else {}))
            elif saved:
                describe(saved)
            if saved and not saved.ok:
                raise typer.Exit(1)


def _converse(chat: Chat, as_json: bool) -> None:
    """Reads a question a line. Off a terminal, the first error ends it."""
    if attended():
        note("Ask away. /save NAME stores the steps behind the last answer, and /quit leaves.", "dim")
    while (line := _next_line()) not in (None, "/quit", "/exit"):
        try:
            if line and line.split()[0] == "/save":
                describe(chat.save(line[5:].strip(), confirm=_confirm))
            elif line and as_json:
                show_json(_data(chat, chat.ask(line)))
            elif line:
                _print(chat.ask(line))
        except (InputError, UnsolvedError, KeyboardInterrupt) as error:
            if not attended():
                raise
            Display.current.clear()
            note(str(error) or "Stopped.", "red")
    if chat.id is not None:
        note(f"To continue: {command()} ask --conversation {chat.id}", "dim")


def _next_line() -> str | None:
    if attended():
        print("> ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline() if sys.stdin else ""
    return line.strip() if line else None


def _print(answer: str) -> None:
    Display.current.clear()
    show(answer)


def _data(chat: Chat, answer: str) -> dict[str, object]:
    acted, Display.current.acted = Display.current.acted, list[events.Acted]()
    return {"answer": answer, "conversation": chat.id, "steps": [vars(step) for step in acted]}


def _confirm(question: str) -> bool:
    return attended() and Display.current.ask(f"{question} [y/N] ").lower() in ("y", "yes")


def _last(crib: Toolcrib) -> int:
    here = [each.id for each in crib.conversations(limit=1000) if each.folder == str(Path.cwd().resolve())]
    if not here:
        raise InputError("There is no earlier chat in this folder.", "Leave out --continue.")
    return here[0]


def _list(crib: Toolcrib, as_json: bool) -> None:
    found = crib.conversations()
    if as_json:
        show_json([vars(each) for each in found])
    elif not found:
        note("No chats yet.")
    for each in () if as_json else found:
        when = each.updated_at[:16].replace("T", " ")
        show((f"{each.id:>4}  ", "bold"), (f"{when}  ", "dim"), headline(each.title, 70))


COMMANDS = {"ask": ask}

"""What a terminal asks in the midst of a run: a call's result, a choice, or whether a design will do."""

import json
import os
import shlex
import subprocess
import tempfile
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ..engine.events import Question
from ..planner import InputError, Plan, Toolcrib
from ..planner.plans.plan import read_plan
from ..registry.user_files import read_text
from .options import attended, open_crib
from .output import note
from .progress import Display, headline


def open_attended(db: str | None, yes: bool, **settings: Any) -> AbstractContextManager[Toolcrib]:
    """The registry, asking its questions here if someone is there and has not said --yes."""
    hooks = {"choose": choose, "edit_plan": _edit_plan} if attended() and not yes else {}
    return open_crib(db, yes=yes, **hooks, **settings)


def choose(question: str, options: Sequence[str]) -> str | None:
    default = question.default if isinstance(question, Question) else ""
    lettered = dict(zip("abcdefgh", options, strict=False)) if len(options) > 1 or not default else {}
    listing = "".join(f"  {letter}) {headline(option)}\n" for letter, option in lettered.items())
    if default:
        invitation = f"  Enter for {default}, or type the right value (? if you do not know): "
    else:
        invitation = "Your answer, or Enter to skip: "
    answer = Display.current.ask(f"{question}\n{listing}{invitation}")
    return None if answer == "?" else lettered.get(answer, answer) or default or None


def agrees(question: str) -> bool:
    """No, if nobody is there."""
    return attended() and Display.current.ask(f"{question} [y/N] ").lower() in ("y", "yes")


def _edit_plan(plan: Plan) -> Plan:
    while True:
        note("The design:", "bold")
        for step in plan.steps:
            note(f"  {step.signature or step.name}", "cyan")
            for text in filter(None, [*(f'"{each}"' for each in step.requirements), step.description]):
                note(textwrap.indent(textwrap.fill(text, 90), "      "))
            if calls := [name for name in step.dependencies if name[0].islower()]:
                note(f"      Calls {', '.join(calls)}.")
        answer = Display.current.ask("Enter builds it, e edits it, n stops: ").lower()
        if answer in ("", "y", "yes"):
            return plan
        if answer in ("n", "no", "q"):
            raise KeyboardInterrupt
        if answer in ("e", "edit"):
            plan = _edited(plan)


def _edited(plan: Plan) -> Plan:
    """An edit with a mistake in it is opened again as it was left, so that it is not lost."""
    editor = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plan.json")
        path.write_text(json.dumps(plan.to_json(), indent=2, ensure_ascii=False), encoding="utf-8")
        while True:
            try:
                subprocess.run([*editor, path], check=True)
                return read_plan(read_text(path), "The plan")
            except (OSError, subprocess.CalledProcessError) as error:
                note(f"The editor failed ({error}). Set EDITOR to one that works.", "red")
                return plan
            except InputError as error:
                if Display.current.ask(f"{error.message} Edit it again? [Y/n] ").lower() in ("n", "no"):
                    return plan

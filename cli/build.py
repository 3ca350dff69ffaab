"""Commands that ask a model, and the history of what they did."""

import os
import shlex
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from ..engine import events
from ..planner import Proposal, Result, Toolcrib
from ..planner.plans.request import ChangeMeantError
from ..registry.errors import InputError
from ..registry.user_files import read_stream, read_text
from .dialogue import agrees, open_attended
from .options import (
    AsPatch,
    Attempts,
    Db,
    Effort,
    Examples,
    Fallback,
    Json,
    ModelName,
    Retire,
    RunNumber,
    Tests,
    With,
    Yes,
    attended,
    open_crib,
    read_tests_option,
)
from .output import command, count, format_time, note, show, show_code, show_json
from .patches import check_output
from .progress import Display, headline
from .projects import conclude_in_place
from .proposals import conclude, must_ask
from .results import finish

DEMO = "Create a function that computes a factorial"

Task = Annotated[str | None, typer.Argument(help="What to build, in your own words.", show_default=False)]
File = Annotated[
    Path | None, typer.Option("--file", metavar="FILE", help="Read the task, or Python stubs, from a file.")
]
Context = Annotated[
    list[Path] | None,
    typer.Option("--context", metavar="FILE", help="A module of yours to build on. It is read, not run."),
]
_STYLES = {"done": "green", "failed": "red", "error": "red"}


def build(
    task: Task = None,
    file: File = None,
    tests: Tests = None,
    example: Examples = None,
    context: Context = None,
    into: Annotated[
        Path | None, typer.Option("--into", metavar="FILE", help="Write it into this file of your project.")
    ] = None,
    as_patch: AsPatch = False,
    no_plan: Annotated[bool, typer.Option("--no-plan", help="Build the task as one component.")] = False,
    plan: Annotated[Path | None, typer.Option("--plan", metavar="FILE", help="Follow this plan.")] = None,
    update: Annotated[
        str, typer.Option(metavar="NAME", help="Change this component, as `change` does.", show_default=False)
    ] = "",
    retire: Retire = None,
    new: Annotated[bool, typer.Option("--new", help="Generate even if a stored component would do.")] = False,
    reuse: Annotated[
        str,
        typer.Option(metavar="NAME", help="Take this stored component, if it passes.", show_default=False),
    ] = "",
    requirements: With = None,
    module: Annotated[
        str, typer.Option(metavar="NAME", help="The module to put it in.", show_default=False)
    ] = "",
    attempts: Attempts = None,
    effort: Effort = None,
    model: ModelName = None,
    fallback_model: Fallback = None,
    yes: Yes = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Build, verify and store what a task asks for, or reuse what is there."""
    if plan and no_plan:
        raise InputError("--plan and --no-plan exclude each other.", "Choose one.")
    text, stubs = ("", None) if plan and task is None and file is None else _read_task(task, file)
    check_output(as_patch=as_patch, as_json=as_json, needs="" if into else "--into FILE")
    if into and (plan or stubs or context or update or reuse or module):
        raise InputError(
            "--into goes with none of --plan, --context, --update, --reuse, --module and stubs.",
            "Leave those out: the code is built within the file's project.",
        )
    settings = {"attempts": attempts, "effort": effort, "model": model, "fallback_model": fallback_model}
    with open_attended(db, yes, **settings) as crib:
        given = _gather(tests, example, requirements)
        if into:
            made = crib.build_into(into, text, retire=retire or (), **given)
            conclude_in_place(made, yes=yes, as_patch=as_patch, as_json=as_json, dry_run=False)
            return
        try:
            result = crib.build(
                text,
                plan=plan or not no_plan,
                stubs=stubs,
                context=context or (),
                update=update,
                new=new,
                retire=retire or (),
                module=module,
                reuse=reuse,
                dry_run=bool(update) and must_ask(yes, retire),
                **given,
            )
        except ChangeMeantError as error:
            if yes or not agrees(f"{error.message} Change it?"):
                raise
            result = crib.change(error.ref, text, dry_run=True, **given)
        if stubs and not as_json:
            _show_reused(crib, result)
        _conclude(crib, result, yes, as_json)


def plan(
    task: Task = None,
    file: File = None,
    tests: Tests = None,
    example: Examples = None,
    context: Context = None,
    requirements: With = None,
    model: ModelName = None,
    yes: Yes = False,
    db: Db = None,
    as_json: Annotated[bool, typer.Option("--json", help="A plan is always JSON.")] = True,
) -> None:
    """Print a task's plan as JSON, to edit and pass to `build --plan`."""
    text, stubs = _read_task(task, file)
    with open_attended(db, yes, model=model) as crib:
        found = crib.plan(text, stubs=stubs, context=context or (), **_gather(tests, example, requirements))
    show_json(found.to_json(), readable=True)


def resume(
    run: RunNumber = None,
    replan: Annotated[
        bool, typer.Option("--replan", help="Split a step that fails into smaller ones.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Take the run from a process that is gone.")] = False,
    attempts: Attempts = None,
    effort: Effort = None,
    model: ModelName = None,
    fallback_model: Fallback = None,
    yes: Yes = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Go on with the newest unfinished run, or this one. Finished steps are not done again."""
    settings = {"attempts": attempts, "effort": effort, "model": model, "fallback_model": fallback_model}
    with open_attended(db, yes, **settings) as crib:
        result = crib.resume(run, force=force, replan=replan)
        if result.run is not None:
            crib.take(result.run)
        _conclude(crib, result, yes, as_json)


def runs(
    run: RunNumber = None,
    limit: Annotated[int, typer.Option(min=1, help="How many runs to list.")] = 20,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """List past runs, or show every prompt, reply and verdict of one."""
    with open_crib(db) as crib:
        found = crib.runs(limit=limit) if run is None else [crib.run(run)]
        history = [] if run is None else [event for _, event in crib.events(run)]
    keys = ("id", "task", "status", "created_at", "updated_at", "plan", "result")
    data = [{key: getattr(each, key) for key in keys} for each in found]
    if as_json:
        told = [{"kind": type(event).__name__, **asdict(event)} for event in history]
        show_json(data if run is None else data[0] | {"events": told})
        return
    if not found:
        note(f'No runs yet. Start one: {command()} build "{DEMO}"')
    for each in found:
        status = (f"{each.status:<12}", _STYLES.get(each.status, "yellow"))
        when = (f"{format_time(each.created_at)}  ", "dim")
        show((f"{each.id:>4}  ", "bold"), status, when, headline(each.task, 60))
    _show_transcript(history)
    if run is not None and (error := (found[0].result or {}).get("error")):
        show(("\nerror: ", "red"), error)


def _gather(
    tests: list[Path] | None, examples: list[str] | None, requirements: list[str] | None
) -> dict[str, Any]:
    return {"tests": read_tests_option(tests), "examples": examples or (), "requirements": requirements or ()}


def _show_reused(crib: Toolcrib, result: Result) -> None:
    """`@implement` may run this code from now on, and someone else may have stored it."""
    Display.current.clear()
    written = {each.id for each in result.components if each.outcome != "reused"}
    members = {member.id: member for each in result.components for member in crib.closure(each.id)}
    for member in members.values():
        if member.id not in written:
            show_code(f"# {member.id}\n{member.source_code}")


def _conclude(crib: Toolcrib, result: Result, yes: bool, as_json: bool) -> None:
    Display.current.clear()
    if isinstance(result, Proposal) and result.diff:
        conclude(crib, result, yes=yes, as_json=as_json)
    else:
        finish(result, as_json, code=True)


def _show_transcript(history: Sequence[events.Event]) -> None:
    shown: set[tuple[str, str]] = set()
    for event in history:
        if isinstance(event, events.Attempted):
            cost = f"{count(event.tokens_in, 'token')} in, {event.tokens_out:,} out, {event.seconds:.1f} s"
            show((f"\n{event.step}, attempt {event.attempt}", "bold"), (f"  {event.model}, {cost}", "dim"))
            for role, text in event.prompt:
                _show_block(role, "(as above)" if (role, text) in shown else text)
            shown.update(event.prompt)
            _show_block("reply", event.reply)
            _show_block("verdict", "passed" if event.passed else f"failed\n{event.report}")
        elif isinstance(event, events.StepEnded):
            show((f"\n{event.step}: {event.outcome} {event.component}".rstrip(), "bold"))
        elif isinstance(event, events.Notice):
            show((f"\n{event.text}", "dim"))


def _show_block(label: str, text: str) -> None:
    show((f"  {label:<10}", "cyan"), textwrap.indent(text, " " * 12).lstrip())


def _read_task(task: str | None, file: Path | None) -> tuple[str, Path | None]:
    """The task's words, and the file of stubs if there is one."""
    if task and not file and Path(task).suffix and os.path.isfile(task):
        raise InputError(f"{task} is a file, and not a task.", f"Pass it as --file {shlex.quote(task)}")
    if file and file.suffix.lower() in (".py", ".pyi"):
        return task or "", file
    return "\n\n".join(filter(None, [task, read_text(file)])) if file else _read_words(task), None


def _read_words(task: str | None) -> str:
    if task == "-" or (task is None and not attended()):
        if sys.stdin is None or sys.stdin.isatty():
            return ""
        return read_stream(sys.stdin.buffer, "Standard input")
    if task is not None:
        return task
    with Display() as display:
        return display.ask(f'What shall I build? Press Enter for a demo, "{DEMO}".\n> ') or DEMO


COMMANDS = {"build": build, "plan": plan, "resume": resume, "runs": runs}

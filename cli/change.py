"""Commands that change code: what is stored, or the user's own files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..engine.events import Question
from ..planner import Component, Doubt, InputError, Toolcrib
from .dialogue import agrees, choose, open_attended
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
    read_tests_option,
)
from .output import command, note, show, show_json
from .patches import check_output
from .projects import conclude_in_place, hinting, is_path
from .proposals import conclude, must_ask

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the change, and neither store nor write it.")]
_IN_FILES = "For code in your own files, pass --in PATH."
Name = Annotated[
    str, typer.Argument(help="A stored component, or with --in a definition such as Cart.total.")
]
Within = Annotated[
    Path | None,
    typer.Option("--in", metavar="PATH", help="Your file or package that defines it."),
]


def change(
    ref: Annotated[
        str,
        typer.Argument(metavar="PATH|REF", help="Your file or package, or a stored component or module."),
    ],
    text: Annotated[str, typer.Argument(help="What to change, in your own words.", show_default=False)] = "",
    example: Examples = None,
    tests: Tests = None,
    retire: Retire = None,
    requirements: With = None,
    dry_run: DryRun = False,
    as_patch: AsPatch = False,
    attempts: Attempts = None,
    effort: Effort = None,
    model: ModelName = None,
    fallback_model: Fallback = None,
    yes: Yes = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Change your own files or what is stored, and show what will behave differently."""
    settings = {"attempts": attempts, "effort": effort, "model": model, "fallback_model": fallback_model}
    given: dict[str, Any] = {
        "examples": example or (),
        "tests": read_tests_option(tests),
        "retire": retire or (),
    }
    given["requirements"] = requirements or ()
    with open_attended(db, yes, **settings) as crib:
        in_place = is_path(crib, ref)
        check_output(
            as_patch=as_patch, as_json=as_json, needs="" if in_place else f"a path, and {ref} is none"
        )
        if in_place:
            made = crib.change_files(ref, text, **given)
            conclude_in_place(made, yes=yes, as_patch=as_patch, as_json=as_json, dry_run=dry_run)
        else:
            proposal = crib.change(ref, text, dry_run=dry_run or must_ask(yes, retire), **given)
            conclude(crib, proposal, yes=yes, as_json=as_json, dry_run=dry_run)


def rename(
    name: Name,
    new: Annotated[str, typer.Argument(help="Its new name. One such as shop.fees.late moves it there.")],
    within: Within = None,
    requirements: With = None,
    dry_run: DryRun = False,
    as_patch: AsPatch = False,
    yes: Yes = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Rename or move a definition, in its callers and tests too. It needs no model."""
    check_output(as_patch=as_patch, as_json=as_json, needs="" if within else "--in PATH")
    with open_attended(db, yes) as crib:
        if within:
            made = crib.rename_in(within, name, new, requirements=requirements or ())
            conclude_in_place(made, yes=yes, as_patch=as_patch, as_json=as_json, dry_run=dry_run)
        else:
            with hinting(_IN_FILES):
                proposal = crib.rename(name, new, dry_run=dry_run or must_ask(yes, None))
            conclude(crib, proposal, yes=yes, as_json=as_json, dry_run=dry_run)


def remove(
    name: Name,
    within: Within = None,
    requirements: With = None,
    dry_run: DryRun = False,
    as_patch: AsPatch = False,
    yes: Yes = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Remove a definition that no other code uses, with its tests. It needs no model."""
    check_output(as_patch=as_patch, as_json=as_json, needs="" if within else "--in PATH")
    with open_attended(db, yes) as crib:
        if within:
            made = crib.remove_from(within, name, requirements=requirements or ())
            conclude_in_place(made, yes=yes, as_patch=as_patch, as_json=as_json, dry_run=dry_run)
        else:
            with hinting(_IN_FILES):
                proposal = crib.remove(name, dry_run=dry_run or must_ask(yes, None))
            conclude(crib, proposal, yes=yes, as_json=as_json, dry_run=dry_run)


def accept(run: RunNumber = None, retire: Retire = None, db: Db = None, as_json: Json = False) -> None:
    """Store the newest proposal that is waiting, or that of this run. It needs no model."""
    with open_attended(db, yes=False) as crib:
        conclude(crib, crib.accept(run, retire=retire or ()), yes=True, as_json=as_json, shown=True)


def review(
    ref: Annotated[
        str | None, typer.Argument(help="A component or a module. Without it, all.", show_default=False)
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Settle the doubts that builds have left. Each answer becomes a test of yours."""
    with open_attended(db, yes=False) as crib:
        chosen = [crib.get(each) for each in crib.expand(ref)] if ref else crib.doubted()
        if as_json:
            show_json([component.to_json() for component in chosen if component.doubts])
            return
        if not ref and attended():
            chosen += [each for each in crib.list(evidence="self-tested") if not each.doubts]
        reviewed = [
            _review_component(crib, each, asked) for each in chosen if (asked := crib.questions(each.id))
        ]
    if not reviewed:
        note("There is no doubt to settle.")
    failing = [each for each in reviewed if each.evidence == "failing"]
    for component in failing:
        show((f"{component.id} fails your answer. ", "red"), f"Mend it: {command()} change {component.key}")
    if failing:
        raise typer.Exit(1)


def _review_component(crib: Toolcrib, component: Component, questions: list[Doubt]) -> Component:
    show((component.id, "bold"), f"  {component.signature}")
    on_record = component.doubts
    for doubt in questions:
        # One answer settles all the doubts about its call.
        if doubt in component.doubts or doubt not in on_record:
            show(("  doubt", "yellow"), f": {doubt.text}")
            component = _ask_about(crib, component, doubt) if attended() else component
    return component


def _ask_about(crib: Toolcrib, component: Component, doubt: Doubt) -> Component:
    from ..engine.call.answers import can_be_asked, question_about

    if not can_be_asked(doubt.call, doubt.answer):
        return crib.settle(component.id, doubt) if agrees("  Is the code right all the same?") else component
    question = Question(question_about(doubt.call), default=doubt.answer)
    while answer := choose(question, [doubt.answer, *doubt.others]):
        try:
            return crib.settle(component.id, doubt, answer)
        except InputError as error:
            note(str(error), "red")
    return component


COMMANDS = {"change": change, "rename": rename, "remove": remove, "accept": accept, "review": review}

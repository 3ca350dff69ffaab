"""The command that writes tests."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsPatch, Db, Effort, Json, ModelName, With, Yes, open_crib
from .output import command, count, show, show_code, show_json, some
from .patches import check_output, offer
from .progress import Display
from .projects import is_path

if TYPE_CHECKING:
    from ..planner import Tested


def test(
    target: Annotated[
        str, typer.Argument(metavar="PATH|REF", help="Your file or package, or a stored component or module.")
    ],
    no_model: Annotated[bool, typer.Option("--no-model", help="Make up calls without a model.")] = False,
    requirements: With = None,
    as_patch: AsPatch = False,
    effort: Effort = None,
    model: ModelName = None,
    yes: Yes = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Write tests that record what code does, where it has none."""
    with open_crib(db, yes=yes, effort=effort, model=model) as crib:
        in_place = is_path(crib, target)
        check_output(
            as_patch=as_patch, as_json=as_json, needs="" if in_place else f"a path, and {target} is none"
        )
        tested = crib.test(
            Path(target) if in_place else target, use_model=not no_model, requirements=requirements or ()
        )
        Display.current.clear()
        if tested.patch:
            offer(
                tested.patch,
                tested.to_json(),
                lambda: _describe(tested),
                yes=yes,
                as_patch=as_patch,
                as_json=as_json,
            )
        elif as_json:
            show_json(tested.to_json())
        else:
            show_code(tested.diff, "diff")
            _describe(tested)
    if not tested.ok:
        raise typer.Exit(1)


def _describe(tested: "Tested") -> None:
    for each in (each for each in tested.modules if each.after.total or each.notes):
        figures = f" Its tests reach {each.after}." if each.after.reached else ""
        show((each.module, "bold"), f": {count(each.tests, 'new test')}.{figures}")
        if each.missed and each.after.reached:
            show(f"  Not reached: line {some([str(line) for line in each.missed])}")
        for text in each.notes:
            show(f"  {text}")
        if tested.patch and any("ModuleNotFoundError" in text for text in each.notes):
            show("  Install that package in the project's virtual environment, or name it with --with.")
        for doubt in each.suspects:
            show(("  suspected bug", "yellow"), f": {doubt.text} No test records that.")
    for failure in tested.failures:
        if all(failure.name != each.module for each in tested.modules):
            show((failure.name, "red"), f": {failure.reason}")
    if tested.diff:
        show("These tests record what the code does, and not that it is right.")
    if tested.components:
        show(f"They are stored. To confirm results: {command()} review {tested.components[0].key}")


COMMANDS = {"test": test}

"""The command `diff`: two stored versions, or two releases of a package."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..planner import Component, InputError, Toolcrib
from ..registry.versions import forerunner, number
from .comparisons import show_comparisons
from .options import Db, Json, With, open_crib
from .output import note, show_code, show_json
from .progress import Display
from .projects import hinting, is_stored, show_impact
from .tables import until_pipe_closes


def diff(
    old: Annotated[str, typer.Argument(help="A stored version, a folder or a git revision.")],
    new: Annotated[
        str | None,
        typer.Argument(
            help="Without it, a version is compared with the one before, and a release with your files.",
            show_default=False,
        ),
    ] = None,
    within: Annotated[
        Path | None, typer.Option("--in", metavar="PATH", help="Where the package is in each release.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if it needs a major version.")] = False,
    no_run: Annotated[bool, typer.Option("--no-run", help="Compare only the text of two versions.")] = False,
    requirements: With = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Show what changed between two versions or releases, and which calls give another result."""
    with open_crib(db) as crib, until_pipe_closes():
        if not within and not _is_release(crib, old):
            with hinting("Nor is it a folder or a git revision."):
                is_break = _compare_versions(crib, old, new, no_run, as_json)
        elif no_run:
            raise InputError("--no-run only applies to stored versions.", "Leave it out.")
        else:
            impact = crib.compare_releases(
                old, new or ".", within=within or ".", requirements=requirements or ()
            )
            Display.current.clear()
            show_json(impact.to_json()) if as_json else show_impact(impact)
            is_break = impact.bump == "major"
        if check and is_break:
            raise typer.Exit(1)


def _is_release(crib: Toolcrib, name: str) -> bool:
    """A name that is stored means what is stored. One that nothing has is an error of the likelier kind."""
    from ..engine.project.revisions import find_commit

    if not all(map(str.isidentifier, name.partition("@")[0].split("."))):
        return True
    return not is_stored(crib, name) and (os.path.isdir(name) or bool(find_commit(name, Path.cwd())))


def _compare_versions(crib: Toolcrib, old: str, new: str | None, no_run: bool, as_json: bool) -> bool:
    """Says whether their majors differ."""
    after = crib.get(new or old)
    before = crib.get(old) if new else _find_forerunner(crib, after)
    text = crib.diff(before.id, after.id)
    comparable = text and before.key == after.key
    comparison = crib.compare(before.id, after.id) if comparable and not no_run else None
    if as_json:
        data = {"old": before.id, "new": after.id, "diff": text}
        show_json(data | {"comparison": comparison and asdict(comparison)})
    elif text:
        show_code(text, "diff")
        show_comparisons([comparison] if comparison else [])
    else:
        note(f"{before.id} and {after.id} do not differ.")
    return number(before.version).major != number(after.version).major


def _find_forerunner(crib: Toolcrib, component: Component) -> Component:
    if found := forerunner(component, crib.history(component.key)):
        return found
    raise InputError(f"{component.id} has no earlier version.", "Name two versions to compare.")
